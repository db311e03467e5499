//! The limits on a scene's size. Each limit is checked before the memory is allocated.

use crate::Error;

/// A named upper bound on one quantity.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// What is counted, as it reads in a message.
    pub what: &'static str,
    /// The largest accepted value.
    pub max: u64,
}

impl Limit {
    /// Refuses an amount past the limit.
    pub fn check(self, amount: u64) -> Result<(), Error> {
        if amount > self.max { Err(Error::Limit { what: self.what, amount, max: self.max }) } else { Ok(()) }
    }

    /// Adds one to `counter`, and refuses it past the limit.
    pub(crate) fn count(self, counter: &mut u64) -> Result<(), Error> {
        *counter += 1;
        self.check(*counter)
    }
}

/// One file, or all that is unpacked or read beside it. A GLB cannot address more.
pub const FILE_BYTES: Limit = Limit { what: "bytes of data", max: 4 << 30 };
/// Stored vertices, at 52 bytes each.
pub const VERTICES: Limit = Limit { what: "vertices", max: 100_000_000 };
/// Stored indices. With the levels of detail they must still be numbered in 32 bits.
pub const INDICES: Limit = Limit { what: "indices", max: 300_000_000 };
/// Triangles, lines and points, with every instance counted.
pub const DRAWN_PRIMITIVES: Limit = Limit { what: "triangles after instancing", max: 2_000_000_000 };
/// Placed meshes.
pub const INSTANCES: Limit = Limit { what: "instances", max: 5_000_000 };
/// Pixels of one image as stored: 16384 by 16384.
pub const IMAGE_PIXELS: Limit = Limit { what: "pixels in one image", max: 1 << 28 };
/// Pixels of all images together, which bounds the time to decode them.
pub const ALL_PIXELS: Limit = Limit { what: "pixels in all images", max: 1 << 33 };
/// Images, each counted once for each way in which it is used.
pub const TEXTURES: Limit = Limit { what: "textures", max: 4096 };
/// Nodes of a file, each counted wherever it is placed.
pub const NODES: Limit = Limit { what: "nodes", max: 2_000_000 };
/// Objects and groups of an OBJ file, at 2 kB each.
pub const GROUPS: Limit = Limit { what: "objects and groups", max: 500_000 };
/// Materials of a file.
pub const MATERIALS: Limit = Limit { what: "materials", max: 200_000 };
/// The text of an OBJ file's material libraries.
pub const LIBRARY_BYTES: Limit = Limit { what: "bytes of material libraries", max: 64 << 20 };
/// Items of a glTF file's lists, such as nodes, primitives and accessors, at up to 300 bytes each.
pub const JSON_RECORDS: Limit = Limit { what: "records in its JSON", max: 4_000_000 };
/// Its sets of attributes, morph targets, and objects in materials and extensions, at up to 700 bytes each.
pub const JSON_MAPS: Limit = Limit { what: "primitives and objects in materials and extensions", max: 1_000_000 };
/// Values in its materials, cameras and extensions.
pub const JSON_SETTINGS: Limit = Limit { what: "values in its materials and extensions", max: 4_000_000 };
/// All its other values, but for `extras`.
pub const JSON_VALUES: Limit = Limit { what: "values in its JSON", max: 64_000_000 };
/// Elements of the XML in a COLLADA or 3MF file, at 40 bytes each.
pub const XML_ELEMENTS: Limit = Limit { what: "elements in its XML", max: 100_000_000 };
/// Layers of a USD stage.
pub const USD_LAYERS: Limit = Limit { what: "layers", max: 10_000 };
/// Prims of a USD stage, at 20 to 50 kB each once they are composed. Those of a prototype count once.
pub const USD_PRIMS: Limit = Limit { what: "prims", max: 50_000 };
/// Its prims within prims, and the brackets within brackets of a text layer.
pub const USD_DEPTH: Limit = Limit { what: "levels of prims or brackets", max: 256 };
/// Gaussian splats, at up to 450 bytes each while they are loaded.
pub const SPLATS: Limit = Limit { what: "splats", max: 20_000_000 };
/// Nodes from the root of the tree to a leaf.
pub const NODE_DEPTH: Limit = Limit { what: "levels of nodes", max: 10_000 };
/// Files and folders in a zip archive.
pub const ARCHIVE_ENTRIES: Limit = Limit { what: "entries in its archive", max: 100_000 };
/// A large entry's size over its compressed size. Meshes as text reach about 10.
pub const ARCHIVE_EXPANSION: Limit = Limit { what: "times its size when unpacked", max: 200 };
/// Texels kept over all textures, before mipmaps. A scene with more has its largest textures halved until it fits.
pub const MAX_TEXELS: u64 = 96 << 20;

/// Compressed data may have any ratio up to this size.
const MAX_UNCHECKED_BYTES: u64 = 64 << 20;

/// The most that this many `packed` bytes may unpack to.
pub(crate) fn max_unpacked_bytes(packed: u64) -> u64 {
    packed.saturating_mul(ARCHIVE_EXPANSION.max).clamp(MAX_UNCHECKED_BYTES, FILE_BYTES.max)
}

/// Refuses compressed data that unpacks to too much.
pub(crate) fn check_unpacked(packed: u64, unpacked: u64) -> Result<(), Error> {
    FILE_BYTES.check(unpacked)?;
    if unpacked > MAX_UNCHECKED_BYTES { ARCHIVE_EXPANSION.check(unpacked.div_ceil(packed.max(1))) } else { Ok(()) }
}
