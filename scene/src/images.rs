//! Decodes the images that an importer's materials use, in parallel and within the texel budget.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};
use std::io::Cursor;

use basisu::{DecodeFlags, TargetFormat, Transcoder};
use glam::Vec3;
use image::{ImageFormat, ImageReader, Rgba, RgbaImage, imageops};
use rayon::prelude::*;

use crate::source::Resolver;
use crate::{Encoding, Error, Material, SceneBuilder, Texture, TextureRef, TextureSlot, Warning, limits};

const KTX2: &[u8] = b"\xabKTX 20";
/// Every device holds this many layers in one array.
const PER_SIZE: u32 = 2048;

/// An image and the way in which it is used. One image used in two ways becomes two textures.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Request {
    /// The importer's own number for it.
    pub image: usize,
    pub encoding: Encoding,
    pub nearest: bool,
    /// Another image, whose alpha or else grey level replaces one channel.
    pub overlay: Option<(usize, usize)>,
    /// The image gives only its size, to a white ground for the overlay.
    pub is_white: bool,
    /// The format does not tell a normal map from a height map. The latter is taken as flat.
    pub may_be_heights: bool,
}

impl Request {
    pub fn new(image: usize, encoding: Encoding) -> Self {
        Self { image, encoding, nearest: false, overlay: None, is_white: false, may_be_heights: false }
    }
}

/// An image's file.
pub struct Image<'a> {
    /// As a warning names it.
    pub name: String,
    pub bytes: Result<Cow<'a, [u8]>, Error>,
}

impl Image<'_> {
    pub fn side_file(reference: &str, resolver: &mut Resolver) -> Self {
        Self { name: format!("\"{reference:.300}\""), bytes: resolver.read(reference).map(Cow::Owned) }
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

    fn dimensions(&self) -> Result<(u32, u32), String> {
        match self.bytes()? {
            bytes if bytes.starts_with(KTX2) => Ok(transcoder(bytes)?.base_dimensions()),
            // What merely is not an image must not be refused as a huge one.
            bytes if image::guess_format(bytes).is_err() && !matches!(bytes, [_, 0 | 1, 1..=3 | 9..=11, ..]) => {
                Err(undecodable("its format is not known"))
            }
            _ => self.reader()?.into_dimensions().map_err(undecodable),
        }
    }

    fn decode(&self) -> Result<RgbaImage, String> {
        let (width, height) = self.dimensions()?;
        let pixels = match self.bytes()? {
            bytes if bytes.starts_with(KTX2) => {
                let pixels = transcoder(bytes)?.transcode(0, TargetFormat::Rgba32, DecodeFlags::NONE);
                RgbaImage::from_raw(width, height, pixels.map_err(|error| undecodable(format!("{error:?}")))?)
            }
            _ => Some(self.reader()?.decode().map_err(undecodable)?.into_rgba8()),
        };
        pixels.filter(|pixels| !pixels.is_empty()).ok_or_else(|| undecodable("it has no pixels"))
    }
}

fn transcoder(bytes: &[u8]) -> Result<Transcoder<'_>, String> {
    Transcoder::new(bytes).map_err(|error| undecodable(format!("{error:?}")))
}

fn undecodable(cause: impl std::fmt::Display) -> String {
    format!("it does not decode ({cause})")
}

/// Collects requests while materials are converted.
#[derive(Default)]
pub struct Images {
    requests: Vec<Request>,
    known: HashMap<Request, u32>,
}

impl Images {
    /// The number to put in a [`TextureRef`] until [`Images::finish`] replaces it.
    pub fn request(&mut self, request: Request) -> u32 {
        *self.known.entry(request).or_insert_with(|| {
            self.requests.push(request);
            self.requests.len() as u32 - 1
        })
    }

    /// Adds the textures and the materials, and gives the materials' rows. An image that is missing or does not
    /// decode is left out, with a warning.
    pub fn finish<'a>(
        self,
        materials: Vec<Material>,
        mut open: impl FnMut(usize) -> Image<'a>,
        builder: &mut SceneBuilder,
    ) -> Result<Vec<u32>, Error> {
        limits::TEXTURES.check(self.requests.len() as u64)?;
        let mut files = BTreeMap::new();
        let mut bytes = 0;
        for index in self
            .requests
            .iter()
            .flat_map(|request| [request.overlay.map_or(request.image, |other| other.0), request.image])
        {
            if let std::collections::btree_map::Entry::Vacant(entry) = files.entry(index) {
                let file: &Image = entry.insert(open(index));
                bytes += if let Ok(Cow::Owned(read)) = &file.bytes { read.len() as u64 } else { 0 };
                limits::FILE_BYTES.check(bytes)?;
            }
        }
        let sizes = self.sizes(&files, builder)?;
        let mut textures = Vec::new();
        let mut waiting = self.requests.iter().zip(sizes).peekable();
        while waiting.peek().is_some() {
            // Many cores must not each hold a huge image at once.
            let mut pixels = 0;
            let has_room = |pixels: &mut u64, request: &Request| {
                let (width, height) = files[&request.image].dimensions().unwrap_or_default();
                std::mem::replace(pixels, *pixels + u64::from(width) * u64::from(height)) < limits::IMAGE_PIXELS.most
            };
            let group: Vec<_> = std::iter::from_fn(|| waiting.next_if(|next| has_room(&mut pixels, next.0))).collect();
            let decoded: Vec<_> = group.into_par_iter().map(|(request, size)| texture(&files, request, size)).collect();
            for (texture, warning) in decoded {
                warning.into_iter().for_each(|warning| builder.warn(warning));
                textures.push(texture.map(|texture| builder.add_texture(texture)));
            }
        }
        materials.into_iter().map(|material| builder.add_material(link(material, &textures))).collect()
    }

    /// Each texture's size class.
    fn sizes(&self, files: &BTreeMap<usize, Image>, builder: &mut SceneBuilder) -> Result<Vec<u32>, Error> {
        let dimensions = |image: usize| files[&image].dimensions().unwrap_or_default();
        let mut total = 0;
        for image in self
            .requests
            .iter()
            .flat_map(|request| request.overlay.map(|other| other.0).into_iter().chain([request.image]))
        {
            let (width, height) = dimensions(image);
            limits::IMAGE_PIXELS.check(u64::from(width) * u64::from(height))?;
            total += u64::from(width) * u64::from(height);
        }
        limits::ALL_PIXELS.check(total)?;
        let stored: Vec<_> = self.requests.iter().map(|request| dimensions(request.image)).collect();
        let wanted = || stored.iter().map(|&(width, height)| Texture::size_for(width, height));
        let texels = |cap: u32| wanted().map(|size| u64::from(size.min(cap)).pow(2)).sum::<u64>();
        let cap = Texture::SIZES.into_iter().rfind(|&cap| texels(cap) <= limits::TEXELS).unwrap_or(Texture::SIZES[0]);
        if stored.iter().any(|&(width, height)| width.max(height) > cap + cap / 4) {
            builder.warn(Warning::new(
                "textures-reduced",
                format!("textures were scaled down to {cap} pixels to fit in memory"),
            ));
        }
        let mut counts = HashMap::new();
        let with_room = |size: u32| {
            let count: &mut u32 = counts.entry(size.min(cap)).or_default();
            *count += 1;
            size.min(cap) << u32::from(*count > PER_SIZE)
        };
        Ok(wanted().map(with_room).collect())
    }
}

/// The texture, unless its image is lost, and a warning about either of its images.
fn texture(files: &BTreeMap<usize, Image>, request: &Request, size: u32) -> (Option<Texture>, Option<Warning>) {
    let decode = |image: usize| {
        let lost =
            |cause| Warning::new("missing-texture", format!("drawn without the image {}: {cause}", files[&image].name));
        files[&image].decode().map_err(lost)
    };
    let mut pixels = match decode(request.image) {
        Ok(pixels) => pixels,
        Err(warning) => return (None, Some(warning)),
    };
    if request.is_white {
        pixels.fill(255);
    }
    let laid = request.overlay.map(|(other, channel)| decode(other).map(|other| overlay(&mut pixels, &other, channel)));
    if request.may_be_heights && pixels.pixels().all(|pixel| pixel[0].abs_diff(pixel[2]) < 16) {
        pixels = RgbaImage::from_pixel(1, 1, Rgba([128, 128, 255, 255]));
    }
    (Some(Texture::new(pixels, size, request.encoding, request.nearest)), laid.and_then(Result::err))
}

fn overlay(pixels: &mut RgbaImage, other: &RgbaImage, channel: usize) {
    let source = if channel == 3 && other.pixels().any(|pixel| pixel[3] < 255) { 3 } else { 1 };
    // A colour image that is named as its own opacity, and has no alpha, is opaque.
    if source == 3 || pixels != other {
        let other = imageops::resize(other, pixels.width(), pixels.height(), imageops::FilterType::Triangle);
        pixels.pixels_mut().zip(other.pixels()).for_each(|(pixel, other)| pixel[channel] = other[source]);
    }
}

/// Replaces the numbers of requests by those of `textures`.
fn link(mut material: Material, textures: &[Option<u32>]) -> Material {
    // These factors are meant to be cut down by their textures, and alone would give a lamp, a mirror or glaring white.
    let lost = |slot| material.texture(slot).is_some_and(|used| textures[used.texture as usize].is_none());
    let [base, emissive, finish] = [TextureSlot::BaseColor, TextureSlot::Emissive, TextureSlot::Finish].map(lost);
    if base {
        material.base_color *= Material::default().base_color;
    }
    if emissive {
        material.emissive = Vec3::ZERO;
    }
    if finish {
        material.metallic = 0.0;
    }
    for slot in &mut material.textures {
        *slot = slot.and_then(|used| Some(TextureRef { texture: textures[used.texture as usize]?, ..used }));
    }
    material
}
