//! The wide BVH against the two-level one.

use belvedere_samples::stress::{Leaves, blocks, forest};
use belvedere_samples::{island, room};
use belvedere_scene::{Bounds, RayQuery, Scene, visibility};
use glam::{DAffine3, DVec3};

const RAYS: usize = 20_000;

/// Gives how many rays left a solid.
fn assert_same_answers(scene: &Scene) -> usize {
    let wide = scene.accelerated(usize::MAX).unwrap();
    let Bounds { min, max } = scene.subject();
    let mut rng = fastrand::Rng::with_seed(1);
    let radius = scene.subject().radius();
    let mut point = || DVec3::new(rng.f64(), rng.f64(), rng.f64());
    let mut hits = 0;
    let mut leaving = 0;
    let mut different = 0;
    for ray in 0..RAYS {
        let origin = min + (max - min) * point();
        let direction = if ray % 10 == 0 { DVec3::NEG_Y } else { (point() - 0.5).normalize() };
        let max_distance = if ray % 3 == 0 { radius * 0.3 } else { f64::INFINITY };
        let is_same = match (scene.cast(origin, direction, max_distance), wide.cast(origin, direction, max_distance)) {
            (Some(a), Some(b)) => {
                hits += 1;
                (a.distance - b.distance).abs() < 1e-4 * radius && a.normal.dot(b.normal) > 0.999 && a.back == b.back
            }
            (a, b) => a.is_none() && b.is_none(),
        };
        let leaves = scene.leaves_solid(origin, direction, max_distance);
        leaving += usize::from(leaves);
        different += usize::from(!is_same || leaves != wide.leaves_solid(origin, direction, max_distance));
    }
    // A ray that grazes an edge may round either way.
    assert!(different <= RAYS / 1000 && hits > RAYS / 10, "{different} differ, of {hits} that hit");
    leaving
}

#[test]
fn both_trees_give_the_same_answers() {
    for scene in [island().scene(), room().scene(), forest(20, Leaves::CutOut)] {
        assert_same_answers(&scene);
        let wide = scene.accelerated(usize::MAX).unwrap();
        assert_eq!((wide.subject(), wide.playable()), (scene.subject(), scene.playable()));
    }
    assert!(assert_same_answers(&blocks(100, 2)) > RAYS / 100);
}

#[test]
fn both_trees_agree_after_instances_are_mirrored_scaled_moved_and_hidden() {
    for scale in [1e-12, 1e12] {
        let mut scene = blocks(100, 2);
        assert!(scene.accelerated(usize::MAX).is_some());
        let change =
            DAffine3::from_scale(DVec3::new(-scale, scale, scale)) * DAffine3::from_translation(DVec3::splat(1e6));
        scene.edit_instances(|instances| {
            instances.transforms_mut().iter_mut().for_each(|transform| *transform = change * *transform);
            instances.masks_mut()[1..6].fill(0);
            instances.masks_mut()[6..12].fill(visibility::ALL & !visibility::SOLID);
        });
        assert!(assert_same_answers(&scene) > RAYS / 100);
    }
}

#[test]
fn a_few_rays_or_too_many_triangles_do_not_pay_for_a_flat_tree() {
    assert!(island().scene().accelerated(100).is_none());
    assert!(forest(2000, Leaves::Solid).accelerated(usize::MAX).is_none());
}
