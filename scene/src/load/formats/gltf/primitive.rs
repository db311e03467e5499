//! One glTF primitive to one mesh.

use std::ops::Range;

use glam::{DAffine3, DVec3, Vec3};

use super::accessor::Accessors;
use super::materials::ImportedMaterial;
use super::schema::Primitive;
use super::{draco, skin};
use crate::{Error, MeshData, Topology};

// The values of `mode`.
const POINTS: u32 = 0;
const LINES: u32 = 1;
const LINE_LOOP: u32 = 2;
const LINE_STRIP: u32 = 3;
const TRIANGLES: u32 = 4;
const TRIANGLE_STRIP: u32 = 5;
const TRIANGLE_FAN: u32 = 6;

/// A primitive's attributes, wherever they are stored.
struct Attributes<'a> {
    accessors: &'a Accessors<'a>,
    primitive: &'a Primitive,
    draco: Option<draco::Decoded<'a>>,
    /// The vertices to read. Many primitives may share one large accessor.
    range: Range<usize>,
}

impl Attributes<'_> {
    /// Empty if the primitive lacks the attribute.
    fn read<T: From<[f32; N]>, const N: usize>(&self, name: &str) -> Result<Vec<T>, Error> {
        let Some(&index) = self.primitive.attributes.get(name) else { return Ok(Vec::new()) };
        let decoded = match &self.draco {
            Some(draco) => draco.floats(name, self.accessors.get(index)?)?,
            None => None,
        };
        let values = decoded.map_or_else(|| self.accessors.floats_in(index, self.range.clone()), Ok)?;
        Ok(values.into_iter().map(T::from).collect())
    }
}

/// The mesh with its morph weights and joints applied, and for a skinned one, where in the scene its origin lies.
/// `None` for a primitive without positions, which the specification says to skip.
pub fn read(
    accessors: &Accessors,
    primitive: &Primitive,
    material: Option<ImportedMaterial>,
    morph_weights: &[f32],
    joints: Option<&[DAffine3]>,
) -> Result<Option<(MeshData, Option<DVec3>)>, Error> {
    let draco = primitive.extensions.draco.as_ref().map(|draco| draco::Decoded::new(accessors, draco)).transpose()?;
    let Some(&positions) = primitive.attributes.get("POSITION") else { return Ok(None) };
    let count = accessors.get(positions)?.count;
    let (topology, mut indices) = match (&draco, primitive.indices) {
        (Some(draco), _) => (Topology::Triangles, draco.indices()),
        (None, Some(indices)) => as_list(primitive.mode, accessors.indices(indices)?)?,
        // Reading the positions first shows that there really are that many.
        (None, None) => as_list(primitive.mode, (0..accessors.floats::<3>(positions)?.len() as u32).collect())?,
    };

    let (Some(&first), Some(&last)) = (indices.iter().min(), indices.iter().max()) else { return Ok(None) };
    let range = match draco {
        Some(_) => 0..count,
        None if (last as usize) < count => first as usize..last as usize + 1,
        None => return Err(Error::Damaged(format!("index {last} is out of range in a mesh of {count} vertices"))),
    };
    indices.iter_mut().for_each(|index| *index -= range.start as u32);

    let attributes = Attributes { accessors, primitive, draco, range: range.clone() };
    let positions: Vec<Vec3> = attributes.read::<_, 3>("POSITION")?;
    let uv_sets = material.map_or([None; 2], |material| material.uv_sets);
    let needs_tangents = material.is_some_and(|material| material.needs_tangents);
    let uvs = |set: Option<u64>| set.map_or(Ok(Vec::new()), |set| attributes.read::<_, 2>(&format!("TEXCOORD_{set}")));
    let mut mesh = MeshData {
        topology,
        indices,
        positions,
        normals: attributes.read::<_, 3>("NORMAL")?,
        tangents: if needs_tangents { attributes.read::<_, 4>("TANGENT")? } else { Vec::new() },
        uvs: [uvs(uv_sets[0])?, uvs(uv_sets[1])?],
        colors: attributes.read::<_, 4>("COLOR_0")?,
        material: 0,
    };

    for (target, &weight) in primitive.targets.iter().zip(morph_weights).filter(|(_, weight)| **weight != 0.0) {
        for (name, values) in [("POSITION", &mut mesh.positions), ("NORMAL", &mut mesh.normals)] {
            let offsets = target
                .get(name)
                .map_or(Ok(Vec::new()), |&accessor| accessors.floats_in::<3>(accessor, range.clone()))?;
            values.iter_mut().zip(offsets).for_each(|(value, offset)| *value += Vec3::from(offset) * weight);
        }
    }

    let Some(joints) = joints.filter(|_| primitive.attributes.contains_key("JOINTS_0")) else {
        return Ok(Some((mesh, None)));
    };
    let influences = |set: usize| {
        let joints = attributes.read::<_, 4>(&format!("JOINTS_{set}"))?;
        Ok(skin::Influences { joints, weights: attributes.read::<_, 4>(&format!("WEIGHTS_{set}"))? })
    };
    let sets = (0..).take_while(|set| primitive.attributes.contains_key(&format!("JOINTS_{set}")));
    let origin = skin::pose(&mut mesh, &sets.map(influences).collect::<Result<Vec<_>, Error>>()?, joints)?;
    Ok(Some((mesh, Some(origin))))
}

/// Unrolls strips, fans and loops.
fn as_list(mode: Option<u32>, indices: Vec<u32>) -> Result<(Topology, Vec<u32>), Error> {
    let strip = || indices.windows(2).flatten().copied();
    Ok(match mode.unwrap_or(TRIANGLES) {
        POINTS => (Topology::Points, indices),
        LINES => (Topology::Lines, indices),
        LINE_LOOP => {
            (Topology::Lines, strip().chain(indices.last().into_iter().chain(indices.first()).copied()).collect())
        }
        LINE_STRIP => (Topology::Lines, strip().collect()),
        TRIANGLES => (Topology::Triangles, indices),
        TRIANGLE_STRIP => {
            let triangle = |(i, w): (usize, &[u32])| [w[0], w[1 + i % 2], w[2 - i % 2]];
            (Topology::Triangles, indices.windows(3).enumerate().flat_map(triangle).collect())
        }
        TRIANGLE_FAN => {
            (Topology::Triangles, indices.windows(2).skip(1).flat_map(|w| [w[0], w[1], indices[0]]).collect())
        }
        other => return Err(Error::Damaged(format!("{other} is not a primitive mode"))),
    })
}
