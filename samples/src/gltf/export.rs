//! Exports a loaded scene as core glTF, which other renderers can read.

use belvedere_scene::{AlphaMode, Material, Mesh, MeshData, Scene, Shading, TextureSlot};
use glam::{DMat4, Vec3, Vec4};
use serde_json::{Value, json};

use crate::Gltf;

/// The same instances, triangles and texels, with glTF's core materials.
pub fn to_core_gltf(scene: &Scene) -> Gltf {
    let mut file = Gltf::default();
    file.json["extensionsUsed"] = json!(["KHR_materials_unlit"]);
    for texture in scene.textures() {
        let image = image::RgbaImage::from_raw(texture.size, texture.size, texture.levels[0].as_flattened().into());
        file.texture(&image.expect("a texture's first level is whole"));
    }
    for material in scene.materials() {
        file.push("materials", material_json(material));
    }
    let add =
        |mesh: &Mesh| (mesh.index_count > 0).then(|| file.mesh(&mesh_data(scene, mesh), Some(mesh.material as usize)));
    let meshes: Vec<Option<usize>> = scene.geometry().meshes.iter().map(add).collect();
    for (&mesh, &transform) in scene.instances().meshes().iter().zip(scene.instances().transforms()) {
        if let Some(mesh) = meshes[mesh as usize] {
            file.root(json!({"mesh": mesh, "matrix": DMat4::from(transform).to_cols_array()}));
        }
    }
    file
}

fn material_json(material: &Material) -> Value {
    let is_metallic = material.shading == Shading::MetallicRoughness;
    let core = json!({
        "baseColorFactor": material.base_color,
        "metallicFactor": if is_metallic { material.metallic } else { 0.0 },
        "roughnessFactor": material.roughness,
    });
    let mut json = json!({
        "pbrMetallicRoughness": core,
        "emissiveFactor": material.emissive.min(Vec3::ONE),
        "doubleSided": material.double_sided,
    });
    match material.alpha {
        AlphaMode::Opaque => {}
        AlphaMode::Mask(cutoff) => {
            json["alphaMode"] = "MASK".into();
            json["alphaCutoff"] = cutoff.into();
        }
        AlphaMode::Blend => json["alphaMode"] = "BLEND".into(),
    }
    if material.shading == Shading::Unlit {
        json["extensions"] = json!({"KHR_materials_unlit": {}});
    }
    let slots = [
        (TextureSlot::BaseColor, "/pbrMetallicRoughness", "baseColorTexture"),
        (TextureSlot::MetallicRoughness, "/pbrMetallicRoughness", "metallicRoughnessTexture"),
        (TextureSlot::Normal, "", "normalTexture"),
        (TextureSlot::Occlusion, "", "occlusionTexture"),
        (TextureSlot::Emissive, "", "emissiveTexture"),
    ];
    for (slot, parent, name) in slots {
        let used = material.texture(slot).filter(|_| is_metallic || slot != TextureSlot::MetallicRoughness);
        if let (Some(used), Some(parent)) = (used, json.pointer_mut(parent)) {
            parent[name] = json!({"index": used.texture, "texCoord": used.uv_set});
        }
    }
    json
}

fn mesh_data(scene: &Scene, mesh: &Mesh) -> MeshData {
    let geometry = scene.geometry();
    let material = &scene.materials()[mesh.material as usize];
    let indices = geometry.mesh_indices(mesh);
    let first = indices.iter().copied().min().unwrap_or(0);
    let last = indices.iter().copied().max().unwrap_or(0);
    let range = || first as usize..=last as usize;
    let normal = |&[x, y, z, _]: &[i16; 4]| Vec3::new(x.into(), y.into(), z.into()).try_normalize();
    // A set's transform goes into its coordinates.
    let uvs = |set: u8| match material.textures.iter().flatten().find(|used| used.uv_set == set) {
        Some(used) => {
            geometry.uvs[range()].iter().map(|uvs| used.transform.transform_point2(uvs[usize::from(set)])).collect()
        }
        None => Vec::new(),
    };
    let colors = geometry.colors[range()].iter().filter(|_| mesh.has_colors);
    MeshData {
        topology: mesh.topology,
        indices: indices.iter().map(|index| index - first).collect(),
        positions: geometry.positions[range()].into(),
        normals: geometry.normals[range()].iter().map(normal).collect::<Option<_>>().unwrap_or_default(),
        uvs: [0, 1].map(uvs),
        colors: colors.map(|color| Vec4::from(color.map(f32::from)) / 65535.0).collect(),
        ..MeshData::default()
    }
}
