//! The most that a scene may ask for. Each limit is checked before the memory is allocated.

use crate::Error;

/// A named ceiling on one quantity.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    /// What is counted, as it reads in a message.
    pub what: &'static str,
    /// The largest accepted value.
    pub most: u64,
}

impl Limit {
    pub(crate) fn check(self, amount: u64) -> Result<(), Error> {
        if amount > self.most { Err(Error::Limit { what: self.what, amount, most: self.most }) } else { Ok(()) }
    }
}

/// One file, or all of a file's decompressed buffers. A GLB cannot address more.
pub const FILE_BYTES: Limit = Limit { what: "bytes of data", most: 4 << 30 };
/// Stored vertices, at 52 bytes each.
pub const VERTICES: Limit = Limit { what: "vertices", most: 100_000_000 };
/// Stored indices. With the levels of detail they must still be numbered in 32 bits.
pub const INDICES: Limit = Limit { what: "indices", most: 300_000_000 };
/// Triangles, lines and points, with every instance counted.
pub const DRAWN_PRIMITIVES: Limit = Limit { what: "triangles after instancing", most: 2_000_000_000 };
/// Placed meshes.
pub const INSTANCES: Limit = Limit { what: "instances", most: 5_000_000 };
/// Pixels of one image as stored: 16384 by 16384.
pub const IMAGE_PIXELS: Limit = Limit { what: "pixels in one image", most: 1 << 28 };
/// Texels kept over all textures, before mipmaps. A scene with more has its largest textures halved until it fits.
pub const TEXELS: u64 = 96 << 20;
