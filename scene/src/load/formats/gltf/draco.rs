//! KHR_draco_mesh_compression.

use draco_core::{DecodeLimits, DecoderBuffer, Mesh, MeshDecoder};

use super::accessor::{self, Accessors};
use super::schema::{Accessor, Draco};
use crate::{Error, limits};

pub struct Decoded<'a> {
    mesh: Mesh,
    extension: &'a Draco,
}

impl<'a> Decoded<'a> {
    pub fn new(accessors: &Accessors, extension: &'a Draco) -> Result<Self, Error> {
        let mut mesh = Mesh::new();
        let bytes = accessors.view(extension.buffer_view)?;
        // A regular grid packs about 20 faces into a byte. A header that claims far more is lying.
        let max_count = (bytes.len() as u64 * 256 + 65_536).min(limits::VERTICES.max);
        let limits = DecodeLimits::default()
            .with_max_points(max_count)
            .with_max_faces(max_count)
            .with_max_decoded_bytes(max_count * 128);
        MeshDecoder::new()
            .decode(&mut DecoderBuffer::new(bytes).with_limits(limits), &mut mesh)
            .map_err(|error| Error::Damaged(format!("Draco data does not decode: {error}")))?;
        Ok(Self { mesh, extension })
    }

    pub fn indices(&self) -> Vec<u32> {
        self.mesh.faces().iter().flatten().map(|point| point.0).collect()
    }

    /// The attribute `name`, read like [`Accessors::floats`], unless it was left uncompressed.
    pub fn floats<const N: usize>(&self, name: &str, accessor: &Accessor) -> Result<Option<Vec<[f32; N]>>, Error> {
        let Some(&id) = self.extension.attributes.get(name) else { return Ok(None) };
        let attribute = self.mesh.attribute_by_unique_id(id as u32);
        let attribute = attribute.ok_or_else(|| Error::Damaged(format!("Draco data lacks the attribute {name:?}")))?;
        let normalize = accessor::normalizer(accessor);
        let width = accessor::width(accessor)?;
        let values = attribute.read_f32s(self.mesh.num_points(), N);
        let element = |row: &[f32; N]| std::array::from_fn(|c| if c < width { normalize(row[c]) } else { 1.0 });
        Ok(Some(values.as_chunks::<N>().0.iter().map(element).collect()))
    }
}
