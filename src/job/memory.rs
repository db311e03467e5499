//! How much memory a process has, from /proc.

/// The value on the line `key` of a file in /proc.
pub fn proc_field(path: &str, key: &str) -> Option<String> {
    let text = std::fs::read_to_string(path).ok()?;
    text.lines().find_map(|line| Some(line.strip_prefix(key)?.trim_start().strip_prefix(':')?.trim().into()))
}

/// The same in bytes, where it is a size.
pub fn proc_bytes(path: &str, key: &str) -> Option<u64> {
    Some(proc_field(path, key)?.strip_suffix(" kB")?.parse::<u64>().ok()? << 10)
}

/// In bytes, the line `key` of the status of `process`: a number, or `self`.
pub fn of_process(process: &str, key: &str) -> Option<u64> {
    proc_bytes(&format!("/proc/{process}/status"), key)
}
