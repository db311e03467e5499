//! How much memory there is for more workers.

use std::path::Path;

use crate::job::memory::proc_bytes;

/// The bytes that new work may take: what the machine has free, within the limits of a container or a scheduler.
pub fn available() -> Option<u64> {
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    // Each line names a controller and this process's group in it. The unified hierarchy's has no name.
    let limits = |(controller, root, file): (&str, &'static str, &'static str)| {
        let own = groups.lines().find_map(|line| line.split_once(':')?.1.strip_prefix(controller)).unwrap_or("/");
        let limit = move |group: &Path| {
            std::fs::read_to_string(format!("{root}{}/{file}", group.display())).ok()?.trim().parse().ok()
        };
        Path::new(own).ancestors().filter_map(limit)
    };
    let hierarchies =
        [(":", "/sys/fs/cgroup", "memory.max"), ("memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes")];
    hierarchies.into_iter().flat_map(limits).chain(proc_bytes("/proc/meminfo", "MemAvailable")).min()
}
