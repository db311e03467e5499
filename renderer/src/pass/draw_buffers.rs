//! The buffers that the host fills for a pass: a record for each placement, and the indices that occlusion culling
//! left.

use std::sync::Arc;

use ash::vk;
use belvedere_scene::Scene;
use belvedere_shaders::DrawRecord;
use rayon::prelude::*;

use super::Placement;
use crate::gpu::Buffer;
use crate::view::camera_view::rows;
use crate::{Device, Error, View};

/// The most records at a time: 32 MiB. A pass with more is drawn in parts, each of which waits for the one before.
const MAX_RECORDS: usize = 1 << 18;
/// Where memory is short, parts shrink as far as this.
const MIN_RECORDS: usize = 1 << 8;
/// Records that one thread writes at a time.
const RECORDS_PER_JOB: usize = 1024;

/// Kept from one pass to the next.
#[derive(Default)]
pub struct DrawBuffers {
    draws: Option<Buffer>,
    indices: Option<Buffer>,
}

impl DrawBuffers {
    pub(super) fn write_indices(&mut self, device: &Arc<Device>, indices: &[u32]) -> Result<vk::Buffer, Error> {
        let buffer =
            Buffer::reserve(&mut self.indices, device, size_of_val(indices), vk::BufferUsageFlags::INDEX_BUFFER)?;
        buffer.slice_mut(indices.len()).copy_from_slice(indices);
        Ok(buffer.raw)
    }

    /// A buffer for as many of the `wanted` records as the limit and the memory allow, and how many that is.
    pub(super) fn reserve(&mut self, device: &Arc<Device>, wanted: usize) -> Result<(vk::Buffer, usize), Error> {
        let mut count = wanted.clamp(1, MAX_RECORDS);
        loop {
            let size = count * size_of::<DrawRecord>();
            match Buffer::reserve(&mut self.draws, device, size, vk::BufferUsageFlags::VERTEX_BUFFER) {
                Err(Error::OutOfMemory) if count > MIN_RECORDS => count /= 2,
                buffer => return Ok((buffer?.raw, count)),
            }
        }
    }

    /// Fills the start of the reserved buffer, which no submitted work may still read.
    pub(super) fn write(&mut self, scene: &Scene, views: &[View], placements: &[Placement]) {
        let records = self.draws.as_mut().expect("room was reserved").slice_mut::<DrawRecord>(placements.len());
        records.par_iter_mut().zip(placements).with_min_len(RECORDS_PER_JOB).for_each(|(record, placement)| {
            let view = &views[placement.view as usize];
            let relative = view.relative_from(&scene.instances().transforms()[placement.instance as usize]);
            *record = DrawRecord {
                clip_from_mesh: (view.clip_from_relative * relative).as_mat4().to_cols_array_2d(),
                relative_from_mesh: rows(relative),
                eye: view.space.point(view.eye).as_vec3().to_array(),
                layer: placement.view as f32,
            };
        });
    }
}
