//! The strategies, driven by rewards whose best view is known.

use belvedere_samples::{island, robot, room};
use belvedere_scene::{Camera, RayQuery};
use belvedere_search::*;
use glam::DVec3;

const GOAL: Goal = Goal { aspect: 16.0 / 9.0, count: 6, budget: 200, seed: 1 };

/// Asks in batches of ten, with the next asked for before the last is told.
fn run(strategy: &mut dyn Strategy, budget: usize, reward: impl Fn(&Camera) -> f64) -> Vec<(Camera, f32)> {
    let (mut scored, mut due) = (Vec::new(), strategy.ask(10));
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
        Box::new(Orbit::new(scene.subject_points(1000), GOAL)),
        Box::new(Random::new(scene.subject(), 0)),
        Box::new(PanoTree::new(scene.subject(), PanoTreeSettings::default())),
    ];
    for mut strategy in strategies {
        let mut asked: Vec<Proposal> = Vec::new();
        for _ in 0..20 {
            let proposals = strategy.ask(21);
            assert!(!proposals.is_empty() && proposals.iter().all(|proposal| proposal.camera.fault().is_none()));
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
    let points = robot().scene().subject_points(10_000);
    let wanted = DVec3::new(0.7, -0.3, 0.65).normalize();
    let goal = Goal { budget: 40, aspect: 1.0, ..GOAL };
    let scored = run(&mut Orbit::new(points.clone(), goal), 40, |camera| camera.forward().dot(wanted) * 0.5 + 0.5);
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
    assert_eq!(select(&scene, &candidates, GOAL.aspect, 2, true), [1, 3]);
}

#[test]
fn places_are_told_from_things() {
    assert_eq!([room(), island(), robot()].map(|file| Layout::new(&file.scene()).is_world()), [true, true, false]);
}
