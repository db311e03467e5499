//! Compiles each shader in glsl/ to SPIR-V.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use glslang::include::{IncludeHandler, IncludeResult, IncludeType};
use glslang::{Compiler, CompilerOptions, ShaderInput, ShaderSource, ShaderStage, SpirvVersion, Target, VulkanVersion};

#[path = "src/constants.rs"]
mod constants;

/// Serves `constants.glsl` from the Rust constants, and every other name from glsl/.
struct Includes;

impl IncludeHandler for Includes {
    fn include(&mut self, _: IncludeType, name: &str, _: &str, _: usize) -> Option<IncludeResult> {
        let data = match name {
            "constants.glsl" => {
                constants::ALL.iter().map(|(name, value)| format!("#define {name} {value}u\n")).collect()
            }
            _ => fs::read_to_string(Path::new("glsl").join(name)).ok()?,
        };
        Some(IncludeResult { name: name.into(), data })
    }
}

fn compile(path: &Path, stage: ShaderStage) -> Result<Vec<u8>, Box<dyn Error>> {
    let compiler = Compiler::acquire().ok_or("glslang did not start")?;
    let target = Target::Vulkan { version: VulkanVersion::Vulkan1_2, spirv_version: SpirvVersion::SPIRV1_5 };
    let options = CompilerOptions { target, ..CompilerOptions::default() };
    let mut includes = Includes;
    let source = ShaderSource::from(fs::read_to_string(path)?);
    let input = ShaderInput::new(&source, stage, &options, None::<&[(&str, Option<&str>)]>, Some(&mut includes))?;
    Ok(compiler.create_shader(input)?.compile()?.into_iter().flat_map(u32::to_le_bytes).collect())
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=glsl");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for entry in fs::read_dir("glsl")? {
        let path = entry?.path();
        let stage = match path.extension().and_then(|extension| extension.to_str()) {
            Some("vert") => ShaderStage::Vertex,
            Some("frag") => ShaderStage::Fragment,
            Some("comp") => ShaderStage::Compute,
            _ => continue,
        };
        let code = compile(&path, stage).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        fs::write(out.join(path.strip_prefix("glsl")?).with_added_extension("spv"), code)?;
    }
    Ok(())
}
