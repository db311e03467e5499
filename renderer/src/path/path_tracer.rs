//! Dispatches path.comp, sample after sample, and then the denoiser.

use std::sync::Arc;

use ash::vk;
use belvedere_shaders::constants::{FEATURE_DOUBLE_SIDED, FILM_LAYERS, GROUP_SIDE};
use belvedere_shaders::{
    DEMODULATE, DENOISE, DEVELOP, DenoiseConstants, PATH, PATH_QUERY, PathRecord, Shader, TraceConstants,
};

use super::sky_cells::sky_cells;
use crate::gpu::{self, Buffer, Compute, Descriptor, DescriptorSets, Image, ImageSpec, PixelWork, cost};
use crate::trace::tracer::Tracer;
use crate::view::camera_view::NEAR;
use crate::{DeviceKind, Error, LightPlan, Renderer};

/// The side of a piece of the picture, which bounds the film at about 300 MB.
pub const MAX_FILM_SIDE: u32 = 1280;
/// The pixels that a piece draws beyond its edges for the denoiser.
pub const APRON: u32 = 2 << DENOISER_STEPS;
/// Each doubles the denoiser's reach.
const DENOISER_STEPS: u32 = 5;
/// The least and the most samples of a pixel, unless the look says how many.
const GPU_SAMPLES: [u32; 2] = [16, 64];
const SOFTWARE_SAMPLES: [u32; 2] = [8, 16];
/// The most paths in one submit of a software device, so that it can be stopped within a second or so.
const SOFTWARE_BAND: f64 = 50_000.0;

pub struct PathTracer {
    film: Image,
    samples: [u32; 2],
}

/// The lighting, the canvas, the texture arrays and the film.
type Sets = [vk::DescriptorSet; 4];

impl PathTracer {
    /// For pieces of this `size`.
    pub fn new(renderer: &Renderer, size: [u32; 2]) -> Result<Self, Error> {
        let spec = ImageSpec::layered(vk::Format::R32G32B32A32_SFLOAT, size, FILM_LAYERS, vk::ImageUsageFlags::STORAGE);
        let usual = if renderer.device.adapter.kind == DeviceKind::Software { SOFTWARE_SAMPLES } else { GPU_SAMPLES };
        let given = renderer.look.path_tracing.and_then(|tracing| tracing.samples);
        Ok(Self {
            film: Image::new(&renderer.device, spec)?,
            samples: given.map_or(usual, |samples| [samples.get(); 2]),
        })
    }

    /// Draws the piece that starts at `corner` into the canvas of `sets`, and waits for that.
    pub fn draw<E: From<Error>>(
        &self,
        renderer: &Renderer,
        (tracer, [lighting, canvas]): (&Tracer, [vk::DescriptorSet; 2]),
        plan: &LightPlan,
        (corner, exposure): ([u32; 2], f32),
        check: impl Fn() -> Result<(), E>,
    ) -> Result<(), E> {
        let (film_set, _buffers) = self.film_set(renderer, plan, corner, exposure)?;
        let sets = [lighting, canvas, tracer.arrays(), film_set.sets[0]];
        self.expose(renderer, tracer, &sets, plan.is_cutaway, check)?;
        Ok(self.denoise(renderer, tracer, &sets)?)
    }

    /// With the buffers that it names.
    fn film_set(
        &self,
        renderer: &Renderer,
        plan: &LightPlan,
        corner: [u32; 2],
        exposure: f32,
    ) -> Result<(DescriptorSets, [Buffer; 4]), Error> {
        use vk::BufferUsageFlags as Usage;
        let sources = plan.sources();
        let sky_cells = sky_cells(&plan.scene_light.environment.panorama);
        let record = PathRecord {
            fill: plan.ambient.radiance.into(),
            fill_reach: plan.ambient.reach.max(f32::MIN_POSITIVE),
            first_pixel: corner,
            lift_gain: plan.lift.gain,
            lift_limit: plan.lift.limit,
            gain: exposure.exp2(),
            min_samples: self.samples[0],
            lamp_count: plan.lamps.len() as u32,
            emitter_count: sources.emitters.records.len() as u32,
            emitted_power: sources.emitters.power,
            samples_sky: sky_cells.is_some().into(),
            sample_bits: self.samples[1].next_power_of_two().ilog2(),
            unlit_radiance: sources.unlit_radiance,
            bounce_strength: plan.bounce.strength,
            bounce_saturation: plan.bounce.saturation,
            contact: plan.bounce.contact,
            contact_reach: plan.bounce.contact_reach,
        };
        let device = &renderer.device;
        let buffers = [
            Buffer::with_data(device, &[record], Usage::UNIFORM_BUFFER)?,
            Buffer::with_data(device, &plan.lamps, Usage::STORAGE_BUFFER)?,
            Buffer::with_data(device, &sources.emitters.records, Usage::STORAGE_BUFFER)?,
            Buffer::with_data(device, &sky_cells.unwrap_or_default(), Usage::STORAGE_BUFFER)?,
        ];
        let [record, lamps, emitters, sky] =
            buffers.each_ref().map(|buffer| Descriptor::range(buffer.raw, 0, vk::WHOLE_SIZE as usize));
        let content = [record, Descriptor::storage(&self.film), lamps, emitters, sky];
        Ok((DescriptorSets::new(&renderer.cache.layouts.film, &[content])?, buffers))
    }

    fn expose<E: From<Error>>(
        &self,
        renderer: &Renderer,
        tracer: &Tracer,
        sets: &Sets,
        is_cutaway: bool,
        check: impl Fn() -> Result<(), E>,
    ) -> Result<(), E> {
        let _span = tracing::info_span!("paths").entered();
        let adapter = &renderer.device.adapter;
        let of_scene = tracer.specialization(renderer, FEATURE_DOUBLE_SIDED);
        let shader = if tracer.queries_rays() { PATH_QUERY } else { PATH };
        let pipeline = stage::<TraceConstants>(renderer, shader, &[&of_scene[..], &[is_cutaway.into()]].concat())?;
        let size = self.film.spec.size;
        let [columns, rows] = size.map(|side| side.div_ceil(GROUP_SIDE));
        let paths =
            if adapter.kind == DeviceKind::Software { SOFTWARE_BAND } else { adapter.submit_limit / cost::PATH };
        let band = ((paths / f64::from(columns * GROUP_SIDE.pow(2))) as u32).max(1);
        for sample_index in 0..self.samples[1] {
            let constants = TraceConstants { sample_index, ..tracer.constants(renderer, size) };
            for first in (0..rows).step_by(band as usize) {
                check()?;
                gpu::run(&renderer.device, |recorder| {
                    pipeline.dispatch_from(
                        recorder.cmd(),
                        sets,
                        &constants,
                        [0, first, 0],
                        [columns, band.min(rows - first), 1],
                    );
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn denoise(&self, renderer: &Renderer, tracer: &Tracer, sets: &Sets) -> Result<(), Error> {
        let _span = tracing::info_span!("denoise").entered();
        let size = self.film.spec.size;
        let depths = tracer.constants(renderer, size).depths;
        let steps = (0..DENOISER_STEPS).map(|step| (DENOISE, step));
        gpu::run(&renderer.device, |recorder| {
            for (shader, step) in [(DEMODULATE, 0)].into_iter().chain(steps).chain([(DEVELOP, DENOISER_STEPS)]) {
                let constants = DenoiseConstants { depths, step, near: NEAR as f32 };
                let work = PixelWork { size, layers: 1, cost: cost::DENOISED_PIXEL };
                stage(renderer, shader, &[(depths != 0).into()])?.dispatch_pixels(recorder, sets, &constants, work)?;
            }
            Ok(())
        })
    }
}

fn stage<C: bytemuck::Pod + Send + Sync>(
    renderer: &Renderer,
    shader: Shader,
    specialization: &[u32],
) -> Result<Arc<Compute<C>>, Error> {
    let layouts = &renderer.cache.layouts;
    renderer.cache.compute(
        shader,
        &[&layouts.lighting, &layouts.canvas, &layouts.arrays, &layouts.film],
        specialization,
    )
}
