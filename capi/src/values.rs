//! Plain values that several calls take.

use std::ffi::c_void;

use belvedere::glam::DVec3;
use belvedere::scene::{Bounds, Camera};
use belvedere::{Channels, Mode, Pixels};

use crate::input::{descriptor, flags, one_of, set, slice};
use crate::status::{Result, usage};

/// A perspective camera.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BvCamera {
    pub position: [f64; 3],
    /// A point in the middle of the picture.
    pub target: [f64; 3],
    /// By default +Y.
    pub up: [f64; 3],
    /// Vertical, in degrees. By default 60.
    pub fov: f64,
}

impl From<Camera> for BvCamera {
    fn from(Camera { position, target, up, fov }: Camera) -> Self {
        Self { position: position.into(), target: target.into(), up: up.into(), fov }
    }
}

impl BvCamera {
    pub(crate) fn resolve(&self) -> Result<Camera> {
        let up = set(self.up).map_or(DVec3::Y, DVec3::from);
        let fov = set(self.fov).unwrap_or(60.0);
        let camera = Camera { position: self.position.into(), target: self.target.into(), up, fov };
        camera.validation_error().map_or(Ok(camera), |fault| Err(usage(format!("a camera is wrong: {fault}"))))
    }
}

#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BvBounds {
    pub min: [f64; 3],
    pub max: [f64; 3],
}

impl From<BvBounds> for Bounds {
    fn from(BvBounds { min, max }: BvBounds) -> Self {
        Self { min: min.into(), max: max.into() }
    }
}

/// The scene's shape decides.
pub const BV_MODE_AUTO: u32 = 0;
/// A place, searched from inside and outside.
pub const BV_MODE_WORLD: u32 = 1;
/// A thing, shown whole.
pub const BV_MODE_OBJECT: u32 = 2;

pub(crate) fn mode(value: u32) -> Result<Option<Mode>> {
    one_of(value, &[None, Some(Mode::World), Some(Mode::Object)], "the mode")
}

pub const BV_FORMAT_RGBA8: u32 = 0;
pub const BV_FORMAT_BGRA8: u32 = 1;
pub const BV_FORMAT_RGB8: u32 = 2;
/// The first row in memory is the bottom one, as in OpenGL.
pub const BV_IMAGE_BOTTOM_UP: u32 = 1;

/// An image in the caller's memory.
#[repr(C)]
pub struct BvImage {
    pub size: usize,
    pub pixels: *const c_void,
    /// Each from 1 to 16,384.
    pub width: u32,
    pub height: u32,
    /// Bytes from one row to the next. By default they are packed.
    pub row_pitch: usize,
    /// A BV_FORMAT_ value.
    pub format: u32,
    /// BV_IMAGE_ bits.
    pub flags: u32,
}

pub(crate) unsafe fn pixels<'a>(image: *const BvImage) -> Result<Pixels<'a>> {
    let image = descriptor(image)?;
    let channels = one_of(image.format, &[Channels::Rgba, Channels::Bgra, Channels::Rgb], "the format")?;
    let [bottom_up] = flags(image.flags)?;
    let shape =
        Pixels { bytes: &[], size: [image.width, image.height], row_pitch: image.row_pitch, channels, bottom_up };
    Ok(Pixels { bytes: slice(image.pixels.cast(), shape.span()?, usize::MAX, "the image's pixels")?, ..shape })
}
