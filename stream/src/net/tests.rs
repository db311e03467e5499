//! A server on loopback, with clients that behave and clients that do not.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use quinn::ConnectionError;

use super::connector::Connector;
use super::quic::{round_trip, runtime};
use super::*;
use crate::fixture::*;
use crate::limits::{MAX_REQUEST_BYTES, MAX_REQUESTS_IN_FLIGHT};
use crate::{Error, Identity, Request, StreamingMode};

const SECRET: &str = "0123456789abcdef0123456789abcdef";

struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

fn with_server(max_clients: usize, test: impl FnOnce(&mut Fixture, SocketAddr, &Token, Identity)) {
    with_forest(|forest| {
        let token = Token::new(SECRET).unwrap();
        let identity = Identity::new(&forest.scene, b"file", b"day");
        let stop = AtomicBool::new(false);
        let server = Server::bind(([127, 0, 0, 1], 0).into(), token.clone(), max_clients).unwrap();
        let mut renderer = forest.server();
        let address = server.address().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(|| server.run(&mut renderer, identity, || !stop.load(Ordering::Relaxed)).unwrap());
            let _stop_on_drop = StopOnDrop(&stop);
            test(forest, address, &token, identity);
        });
    });
}

fn wait_for_tiles(player: &mut Player) {
    let arrives = |_| {
        std::thread::sleep(Duration::from_millis(20));
        player.follow(&camera_on_path(0.0, 0.0), SIZE);
        player.client().is_hit()
    };
    assert!((0..6000).any(arrives));
}

#[test]
fn only_loopback_goes_without_a_token_and_none_is_short() {
    let open = SocketAddr::from(([0, 0, 0, 0], 0));
    assert!(matches!(Server::bind(open, Token::default(), 1), Err(Error::NeedsToken(_))));
    assert!(matches!(Token::new(&SECRET[1..]), Err(Error::WeakToken)));
    assert_eq!(Token::new(&format!(" {SECRET}\r\n")).unwrap().proof(), Token::new(SECRET).unwrap().proof());
    assert!(!format!("{:?}", Token::new(SECRET)).contains("0123"));
}

#[test]
fn a_client_that_differs_is_told_how() {
    with_server(1, |forest, address, token, identity| {
        let connect =
            |token: &Token, identity| Player::connect(address, token, identity, forest.client(StreamingMode::Split));
        let refusal = |token: &Token, identity| connect(token, identity).err().unwrap().to_string();
        assert!(refusal(&Token::default(), identity).contains("the tokens differ"));
        assert!(refusal(token, Identity::new(&trees(149), b"file", b"day")).contains("another scene"));
        assert!(
            refusal(token, Identity::new(&forest.scene, b"file", b"night")).contains("lights the scene differently")
        );
        // The hello starts with its version, and the proof follows.
        for (byte, cause) in [(0, "speaks version 1 of the protocol, and the client 2"), (1, "the tokens differ")] {
            let error = runtime().unwrap().block_on(async {
                let mut connector = Connector::new(address, token, identity).unwrap();
                connector.hello[byte] ^= 3;
                connector.connect().await.err().unwrap()
            });
            assert!(error.is_usage() && error.to_string().contains(cause), "{error}");
        }
        let _first = connect(token, identity).unwrap();
        assert!(refusal(token, identity).contains("as many clients as it takes"));
    });
}

#[test]
fn malformed_and_slow_clients_harm_no_other() {
    with_server(8, |forest, address, token, identity| {
        let good =
            forest.client(StreamingMode::Split).follow(0.0, &camera_on_path(9.0, 0.0), SIZE, true).remove(0).request;
        let mut lost = good.clone();
        lost.tile.cube_tile.level = 200;
        let chained = Request { chain: vec![good.tile.panorama; 4], ..good.clone() };
        let wrong = [vec![], vec![0xff; 40], vec![0; 2 * MAX_REQUEST_BYTES], lost.to_bytes(), chained.to_bytes()];
        let mut player = Player::connect(address, token, identity, forest.client(StreamingMode::Split)).unwrap();
        runtime().unwrap().block_on(async {
            let connector = Connector::new(address, token, identity).unwrap();
            for request in wrong {
                let (connection, _) = connector.connect().await.unwrap();
                assert!(!round_trip(&connection, &request).await.is_ok_and(|reply| !reply.is_empty()));
                assert!(matches!(connection.closed().await, ConnectionError::ApplicationClosed(_)));
            }
            // This one fills its window, finishes half of its requests, and reads nothing.
            let (slow, _) = connector.connect().await.unwrap();
            let mut streams = Vec::new();
            for index in 0..MAX_REQUESTS_IN_FLIGHT - 1 {
                let (mut send, receive) = slow.open_bi().await.unwrap();
                send.write_all(&good.to_bytes()).await.unwrap();
                (index % 2 == 0).then(|| send.finish());
                streams.push((send, receive));
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
            wait_for_tiles(&mut player);
        });
        assert!(
            player.connection_error().is_none()
                && forest.wrong_pixel_fraction(&camera_on_path(0.0, 0.0), &player.client().far()) < 0.04
        );
    });
}

#[test]
fn a_request_that_is_never_finished_costs_its_connection() {
    with_server(1, |_, address, token, identity| {
        runtime().unwrap().block_on(async {
            let connector = Connector::new(address, token, identity).unwrap();
            let (connection, _) = connector.connect().await.unwrap();
            let (mut send, _receive) = connection.open_bi().await.unwrap();
            send.write_all(&[0; MAX_REQUEST_BYTES - 1]).await.unwrap();
            let reason = tokio::time::timeout(Duration::from_secs(120), connection.closed()).await.unwrap();
            assert!(reason.to_string().contains("too slow"), "{reason}");
        });
    });
}

#[test]
fn the_queue_takes_turns_and_drops_what_nobody_waits_for() {
    let scene = trees(4);
    let mut queue = queue::FairQueue::default();
    let mut client = crate::Client::new(&scene, crate::ClientOptions::new(StreamingMode::Split, 1));
    let request = client.follow(0.0, &camera_on_path(0.0, 0.0), SIZE, true).remove(0).request;
    let mut waiting = [0, 0, 0, 0, 1, 2, 2].map(|client| {
        let (reply_sender, reply) = tokio::sync::oneshot::channel();
        queue.push(queue::Job { client, request: request.clone(), reply_sender });
        reply
    });
    waiting[4].close();
    assert_eq!(Vec::from_iter(queue.take(9).iter().map(|job| job.client)), [0, 2, 0, 2, 0, 0]);
    assert!(queue.is_empty());
}
