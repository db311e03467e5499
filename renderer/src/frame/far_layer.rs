//! The far layer: the tiles of a panorama, kept on the device and drawn under the pass.

use std::collections::HashMap;

use ash::vk::{self, ImageUsageFlags as Usage};
use belvedere_scene::Bounds;
use belvedere_shaders::constants::{FAR_PAGES, FAR_TILE};
use belvedere_shaders::{FAR_FRAGMENT, FAR_VERTEX, FarConstants};
use glam::DVec3;

use super::compositor::BYTE_FORMAT;
use crate::draw::job::DrawJob;
use crate::gpu::{self, Buffer, Descriptor, DescriptorSets, Image, ImageSpec, Owned, Quads, QuadsSpec, sampler};
use crate::view::camera_view::NEAR;
use crate::{COLOR_FORMAT, CubeTile, DEPTH_FORMAT, Error, Renderer, View};

const PAGES: usize = FAR_PAGES as usize;
const TILE_BYTES: usize = (FAR_TILE * FAR_TILE * 4) as usize;

/// One tile of a panorama.
#[derive(Clone, Copy)]
pub struct FarTile<'a> {
    /// Where it lies.
    pub cube_tile: CubeTile,
    /// Differs between any two tiles with different texels. A tile is uploaded once for as long as it stays in use.
    pub id: u64,
    /// Rows of sRGB colour and nearness, or none if it shows nothing. Nearness is 255 times the radius over the depth,
    /// and zero where there is nothing.
    pub texels: &'a [[u8; 4]],
}

/// A panorama of what lies beyond a cube. The pass then draws only what is near.
#[derive(Clone)]
pub struct Far<'a> {
    /// Where it was seen from.
    pub center: DVec3,
    /// Half the cube's side.
    pub radius: f64,
    /// Without depth it has no parallax, and hides all beyond the cube.
    pub has_depth: bool,
    /// The box of the pass's [`crate::pass::Cut::Near`].
    pub near: Bounds,
    /// Those that may be in view, coarse before fine.
    pub tiles: Vec<FarTile<'a>>,
}

/// What covers one of the smallest squares that a tile can.
#[derive(Clone, Copy, Default)]
struct Page {
    layer: u16,
    /// Along a face, at the tile's level. Zero if there is nothing.
    tiles: u8,
    peak: u8,
}

/// The greatest nearness in each of a tile's pages.
fn peaks(tile: &FarTile) -> Vec<u8> {
    let side = PAGES >> tile.cube_tile.level;
    let span = FAR_TILE as usize / side;
    let mut peaks = vec![0; side * side];
    for (index, run) in tile.texels.chunks_exact(span).enumerate() {
        let peak = &mut peaks[index / side / span * side + index % side];
        *peak = run.iter().fold(*peak, |peak, texel| texel[3].max(peak));
    }
    peaks
}

/// The pages as far.frag reads them, each with the peak of its neighbours too.
fn table(pages: &[Page]) -> Vec<[u16; 4]> {
    let texel = |(index, page): (usize, &Page)| {
        let face = index / (PAGES * PAGES);
        let around = |place: usize| place.saturating_sub(1)..PAGES.min(place + 2);
        let rows = around(index / PAGES % PAGES).map(|y| &pages[(face * PAGES + y) * PAGES..][around(index % PAGES)]);
        let peak = rows.flatten().map(|page| page.peak).max().unwrap_or(0);
        [page.layer.into(), page.tiles.into(), f32::from(peak) / 255.0, 0.0]
            .map(|number| half::f16::from_f32(number).to_bits())
    };
    pages.iter().enumerate().map(texel).collect()
}

/// A layer of the tile array.
#[derive(Clone, Copy, Default)]
struct LayerUse {
    tile: Option<u64>,
    /// The frame that last showed it.
    frame: u64,
}

pub struct FarLayer {
    /// Without depth, and with.
    pipelines: [Quads<FarConstants>; 2],
    sets: DescriptorSets,
    tiles: Image,
    pages: Image,
    /// The layer of each tile that has one, and the greatest nearness in each of its pages.
    layers: HashMap<u64, (u32, Vec<u8>)>,
    uses: Vec<LayerUse>,
    frame: u64,
    _sampler: Owned<vk::Sampler>,
}

impl FarLayer {
    /// With room for the tiles of views of `size`.
    pub fn new(renderer: &Renderer, size: [u32; 2]) -> Result<Self, Error> {
        let device = &renderer.device;
        let layout = &renderer.cache.layouts.far;
        let usage = Usage::SAMPLED | Usage::TRANSFER_DST;
        let count =
            (64 + size[0] * size[1] / (FAR_TILE * FAR_TILE / 8)).min(device.adapter.limits.max_image_array_layers);
        let tiles = Image::new(device, ImageSpec::layered(BYTE_FORMAT, [FAR_TILE; 2], count, usage))?;
        let pages = Image::new(device, ImageSpec::layered(vk::Format::R16G16B16A16_SFLOAT, [FAR_PAGES; 2], 6, usage))?;
        let pipeline = |option| {
            let shaders = [FAR_VERTEX, FAR_FRAGMENT];
            let depth = Some(DEPTH_FORMAT);
            Quads::new(layout, QuadsSpec { shaders, option, colors: &[COLOR_FORMAT; 2], depth, blends: false })
        };
        let sampler = sampler::create(&renderer.device, sampler::bilinear(vk::SamplerAddressMode::CLAMP_TO_EDGE))?;
        Ok(Self {
            pipelines: [pipeline(false)?, pipeline(true)?],
            sets: DescriptorSets::new(layout, &[[&tiles, &pages].map(|image| Descriptor::sampled(image, *sampler))])?,
            tiles,
            pages,
            layers: HashMap::new(),
            uses: vec![LayerUse::default(); count as usize],
            frame: 0,
            _sampler: sampler,
        })
    }

    /// Records the upload of the new tiles and of the page table, through a `staging` buffer that is the frame's own.
    pub fn upload(&mut self, cmd: vk::CommandBuffer, far: &Far, staging: &mut Option<Buffer>) -> Result<(), Error> {
        self.frame += 1;
        for (layer, _) in far.tiles.iter().filter_map(|tile| self.layers.get(&tile.id)) {
            self.uses[*layer as usize].frame = self.frame;
        }
        let mut pages = vec![Page::default(); 6 * PAGES * PAGES];
        let mut arrivals = Vec::new();
        for tile in &far.tiles {
            let CubeTile { face, level, x, y } = tile.cube_tile;
            if !tile.texels.is_empty() && !self.layers.contains_key(&tile.id) {
                // With no layer left, the coarser tile shows.
                let Some(layer) = self.admit(tile) else { continue };
                arrivals.push((layer, tile.texels));
            }
            let side = PAGES >> level;
            let known = self.layers.get(&tile.id);
            let corner = (usize::from(face) * PAGES + usize::from(y) * side) * PAGES + usize::from(x) * side;
            for index in 0..side * side {
                let page = |(layer, peaks): &(u32, Vec<u8>)| Page {
                    layer: *layer as u16,
                    tiles: 1 << level,
                    peak: peaks[index],
                };
                pages[corner + index / side * PAGES + index % side] = known.map(page).unwrap_or_default();
            }
        }
        let pages = table(&pages);

        let device = &self.tiles.view.device;
        let start = arrivals.len() * TILE_BYTES;
        let staging =
            Buffer::reserve(staging, device, start + size_of_val(&pages[..]), vk::BufferUsageFlags::TRANSFER_SRC)?;
        let bytes = staging.slice_mut::<u8>(start + size_of_val(&pages[..]));
        for (slot, (_, texels)) in bytes.chunks_exact_mut(TILE_BYTES).zip(&arrivals) {
            slot.copy_from_slice(texels.as_flattened());
        }
        bytes[start..].copy_from_slice(bytemuck::cast_slice(&pages));
        for (index, &(layer, _)) in arrivals.iter().enumerate() {
            self.tiles.copy_from(
                cmd,
                staging,
                &[self.tiles.region(index * TILE_BYTES, [FAR_TILE; 2], layer..layer + 1)],
            );
        }
        self.pages.copy_from(cmd, staging, &[self.pages.region(start, [FAR_PAGES; 2], 0..6)]);
        Ok(())
    }

    /// Gives a tile the layer that has gone unused longest.
    fn admit(&mut self, tile: &FarTile) -> Option<u32> {
        let (layer, oldest) = (0..).zip(&mut self.uses).min_by_key(|(_, used)| used.frame)?;
        if oldest.frame == self.frame {
            return None;
        }
        if let Some(evicted) = oldest.tile {
            self.layers.remove(&evicted);
        }
        *oldest = LayerUse { tile: Some(tile.id), frame: self.frame };
        self.layers.insert(tile.id, (layer, peaks(tile)));
        Some(layer)
    }

    /// Records the filling of a canvas's `attachments` for the views of `job`.
    pub fn record(&self, cmd: vk::CommandBuffer, far: &Far, attachments: [&Image; 3], job: &DrawJob) {
        let device = &self.tiles.view.device;
        let [width, height] = job.size;
        let [lit, unlit, depth] = attachments.map(|image| image.attachment(vk::AttachmentLoadOp::DONT_CARE));
        let colors = [lit, unlit];
        let info = vk::RenderingInfo::default()
            .render_area(vk::Extent2D { width, height }.into())
            .layer_count(job.views.len() as u32)
            .color_attachments(&colors)
            .depth_attachment(&depth);
        let constants = |view: &View, layer: u32| {
            let mut record = view.record();
            record.eye = ((view.eye - far.center) / far.radius).as_vec3().extend(0.0).to_array();
            let focal = height as f32 / glam::Vec4::from(record.down).length();
            FarConstants {
                view: record,
                focal,
                radius: (far.radius / view.space.unit) as f32,
                near: NEAR as f32,
                layer,
            }
        };
        gpu::barrier(device, cmd);
        // SAFETY: `cmd` is recording, and the attachments have a layer for each view.
        unsafe { device.raw.cmd_begin_rendering(cmd, &info) };
        for (view, layer) in job.views.iter().zip(0..) {
            self.pipelines[usize::from(far.has_depth)].draw(
                cmd,
                job.size,
                self.sets.sets[0],
                &constants(view, layer),
                0..1,
            );
        }
        // SAFETY: rendering began above.
        unsafe { device.raw.cmd_end_rendering(cmd) };
    }
}
