//! Ground from a height function.

use belvedere_scene::{MeshData, shapes};
use glam::{Vec2, Vec3};

/// A square of `cells` by `cells` quads, `size` across, centred on the origin. Its normals are central differences over
/// `step` each way.
pub fn height_field(cells: u32, size: f32, step: f32, height: impl Fn(Vec2) -> f32) -> MeshData {
    shapes::grid(cells, cells, |uv| {
        let at = (uv - 0.5) * size;
        let slope = |axis: Vec2| (height(at + axis * step) - height(at - axis * step)) / (2.0 * step);
        (Vec3::new(at.x, height(at), at.y), Vec3::new(-slope(Vec2::X), 1.0, -slope(Vec2::Y)).normalize())
    })
}
