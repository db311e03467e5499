//! A client with a connection, which a background thread maintains.

use std::net::SocketAddr;
use std::sync::mpsc;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use belvedere_scene::Camera;
use quinn::{Connection, Endpoint};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::time::timeout;

use super::connector::Connector;
use super::quic::{network_error, round_trip, runtime};
use super::token::Token;
use crate::{Client, DecodedTile, Error, Identity, PendingRequest};

/// The pause between two attempts to connect, which is also how soon a lost connection is noticed.
const RETRY_INTERVAL: Duration = Duration::from_millis(200);

/// The limit on a client's requests in flight bounds both channels.
enum Event {
    Connected { exposure: f32 },
    Lost(Error),
    Tile(DecodedTile),
}

/// A [`Client`] that is connected to a server. After the first connection, no call waits for the network.
pub struct Player {
    client: Client,
    exposure: f32,
    connection_error: Option<Error>,
    start: Instant,
    events: mpsc::Receiver<Event>,
    requests: Option<UnboundedSender<PendingRequest>>,
    endpoint: Endpoint,
    thread: Option<JoinHandle<()>>,
}

impl Player {
    /// Connects, or fails within a few seconds. A connection that is lost later is made again and again.
    pub fn connect(address: SocketAddr, token: &Token, identity: Identity, client: Client) -> Result<Self, Error> {
        token.check(address)?;
        let runtime = runtime()?;
        let connector = runtime.block_on(async { Connector::new(address, token, identity) })?;
        let (connection, exposure) = runtime.block_on(connector.connect())?;

        let (requests, queue) = unbounded_channel();
        let (event_sender, events) = mpsc::channel();
        let endpoint = connector.endpoint.clone();
        let run = move || runtime.block_on(maintain_connection(connector, connection, queue, event_sender));
        let thread = std::thread::Builder::new().name("belvedere-link".into()).spawn(run).map_err(network_error)?;
        Ok(Self {
            client,
            exposure,
            connection_error: None,
            start: Instant::now(),
            events,
            requests: Some(requests),
            endpoint,
            thread: Some(thread),
        })
    }

    /// Takes in what has arrived, and follows the camera of a frame of `size`. Says whether the far layer has changed.
    pub fn follow(&mut self, camera: &Camera, size: [u32; 2]) -> bool {
        let time = self.start.elapsed().as_secs_f64();
        for event in self.events.try_iter() {
            match event {
                Event::Tile(tile) => self.client.receive(time, tile),
                Event::Lost(error) => self.connection_error = Some(error),
                Event::Connected { exposure } => {
                    self.client.abandon_requests();
                    self.exposure = exposure;
                    self.connection_error = None;
                }
            }
        }
        let requests = self.client.follow(time, camera, size, self.connection_error.is_none());
        if let Some(queue) = &self.requests {
            requests.into_iter().for_each(|pending| drop(queue.send(pending)));
        }
        self.client.take_changed()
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
    pub fn connection_error(&self) -> Option<&Error> {
        self.connection_error.as_ref()
    }
}

impl Drop for Player {
    fn drop(&mut self) {
        self.requests = None;
        self.endpoint.close(0_u8.into(), b"");
        self.thread.take().map(JoinHandle::join);
    }
}

/// Runs until the player is dropped.
async fn maintain_connection(
    connector: Connector,
    mut connection: Connection,
    mut queue: UnboundedReceiver<PendingRequest>,
    event_sender: mpsc::Sender<Event>,
) {
    loop {
        match timeout(RETRY_INTERVAL, queue.recv()).await {
            Ok(Some(pending)) => drop(tokio::spawn(fetch(connection.clone(), pending, event_sender.clone()))),
            Ok(None) => break,
            Err(_) => {}
        }

        let Some(reason) = connection.close_reason() else { continue };
        let _ = event_sender.send(Event::Lost(network_error(reason)));
        tokio::time::sleep(RETRY_INTERVAL).await;
        while !queue.is_closed() {
            match connector.connect().await {
                Ok((reconnected, exposure)) => {
                    while queue.try_recv().is_ok() {}
                    connection = reconnected;
                    let _ = event_sender.send(Event::Connected { exposure });
                    break;
                }
                Err(error) => {
                    let _ = event_sender.send(Event::Lost(error));
                    tokio::time::sleep(RETRY_INTERVAL).await;
                }
            }
        }
    }
    let _ = timeout(RETRY_INTERVAL, connector.endpoint.wait_idle()).await;
}

async fn fetch(connection: Connection, pending: PendingRequest, event_sender: mpsc::Sender<Event>) {
    match round_trip(&connection, &pending.request.to_bytes()).await.and_then(|reply| pending.decode(&reply)) {
        Ok(tile) => drop(event_sender.send(Event::Tile(tile))),
        // Connecting again also asks again.
        Err(_) => connection.close(0_u8.into(), b""),
    }
}
