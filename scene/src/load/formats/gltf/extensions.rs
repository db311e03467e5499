//! Which extensions a glTF file may require.

use super::schema::Document;
use crate::warning::code;
use crate::{Error, SceneBuilder, Warning};

/// Extensions that a file may require.
const ACCEPTED_EXTENSIONS: &[&str] = &[
    "EXT_mesh_gpu_instancing",
    "EXT_meshopt_compression",
    "EXT_texture_webp",
    "KHR_draco_mesh_compression",
    "KHR_gaussian_splatting",
    "KHR_implicit_shapes",
    "KHR_lights_punctual",
    "KHR_mesh_quantization",
    "KHR_meshopt_compression",
    "KHR_node_visibility",
    "KHR_physics_rigid_bodies",
    "KHR_texture_basisu",
    "KHR_texture_transform",
];
const ACCEPTED_FAMILIES: &[&str] = &["KHR_xmp", "OMI_physics_", "VRM"];
/// It may require any extension that only refines a material, since a picture without one is better than none.
const MATERIAL_FAMILY: &str = "KHR_materials_";
/// Those of that family that are drawn.
const DRAWN_REFINEMENTS: &str = "anisotropy clearcoat emissive_strength ior iridescence pbrSpecularGlossiness sheen specular transmission unlit variants volume";

pub fn check_required(document: &Document, builder: &mut SceneBuilder) -> Result<(), Error> {
    for name in &document.extensions_required {
        match name.strip_prefix(MATERIAL_FAMILY) {
            Some(refinement) if DRAWN_REFINEMENTS.split(' ').any(|drawn| drawn == refinement) => {}
            Some(_) => {
                let message = format!("drawn without the extension \"{name:.100}\", which the file requires");
                builder.warn(Warning::new(code::MISSING_MATERIAL, message));
            }
            None if ACCEPTED_EXTENSIONS.contains(&name.as_str()) => {}
            None if ACCEPTED_FAMILIES.iter().any(|family| name.starts_with(family)) => {}
            None => return Err(Error::Unsupported(format!("the extension {name:?}"))),
        }
    }
    Ok(())
}
