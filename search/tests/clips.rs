//! The paths of turntables and fly-throughs.

use belvedere_samples::{Gltf, MeshBuilder};
use belvedere_scene::{Bounds, Camera, Scene};
use belvedere_search::{FlyThrough, frame, turntable};
use glam::DVec3;

/// The door in the wall at x = 0: where it starts and ends along z, and its height.
const DOOR: [f64; 3] = [2.0, 3.4, 2.3];

/// Two closed rooms side by side, with a door between them that is open, or has glass in it.
fn two_rooms(has_glass: bool) -> Scene {
    let mut walls = MeshBuilder::default();
    walls.block([0.0, -0.2, 0.0], [12.4, 0.2, 8.4], 0x806040).block([0.0, 3.0, 0.0], [12.4, 0.2, 8.4], 0xffffff);
    for side in [-1.0, 1.0] {
        walls.block([side * 6.1, 0.0, 0.0], [0.2, 3.0, 8.4], 0xc0c0c0).block(
            [0.0, 0.0, side * 4.1],
            [12.0, 3.0, 0.2],
            0xc0c0c0,
        );
        walls.block([side * 4.5, 0.0, -3.0], [1.0, 1.0, 1.0], 0xc04040);
    }
    walls.block([0.0, 0.0, -1.0], [0.2, 3.0, 6.0], 0xc0c0c0).block([0.0, 0.0, 3.7], [0.2, 3.0, 0.6], 0xc0c0c0);
    walls.block([0.0, 2.3, 2.7], [0.2, 0.7, 1.4], 0xc0c0c0);
    let mut file = Gltf::default();
    let mesh = file.mesh(&walls.0, None);
    file.root(serde_json::json!({"mesh": mesh}));
    if has_glass {
        let mut pane = MeshBuilder::default();
        pane.block([0.0, 0.0, 2.7], [0.02, 2.4, 1.6], 0xffffff);
        let glass =
            serde_json::json!({"alphaMode": "BLEND", "pbrMetallicRoughness": {"baseColorFactor": [1, 1, 1, 0.1]}});
        let material = file.push("materials", glass);
        let mesh = file.mesh(&pane.0, Some(material));
        file.root(serde_json::json!({"mesh": mesh}));
    }
    file.scene()
}

fn shots() -> [Camera; 2] {
    let shot = |position: [f64; 3], target: [f64; 3]| Camera::looking_at(position.into(), target.into(), 60.0);
    [shot([-5.0, 1.6, 0.0], [0.0, 1.4, 2.0]), shot([1.5, 1.6, 0.5], [5.0, 1.0, -2.5])]
}

#[test]
fn a_fly_through_takes_the_door_smoothly() {
    let scene = two_rooms(false);
    let [cameras] = FlyThrough::new(&scene, &shots(), 16.0 / 9.0).takes(192, 24.0).try_into().unwrap();
    assert_eq!((cameras.len(), [cameras[0], cameras[191]]), (192, shots()));
    let in_wall = Vec::from_iter(cameras.iter().map(|camera| camera.position).filter(|place| place.x.abs() <= 0.1));
    assert!(
        !in_wall.is_empty() && in_wall.iter().all(|place| (DOOR[0]..DOOR[1]).contains(&place.z) && place.y < DOOR[2])
    );
    for near in cameras.windows(3) {
        let jerk = |of: fn(&Camera) -> DVec3| (of(&near[0]) - 2.0 * of(&near[1]) + of(&near[2])).length();
        assert!(jerk(|camera| camera.position) < 0.03 && jerk(Camera::forward) < 0.005, "{near:?}");
    }
}

#[test]
fn it_cuts_where_glass_is_in_the_way() {
    let scene = two_rooms(true);
    let takes = FlyThrough::new(&scene, &shots(), 16.0 / 9.0).takes(120, 24.0);
    assert_eq!(Vec::from_iter(takes.iter().map(|take| (take.len(), take[0]))), shots().map(|shot| (60, shot)));
    for take in takes {
        let side = take[0].position.x.signum();
        assert!(take.iter().all(|camera| camera.position.x * side > 0.1) && take[59].position != take[0].position);
    }
}

#[test]
fn a_turntable_steps_back_from_a_long_object_and_turns_evenly() {
    let corners = Bounds { min: DVec3::new(10.0, 0.0, -3.0), max: DVec3::new(11.0, 1.0, 3.0) }.corners();
    for forward in [DVec3::new(-0.2, -0.3, -1.0), DVec3::NEG_Y] {
        let start = frame(&corners, forward, 30.0, 1.5, 0.86);
        let cameras = turntable(&corners, start, 1.5, None, 36);
        assert!(cameras[0].forward().abs_diff_eq(start.forward(), 1e-12));
        assert!(cameras.iter().all(|camera| corners.iter().all(|&corner| camera.frames(corner, 1.5))));
        for (camera, next) in cameras.iter().zip(cameras.iter().cycle().skip(1)) {
            assert!((camera.basis().x_axis.angle_between(next.basis().x_axis).to_degrees() - 10.0).abs() < 1e-6);
        }
    }
}
