//! A shaped link on a virtual clock.

/// Payload in a packet, and what IP, UDP and QUIC add to each.
const PAYLOAD: usize = 1200;
const HEADERS: usize = 64;

/// The links that are compared.
pub const LINKS: [Link; 4] = [
    Link { mbps: 400, delay_ms: 5 },
    Link { mbps: 400, delay_ms: 50 },
    Link { mbps: 20, delay_ms: 5 },
    Link { mbps: 20, delay_ms: 50 },
];

/// The rate and the delay of each direction.
#[derive(Clone, Copy, PartialEq)]
pub struct Link {
    pub mbps: u32,
    pub delay_ms: u32,
}

/// One direction of a link, which sends one message after another and loses none.
pub struct Channel {
    link: Link,
    free: f64,
    pub bytes: u64,
}

impl Channel {
    pub fn new(link: Link) -> Self {
        Self { link, free: f64::NEG_INFINITY, bytes: 0 }
    }

    /// When a message of `length` that is sent at `time` arrives, in seconds.
    pub fn send(&mut self, time: f64, length: usize) -> f64 {
        let bytes = length + length.div_ceil(PAYLOAD) * HEADERS;
        self.bytes += bytes as u64;
        self.free = self.free.max(time) + bytes as f64 * 8e-6 / f64::from(self.link.mbps);
        self.free + f64::from(self.link.delay_ms) / 1e3
    }
}
