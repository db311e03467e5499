//! Bounds the memory that requests and replies hold, without letting slow clients keep it from the others.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use futures_util::StreamExt;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::task::AbortHandle;

/// How long a client may take to send a request's head, and then its body.
pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(12);
const MAX_BODY_BYTES: usize = 16 << 20;
/// The most cameras that a request may have fit in this. Only a few larger bodies are read at a time.
const ORDINARY_BODY: usize = 1 << 20;
const LARGE_BODIES: usize = 4;
/// For all atlases that are being drawn or sent: 47 of the usual size. A larger one is alone.
const ATLAS_BYTES: usize = 256 << 20;
/// While others wait for memory, a client has this long to read an atlas, and the time that the rate below needs.
const READ_TIME: Duration = Duration::from_secs(2);
const BYTES_A_SECOND: f64 = 100e6;
/// How often one that is over its time looks for them.
const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// One connection.
#[derive(Default)]
pub struct Client {
    eviction: Notify,
    waiting: AtomicUsize,
}

impl Client {
    /// Ends when the connection must be dropped.
    pub async fn evicted(&self) {
        self.eviction.notified().await;
    }
}

pub struct MemoryBudget {
    large_bodies: Arc<Semaphore>,
    atlas_bytes: Arc<Semaphore>,
    /// Atlases that wait for memory.
    waiting: AtomicUsize,
}

/// Bytes that hold their share of the budget until they are dropped.
struct BudgetedBytes {
    bytes: Vec<u8>,
    _share: Option<OwnedSemaphorePermit>,
    watchdog: Option<AbortHandle>,
}

impl AsRef<[u8]> for BudgetedBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for BudgetedBytes {
    fn drop(&mut self) {
        self.watchdog.iter().for_each(AbortHandle::abort);
    }
}

/// Counts itself for as long as it lives.
struct Waiting<'a>(&'a AtomicUsize);

impl<'a> Waiting<'a> {
    fn new(counter: &'a AtomicUsize) -> Self {
        counter.fetch_add(1, Ordering::Relaxed);
        Self(counter)
    }
}

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl MemoryBudget {
    pub fn new() -> Arc<Self> {
        let [large_bodies, atlas_bytes] = [LARGE_BODIES, ATLAS_BYTES].map(|permits| Semaphore::new(permits).into());
        Arc::new(Self { large_bodies, atlas_bytes, waiting: 0.into() })
    }

    /// The whole of a request's body, if it comes in time.
    pub async fn receive(&self, body: Body) -> Result<Bytes, (StatusCode, String)> {
        let receive = async {
            let mut chunks = body.into_data_stream();
            let mut bytes = Vec::new();
            let mut share = None;
            while let Some(chunk) = chunks.next().await {
                let chunk = chunk.map_err(|error| (StatusCode::BAD_REQUEST, error.to_string()))?;
                if bytes.len() + chunk.len() > MAX_BODY_BYTES {
                    return Err((
                        StatusCode::PAYLOAD_TOO_LARGE,
                        format!("the limit of a body is {} MiB", MAX_BODY_BYTES >> 20),
                    ));
                }
                if bytes.len() + chunk.len() > ORDINARY_BODY && share.is_none() {
                    share = self.large_bodies.clone().acquire_owned().await.ok();
                }
                bytes.extend(chunk);
            }
            Ok(Bytes::from_owner(BudgetedBytes { bytes, _share: share, watchdog: None }))
        };
        let late = (StatusCode::REQUEST_TIMEOUT, format!("the request did not arrive within {REQUEST_TIMEOUT:?}"));
        tokio::time::timeout(REQUEST_TIMEOUT, receive).await.unwrap_or(Err(late))
    }

    /// Waits for the memory of an atlas of this many `bytes`.
    pub async fn reserve(&self, client: &Client, bytes: usize) -> Option<OwnedSemaphorePermit> {
        let _counted = [&self.waiting, &client.waiting].map(Waiting::new);
        self.atlas_bytes.clone().acquire_many_owned(bytes.min(ATLAS_BYTES) as u32).await.ok()
    }

    /// A reply that holds `share` until it has been sent. If that takes long while another client waits, this one is
    /// dropped.
    pub fn send(self: &Arc<Self>, client: Arc<Client>, bytes: Vec<u8>, share: Option<OwnedSemaphorePermit>) -> Bytes {
        let budget = self.clone();
        let turn = READ_TIME + Duration::from_secs_f64(bytes.len() as f64 / BYTES_A_SECOND);
        let watchdog = tokio::spawn(async move {
            tokio::time::sleep(turn).await;
            while budget.waiting.load(Ordering::Relaxed) == client.waiting.load(Ordering::Relaxed) {
                tokio::time::sleep(POLL_INTERVAL).await;
            }
            client.eviction.notify_one();
        });
        Bytes::from_owner(BudgetedBytes { bytes, _share: share, watchdog: Some(watchdog.abort_handle()) })
    }
}
