//! Finds the sky domes and the vast grounds, which are drawn but are not what a scene is about.

use glam::DVec3;

use crate::{Bounds, Geometry, Instances, Material, Shading, Topology, subject, visibility};

/// A sky box may be six meshes, and there may be a ground as well.
const MAX_BACKDROPS: usize = 8;
/// A backdrop is simple.
pub(crate) const MAX_TRIANGLES: u32 = 200_000;

enum Kind {
    Sky,
    Ground,
}

/// Clears the [`visibility::SUBJECT`] bit of the few largest instances, if they only surround or carry the rest.
pub(crate) fn mark(geometry: &Geometry, materials: &[Material], instances: &mut Instances) {
    let mesh = |i: usize| &geometry.meshes[instances.meshes()[i] as usize];
    let is_subject = |&i: &usize| instances.masks()[i] & visibility::SUBJECT != 0 && mesh(i).index_count > 0;
    let boxed = |i: usize| (i, mesh(i).bounds.transformed(&instances.transforms()[i]));
    let mut sorted: Vec<_> =
        (0..instances.len()).filter(is_subject).map(boxed).filter(|entry| entry.1.radius().is_finite()).collect();
    sorted.sort_by(|a, b| b.1.radius().total_cmp(&a.1.radius()));
    // A small stray far away would make the rest seem larger than any sky.
    let others: Vec<usize> = sorted.iter().skip(1).map(|entry| entry.0).collect();
    let reach = subject::reach(&Vec::from_iter(subject::primitives(geometry, instances, &others, 20_000).flatten()));
    sorted.retain(|entry| {
        others.is_empty() || !reach.intersection(entry.1).is_empty() || entry.1.radius() > reach.radius() / 6.0
    });

    let classify = |&(instance, bounds): &(usize, Bounds), rest: Bounds, rest_triangles: u64| {
        let mesh = mesh(instance);
        let size = bounds.size();
        let material = &materials[mesh.material as usize];
        let count = mesh.index_count / 3;
        if mesh.topology != Topology::Triangles || count > MAX_TRIANGLES || bounds.radius() < 1.2 * rest.radius() {
            return None;
        }
        let glows = material.shading == Shading::Unlit || material.emissive.max_element() > 0.3;
        let carries = bounds.grown(rest.size().y).contains(rest.center().with_y(rest.min.y));
        if size.y < 0.01 * size.x.min(size.z)
            && size.y < rest.size().y
            && bounds.radius() > 5.0 * rest.radius()
            && carries
        {
            return Some(Kind::Ground);
        }
        // A sky keeps its distance everywhere, and is made to be seen from within.
        let mut nearest = f64::INFINITY;
        let mut furthest = 0.0_f64;
        let mut outward = 0.0;
        for corners in subject::primitives(geometry, instances, &[instance], usize::MAX) {
            let [a, b, c] = corners.map(|corner| corner - rest.center());
            // A dome may have a floor.
            let distances = [a, b, c].into_iter().filter(|corner| corner.y > rest.size().y).map(DVec3::length);
            (nearest, furthest) = distances.fold((nearest, furthest), |(low, high), d| (low.min(d), high.max(d)));
            outward += a.dot(b.cross(c));
        }
        let inward = outward * instances.transforms()[instance].matrix3.determinant() < 0.0;
        let seen_within = inward || material.double_sided && (glows || rest_triangles * 4 >= count.into());
        let is_round =
            count >= 48 && furthest < 2.0 * nearest && (size.x / size.z - 1.0).abs() < 0.1 && furthest < 0.7 * size.x;
        let margin = match (is_round, glows) {
            (true, true) => 1.0,
            (true, false) => 2.0,
            (false, true) => 4.0,
            (false, false) => 12.0,
        };
        let surrounds = furthest == 0.0 && count <= 2 && glows || furthest > 0.0 && nearest > margin * rest.radius();
        let is_wall = size.min_element() < 1e-3 * size.max_element();
        let encloses = bounds.grown(rest.radius()).contains(rest.center()) || is_wall && glows;
        (seen_within && surrounds && encloses && !material.is_see_through()).then_some(Kind::Sky)
    };
    let found = (1..sorted.len().min(MAX_BACKDROPS + 1)).rev().find_map(|count| {
        let (large, rest) = sorted.split_at(count);
        let bounds = rest.iter().fold(Bounds::EMPTY, |all, entry| all.union(entry.1));
        let triangles = rest.iter().map(|entry| u64::from(mesh(entry.0).index_count / 3)).sum();
        large.iter().rev().map(|entry| Some((entry.0, classify(entry, bounds, triangles)?))).collect::<Option<Vec<_>>>()
    });
    for (instance, kind) in found.unwrap_or_default() {
        instances.masks_mut()[instance] &= match kind {
            Kind::Sky => !(visibility::SUBJECT | visibility::SHADOW | visibility::SOLID),
            Kind::Ground => !visibility::SUBJECT,
        };
    }
}
