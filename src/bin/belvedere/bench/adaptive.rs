//! One path, flown with each policy of adaptive quality.

use std::path::Path;
use std::time::Duration;

use belvedere::internals::{OutputFolder, PATH_RATE, opening_camera};
use belvedere::renderer::{AdaptiveQuality, DistanceScale, FrameReport, Frames, Policy, SceneFrame};
use belvedere::scene::Camera;
use belvedere::search::Walk;
use belvedere::{Error, Mode, Size, Viewfinder};
use glam::DVec3;
use plotters::style::{BLACK, RGBColor};

use super::Report;
use super::plot::{BLUE, Chart, Figure, GREEN, GREY, Line, ORANGE, PURPLE};
use super::render::setting;
use super::report::Measurement;
use super::timing::percentile;

/// How much of [`adaptive`] to run.
#[derive(Clone, Copy, Debug)]
pub struct AdaptiveWorkload {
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
pub fn adaptive(viewfinder: &Viewfinder, workload: AdaptiveWorkload, folder: &Path) -> Result<Report, Error> {
    let mut folder = OutputFolder::open(folder, ["adaptive.svg".into(), "adaptive.csv".into()])?;
    let scene = viewfinder.scene;
    let size = workload.size.pixels();
    let path = path(viewfinder, workload.frames);
    let mut frames = Frames::new(&viewfinder.renderer, scene, size, 1, None)?;
    // The controllers take turns, a second of the path at a time, so that a busy machine slows all alike. As in a
    // window, a controller hears of a frame only after the next has begun.
    let mut fly = |cameras: &[Camera], controllers: &mut [AdaptiveQuality]| {
        let mut flights = vec![Vec::<FrameReport>::new(); controllers.len()];
        for stretch in cameras.chunks(PATH_RATE as usize) {
            for (quality, flight) in controllers.iter_mut().zip(&mut flights) {
                for camera in stretch {
                    quality.approach(DistanceScale::distance(scene, camera, workload.size.aspect(), None));
                    let scale = quality.setting().scale;
                    let exposure = viewfinder.renderer.look().exposure;
                    let scene_frame = SceneFrame { scene, cameras: &[*camera], scale, exposure, far: None };
                    let (_, report) = frames.capture(size, scene_frame)?;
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
    let budget = workload.budget.unwrap_or(Duration::from_secs_f64(0.9 * full / 1e3));
    let distances = path.iter().map(|camera| DistanceScale::distance(scene, camera, workload.size.aspect(), None));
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
    let svg = plot(&names, &times, &scales, budget);
    folder.replace("bench", &[("adaptive.svg".into(), svg.into()), ("adaptive.csv".into(), table.into())])?;
    let own = [("frames", format!("{} at {}", path.len(), workload.size)), ("budget", format!("{budget:.2} ms"))];
    Ok(Report::new("adaptive", &[setting(viewfinder), own.into()].concat(), results))
}

/// Each policy's frame times in milliseconds, and its scales, as SVG.
fn plot(names: &[&str], times: &[Vec<f64>], scales: &[Vec<f64>], budget: f64) -> String {
    const COLORS: [RGBColor; 5] = [GREY, BLUE, ORANGE, GREEN, PURPLE];

    let frames = times[0].len() as f64;
    let chart = |title: &str, series: &[Vec<f64>], top: f64| {
        let line = |(values, color): (&Vec<f64>, RGBColor)| {
            let points = values.iter().enumerate().map(|(frame, &value)| (frame as f64, value)).collect();
            Line { points, color, is_dashed: false }
        };
        let lines = series.iter().zip(COLORS).map(line).collect();
        Chart { title: title.into(), x: 0.0..frames, is_x_logarithmic: false, y: 0.0..top, lines }
    };
    let mut time_chart = chart("Time of each frame in ms, and the budget", times, 2.5 * budget);
    time_chart.lines.push(Line { points: vec![(0.0, budget), (frames, budget)], color: BLACK, is_dashed: true });

    Figure {
        legend: names.iter().map(|&name| name.into()).zip(COLORS).collect(),
        charts: vec![time_chart, chart("Scale of each frame", scales, 1.0)],
        columns: 1,
        chart_size: [900, 280],
    }
    .to_svg()
}
