//! How a command ends, and how it starts another.

use belvedere::{Error, ErrorKind};

/// A command that has printed its own complaints says so with the kind of its failure.
pub type CommandResult = Result<Option<ErrorKind>, Error>;

/// This program again, with no arguments.
pub fn this_program() -> std::process::Command {
    // This path leads to the running program even after an upgrade has replaced its file.
    let mut command = std::process::Command::new("/proc/self/exe");
    std::os::unix::process::CommandExt::arg0(&mut command, std::env::args_os().next().unwrap_or_default());
    command
}
