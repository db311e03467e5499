//! The figures of `bench stream` that need no comparison of pictures.

use std::time::Instant;

use belvedere::Error;
use belvedere::internals::PATH_RATE;
use belvedere::renderer::pass::Cut;
use belvedere::scene::{Camera, Instance, RayQuery, Scene, visibility};
use belvedere::search::Walk;
use belvedere::stream::parts::{CameraPredictor, Client, ClientOptions, ServerRenderer};
use glam::{DAffine3, DVec3};

use super::frames::{FrameCapture, over_budget};
use super::link::LINKS;
use super::path_run::{PathRun, SPEEDS};
use super::report::Figures;
use super::simulated_client::SimulatedClient;
use crate::bench::timing::percentile;

const CLIENTS: u64 = 8;
/// Places at which the cutoff is checked.
const PLACES: usize = 2000;

/// How often the pass is over the budget, at random places over any floor and in random directions.
pub fn cutoff(scene: &Scene, walk: &Walk, options: ClientOptions, size: [u32; 2]) -> Figures {
    let subject = scene.subject();
    let mut client = Client::new(scene, options);
    let place = |index: u32| {
        // Roberts's sequence, which covers any number of axes evenly.
        let [x, z, yaw, pitch] =
            [1, 2, 3, 4].map(|axis| (f64::from(index) / 1.167_303_978_261_419_f64.powi(axis)).fract());
        let top =
            subject.min + subject.size() * DVec3::new(x, f64::from(index % 7 + 1) / 7.0, z) + DVec3::Y * walk.metre;
        let position = top + DVec3::Y * (1.6 * walk.metre - scene.cast(top, DVec3::NEG_Y, f64::INFINITY)?.distance);
        let gaze = DVec3::new(0.0, pitch * 0.8 - 0.5, 1.0).rotate_y(yaw * std::f64::consts::TAU);
        Some(Camera::looking_at(position, position + gaze * walk.metre, 60.0))
    };
    let cameras = (0..20 * PLACES as u32).filter_map(place).take(PLACES);
    let (views, radii): (Vec<_>, Vec<_>) = (cameras.map(|camera| (camera, client.cutoff(&camera, size))))
        .map(|(camera, cube)| ((camera, Cut::Near(cube)), cube.size().x / 2.0 / walk.metre))
        .unzip();
    if views.is_empty() {
        return Figures::new();
    }
    Figures::from([
        ("places".into(), views.len() as f64),
        ("places over the budget, %".into(), 100.0 * over_budget(scene, size, &views, options.triangles)),
        ("median radius, m".into(), percentile(radii, 0.5)),
    ])
}

pub fn predictor(runs: &[PathRun], metre: f64) -> Figures {
    let mut figures = Figures::new();
    for ahead in [3, 8, 15] {
        let mut errors = Vec::new();
        for PathRun { cameras, .. } in runs {
            let mut predictor = CameraPredictor::default();
            for (frame, (now, then)) in cameras.iter().zip(&cameras[ahead..]).enumerate() {
                predictor.observe(frame as f64 / PATH_RATE, now);
                let guess = predictor.predict(ahead as f64 / PATH_RATE).unwrap_or(*now);
                let error = |guess: Camera| {
                    [
                        guess.position.distance(then.position) / metre,
                        guess.forward().angle_between(then.forward()).to_degrees(),
                    ]
                };
                errors.push([error(guess), error(*now)].concat());
            }
        }
        for (index, name) in
            ["Kalman, m", "Kalman, degrees", "no movement, m", "no movement, degrees"].into_iter().enumerate()
        {
            let mean = errors.iter().map(|error| error[index]).sum::<f64>() / errors.len() as f64;
            figures.insert(format!("{:.0} ms ahead: {name}", ahead as f64 * 1e3 / PATH_RATE), mean);
        }
    }
    figures
}

/// The server's work for clients that walk for `seconds`, each from a place of its own. No client asks for a tile
/// twice, so alone it would have had every one of its tiles rendered, at the cost that the first client's have alone.
pub fn sharing(
    capture: &FrameCapture,
    [mut alone, mut shared]: [ServerRenderer; 2],
    walk: &Walk,
    options: ClientOptions,
    seconds: usize,
) -> Result<Figures, Error> {
    const RATE: usize = 10;
    const HEAD_START: usize = 10 * RATE;
    let path = |seed| walk.path(seed, SPEEDS[0].1, HEAD_START + seconds * RATE, RATE as f64).split_off(HEAD_START);
    let visit = |seed| (SimulatedClient::new(capture.scene, options, LINKS[0]), path(seed));
    let mut first = visit(0);
    let mut clients = Vec::from_iter((0..CLIENTS).map(visit));
    let mut figures = Figures::new();
    for frame in 0..seconds * RATE {
        let step = |(simulated, path): &mut (SimulatedClient, Vec<Camera>), server: &mut ServerRenderer| {
            simulated.step(server, frame as f64 / RATE as f64, &path[frame], capture.size)
        };
        step(&mut first, &mut alone)?;
        clients.iter_mut().try_for_each(|simulated| step(simulated, &mut shared))?;
        if [seconds * RATE / 4, seconds * RATE].contains(&(frame + 1)) {
            let alone = alone.stats();
            let shared = shared.stats();
            let time = (frame + 1) / RATE;
            let apart = alone.time.as_secs_f64() / alone.requests as f64 * shared.requests as f64;
            figures.insert(
                format!("{time:>3} s: tiles rendered, over those of {CLIENTS} alone"),
                shared.rendered as f64 / shared.requests as f64,
            );
            figures.insert(
                format!("{time:>3} s: server time, over that of {CLIENTS} alone"),
                shared.time.as_secs_f64() / apart,
            );
        }
    }
    Ok(figures)
}

/// The client's frame with a swarm of copies of one small mesh in view, including the time to move them.
pub fn moving(
    capture: &mut FrameCapture,
    server: &mut ServerRenderer,
    options: ClientOptions,
    camera: &Camera,
    metre: f64,
) -> Result<Figures, Error> {
    let meshes = &capture.scene.geometry().meshes;
    let mut figures = Figures::new();
    let usable = (0..).zip(meshes).filter(|(_, mesh)| mesh.bounds.radius().is_normal());
    let Some((index, mesh)) = usable.min_by_key(|(_, mesh)| mesh.index_count.abs_diff(300)) else { return Ok(figures) };
    let mut simulated = SimulatedClient::new(capture.scene, options, LINKS[0]);
    (0..10).try_for_each(|frame| simulated.step(server, f64::from(frame), camera, capture.size))?;
    let place = |object: usize, frame: u32| {
        let turn = object as f64 * 2.4 + f64::from(frame) * 0.1;
        let depth = 2.0 + (object as f64 * 0.618).fract() * 6.0;
        let offset = camera.basis() * DVec3::new(turn.cos() * depth * 0.5, turn.sin() * 0.8, -depth) * metre;
        DAffine3::from_translation(camera.position + offset)
            * DAffine3::from_scale(DVec3::splat(0.15 * metre / mesh.bounds.radius()))
            * DAffine3::from_translation(-mesh.bounds.center())
    };
    for count in [0, 10, 100, 1000] {
        let mut scene = capture.scene.clone();
        let first = capture.scene.instances().len();
        let mut times = Vec::new();
        let object = |object| Instance {
            mask: visibility::CAMERA | visibility::MOVING,
            ..Instance::new(index, place(object, 0))
        };
        scene.edit_instances(|table| (0..count).for_each(|index| _ = table.push(object(index))));
        for frame in 0..9 {
            let start = Instant::now();
            if count > 0 {
                scene.edit_instances(|table| {
                    (0..count).for_each(|index| table.transforms_mut()[first + index] = place(index, frame))
                });
            }
            capture.draw(&scene, camera, Some(&simulated.client.far()))?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        figures.insert(format!("{count:>4} of {} triangles, ms a frame", mesh.index_count / 3), percentile(times, 0.5));
    }
    Ok(figures)
}
