//! Typed, bounds-checked reads of accessors.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::pod_read_unaligned as read;

use super::schema::{Accessor, Document};
use crate::error::indexed;
use crate::{Error, limits};

#[derive(Clone, Copy, PartialEq)]
enum Component {
    I8,
    U8,
    I16,
    U16,
    U32,
    F32,
}

impl Component {
    fn new(code: u32) -> Result<Self, Error> {
        match code {
            5120 => Ok(Self::I8),
            5121 => Ok(Self::U8),
            5122 => Ok(Self::I16),
            5123 => Ok(Self::U16),
            5124 | 5125 => Ok(Self::U32),
            5126 => Ok(Self::F32),
            _ => Err(Error::Damaged(format!("{code} is not a component type"))),
        }
    }

    fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::U32 | Self::F32 => 4,
        }
    }

    /// f64 holds every value of every type exactly.
    fn value(self, bytes: &[u8]) -> f64 {
        match self {
            Self::I8 => read::<i8>(bytes).into(),
            Self::U8 => read::<u8>(bytes).into(),
            Self::I16 => read::<i16>(bytes).into(),
            Self::U16 => read::<u16>(bytes).into(),
            Self::U32 => read::<u32>(bytes).into(),
            Self::F32 => read::<f32>(bytes).into(),
        }
    }
}

/// Maps a stored number to what the accessor means by it.
pub fn normalizer(accessor: &Accessor) -> impl Fn(f32) -> f32 + use<> {
    let one = match Component::new(accessor.component_type).ok().filter(|_| accessor.normalized) {
        Some(Component::I8) => Some(127.0),
        Some(Component::U8) => Some(255.0),
        Some(Component::I16) => Some(32767.0),
        Some(Component::U16) => Some(65535.0),
        _ => None,
    };
    move |value| one.map_or(value, |one: f32| (value / one).max(-1.0))
}

/// Components in one element.
pub fn width(accessor: &Accessor) -> Result<usize, Error> {
    match accessor.shape.as_str() {
        "SCALAR" => Ok(1),
        "VEC2" => Ok(2),
        "VEC3" => Ok(3),
        "VEC4" => Ok(4),
        "MAT4" => Ok(16),
        other => Err(Error::Damaged(format!("an accessor of type {other:?} is used for geometry"))),
    }
}

pub struct Accessors<'a> {
    pub document: &'a Document,
    views: &'a [Cow<'a, [u8]>],
    /// The most elements in an accessor without a view. It holds zeros, so the file's size does not bound it.
    max_zeros: usize,
}

impl<'a> Accessors<'a> {
    pub fn new(document: &'a Document, views: &'a [Cow<'a, [u8]>]) -> Self {
        Self { document, views, max_zeros: views.iter().map(|view| view.len() * 16).fold(1 << 16, usize::max) }
    }

    pub fn get(&self, index: usize) -> Result<&Accessor, Error> {
        indexed(&self.document.accessors, index, "accessor")
    }

    pub fn view(&self, index: usize) -> Result<&[u8], Error> {
        indexed(self.views, index, "buffer view").map(|view| &**view)
    }

    /// Elements as floats. Components that the accessor lacks are 1, as a colour's alpha is.
    pub fn floats<const N: usize>(&self, index: usize) -> Result<Vec<[f32; N]>, Error> {
        self.floats_in(index, 0..self.get(index)?.count)
    }

    /// Those of the elements in `range` that exist.
    pub fn floats_in<const N: usize>(&self, index: usize, range: Range<usize>) -> Result<Vec<[f32; N]>, Error> {
        let accessor = self.get(index)?;
        limits::VERTICES.check((accessor.count as u64).saturating_mul(N.div_ceil(4) as u64))?;
        let normalize = normalizer(accessor);
        self.elements(index, range, 1.0, |value| normalize(value as f32))
    }

    pub fn indices(&self, index: usize) -> Result<Vec<u32>, Error> {
        limits::INDICES.check(self.get(index)?.count as u64)?;
        Ok(self.elements::<u32, 1>(index, 0..usize::MAX, 0, |value| value as u32)?.into_flattened())
    }

    fn elements<T: Copy, const N: usize>(
        &self,
        index: usize,
        range: Range<usize>,
        default: T,
        convert: impl Fn(f64) -> T,
    ) -> Result<Vec<[T; N]>, Error> {
        let accessor = self.get(index)?;
        let component = Component::new(accessor.component_type)?;
        let width = width(accessor)?;
        let step = component.size();
        let size = component.size() * width;
        let element = |bytes: &[u8]| -> [T; N] {
            std::array::from_fn(
                |c| if c < width { convert(component.value(&bytes[c * step..][..step])) } else { default },
            )
        };
        let range = range.start.min(accessor.count)..range.end.min(accessor.count);
        let rows = |view: usize, offset: usize, count: usize, size: usize, wanted: Range<usize>| {
            let bytes = self.view(view)?;
            let stride = self.document.buffer_views[view].byte_stride.unwrap_or(0).max(size);
            let end = stride.saturating_mul(count.saturating_sub(1)).saturating_add(offset).saturating_add(size);
            if count > 0 && end > bytes.len() {
                let has = bytes.len();
                return Err(Error::Damaged(format!("accessor {index} needs {end} bytes of a view that has {has}")));
            }
            Ok(wanted.map(move |row| &bytes[offset + row * stride..][..size]))
        };

        let mut elements = match accessor.buffer_view {
            Some(view) => rows(view, accessor.byte_offset, accessor.count, size, range.clone())?.map(element).collect(),
            None if range.len() <= self.max_zeros => vec![element(&[0; 64]); range.len()],
            None => {
                return Err(Error::Damaged(format!("accessor {index} has {} elements and no data", accessor.count)));
            }
        };
        if let Some(sparse) = &accessor.sparse {
            let index_type = Component::new(sparse.indices.component_type)?;
            let sparse_indices = rows(
                sparse.indices.buffer_view,
                sparse.indices.byte_offset,
                sparse.count,
                index_type.size(),
                0..sparse.count,
            )?;
            let values =
                rows(sparse.values.buffer_view, sparse.values.byte_offset, sparse.count, size, 0..sparse.count)?;
            for (row, value) in sparse_indices.zip(values) {
                match index_type.value(row) as usize {
                    row if range.contains(&row) => elements[row - range.start] = element(value),
                    row if row < accessor.count => {}
                    _ => return Err(Error::Damaged(format!("a sparse index of accessor {index} is out of range"))),
                }
            }
        }
        Ok(elements)
    }
}
