//! Tiles for cameras that are known beforehand, with no scorer.

use super::pipeline::{BatchResult, TileClient, TilePipeline};
use crate::renderer::{Consumer, Statistics, TileOptions};
use crate::scene::Camera;
use crate::{Error, Viewfinder};

/// Post-processing measures a grid of this many cells a side, so a larger tile would tell little more.
const SMALL_TILE: u32 = Statistics::GRID;
/// Small tiles in a batch: few enough in software that a search answers its caller often, and enough to fill a GPU.
const SOFTWARE_SMALL_BATCH: usize = 64;
const GPU_SMALL_BATCH: usize = 512;

impl Viewfinder<'_> {
    /// The statistics of a small tile for each camera. No pixel leaves the device.
    pub(crate) fn tile_statistics(&self, cameras: &[Camera], aspect: f64) -> Result<Vec<Statistics>, Error> {
        self.tile_statistics_while(cameras, aspect, None, || Ok(true))
    }

    /// The same in submits of up to `max_tiles`, for as long as `goes_on` says so before each.
    pub(crate) fn tile_statistics_while(
        &self,
        cameras: &[Camera],
        aspect: f64,
        max_tiles: Option<usize>,
        goes_on: impl FnMut() -> Result<bool, Error>,
    ) -> Result<Vec<Statistics>, Error> {
        if cameras.is_empty() {
            return Ok(Vec::new());
        }
        let _span = tracing::info_span!("small tiles", count = cameras.len()).entered();
        let is_software = self.machine.is_software();
        let usual = if is_software { SOFTWARE_SMALL_BATCH } else { GPU_SMALL_BATCH };
        let capacity = cameras.len().min(max_tiles.unwrap_or(usize::MAX)).clamp(1, usual) as u32;
        let options =
            TileOptions { size: SMALL_TILE, capacity, consumer: Consumer::Statistics, ..TileOptions::DEFAULT };

        let mut client = StatisticsClient { cameras, goes_on, statistics: Vec::new() };
        TilePipeline::drawing(self, options)?.run(aspect, &mut client)?;
        Ok(client.statistics)
    }

    /// Draws a tile of `size` pixels a side for each camera, and gives `take` its index, its sRGB RGBA8 and its
    /// statistics.
    pub fn for_each_tile(
        &self,
        cameras: &[Camera],
        aspect: f64,
        size: u32,
        mut take: impl FnMut(usize, &[u8], &Statistics) -> Result<(), Error>,
    ) -> Result<(), Error> {
        let capacity = cameras.len().clamp(1, TileOptions::DEFAULT.capacity as usize) as u32;
        let slots = cameras.len().div_ceil(capacity as usize).clamp(1, TileOptions::DEFAULT.slots as usize) as u32;
        let mut pipeline = TilePipeline::drawing(self, TileOptions { size, capacity, slots, ..TileOptions::DEFAULT })?;

        let mut indices = 0..;
        pipeline.run_all(cameras, aspect, |batch| {
            batch
                .tiles()
                .zip(&mut indices)
                .try_for_each(|((pixels, statistics), index)| take(index, pixels, statistics))
        })
    }
}

struct StatisticsClient<'a, F> {
    cameras: &'a [Camera],
    goes_on: F,
    statistics: Vec<Statistics>,
}

impl<F: FnMut() -> Result<bool, Error>> TileClient for StatisticsClient<'_, F> {
    fn ask(&mut self, max_count: usize, _: usize) -> Result<Vec<Camera>, Error> {
        if !self.cameras.is_empty() && !(self.goes_on)()? {
            self.cameras = &[];
        }
        Ok(self.cameras.split_off(..max_count.min(self.cameras.len())).unwrap_or_default().to_vec())
    }

    fn tell(&mut self, batch: BatchResult) -> Result<(), Error> {
        self.statistics.extend(batch.statistics);
        Ok(())
    }
}
