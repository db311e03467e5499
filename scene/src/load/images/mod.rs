//! Decodes the images that an importer's materials use, in parallel and within the texel budget.

mod decode;

use std::borrow::Cow;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashMap};

use glam::{Affine2, Vec2, Vec3};
use image::{Pixel, Rgba, RgbaImage};
use rayon::prelude::*;

pub use self::decode::ImageFile;
use crate::tables::texture::resized;
use crate::warning::code;
use crate::{Encoding, Error, Material, SceneBuilder, Texture, TextureRef, TextureSlot, Warning, limits};

/// Every device holds this many layers in one array.
const MAX_TEXTURES_PER_SIZE: u32 = 2048;
/// An image whose red and blue differ by less everywhere is grey: a height map, and no normal map.
const GREY_TOLERANCE: u8 = 16;
const FLAT_NORMAL: Rgba<u8> = Rgba([128, 128, 255, 255]);
/// In a format with no samplers, an image of no more pixels is pixel art or a palette.
const MAX_PIXEL_ART_PIXELS: u64 = 64 * 64;

/// An image that fills one channel of a texture.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Overlay {
    pub image: usize,
    /// The channel of it that is read. By default its grey level or, to fill alpha, any alpha that it has.
    pub source: Option<usize>,
    pub is_inverted: bool,
}

impl Overlay {
    pub fn of(image: usize) -> Self {
        Self { image, source: None, is_inverted: false }
    }
}

/// An image and the way in which it is used. One image used in two ways becomes two textures.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TextureRequest {
    /// The importer's own number for it.
    pub image: usize,
    pub encoding: Encoding,
    pub nearest: bool,
    /// For each channel.
    pub overlays: [Option<Overlay>; 4],
    /// The image gives only its size, to a white ground for the overlays.
    pub is_white: bool,
    /// A colour that the image is laid over, which makes it opaque.
    pub ground: Option<[u8; 3]>,
    /// The format does not tell a normal map from a height map. The latter is taken as flat.
    pub may_be_height_map: bool,
}

impl TextureRequest {
    pub fn new(image: usize, encoding: Encoding) -> Self {
        Self {
            image,
            encoding,
            nearest: false,
            overlays: [None; 4],
            is_white: false,
            ground: None,
            may_be_height_map: false,
        }
    }

    /// A base colour from an image of `color`, one of `opacity`, or both.
    pub fn base_color(color: Option<usize>, opacity: Option<Overlay>) -> Option<Self> {
        let encoding = if opacity.is_some() { Encoding::SrgbCoverage } else { Encoding::Srgb };
        let image = color.or(opacity.map(|opacity| opacity.image))?;
        Some(Self { overlays: [None, None, None, opacity], is_white: color.is_none(), ..Self::new(image, encoding) })
    }

    /// Roughness and metalness in the channels where glTF has them.
    pub fn metallic_roughness(roughness: Option<Overlay>, metalness: Option<Overlay>) -> Option<Self> {
        let image = roughness.or(metalness)?.image;
        Some(Self {
            overlays: [None, roughness, metalness, None],
            is_white: true,
            ..Self::new(image, Encoding::Linear)
        })
    }

    fn images(&self) -> impl Iterator<Item = usize> {
        let overlaid = self.overlays.iter().flatten().map(|overlay| overlay.image);
        overlaid.filter(|&image| image != self.image).chain([self.image])
    }
}

/// A `transform` of texture coordinates whose v runs up, for ours.
pub fn with_v_down(transform: Affine2) -> Affine2 {
    let flip = Affine2::from_scale_angle_translation(Vec2::new(1.0, -1.0), 0.0, Vec2::Y);
    flip * transform * flip
}

/// Collects requests while materials are converted.
#[derive(Default)]
pub struct TextureLoader {
    requests: Vec<TextureRequest>,
    known: HashMap<TextureRequest, u32>,
    keeps_pixel_art_sharp: bool,
}

impl TextureLoader {
    /// For a format that does not say how a texture is filtered.
    pub fn without_samplers() -> Self {
        Self { keeps_pixel_art_sharp: true, ..Self::default() }
    }

    /// The number to put in a [`TextureRef`] until [`TextureLoader::finish`] replaces it.
    pub fn request(&mut self, request: TextureRequest) -> u32 {
        *self.known.entry(request).or_insert_with(|| {
            self.requests.push(request);
            self.requests.len() as u32 - 1
        })
    }

    /// Adds the textures and the materials, and gives the materials' indices. An image that is missing or does not
    /// decode is left out, with a warning.
    pub fn finish<'a>(
        mut self,
        mut materials: Vec<Material>,
        open: impl FnMut(usize) -> ImageFile<'a>,
        builder: &mut SceneBuilder,
    ) -> Result<Vec<u32>, Error> {
        limits::TEXTURES.check(self.requests.len() as u64)?;
        let files = self.open_files(open)?;
        self.check_pixel_limits(&files)?;
        if self.keeps_pixel_art_sharp {
            for request in &mut self.requests {
                request.nearest = files[&request.image].pixel_count() <= MAX_PIXEL_ART_PIXELS;
            }
            for used in materials.iter_mut().flat_map(|material| material.textures.iter_mut().flatten()) {
                used.sampler.nearest = self.requests[used.texture as usize].nearest;
            }
        }
        let sizes = self.sizes(&files, builder);

        let mut textures = Vec::new();
        let mut pending = self.requests.iter().zip(sizes).peekable();
        while pending.peek().is_some() {
            // Many cores must not each hold a huge image at once.
            let mut batch = Vec::new();
            let mut pixels = 0;
            while let Some((request, size)) = pending.next_if(|_| pixels < limits::IMAGE_PIXELS.max) {
                pixels += files[&request.image].pixel_count();
                batch.push((request, size));
            }
            let decoded: Vec<_> = batch.into_par_iter().map(|(request, size)| texture(&files, request, size)).collect();
            for (texture, warning) in decoded {
                warning.into_iter().for_each(|warning| builder.warn(warning));
                textures.push(texture.map(|texture| builder.add_texture(texture)));
            }
        }
        materials.into_iter().map(|material| builder.add_material(resolve_textures(material, &textures))).collect()
    }

    /// Opens each image once.
    fn open_files<'a>(
        &self,
        mut open: impl FnMut(usize) -> ImageFile<'a>,
    ) -> Result<BTreeMap<usize, ImageFile<'a>>, Error> {
        let mut files = BTreeMap::new();
        let mut bytes = 0;
        for image in self.requests.iter().flat_map(TextureRequest::images) {
            if let Entry::Vacant(entry) = files.entry(image) {
                let file: &ImageFile = entry.insert(open(image));
                bytes += if let Ok(Cow::Owned(read)) = &file.bytes { read.len() as u64 } else { 0 };
                limits::FILE_BYTES.check(bytes)?;
            }
        }
        Ok(files)
    }

    fn check_pixel_limits(&self, files: &BTreeMap<usize, ImageFile>) -> Result<(), Error> {
        let mut total = 0;
        for image in self.requests.iter().flat_map(TextureRequest::images) {
            let pixels = files[&image].pixel_count();
            limits::IMAGE_PIXELS.check(pixels)?;
            total += pixels;
        }
        limits::ALL_PIXELS.check(total)
    }

    /// Each texture's size class, within the texel budget.
    fn sizes(&self, files: &BTreeMap<usize, ImageFile>, builder: &mut SceneBuilder) -> Vec<u32> {
        let stored: Vec<_> =
            self.requests.iter().map(|request| files[&request.image].dimensions().unwrap_or_default()).collect();
        let wanted = || stored.iter().map(|&(width, height)| Texture::size_for(width, height));
        let texels = |cap: u32| wanted().map(|size| u64::from(size.min(cap)).pow(2)).sum::<u64>();
        let cap =
            Texture::SIZES.into_iter().rfind(|&cap| texels(cap) <= limits::MAX_TEXELS).unwrap_or(Texture::SIZES[0]);
        if stored.iter().any(|&(width, height)| width.max(height) > cap + cap / 4) {
            builder.warn(Warning::new(
                code::TEXTURES_REDUCED,
                format!("textures were scaled down to {cap} pixels to fit in memory"),
            ));
        }

        // A class that is full overflows into the next.
        let mut counts = HashMap::new();
        let with_room = |size: u32| {
            let count: &mut u32 = counts.entry(size.min(cap)).or_default();
            *count += 1;
            size.min(cap) << u32::from(*count > MAX_TEXTURES_PER_SIZE)
        };
        wanted().map(with_room).collect()
    }
}

/// The texture, unless its image is missing, and a warning about either of its images.
fn texture(
    files: &BTreeMap<usize, ImageFile>,
    request: &TextureRequest,
    size: u32,
) -> (Option<Texture>, Option<Warning>) {
    let decode = |image: usize| {
        let missing = |cause| {
            Warning::new(code::MISSING_TEXTURE, format!("drawn without the image {}: {cause}", files[&image].name))
        };
        files[&image].decode().map_err(missing)
    };
    let mut pixels = match decode(request.image) {
        Ok(pixels) => pixels,
        Err(warning) => return (None, Some(warning)),
    };
    let original = if request.overlays.iter().any(Option::is_some) { pixels.clone() } else { Default::default() };
    if request.is_white {
        pixels.fill(255);
    }
    let mut warning = None;
    for (channel, overlay) in request.overlays.iter().enumerate() {
        let Some(overlay) = *overlay else { continue };
        let other = if overlay.image == request.image {
            Ok(Cow::Borrowed(&original))
        } else {
            decode(overlay.image).map(Cow::Owned)
        };
        match other {
            Ok(other) => copy_channel(&mut pixels, channel, &other, overlay),
            Err(missing) => warning = Some(missing),
        }
    }
    if let Some([red, green, blue]) = request.ground {
        for pixel in pixels.pixels_mut().filter(|pixel| pixel[3] < 255) {
            let over = std::mem::replace(pixel, Rgba([red, green, blue, 255]));
            pixel.blend(&over);
        }
    }
    if request.may_be_height_map && pixels.pixels().all(|pixel| pixel[0].abs_diff(pixel[2]) < GREY_TOLERANCE) {
        pixels = RgbaImage::from_pixel(1, 1, FLAT_NORMAL);
    }
    (Some(Texture::new(pixels, size, request.encoding, request.nearest)), warning)
}

fn copy_channel(pixels: &mut RgbaImage, channel: usize, other: &RgbaImage, overlay: Overlay) {
    const GREEN: usize = 1;
    const ALPHA: usize = 3;
    let source = match overlay.source {
        Some(source) => source,
        None if channel == ALPHA && other.pixels().any(|pixel| pixel[ALPHA] < 255) => ALPHA,
        // A colour image that is named as its own opacity, and has no alpha, is opaque.
        None if channel == ALPHA && pixels == other => return,
        None => GREEN,
    };
    let other = match other.dimensions() == pixels.dimensions() {
        true => Cow::Borrowed(other),
        false => Cow::Owned(resized(other, pixels.dimensions(), false)),
    };
    let flipped_bits = if overlay.is_inverted { 255 } else { 0 };
    pixels.pixels_mut().zip(other.pixels()).for_each(|(pixel, other)| pixel[channel] = other[source] ^ flipped_bits);
}

/// Replaces the numbers of requests by those of `textures`.
fn resolve_textures(mut material: Material, textures: &[Option<u32>]) -> Material {
    // These factors are meant to be cut down by their textures, and alone would give a lamp, a mirror or glaring white.
    let is_missing = |slot: TextureSlot| {
        material.textures[slot as usize].is_some_and(|used| textures[used.texture as usize].is_none())
    };
    if is_missing(TextureSlot::BaseColor) {
        material.base_color *= Material::default().base_color;
    }
    if is_missing(TextureSlot::Emissive) {
        material.emissive = Vec3::ZERO;
    }
    if is_missing(TextureSlot::MetallicRoughness) {
        material.metallic = 0.0;
    }
    for slot in &mut material.textures {
        *slot = slot.and_then(|used| Some(TextureRef { texture: textures[used.texture as usize]?, ..used }));
    }
    material
}
