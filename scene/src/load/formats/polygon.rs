//! Cuts polygons into triangles, also concave ones and ones with holes.

use glam::DVec3;

/// Appends the triangles of a polygon of `count` corners, as the places of their corners in it. Its outline comes first,
/// and each hole starts at one of `holes`. The triangles are wound as the outline is.
pub fn triangulate(count: usize, holes: &[usize], position: impl Fn(usize) -> DVec3, triangles: &mut Vec<[usize; 3]>) {
    let outline = holes.first().copied().unwrap_or(count);
    let fan = (2..outline).map(|i| [0, i - 1, i]);
    if count <= 3 {
        return triangles.extend(fan);
    }
    let origin = position(0);
    let area = |[a, b, c]: [usize; 3]| (position(b) - position(a)).cross(position(c) - position(a));
    let normal: DVec3 = fan.clone().map(area).sum();
    let is_finite = (0..count).all(|i| position(i).is_finite());
    let Some(normal) = normal.try_normalize().filter(|_| is_finite) else { return triangles.extend(fan) };
    if holes.is_empty() && fan.clone().all(|triangle| area(triangle).dot(normal) >= 0.0) {
        return triangles.extend(fan);
    }

    let (right, up) = normal.any_orthonormal_pair();
    let flat = (0..count).map(|i| [right, up].map(|axis| axis.dot(position(i) - origin)));
    let mut corners = Vec::new();
    earcut::Earcut::new().earcut(flat, holes, &mut corners);
    let wound = |&[a, b, c]: &[usize; 3]| if area([a, b, c]).dot(normal) < 0.0 { [a, c, b] } else { [a, b, c] };
    triangles.extend(corners.as_chunks().0.iter().map(wound));
}

/// The triangles of a strip of `count` corners.
pub fn strip(count: usize) -> impl Iterator<Item = [usize; 3]> {
    (2..count).map(|i| if i % 2 == 0 { [i - 2, i - 1, i] } else { [i - 1, i - 2, i] })
}
