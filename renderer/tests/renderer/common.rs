//! A validated device, small scenes, and comparisons of pictures.

use std::sync::Arc;

use belvedere_renderer::*;
use belvedere_scene::{self as scene, Camera, Material, MeshData, Scene, SceneBuilder, Shading};
use glam::{DAffine3, DVec3, Vec4};

pub const SIDE: usize = 64;
pub const SMALL: TileOptions = TileOptions { size: SIDE as u32, ..TileOptions::DEFAULT };
pub const BACKENDS: [Backend; 2] = [Backend::Raster, Backend::Trace];

/// Runs `test`, destroys the device, and fails on any message from the validation layers, leaks included.
pub fn with_instance(test: impl FnOnce(&Arc<Instance>, &Arc<Device>)) {
    let validation = Validation::default();
    let instance = Instance::new(Some(validation.clone())).unwrap();
    test(&instance, &Device::new(&instance, &instance.best_adapter().unwrap()).unwrap());
    drop(instance);
    assert_eq!(validation.messages(), [""; 0]);
}

pub fn with_device(test: impl FnOnce(&Arc<Device>)) {
    with_instance(|_, device| test(device));
}

pub fn sky() -> Look {
    Look::new(Environment::sky())
}

/// Unscaled radiance over black.
pub fn plain(environment: Environment) -> Look {
    Look { background: Background::Color(glam::Vec3::ZERO), exposure: Exposure::Fixed(0.0), ..Look::new(environment) }
}

pub fn unlit(color: [f32; 4]) -> Material {
    Material { shading: Shading::Unlit, base_color: Vec4::from(color), ..Material::default() }
}

pub fn at(x: f64, y: f64, z: f64) -> DAffine3 {
    DAffine3::from_translation(DVec3::new(x, y, z))
}

pub fn add(builder: &mut SceneBuilder, mesh: MeshData, material: Material, transform: DAffine3) {
    let material = builder.add_material(material).unwrap();
    let mesh = builder.add_mesh(MeshData { material, ..mesh }).unwrap();
    builder.add_instance(scene::Instance::new(mesh, transform)).unwrap();
}

pub fn scene_of(parts: impl IntoIterator<Item = (MeshData, Material, DAffine3)>) -> Scene {
    let mut builder = SceneBuilder::default();
    parts.into_iter().for_each(|(mesh, material, transform)| add(&mut builder, mesh, material, transform));
    builder.finish().unwrap()
}

/// Sees the plane z = 0 from -`distance` to `distance`.
pub fn front(distance: f64) -> Camera {
    Camera::looking_at(DVec3::Z * distance, DVec3::ZERO, 90.0)
}

/// Cameras that walk round the sample room.
pub fn tour(count: usize) -> Vec<Camera> {
    let camera = |i: usize| {
        let (sin, cos) = (i as f64 * 2.4).sin_cos();
        Camera::looking_at(DVec3::new(5.0 * cos, 2.0 + sin, 4.2 * sin), DVec3::new(sin, 1.0, 0.0), 60.0)
    };
    (0..count).map(camera).collect()
}

#[derive(Debug, PartialEq)]
pub struct Tile {
    pub pixels: Vec<[u8; 4]>,
    pub statistics: Statistics,
}

impl Tile {
    pub fn at(&self, x: usize, y: usize) -> [u8; 4] {
        self.pixels[y * self.pixels.len().isqrt() + x]
    }

    pub fn middle(&self) -> [u8; 4] {
        self.at(SIDE / 2, SIDE / 2)
    }
}

pub fn read(ring: &mut TileRing, batch: Batch) -> Vec<Tile> {
    let tiles = ring.read(&batch).unwrap();
    let pixels = tiles.pixels.as_chunks::<4>().0.chunks(ring.options().size.pow(2) as usize);
    let tiles = pixels.zip(tiles.statistics).map(|(pixels, &statistics)| Tile { pixels: pixels.to_vec(), statistics });
    let tiles = tiles.collect();
    ring.release(batch);
    tiles
}

pub fn draw(ring: &mut TileRing, scene: &Scene, cameras: &[Camera]) -> Vec<Tile> {
    let batch = ring.submit(scene, cameras, 1.0, &[]).unwrap();
    read(ring, batch)
}

pub fn ring(device: &Arc<Device>, scene: &Scene, look: Look, backend: Backend, options: TileOptions) -> TileRing {
    TileRing::new(&Renderer::new(device, scene, look, backend).unwrap(), scene, options).unwrap()
}

/// One small tile.
pub fn tile(device: &Arc<Device>, scene: &Scene, look: Look, backend: Backend, camera: Camera) -> Tile {
    draw(&mut ring(device, scene, look, backend, SMALL), scene, &[camera]).remove(0)
}

/// In levels of 255, over the colour channels.
pub fn mean_error(a: &[[u8; 4]], b: &[[u8; 4]]) -> f64 {
    assert_eq!(a.len(), b.len());
    let errors = a.iter().zip(b).flat_map(|(a, b)| (0..3).map(|c| f64::from(a[c].abs_diff(b[c]))));
    errors.sum::<f64>() / (3 * a.len()) as f64
}

#[track_caller]
pub fn assert_color(found: [u8; 4], expected: [u8; 3], tolerance: u8) {
    assert!((0..3).all(|c| found[c].abs_diff(expected[c]) <= tolerance), "{found:?} is not {expected:?}");
}

pub fn srgb(linear: [f32; 3]) -> [u8; 3] {
    linear.map(|value| (scene::linear_to_srgb(value) * 255.0).round() as u8)
}
