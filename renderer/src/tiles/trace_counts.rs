//! Counts the work of the `trace` back end's rays. Unlike a time, a count is the same on every device.

use belvedere_scene::{Camera, Scene};

use crate::draw::canvas::{Canvas, CanvasShape};
use crate::draw::job::DrawJob;
use crate::gpu::{self, Buffer, MemoryLocation, OUTPUT_USAGE};
use crate::{CropWindow, Error, RenderSpace, Renderer, View};

/// The pixels that NVIDIA's GPUs trace in step: a warp.
const WARP: [usize; 2] = [8, 4];

/// What a ray did, on average.
#[derive(Clone, Copy, Debug, Default)]
pub struct TraceCounts {
    /// Nodes, leaves and instances that it visited.
    pub steps: f64,
    /// Triangles that it was tested against.
    pub triangles: f64,
    /// Times that it set out from the root: once, and again behind each surface that it looked through.
    pub walks: f64,
    /// Textures that it read.
    pub texture_reads: f64,
    /// The steps of the slowest ray in its warp, which all the others wait for.
    pub warp_steps: f64,
}

impl TraceCounts {
    /// Traces a tile of `size` pixels a side for each camera.
    ///
    /// # Panics
    /// If the renderer does not trace, or there is no camera.
    pub fn measure(renderer: &Renderer, scene: &Scene, cameras: &[Camera], size: u32) -> Result<Self, Error> {
        renderer.check_scene(scene);
        let shape = CanvasShape::tiles([size; 2], cameras.len() as u32);
        let mut canvas = Canvas::basic(renderer, scene, shape)?;
        let output = Buffer::new(&renderer.device, shape.output_bytes(), OUTPUT_USAGE, MemoryLocation::Device)?;
        let mut canvas_slot = canvas.slot(renderer, output.raw)?;
        let side = size as usize;
        canvas.tracer.as_mut().expect("the renderer traces").count_work(renderer, side * side * cameras.len())?;
        let view = |camera| View::perspective(RenderSpace::of(scene), camera, 1.0, CropWindow::WHOLE);
        let views: Vec<View> = cameras.iter().map(view).collect();
        let job = DrawJob::new(scene, &views, shape.size, renderer.look.exposure);
        gpu::run(&renderer.device, |recorder| canvas.draw(recorder, renderer, &mut canvas_slot, &job).map(drop))?;

        let rays = canvas.tracer.as_ref().expect("the renderer traces").counts();
        let mean = |field: usize| rays.iter().map(|ray| f64::from(ray[field])).sum::<f64>() / rays.len() as f64;
        let mut slowest = Vec::new();
        for band in rays.chunks(side * WARP[1]) {
            for left in (0..side).step_by(WARP[0]) {
                let warp = band.chunks(side).flat_map(|row| row.iter().skip(left).take(WARP[0]));
                slowest.extend(warp.map(|ray| f64::from(ray[0])).reduce(f64::max));
            }
        }
        let warp_steps = slowest.iter().sum::<f64>() / slowest.len() as f64;
        Ok(Self { steps: mean(0), triangles: mean(1), walks: mean(2), texture_reads: mean(3), warp_steps })
    }
}
