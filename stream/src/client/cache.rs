//! The client's cache of panoramas and their tiles.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use belvedere_renderer::CubeTile;

use super::cutoff::Region;
use crate::lru_cache::SizedLruCache;
use crate::panorama::{PanoramaId, TileId};

/// One H.264 picture of a cube tile.
#[derive(Clone)]
pub struct EncodedPicture {
    pub panorama: PanoramaId,
    pub bytes: Arc<[u8]>,
}

/// An H.264 stream of one cube tile, in which each picture is predicted from the one before.
pub type Chain = Vec<EncodedPicture>;

/// A tile that has arrived.
pub struct CachedTile {
    /// As [`belvedere_renderer::FarTile`] has them.
    pub id: u64,
    pub texels: Vec<[u8; 4]>,
    /// It ends with this tile's own picture.
    pub chain: Chain,
}

/// What the published mode compares before it reuses a panorama.
#[derive(Clone, Copy, PartialEq)]
pub struct ReuseKey {
    pub leaf: Region,
    pub near_objects_hash: u64,
}

/// The panorama that a place should have, and that place's key.
#[derive(Clone, Copy)]
pub struct Target {
    pub panorama: PanoramaId,
    pub reuse_key: ReuseKey,
}

/// A panorama that has a tile, or has asked for one.
pub struct Entry {
    pub reuse_key: ReuseKey,
    pub cached: BTreeSet<CubeTile>,
    pub requested: BTreeSet<CubeTile>,
}

impl Entry {
    pub fn new(reuse_key: ReuseKey) -> Self {
        Self { reuse_key, cached: BTreeSet::new(), requested: BTreeSet::new() }
    }
}

/// The coarsest level of a panorama: one cube tile for each face.
pub fn coarsest_tiles() -> impl Iterator<Item = CubeTile> {
    (0..6).map(CubeTile::whole)
}

pub struct Cache {
    pub panoramas: BTreeMap<PanoramaId, Entry>,
    pub tiles: SizedLruCache<TileId, CachedTile>,
}

impl Cache {
    pub fn new(memory: usize) -> Self {
        Self { panoramas: BTreeMap::new(), tiles: SizedLruCache::new(memory) }
    }

    /// Keeps a tile if it was asked for, and says whether it was.
    pub fn put(&mut self, tile: TileId, cached: CachedTile) -> bool {
        let Some(entry) =
            self.panoramas.get_mut(&tile.panorama).filter(|entry| entry.requested.contains(&tile.cube_tile))
        else {
            return false;
        };
        entry.requested.remove(&tile.cube_tile);
        entry.cached.insert(tile.cube_tile);
        let bytes = size_of_val(&cached.texels[..]) + cached.chain.iter().map(|link| link.bytes.len()).sum::<usize>();
        for TileId { panorama, cube_tile } in self.tiles.put(tile, cached, bytes) {
            self.panoramas.entry(panorama).and_modify(|entry| _ = entry.cached.remove(&cube_tile));
        }
        true
    }

    pub fn prune(&mut self) {
        self.panoramas.retain(|_, entry| !(entry.cached.is_empty() && entry.requested.is_empty()));
    }

    pub fn requests_in_flight(&self) -> usize {
        self.panoramas.values().map(|entry| entry.requested.len()).sum()
    }
}
