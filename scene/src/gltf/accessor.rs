//! Typed, bounds-checked reads of accessors.

use std::borrow::Cow;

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
    pub views: &'a [Cow<'a, [u8]>],
}

impl Accessors<'_> {
    pub fn get(&self, index: usize) -> Result<&Accessor, Error> {
        indexed(&self.document.accessors, index, "accessor")
    }

    pub fn view(&self, index: usize) -> Result<&[u8], Error> {
        indexed(self.views, index, "buffer view").map(|view| &**view)
    }

    /// Elements as floats. Components that the accessor lacks are 1, as a colour's alpha is.
    pub fn floats<const N: usize>(&self, index: usize) -> Result<Vec<[f32; N]>, Error> {
        let accessor = self.get(index)?;
        limits::VERTICES.check((accessor.count as u64).saturating_mul(N.div_ceil(4) as u64))?;
        let normalize = normalizer(accessor);
        self.elements(index, 1.0, |value| normalize(value as f32))
    }

    pub fn indices(&self, index: usize) -> Result<Vec<u32>, Error> {
        limits::INDICES.check(self.get(index)?.count as u64)?;
        Ok(self.elements::<u32, 1>(index, 0, |value| value as u32)?.into_flattened())
    }

    fn elements<T: Copy, const N: usize>(
        &self,
        index: usize,
        absent: T,
        convert: impl Fn(f64) -> T,
    ) -> Result<Vec<[T; N]>, Error> {
        let accessor = self.get(index)?;
        let (component, width) = (Component::new(accessor.component_type)?, width(accessor)?);
        let (step, size) = (component.size(), component.size() * width);
        let element = |bytes: &[u8]| -> [T; N] {
            std::array::from_fn(
                |c| if c < width { convert(component.value(&bytes[c * step..][..step])) } else { absent },
            )
        };
        let rows = |view: usize, offset: usize, count: usize, size: usize| {
            let bytes = self.view(view)?;
            let stride = self.document.buffer_views[view].byte_stride.unwrap_or(0).max(size);
            let end = stride.saturating_mul(count.saturating_sub(1)).saturating_add(offset).saturating_add(size);
            if count > 0 && end > bytes.len() {
                let has = bytes.len();
                return Err(Error::Damaged(format!("accessor {index} needs {end} bytes of a view that has {has}")));
            }
            Ok((0..count).map(move |row| &bytes[offset + row * stride..][..size]))
        };

        let mut elements = match accessor.buffer_view {
            Some(view) => rows(view, accessor.byte_offset, accessor.count, size)?.map(element).collect(),
            None => vec![element(&[0; 64]); accessor.count],
        };
        if let Some(sparse) = &accessor.sparse {
            let index_type = Component::new(sparse.indices.component_type)?;
            let places = rows(sparse.indices.buffer_view, sparse.indices.byte_offset, sparse.count, index_type.size())?;
            let values = rows(sparse.values.buffer_view, sparse.values.byte_offset, sparse.count, size)?;
            for (place, value) in places.zip(values) {
                let slot = elements.get_mut(index_type.value(place) as usize);
                *slot.ok_or_else(|| Error::Damaged(format!("a sparse index of accessor {index} is out of range")))? =
                    element(value);
            }
        }
        Ok(elements)
    }
}
