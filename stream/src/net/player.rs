//! A client with a connection, which a thread of its own keeps up.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use belvedere_scene::Camera;
use quinn::{Connection, ConnectionError, Endpoint};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;

use super::token::NAME;
use super::{REFUSED, Token, exchange, network, runtime, transport};
use crate::protocol::{self, Hello, MAX_REPLY_BYTES, VERSION, Welcome};
use crate::{Ask, Client, Delivery, Error, Identity};

/// The pause between two attempts to connect, which is also how soon a lost connection is noticed.
const PAUSE: Duration = Duration::from_millis(200);

/// The client asks for at most a window of tiles at a time, which bounds both channels.
enum Event {
    Connected { exposure: f32 },
    Lost(Error),
    Tile(Delivery),
}

/// A [`Client`] that is connected to a server. After the first connection, no call waits for the network.
pub struct Player {
    client: Client,
    exposure: f32,
    trouble: Option<Error>,
    start: Instant,
    events: mpsc::Receiver<Event>,
    asks: Option<UnboundedSender<Ask>>,
    endpoint: Endpoint,
    thread: Option<JoinHandle<()>>,
}

pub(super) struct Dialler {
    endpoint: Endpoint,
    address: SocketAddr,
    pub hello: Vec<u8>,
}

impl Player {
    /// Connects, or fails within a few seconds. A connection that is lost later is made again and again.
    pub fn connect(address: SocketAddr, token: &Token, identity: Identity, client: Client) -> Result<Self, Error> {
        token.check(address)?;
        let runtime = runtime()?;
        let dialler = runtime.block_on(async { Dialler::new(address, token, identity) })?;
        let (connection, exposure) = runtime.block_on(dialler.dial())?;
        let (asks, queue) = unbounded_channel();
        let (report, events) = mpsc::channel();
        let endpoint = dialler.endpoint.clone();
        let run = move || runtime.block_on(keep_up(dialler, connection, queue, report));
        let thread = std::thread::Builder::new().name("belvedere-link".into()).spawn(run).map_err(network)?;
        Ok(Self {
            client,
            exposure,
            trouble: None,
            start: Instant::now(),
            events,
            asks: Some(asks),
            endpoint,
            thread: Some(thread),
        })
    }

    /// Takes in what has arrived, and follows the camera of a frame of `size`. Says whether the far layer has changed.
    pub fn follow(&mut self, camera: &Camera, size: [u32; 2]) -> bool {
        let time = self.start.elapsed().as_secs_f64();
        for event in self.events.try_iter() {
            match event {
                Event::Tile(delivery) => self.client.receive(time, delivery),
                Event::Lost(error) => self.trouble = Some(error),
                Event::Connected { exposure } => {
                    self.client.forget();
                    self.exposure = exposure;
                    self.trouble = None;
                }
            }
        }
        let asks = self.client.follow(time, camera, size, self.trouble.is_none());
        self.asks.as_ref().inspect(|queue| asks.into_iter().for_each(|ask| drop(queue.send(ask))));
        self.client.take_news()
    }

    /// Has the far layer for the last camera.
    pub fn client(&self) -> &Client {
        &self.client
    }

    /// What the near part must be drawn with to match, in stops.
    pub fn exposure(&self) -> f32 {
        self.exposure
    }

    /// Why there is no connection, while there is none.
    pub fn trouble(&self) -> Option<&Error> {
        self.trouble.as_ref()
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        self.asks = None;
        self.endpoint.close(0_u8.into(), b"");
        self.thread.take().map(JoinHandle::join);
    }
}

impl Dialler {
    pub fn new(address: SocketAddr, token: &Token, identity: Identity) -> Result<Self, Error> {
        let own = match address.ip() {
            ip if ip.is_loopback() => ip,
            ip if ip.is_ipv4() => Ipv4Addr::UNSPECIFIED.into(),
            _ => Ipv6Addr::UNSPECIFIED.into(),
        };
        let mut endpoint = Endpoint::client((own, 0).into()).map_err(network)?;
        let mut config = token.client_config();
        config.transport_config(transport(0, MAX_REPLY_BYTES).into());
        endpoint.set_default_client_config(config);
        Ok(Self {
            endpoint,
            address,
            hello: protocol::encode(&Hello { version: VERSION, proof: token.proof(), identity }),
        })
    }

    /// Gives the connection and the server's exposure.
    pub async fn dial(&self) -> Result<(Connection, f32), Error> {
        let address = self.address;
        let explain = |error| match error {
            ConnectionError::ApplicationClosed(close) => match String::from_utf8_lossy(&close.reason).into_owned() {
                reason if close.error_code == REFUSED => Error::Refused(reason),
                reason => Error::Network(format!("the server at {address} is busy: {reason}")),
            },
            ConnectionError::TransportError(_) => Error::Refused(super::OTHER_TOKEN.into()),
            _ => {
                Error::Network(format!("no server answers at {address}; check the address, and that UDP gets through"))
            }
        };
        let connection = self.endpoint.connect(address, NAME).map_err(network)?.await.map_err(explain)?;
        let reply = timeout(2 * super::SILENCE, exchange(&connection, &self.hello)).await.map_err(network)?;
        let Welcome { exposure } =
            protocol::decode(&reply.map_err(|error| connection.close_reason().map_or(error, explain))?)?;
        exposure.is_finite().then_some((connection, exposure)).ok_or(Error::Malformed)
    }
}

/// Runs until the player is dropped.
async fn keep_up(
    dialler: Dialler,
    mut connection: Connection,
    mut queue: UnboundedReceiver<Ask>,
    report: mpsc::Sender<Event>,
) {
    loop {
        match timeout(PAUSE, queue.recv()).await {
            Ok(Some(ask)) => drop(tokio::spawn(fetch(connection.clone(), ask, report.clone()))),
            Ok(None) => break,
            Err(_) => {}
        }
        let Some(reason) = connection.close_reason() else { continue };
        let _ = report.send(Event::Lost(network(reason)));
        tokio::time::sleep(PAUSE).await;
        while !queue.is_closed() {
            match dialler.dial().await {
                Ok((again, exposure)) => {
                    while queue.try_recv().is_ok() {}
                    connection = again;
                    let _ = report.send(Event::Connected { exposure });
                    break;
                }
                Err(error) => drop((report.send(Event::Lost(error)), tokio::time::sleep(PAUSE).await)),
            }
        }
    }
    let _ = timeout(PAUSE, dialler.endpoint.wait_idle()).await;
}

async fn fetch(connection: Connection, ask: Ask, report: mpsc::Sender<Event>) {
    match exchange(&connection, &ask.request.to_bytes()).await.and_then(|reply| ask.decode(&reply)) {
        Ok(delivery) => drop(report.send(Event::Tile(delivery))),
        // Connecting again also asks again.
        Err(_) => connection.close(0_u8.into(), b""),
    }
}
