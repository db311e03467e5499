//! Buffers and buffer views, with meshopt compression undone.

use std::borrow::Cow;

use meshopt::ffi;
use rayon::prelude::*;

use super::schema::{Document, Meshopt};
use crate::error::indexed;
use crate::load::source::Resolver;
use crate::{Error, limits};

/// The content of each buffer that a view reads. The others, such as meshopt's fallback, stay empty.
pub fn load<'a>(
    document: &Document,
    binary: Option<&'a [u8]>,
    resolver: &mut Resolver,
) -> Result<Vec<Cow<'a, [u8]>>, Error> {
    let mut used = vec![false; document.buffers.len()];
    for view in &document.buffer_views {
        let buffer = view.extensions.meshopt.as_ref().map_or(view.buffer, |packed| packed.buffer);
        indexed(&document.buffers, buffer, "buffer")?;
        used[buffer] = true;
    }
    let mut total = 0;
    let read = |(buffer, used): (&super::schema::Buffer, bool)| {
        let bytes: Cow<[u8]> = match &buffer.uri {
            Some(uri) if used => Cow::Owned(resolver.read(uri)?),
            _ => return Ok(Cow::Borrowed(binary.unwrap_or_default())),
        };
        total += bytes.len() as u64;
        limits::FILE_BYTES.check(total).map(|()| bytes)
    };
    document.buffers.iter().zip(used).map(read).collect()
}

/// The bytes of each buffer view.
pub fn views<'a>(document: &Document, buffers: &'a [Cow<[u8]>]) -> Result<Vec<Cow<'a, [u8]>>, Error> {
    let packed = document.buffer_views.iter().filter_map(|view| view.extensions.meshopt.as_ref());
    let unpacked = packed.map(|view| view.count.saturating_mul(view.byte_stride) as u64);
    limits::FILE_BYTES.check(unpacked.fold(0, u64::saturating_add))?;

    let slice = |buffer: usize, offset: usize, length: usize| {
        let bytes = &buffers[buffer];
        let end = offset.saturating_add(length);
        bytes.get(offset..end).ok_or_else(|| Error::Truncated {
            what: format!("buffer {buffer}"),
            expected: end as u64,
            actual: bytes.len() as u64,
        })
    };
    let views = document.buffer_views.par_iter().map(|view| match &view.extensions.meshopt {
        Some(packed) => unpack(packed, slice(packed.buffer, packed.byte_offset, packed.byte_length)?).map(Cow::Owned),
        None => slice(view.buffer, view.byte_offset, view.byte_length).map(Cow::Borrowed),
    });
    // Collected in two steps so that the error reported is always the first.
    views.collect::<Vec<_>>().into_iter().collect()
}

fn unpack(view: &Meshopt, source: &[u8]) -> Result<Vec<u8>, Error> {
    let count = view.count;
    let stride = view.byte_stride;
    let damaged = || Error::Damaged("meshopt data does not decode".into());
    // The decoders assert these conditions rather than report them.
    let decode = match view.mode.as_str() {
        "ATTRIBUTES" if stride.is_multiple_of(4) && (4..=256).contains(&stride) => ffi::meshopt_decodeVertexBuffer,
        "TRIANGLES" if matches!(stride, 2 | 4) && count.is_multiple_of(3) => ffi::meshopt_decodeIndexBuffer,
        "INDICES" if matches!(stride, 2 | 4) => ffi::meshopt_decodeIndexSequence,
        _ => return Err(damaged()),
    };
    let filter: Option<unsafe extern "C" fn(_, _, _)> = match view.filter.as_deref() {
        None | Some("NONE") => None,
        Some("OCTAHEDRAL") if matches!(stride, 4 | 8) => Some(ffi::meshopt_decodeFilterOct),
        Some("QUATERNION") if stride == 8 => Some(ffi::meshopt_decodeFilterQuat),
        Some("EXPONENTIAL") if stride.is_multiple_of(4) => Some(ffi::meshopt_decodeFilterExp),
        Some("COLOR") if matches!(stride, 4 | 8) => Some(ffi::meshopt_decodeFilterColor),
        _ => return Err(damaged()),
    };
    let mut words = vec![0u32; (count * stride).div_ceil(4)];
    // SAFETY: `words` holds `count * stride` bytes aligned to 4, the strides are ones that the decoders and filters
    // accept, and the decoders check their input against its length.
    unsafe {
        if decode(words.as_mut_ptr().cast(), count, stride, source.as_ptr(), source.len()) != 0 {
            return Err(damaged());
        }
        if let Some(filter) = filter {
            filter(words.as_mut_ptr().cast(), count, stride);
        }
    }
    Ok(bytemuck::cast_slice(&words)[..count * stride].to_vec())
}
