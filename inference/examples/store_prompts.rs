//! Regenerates the stored vectors of the default prompts, which are in src/prompts/defaults.rs.

use belvedere_inference::{DEFAULT_MODEL, ModelFiles, default_prompt_file};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/src/prompts/vectors.safetensors");
    std::fs::write(path, default_prompt_file(&ModelFiles::locate(DEFAULT_MODEL, &mut |_| {})?)?)?;
    println!("wrote {path}");
    Ok(())
}
