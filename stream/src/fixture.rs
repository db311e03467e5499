//! What this crate's tests share: a validated device, and a forest to stream.

use std::sync::Arc;

use belvedere_renderer::*;
use belvedere_samples::stress;
use belvedere_scene::{Camera, Scene};
use glam::DVec3;

use crate::{Client, ClientOptions, ServerRenderer, StreamingMode};

pub const SIZE: [u32; 2] = [320, 180];
/// A few trees' worth.
pub const TRIANGLES: usize = 12_000;

pub struct Fixture {
    pub scene: Scene,
    pub renderer: Arc<Renderer>,
    frames: Frames,
}

pub fn trees(count: u32) -> Scene {
    stress::forest(count, stress::Leaves::Solid)
}

/// Fails on any message from the validation layers.
pub fn with_forest(test: impl FnOnce(&mut Fixture)) {
    let validation = Validation::default();
    let scene = trees(150);
    let instance = Instance::new(Some(validation.clone())).unwrap();
    let device = Device::new(&instance, &instance.best_adapter().unwrap()).unwrap();
    let renderer = Renderer::new(&device, &scene, Look::new(Environment::sky()), Backend::Raster).unwrap();
    test(&mut Fixture { frames: Frames::new(&renderer, &scene, SIZE, 1, None).unwrap(), scene, renderer });
    drop((device, instance));
    assert_eq!(validation.messages(), [""; 0]);
}

/// So many metres along a path through the trees, and facing so many degrees round.
pub fn camera_on_path(metres: f64, yaw: f64) -> Camera {
    let position = DVec3::new(1.3, 2.2, -metres);
    Camera::looking_at(position, position + DVec3::NEG_Z.rotate_y(yaw.to_radians()), 60.0)
}

impl Fixture {
    pub fn server(&self) -> ServerRenderer {
        ServerRenderer::new(&self.renderer, &self.scene, 0.0, 256 << 20).unwrap()
    }

    pub fn client(&self, mode: StreamingMode) -> Client {
        Client::new(&self.scene, ClientOptions::new(mode, TRIANGLES))
    }

    pub fn draw(&mut self, camera: &Camera, far: Option<&Far>) -> Vec<u8> {
        let scene_frame =
            SceneFrame { scene: &self.scene, cameras: &[*camera], scale: 1.0, exposure: Exposure::Fixed(0.0), far };
        self.frames.capture(SIZE, scene_frame).unwrap().0.to_vec()
    }

    /// The fraction of pixels that are plainly not those of a local frame.
    pub fn wrong_pixel_fraction(&mut self, camera: &Camera, far: &Far) -> f64 {
        let split = self.draw(camera, Some(far));
        let local = self.draw(camera, None);
        let differs = |(a, b): &(&[u8], &[u8])| a.iter().zip(*b).any(|(a, b)| a.abs_diff(*b) > 48);
        split.chunks(4).zip(local.chunks(4)).filter(differs).count() as f64 / f64::from(SIZE[0] * SIZE[1])
    }
}
