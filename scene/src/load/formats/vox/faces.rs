//! The outer faces of a voxel model, with those of one colour merged into rectangles.

use dot_vox::Voxel;
use glam::IVec3;
use rustc_hash::FxHashMap;

use crate::{Error, limits};

/// Faces with one palette index.
pub struct Rectangle {
    /// Anticlockwise from outside, in voxels.
    pub corners: [IVec3; 4],
    pub normal: IVec3,
    pub color: u8,
}

/// Whether each of the 256³ voxels that a model can have is filled, and with what. It is reused, so that a model costs
/// no more than its voxels.
pub struct Grid(Vec<u8>);

/// A palette index is at most 254, so this can be one more than it, or zero.
fn cell(voxel: &Voxel) -> u8 {
    voxel.i.saturating_add(1)
}

fn place(voxel: &Voxel) -> IVec3 {
    IVec3::new(voxel.x.into(), voxel.y.into(), voxel.z.into())
}

fn index(place: IVec3) -> Option<usize> {
    let [x, y, z] = place.to_array().map(|coordinate| u8::try_from(coordinate).ok());
    Some(u32::from_le_bytes([x?, y?, z?, 0]) as usize)
}

impl Grid {
    pub fn new() -> Self {
        Self(vec![0; 1 << 24])
    }

    /// A face shows where the next voxel is empty, or `is_clear` while its own is not.
    pub fn rectangles(&mut self, voxels: &[Voxel], is_clear: impl Fn(u8) -> bool) -> Result<Vec<Rectangle>, Error> {
        self.fill(voxels, cell);
        let mut rectangles = Vec::new();
        for (axis, sign) in (0..3).flat_map(|axis| [(axis, -1), (axis, 1)]) {
            let normal = IVec3::AXES[axis] * sign;
            let at = |place: IVec3| index(place).and_then(|index| self.0[index].checked_sub(1));
            let shows = |voxel: &&Voxel| {
                let is_open = at(place(voxel) + normal).is_none_or(|next| is_clear(next) && !is_clear(voxel.i));
                // Of two voxels in one place, the later counts.
                is_open && at(place(voxel)) == Some(voxel.i)
            };
            let face = |voxel: &Voxel| {
                let [plane, column, row] = [0, 1, 2].map(|turn| place(voxel)[(axis + turn) % 3] as u8);
                [plane, row, column, voxel.i]
            };
            rectangles.extend(merge(voxels.iter().filter(shows).map(face).collect(), axis, normal));
            limits::VERTICES.check(6 * rectangles.len() as u64)?;
        }
        self.fill(voxels, |_| 0);
        Ok(rectangles)
    }

    fn fill(&mut self, voxels: &[Voxel], value: impl Fn(&Voxel) -> u8) {
        for voxel in voxels {
            index(place(voxel)).into_iter().for_each(|index| self.0[index] = value(voxel));
        }
    }
}

/// Joins `faces`, each a plane, a row, a column and a colour, into runs along rows, and equal runs across rows.
fn merge(mut faces: Vec<[u8; 4]>, axis: usize, normal: IVec3) -> Vec<Rectangle> {
    faces.sort_unstable_by_key(|&face| u32::from_be_bytes(face));
    faces.dedup();
    let across = IVec3::AXES[(axis + 1) % 3];
    let up = IVec3::AXES[(axis + 2) % 3];
    let mut rectangles: Vec<Rectangle> = Vec::new();
    // Rectangles by the run that would continue them.
    let mut open: FxHashMap<([u8; 4], usize), usize> = FxHashMap::default();
    for run in faces.chunk_by(|a, b| a[..2] == b[..2] && a[3] == b[3] && a[2].checked_add(1) == Some(b[2])) {
        let [plane, row, column, color] = run[0];
        let rectangle = open.remove(&(run[0], run.len())).unwrap_or_else(|| {
            let start = IVec3::AXES[axis] * i32::from(plane)
                + normal.max(IVec3::ZERO)
                + across * i32::from(column)
                + up * i32::from(row);
            let end = start + across * run.len() as i32;
            let [first, second] = if normal[axis] > 0 { [start, end] } else { [end, start] };
            rectangles.push(Rectangle { corners: [first, second, second, first], normal, color });
            rectangles.len() - 1
        });
        rectangles[rectangle].corners[2..].iter_mut().for_each(|corner| *corner += up);
        open.extend(row.checked_add(1).map(|next| (([plane, next, column, color], run.len()), rectangle)));
    }
    rectangles
}
