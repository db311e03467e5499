//! Batches of tiles, and final pictures.

use belvedere_renderer::*;
use belvedere_samples::room;
use belvedere_scene::{Camera, Material, shapes};
use glam::{DAffine3, DVec3};

use crate::common::*;

#[test]
fn a_tile_is_the_same_alone_and_among_hundreds() {
    with_device(|device| {
        let scene = room().scene();
        let cameras = tour(300);
        for (backend, count) in BACKENDS.into_iter().zip([300, 40]) {
            let mut ring = ring(device, &scene, sky(), backend, TileOptions { capacity: 300, ..SMALL });
            let together = draw(&mut ring, &scene, &cameras[..count]);
            assert!(together[0] != together[1] && together[0].statistics.coverage == 1.0);
            for index in [0, 1, 17, count - 1] {
                assert!(draw(&mut ring, &scene, &cameras[index..=index])[0] == together[index], "tile {index}");
            }
        }
    });
}

#[test]
fn batches_in_flight_keep_their_own_pixels() {
    with_device(|device| {
        let scene = room().scene();
        let cameras = tour(6);
        let mut ring = ring(device, &scene, sky(), Backend::Raster, TileOptions { slots: 3, ..SMALL });
        let expected = draw(&mut ring, &scene, &cameras);
        let batches: Vec<Batch> = cameras.chunks(2).map(|pair| ring.submit(&scene, pair, 1.0, &[]).unwrap()).collect();
        assert!(!ring.has_free_slot());
        assert!(batches.into_iter().flat_map(|batch| read(&mut ring, batch)).eq(expected));
    });
}

#[test]
fn instancing_changes_the_draw_count_and_not_the_picture() {
    with_device(|device| {
        let scene = room().scene();
        let cameras = tour(16);
        let [(merged, picture), (separate, same)] = [true, false].map(|instancing| {
            let mut ring = ring(
                device,
                &scene,
                sky(),
                Backend::Raster,
                TileOptions { instancing, occlusion_culling: false, ..SMALL },
            );
            let batch = ring.submit(&scene, &cameras, 1.0, &[]).unwrap();
            (batch.draw_stats().draws, read(&mut ring, batch))
        });
        assert!(merged * 8 < separate, "{merged} draws against {separate}");
        assert!(picture == same);
    });
}

#[test]
fn occlusion_culling_changes_the_triangle_count_and_not_the_picture() {
    with_device(|device| {
        let low = |camera: Camera| Camera { position: camera.position * DVec3::new(4.0, 3.0, 4.0), ..camera };
        let cases = [
            (room().scene(), tour(24)),
            (belvedere_samples::island().scene(), tour(12).into_iter().map(low).collect()),
        ];
        for (scene, cameras) in cases {
            let [(few, culled), (all, whole)] = [true, false].map(|occlusion_culling| {
                let mut ring =
                    ring(device, &scene, sky(), Backend::Raster, TileOptions { occlusion_culling, size: 90, ..SMALL });
                let batch = ring.submit(&scene, &cameras, 1.5, &[]).unwrap();
                (batch.draw_stats().primitives, read(&mut ring, batch))
            });
            assert!(few * 2 < all || device.adapter().kind != DeviceKind::Software, "{few} triangles against {all}");
            let pixels = |tiles: Vec<Tile>| tiles.into_iter().flat_map(|tile| tile.pixels);
            // Two surfaces that meet at exactly one depth may be drawn in either order.
            let changed = pixels(culled).zip(pixels(whole)).filter(|(a, b)| a != b).count();
            assert!(changed <= cameras.len(), "{changed} pixels changed");
        }
    });
}

#[test]
fn statistics_are_those_of_the_geometry() {
    with_device(|device| {
        let scene = scene_of([(shapes::quad(), unlit([1.0; 4]), DAffine3::IDENTITY)]);
        for backend in BACKENDS {
            let mut ring = ring(device, &scene, plain(Environment::sky()), backend, TileOptions::DEFAULT);
            let away = Camera::looking_at(DVec3::Z, DVec3::Z * 2.0, 90.0);
            let tiles = draw(&mut ring, &scene, &[front(2.0), front(-2.0), front(0.001), away]);
            let shares: Vec<_> =
                tiles.iter().map(|t| t.statistics).map(|s| [s.coverage, s.back_faces, s.near]).collect();
            assert_eq!(shares, [[0.25, 0.0, 0.0], [0.25, 0.25, 0.0], [1.0, 0.0, 1.0], [0.0; 3]]);
            let Statistics { brightness, contrast, depth, .. } = tiles[0].statistics;
            assert!((brightness - 0.25).abs() < 1e-3 && (contrast - 0.1875_f32.sqrt()).abs() < 1e-3);
            assert!((depth - 2.0 / 2_f32.sqrt()).abs() < 1e-2);
        }
    });
}

#[test]
fn moved_and_hidden_instances_show_without_an_upload() {
    with_device(|device| {
        for backend in BACKENDS {
            let mut scene = scene_of([
                (shapes::quad(), unlit([1.0, 0.0, 0.0, 1.0]), at(0.0, 0.0, 0.0)),
                (shapes::quad(), unlit([0.0, 1.0, 0.0, 1.0]), at(0.0, 0.0, -1.0)),
            ]);
            let mut ring = ring(device, &scene, sky(), backend, SMALL);
            assert_color(draw(&mut ring, &scene, &[front(3.0)])[0].middle(), [255, 0, 0], 0);
            scene.edit_instances(|instances| instances.transforms_mut()[1] = at(0.0, 0.0, 1.0));
            assert_color(draw(&mut ring, &scene, &[front(3.0)])[0].middle(), [0, 255, 0], 0);
            scene.edit_instances(|instances| instances.masks_mut()[1] = 0);
            assert_color(draw(&mut ring, &scene, &[front(3.0)])[0].middle(), [255, 0, 0], 0);
        }
    });
}

#[test]
fn scale_and_offset_change_no_picture() {
    with_device(|device| {
        for backend in BACKENDS {
            let picture = |place: DAffine3| {
                let mut scene = room().scene();
                let camera = tour(2)[1];
                scene.edit_instances(|instances| instances.transforms_mut().iter_mut().for_each(|t| *t = place * *t));
                let [position, target] = [camera.position, camera.target].map(|point| place.transform_point3(point));
                tile(device, &scene, sky(), backend, Camera { position, target, ..camera }).pixels
            };
            let scaled = |scale| DAffine3::from_scale(DVec3::splat(scale));
            let original = picture(DAffine3::IDENTITY);
            for place in [scaled(1e-6), scaled(1e6), at(1e7, -1e7, 1e7)] {
                let error = mean_error(&original, &picture(place));
                assert!(error < 0.2, "{backend:?} is off by {error} under {place}");
            }
        }
    });
}

#[test]
fn levels_of_detail_stay_close_to_full_detail() {
    with_device(|device| {
        let scene = scene_of([(shapes::sphere(300), Material::default(), DAffine3::IDENTITY)]);
        let [(coarse, picture), (full, exact)] = [0.5, 0.0].map(|detail_error| {
            let mut ring = ring(
                device,
                &scene,
                sky(),
                Backend::Raster,
                TileOptions { detail_error, occlusion_culling: false, ..SMALL },
            );
            let batch = ring.submit(&scene, &[front(2.0)], 1.0, &[]).unwrap();
            (batch.draw_stats().draws, read(&mut ring, batch).remove(0).pixels)
        });
        assert!(coarse * 8 < full, "{coarse} draws against {full}");
        let error = mean_error(&picture, &exact);
        assert!(error < 1.0, "off by {error}");
    });
}

#[test]
fn final_pictures_are_anti_aliased_with_straight_alpha_across_pieces() {
    with_device(|device| {
        let turned = DAffine3::from_rotation_z(0.02) * DAffine3::from_scale(DVec3::new(100.0, 0.5, 1.0));
        let scene = scene_of([(shapes::quad(), unlit([1.0, 0.2, 0.0, 1.0]), turned)]);
        let look = Look { background: Background::Transparent, has_ground_shadow: false, ..sky() };
        let renderer = Renderer::new(device, &scene, look, Backend::Raster).unwrap();
        // Wider than one piece.
        let (width, height) = (2400, 120);
        let bytes =
            PictureRenderer::new(&renderer, &scene, [width, height]).unwrap().render(&scene, &front(1.0), 0.0).unwrap();
        let pixels = bytes.as_chunks::<4>().0;
        assert!(pixels.iter().filter(|pixel| (1..255).contains(&pixel[3])).count() > width as usize);
        pixels.iter().filter(|pixel| pixel[3] > 0).for_each(|&pixel| assert_color(pixel, srgb([1.0, 0.2, 0.0]), 1));
        // The band is half the picture high in every column, and its middle climbs evenly.
        for x in 0..width as usize {
            let alphas = || pixels[x..].iter().step_by(width as usize).map(|pixel| f64::from(pixel[3]) / 255.0);
            let total = alphas().sum::<f64>();
            let moment = alphas().zip(0..).map(|(a, y)| a * f64::from(y)).sum::<f64>();
            let expected = 59.5 - (x as f64 - 1199.5) * 0.02_f64.tan();
            assert!((total - 60.0).abs() < 0.6 && (moment / total - expected).abs() < 0.4, "column {x}");
        }
    });
}

#[test]
#[ignore = "slow"]
fn a_million_tiles_leave_memory_and_descriptors_flat() {
    let usage = || {
        let pages =
            std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse::<i64>().unwrap();
        (pages * 4096, std::fs::read_dir("/proc/self/fd").unwrap().count())
    };
    with_device(|device| {
        let scene = scene_of([(shapes::cube(), Material::default(), DAffine3::IDENTITY)]);
        let options = TileOptions { size: 4, capacity: 250, ..SMALL };
        let mut ring = ring(device, &scene, sky(), Backend::Raster, options);
        let cameras = tour(250);
        let first = draw(&mut ring, &scene, &cameras);
        assert!(first.iter().any(|tile| tile.statistics.coverage > 0.0));
        let mut run = |batches| (0..batches).for_each(|_| assert!(draw(&mut ring, &scene, &cameras) == first));
        run(200);
        let before = usage();
        run(3800);
        let after = usage();
        assert!(after.0 - before.0 < 8 << 20 && after.1 == before.1, "{before:?}, then {after:?}");
    });
}
