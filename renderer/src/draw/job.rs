//! What one submit draws.

use belvedere_scene::Scene;

use crate::pass::CustomCommand;
use crate::{CropWindow, Exposure, View};

/// Lines are a pixel wide in a picture of this height, and keep that share of others.
pub const LINE_REFERENCE_HEIGHT: f32 = 720.0;

/// One submit's work.
#[derive(Clone, Copy)]
pub struct DrawJob<'a> {
    pub scene: &'a Scene,
    pub views: &'a [View],
    /// Output pixels in a view: the canvas's, or fewer.
    pub size: [u32; 2],
    pub exposure: Exposure,
    pub window: CropWindow,
    pub custom: &'a [CustomCommand<'a>],
    pub instancing: bool,
    pub culls_occluded: bool,
    /// The width of lines, in samples, which also bounds the size of points.
    pub line_width: f32,
    /// Draws over what [`super::canvas::Canvas::attachments`] already hold.
    pub preserves_contents: bool,
}

impl<'a> DrawJob<'a> {
    /// Whole pictures, instanced and not occlusion-culled.
    pub fn new(scene: &'a Scene, views: &'a [View], size: [u32; 2], exposure: Exposure) -> Self {
        let window = CropWindow::WHOLE;
        let line_width = size[1] as f32 / LINE_REFERENCE_HEIGHT;
        Self {
            scene,
            views,
            size,
            exposure,
            window,
            custom: &[],
            instancing: true,
            culls_occluded: false,
            line_width,
            preserves_contents: false,
        }
    }
}
