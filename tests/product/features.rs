//! What an engine builds when it embeds the library.

use std::process::Command;

use crate::common::Run;

/// The crates of windows, servers, command lines and video.
const APPLICATION_CRATES: [&str; 11] =
    ["ash-window", "axum", "clap", "hyper", "indicatif", "muxide", "openh264", "plotters", "rav1e", "tokio", "winit"];

fn application_crates(arguments: &str) -> Vec<&'static str> {
    let mut command = Command::new(env!("CARGO"));
    command.args(["tree", "--locked", "--edges", "normal", "--prefix", "none"]).args(arguments.split(' '));
    let tree = Run::of(command.current_dir(env!("CARGO_MANIFEST_DIR"))).ok().out;
    let is_built = |name: &&str| tree.lines().any(|line| line.split(' ').next() == Some(name));
    APPLICATION_CRATES.into_iter().filter(is_built).collect()
}

#[test]
fn only_the_default_features_build_a_window_a_server_or_a_command_line() {
    assert_eq!(application_crates("-p belvedere"), APPLICATION_CRATES);
    assert_eq!(application_crates("-p belvedere --no-default-features"), [""; 0]);
    assert_eq!(application_crates("-p belvedere-capi"), [""; 0]);
}
