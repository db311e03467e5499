//! A client and a studio with no network between them.

use std::collections::HashSet;

use belvedere_scene::{Instance, visibility};
use glam::DAffine3;

use super::*;
use crate::fixture::*;
use crate::{Identity, Request, Studio};

/// Stands at `camera` until nothing is lacking. Returns the requests, each with whether its reply was predicted.
fn settle(client: &mut Client, studio: &mut Studio, camera: &Camera) -> Vec<(Request, bool)> {
    let mut log = Vec::new();
    client.predictor = Predictor::default();
    for _ in 0..20 {
        let asks = client.follow(0.0, camera, SIZE, true);
        let requests: Vec<_> = asks.iter().map(|ask| Request::from_bytes(&ask.request.to_bytes()).unwrap()).collect();
        if asks.is_empty() {
            assert!(client.is_hit());
            return log;
        }
        for ((ask, reply), request) in asks.into_iter().zip(studio.answer(&requests).unwrap()).zip(requests) {
            let delivery = ask.decode(&reply).unwrap();
            log.push((request, delivery.is_predicted()));
            client.receive(0.0, delivery);
        }
    }
    panic!("it asks for ever");
}

#[test]
fn near_and_far_make_the_local_picture_in_every_direction() {
    with_forest(|forest| {
        let mut client = forest.client(Scheme::Split);
        let mut studio = forest.studio();
        let above = Camera::looking_at(DVec3::new(3.0, 14.0, 0.0), DVec3::new(9.0, 0.0, 4.0), 100.0);
        let below = Camera::looking_at(DVec3::new(3.0, -9.0, 0.0), DVec3::new(-2.0, 0.0, -3.0), 100.0);
        for camera in [0.0, 80.0, 190.0, 290.0].map(|yaw| walker(0.0, yaw)).into_iter().chain([above, below]) {
            settle(&mut client, &mut studio, &camera);
            let split = forest.wrong(&camera, &client.far());
            let alone = forest.wrong(&camera, &Far { tiles: Vec::new(), ..client.far() });
            assert!(split < 0.05 && split < alone / 3.0, "{split} and {alone} for {camera:?}");
        }
    });
}

#[test]
fn depth_lets_a_panorama_serve_far_from_its_centre_and_with_no_server() {
    with_forest(|forest| {
        let wrong = [Scheme::Split, Scheme::Published].map(|scheme| {
            let mut client = forest.client(scheme);
            settle(&mut client, &mut forest.studio(), &walker(0.0, 90.0));
            let there = forest.wrong(&walker(0.0, 90.0), &client.far());
            assert!(client.follow(1.0, &walker(2.0, 90.0), SIZE, false).is_empty());
            [there, forest.wrong(&walker(2.0, 90.0), &client.far())]
        });
        assert!(wrong[1][0] < 0.05 && wrong[0][1] < 0.06 && wrong[0][1] < wrong[1][1] / 2.0, "{wrong:?}");
    });
}

#[test]
fn tiles_come_coarse_first_in_view_first_and_never_twice() {
    with_forest(|forest| {
        let mut client = forest.client(Scheme::Split);
        let mut studio = forest.studio();
        let first = settle(&mut client, &mut studio, &walker(0.0, 0.0));
        let place = |is: fn(Patch) -> bool| first.iter().position(|(request, _)| is(request.tile.patch)).unwrap();
        assert!(
            place(|patch| patch == Patch::whole(5)) == 0
                && place(|patch| patch.level > 0) < place(|patch| patch.face == 4)
        );
        assert!(first.iter().all(|(request, _)| request.tile.patch.level == 0 || request.tile.patch.face != 4));

        let mut seen = HashSet::new();
        let later = [3.0, 6.0, 9.0, 6.0, 0.0].map(|metres| settle(&mut client, &mut studio, &walker(metres, 0.0)));
        assert!(first.iter().chain(later.iter().flatten()).all(|(request, _)| seen.insert(request.tile)));
        assert!(later[..3].iter().any(|log| !log.is_empty()) && later[4].is_empty());
    });
}

#[test]
fn a_neighbours_tile_predicts_only_while_the_server_can_repeat_it() {
    with_forest(|forest| {
        let mut client = forest.client(Scheme::Published);
        let mut studio = forest.studio();
        let id = |client: &Client| client.shown.unwrap().0;
        settle(&mut client, &mut studio, &walker(0.0, 0.0));
        let start = id(&client);
        let step = id(&client).radius(client.space) / 32.0;
        let next = settle(&mut client, &mut studio, &walker(2.0 * step, 0.0));
        assert!(id(&client) != start && next.iter().any(|(_, is_predicted)| *is_predicted));
        assert!(forest.wrong(&walker(2.0 * step, 0.0), &client.far()) < 0.05);

        // Another server has drawn the same tiles, but brighter.
        let mut other = Studio::new(&forest.renderer, &forest.scene, 0.5, 64 << 20).unwrap();
        let mut visitor = forest.client(Scheme::Published);
        for metres in [0.0, 2.0 * step] {
            settle(&mut visitor, &mut other, &walker(metres, 0.0));
        }
        let last = settle(&mut client, &mut other, &walker(4.0 * step, 0.0));
        assert!(
            last.iter().any(|(request, _)| !request.chain.is_empty())
                && last.iter().all(|(_, is_predicted)| !is_predicted)
        );
    });
}

#[test]
fn the_published_scheme_reuses_only_what_has_the_same_leaf_and_near_objects() {
    with_forest(|forest| {
        let mut client = forest.client(Scheme::Published);
        let position = walker(0.0, 0.0).position;
        client.follow(0.0, &walker(0.0, 0.0), SIZE, false);
        let (own, (leaf, objects)) = client.wanted(position);
        let beside = PanoramaId::at(client.space, position, own.scheme, own.class, own.grid * 64);
        client.cutoff.as_mut().unwrap().allowance = usize::MAX;
        let elsewhere = client.wanted(position + DVec3::X * 40.0).1.0;
        assert_ne!(leaf, elsewhere);
        for (surroundings, expected) in
            [((leaf, objects), beside), ((leaf, objects + 1), own), ((elsewhere, objects), own)]
        {
            client.cache.panoramas.insert(beside, cache::Entry { surroundings, held: [].into(), asked: [].into() });
            assert_eq!(client.wanted(position).0, expected);
        }
    });
}

#[test]
fn clients_share_the_servers_work_and_keep_within_their_memory() {
    with_forest(|forest| {
        let mut studio = forest.studio();
        let memory = 10 << 20;
        let mut clients = [(); 2].map(|()| {
            Client::new(&forest.scene, ClientOptions { memory, ..ClientOptions::new(Scheme::Split, TRIANGLES) })
        });
        let labours = clients.each_mut().map(|client| {
            for step in 0..24 {
                settle(client, &mut studio, &walker(f64::from(step) * 3.0 - 36.0, f64::from(step) * 70.0));
                assert!(client.memory() <= memory);
            }
            studio.labour()
        });
        assert!(labours[0].rendered * (256 << 10) > 2 * memory);
        assert_eq!(
            (labours[1].requests, labours[1].rendered, labours[1].encoded),
            (2 * labours[0].requests, labours[0].rendered, labours[0].encoded)
        );

        let request = forest.client(Scheme::Split).follow(0.0, &walker(-60.0, 0.0), SIZE, true).remove(0).request;
        let replies = studio.answer(&[request.clone(), request]).unwrap();
        assert_eq!((&replies[0], studio.labour().encoded), (&replies[1], labours[1].encoded + 1));
    });
}

#[test]
fn what_moves_is_the_clients_at_any_distance() {
    with_forest(|forest| {
        let identity = Identity::new(&forest.scene, b"", b"");
        let camera = walker(0.0, 0.0);
        let place =
            |x: f64| DAffine3::from_translation(DVec3::new(x, 0.0, -90.0)) * DAffine3::from_scale(DVec3::splat(8.0));
        let giant = Instance { mask: visibility::CAMERA | visibility::MOVING, ..Instance::new(3, place(-20.0)) };
        forest.scene.edit_instances(|table| _ = table.push(giant));
        assert_eq!(Identity::new(&forest.scene, b"", b""), identity);
        let mut client = forest.client(Scheme::Split);
        settle(&mut client, &mut forest.studio(), &camera);
        let before = forest.draw(&camera, Some(&client.far()));
        forest.scene.edit_instances(|table| *table.transforms_mut().last_mut().unwrap() = place(25.0));
        assert!(forest.wrong(&camera, &client.far()) < 0.04 && forest.draw(&camera, Some(&client.far())) != before);
    });
}
