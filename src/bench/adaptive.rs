//! One path, flown with each policy of adaptive quality.

use std::path::Path;
use std::time::Duration;

use glam::DVec3;

use super::chart::{Panel, chart};
use super::render::setting;
use super::{Measurement, Report, percentile};
use crate::output::Folder;
use crate::renderer::{AdaptiveQuality, DistanceScale, FrameReport, Frames, Policy, Scenery};
use crate::scene::Camera;
use crate::search::Walk;
use crate::viewer::{PATH_RATE, opening_camera};
use crate::{Error, Mode, Size, Viewfinder};

/// How much of [`adaptive`] to run.
#[derive(Clone, Copy, Debug)]
pub struct AdaptiveEffort {
    /// The frames' size.
    pub size: Size,
    /// The length of the path.
    pub frames: usize,
    /// By default, 90% of the median frame at full scale.
    pub budget: Option<Duration>,
}

/// A run through a world, or else a spiral in and out round the whole.
pub fn path(viewfinder: &Viewfinder, frames: usize) -> Vec<Camera> {
    if let Some(walk) = (viewfinder.mode == Mode::World).then(|| Walk::new(viewfinder.scene)).flatten() {
        return walk.path(0, 4.0, frames, PATH_RATE);
    }
    let start = opening_camera(viewfinder.scene, Mode::Object, 1.0);
    let camera = |frame: usize| {
        let time = frame as f64 / PATH_RATE;
        let arm = DVec3::rotate_y(start.position - start.target, 0.6 * time) * (0.7 + 0.3 * time.cos());
        Camera { position: start.target + arm, ..start }
    };
    (0..frames).map(camera).collect()
}

/// Flies a fixed path with each policy, and writes adaptive.svg and adaptive.csv into `folder`.
pub fn adaptive(viewfinder: &Viewfinder, effort: AdaptiveEffort, folder: &Path) -> Result<Report, Error> {
    let mut folder = Folder::open(folder, ["adaptive.svg".into(), "adaptive.csv".into()])?;
    let scene = viewfinder.scene;
    let size = effort.size.pixels();
    let path = path(viewfinder, effort.frames);
    let mut frames = Frames::new(&viewfinder.renderer, scene, size, 1, None)?;
    // The controllers take turns, a second of the path at a time, so that a busy machine slows all alike. As in a
    // window, a controller hears of a frame only after the next has begun.
    let mut fly = |cameras: &[Camera], controllers: &mut [AdaptiveQuality]| {
        let mut flights = vec![Vec::<FrameReport>::new(); controllers.len()];
        for stretch in cameras.chunks(PATH_RATE as usize) {
            for (quality, flight) in controllers.iter_mut().zip(&mut flights) {
                for camera in stretch {
                    quality.approach(DistanceScale::distance(scene, camera, effort.size.aspect(), None));
                    let scale = quality.setting().scale;
                    let exposure = viewfinder.renderer.look().exposure;
                    let scenery = Scenery { scene, cameras: &[*camera], scale, exposure, far: None };
                    let (_, report) = frames.capture(size, scenery)?;
                    flight.last().inspect(|late| _ = quality.observe(late.time, late.scale));
                    flight.push(report);
                }
            }
        }
        Ok::<_, Error>(flights)
    };
    let milliseconds =
        |flight: &[FrameReport]| Vec::from_iter(flight.iter().map(|report| report.time.as_secs_f64() * 1e3));

    // The rehearsal also makes the pipelines.
    let rehearsal = fly(&path, &mut [AdaptiveQuality::new(Duration::MAX, Policy::Fixed, None)])?;
    let full = percentile(milliseconds(&rehearsal[0]), 0.5);
    if full == 0.0 {
        return Err(Error::Usage("this device has no timestamps to adapt by; choose another".into()));
    }
    let budget = effort.budget.unwrap_or(Duration::from_secs_f64(0.9 * full / 1e3));
    let distances = path.iter().map(|camera| DistanceScale::distance(scene, camera, effort.size.aspect(), None));
    let far = percentile(distances.collect(), 0.5).min(scene.subject().radius() * 2.0);
    let distance_scale = Some(DistanceScale { near: far / 4.0, far, floor: DistanceScale::FLOOR });
    let policies = [
        ("full resolution", Policy::Fixed, None),
        ("baseline", Policy::Baseline, None),
        ("default", Policy::Predictive, None),
        ("distance", Policy::Fixed, distance_scale),
        ("default and distance", Policy::Predictive, distance_scale),
    ];
    let flights = fly(
        &path,
        &mut policies.map(|(_, policy, distance_scale)| AdaptiveQuality::new(budget, policy, distance_scale)),
    )?;

    let names = policies.map(|policy| policy.0);
    let budget = budget.as_secs_f64() * 1e3;
    let times: Vec<Vec<f64>> = flights.iter().map(|flight| milliseconds(flight)).collect();
    let scales: Vec<Vec<f64>> =
        flights.iter().map(|flight| flight.iter().map(|report| report.scale).collect()).collect();
    let mut results = Vec::new();
    let mut table = String::from("policy,frame,milliseconds,scale\n");
    for ((name, times), scales) in names.iter().zip(&times).zip(&scales) {
        let count = times.len() as f64;
        let within = times.iter().filter(|&&time| time <= budget).count();
        let result = Measurement::new(*name, "% of frames within budget", vec![100.0 * within as f64 / count])
            .with("mean scale", scales.iter().sum::<f64>() / count)
            .with("median frame, ms", percentile(times.clone(), 0.5))
            .with("changes of scale", scales.windows(2).filter(|pair| pair[0] != pair[1]).count() as f64);
        results.push(result);
        table.extend(
            times
                .iter()
                .zip(scales)
                .enumerate()
                .map(|(frame, (time, scale))| format!("{name},{frame},{time:.3},{scale:.3}\n")),
        );
    }
    let panels = [
        Panel { title: "Frame time in ms, and the budget", lines: times, top: 2.5 * budget, mark: Some(budget) },
        Panel { title: "Scale", lines: scales, top: 1.0, mark: None },
    ];
    folder.replace(
        "bench",
        &[("adaptive.svg".into(), chart(&names, &panels).into()), ("adaptive.csv".into(), table.into())],
    )?;
    let own = [("frames", format!("{} at {}", path.len(), effort.size)), ("budget", format!("{budget:.2} ms"))];
    Ok(Report::new("adaptive", &[setting(viewfinder), own.into()].concat(), results))
}
