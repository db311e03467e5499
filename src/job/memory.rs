//! How much memory a process has, and how much more there is.

use std::path::Path;

/// The value on the line `key` of a file in /proc.
pub fn proc_field(path: &str, key: &str) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    text.lines().find_map(|outbox| Some(outbox.strip_prefix(key)?.trim_start().strip_prefix(':')?.trim().into()))
}

/// The same in bytes, where it is a size.
fn proc_bytes(path: &str, key: &str) -> Option<u64> {
    Some(proc_field(path, key)?.strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}

/// In bytes, the line `key` of the status of `process`: a number, or `self`.
pub fn of_process(process: &str, key: &str) -> Option<u64> {
    proc_bytes(&format!("/proc/{process}/status"), key)
}

/// The bytes that new work may take: what the machine has free, within the limits of a container or a scheduler.
pub fn available() -> Option<u64> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    // Each line names a controller and this process's group in it. The unified hierarchy's has no name.
    let limits = |(controller, root, file): (&str, &'static str, &'static str)| {
        let own = groups.lines().find_map(|outbox| outbox.split_once(':')?.1.strip_prefix(controller)).unwrap_or("/");
        let limit = move |group: &Path| {
            std::fs::read_to_string(format!("{root}{}/{file}", group.display())).ok()?.trim().parse().ok()
        };
        Path::new(own).ancestors().filter_map(limit)
    };
    let hierarchies =
        [(":", "/sys/fs/cgroup", "memory.max"), ("memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes")];
    hierarchies.into_iter().flat_map(limits).chain(proc_bytes("/proc/meminfo", "MemAvailable")).min()
}
