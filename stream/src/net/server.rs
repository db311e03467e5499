//! Takes requests from many clients, and hands them to one studio.

use std::net::{IpAddr, SocketAddr};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use quinn::{Connection, Endpoint, Incoming, RecvStream, SendStream, VarInt};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::queue::{Job, Queue};
use super::{BUSY, REFUSED, SILENCE, Token, network, runtime, transport};
use crate::protocol::{self, Hello, MAX_REQUEST_BYTES, VERSION, WINDOW, Welcome};
use crate::studio::BATCH;
use crate::{Error, Identity, Request, Studio};

/// Connections that have yet to show the token, in all and from one address. They take no client's place.
const MAX_UNAUTHENTICATED: [usize; 2] = [1024, 32];
/// How long a client may take to send a request, or to make room for a reply.
const PATIENCE: Duration = Duration::from_secs(20);

/// A bound socket.
pub struct Server {
    endpoint: Endpoint,
    runtime: tokio::runtime::Runtime,
    token: Token,
    max_clients: usize,
}

/// What every connection shares.
struct Door {
    token: Token,
    identity: Identity,
    welcome: Vec<u8>,
    strangers: Mutex<Vec<IpAddr>>,
    clients: Semaphore,
    jobs: mpsc::Sender<Job>,
}

impl Door {
    fn forget_stranger(&self, address: IpAddr) {
        let mut strangers = self.strangers.lock().unwrap_or_else(PoisonError::into_inner);
        strangers.iter().position(|&other| other == address).map(|place| strangers.swap_remove(place));
    }
}

impl Server {
    /// Any address but loopback needs a token.
    pub fn bind(address: SocketAddr, token: Token, max_clients: usize) -> Result<Self, Error> {
        token.check(address)?;
        let runtime = runtime()?;
        let mut config = token.server_config();
        config.transport_config(transport(WINDOW, MAX_REQUEST_BYTES).into()).max_incoming(MAX_UNAUTHENTICATED[0]);
        config.incoming_buffer_size(64 << 10);
        let endpoint = runtime.block_on(async { Endpoint::server(config, address) });
        let taken = |cause| Error::Network(format!("{address} cannot be listened on ({cause}); name another address"));
        Ok(Self { endpoint: endpoint.map_err(taken)?, runtime, token, max_clients })
    }

    /// Where it listens.
    pub fn address(&self) -> Result<SocketAddr, Error> {
        self.endpoint.local_addr().map_err(network)
    }

    /// Serves the clients that have this `identity` for as long as it `goes_on`. The studio works on this thread.
    pub fn run(self, studio: &mut Studio, identity: Identity, goes_on: impl Fn() -> bool) -> Result<(), Error> {
        let Self { endpoint, runtime, token, max_clients } = &self;
        let (jobs, arrivals) = mpsc::channel();
        let door = Arc::new(Door {
            token: token.clone(),
            identity,
            welcome: protocol::encode(&Welcome { exposure: studio.exposure }),
            strangers: Mutex::default(),
            clients: Semaphore::new(*max_clients),
            jobs,
        });
        std::thread::scope(|scope| {
            scope.spawn(|| runtime.block_on(listen(endpoint, door)));
            // The listener must end even if the work panics.
            let _closer = Closer(endpoint);
            work(studio, &arrivals, goes_on)
        })
    }
}

fn work(studio: &mut Studio, arrivals: &mpsc::Receiver<Job>, goes_on: impl Fn() -> bool) -> Result<(), Error> {
    let mut queue = Queue::default();
    while goes_on() {
        let patience = Duration::from_millis(if queue.is_empty() { 100 } else { 0 });
        for job in arrivals.recv_timeout(patience).into_iter().chain(arrivals.try_iter()).take(4096) {
            match studio.recall(&job.request) {
                Some(reply) => drop(job.taker.send(reply)),
                None => queue.push(job),
            }
        }
        let (requests, takers): (Vec<_>, Vec<_>) =
            queue.take(BATCH).into_iter().map(|job| (job.request, job.taker)).unzip();
        match studio.answer(&requests) {
            // These clients connect again. Only the device's failure is everyone's.
            Err(Error::Codec(_)) => {}
            replies => takers.into_iter().zip(replies?).for_each(|(taker, reply)| drop(taker.send(reply))),
        }
    }
    Ok(())
}

struct Closer<'a>(&'a Endpoint);

impl Drop for Closer<'_> {
    fn drop(&mut self) {
        self.0.close(BUSY, b"it is stopping");
    }
}

async fn listen(endpoint: &Endpoint, door: Arc<Door>) {
    while let Some(incoming) = endpoint.accept().await {
        // A forged source address cannot answer this, and so takes no place.
        if !incoming.remote_address_validated() {
            let _ = incoming.retry();
            continue;
        }
        let address = incoming.remote_address().ip();
        let mut strangers = door.strangers.lock().unwrap_or_else(PoisonError::into_inner);
        if strangers.len() < MAX_UNAUTHENTICATED[0]
            && strangers.iter().filter(|&&other| other == address).count() < MAX_UNAUTHENTICATED[1]
        {
            strangers.push(address);
            let door = door.clone();
            tokio::spawn(async move {
                let greeted = timeout(SILENCE, greet(incoming, &door)).await;
                door.forget_stranger(address);
                host(greeted.ok()??, door).await
            });
        }
    }
    let _ = timeout(Duration::from_millis(300), endpoint.wait_idle()).await;
}

/// Reads a hello, and gives the stream for the welcome if there is to be one.
async fn greet(incoming: Incoming, door: &Door) -> Option<(Connection, SendStream)> {
    let connection = incoming.await.ok()?;
    let (send, mut receive) = connection.accept_bi().await.ok()?;
    let bytes = receive.read_to_end(MAX_REQUEST_BYTES).await.ok()?;
    let refusal = match (protocol::decode::<u32>(&bytes).ok()?, protocol::decode::<Hello>(&bytes)) {
        (VERSION, Err(_)) => return None,
        (VERSION, Ok(hello)) if !door.token.accepts(&hello.proof) => super::OTHER_TOKEN.into(),
        (VERSION, Ok(hello)) if hello.identity.scene != door.identity.scene => {
            "it holds another scene; give both sides the same file and loading flags".into()
        }
        (VERSION, Ok(hello)) if hello.identity.look != door.identity.look => {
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

async fn host((connection, mut send): (Connection, SendStream), door: Arc<Door>) -> Option<()> {
    let Ok(_seat) = door.clients.try_acquire() else {
        return close(&connection, BUSY, "it has as many clients as it takes");
    };
    timeout(SILENCE, send.write_all(&door.welcome)).await.ok()?.ok()?;
    drop(send);
    // A client that resets its streams gets new ones at once, so QUIC's own limit does not bound its jobs. They are all
    // abandoned when it leaves.
    let mut answers = JoinSet::new();
    loop {
        let streams = connection.accept_bi().await.ok()?;
        let connection = connection.clone();
        let door = door.clone();
        while answers.try_join_next().is_some() {}
        if answers.len() >= WINDOW {
            answers.join_next().await;
        }
        answers.spawn(async move {
            let answered = answer(streams, connection.stable_id(), &door).await;
            answered.or_else(|| close(&connection, BUSY, "a request was malformed, or too slow"))
        });
    }
}

async fn answer((mut send, mut receive): (SendStream, RecvStream), client: usize, door: &Door) -> Option<()> {
    let request =
        Request::from_bytes(&timeout(PATIENCE, receive.read_to_end(MAX_REQUEST_BYTES)).await.ok()?.ok()?).ok()?;
    let (taker, reply) = oneshot::channel();
    door.jobs.send(Job { client, request, taker }).ok()?;
    let reply = reply.await.ok()?;
    timeout(PATIENCE, send.write_all(&reply)).await.ok()?.ok()
}
