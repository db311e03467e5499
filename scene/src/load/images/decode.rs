//! Decodes one image: KTX2, or any format that the `image` crate reads.

use std::borrow::Cow;
use std::io::Cursor;

use basisu::{DecodeFlags, TargetFormat, Transcoder};
use image::{ImageFormat, ImageReader, RgbaImage};

use crate::Error;
use crate::load::source::{Resolver, shown_name};

const KTX2_MAGIC: &[u8] = b"\xabKTX 20";
const CONVERTED_EXTENSIONS: [&str; 5] = ["png", "jpg", "jpeg", "tga", "webp"];

/// An image's file.
pub struct ImageFile<'a> {
    /// As a warning names it.
    pub name: String,
    pub bytes: Result<Cow<'a, [u8]>, Error>,
}

impl ImageFile<'_> {
    /// The image that `reference` names. If that is absent or in a format that is not read, one of the same name in
    /// another format, since people convert their textures and leave the model as it was.
    pub fn side_file(reference: &str, resolver: &mut Resolver) -> Self {
        let name = format!("\"{}\"", shown_name(reference));
        let named = Self { name, bytes: resolver.read(reference).map(Cow::Owned) };
        let is_usable = matches!(named.bytes, Err(Error::Limit { .. })) || named.dimensions().is_ok();
        let plain = reference.trim().trim_matches(['"', '\'']);
        let stem = plain
            .rsplit_once('.')
            .filter(|(_, extension)| !extension.contains(['/', '\\']))
            .map_or(plain, |parts| parts.0);
        let mut converted = CONVERTED_EXTENSIONS.iter().take_while(|_| !is_usable);
        match converted.find_map(|extension| resolver.read(&format!("{stem}.{extension}")).ok()) {
            Some(bytes) => Self { bytes: Ok(Cow::Owned(bytes)), ..named },
            None => named,
        }
    }

    fn bytes(&self) -> Result<&[u8], String> {
        self.bytes.as_deref().map_err(|error| match error {
            Error::SideFile { problem, .. } => format!("it {problem}"),
            other => other.to_string(),
        })
    }

    fn reader(&self) -> Result<ImageReader<Cursor<&[u8]>>, String> {
        // TGA has no signature.
        let mut reader = ImageReader::with_format(Cursor::new(self.bytes()?), ImageFormat::Tga);
        reader.no_limits(); // ours are checked before decoding
        reader.with_guessed_format().map_err(undecodable)
    }

    pub(super) fn dimensions(&self) -> Result<(u32, u32), String> {
        match self.bytes()? {
            bytes if bytes.starts_with(KTX2_MAGIC) => Ok(transcoder(bytes)?.base_dimensions()),
            // What merely is not an image must not be refused as a huge one.
            bytes if image::guess_format(bytes).is_err() && !may_be_tga(bytes) => {
                Err(undecodable("its format is not known"))
            }
            _ => self.reader()?.into_dimensions().map_err(undecodable),
        }
    }

    /// Zero if its header cannot be read.
    pub fn pixel_count(&self) -> u64 {
        self.dimensions().map_or(0, |(width, height)| u64::from(width) * u64::from(height))
    }

    pub fn decode(&self) -> Result<RgbaImage, String> {
        let (width, height) = self.dimensions()?;
        let pixels = match self.bytes()? {
            bytes if bytes.starts_with(KTX2_MAGIC) => {
                let pixels = transcoder(bytes)?.transcode(0, TargetFormat::Rgba32, DecodeFlags::NONE);
                RgbaImage::from_raw(width, height, pixels.map_err(|error| undecodable(format!("{error:?}")))?)
            }
            _ => Some(self.reader()?.decode().map_err(undecodable)?.into_rgba8()),
        };
        pixels.filter(|pixels| !pixels.is_empty()).ok_or_else(|| undecodable("it has no pixels"))
    }
}

/// Whether the colour map type and the image type are ones that TGA has.
fn may_be_tga(bytes: &[u8]) -> bool {
    matches!(bytes, [_, 0 | 1, 1..=3 | 9..=11, ..])
}

fn transcoder(bytes: &[u8]) -> Result<Transcoder<'_>, String> {
    Transcoder::new(bytes).map_err(|error| undecodable(format!("{error:?}")))
}

fn undecodable(cause: impl std::fmt::Display) -> String {
    format!("it does not decode ({cause})")
}
