//! `belvedere serve`.

use std::path::PathBuf;

use belvedere::panotree::Server;
use belvedere::renderer::Validation;
use belvedere::{Machine, Viewfinder, scene};
use clap::Args;

use crate::console::{self, note};
use crate::flags::SceneFlags;
use crate::process::CommandResult;

#[derive(Args)]
#[command(mut_arg("format", |format| format.hide(true)))]
pub struct Serve {
    /// A glTF, FBX, USD, COLLADA, OBJ, PLY, STL, 3MF, STEP, voxel or splat file, or an archive with one
    scene: PathBuf,
    /// Where to listen. Anyone who can reach it can see the scene and stop the server
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:8080")]
    listen: String,
    /// A name that clients may call this machine, besides localhost and its addresses; may be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,
    #[command(flatten)]
    setup: SceneFlags,
}

pub fn run(arguments: Serve, validation: &Validation) -> CommandResult {
    let SceneFlags { mode, loading, look, hardware } = arguments.setup;
    let server = Server::bind(&arguments.listen, &arguments.allow_host)?;
    let scene = scene::load(&arguments.scene, &loading.options())?;
    let machine = Machine::open(&hardware.options(validation))?;
    let viewfinder = Viewfinder::new(&machine, &scene, mode, &look.options())?;
    console::warnings(&viewfinder.warnings);
    note(format_args!("renderer: {}", viewfinder.describe()));
    server.run(&viewfinder, |address| drop(console::result(format_args!("http://{address}"))))?;
    Ok(None)
}
