//! Draws Gaussian splats on the host, into layers that post-processing lays over and under what a back end drew.
//!
//! Each view needs its splats sorted, and lavapipe would take seconds to blend a million quads. They are blended in sRGB,
//! as they were trained, which the back ends' linear targets could not do.

mod blend;
mod project;

use ash::vk;
use belvedere_scene::{Ray, Scene, visibility};
use belvedere_shaders::SplatPixel;
use glam::{Vec2, Vec3, Vec4};
use rayon::prelude::*;

use crate::draw::job::DrawJob;
use crate::gpu::{Buffer, MemoryLocation};
use crate::transport::rays::Obstacles;
use crate::{Error, Renderer, View};

/// The splats of one submit's views.
pub struct SplatLayers {
    pixels: Buffer,
}

pub fn has_splats(scene: &Scene) -> bool {
    scene.geometry().meshes.iter().any(|mesh| mesh.splats.is_some())
}

/// Whether cameras see anything but splats.
pub fn shows_meshes(scene: &Scene) -> bool {
    let is_mesh = |mesh: u32| scene.geometry().meshes[mesh as usize].splats.is_none();
    scene.instances().iter().any(|instance| instance.mask & visibility::CAMERA != 0 && is_mesh(instance.mesh))
}

impl SplatLayers {
    /// For up to this many `pixels` in all.
    pub fn new(renderer: &Renderer, pixels: usize) -> Result<Self, Error> {
        let usage = vk::BufferUsageFlags::STORAGE_BUFFER | vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        Ok(Self {
            pixels: Buffer::new(&renderer.device, pixels * size_of::<SplatPixel>(), usage, MemoryLocation::Upload)?,
        })
    }

    pub fn address(&self) -> u64 {
        self.pixels.address()
    }

    /// The previous submit that read them is done.
    pub fn draw(&mut self, renderer: &Renderer, job: &DrawJob) {
        let _span = tracing::info_span!("splats", views = job.views.len()).entered();
        let size = job.size.map(|side| side as usize);
        let count = size[0] * size[1] * job.views.len();
        let light = shows_meshes(job.scene).then(|| renderer.scene_light(job.scene));
        let obstacles = light.as_ref().map(|light| Obstacles::new(job.scene, &light.occluders, count));
        let layers = self.pixels.slice_mut::<SplatPixel>(count).par_chunks_mut(size[0] * size[1]);
        layers.zip(job.views).for_each(|(pixels, view)| {
            let mesh_depths = obstacles.map(|obstacles| mesh_depths(obstacles, view, size));
            blend::blend(&project::project(job, view), size[0], mesh_depths.as_deref(), pixels);
        });
    }
}

/// The depth of the nearest mesh in each pixel, which parts the splats in front from those behind.
fn mesh_depths(obstacles: Obstacles, view: &View, [width, height]: [usize; 2]) -> Vec<f32> {
    let record = view.record();
    let [origin, corner, across, down]: [Vec3; 4] =
        [record.eye, record.corner, record.across, record.down].map(|vector| Vec4::from(vector).truncate());
    let row = |y: usize| {
        let mut rays = obstacles.rays();
        (0..width).map(move |x| {
            let place = (Vec2::new(x as f32, y as f32) + 0.5) / Vec2::new(width as f32, height as f32);
            let seen = rays.look(Ray {
                origin,
                direction: corner + across * place.x + down * place.y,
                max_distance: f32::MAX,
            });
            seen.see_through.or(seen.solid).map_or(f32::INFINITY, |crossing| crossing.distance)
        })
    };
    let depths: Vec<f32> = (0..height).into_par_iter().flat_map_iter(row).collect();

    // At a mesh's edge, it may cover some of a pixel's samples and not its middle.
    let grown = |index: usize| {
        let near = |place: usize, count: usize| place.saturating_sub(1)..count.min(place + 2);
        let neighbours = near(index / width, height).flat_map(|y| &depths[y * width..][near(index % width, width)]);
        if depths[index].is_finite() { depths[index] } else { neighbours.copied().fold(f32::INFINITY, f32::min) }
    };
    (0..depths.len()).into_par_iter().map(grown).collect()
}
