//! Post-processing for both back ends: auto-exposure, a resolve that tone-maps into the output buffer, and statistics.

use std::sync::Arc;

use ash::vk;
use belvedere_shaders::constants::*;
use belvedere_shaders::{METER, PostProcessConstants, RESOLVE, STATISTICS};
use glam::DVec2;

use super::job::DrawJob;
use crate::gpu::{Compute, PixelWork, Recorder, cost};
use crate::{Background, CropWindow, Error, Exposure, Renderer, Tonemap};

/// Surfaces nearer than this share of the subject's radius count as very near the camera.
const VERY_NEAR: f32 = 0.002;

pub struct PostProcess {
    meter: Arc<Compute<PostProcessConstants>>,
    resolve: Arc<Compute<PostProcessConstants>>,
    statistics: Arc<Compute<PostProcessConstants>>,
    constants: PostProcessConstants,
    meter_range: [f32; 2],
    /// In each pixel.
    samples: u32,
}

/// The scale and offset from a pixel of a target of `size` to its place in the whole picture.
pub fn window_constants(window: CropWindow, size: [u32; 2]) -> [f32; 4] {
    let scale = window.size / DVec2::from(size.map(f64::from));
    [scale.x, scale.y, window.offset.x, window.offset.y].map(|value| value as f32)
}

impl PostProcess {
    pub fn new(renderer: &Renderer, supersample: u32, is_final: bool) -> Result<Self, Error> {
        let look = &renderer.look;
        let (background, color) = match look.background {
            Background::Environment => (look.environment.backdrop, renderer.backdrop_color),
            // The scorer ignores alpha, and would see black.
            Background::Transparent if !is_final => (look.environment.backdrop, renderer.backdrop_color),
            Background::Transparent => (BACKGROUND_TRANSPARENT, glam::Vec3::ZERO),
            Background::Color(color) => (BACKGROUND_COLOR, color),
        };
        let tonemap = match look.tonemap {
            Tonemap::Neutral => TONEMAP_NEUTRAL,
            Tonemap::Aces => TONEMAP_ACES,
        };
        let sets = [&renderer.cache.layouts.lighting, &renderer.cache.layouts.canvas];
        // An engine's commands and a stream's panorama may draw into tiles and frames.
        let has_unlit = !is_final || renderer.variants.features() & FEATURE_UNLIT != 0;
        let stage = |shader| {
            renderer.cache.compute(
                shader,
                &sets,
                &[supersample, background, tonemap, is_final.into(), renderer.has_splats.into(), has_unlit.into()],
            )
        };
        let exposure_base = look.environment.exposure;
        let background = color.extend(1.0).to_array();
        Ok(Self {
            meter: stage(METER)?,
            resolve: stage(RESOLVE)?,
            statistics: stage(STATISTICS)?,
            constants: PostProcessConstants { background, exposure_base, near: VERY_NEAR, ..Default::default() },
            meter_range: look.environment.meter_range.map(|stops| exposure_base + stops),
            samples: supersample.pow(2),
        })
    }

    /// What is recorded from now on reads the splats at this `address`.
    pub fn set_splats(&mut self, address: u64) {
        self.constants.splats = address;
    }

    /// `sets` are the lighting and the canvas set.
    pub fn record(&self, recorder: &mut Recorder, sets: &[vk::DescriptorSet; 2], job: &DrawJob) -> Result<(), Error> {
        self.resolve(recorder, sets, job)?;
        self.statistics.dispatch(recorder.cmd(), sets, &self.constants(job), [job.views.len() as u32, 1, 1]);
        Ok(())
    }

    /// The same with no statistics but the exposure.
    pub fn resolve(&self, recorder: &mut Recorder, sets: &[vk::DescriptorSet; 2], job: &DrawJob) -> Result<(), Error> {
        self.meter(recorder.cmd(), sets, job);
        let cost = cost::FILTERED_SAMPLE * f64::from(self.samples);
        let work = PixelWork { size: job.size, layers: job.views.len() as u32, cost };
        self.resolve.dispatch_pixels(recorder, sets, &self.constants(job), work)
    }

    /// Writes only the exposure.
    pub fn meter(&self, cmd: vk::CommandBuffer, sets: &[vk::DescriptorSet; 2], job: &DrawJob) {
        self.meter.dispatch(cmd, sets, &self.constants(job), [job.views.len() as u32, 1, 1]);
    }

    fn constants(&self, job: &DrawJob) -> PostProcessConstants {
        PostProcessConstants {
            window: window_constants(job.window, job.size),
            size: job.size,
            exposure_range: match job.exposure {
                Exposure::Auto => self.meter_range,
                Exposure::Fixed(stops) => [stops; 2],
            },
            ..self.constants
        }
    }
}
