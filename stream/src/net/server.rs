//! Takes requests from many clients, and hands them to one renderer.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use quinn::{Connection, Endpoint, Incoming, RecvStream, SendStream, VarInt};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::queue::{FairQueue, Job};
use super::quic::{BUSY, IDLE_TIMEOUT, REFUSED, TOKEN_MISMATCH, network_error, runtime, transport_config};
use super::token::Token;
use crate::limits::{MAX_REQUEST_BYTES, MAX_REQUESTS_IN_FLIGHT, MAX_UNAUTHENTICATED, MAX_UNAUTHENTICATED_PER_ADDRESS};
use crate::protocol::{self, Hello, VERSION, Welcome};
use crate::server::MAX_BATCH_TILES;
use crate::{Error, Identity, Request, ServerRenderer};

/// How long a client may take to send a request, or to make room for a reply.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// How often an idle render loop checks whether to stop.
const STOP_POLL_INTERVAL: Duration = Duration::from_millis(100);
/// How long a stopping server waits for its clients to hear of it.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_millis(300);
/// Requests taken in between two batches, so that a flood of cached ones cannot hold up rendering.
const MAX_ARRIVALS_PER_BATCH: usize = 4096;

/// A bound socket.
pub struct Server {
    endpoint: Endpoint,
    runtime: tokio::runtime::Runtime,
    token: Token,
    max_clients: usize,
}

/// Decides which connections get in, and holds what they share.
struct ConnectionGate {
    token: Token,
    identity: Identity,
    welcome: Vec<u8>,
    /// The address of each connection that has yet to show the token.
    unauthenticated: Mutex<Vec<IpAddr>>,
    client_permits: Semaphore,
    jobs: mpsc::Sender<Job>,
}

impl ConnectionGate {
    /// Counts a connection as unauthenticated, unless there are too many. Says whether it did.
    fn begin_handshake(&self, address: IpAddr) -> bool {
        let mut unauthenticated = self.unauthenticated.lock().unwrap_or_else(PoisonError::into_inner);
        let has_room = unauthenticated.len() < MAX_UNAUTHENTICATED
            && unauthenticated.iter().filter(|&&other| other == address).count() < MAX_UNAUTHENTICATED_PER_ADDRESS;
        if has_room {
            unauthenticated.push(address);
        }
        has_room
    }

    fn end_handshake(&self, address: IpAddr) {
        let mut unauthenticated = self.unauthenticated.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = unauthenticated.iter().position(|&other| other == address) {
            unauthenticated.swap_remove(index);
        }
    }
}

impl Server {
    /// Any address but loopback needs a token.
    pub fn bind(address: SocketAddr, token: Token, max_clients: usize) -> Result<Self, Error> {
        token.check(address)?;
        let runtime = runtime()?;
        let mut config = token.server_config();
        config
            .transport_config(transport_config(MAX_REQUESTS_IN_FLIGHT, MAX_REQUEST_BYTES).into())
            .max_incoming(MAX_UNAUTHENTICATED);
        config.incoming_buffer_size(64 << 10);
        let endpoint = runtime.block_on(async { Endpoint::server(config, address) });
        let bind_error =
            |cause| Error::Network(format!("{address} cannot be listened on ({cause}); name another address"));
        Ok(Self { endpoint: endpoint.map_err(bind_error)?, runtime, token, max_clients })
    }

    /// Where it listens.
    pub fn address(&self) -> Result<SocketAddr, Error> {
        self.endpoint.local_addr().map_err(network_error)
    }

    /// Serves the clients that have this `identity` for as long as `keep_running` holds. The renderer works on this
    /// thread.
    pub fn run(
        self,
        renderer: &mut ServerRenderer,
        identity: Identity,
        keep_running: impl Fn() -> bool,
    ) -> Result<(), Error> {
        let Self { endpoint, runtime, token, max_clients } = &self;
        let (jobs, arrivals) = mpsc::channel();
        let gate = Arc::new(ConnectionGate {
            token: token.clone(),
            identity,
            welcome: protocol::encode(&Welcome { exposure: renderer.exposure }),
            unauthenticated: Mutex::default(),
            client_permits: Semaphore::new(*max_clients),
            jobs,
        });
        std::thread::scope(|scope| {
            scope.spawn(|| runtime.block_on(listen(endpoint, gate)));
            // The listener must end even if the work panics.
            let _close_on_drop = CloseOnDrop(endpoint);
            render_loop(renderer, &arrivals, keep_running)
        })
    }
}

fn render_loop(
    renderer: &mut ServerRenderer,
    arrivals: &mpsc::Receiver<Job>,
    keep_running: impl Fn() -> bool,
) -> Result<(), Error> {
    let mut queue = FairQueue::default();
    while keep_running() {
        let wait = if queue.is_empty() { STOP_POLL_INTERVAL } else { Duration::ZERO };
        for job in arrivals.recv_timeout(wait).into_iter().chain(arrivals.try_iter()).take(MAX_ARRIVALS_PER_BATCH) {
            match renderer.cached_reply(&job.request) {
                Some(reply) => drop(job.reply_sender.send(reply)),
                None => queue.push(job),
            }
        }
        let (requests, reply_senders): (Vec<_>, Vec<_>) =
            queue.take(MAX_BATCH_TILES).into_iter().map(|job| (job.request, job.reply_sender)).unzip();
        match renderer.answer(&requests) {
            // These clients connect again. Only the device's failure is everyone's.
            Err(Error::Codec(_)) => {}
            replies => {
                reply_senders.into_iter().zip(replies?).for_each(|(reply_sender, reply)| drop(reply_sender.send(reply)))
            }
        }
    }
    Ok(())
}

struct CloseOnDrop<'a>(&'a Endpoint);

impl Drop for CloseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.close(BUSY, b"it is stopping");
    }
}

async fn listen(endpoint: &Endpoint, gate: Arc<ConnectionGate>) {
    while let Some(incoming) = endpoint.accept().await {
        // A forged source address cannot answer this, and so takes no place.
        if !incoming.remote_address_validated() {
            let _ = incoming.retry();
            continue;
        }
        let address = incoming.remote_address().ip();
        if gate.begin_handshake(address) {
            let gate = gate.clone();
            tokio::spawn(async move {
                let accepted = timeout(IDLE_TIMEOUT, handshake(incoming, &gate)).await;
                gate.end_handshake(address);
                serve_client(accepted.ok()??, gate).await
            });
        }
    }
    let _ = timeout(SHUTDOWN_TIMEOUT, endpoint.wait_idle()).await;
}

/// Reads a hello, and gives the stream for the welcome if there is to be one.
async fn handshake(incoming: Incoming, gate: &ConnectionGate) -> Option<(Connection, SendStream)> {
    let connection = incoming.await.ok()?;
    let (send, mut receive) = connection.accept_bi().await.ok()?;
    let bytes = receive.read_to_end(MAX_REQUEST_BYTES).await.ok()?;
    let refusal = match (protocol::decode::<u32>(&bytes).ok()?, protocol::decode::<Hello>(&bytes)) {
        (VERSION, Err(_)) => return None,
        (VERSION, Ok(hello)) if !gate.token.accepts(&hello.proof) => TOKEN_MISMATCH.into(),
        (VERSION, Ok(hello)) if hello.identity.scene != gate.identity.scene => {
            "it holds another scene; give both sides the same file and loading flags".into()
        }
        (VERSION, Ok(hello)) if hello.identity.look != gate.identity.look => {
            "it lights the scene differently; give both sides the same mode, environment, background and tone curve"
                .into()
        }
        (VERSION, Ok(_)) => return Some((connection, send)),
        (other, _) => format!("it speaks version {VERSION} of the protocol, and the client {other}; update the older"),
    };
    close(&connection, REFUSED, &refusal)
}

fn close<T>(connection: &Connection, code: VarInt, reason: &str) -> Option<T> {
    connection.close(code, reason.as_bytes());
    None
}

async fn serve_client((connection, mut send): (Connection, SendStream), gate: Arc<ConnectionGate>) -> Option<()> {
    let Ok(_permit) = gate.client_permits.try_acquire() else {
        return close(&connection, BUSY, "it has as many clients as it takes");
    };
    timeout(IDLE_TIMEOUT, send.write_all(&gate.welcome)).await.ok()?.ok()?;
    drop(send);
    // A client that resets its streams gets new ones at once, so QUIC's own limit does not bound its jobs. They are all
    // abandoned when it leaves.
    let mut answers = JoinSet::new();
    loop {
        let streams = connection.accept_bi().await.ok()?;
        let connection = connection.clone();
        let gate = gate.clone();
        while answers.try_join_next().is_some() {}
        if answers.len() >= MAX_REQUESTS_IN_FLIGHT {
            answers.join_next().await;
        }
        answers.spawn(async move {
            let answered = answer(streams, connection.stable_id(), &gate).await;
            answered.or_else(|| close(&connection, BUSY, "a request was malformed, or too slow"))
        });
    }
}

async fn answer((mut send, mut receive): (SendStream, RecvStream), client: usize, gate: &ConnectionGate) -> Option<()> {
    let bytes = timeout(REQUEST_TIMEOUT, receive.read_to_end(MAX_REQUEST_BYTES)).await.ok()?.ok()?;
    let request = Request::from_bytes(&bytes).ok()?;
    let (reply_sender, reply) = oneshot::channel();
    gate.jobs.send(Job { client, request, reply_sender }).ok()?;
    let reply = reply.await.ok()?;
    timeout(REQUEST_TIMEOUT, send.write_all(&reply)).await.ok()?.ok()
}
