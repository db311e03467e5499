//! Tiles for an engine's own use, with its commands inside our pass.

use std::collections::VecDeque;
use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use belvedere::renderer::ash::vk::{self, Handle};
use belvedere::renderer::pass::{CustomCommand, Phase, Stage};
use belvedere::renderer::{
    Backend, Batch, COLOR_FORMAT, Consumer, CropWindow, DEPTH_FORMAT, RenderSpace, Statistics, TileOptions, TileRing,
    View,
};
use belvedere::scene::Instance;

use crate::call::{call, create, destroy};
use crate::exchange::{BV_MOST_SLOTS, BvExchange};
use crate::input::{UserData, descriptor, fill, flags, given, offer, one_of, set, slice};
use crate::lock::lock;
use crate::scene::{BvScene, Level};
use crate::status::{BvStatus, Result, usage};
use crate::values::BvCamera;

const MAX_TILE_SIZE: u32 = 4096;

/// Mapped memory.
pub const BV_TILES_TO_HOST: u32 = 0;
/// A buffer on the context's device, for an engine that shares it.
pub const BV_TILES_TO_DEVICE: u32 = 1;
/// Exported memory; see bv_tiles_export.
pub const BV_TILES_TO_EXPORT: u32 = 2;
/// Use no levels of detail.
pub const BV_TILES_FULL_DETAIL: u32 = 1;

#[repr(C)]
pub struct BvTilesDesc {
    pub size: usize,
    /// Pixels a side, up to 4096. By default 224.
    pub tile_size: u32,
    /// The most tiles in a batch, up to 4096 and as far as the device goes. By default 32.
    pub capacity: u32,
    /// The most batches in flight, up to BV_MOST_SLOTS. By default 2.
    pub slots: u32,
    /// A BV_TILES_TO_ value.
    pub destination: u32,
    /// BV_TILES_ bits.
    pub flags: u32,
}

/// The state in which a command is recorded: dynamic rendering is active, with one sample and a layer for each tile.
///
/// Colour attachment 0 holds linear radiance, which is then exposed and tone mapped, with coverage in alpha. Attachment 1
/// holds linear colour that is shown as it is; leave its alpha alone. Both are premultiplied. Depth is reversed: test it
/// with VK_COMPARE_OP_GREATER_OR_EQUAL. Bind all that you use, the viewport and scissor too.
#[repr(C)]
pub struct BvPass {
    /// A VkCommandBuffer.
    pub command_buffer: *mut c_void,
    /// A matrix for each tile, from the scene's space to Vulkan's clip space.
    pub clip_from_scene: *const f64,
    pub tile_count: u32,
    pub tile_size: u32,
    /// VkFormat values.
    pub color_format: u32,
    pub depth_format: u32,
}

/// Called during bv_tiles_submit, on one of the context's threads.
pub type BvRecordCallback = Option<unsafe extern "C" fn(user: *mut c_void, pass: *const BvPass)>;

pub const BV_AFTER_OPAQUE: u32 = 0;
pub const BV_BEFORE_OPAQUE: u32 = 1;
pub const BV_BEFORE_BLENDED: u32 = 2;
pub const BV_AFTER_BLENDED: u32 = 3;

#[repr(C)]
pub struct BvCommand {
    pub record: BvRecordCallback,
    pub user: *mut c_void,
    /// A BV_BEFORE_ or BV_AFTER_ value. Commands with the same one keep their order.
    pub when: u32,
}

#[repr(C)]
pub struct BvBatchDesc {
    pub size: usize,
    pub cameras: *const BvCamera,
    /// They need a scene with BV_BACKEND_RASTER.
    pub commands: *const BvCommand,
    pub camera_count: u32,
    pub command_count: u32,
    /// The width over the height of the picture that each tile holds, squeezed to a square. By default 1.
    pub aspect: f64,
}

/// Shares are of the tile.
#[repr(C)]
pub struct BvStatistics {
    /// The share that shows geometry.
    pub coverage: f32,
    pub back_faces: f32,
    /// The share that is very near the camera.
    pub near: f32,
    /// The share in which colour changes visibly.
    pub detail: f32,
    /// In stops.
    pub exposure: f32,
    /// The mean of the luma, from 0 to 1, and its standard deviation.
    pub brightness: f32,
    pub contrast: f32,
    /// The geometric mean of the distance ahead, in radii of the subject.
    pub depth: f32,
}

const _: () = assert!(size_of::<BvStatistics>() == size_of::<Statistics>());

/// A batch. What it names lasts until it is released.
#[repr(C)]
pub struct BvBatch {
    pub size: usize,
    /// From 1.
    pub number: u64,
    /// One tile after another. Null until it is drawn, and unless the destination is the host.
    pub pixels: *const u8,
    /// One for each tile. Null when `pixels` is.
    pub statistics: *const BvStatistics,
    /// The VkBuffer with both, for storage and transfer reads in the queue's family.
    pub buffer: u64,
    pub statistics_offset: u64,
    /// A timeline VkSemaphore that reaches `number` when the batch is drawn.
    pub semaphore: u64,
    pub tile_count: u32,
    pub is_drawn: u32,
}

/// A ring of slots that batches of tiles are drawn into while earlier ones are read.
pub struct BvTiles {
    ring: Mutex<(TileRing, VecDeque<Batch>)>,
    level: Arc<Level>,
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_tiles_create(
    scene: *mut BvScene,
    desc: *const BvTilesDesc,
    tiles: *mut *mut BvTiles,
) -> BvStatus {
    create(tiles, || {
        let level = Level::of(scene)?;
        let desc = descriptor(desc)?;
        let usual = TileOptions::DEFAULT;
        if desc.tile_size.max(desc.capacity) > MAX_TILE_SIZE || desc.slots as usize > BV_MOST_SLOTS {
            return Err(usage(format!(
                "the tile size and the capacity may be up to {MAX_TILE_SIZE}, and the slots up to {BV_MOST_SLOTS}"
            )));
        }
        let options = TileOptions {
            size: set(desc.tile_size).unwrap_or(usual.size),
            capacity: set(desc.capacity).unwrap_or(usual.capacity),
            slots: set(desc.slots).unwrap_or(usual.slots),
            consumer: one_of(
                desc.destination,
                &[Consumer::Host, Consumer::Device, Consumer::External],
                "the destination",
            )?,
            detail_error: if flags(desc.flags)? == [true] { 0.0 } else { usual.detail_error },
            ..usual
        };
        let scene = level.snapshot();
        let ring = level.context.run(|| TileRing::new(&level.renderer, &scene, options))?;
        Ok(BvTiles { ring: Mutex::new((ring, VecDeque::new())), level })
    })
}

unsafe fn with(
    tiles: *mut BvTiles,
    body: impl FnOnce(&mut TileRing, &mut VecDeque<Batch>, &Level) -> Result,
) -> BvStatus {
    call(|| {
        let tiles = given(tiles, "the tile ring")?;
        let (ring, batches) = &mut *lock(&tiles.ring);
        body(ring, batches, &tiles.level)
    })
}

/// Starts drawing a tile for each camera into a free slot, and gives the batch's number. After instances have changed,
/// it first waits for the batches in flight and for new shadows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_tiles_submit(tiles: *mut BvTiles, desc: *const BvBatchDesc, number: *mut u64) -> BvStatus {
    with(tiles, |ring, batches, level| {
        let desc = descriptor(desc)?;
        let &TileOptions { size, capacity, .. } = ring.options();
        let scene = level.snapshot();
        let cameras = slice(desc.cameras, desc.camera_count as usize, capacity as usize, "the list of cameras")?;
        let cameras: Vec<_> = cameras.iter().map(BvCamera::resolve).collect::<Result<_>>()?;
        let aspect = set(desc.aspect).unwrap_or(1.0);
        let commands = slice(desc.commands, desc.command_count as usize, 1 << 16, "the list of commands")?;
        let faults = [
            (cameras.is_empty(), "a batch needs a camera"),
            (!(1e-4..=1e4).contains(&aspect), "the aspect must be from 0.0001 to 10000"),
            (!ring.has_free_slot(), "every slot is in use; release a batch first"),
            (
                !commands.is_empty() && level.renderer.backend() != Backend::Raster,
                "commands need a scene with BV_BACKEND_RASTER",
            ),
        ];
        faults.into_iter().try_for_each(|(holds, fault)| if holds { Err(usage(fault)) } else { Ok(()) })?;

        let view = |camera| {
            View::perspective(RenderSpace::of(&scene), camera, aspect, CropWindow::WHOLE)
                .clip_from_scene()
                .to_cols_array()
        };
        let matrices: &[[f64; 16]] = &Vec::from_iter(cameras.iter().map(view));
        let recorder = |command: &BvCommand| {
            let record = command.record.ok_or_else(|| usage("a command's function is null"))?;
            let user = UserData(command.user);
            let moments = [
                (Stage::Opaque, Phase::Epilog),
                (Stage::Opaque, Phase::Prolog),
                (Stage::Blended, Phase::Prolog),
                (Stage::Blended, Phase::Epilog),
            ];
            Ok((one_of(command.when, &moments, "a command's moment")?, move |cmd: vk::CommandBuffer| {
                let [color_format, depth_format] = [COLOR_FORMAT, DEPTH_FORMAT].map(|format| format.as_raw() as u32);
                // Captures the whole `UserData`, which is Send and Sync, and not only its pointer.
                let user = &user;
                let command_buffer = cmd.as_raw() as *mut c_void;
                let clip_from_scene = matrices.as_ptr().cast();
                let tile_count = matrices.len() as u32;
                record(
                    user.0,
                    &BvPass {
                        command_buffer,
                        clip_from_scene,
                        tile_count,
                        tile_size: size,
                        color_format,
                        depth_format,
                    },
                );
            }))
        };
        let recorders: Vec<_> = commands.iter().map(recorder).collect::<Result<_>>()?;
        let custom: Vec<_> = (recorders.iter().zip(0..))
            .map(|(&((stage, phase), ref record), order)| CustomCommand {
                channel: Instance::DEFAULT_CHANNEL,
                stage,
                phase,
                order,
                record,
            })
            .collect();
        let batch = level.context.run(|| ring.submit(&scene, &cameras, aspect, &custom))?;
        offer(number, batches.push_back_mut(batch).number())
    })
}

fn no_batch() -> crate::status::Failure {
    usage("no batch is in flight; submit one first")
}

/// Describes the oldest batch that has not been released. Unless `wait` is zero, it first waits until that is drawn.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_tiles_oldest(tiles: *mut BvTiles, wait: i32, batch: *mut BvBatch) -> BvStatus {
    with(tiles, |ring, batches, _| {
        fill(batch, || {
            let batch = batches.front().ok_or_else(no_batch)?;
            let is_drawn = if wait != 0 { ring.wait(batch).map(|()| true) } else { ring.is_drawn(batch) }?;
            let mapped =
                (is_drawn && ring.options().consumer == Consumer::Host).then(|| ring.read(batch)).transpose()?;
            let (buffer, statistics_offset) = ring.buffer(batch);
            Ok(BvBatch {
                size: 0,
                number: batch.number(),
                pixels: mapped.as_ref().map_or(std::ptr::null(), |tiles| tiles.pixels.as_ptr()),
                statistics: mapped.map_or(std::ptr::null(), |tiles| tiles.statistics.as_ptr().cast()),
                buffer: buffer.as_raw(),
                statistics_offset,
                semaphore: ring.timeline().as_raw(),
                tile_count: batch.tiles(),
                is_drawn: is_drawn.into(),
            })
        })
    })
}

/// Frees the oldest batch's slot. All work that reads it has finished or, where there are exported semaphores, will
/// signal `consumed`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_tiles_release(tiles: *mut BvTiles) -> BvStatus {
    with(tiles, |ring, batches, _| batches.pop_front().map(|batch| ring.release(batch)).ok_or_else(no_batch))
}

/// Gives new descriptors for a ring with BV_TILES_TO_EXPORT. Import them on the same GPU and driver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_tiles_export(tiles: *mut BvTiles, exchange: *mut BvExchange) -> BvStatus {
    with(tiles, |ring, _, _| match ring.options().consumer {
        Consumer::External => fill(exchange, || Ok(ring.export()?.into())),
        _ => Err(usage("only a ring with BV_TILES_TO_EXPORT is exported")),
    })
}

/// Waits for the batches in flight. The engine's own work on them must have finished.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_tiles_destroy(tiles: *mut BvTiles) {
    destroy(tiles);
}
