//! A worker process as its supervisor sees it, which watches its time and its memory.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use super::protocol::{Reply, Request};
use crate::job::memory;

/// How often a worker's memory is looked at.
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Why no reply came.
pub enum NoReply {
    Timeout,
    OverMemory,
    /// With its exit status.
    Died(String),
    /// The run is ending.
    Cancelled,
}

/// Killed when it is dropped. It also ends by itself when its input does, so it never outlives its supervisor.
pub struct WorkerProcess {
    child: Child,
    replies: Receiver<Reply>,
}

impl WorkerProcess {
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        // In a group of its own, it does not get the terminal's Ctrl-C.
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn()?;
        // If the machine runs out of memory first, the kernel should take the worker.
        let _ = std::fs::write(format!("/proc/{}/oom_score_adj", child.id()), "1000");
        let (sender, replies) = mpsc::channel();
        let output = BufReader::new(child.stdout.take().expect("it is piped"));
        std::thread::spawn(move || {
            // A driver may print there too.
            let lines = output.split(b'\n').map_while(Result::ok);
            lines.filter_map(|line| serde_json::from_slice(&line).ok()).try_for_each(|reply| sender.send(reply).ok())
        });
        Ok(Self { child, replies })
    }

    /// If the worker is dead, the next wait says so.
    pub fn send(&mut self, request: &Request) {
        let line = serde_json::to_string(request).expect("a request is plain data");
        let _ = writeln!(self.child.stdin.as_mut().expect("it is piped"), "{line}");
    }

    pub fn wait(
        &mut self,
        deadline: Option<Instant>,
        memory: u64,
        is_unwanted: impl Fn() -> bool,
    ) -> Result<Reply, NoReply> {
        loop {
            match self.replies.recv_timeout(POLL_INTERVAL) {
                Ok(reply) => return Ok(reply),
                Err(_) if is_unwanted() => return Err(NoReply::Cancelled),
                Err(RecvTimeoutError::Disconnected) => {
                    let status = self.child.kill().and_then(|()| self.child.wait());
                    return Err(NoReply::Died(
                        status.map_or_else(|error| error.to_string(), |status| status.to_string()),
                    ));
                }
                Err(_) if self.resident_bytes() > memory => return Err(NoReply::OverMemory),
                Err(_) if deadline.is_some_and(|deadline| Instant::now() >= deadline) => return Err(NoReply::Timeout),
                Err(_) => {}
            }
        }
    }

    /// Address space is no measure: CUDA reserves terabytes of it.
    pub fn resident_bytes(&self) -> u64 {
        memory::of_process(&self.child.id().to_string(), "VmRSS").unwrap_or(0)
    }
}

impl Drop for WorkerProcess {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
