//! How much of a picture or a clip may be lost to make its file small.

use std::fmt;

use crate::{Error, Format};

/// How much of a picture or a clip may be lost to make its file small. A PNG never loses any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    /// The quality that suits each format.
    #[default]
    Usual,
    /// From 1, the smallest, to 100, the best. Each format has its own scale.
    Quality(u8),
    /// Nothing is lost. Only PNG and WebP can do that.
    Lossless,
}

impl Compression {
    pub(crate) const BEST: u8 = 100;

    /// For a format whose `usual` quality is as given. `None` is lossless.
    pub(crate) fn quality_or(self, usual: u8) -> Option<u8> {
        match self {
            Self::Usual => Some(usual),
            Self::Quality(quality) => Some(quality.clamp(1, Self::BEST)),
            Self::Lossless => None,
        }
    }

    /// Fails if it is out of range, or if one of the `formats` cannot do as it says.
    pub(crate) fn check(self, formats: &[Format]) -> Result<(), Error> {
        let is_lossy = |format: &&Format| format.quality(self).is_some();
        match (self, formats.iter().find(is_lossy)) {
            (Self::Quality(quality), _) if !(1..=Self::BEST).contains(&quality) => Err(Self::out_of_range()),
            (Self::Lossless, Some(lossy)) => Err(Self::not_lossless(lossy.extension())),
            _ => Ok(()),
        }
    }

    pub(crate) fn not_lossless(extension: &str) -> Error {
        Error::Usage(format!("{extension} cannot be lossless; give a compression from 1 to 100, or use webp"))
    }

    fn out_of_range() -> Error {
        Error::Usage("give a compression from 1, the smallest, to 100, the best, or lossless".into())
    }
}

impl std::str::FromStr for Compression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.parse() {
            Ok(quality @ 1..=Self::BEST) => Ok(Self::Quality(quality)),
            _ if text.eq_ignore_ascii_case("lossless") => Ok(Self::Lossless),
            _ => Err(Self::out_of_range()),
        }
    }
}

impl fmt::Display for Compression {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Usual => formatter.write_str("usual"),
            Self::Quality(quality) => write!(formatter, "{quality}"),
            Self::Lossless => formatter.write_str("lossless"),
        }
    }
}
