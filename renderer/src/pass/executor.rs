//! Turns a pass into Vulkan calls, binding only what changes.

use std::ops::Range;

use ash::vk;
use belvedere_scene::{Cluster, Scene};
use belvedere_shaders::constants::{FEATURE_BLEND_STAGE, FEATURE_CUTOUT, FEATURE_DOUBLE_SIDED};

use super::occlusion_culling::VisibleDraw;
use super::{Command, DrawBuffers, Pass, Placement, Stage};
use crate::gpu::{self, Image, Recorder, cost};
use crate::resources::raster_pipelines::PipelineKey;
use crate::{Error, Renderer};

/// Where a pass draws.
pub struct Target<'a> {
    /// The lit and unlit images, unless only depth is drawn.
    pub color: Option<[&'a Image; 2]>,
    pub depth: &'a Image,
    /// The part of them, from the top left, that each view fills.
    pub size: [u32; 2],
    /// Draws over what the images hold, instead of clearing them.
    pub preserves_contents: bool,
    /// The lighting set.
    pub lighting: vk::DescriptorSet,
    /// Shades as a final picture.
    pub is_final: bool,
    /// The width of lines in pixels.
    pub line_width: f32,
    /// Draws only the triangles that occlusion culling leaves.
    pub culls_occluded: bool,
}

/// What the device was given to draw.
#[derive(Clone, Copy, Debug, Default)]
pub struct DrawStats {
    /// Draw calls.
    pub draws: usize,
    /// Those of them that are opaque.
    pub opaque_draws: usize,
    /// Triangles, lines and points.
    pub primitives: usize,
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

/// A command, with the indices that replace its cluster's, if any do.
type Draw = (Command, Option<Range<u32>>);

struct Executor<'a, 'b> {
    renderer: &'a Renderer,
    scene: &'a Scene,
    pass: &'a Pass<'a>,
    target: &'a Target<'a>,
    recorder: &'a mut Recorder<'b>,
    record_buffer: vk::Buffer,
    /// Those that occlusion culling left, if it ran.
    indices: vk::Buffer,
    bound: Bound,
    draw_stats: DrawStats,
}

impl Pass<'_> {
    /// Draws the whole pass into a layer of `target` for each view, after all earlier commands.
    pub(crate) fn record(
        &self,
        recorder: &mut Recorder,
        renderer: &Renderer,
        scene: &Scene,
        target: &Target,
        draw_buffers: &mut DrawBuffers,
    ) -> Result<DrawStats, Error> {
        let device = &renderer.device;
        let culls_occluded = target.culls_occluded && self.custom.is_empty();
        let visible = culls_occluded.then(|| self.cull_occluded(scene, &renderer.variants, target.size));
        let indices = match &visible {
            Some(visible) => draw_buffers.write_indices(device, &visible.indices)?,
            None => vk::Buffer::null(),
        };
        let wanted = visible.as_ref().map_or(self.placements.len(), |visible| visible.draws.len());
        let (buffer, room) = draw_buffers.reserve(device, wanted)?;

        let mut executor = Executor {
            renderer,
            scene,
            pass: self,
            target,
            recorder,
            record_buffer: buffer,
            indices,
            bound: Bound::default(),
            draw_stats: DrawStats::default(),
        };
        match visible {
            None => executor.execute(self.commands.iter().map(|&command| (command, None)), draw_buffers, room)?,
            Some(visible) => {
                let draw = |VisibleDraw { command, placement, indices, .. }| {
                    (Command { first: placement, count: 1, ..self.commands[command as usize] }, indices)
                };
                executor.execute(visible.draws.into_iter().map(draw), draw_buffers, room)?
            }
        }
        Ok(executor.draw_stats)
    }
}

impl Executor<'_, '_> {
    /// Runs `draws` in parts that each place no more than the records have `room` for.
    fn execute(
        &mut self,
        draws: impl Iterator<Item = Draw>,
        draw_buffers: &mut DrawBuffers,
        room: usize,
    ) -> Result<(), Error> {
        let mut part = Vec::new();
        let mut placements = Vec::new();
        let mut preserves_contents = self.target.preserves_contents;
        for (command, indices) in draws {
            if !command.key.is_draw() {
                part.push((command, None));
                continue;
            }
            let mut left = &self.pass.placements[command.first as usize..][..command.count as usize];
            while !left.is_empty() {
                if placements.len() == room {
                    self.run_part(&part, &placements, draw_buffers, preserves_contents)?;
                    self.recorder.flush_and_wait()?;
                    part.clear();
                    placements.clear();
                    preserves_contents = true;
                }
                let (taken, rest) = left.split_at(left.len().min(room - placements.len()));
                part.push((
                    Command { first: placements.len() as u32, count: taken.len() as u32, ..command },
                    indices.clone(),
                ));
                placements.extend_from_slice(taken);
                left = rest;
            }
        }
        self.run_part(&part, &placements, draw_buffers, preserves_contents)
    }

    /// The commands of `part` number their placements in `placements`.
    fn run_part(
        &mut self,
        part: &[Draw],
        placements: &[Placement],
        draw_buffers: &mut DrawBuffers,
        preserves_contents: bool,
    ) -> Result<(), Error> {
        draw_buffers.write(self.scene, self.pass.views, placements);
        self.begin_rendering(preserves_contents);
        for (command, indices) in part {
            if command.key.is_draw() {
                self.draw_within_submit_limit(*command, indices, placements)?;
            } else {
                (self.pass.custom[command.item as usize].record)(self.recorder.cmd());
                self.bound = Bound::default();
            }
        }
        self.end_rendering();
        Ok(())
    }

    fn begin_rendering(&mut self, preserves_contents: bool) {
        let device = &self.renderer.device;
        let target = self.target;
        let cmd = self.recorder.cmd();
        // Every target clears to zero: no light, no coverage, and in reversed depth, infinitely far.
        let load = if preserves_contents { vk::AttachmentLoadOp::LOAD } else { vk::AttachmentLoadOp::CLEAR };
        let attach = |image: &Image| image.attachment(load);
        let [width, height] = target.size;
        let color = target.color.map(|images| images.map(attach));
        let depth = attach(target.depth);
        let info = vk::RenderingInfo::default()
            .render_area(vk::Extent2D { width, height }.into())
            .layer_count(self.pass.views.len() as u32)
            .color_attachments(color.as_ref().map_or(&[], |attachments| attachments))
            .depth_attachment(&depth);
        gpu::barrier(device, cmd);
        // SAFETY: `cmd` is recording, and the attachments have a layer for each view.
        unsafe { device.raw.cmd_begin_rendering(cmd, &info) };
        self.bound = Bound::default();
    }

    fn end_rendering(&self) {
        // SAFETY: rendering is active.
        unsafe { self.renderer.device.raw.cmd_end_rendering(self.recorder.cmd()) };
    }

    /// Draws `command`, and goes on in a new submit at each placement that this one has no room for.
    fn draw_within_submit_limit(
        &mut self,
        command: Command,
        indices: &Option<Range<u32>>,
        placements: &[Placement],
    ) -> Result<(), Error> {
        let cluster = &self.scene.geometry().clusters[command.item as usize];
        let key = self.pipeline_key(cluster, command.key.stage());
        let end = command.first + command.count;
        let mut first = command.first;
        if self.recorder.limit().is_finite() {
            for next in command.first..end {
                let cost = self.cost(cluster, key, placements[next as usize]);
                if !self.recorder.try_spend(cost) {
                    self.draw(Command { first, count: next - first, ..command }, indices, key)?;
                    self.end_rendering();
                    self.recorder.spend(cost)?;
                    self.begin_rendering(true);
                    first = next;
                }
            }
        }
        self.draw(Command { first, count: end - first, ..command }, indices, key)
    }

    fn pipeline_key(&self, cluster: &Cluster, stage: Stage) -> PipelineKey {
        let variant = self.renderer.variants.of(cluster.mesh);
        let [features, textures] = variant.needs_in(stage, self.renderer.features(self.target.is_final));
        let blends = stage == Stage::Blended;
        let has_color = self.target.color.is_some();
        PipelineKey { features, textures, topology: variant.topology, blends, has_color }
    }

    /// What one placement of a cluster costs: its primitives, and the samples that its box may cover.
    fn cost(&self, cluster: &Cluster, key: PipelineKey, Placement { instance, view }: Placement) -> f64 {
        let transform = &self.scene.instances().transforms()[instance as usize];
        let center = transform.transform_point3(cluster.center.as_dvec3());
        let half_size = transform.matrix3.abs() * cluster.half_size.as_dvec3();
        let [width, height] = self.target.size.map(f64::from);
        let samples = self.pass.views[view as usize].share_covered(center, half_size) * width * height;
        let sample_cost = match key.has_fragment_shader() {
            true if key.features & (FEATURE_CUTOUT | FEATURE_BLEND_STAGE) != 0 => cost::LAYERED_SAMPLE,
            true => cost::OPAQUE_SAMPLE,
            false => cost::DEPTH_SAMPLE,
        };
        f64::from(cluster.index_count) / key.topology.corners() as f64 * cost::PRIMITIVE + samples * sample_cost
    }

    fn draw(&mut self, command: Command, indices: &Option<Range<u32>>, key: PipelineKey) -> Result<(), Error> {
        if command.count == 0 {
            return Ok(());
        }
        let renderer = self.renderer;
        let cmd = self.recorder.cmd();
        let device = &renderer.device.raw;
        let geometry = self.scene.geometry();
        let cluster = &geometry.clusters[command.item as usize];
        let buffer = if indices.is_some() { self.indices } else { renderer.geometry.indices.raw };
        let indices = indices.clone().unwrap_or(cluster.first_index..cluster.first_index + cluster.index_count);
        self.draw_stats.draws += 1;
        self.draw_stats.opaque_draws += usize::from(command.key.stage() == Stage::Opaque);
        self.draw_stats.primitives += indices.len() / key.topology.corners() * command.count as usize;
        let material = geometry.meshes[cluster.mesh as usize].material;
        let double_sided = renderer.variants.of(cluster.mesh).features & FEATURE_DOUBLE_SIDED != 0;
        // SAFETY: rendering is active, all that is bound outlives the work, and the cluster's indices were validated
        // when the scene was built.
        unsafe {
            if changes(&mut self.bound.shared, ()) {
                self.bind_shared();
            }
            if changes(&mut self.bound.indices, buffer) {
                device.cmd_bind_index_buffer(cmd, buffer, 0, vk::IndexType::UINT32);
            }
            if changes(&mut self.bound.pipeline, key) {
                device.cmd_bind_pipeline(cmd, vk::PipelineBindPoint::GRAPHICS, renderer.cache.pipelines.get(key)?);
            }
            for (index, set) in renderer.materials.sets(material).into_iter().enumerate() {
                if key.has_fragment_shader() && changes(&mut self.bound.material[index], set) {
                    self.bind_set(index as u32 + 1, set);
                }
            }
            if changes(&mut self.bound.double_sided, double_sided) {
                device.cmd_set_cull_mode(
                    cmd,
                    if double_sided { vk::CullModeFlags::NONE } else { vk::CullModeFlags::BACK },
                );
            }
            if changes(&mut self.bound.mirrored, command.mirrored) {
                let front = if command.mirrored { vk::FrontFace::CLOCKWISE } else { vk::FrontFace::COUNTER_CLOCKWISE };
                device.cmd_set_front_face(cmd, front);
            }
            device.cmd_draw_indexed(cmd, indices.len() as u32, command.count, indices.start, 0, command.first);
        }
        Ok(())
    }

    /// Binds what every draw has in common.
    fn bind_shared(&self) {
        let device = &self.renderer.device;
        let geometry = &self.renderer.geometry;
        gpu::set_area(device, self.recorder.cmd(), self.target.size);
        let [a, b, c, d, e] = geometry.streams().map(|stream| stream.raw);
        let line_width =
            if device.adapter.optional.wide_lines == vk::TRUE { self.target.line_width.max(1.0) } else { 1.0 };
        // SAFETY: rendering is active, and the buffers outlive the work.
        unsafe {
            device.raw.cmd_set_line_width(self.recorder.cmd(), line_width);
            device.raw.cmd_bind_vertex_buffers(self.recorder.cmd(), 0, &[a, b, c, d, e, self.record_buffer], &[0; 6]);
        }
        self.bind_set(0, self.target.lighting);
    }

    fn bind_set(&self, index: u32, set: vk::DescriptorSet) {
        let device = &self.renderer.device.raw;
        let layout = *self.renderer.cache.pipelines.layout;
        // SAFETY: `cmd` is recording, and the set has the layout that the pipelines expect at `index`.
        unsafe {
            device.cmd_bind_descriptor_sets(
                self.recorder.cmd(),
                vk::PipelineBindPoint::GRAPHICS,
                layout,
                index,
                &[set],
                &[],
            )
        }
    }
}
