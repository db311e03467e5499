//! Draws the benchmark's frames, and counts their triangles.

use std::time::{Duration, Instant};

use belvedere::Error;
use belvedere::renderer::pass::{Cut, PassArena, PassBuilder};
use belvedere::renderer::{CropWindow, Exposure, Far, Frames, RenderSpace, SceneFrame, Variants, View};
use belvedere::scene::{Camera, Scene};
use rayon::prelude::*;

/// Draws frames in memory.
pub struct FrameCapture<'a> {
    pub frames: Frames,
    pub scene: &'a Scene,
    pub size: [u32; 2],
    pub exposure: f32,
}

impl FrameCapture<'_> {
    /// The pixels, and the time from start to finish.
    pub fn draw(&mut self, scene: &Scene, camera: &Camera, far: Option<&Far>) -> Result<(&[u8], Duration), Error> {
        let start = Instant::now();
        let exposure = Exposure::Fixed(self.exposure);
        let (pixels, _) =
            self.frames.capture(self.size, SceneFrame { scene, cameras: &[*camera], scale: 1.0, exposure, far })?;
        Ok((pixels, start.elapsed()))
    }
}

/// The triangles that the pass draws for each of `views`.
pub fn triangles(scene: &Scene, size: [u32; 2], views: &[(Camera, Cut)]) -> Vec<f64> {
    let variants = Variants::new(scene);
    let count = |arena: &mut PassArena, (camera, cut): &(Camera, Cut)| {
        let view = View::perspective(
            RenderSpace::of(scene),
            camera,
            f64::from(size[0]) / f64::from(size[1]),
            CropWindow::WHOLE,
        );
        let views = [view.with_error(1.0, size).with_cut(*cut)];
        PassBuilder::new(scene, &variants, &views).build(arena).primitives(scene) as f64
    };
    views.par_iter().map_init(PassArena::default, count).collect()
}

/// The share of `views` that draw more than the `budget`.
pub fn over_budget(scene: &Scene, size: [u32; 2], views: &[(Camera, Cut)], budget: usize) -> f64 {
    triangles(scene, size, views).into_iter().filter(|&count| count > budget as f64).count() as f64 / views.len() as f64
}
