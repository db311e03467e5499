//! Decodes the images that materials use, in parallel and within the texel budget.

use std::borrow::Cow;
use std::io::Cursor;

use image::ImageReader;
use rayon::prelude::*;

use super::accessor::Accessors;
use crate::error::indexed;
use crate::resolver::Resolver;
use crate::{Encoding, Error, SceneBuilder, Texture, Warning, limits};

/// An image and the way in which it is used. One image used in two ways becomes two textures.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Request {
    pub image: usize,
    pub encoding: Encoding,
    pub nearest: bool,
}

struct Opened<'a> {
    bytes: Cow<'a, [u8]>,
    pixels: u64,
    size: u32,
}

/// The texture for each request, or `None` and a warning where the image is missing or does not decode.
pub fn import(
    requests: &[Request],
    accessors: &Accessors,
    resolver: &Resolver,
    builder: &mut SceneBuilder,
) -> Result<Vec<Option<u32>>, Error> {
    let opened: Vec<Result<Opened, String>> =
        requests.iter().map(|request| open(request, accessors, resolver)).collect();
    opened.iter().flatten().try_for_each(|image| limits::IMAGE_PIXELS.check(image.pixels))?;

    let texels = |cap: u32| opened.iter().flatten().map(|image| u64::from(image.size.min(cap)).pow(2)).sum::<u64>();
    let cap = Texture::SIZES.into_iter().rfind(|&cap| texels(cap) <= limits::TEXELS).unwrap_or(Texture::SIZES[0]);
    if texels(cap) < texels(u32::MAX) {
        builder.warn(Warning::new(
            "textures-reduced",
            format!("textures were scaled down to {cap} pixels to fit in memory"),
        ));
    }

    let decode = |(image, request): (Result<Opened, String>, &Request)| {
        let image = image?;
        let mut reader = reader(&image.bytes)?;
        reader.no_limits(); // ours was checked above
        let pixels = reader.decode().map_err(|error| error.to_string())?.into_rgba8();
        Ok(Texture::new(pixels, image.size.min(cap), request.encoding, request.nearest))
    };
    let textures: Vec<Result<Texture, String>> = opened.into_par_iter().zip(requests).map(decode).collect();
    let add = |(texture, request): (Result<Texture, String>, &Request)| match texture {
        Ok(texture) => Some(builder.add_texture(texture)),
        Err(cause) => {
            let image = accessors.document.images.get(request.image);
            let file = image.and_then(|image| image.uri.as_ref().filter(|uri| !uri.starts_with("data:")));
            let name = file.or(image.and_then(|image| image.name.as_ref()));
            let name = name.map_or(format!("number {}", request.image), |name| format!("{name:?}"));
            builder.warn(Warning::new("missing-texture", format!("drawn without the image {name}: {cause}")));
            None
        }
    };
    Ok(textures.into_iter().zip(requests).map(add).collect())
}

fn open<'a>(request: &Request, accessors: &'a Accessors, resolver: &Resolver) -> Result<Opened<'a>, String> {
    let bytes = indexed(&accessors.document.images, request.image, "image").and_then(|image| {
        match (image.buffer_view, &image.uri) {
            (Some(view), _) => accessors.view(view).map(Cow::Borrowed),
            (None, Some(uri)) => resolver.read(uri).map(Cow::Owned),
            (None, None) => Err(Error::Damaged("an image has no data".into())),
        }
    });
    let bytes = bytes.map_err(|error| match error {
        Error::SideFile { problem, .. } => format!("it {problem}"),
        other => other.to_string(),
    })?;
    let (width, height) = reader(&bytes)?.into_dimensions().map_err(|error| error.to_string())?;
    Ok(Opened { bytes, pixels: u64::from(width) * u64::from(height), size: Texture::size_for(width, height) })
}

fn reader(bytes: &[u8]) -> Result<ImageReader<Cursor<&[u8]>>, String> {
    ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(|error| error.to_string())
}
