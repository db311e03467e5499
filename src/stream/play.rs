//! The client's side, in the viewer's window or along a recorded path.

use std::path::Path;
use std::time::{Duration, Instant};

use belvedere_stream::{Client, ClientOptions, Player, StreamingMode, Token};
use glam::DVec3;
use serde::Serialize;

use super::setup::{identity, rasterised, resolve};
use crate::output::camera_list::{self, PATH_RATE};
use crate::output::folder::OutputFolder;
use crate::output::names::numbered_names;
use crate::renderer::{Exposure, Far, Frames, SceneFrame};
use crate::scene::{self, Camera, Warning};
use crate::search_loop::ray_cameras::opening_camera;
use crate::viewer::far_source::FarSource;
use crate::viewer::{self, stereo};
use crate::{Error, Machine, Mode, Size, ViewOptions, ViewerEvent, Viewfinder};

/// The share of a frame that triangles may take. Pixels get the rest.
const TRIANGLE_SHARE: f64 = 0.5;

/// How long a path waits for its first view to arrive.
const JOIN_TIMEOUT: Duration = Duration::from_secs(10);

/// What [`play`] and [`replay`] can be told, besides what the viewer can.
#[derive(Clone, Debug)]
pub struct PlayOptions {
    /// The server's host and port.
    pub address: String,
    /// The server's.
    pub token: Token,
    /// The most to draw in a frame. By default, a few frames are timed.
    pub triangles: Option<usize>,
    /// The most bytes of tiles to keep.
    pub memory: usize,
}

/// How many triangles the device draws in its share of a frame, from a few tiny frames in which pixels cost little.
fn calibrate(viewfinder: &Viewfinder, rate: f64) -> Result<usize, Error> {
    const SIZE: [u32; 2] = [256, 72];
    let scene = viewfinder.scene;
    let mut cheapest = f64::INFINITY;
    // With two eyes there is no occlusion culling, so the count is that of the pass.
    let mut frames = Frames::new(&viewfinder.renderer, scene, SIZE, 2, None)?;
    let camera = opening_camera(scene, Mode::Object, 1.0);
    for turn in [0.0, 0.0, 2.0, 4.0] {
        let position = camera.target + DVec3::rotate_y(camera.position - camera.target, turn) * 0.5;
        let cameras = &[Camera { position, ..camera }; 2];
        let start = Instant::now();
        let (_, report) =
            frames.capture(SIZE, SceneFrame { scene, cameras, scale: 1.0, exposure: Exposure::Auto, far: None })?;
        let time = if report.time.is_zero() { start.elapsed() } else { report.time };
        cheapest = cheapest.min(time.as_secs_f64() / report.draw_stats.primitives.max(1) as f64);
    }
    Ok((TRIANGLE_SHARE / rate / cheapest) as usize)
}

fn connect(
    path: &Path,
    viewfinder: &Viewfinder,
    options: &PlayOptions,
    view: &ViewOptions,
    rate: f64,
) -> Result<Player, Error> {
    let triangles = options.triangles.map_or_else(|| calibrate(viewfinder, rate), Ok)? / (1 + usize::from(view.stereo));
    let client = Client::new(
        viewfinder.scene,
        ClientOptions { memory: options.memory, ..ClientOptions::new(StreamingMode::Split, triangles) },
    );
    Ok(Player::connect(resolve(&options.address)?, &options.token, identity(path, viewfinder, &view.shoot), client)?)
}

impl FarSource for Player {
    fn follow(&mut self, camera: &Camera, size: [u32; 2]) -> bool {
        Player::follow(self, camera, size)
    }

    fn far(&self) -> Far<'_> {
        self.client().far()
    }

    fn exposure(&self) -> f32 {
        Player::exposure(self)
    }

    fn status(&self) -> String {
        match self.connection_error() {
            Some(error) => format!("reconnecting: {error}"),
            None => format!(
                "streaming all that is over {:.1} units away | {} MiB held",
                self.far().radius,
                self.client().memory() >> 20
            ),
        }
    }
}

/// [`crate::view`], with the far part from a server.
pub fn play(
    path: &Path,
    options: &PlayOptions,
    view: &ViewOptions,
    notify: &mut dyn FnMut(ViewerEvent),
) -> Result<(), Error> {
    resolve(&options.address)?;
    let mut view = view.clone();
    view.shoot.look = rasterised(&view.shoot.look)?;
    viewer::run(
        path,
        &view,
        Some(&|viewfinder, rate| Ok(Box::new(connect(path, viewfinder, options, &view, rate)?))),
        notify,
    )
}

/// What [`replay`] says of each frame.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct ReplayedFrame {
    /// Its place in the path, from 0.
    pub frame: usize,
    /// When it was done, from the start.
    pub seconds: f64,
    /// What it cost the client.
    pub milliseconds: f64,
    /// Whether there was a connection.
    pub connected: bool,
    /// Whether the cache had all that it needed.
    pub hit: bool,
}

/// Plays the file of `cameras` with no window, 30 to the second or as fast as it can, and skips none. With a `folder`,
/// it writes each frame there. Returns the scene's warnings.
pub fn replay(
    path: &Path,
    options: &PlayOptions,
    view: &ViewOptions,
    (cameras, folder): (&Path, Option<&Path>),
    report: &mut dyn FnMut(ReplayedFrame),
) -> Result<Vec<Warning>, Error> {
    view.check()?;
    resolve(&options.address)?;
    let shoot = &view.shoot;
    let list = camera_list::read(cameras, None)?;
    let formats = shoot.formats();
    let names = || numbered_names(0..list.cameras.len(), &formats);
    let mut folder = folder.map(|folder| OutputFolder::open(folder, names())).transpose()?;
    let scene = &scene::load(path, &shoot.load)?;
    let cameras = list.cameras_in(scene);
    let machine = Machine::open(&shoot.machine)?;
    let viewfinder = Viewfinder::new(&machine, scene, shoot.mode, &rasterised(&shoot.look)?)?;
    let rate = view.rate.unwrap_or(PATH_RATE);
    let size = view.window.or(shoot.sizes.first().copied()).unwrap_or(Size([640, 360])).pixels();
    let eyes = 1 + u32::from(view.stereo);
    let mut frames = Frames::new(&viewfinder.renderer, scene, size, eyes, None)?;
    let mut player = connect(path, &viewfinder, options, view, rate)?;
    let joined = Instant::now();
    while !player.client().is_hit() && joined.elapsed() < JOIN_TIMEOUT {
        player.follow(&cameras[0], Frames::eye_size(size, eyes));
        std::thread::sleep(Duration::from_millis(10));
    }
    // An earlier and longer run's frames would pass for the end of this one.
    folder.iter_mut().try_for_each(|folder| folder.replace("play", &[]))?;
    let start = Instant::now();
    for (frame, camera) in cameras.iter().enumerate() {
        std::thread::sleep(Duration::from_secs_f64(frame as f64 / rate).saturating_sub(start.elapsed()));
        let begun = Instant::now();
        player.follow(camera, Frames::eye_size(size, eyes));
        let cameras = &stereo::eyes(camera, eyes);
        let exposure = Exposure::Fixed(player.exposure());
        let (pixels, _) =
            frames.capture(size, SceneFrame { scene, cameras, scale: 1.0, exposure, far: Some(&player.far()) })?;
        let milliseconds = begun.elapsed().as_secs_f64() * 1e3;
        if let Some(folder) = &mut folder {
            for (name, format) in numbered_names(frame..frame + 1, &formats).zip(&formats) {
                let file =
                    format.encode_with(shoot.compression, pixels, size, crate::renderer::Background::Environment);
                folder.write("play", &name, &file)?;
            }
        }
        let connected = player.connection_error().is_none();
        let hit = player.client().is_hit();
        report(ReplayedFrame { frame, seconds: start.elapsed().as_secs_f64(), milliseconds, connected, hit });
    }
    Ok(viewfinder.warnings)
}
