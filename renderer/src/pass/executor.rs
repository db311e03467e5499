//! Turns a pass into Vulkan calls, binding only what changes.

use std::ops::Range;
use std::sync::Arc;

use ash::vk;
use belvedere_scene::Scene;
use belvedere_shaders::DrawRecord;
use belvedere_shaders::constants::FEATURE_DOUBLE_SIDED;
use rayon::prelude::*;

use super::sieve::Remnant;
use super::{Command, Pass, Stage};
use crate::gpu::{self, Buffer, Device, Image};
use crate::pipelines::PipelineKey;
use crate::view::rows;
use crate::{Error, Renderer};

/// Where a pass draws.
pub struct Target<'a> {
    /// The lit and unlit images, unless only depth is drawn.
    pub color: Option<[&'a Image; 2]>,
    pub depth: &'a Image,
    /// The part of them, from the top left, that each view fills.
    pub size: [u32; 2],
    /// Draws over what the images hold, instead of clearing them.
    pub keeps: bool,
    /// The lighting set.
    pub lighting: vk::DescriptorSet,
    /// Shades as a final picture.
    pub is_final: bool,
    /// The width of lines in pixels.
    pub line_width: f32,
    /// Draws only the triangles that the host finds can show.
    pub sifts: bool,
}

/// What the device was given to draw.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// Draw calls.
    pub draws: usize,
    /// Those of them that are opaque.
    pub opaque_draws: usize,
    /// Triangles, lines and points.
    pub primitives: usize,
}

/// The buffers of a pass's [`DrawRecord`]s and of its sifted indices, kept from one pass to the next.
#[derive(Default)]
pub struct Records {
    draws: Option<Buffer>,
    indices: Option<Buffer>,
}

impl Records {
    fn write_indices(&mut self, device: &Arc<Device>, indices: &[u32]) -> Result<vk::Buffer, Error> {
        let buffer = Buffer::room(&mut self.indices, device, size_of_val(indices), vk::BufferUsageFlags::INDEX_BUFFER)?;
        buffer.slice_mut(indices.len()).copy_from_slice(indices);
        Ok(buffer.raw)
    }

    fn write(&mut self, device: &Arc<Device>, scene: &Scene, pass: &Pass) -> Result<vk::Buffer, Error> {
        let size = pass.placements.len().max(1) * size_of::<DrawRecord>();
        let buffer = Buffer::room(&mut self.draws, device, size, vk::BufferUsageFlags::VERTEX_BUFFER)?;
        let records = buffer.slice_mut::<DrawRecord>(pass.placements.len());
        records.par_iter_mut().zip(pass.placements).with_min_len(1024).for_each(|(record, placement)| {
            let view = &pass.views[placement.view as usize];
            let relative = view.relative_from(&scene.instances().transforms()[placement.instance as usize]);
            *record = DrawRecord {
                clip_from_mesh: (view.clip_from_relative * relative).as_mat4().to_cols_array_2d(),
                relative_from_mesh: rows(relative),
                eye: view.space.point(view.eye).as_vec3().to_array(),
                layer: placement.view as f32,
            };
        });
        Ok(buffer.raw)
    }
}

/// What the command buffer has bound. `None` is unknown.
#[derive(Default)]
struct Bound {
    shared: Option<()>,
    indices: Option<vk::Buffer>,
    pipeline: Option<PipelineKey>,
    material: [Option<vk::DescriptorSet>; 2],
    double_sided: Option<bool>,
    mirrored: Option<bool>,
}

/// Notes that `value` is wanted, and says whether it must be bound.
fn changes<T: PartialEq + Copy>(bound: &mut Option<T>, value: T) -> bool {
    bound.replace(value) != Some(value)
}

struct Executor<'a> {
    renderer: &'a Renderer,
    scene: &'a Scene,
    target: &'a Target<'a>,
    records: vk::Buffer,
    /// The sifted ones, if there are any.
    indices: vk::Buffer,
    cmd: vk::CommandBuffer,
}

impl Pass<'_> {
    /// Draws the whole pass into a layer of `target` for each view, after all earlier commands.
    pub(crate) fn record(
        &self,
        cmd: vk::CommandBuffer,
        renderer: &Renderer,
        scene: &Scene,
        target: &Target,
        records: &mut Records,
    ) -> Result<Work, Error> {
        let device = &renderer.device;
        let sifts = target.sifts && self.custom.is_empty();
        let sifted = sifts.then(|| self.sift(scene, &renderer.variants, target.size));
        let indices = match &sifted {
            Some(sifted) => records.write_indices(device, &sifted.indices)?,
            None => vk::Buffer::null(),
        };
        let executor = Executor { renderer, scene, target, records: records.write(device, scene, self)?, indices, cmd };
        // Every target clears to zero: no light, no coverage, and in reversed depth, infinitely far.
        let load = if target.keeps { vk::AttachmentLoadOp::LOAD } else { vk::AttachmentLoadOp::CLEAR };
        let (cleared, [width, height]) = (|image: &Image| image.attachment(load), target.size);
        let (color, depth) = (target.color.map(|images| images.map(cleared)), cleared(target.depth));
        let info = vk::RenderingInfo::default()
            .render_area(vk::Extent2D { width, height }.into())
            .layer_count(self.views.len() as u32)
            .color_attachments(color.as_ref().map_or(&[], |attachments| attachments))
            .depth_attachment(&depth);
        gpu::barrier(device, cmd);
        // SAFETY: `cmd` is recording, and the attachments have a layer for each view.
        unsafe { device.raw.cmd_begin_rendering(cmd, &info) };
        let executed = match sifted {
            None => executor.execute(self, self.commands.iter().map(|&command| (command, None))),
            Some(sifted) => {
                let draw = |Remnant { command, placement, indices, .. }| {
                    (Command { first: placement, count: 1, ..self.commands[command as usize] }, indices)
                };
                executor.execute(self, sifted.remnants.into_iter().map(draw))
            }
        };
        // SAFETY: rendering began above.
        unsafe { device.raw.cmd_end_rendering(cmd) };
        executed
    }
}

impl Executor<'_> {
    /// Runs some of the pass's commands, each with the indices that replace its cluster's, if any do.
    fn execute(
        &self,
        pass: &Pass,
        commands: impl Iterator<Item = (Command, Option<Range<u32>>)>,
    ) -> Result<Work, Error> {
        let Self { renderer, cmd, .. } = *self;
        let (device, geometry) = (&renderer.device.raw, self.scene.geometry());
        let (mut bound, mut work) = (Bound::default(), Work::default());
        for (command, indices) in commands {
            if !command.key.is_draw() {
                (pass.custom[command.item as usize].record)(cmd);
                bound = Bound::default();
                continue;
            }
            let cluster = &geometry.clusters[command.item as usize];
            let (variant, stage) = (renderer.variants.of(cluster.mesh).0, command.key.stage());
            let [features, textures] = variant.needs_in(stage, renderer.features(self.target.is_final));
            let key = PipelineKey {
                features,
                textures,
                topology: variant.topology,
                blends: stage == Stage::Blended,
                has_color: self.target.color.is_some(),
            };
            let buffer = if indices.is_some() { self.indices } else { renderer.geometry.indices.raw };
            let indices = indices.unwrap_or(cluster.first_index..cluster.first_index + cluster.index_count);
            work.draws += 1;
            work.opaque_draws += usize::from(stage == Stage::Opaque);
            work.primitives += indices.len() / variant.topology.corners() * command.count as usize;
            let material = geometry.meshes[cluster.mesh as usize].material;
            let double_sided = variant.features & FEATURE_DOUBLE_SIDED != 0;
            // SAFETY: rendering is active, all that is bound outlives the work, and the cluster's indices were
            // validated when the scene was built.
            unsafe {
                if changes(&mut bound.shared, ()) {
                    self.bind_shared();
                }
                if changes(&mut bound.indices, buffer) {
                    device.cmd_bind_index_buffer(cmd, buffer, 0, vk::IndexType::UINT32);
                }
                if changes(&mut bound.pipeline, key) {
                    device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::GRAPHICS, renderer.kit.pipelines.get(key)?);
                }
                for (index, set) in renderer.materials.sets(material).into_iter().enumerate() {
                    if key.has_fragment_shader() && changes(&mut bound.material[index], set) {
                        self.bind_set(index as u32 + 1, set);
                    }
                }
                if changes(&mut bound.double_sided, double_sided) {
                    device.cmd_set_cull_mode(
                        cmd,
                        if double_sided { vk::CullModeFlags::NONE } else { vk::CullModeFlags::BACK },
                    );
                }
                if changes(&mut bound.mirrored, command.mirrored) {
                    let front =
                        if command.mirrored { vk::FrontFace::CLOCKWISE } else { vk::FrontFace::COUNTER_CLOCKWISE };
                    device.cmd_set_front_face(cmd, front);
                }
                device.cmd_draw_indexed(cmd, indices.len() as u32, command.count, indices.start, 0, command.first);
            }
        }
        Ok(work)
    }

    /// Binds what every draw has in common.
    fn bind_shared(&self) {
        let (device, geometry) = (&self.renderer.device, &self.renderer.geometry);
        gpu::set_area(device, self.cmd, self.target.size);
        let [a, b, c, d, e] = geometry.streams().map(|stream| stream.raw);
        let line_width =
            if device.adapter.optional.wide_lines == vk::TRUE { self.target.line_width.max(1.0) } else { 1.0 };
        // SAFETY: rendering is active, and the buffers outlive the work.
        unsafe {
            device.raw.cmd_set_line_width(self.cmd, line_width);
            device.raw.cmd_bind_vertex_buffers(self.cmd, 0, &[a, b, c, d, e, self.records], &[0; 6]);
        }
        self.bind_set(0, self.target.lighting);
    }

    fn bind_set(&self, index: u32, set: vk::DescriptorSet) {
        let (device, layout) = (&self.renderer.device.raw, *self.renderer.kit.pipelines.layout);
        // SAFETY: `cmd` is recording, and the set has the layout that the pipelines expect at `index`.
        unsafe {
            device.cmd_bind_descriptor_sets(self.cmd, vk::PipelineBindPoint::GRAPHICS, layout, index, &[set], &[])
        }
    }
}
