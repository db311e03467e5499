//! The real client and server, with a shaped link between them.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use belvedere::Error;
use belvedere::scene::{Camera, Scene};
use belvedere::stream::parts::{Client, ClientOptions, PendingRequest, Request, ServerRenderer};

use super::link::{Channel, Link};

pub struct SimulatedClient {
    pub client: Client,
    /// Towards the server, and back.
    channels: [Channel; 2],
    /// Replies, in the order of the times at which they arrive.
    under_way: VecDeque<(f64, PendingRequest, Arc<[u8]>)>,
    /// The client's, for decoding and planning.
    pub time: Duration,
    pub tiles: usize,
    pub predicted: usize,
}

impl SimulatedClient {
    pub fn new(scene: &Scene, options: ClientOptions, link: Link) -> Self {
        let client = Client::new(scene, options);
        let channels = [Channel::new(link), Channel::new(link)];
        Self { client, channels, under_way: VecDeque::new(), time: Duration::ZERO, tiles: 0, predicted: 0 }
    }

    /// In both directions.
    pub fn bytes(&self) -> u64 {
        self.channels.iter().map(|channel| channel.bytes).sum()
    }

    /// One frame, at a virtual `time`. The server takes none, as if its cache were warm.
    pub fn step(
        &mut self,
        server: &mut ServerRenderer,
        time: f64,
        camera: &Camera,
        size: [u32; 2],
    ) -> Result<(), Error> {
        let start = Instant::now();
        while let Some((_, pending, reply)) = self.under_way.pop_front_if(|reply| reply.0 <= time) {
            let delivery = pending.decode(&reply)?;
            self.predicted += usize::from(delivery.is_predicted());
            self.client.receive(time, delivery);
        }
        let pending_requests = self.client.follow(time, camera, size, true);
        self.time += start.elapsed();

        let messages: Vec<Vec<u8>> = pending_requests.iter().map(|pending| pending.request.to_bytes()).collect();
        let requests = messages.iter().map(|message| Request::from_bytes(message)).collect::<Result<Vec<_>, _>>()?;
        self.tiles += pending_requests.len();
        for ((pending, message), reply) in pending_requests.into_iter().zip(messages).zip(server.answer(&requests)?) {
            let asked = self.channels[0].send(time, message.len());
            self.under_way.push_back((self.channels[1].send(asked, reply.len()), pending, reply));
        }
        Ok(())
    }
}
