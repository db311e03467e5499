//! The controllers of adaptive quality, on simulated and recorded frame times.

use std::time::Duration;

use belvedere_renderer::*;
use belvedere_scene::{Camera, shapes};
use glam::DVec3;

use crate::common::*;

const BUDGET: Duration = Duration::from_millis(10);

/// Each frame's share of the budget, and its scale. `loads` are those at full scale, of which the share `fixed` does
/// not depend on pixels. The controller hears of a frame `lag` frames late.
fn simulate(policy: Policy, loads: &[f64], fixed: f64, lag: usize) -> Vec<(f64, f64)> {
    let mut quality = AdaptiveQuality::new(BUDGET, policy, None);
    let mut frames = Vec::new();
    for (frame, load) in loads.iter().enumerate() {
        let before = quality.setting();
        frames.push((load * (fixed + (1.0 - fixed) * before.scale * before.scale), before.scale));
        let change =
            frame.checked_sub(lag).and_then(|late| quality.observe(BUDGET.mul_f64(frames[late].0), frames[late].1));
        let after = quality.setting();
        assert_eq!(change, (before != after).then_some(Change { before, after }));
        assert!((0.5..=1.0).contains(&after.scale));
    }
    frames
}

/// Frames at full scale on lavapipe, from `bench adaptive`: each line has its fixed share, then milliseconds. They are
/// scaled so that the median misses the budget by a quarter.
fn recorded() -> Vec<(Vec<f64>, f64)> {
    let trace = |line: &str| {
        let numbers: Vec<f64> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        let mut sorted = numbers[1..].to_vec();
        sorted.sort_by(f64::total_cmp);
        (numbers[1..].iter().map(|time| time / sorted[sorted.len() / 2] * 1.25).collect(), numbers[0])
    };
    include_str!("frame_times.txt").lines().map(trace).collect()
}

fn simulated() -> Vec<(Vec<f64>, f64)> {
    let mut traces = Vec::new();
    let mut noise = belvedere_samples::seeded::noise(1).map(f64::from);
    for (fixed, jitter) in [0.1, 0.25, 0.5].into_iter().flat_map(|fixed| [(fixed, 0.0), (fixed, 0.05)]) {
        let steps = (0..600).map(|frame| [0.6, 1.3, 0.8, 1.45, 1.1, 0.7][frame / 100]);
        let waves = (0..600).map(|frame| 1.05 + 0.35 * (f64::from(frame) / 30.0).sin());
        for loads in [steps.collect::<Vec<f64>>(), waves.collect()] {
            traces.push((
                loads.iter().zip(&mut noise).map(|(load, noise)| load * (1.0 + jitter * noise)).collect(),
                fixed,
            ));
        }
    }
    traces
}

#[test]
fn the_baseline_takes_the_steps_worked_out_by_hand() {
    let loads = [vec![0.96; 12], vec![0.74; 6], vec![0.76], vec![0.74; 15], vec![0.94; 9], vec![3.0; 27]].concat();
    let mut quality = AdaptiveQuality::new(BUDGET, Policy::Baseline, None);
    let changes =
        (1..).zip(loads).filter_map(|(frame, load)| Some((frame, quality.observe(BUDGET.mul_f64(load), 1.0)?.after)));
    let changes: Vec<_> = changes.map(|(frame, after)| (frame, after.level(), (after.scale * 100.0).round())).collect();
    let expected = [
        (5, 3, 90.0),
        (10, 1, 80.0),
        (26, 2, 85.0),
        (33, 3, 90.0),
        (44, 1, 80.0),
        (49, -1, 70.0),
        (54, -3, 60.0),
        (59, -5, 50.0),
    ];
    assert_eq!(changes, expected);
}

#[test]
fn the_baseline_follows_its_rule_frame_for_frame() {
    for (loads, fixed) in [recorded(), simulated()].concat() {
        let frames = simulate(Policy::Baseline, &loads, fixed, 0);
        let mut level = 5;
        let mut changed = 0;
        for (frame, &(load, scale)) in frames.iter().enumerate() {
            assert!((scale - (0.75 + 0.05 * f64::from(level))).abs() < 1e-9, "frame {frame}");
            let since = &frames[changed..=frame];
            let is_light = since.len() >= 7 && since[since.len() - 7..].iter().all(|frame| frame.0 < 0.75);
            let next =
                if since.len() >= 5 && load > 0.95 { level - 2 } else { level + i32::from(is_light) }.clamp(-5, 5);
            (level, changed) = (next, if next == level { changed } else { frame + 1 });
        }
    }
}

#[test]
fn after_a_step_the_default_is_within_budget_in_three_frames_and_settles() {
    for (before, after) in [(0.6, 1.02), (0.6, 1.3), (0.85, 1.5), (1.1, 1.5), (0.6, 2.0), (1.3, 3.0)] {
        for (fixed, lag) in [0.0, 0.25, 0.5, 0.7].into_iter().flat_map(|fixed| [0, 1, 2].map(|lag| (fixed, lag))) {
            let frames = simulate(Policy::Predictive, &[vec![before; 100], vec![after; 100]].concat(), fixed, lag);
            let case = format!("{before} to {after}, {fixed} fixed, {lag} late: {:.2?}", &frames[98..130]);
            let floor = after * (0.25 + 0.75 * fixed);
            assert!(frames[103..].iter().all(|frame| frame.0 <= floor.max(1.0) + 1e-9), "{case}");
            // It turns at most once, from falling to rising, and then stays.
            let moves: Vec<f64> =
                frames[100..].windows(2).map(|pair| pair[1].1 - pair[0].1).filter(|&step| step != 0.0).collect();
            assert!(moves.windows(2).all(|pair| pair[0] < 0.0 || pair[1] > 0.0), "{case}");
            assert!(frames[160..].iter().all(|frame| frame.1 == frames[160].1 && frame.0 > 0.75), "{case}");
        }
    }
}

#[test]
fn the_default_misses_fewer_frames_than_the_baseline_at_no_lower_a_scale() {
    for (index, (loads, fixed)) in [recorded(), simulated()].concat().iter().enumerate() {
        let [default, baseline] = [Policy::Predictive, Policy::Baseline].map(|policy| {
            let frames = simulate(policy, loads, *fixed, 1);
            (frames.iter().filter(|frame| frame.0 > 1.0).count(), frames.iter().map(|frame| frame.1).sum::<f64>())
        });
        assert!(default.0 < baseline.0 && default.1 >= baseline.1, "trace {index}: {default:?} against {baseline:?}");
    }
}

#[test]
fn one_slow_frame_costs_one_coarse_one() {
    let frames = simulate(Policy::Predictive, &[vec![0.7; 50], vec![5.0], vec![0.7; 50]].concat(), 0.2, 1);
    assert_eq!(frames.iter().filter(|frame| frame.1 < 1.0).count(), 1);
}

#[test]
fn distance_lowers_the_scale_smoothly_and_the_lower_policy_wins() {
    let mut quality =
        AdaptiveQuality::new(BUDGET, Policy::Predictive, Some(DistanceScale { near: 1.0, far: 5.0, floor: 0.4 }));
    let mut settle = |distance| {
        let changes: Vec<_> = (0..100).filter_map(|_| quality.approach(distance)).collect();
        assert!(changes.iter().all(|change| (change.after.scale - change.before.scale).abs() < 0.021));
        (quality.setting().scale * 100.0).round()
    };
    assert_eq!([f64::INFINITY, 5.0, 0.0, 1.0, 3.0].map(&mut settle), [100.0, 100.0, 40.0, 40.0, 70.0]);
    assert_eq!(quality.observe(BUDGET / 5, 0.7), None);
    assert_eq!(quality.observe(BUDGET * 4, 0.7).unwrap().after.scale, 0.5);
}

#[test]
fn the_distance_is_to_the_surface_ahead_or_to_a_target_in_view() {
    let scene = scene_of([(shapes::quad(), unlit([1.0; 4]), at(0.0, 0.0, 0.0))]);
    let camera = front(1.0);
    let distance = |camera: &Camera, target| DistanceScale::distance(&scene, camera, 1.0, target);
    assert!((1.0..1.05).contains(&distance(&camera, None)));
    assert_eq!(distance(&Camera { target: DVec3::Z * 2.0, ..camera }, None), f64::INFINITY);
    let targets = [DVec3::new(3.0, 0.0, -3.0), DVec3::new(5.0, 0.0, -3.0), DVec3::Z * 2.0];
    assert_eq!(targets.map(|target| distance(&camera, Some(target))), [5.0, f64::INFINITY, f64::INFINITY]);
}
