//! A software depth rasteriser, which says whether a triangle can show in a tile.
//!
//! It errs on the side of showing. A triangle is tested slightly larger and nearer than it is, and hides only what
//! lies well inside it, so the device's own rounding opens no holes.

use glam::{DVec3, Vec2, Vec3, Vec4, Vec4Swizzles};

/// In pixels. Devices snap corners to 1/256 of one.
const EDGE_EPSILON: f32 = 1.0 / 100.0;
/// Surfaces whose depths differ by less than this share are all kept, and the device picks among them.
const DEPTH_TOLERANCE: f32 = 1.0 + 2e-4;

/// A corner in homogeneous pixel coordinates, in which the samples lie at whole numbers. Its z is the near plane's
/// depth, and its w is its own.
pub type Corner = Vec4;

/// Which side of a triangle is drawn.
#[derive(Clone, Copy)]
pub enum Sides {
    Both,
    Front,
    /// The front of a mirrored mesh.
    Back,
}

pub struct DepthRasterizer {
    /// Reversed depth, in groups of four along a row.
    groups: Vec<Vec4>,
    stride: usize,
    last: Vec2,
}

/// The samples in a box: the first and last column and row.
type Samples = [usize; 4];

impl DepthRasterizer {
    pub fn new([width, height]: [u32; 2]) -> Self {
        let stride = width.div_ceil(4) as usize;
        let last = Vec2::new(width as f32, height as f32) - 1.0;
        Self { groups: vec![Vec4::ZERO; stride * height as usize], stride, last }
    }

    pub fn clear(&mut self) {
        self.groups.fill(Vec4::ZERO);
    }

    /// The samples that the hull of `corners` may cover, if any, and its greatest reversed depth.
    #[inline(always)]
    fn cover<const N: usize>(&self, corners: &[Corner; N]) -> Option<(Samples, f32)> {
        let mut low = Vec4::INFINITY;
        let mut high = Vec4::NEG_INFINITY;
        let mut ahead = 0;
        for corner in corners {
            let projected = *corner / corner.wwww();
            low = low.min(projected);
            high = high.max(projected);
            ahead += usize::from(corner.w > corner.z);
        }
        if ahead == 0 {
            return None;
        }
        if ahead < N {
            // What reaches behind the eye projects to anywhere, unless it lies wholly past one side.
            let past =
                |c: &Corner| Vec4::from((-c.xy() - c.w, c.xy() - (self.last + 1.0) * c.w)).cmpgt(Vec4::ZERO).bitmask();
            let whole = [0, self.last.x as usize, 0, self.last.y as usize];
            return (corners.iter().fold(!0, |all, corner| all & past(corner)) == 0).then_some((whole, 1.0));
        }
        // The conversions round down, which for the low side is made up for by adding nearly one.
        let from = (low.xy() + (1.0 - EDGE_EPSILON)).clamp(Vec2::ZERO, self.last + 1.0).as_ivec2();
        let to = (high.xy() + (1.0 + EDGE_EPSILON)).clamp(Vec2::ZERO, self.last + 1.0).as_ivec2() - 1;
        from.cmple(to)
            .all()
            .then(|| ([from.x, to.x, from.y, to.y].map(|index| index as usize), high.z * DEPTH_TOLERANCE))
    }

    #[inline(always)]
    fn is_open(&self, [left, right, top, bottom]: Samples, nearest: f32) -> bool {
        let row = |y: usize| &self.groups[y * self.stride + left / 4..=y * self.stride + right / 4];
        (top..=bottom).any(|y| row(y).iter().any(|depths| depths.cmple(Vec4::splat(nearest)).any()))
    }

    /// Whether anything within a box's corners could show.
    pub fn may_show(&self, corners: &[Corner; 8]) -> bool {
        self.cover(corners).is_some_and(|(samples, nearest)| self.is_open(samples, nearest))
    }

    /// Whether a triangle could show. If it is an occluder, it is then entered.
    #[inline(always)]
    pub fn draw(&mut self, corners: [Corner; 3], sides: Sides, is_occluder: bool) -> bool {
        self.cover(&corners).is_some_and(|(samples, nearest)| {
            self.is_open(samples, nearest) && self.rasterise(corners, samples, sides, is_occluder)
        })
    }

    /// Olano and Greer, "Triangle scan conversion using 2D homogeneous coordinates" (1997), which needs no clipping.
    fn rasterise(
        &mut self,
        corners: [Corner; 3],
        [left, right, top, bottom]: Samples,
        sides: Sides,
        is_occluder: bool,
    ) -> bool {
        let (x, y) = ((left & !3) as f64, top as f64);
        let [a, b, c] = corners.map(|corner| corner.as_dvec4()).map(|p| DVec3::new(p.x - x * p.w, p.y - y * p.w, p.w));
        let edges = [b.cross(c), c.cross(a), a.cross(b)];
        let volume = a.dot(b.cross(c));
        // With y down, a front face has a negative volume.
        let is_drawn = match sides {
            Sides::Both => volume != 0.0,
            Sides::Front => volume < 0.0,
            Sides::Back => volume > 0.0,
        };
        if !is_drawn {
            return false;
        }
        // Each of these is a function of a sample's place: the distance in pixels inside an edge, or the depth.
        let depth = ((edges[0] + edges[1] + edges[2]) * (f64::from(corners[0].z) / volume)).as_vec3();
        let edges = edges.map(|edge| (edge * (volume.signum() / (edge.x.abs() + edge.y.abs()).max(1e-300))).as_vec3());
        let lanes = Vec4::new(0.0, 1.0, 2.0, 3.0);
        let slope = (depth.x.abs() + depth.y.abs()) * EDGE_EPSILON;

        let mut shows = false;
        for row in 0..=bottom - top {
            let at = |plane: Vec3, x: Vec4| x * plane.x + (plane.y * row as f32 + plane.z);
            let (mut first, mut last) = (0.0, (right - (left & !3)) as f32);
            if last > 16.0 {
                for edge in edges {
                    let crossing = -(edge.y * row as f32 + edge.z + 2.0 * EDGE_EPSILON) / edge.x;
                    (first, last) = if edge.x.is_sign_positive() {
                        (crossing.max(first), last)
                    } else {
                        (first, crossing.min(last))
                    };
                }
            }
            let groups = &mut self.groups[(top + row) * self.stride + left / 4..];
            for (group, known) in groups.iter_mut().enumerate().take(last as usize / 4 + 1).skip(first as usize / 4) {
                let x = lanes + (4 * group) as f32;
                let inside = at(edges[0], x).min(at(edges[1], x)).min(at(edges[2], x));
                let depth = at(depth, x);
                shows |=
                    (inside.cmpge(Vec4::splat(-EDGE_EPSILON)) & (depth * DEPTH_TOLERANCE + slope).cmpge(*known)).any();
                if is_occluder {
                    let solid = inside.cmpgt(Vec4::splat(EDGE_EPSILON)) & depth.cmplt(Vec4::ONE);
                    *known = Vec4::select(solid, known.max(depth - slope), *known);
                }
            }
        }
        shows
    }
}
