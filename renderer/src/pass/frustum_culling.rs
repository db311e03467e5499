//! Culling and the choice of level of detail, for one instance in one view.

use belvedere_scene::{Bounds, Cluster};
use glam::{DAffine3, DMat4, DVec3, DVec4, Vec3A, Vec4};

use crate::View;
use crate::view::cut::{Containment, Cut};

/// The four sides and the near plane. A point is inside where all are positive.
fn planes(clip: DMat4) -> [DVec4; 5] {
    let [x, y, z, w] = [0, 1, 2, 3].map(|row| clip.row(row));
    [w + x, w - x, w + y, w - y, w - z]
}

/// A view's frustum, for boxes in the scene's space.
pub struct Frustum<'a> {
    view: &'a View,
    /// The planes' four coefficients and the sizes of the first three, each across all planes, for vector instructions.
    lanes: [[f64; 6]; 7],
}

impl<'a> Frustum<'a> {
    pub fn new(view: &'a View) -> Self {
        let planes = planes(view.clip_from_relative);
        let lane = |row: usize, plane: DVec4| match row {
            0..3 => plane[row],
            3 => plane.w * view.space.unit,
            _ => plane[row - 4].abs(),
        };
        Self { view, lanes: std::array::from_fn(|row| std::array::from_fn(|i| lane(row, planes[i.min(4)]))) }
    }

    /// An empty box has no middle, and so fails every plane.
    #[inline]
    pub fn may_see(&self, bounds: Bounds) -> bool {
        let center = bounds.center() - self.view.eye;
        let half = bounds.size() * 0.5;
        let [x, y, z, w, reach_x, reach_y, reach_z] = &self.lanes;
        let clearance = |i: usize| {
            (x[i] * center.x + y[i] * center.y + z[i] * center.z + w[i])
                + (reach_x[i] * half.x + reach_y[i] * half.y + reach_z[i] * half.z)
        };
        (0..6).fold(true, |inside, i| inside & (clearance(i) >= 0.0))
    }

    /// In render units.
    #[inline]
    pub fn depth(&self, point: DVec3) -> f32 {
        self.view.clip_from_relative.row(3).dot(((point - self.view.eye) / self.view.space.unit).extend(1.0)) as f32
    }

    /// The frustum in a mesh's space, where its clusters' boxes are.
    pub fn in_mesh(&self, transform: &DAffine3) -> MeshFrustum {
        let relative = self.view.relative_from(transform);
        let clip = self.view.clip_from_relative * relative;
        let scale = [0, 1, 2].map(|axis| relative.col(axis).length_squared()).into_iter().fold(0.0, f64::max).sqrt();
        MeshFrustum {
            planes: planes(clip).map(|plane| plane.as_vec4()),
            depth: clip.row(3).as_vec4(),
            tolerance: (self.view.tolerance / scale) as f32,
        }
    }
}

pub struct MeshFrustum {
    planes: [Vec4; 5],
    depth: Vec4,
    /// The error allowed at unit depth, in the mesh's units.
    tolerance: f32,
}

impl MeshFrustum {
    /// Calls `visit` with each cluster to draw at or below `index`, and the depth of its middle.
    pub fn select(&self, clusters: &[Cluster], index: u32, visit: &mut impl FnMut(u32, f32)) {
        let cluster = &clusters[index as usize];
        match self.test(cluster) {
            Some((depth, true)) => visit(index, depth),
            Some(_) => cluster.children().for_each(|child| self.select(clusters, child, visit)),
            None => {}
        }
    }

    /// The same for those on the side of a `cut`, of an instance with this `transform`.
    pub fn select_cut(
        &self,
        clusters: &[Cluster],
        index: u32,
        cut: (&Cut, &DAffine3),
        visit: &mut impl FnMut(u32, f32),
    ) {
        let cluster = &clusters[index as usize];
        match (cut.0.containment(cluster.bounds().transformed(cut.1)), self.test(cluster)) {
            (Containment::Outside, _) | (_, None) => {}
            (Containment::Inside, _) => self.select(clusters, index, visit),
            (Containment::Partial, Some((depth, true))) if matches!(cut.0, Cut::Near(_)) => visit(index, depth),
            _ => cluster.children().for_each(|child| self.select_cut(clusters, child, cut, visit)),
        }
    }

    /// If a cluster may be seen: the depth of its middle, and whether it is fine enough.
    #[inline]
    fn test(&self, cluster: &Cluster) -> Option<(f32, bool)> {
        let center = cluster.center.extend(1.0);
        let half = Vec3A::from(cluster.half_size);
        let reach = |plane: Vec4| Vec3A::from_vec4(plane).abs().dot(half);
        if self.planes.iter().any(|&plane| plane.dot(center) + reach(plane) < 0.0) {
            return None;
        }
        let depth = self.depth.dot(center);
        Some((depth, cluster.child_count == 0 || cluster.error < self.tolerance * (depth - reach(self.depth))))
    }
}
