//! Writes the demo's world: `cargo run --example island -- island.glb`.

fn main() -> std::io::Result<()> {
    let path = std::env::args_os().nth(1).unwrap_or("island.glb".into());
    std::fs::write(path, belvedere_samples::island().to_glb())
}
