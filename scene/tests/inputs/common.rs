//! Small files, and checks on the scenes that come of them.

use std::io::{Cursor, Write};

use belvedere_samples::Gltf;
use belvedere_scene::*;
use glam::DVec3;
use serde_json::json;

/// The cube from -1 to 1, as mesh 0 on node 0. Accessor 0 holds its positions, and accessor 1 its indices.
pub fn cube() -> Gltf {
    one(&shapes::cube())
}

pub fn one(mesh: &MeshData) -> Gltf {
    let mut file = Gltf::default();
    let mesh = file.mesh(mesh, None);
    file.root(json!({"mesh": mesh}));
    file
}

/// The cube with material 0, whose base colour is the image at `uri`.
pub fn textured(uri: &str) -> Gltf {
    let mut file = cube();
    file.push("images", json!({"uri": uri}));
    file.push("textures", json!({"source": 0}));
    file.push("materials", json!({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}));
    file.json["meshes"][0]["primitives"][0]["material"] = 0.into();
    file
}

pub fn encoded(color: [u8; 4], format: image::ImageFormat) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    image::RgbaImage::from_pixel(2, 2, image::Rgba(color)).write_to(&mut bytes, format).unwrap();
    bytes.into_inner()
}

pub fn png(red: u8) -> Vec<u8> {
    encoded([red, 0, 0, 255], image::ImageFormat::Png)
}

pub fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Writes `files` into a new folder.
pub fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        std::fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
        std::fs::write(folder.path().join(name), content).unwrap();
    }
    folder
}

/// Loads the first of `files`.
pub fn open_with(files: &[(&str, &[u8])], options: &LoadOptions) -> Result<Scene, Error> {
    load(&folder(files).path().join(files[0].0), options).map_err(|error| error.cause)
}

#[track_caller]
pub fn open(files: &[(&str, &[u8])]) -> Scene {
    open_with(files, &LoadOptions::default()).unwrap()
}

pub fn y_up() -> LoadOptions {
    LoadOptions { up: Some(Up::Y), ..LoadOptions::default() }
}

#[track_caller]
pub fn assert_refused(name: &str, content: &[u8], cause: &str) {
    let message = open_with(&[(name, content)], &LoadOptions::default()).map(drop).expect_err(cause).to_string();
    assert!(message.contains(cause), "no {cause:?} in: {message}");
}

#[track_caller]
pub fn assert_box(found: Bounds, min: [f64; 3], max: [f64; 3]) {
    let close = |a: DVec3, b: [f64; 3]| a.abs_diff_eq(b.into(), 1e-4 * found.radius());
    assert!(close(found.min, min) && close(found.max, max), "{found:?} is not {min:?} to {max:?}");
}

/// The material of the first instance.
pub fn material(scene: &Scene) -> &Material {
    &scene.materials()[scene.geometry().meshes[scene.instances().meshes()[0] as usize].material as usize]
}

/// The first texel of that material's base colour.
pub fn texel(scene: &Scene) -> Option<[u8; 4]> {
    Some(scene.textures()[material(scene).texture(TextureSlot::BaseColor)?.texture as usize].levels[0][0])
}

pub fn codes(scene: &Scene) -> Vec<&str> {
    scene.warnings().iter().map(|warning| &*warning.code).collect()
}

pub fn gzipped(content: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    encoder.write_all(content).unwrap();
    encoder.finish().unwrap()
}

/// A triangle in the scene's space.
#[derive(Clone, Debug, PartialEq)]
pub struct Face {
    pub corners: [DVec3; 3],
    /// In sRGB: its material's times its first corner's.
    pub color: [u8; 3],
    pub uvs: [[glam::Vec2; 2]; 3],
    pub material: Material,
}

impl Face {
    pub fn vector_area(&self) -> DVec3 {
        let [a, b, c] = self.corners;
        (b - a).cross(c - a) / 2.0
    }

    pub fn middle(&self) -> DVec3 {
        self.corners.iter().sum::<DVec3>() / 3.0
    }
}

pub fn faces(scene: &Scene) -> Vec<Face> {
    let geometry = scene.geometry();
    let of_instance = |instance: Instance| {
        let mesh = &geometry.meshes[instance.mesh as usize];
        let material = &scene.materials()[mesh.material as usize];
        geometry.mesh_indices(mesh).as_chunks::<3>().0.iter().map(move |indices| {
            let tint = glam::Vec4::from(geometry.colors[indices[0] as usize].map(f32::from)) / 65535.0;
            let color = (material.base_color * tint).truncate().map(linear_to_srgb) * 255.0;
            Face {
                corners: indices
                    .map(|i| instance.transform.transform_point3(geometry.positions[i as usize].as_dvec3())),
                color: color.round().as_u8vec3().into(),
                uvs: indices.map(|i| geometry.uvs[i as usize]),
                material: material.clone(),
            }
        })
    };
    scene.instances().iter().filter(|instance| instance.mask != 0).flat_map(of_instance).collect()
}

pub fn area(scene: &Scene) -> f64 {
    faces(scene).iter().map(|face| face.vector_area().length()).sum()
}

/// That of the faces of one `color`.
pub fn area_of(scene: &Scene, color: [u8; 3]) -> f64 {
    faces(scene).iter().filter(|face| face.color == color).map(|face| face.vector_area().length()).sum()
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, share: f64) {
    assert!((found - expected).abs() <= share * expected.abs(), "{found} is not {expected}");
}

pub const RED: [u8; 3] = [255, 0, 0];
pub const GREEN: [u8; 3] = [0, 255, 0];
pub const BLUE: [u8; 3] = [0, 0, 255];
