//! `belvedere stream`, and its benchmark.

use std::path::PathBuf;

use belvedere::renderer::{Backend, Validation};
use belvedere::stream::parts::Token;
use belvedere::stream::{self, PlayOptions, ServeOptions};
use belvedere::{Error, LookOptions, Machine, Mode, ShootOptions, Size, Stop, Viewfinder};
use clap::{Args, Subcommand, value_parser};

use super::view::{View, with_viewer_events};
use crate::bench::{self, StreamWorkload};
use crate::console::{self, json, note};
use crate::flags::{HardwareFlags, SceneFlags};
use crate::process::CommandResult;
use crate::values;

#[derive(Subcommand)]
pub enum Stream {
    /// Render the far part of a scene for clients
    Serve(Box<Serve>),
    /// Draw the near part, in the viewer's window or along a recorded path
    Play(Box<Play>),
}

#[derive(Args)]
#[command(mut_arg("format", |format| format.hide(true)), mut_arg("backend", |backend| backend.hide(true)))]
pub struct Serve {
    /// A glTF, FBX, USD, COLLADA, OBJ, PLY, STL, 3MF, STEP, voxel or splat file, or an archive with one
    scene: PathBuf,
    /// The UDP address to listen on. Any but loopback needs a token
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:4850")]
    listen: String,
    #[command(flatten)]
    secret: Secret,
    /// The most clients at a time
    #[arg(long, value_name = "N", default_value_t = 64, value_parser = value_parser!(u32).range(1..=4096))]
    clients: u32,
    /// Memory for the tiles that all clients share
    #[arg(long, value_name = "SIZE", default_value = "1GiB", value_parser = values::bytes)]
    cache: u64,
    #[command(flatten)]
    setup: SceneFlags,
}

#[derive(Args)]
#[command(mut_arg("backend", |backend| backend.hide(true)), mut_arg("exposure", |exposure| exposure.help("For saved shots; the server sets that of the stream")))]
pub struct Play {
    /// The server's, such as 127.0.0.1:4850
    address: String,
    #[command(flatten)]
    secret: Secret,
    /// Open no window: follow these cameras at --fps (30), print a JSON line for each, and write the frames into any -o
    #[arg(long, value_name = "FILE", conflicts_with_all = ["shots", "record"])]
    path: Option<PathBuf>,
    /// The most triangles to draw in a frame [default: what half a frame allows, by timing a few]
    #[arg(long, value_name = "N")]
    triangles: Option<usize>,
    /// Memory for tiles
    #[arg(long, value_name = "SIZE", default_value = "256MiB", value_parser = values::bytes)]
    cache: u64,
    #[command(flatten)]
    view: View,
}

#[derive(Args)]
struct Secret {
    /// A file with 32 or more random characters, the same on both sides
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

impl Secret {
    fn token(&self) -> Result<Token, Error> {
        self.token_file.as_deref().map_or(Ok(Token::default()), stream::read_token)
    }
}

#[derive(Args)]
pub struct Bench {
    /// A world's file, or a generated one
    #[arg(default_value = "forest")]
    scene: PathBuf,
    /// The length of each path
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = value_parser!(u32).range(1..=120))]
    seconds: u32,
    /// The frames' size, with even sides
    #[arg(long, value_name = "WxH", default_value = "640x360")]
    size: Size,
    /// The most triangles that the client draws [default: half of the heaviest local frame's, up to 100000]
    #[arg(long, value_name = "N")]
    triangles: Option<usize>,
    /// Write each scheme's worst frame into this folder, beside the local one
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    #[command(flatten)]
    hardware: HardwareFlags,
}

pub fn run(arguments: Stream, validation: &Validation) -> CommandResult {
    match arguments {
        Stream::Serve(arguments) => serve(*arguments, validation),
        Stream::Play(arguments) => play(*arguments, validation),
    }
}

fn serve(Serve { scene, listen, secret, clients, cache, setup }: Serve, validation: &Validation) -> CommandResult {
    let SceneFlags { mode, loading, look, hardware } = setup;
    let load = loading.options();
    let machine = hardware.options(validation);
    let look = look.options();
    let shoot = ShootOptions { load, machine, mode, look, ..ShootOptions::default() };
    let max_clients = clients as usize;
    let memory = cache as usize;
    let options = ServeOptions { shoot, listen, token: secret.token()?, max_clients, memory, stop: Stop::default() };
    stream::serve(&scene, &options, |address, viewfinder| {
        crate::signals::finish_on_signal(&options.stop);
        console::warnings(&viewfinder.warnings);
        note(format_args!("renderer: {}", viewfinder.describe()));
        drop(console::result(address));
    })?;
    Ok(None)
}

fn play(Play { address, secret, path, triangles, cache, view }: Play, validation: &Validation) -> CommandResult {
    let options = PlayOptions { address, token: secret.token()?, triangles, memory: cache as usize };
    let folder = view.output.clone();
    let (scene, view) = view.options(validation)?;
    let Some(path) = path else {
        return with_viewer_events(&view, |notify| stream::play(&scene, &options, &view, notify));
    };
    console::warnings(&stream::replay(&scene, &options, &view, (&path, folder.as_deref()), &mut |frame| {
        drop(console::result(json(&frame)))
    })?);
    Ok(None)
}

pub fn run_bench(arguments: &Bench, as_json: bool, has_baseline: bool, validation: &Validation) -> CommandResult {
    if has_baseline {
        return Err(Error::Usage("`bench stream` compares its schemes in one run; drop --baseline".into()));
    }
    let scene = bench::scene(&arguments.scene)?;
    let machine = Machine::open(&arguments.hardware.options(validation))?;
    let look = LookOptions { backend: Some(Backend::Raster), ..LookOptions::default() };
    let viewfinder = Viewfinder::new(&machine, &scene, Some(Mode::World), &look)?;
    let workload = StreamWorkload { seconds: arguments.seconds, size: arguments.size, triangles: arguments.triangles };
    let report = bench::stream(&viewfinder, workload, arguments.output.as_deref(), &mut |step| note(step))?;
    console::result(if as_json { json(&report) } else { report.to_string() }).map(|()| None)
}
