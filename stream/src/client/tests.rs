//! A client and a server-side renderer with no network between them.

use std::collections::HashSet;

use belvedere_scene::{Instance, visibility};
use glam::DAffine3;

use super::cache::{Entry, ReuseKey, Target};
use super::*;
use crate::fixture::*;
use crate::{Identity, Request, ServerRenderer};

/// Stands at `camera` until nothing is lacking. Returns the requests, each with whether its reply was predicted.
fn settle(client: &mut Client, server: &mut ServerRenderer, camera: &Camera) -> Vec<(Request, bool)> {
    let mut log = Vec::new();
    client.predictor = CameraPredictor::default();
    for _ in 0..20 {
        let pending = client.follow(0.0, camera, SIZE, true);
        let requests: Vec<_> =
            pending.iter().map(|one| Request::from_bytes(&one.request.to_bytes()).unwrap()).collect();
        if pending.is_empty() {
            assert!(client.is_hit());
            return log;
        }
        for ((one, reply), request) in pending.into_iter().zip(server.answer(&requests).unwrap()).zip(requests) {
            let tile = one.decode(&reply).unwrap();
            log.push((request, tile.is_predicted()));
            client.receive(0.0, tile);
        }
    }
    panic!("it asks for ever");
}

#[test]
fn near_and_far_make_the_local_picture_in_every_direction() {
    with_forest(|forest| {
        let mut client = forest.client(StreamingMode::Split);
        let mut server = forest.server();
        let above = Camera::looking_at(DVec3::new(3.0, 14.0, 0.0), DVec3::new(9.0, 0.0, 4.0), 100.0);
        let below = Camera::looking_at(DVec3::new(3.0, -9.0, 0.0), DVec3::new(-2.0, 0.0, -3.0), 100.0);
        for camera in [0.0, 80.0, 190.0, 290.0].map(|yaw| camera_on_path(0.0, yaw)).into_iter().chain([above, below]) {
            settle(&mut client, &mut server, &camera);
            let split = forest.wrong_pixel_fraction(&camera, &client.far());
            let alone = forest.wrong_pixel_fraction(&camera, &Far { tiles: Vec::new(), ..client.far() });
            assert!(split < 0.05 && split < alone / 3.0, "{split} and {alone} for {camera:?}");
        }
    });
}

#[test]
fn depth_lets_a_panorama_serve_far_from_its_centre_and_with_no_server() {
    with_forest(|forest| {
        // The wrong pixels at the centre, and two metres from it.
        let [(_, split_away), (published_there, published_away)] = [StreamingMode::Split, StreamingMode::Published]
            .map(|mode| {
                let mut client = forest.client(mode);
                settle(&mut client, &mut forest.server(), &camera_on_path(0.0, 90.0));
                let there = forest.wrong_pixel_fraction(&camera_on_path(0.0, 90.0), &client.far());
                assert!(client.follow(1.0, &camera_on_path(2.0, 90.0), SIZE, false).is_empty());
                (there, forest.wrong_pixel_fraction(&camera_on_path(2.0, 90.0), &client.far()))
            });
        assert!(published_there < 0.05, "{published_there}");
        assert!(split_away < 0.06 && split_away < published_away / 2.0, "{split_away} and {published_away}");
    });
}

#[test]
fn tiles_come_coarse_first_in_view_first_and_never_twice() {
    with_forest(|forest| {
        let mut client = forest.client(StreamingMode::Split);
        let mut server = forest.server();
        let first = settle(&mut client, &mut server, &camera_on_path(0.0, 0.0));
        let place =
            |is: fn(CubeTile) -> bool| first.iter().position(|(request, _)| is(request.tile.cube_tile)).unwrap();
        assert!(
            place(|cube_tile| cube_tile == CubeTile::whole(5)) == 0
                && place(|cube_tile| cube_tile.level > 0) < place(|cube_tile| cube_tile.face == 4)
        );
        assert!(first.iter().all(|(request, _)| request.tile.cube_tile.level == 0 || request.tile.cube_tile.face != 4));

        let mut seen = HashSet::new();
        let later =
            [3.0, 6.0, 9.0, 6.0, 0.0].map(|metres| settle(&mut client, &mut server, &camera_on_path(metres, 0.0)));
        assert!(first.iter().chain(later.iter().flatten()).all(|(request, _)| seen.insert(request.tile)));
        assert!(later[..3].iter().any(|log| !log.is_empty()) && later[4].is_empty());
    });
}

#[test]
fn a_neighbours_tile_predicts_only_while_the_server_can_repeat_it() {
    with_forest(|forest| {
        let mut client = forest.client(StreamingMode::Published);
        let mut server = forest.server();
        let id = |client: &Client| client.shown.unwrap().panorama;
        settle(&mut client, &mut server, &camera_on_path(0.0, 0.0));
        let start = id(&client);
        let step = id(&client).radius(client.space) / 32.0;
        let next = settle(&mut client, &mut server, &camera_on_path(2.0 * step, 0.0));
        assert!(id(&client) != start && next.iter().any(|(_, is_predicted)| *is_predicted));
        assert!(forest.wrong_pixel_fraction(&camera_on_path(2.0 * step, 0.0), &client.far()) < 0.05);

        // Another server has drawn the same tiles, but brighter.
        let mut other = ServerRenderer::new(&forest.renderer, &forest.scene, 0.5, 64 << 20).unwrap();
        let mut visitor = forest.client(StreamingMode::Published);
        for metres in [0.0, 2.0 * step] {
            settle(&mut visitor, &mut other, &camera_on_path(metres, 0.0));
        }
        let last = settle(&mut client, &mut other, &camera_on_path(4.0 * step, 0.0));
        assert!(
            last.iter().any(|(request, _)| !request.chain.is_empty())
                && last.iter().all(|(_, is_predicted)| !is_predicted)
        );
    });
}

#[test]
fn the_published_mode_reuses_only_what_has_the_same_leaf_and_near_objects() {
    with_forest(|forest| {
        let mut client = forest.client(StreamingMode::Published);
        let position = camera_on_path(0.0, 0.0).position;
        client.follow(0.0, &camera_on_path(0.0, 0.0), SIZE, false);
        let Target { panorama: own, reuse_key: key } = client.target(position);
        let beside = PanoramaId::at(client.space, position, own.mode, own.class, own.grid * 64);
        client.cutoff.as_mut().unwrap().sampling_budget = usize::MAX;
        let elsewhere = client.target(position + DVec3::X * 40.0).reuse_key.leaf;
        assert_ne!(key.leaf, elsewhere);
        let other_objects = ReuseKey { near_objects_hash: key.near_objects_hash + 1, ..key };
        let other_leaf = ReuseKey { leaf: elsewhere, ..key };
        for (reuse_key, expected) in [(key, beside), (other_objects, own), (other_leaf, own)] {
            client.cache.panoramas.insert(beside, Entry::new(reuse_key));
            assert_eq!(client.target(position).panorama, expected);
        }
    });
}

#[test]
fn clients_share_the_servers_work_and_keep_within_their_memory() {
    with_forest(|forest| {
        let mut server = forest.server();
        let memory = 10 << 20;
        let mut clients = [(); 2].map(|()| {
            Client::new(&forest.scene, ClientOptions { memory, ..ClientOptions::new(StreamingMode::Split, TRIANGLES) })
        });
        let totals = clients.each_mut().map(|client| {
            for step in 0..24 {
                settle(client, &mut server, &camera_on_path(f64::from(step) * 3.0 - 36.0, f64::from(step) * 70.0));
                assert!(client.memory() <= memory);
            }
            server.stats()
        });
        assert!(totals[0].rendered * (256 << 10) > 2 * memory);
        assert_eq!(
            (totals[1].requests, totals[1].rendered, totals[1].encoded),
            (2 * totals[0].requests, totals[0].rendered, totals[0].encoded)
        );

        let request =
            forest.client(StreamingMode::Split).follow(0.0, &camera_on_path(-60.0, 0.0), SIZE, true).remove(0).request;
        let replies = server.answer(&[request.clone(), request]).unwrap();
        assert_eq!((&replies[0], server.stats().encoded), (&replies[1], totals[1].encoded + 1));
    });
}

#[test]
fn what_moves_is_the_clients_at_any_distance() {
    with_forest(|forest| {
        let identity = Identity::new(&forest.scene, b"", b"");
        let camera = camera_on_path(0.0, 0.0);
        let place =
            |x: f64| DAffine3::from_translation(DVec3::new(x, 0.0, -90.0)) * DAffine3::from_scale(DVec3::splat(8.0));
        let giant = Instance { mask: visibility::CAMERA | visibility::MOVING, ..Instance::new(3, place(-20.0)) };
        forest.scene.edit_instances(|table| _ = table.push(giant));
        assert_eq!(Identity::new(&forest.scene, b"", b""), identity);
        let mut client = forest.client(StreamingMode::Split);
        settle(&mut client, &mut forest.server(), &camera);
        let before = forest.draw(&camera, Some(&client.far()));
        forest.scene.edit_instances(|table| *table.transforms_mut().last_mut().unwrap() = place(25.0));
        assert!(
            forest.wrong_pixel_fraction(&camera, &client.far()) < 0.04
                && forest.draw(&camera, Some(&client.far())) != before
        );
    });
}
