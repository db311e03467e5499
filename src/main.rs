//! The `belvedere` command.

mod cli;

use std::process::ExitCode;

use clap::Parser;

const CUDA_QUEUES: &str = "CUDA_DEVICE_MAX_CONNECTIONS";

#[global_allocator]
static ALLOCATOR: cli::ExitOnFailure = cli::ExitOnFailure;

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
    let arguments = cli::Arguments::parse();
    if arguments.has_one_job_at_a_time() && std::env::var_os(CUDA_QUEUES).is_none() {
        // Each of CUDA's eight queues to the card takes time to make and to free, and one job needs only one.
        // SAFETY: no other thread exists yet.
        unsafe { std::env::set_var(CUDA_QUEUES, "1") };
    }
    cli::run(arguments)
}
