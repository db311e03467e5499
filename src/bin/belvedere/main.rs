//! The `belvedere` command.

mod allocator;
mod arguments;
mod bench;
mod check;
mod commands;
mod console;
mod flags;
mod image_error;
mod process;
mod signals;
mod trace;
mod values;

use std::process::ExitCode;

use belvedere::ErrorKind;
use belvedere::renderer::Validation;
use clap::Parser;

use crate::arguments::Arguments;
use crate::console::note;

const CUDA_QUEUES: &str = "CUDA_DEVICE_MAX_CONNECTIONS";

#[global_allocator]
static ALLOCATOR: allocator::ExitOnFailure = allocator::ExitOnFailure;

fn main() -> ExitCode {
    if std::env::var_os("NODEVICE_SELECT").is_none() {
        // Mesa's device-select layer connects to the display to order the devices, and complains where there is none.
        // We choose our own.
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    // The scorer frees a few megabytes after each tile. glibc would hand them to the kernel, and fault them in again.
    #[cfg(target_env = "gnu")]
    // SAFETY: both settings take any size up to 32 MiB.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 8 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 32 << 20);
    }
    let arguments = Arguments::parse();
    if arguments.has_one_job_at_a_time() && std::env::var_os(CUDA_QUEUES).is_none() {
        // Each of CUDA's eight queues to the GPU takes time to make and to free, and one job needs only one.
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var(CUDA_QUEUES, "1") };
    }
    run(arguments)
}

fn run(arguments: Arguments) -> ExitCode {
    let validation = Validation::default();
    let trace = arguments
        .trace
        .as_deref()
        .filter(|_| std::env::var_os(commands::batch::WORKER).is_none())
        .map(trace::start)
        .transpose();
    let outcome = trace.and_then(|_guard| {
        let _span = tracing::info_span!("belvedere").entered();
        arguments.command.run(&validation)
    });
    let mut failure = outcome.unwrap_or_else(|error| {
        note(format_args!("error: {error}"));
        Some(error.kind())
    });
    for message in validation.messages() {
        note(format_args!("validation: {message}"));
        failure = Some(ErrorKind::Machine);
    }
    failure.map_or(ExitCode::SUCCESS, |kind| ExitCode::from(kind as u8))
}
