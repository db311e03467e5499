//! The strategies, driven by rewards whose best view is known.

use belvedere_samples::{island, robot, room};
use belvedere_scene::{Bounds, Camera, Material, MeshData, RayQuery, Scene, SceneBuilder, shapes};
use belvedere_search::*;
use glam::{DAffine3, DVec3};

const GOAL: Goal = Goal { budget: 200, seed: 1, ..Goal::DEFAULT };

/// Asks in batches of ten, with the next asked for before the last is told.
fn run(strategy: &mut dyn Strategy, budget: usize, reward: impl Fn(&Camera) -> f64) -> Vec<(Camera, f32)> {
    let mut scored = Vec::new();
    let mut due = strategy.ask(10);
    while scored.len() < budget {
        for proposal in std::mem::replace(&mut due, strategy.ask(10)) {
            let score = reward(&proposal.camera) as f32;
            strategy.tell(proposal.id, Answer::Scored(score));
            scored.push((proposal.camera, score));
        }
    }
    scored
}

fn best(scored: &[(Camera, f32)]) -> (Camera, f32) {
    *scored.iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
}

/// Highest in one corner of the room, looking at its middle.
fn corner(camera: &Camera) -> f64 {
    let facing = camera.forward().dot((DVec3::Y - camera.position).normalize()) * 0.5 + 0.5;
    facing / (1.0 + camera.position.distance_squared(DVec3::new(5.0, 2.0, -1.5)) / 4.0)
}

#[test]
fn exploring_stays_out_of_walls_and_keeps_the_horizon_level() {
    let scene = room().scene();
    for (camera, _) in run(&mut Explore::new(&scene, GOAL), 200, corner) {
        let inside_solid = [DVec3::X, DVec3::Y, DVec3::Z, DVec3::NEG_X, DVec3::NEG_Z].into_iter().all(|direction| {
            let reach = scene.cast(camera.position, direction, f64::INFINITY).map_or(f64::INFINITY, |hit| hit.distance);
            scene.leaves_solid(camera.position, direction, reach)
        });
        assert!(!inside_solid && camera.position.y > 0.0 && camera.basis().x_axis.y.abs() < 1e-9, "{camera:?}");
    }
}

#[test]
fn exploring_beats_random_search() {
    let scene = room().scene();
    let mean = |search: &dyn Fn(u64) -> Vec<(Camera, f32)>| (0..5).map(|seed| best(&search(seed)).1).sum::<f32>() / 5.0;
    let explored = mean(&|seed| run(&mut Explore::new(&scene, Goal { seed, ..GOAL }), 200, corner));
    let random = mean(&|seed| run(&mut Random::new(scene.subject(), seed), 200, corner));
    assert!(explored > 0.85 && explored > random + 0.1, "{explored} against {random}");
}

#[test]
fn a_seed_fixes_the_search() {
    let scene = room().scene();
    let search = |seed| run(&mut Explore::new(&scene, Goal { seed, ..GOAL }), 200, corner);
    assert!(search(3) == search(3) && search(3) != search(4));
}

#[test]
fn answers_may_be_late_reordered_repeated_or_missing() {
    let scene = room().scene();
    let strategies: [Box<dyn Strategy>; 4] = [
        Box::new(Explore::new(&scene, GOAL)),
        Box::new(Orbit::new(&scene, scene.subject_points(1000), GOAL)),
        Box::new(Random::new(scene.subject(), 0)),
        Box::new(PanoTree::new(scene.subject(), PanoTreeSettings::default())),
    ];
    for mut strategy in strategies {
        let mut asked: Vec<Proposal> = Vec::new();
        for _ in 0..20 {
            let proposals = strategy.ask(21);
            assert!(
                !proposals.is_empty() && proposals.iter().all(|proposal| proposal.camera.validation_error().is_none())
            );
            asked.extend(proposals);
            for proposal in asked.iter().rev().step_by(3).take(20) {
                let odd = [Answer::Rejected, Answer::Scored(f32::NAN), Answer::Scored(0.5), Answer::Scored(0.7)];
                strategy.tell(proposal.id, odd[proposal.id as usize % 4]);
            }
            strategy.tell(u64::MAX, Answer::Scored(1.0));
            strategy.abandon();
        }
        assert_eq!(
            asked.iter().map(|proposal| proposal.id).collect::<std::collections::HashSet<_>>().len(),
            asked.len()
        );
    }
}

#[test]
fn an_orbit_finds_the_best_side_and_always_shows_the_whole_object() {
    let scene = robot().scene();
    let points = scene.subject_points(10_000);
    let wanted = DVec3::new(0.5, -0.3, -0.8).normalize();
    let goal = Goal { budget: 40, aspect: 1.0, ..GOAL };
    let scored =
        run(&mut Orbit::new(&scene, points.clone(), goal), 40, |camera| camera.forward().dot(wanted) * 0.5 + 0.5);
    assert!(best(&scored).0.forward().angle_between(wanted).to_degrees() < 10.0);
    for (camera, _) in scored {
        let local = points.iter().map(|point| camera.basis().transpose() * (*point - camera.position));
        let reach =
            local.map(|p| (p.truncate() / (p.z * camera.half_extent(1.0))).abs().max_element()).fold(0.0, f64::max);
        assert!((0.8..0.95).contains(&reach), "{reach}");
    }
}

#[test]
fn selection_passes_over_near_duplicates_and_views_from_inside_walls() {
    let scene = room().scene();
    let view = |from: [f64; 3], to: [f64; 3], score| Candidate {
        camera: Camera::looking_at(from.into(), to.into(), 55.0),
        score,
        embedding: &[],
    };
    let candidates = [
        view([6.1, 2.0, 0.0], [0.0, 1.0, 0.0], 0.99),
        view([5.5, 2.0, 1.0], [0.0, 1.0, 0.0], 0.9),
        view([5.45, 2.05, 1.0], [0.0, 1.0, 0.05], 0.8),
        view([-5.5, 2.0, 1.0], [0.0, 1.0, 0.0], 0.6),
    ];
    assert_eq!(select(&scene, &candidates, Goal { count: 2, ..GOAL }, true), [1, 3]);
}

#[test]
fn places_are_told_from_things() {
    assert_eq!([room(), island(), robot()].map(|file| SceneShape::new(&file.scene()).is_world()), [true, true, false]);
}

#[test]
fn a_region_holds_every_camera_and_most_of_what_they_see() {
    let scene = room().scene();
    let region = Bounds { min: DVec3::new(-7.0, -1.0, -6.0), max: DVec3::new(0.0, 5.0, 6.0) };
    let scored = run(&mut Explore::new(&scene, Goal { region: Some(region), ..GOAL }), 100, |_| 0.5);
    assert!(scored.iter().all(|(camera, _)| region.contains(camera.position)));
    assert!(scored.iter().filter(|(camera, _)| camera.target.x < 0.5).count() > 80);
}

#[test]
fn the_authors_camera_comes_first_with_a_level_horizon() {
    let mut file = room();
    file.json["cameras"] = serde_json::json!([{"type": "perspective", "perspective": {"yfov": 1.0, "znear": 0.1}}]);
    let node =
        serde_json::json!({"camera": 0, "translation": [5.5, 2.0, 1.0], "rotation": [0.0706, 0.7036, 0.0706, 0.7036]});
    let index = file.json["nodes"].as_array().unwrap().len();
    file.json["nodes"].as_array_mut().unwrap().push(node);
    file.json["scenes"][0]["nodes"].as_array_mut().unwrap().push(index.into());
    let camera = Explore::new(&file.scene(), GOAL).ask(5)[0].camera;
    assert_eq!((camera.position, camera.up), (DVec3::new(5.5, 2.0, 1.0), DVec3::Y));
}

#[test]
fn hopeless_cameras_of_a_pool_are_never_proposed() {
    let scene = room().scene();
    let mut pool = CameraPool::new(&scene, GOAL);
    pool.set_tile_priors(pool.cameras().iter().map(|camera| f64::from(camera.position.x > 0.0)));
    assert!(Explore::from(pool).ask(100).iter().all(|proposal| proposal.camera.position.x > 0.0));
}

#[test]
fn views_from_under_a_two_sided_ground_and_into_the_void_are_not_valid() {
    let mut builder = SceneBuilder::default();
    builder.add_material(Material::default()).unwrap();
    builder.add_placed(belvedere_samples::stress::hills(2000), DAffine3::IDENTITY).unwrap();
    let scene = builder.finish().unwrap();
    let is_valid = |from: [f64; 3], to: [f64; 3]| {
        ViewProbe::new(&scene, Camera::looking_at(from.into(), to.into(), 55.0), GOAL.aspect).is_valid()
    };
    assert!(is_valid([0.0, 15.0, 40.0], [0.0; 3]));
    assert!(!is_valid([0.0, -15.0, 40.0], [0.0; 3]) && !is_valid([0.0, 15.0, 25.0], [0.0, 5.0, 70.0]));
}

#[test]
fn another_aspect_keeps_an_overview_whole_and_an_inside_view_valid() {
    let diorama = belvedere_samples::stress::blocks(16, 1);
    let room = room().scene();
    let overview = frame(&diorama.subject_points(10_000), DVec3::new(0.5, -0.6, -0.7), 40.0, GOAL.aspect, 0.85);
    let borders =
        [overview, reframe(&diorama, GOAL, overview, 0.6)].map(|camera| ViewProbe::new(&diorama, camera, 0.6).border);
    assert!(borders[0] > 0.15 && borders[1] < 0.05, "{borders:?}");

    for proposal in
        Explore::new(&room, GOAL).ask(20).iter().filter(|view| room.subject().contains(view.camera.position))
    {
        for aspect in [0.6, 1.0, 3.0] {
            let camera = reframe(&room, GOAL, proposal.camera, aspect);
            assert!(
                camera.forward().dot(proposal.camera.forward()) > 0.85
                    && ViewProbe::new(&room, camera, aspect).is_valid()
            );
        }
    }
}

/// The room's meshes under `place`, among `extra` ones.
fn altered(place: DAffine3, extra: Option<MeshData>) -> Scene {
    let room = room().scene();
    let mut builder = SceneBuilder::default();
    builder.add_material(Material { double_sided: false, ..Material::default() }).unwrap();
    for (&mesh, transform) in room.instances().meshes().iter().zip(room.instances().transforms()) {
        let geometry = room.geometry();
        let corners = geometry.mesh_indices(&geometry.meshes[mesh as usize]).iter();
        let positions: Vec<_> = corners.map(|&i| geometry.positions[i as usize]).collect();
        let mesh = MeshData { indices: (0..positions.len() as u32).collect(), positions, ..MeshData::default() };
        builder.add_placed(mesh, place * *transform).unwrap();
    }
    extra.into_iter().for_each(|mesh| builder.add_placed(mesh, place).unwrap());
    builder.finish().unwrap()
}

#[test]
fn turning_scaling_moving_a_sky_and_a_stray_leave_the_result_as_good() {
    let mut sky = shapes::sphere(16);
    sky.positions.iter_mut().for_each(|position| *position *= -500.0);
    let stray = [[9e3, 0.0, 0.0], [9e3, 1.0, 0.0], [9e3, 0.0, 1.0]].map(Into::into);
    let stray = MeshData { positions: stray.into(), indices: vec![0, 1, 2], ..MeshData::default() };
    let cases = [
        (DAffine3::from_rotation_y(0.7), None),
        (DAffine3::from_scale(DVec3::splat(1e-4)), None),
        (DAffine3::from_translation(DVec3::splat(1e7)), None),
        (DAffine3::IDENTITY, Some(sky)),
        (DAffine3::IDENTITY, Some(stray)),
    ];
    let found = |place: DAffine3, extra| {
        let scene = altered(place, extra);
        assert!(SceneShape::new(&scene).is_world());
        let reward = |camera: &Camera| {
            let [position, target] =
                [camera.position, camera.target].map(|point| place.inverse().transform_point3(point));
            corner(&Camera { position, target, ..*camera })
        };
        (0..3).map(|seed| best(&run(&mut Explore::new(&scene, Goal { seed, ..GOAL }), 200, reward)).1).sum::<f32>()
            / 3.0
    };
    let plain = found(DAffine3::IDENTITY, None);
    for (index, (place, extra)) in cases.into_iter().enumerate() {
        let altered = found(place, extra);
        assert!(altered > plain - 0.08, "case {index}: {altered} against {plain}");
    }
}

#[test]
fn selection_lists_the_picks_and_their_runners_up() {
    let scene = room().scene();
    let scored = run(&mut Explore::new(&scene, GOAL), 200, corner);
    let candidates: Vec<_> =
        scored.iter().map(|&(camera, score)| Candidate { camera, score, embedding: &[] }).collect();
    let picks = select(&scene, &candidates, GOAL, true);
    let listed = select_with_runners_up(&scene, &candidates, GOAL, true, 10);
    assert!((15..=60).contains(&listed.len()) && listed[0] == picks[0], "{listed:?}");

    let among_listed: Vec<_> = listed.iter().map(|&index| candidates[index]).collect();
    assert_eq!(Vec::from_iter(select(&scene, &among_listed, GOAL, true).into_iter().map(|pick| listed[pick])), picks);
}
