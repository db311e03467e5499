//! A ring of slots that batches of tiles are drawn into while earlier ones are read.

use std::sync::Arc;
use std::time::{Duration, Instant};

use ash::vk;
use belvedere_scene::{Camera, Scene};
use belvedere_shaders::Statistics;

use super::memory::TileMemory;
use crate::draw::canvas::{Canvas, CanvasShape, CanvasSlot};
use crate::draw::job::DrawJob;
use crate::gpu::{CommandBuffer, OUTPUT_USAGE, Recorder, Timeline, external};
use crate::pass::{CustomCommand, DrawStats};
use crate::{Consumer, CropWindow, DeviceKind, Error, Export, RenderSpace, Renderer, View};

/// The shape of a [`TileRing`].
#[derive(Clone, Copy, Debug)]
pub struct TileOptions {
    /// A tile's width and height in pixels.
    pub size: u32,
    /// The most tiles in a batch.
    pub capacity: u32,
    /// The most batches in flight.
    pub slots: u32,
    /// Who reads the tiles.
    pub consumer: Consumer,
    /// The error in pixels that a level of detail may have. Zero draws full detail.
    pub detail_error: f64,
    /// Whether the pass merges runs into instanced draws.
    pub instancing: bool,
    /// Whether, for a software device, the host first leaves out the triangles that cannot show. What is left differs
    /// from view to view, so it is not instanced.
    pub occlusion_culling: bool,
}

impl TileOptions {
    /// Two slots of 32 tiles for the default scorer, read by the host.
    pub const DEFAULT: Self = Self {
        size: 224,
        capacity: 32,
        slots: 2,
        consumer: Consumer::Host,
        detail_error: 1.0,
        instancing: true,
        occlusion_culling: true,
    };
}

/// A batch that has been submitted. It holds its slot until it is given to [`TileRing::release`].
#[derive(Debug)]
#[must_use = "every batch must be released, scored or not"]
pub struct Batch {
    number: u64,
    tiles: u32,
    draw_stats: DrawStats,
    record: Duration,
}

/// Where a batch's time went. The device's times are zero if it has no timestamps.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timings {
    /// On the host: building the pass and recording it.
    pub record: Duration,
    /// On the device: finding and shading surfaces.
    pub draw: Duration,
    /// On the device: exposure, tone mapping and statistics.
    pub post_process: Duration,
}

impl Batch {
    /// Its place among the ring's batches, from 1. Both timelines reach this value for it.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// How many tiles it has.
    pub fn tiles(&self) -> u32 {
        self.tiles
    }

    /// What the pass drew; no triangles when tracing.
    pub fn draw_stats(&self) -> DrawStats {
        self.draw_stats
    }
}

/// A finished batch, in place in mapped memory.
pub struct HostTiles<'a> {
    /// One tile after another, each as rows of sRGB RGBA8 from the top. Empty unless the consumer is the host.
    pub pixels: &'a [u8],
    /// One for each tile.
    pub statistics: &'a [Statistics],
}

struct Slot {
    commands: CommandBuffer,
    canvas_slot: CanvasSlot,
    memory: TileMemory,
}

/// Draws batches of square tiles. Batches are released in the order in which they were submitted.
pub struct TileRing {
    options: TileOptions,
    slots: Vec<Slot>,
    canvas: Canvas,
    /// Reaches `n` when batch `n` is drawn. The host waits on this one, which no consumer can touch.
    done: Timeline,
    /// `rendered`, which follows `done`, and `consumed`, which reaches `n` when an external consumer has finished with
    /// batch `n`. They exist where the driver can export them.
    shared: Option<[Timeline; 2]>,
    submitted: u64,
    released: u64,
    /// The scene's revision that the shadow map shows.
    shadowed: Option<u64>,
    renderer: Arc<Renderer>,
}

impl TileRing {
    /// Allocates the canvas and every slot.
    pub fn new(renderer: &Arc<Renderer>, scene: &Scene, options: TileOptions) -> Result<Self, Error> {
        assert!(options.size > 0 && options.capacity > 0 && options.slots > 0, "a ring cannot be empty");
        renderer.check_scene(scene);
        let device = &renderer.device;
        let shape = CanvasShape::tiles([options.size; 2], options.capacity);
        let canvas = Canvas::basic(renderer, scene, shape)?;
        let slot = |_| {
            let memory = TileMemory::new(device, shape, options.consumer)?;
            Ok(Slot {
                commands: CommandBuffer::new(device)?,
                canvas_slot: canvas.slot(renderer, memory.raw())?,
                memory,
            })
        };
        let shared = options.consumer == Consumer::External && device.adapter.exports_semaphores;
        Ok(Self {
            options,
            slots: (0..options.slots).map(slot).collect::<Result<_, Error>>()?,
            canvas,
            done: Timeline::new(device, false)?,
            shared: if shared { Some([Timeline::new(device, true)?, Timeline::new(device, true)?]) } else { None },
            submitted: 0,
            released: 0,
            shadowed: None,
            renderer: renderer.clone(),
        })
    }

    /// The ring's shape.
    pub fn options(&self) -> &TileOptions {
        &self.options
    }

    /// Whether [`TileRing::submit`] has a slot to draw into.
    pub fn has_free_slot(&self) -> bool {
        self.submitted - self.released < self.slots.len() as u64
    }

    fn slot_of(&self, batch: u64) -> usize {
        ((batch - 1) % self.slots.len() as u64) as usize
    }

    /// Starts drawing a tile for each camera. It returns at once, unless the pass is too large to hold whole. A tile
    /// shows the whole of a picture whose width-to-height ratio is `aspect`, squeezed into a square.
    ///
    /// # Panics
    /// If no slot is free, or `cameras` is empty or beyond the ring's capacity.
    pub fn submit(
        &mut self,
        scene: &Scene,
        cameras: &[Camera],
        aspect: f64,
        custom: &[CustomCommand],
    ) -> Result<Batch, Error> {
        assert!(self.has_free_slot(), "release a batch before submitting another");
        assert!((1..=self.options.capacity as usize).contains(&cameras.len()), "a batch must fit its ring");
        let _span = tracing::info_span!("submit", tiles = cameras.len()).entered();
        let renderer = &*self.renderer;
        let options = &self.options;
        renderer.check_scene(scene);
        if self.shadowed != Some(scene.revision()) {
            // The batches in flight read what is about to be replaced.
            self.done.wait(self.submitted)?;
            self.canvas.lighting.cast_shadows(renderer, scene)?;
            self.shadowed = Some(scene.revision());
        }
        let view = |camera| View::perspective(RenderSpace::of(scene), camera, aspect, CropWindow::WHOLE);
        let views: Vec<View> =
            cameras.iter().map(|camera| view(camera).with_error(options.detail_error, [options.size; 2])).collect();
        let job = DrawJob {
            custom,
            instancing: options.instancing,
            culls_occluded: options.occlusion_culling && renderer.device.adapter.kind == DeviceKind::Software,
            ..DrawJob::new(scene, &views, [options.size; 2], renderer.look.exposure)
        };

        let mut batch = Batch {
            number: self.submitted + 1,
            tiles: cameras.len() as u32,
            draw_stats: DrawStats::default(),
            record: Duration::ZERO,
        };
        let number = batch.number;
        let previous = number.saturating_sub(self.slots.len() as u64);
        // A batch may be released unread, so its slot is not known to be idle until now.
        self.done.wait(previous)?;
        let wait = self.shared.as_ref().filter(|_| previous > 0).map(|[_, consumed]| consumed.at(previous));
        let signals: Vec<_> = self
            .shared
            .iter()
            .map(|[rendered, _]| rendered)
            .chain([&self.done])
            .map(|timeline| timeline.at(number))
            .collect();
        let index = self.slot_of(number);
        let Slot { commands, canvas_slot, memory } = &mut self.slots[index];
        let record = |recorder: &mut Recorder| {
            let start = Instant::now();
            memory.acquire(recorder.cmd());
            batch.draw_stats = self.canvas.record(recorder, renderer, canvas_slot, &job)?;
            memory.release(recorder.cmd());
            batch.record = start.elapsed();
            Ok(())
        };
        // SAFETY: the slot's previous submit was waited for above, and dropping the ring waits for this one.
        unsafe { commands.submit(wait, &signals, record) }?;
        self.submitted = number;
        Ok(batch)
    }

    /// Blocks until `batch` is drawn.
    pub fn wait(&self, batch: &Batch) -> Result<(), Error> {
        self.done.wait(batch.number)
    }

    /// Whether `batch` is drawn.
    pub fn is_drawn(&self, batch: &Batch) -> Result<bool, Error> {
        self.done.has_reached(batch.number)
    }

    /// The buffer that `batch` is drawn into, as [`Export`] describes it, and where its statistics start.
    pub fn buffer(&self, batch: &Batch) -> (vk::Buffer, u64) {
        (self.slots[self.slot_of(batch.number)].memory.raw(), self.canvas.shape.statistics_offset() as u64)
    }

    /// The timeline that reaches a batch's number when it is drawn. Others may only wait for it.
    pub fn timeline(&self) -> vk::Semaphore {
        *self.done.0
    }

    /// Waits for `batch`, and signals `consumed` for it in place of an external consumer that will not read it.
    pub fn discard(&self, batch: &Batch) -> Result<(), Error> {
        self.wait(batch)?;
        self.shared.as_ref().map_or(Ok(()), |[_, consumed]| consumed.raise(batch.number))
    }

    /// Waits for `batch` and says how long its stages took.
    pub fn timings(&self, batch: &Batch) -> Result<Timings, Error> {
        self.wait(batch)?;
        let [_, drawn, done] =
            self.slots[self.slot_of(batch.number)].canvas_slot.timestamps.read()?.unwrap_or_default();
        Ok(Timings { record: batch.record, draw: drawn, post_process: done.saturating_sub(drawn) })
    }

    /// Waits for `batch` and lends its tiles.
    ///
    /// # Panics
    /// If the ring's consumer is [`Consumer::Device`].
    pub fn read(&self, batch: &Batch) -> Result<HostTiles<'_>, Error> {
        self.wait(batch)?;
        let shape = &self.canvas.shape;
        let count = batch.tiles as usize;
        let (pixels, statistics) = match &self.slots[self.slot_of(batch.number)].memory {
            TileMemory::Host(buffer) => {
                (&buffer.bytes()[..count * shape.view_bytes()], &buffer.bytes()[shape.statistics_offset()..])
            }
            TileMemory::Statistics { copy, .. } | TileMemory::External { copy, .. } => (&[][..], copy.buffer.bytes()),
            TileMemory::Device(_) => panic!("these tiles are not mapped"),
        };
        Ok(HostTiles { pixels, statistics: bytemuck::cast_slice(&statistics[..count * size_of::<Statistics>()]) })
    }

    /// Frees the oldest batch's slot. An external consumer has finished with it or, where there are semaphores, has
    /// issued its signal of `consumed`.
    pub fn release(&mut self, batch: Batch) {
        assert_eq!(batch.number, self.released + 1, "batches are released in order");
        self.released = batch.number;
    }

    /// New handles to the slots and the timelines.
    ///
    /// # Panics
    /// If the ring's consumer is not external.
    pub fn export(&self) -> Result<Export, Error> {
        let timelines = |[rendered, consumed]: &[Timeline; 2]| {
            Ok::<_, Error>([external::export_timeline(rendered)?, external::export_timeline(consumed)?])
        };
        Ok(Export {
            slots: self.slots.iter().map(|slot| slot.memory.export()).collect::<Result<_, _>>()?,
            buffer_size: self.canvas.shape.output_bytes() as u64,
            usage: OUTPUT_USAGE,
            statistics_offset: self.canvas.shape.statistics_offset() as u64,
            semaphores: self.shared.as_ref().map(timelines).transpose()?,
        })
    }
}

impl Drop for TileRing {
    fn drop(&mut self) {
        // A consumer that failed may owe signals, and the queue would wait for them for ever. Errors here mean a lost
        // device, whose objects may be destroyed at once.
        if let Some([_, consumed]) = &self.shared {
            let _ = consumed.raise(self.submitted.saturating_sub(self.slots.len() as u64));
        }
        let _ = self.done.wait(self.submitted);
    }
}
