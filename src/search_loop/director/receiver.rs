//! An engine's answers, turned into tiles that the scorer can read.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use image::RgbaImage;
use rayon::prelude::*;

use super::messages::FromEngine;
use crate::inference::Scores;
use crate::input::pixels;
use crate::renderer::{ImportedRing, Statistics};
use crate::scoring::hand_off::{HandOff, Tiles};
use crate::tiles::filter;
use crate::{Error, Exchange, Stop};

/// How often a wait looks for a request to stop.
const POLL: Duration = Duration::from_millis(20);

/// How long a batch that has been told may take to be drawn, as on CUDA.
const DRAWING_LIMIT: Duration = Duration::from_secs(60);

/// The tiles of one or more answers.
pub struct ReceivedTiles {
    /// One for each tile.
    pub ids: Vec<u64>,
    /// Of a view that was not drawn, those of a blank tile. None for tiles that the host cannot see.
    pub statistics: Option<Vec<Statistics>>,
    /// Its number, if it is an exported batch.
    pub batch: Option<u64>,
    tiles: Vec<u8>,
}

pub enum Received {
    Tiles(ReceivedTiles),
    Timeout,
    Nothing,
}

pub struct TileReceiver<'a> {
    hand_off: HandOff<'a>,
    replies: Receiver<FromEngine>,
    /// One that was taken and must wait its turn.
    held: Option<FromEngine>,
    /// Unless there is no exchange, or CUDA reads it.
    copied: Option<ImportedRing>,
}

impl<'a> TileReceiver<'a> {
    pub fn new(
        mut hand_off: HandOff<'a>,
        replies: Receiver<FromEngine>,
        exchange: Option<Exchange>,
    ) -> Result<Self, Error> {
        let tile_bytes = 4 * u64::from(hand_off.scorer.tile_size()).pow(2);
        let copied = match exchange {
            None => None,
            Some(Exchange { export, .. }) if hand_off.scorer.is_cuda() => {
                let capacity = (export.buffer_size / tile_bytes) as u32;
                hand_off.import(export, capacity, 0).map(|()| None)?
            }
            Some(Exchange { export, device }) => Some(ImportedRing::new(&device, export)?),
        };
        Ok(Self { hand_off, replies, held: None, copied })
    }

    /// Waits a moment for one exported batch, or for pictures, of which it takes up to `max_count`.
    pub fn receive(&mut self, max_count: usize, stop: &Stop) -> Result<Received, Error> {
        let (id, picture) = match self.held.take().map_or_else(|| self.replies.recv_timeout(POLL), Ok) {
            Ok(FromEngine::Picture(id, picture)) => (id, picture),
            Ok(FromEngine::Batch(batch, ids)) => return self.open(batch, ids, stop),
            Ok(FromEngine::Timeout) => return Ok(Received::Timeout),
            Err(RecvTimeoutError::Timeout) => return Ok(Received::Nothing),
            Err(RecvTimeoutError::Disconnected) => return Err(Error::Cancelled),
        };
        let mut ids = vec![id];
        let mut pictures = vec![picture];
        while ids.len() < max_count && self.held.is_none() {
            match self.replies.try_recv() {
                Ok(FromEngine::Picture(id, picture)) => {
                    ids.push(id);
                    pictures.push(picture);
                }
                Ok(other) => self.held = Some(other),
                Err(_) => break,
            }
        }
        let size = self.hand_off.scorer.tile_size();
        let tile = |picture: Option<RgbaImage>| {
            pixels::stretch(picture.unwrap_or_else(|| RgbaImage::new(size, size)), [size; 2])
        };
        Ok(self.on_host(ids, None, pictures.into_par_iter().map(tile).collect::<Vec<_>>().concat()))
    }

    fn open(&mut self, batch: u64, ids: Vec<u64>, stop: &Stop) -> Result<Received, Error> {
        let Some(ring) = &mut self.copied else {
            return Ok(Received::Tiles(ReceivedTiles { ids, statistics: None, batch: Some(batch), tiles: Vec::new() }));
        };
        let start = Instant::now();
        while !ring.is_drawn(batch)? {
            if start.elapsed() > DRAWING_LIMIT {
                return Err(Error::Usage(format!(
                    "`rendered` did not reach {batch} within a minute; signal each batch that is told"
                )));
            }
            if stop.is_requested() {
                self.held = Some(FromEngine::Batch(batch, ids));
                std::thread::sleep(POLL);
                return Ok(Received::Nothing);
            }
            std::thread::sleep(POLL / 40);
        }
        let tiles = ring.read(batch, ids.len() * 4 * self.hand_off.scorer.tile_size().pow(2) as usize)?.to_vec();
        Ok(self.on_host(ids, Some(batch), tiles))
    }

    fn on_host(&self, ids: Vec<u64>, batch: Option<u64>, tiles: Vec<u8>) -> Received {
        let statistics = Some(tiles.par_chunks(tiles.len() / ids.len()).map(filter::measure).collect());
        Received::Tiles(ReceivedTiles { ids, statistics, batch, tiles })
    }

    /// Scores some of the received tiles, and frees their slot.
    pub fn score(&mut self, received_tiles: &ReceivedTiles, indices: &[u32]) -> Result<Scores, Error> {
        let tiles = match received_tiles.batch.filter(|_| self.copied.is_none()) {
            Some(batch) => Tiles::Exported { batch, count: received_tiles.ids.len() as u32 },
            None => Tiles::Host(&received_tiles.tiles),
        };
        self.hand_off.score(tiles, indices)
    }
}
