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

/// Has the allocator keep one upload's render targets for the next. To take them from the kernel again, page by page,
/// is a tenth of a small job on lavapipe.
pub fn keep_freed_memory() {
    #[cfg(target_env = "gnu")]
    {
        /// The most that glibc allows.
        const LARGEST_KEPT_BLOCK: libc::c_int = 32 << 20;
        const KEPT_BYTES: libc::c_int = 128 << 20;
        // SAFETY: both only set a limit of the allocator, under its lock.
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, LARGEST_KEPT_BLOCK);
            libc::mallopt(libc::M_TRIM_THRESHOLD, KEPT_BYTES);
        }
    }
}
