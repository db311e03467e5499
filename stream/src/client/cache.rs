//! The client's panoramas and their tiles.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use belvedere_renderer::Patch;

use crate::bounded::Bounded;
use crate::cutoff::Leaf;
use crate::panorama::{PanoramaId, TileId};

/// An H.264 stream of one patch: each picture, with the panorama that it is of.
pub type Chain = Vec<(PanoramaId, Arc<[u8]>)>;

/// A tile that has arrived.
pub struct Held {
    /// As [`belvedere_renderer::FarTile`] has them.
    pub id: u64,
    pub texels: Vec<[u8; 4]>,
    /// It ends with this tile's own picture.
    pub chain: Chain,
}

/// What the published scheme compares before it reuses a panorama: its leaf, and a hash of its near objects.
pub type Surroundings = (Leaf, u64);

/// A panorama that has a tile, or has asked for one.
pub struct Entry {
    pub surroundings: Surroundings,
    pub held: BTreeSet<Patch>,
    pub asked: BTreeSet<Patch>,
}

pub struct Cache {
    pub panoramas: BTreeMap<PanoramaId, Entry>,
    pub tiles: Bounded<TileId, Held>,
}

impl Cache {
    pub fn new(memory: usize) -> Self {
        Self { panoramas: BTreeMap::new(), tiles: Bounded::new(memory) }
    }

    /// Keeps a tile if it was asked for, and says whether it was.
    pub fn put(&mut self, tile: TileId, held: Held) -> bool {
        let Some(entry) = self.panoramas.get_mut(&tile.panorama).filter(|entry| entry.asked.contains(&tile.patch))
        else {
            return false;
        };
        entry.asked.remove(&tile.patch);
        entry.held.insert(tile.patch);
        let bytes = size_of_val(&held.texels[..]) + held.chain.iter().map(|link| link.1.len()).sum::<usize>();
        for TileId { panorama, patch } in self.tiles.put(tile, held, bytes) {
            self.panoramas.entry(panorama).and_modify(|entry| _ = entry.held.remove(&patch));
        }
        true
    }

    pub fn prune(&mut self) {
        self.panoramas.retain(|_, entry| !(entry.held.is_empty() && entry.asked.is_empty()));
    }

    pub fn unanswered(&self) -> usize {
        self.panoramas.values().map(|entry| entry.asked.len()).sum()
    }
}
