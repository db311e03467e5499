//! The size of a picture.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Error, Mode};

/// That of 854x480 and 16:9 is 0.0008. A stretch by this much cannot be seen.
const ROUNDING_MISMATCH: f64 = 0.002;

/// A picture's width and height in pixels, each from 1 to [`Size::MAX_SIDE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "[u32; 2]")]
pub struct Size(pub(crate) [u32; 2]);

impl Size {
    /// The most pixels on a side.
    pub const MAX_SIDE: u32 = 8192;

    /// Width and height.
    pub fn pixels(self) -> [u32; 2] {
        self.0
    }

    /// How far apart the two aspects are.
    pub(crate) fn mismatch(self, other: Self) -> f64 {
        (self.aspect() / other.aspect()).ln().abs()
    }

    /// Whether the two differ in shape by no more than rounding to whole pixels does.
    pub(crate) fn has_aspect_of(self, other: Self) -> bool {
        self.mismatch(other) <= ROUNDING_MISMATCH
    }

    /// Width over height.
    pub fn aspect(self) -> f64 {
        f64::from(self.0[0]) / f64::from(self.0[1])
    }
}

impl Mode {
    /// The size of pictures unless another is asked for.
    pub fn default_size(self) -> Size {
        match self {
            Self::World => Size([1280, 720]),
            Self::Object => Size([1024, 1024]),
        }
    }
}

impl TryFrom<[u32; 2]> for Size {
    type Error = Error;

    fn try_from(pixels: [u32; 2]) -> Result<Self, Error> {
        match pixels.iter().all(|side| (1..=Self::MAX_SIDE).contains(side)) {
            true => Ok(Self(pixels)),
            false => Err(Error::Usage(format!("each side of a picture must be from 1 to {} pixels", Self::MAX_SIDE))),
        }
    }
}

impl std::str::FromStr for Size {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let sides = text
            .split_once(['x', 'X', '×'])
            .and_then(|(width, height)| Some([width.parse().ok()?, height.parse().ok()?]));
        Self::try_from(
            sides.ok_or_else(|| Error::Usage("give a width and a height in pixels, such as 1280x720".into()))?,
        )
    }
}

impl fmt::Display for Size {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}x{}", self.0[0], self.0[1])
    }
}
