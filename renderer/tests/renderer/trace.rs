//! The ray caster against the rasteriser, and what only rays can get wrong.

use belvedere_renderer::*;
use belvedere_samples::{island, room};
use belvedere_scene::{AlphaMode, Camera, Material, shapes};
use glam::{DAffine3, DVec3};

use crate::common::*;

#[test]
fn traced_tiles_match_rasterised_ones() {
    with_device(|device| {
        let around = |camera: Camera| Camera { position: camera.position * 8.0, ..camera };
        for (scene, cameras) in
            [(room().scene(), tour(6)), (island().scene(), tour(6).into_iter().map(around).collect())]
        {
            let options = TileOptions { detail_error: 0.0, ..TileOptions::DEFAULT };
            let [raster, trace] =
                BACKENDS.map(|backend| draw(&mut ring(device, &scene, sky(), backend, options), &scene, &cameras));
            for (raster, trace) in raster.iter().zip(trace) {
                let error = mean_error(&raster.pixels, &trace.pixels);
                assert!(error < 1.0 && raster.statistics.detail > 0.05, "off by {error}");
            }
        }
    });
}

#[test]
fn traced_pictures_match_rasterised_ones() {
    with_device(|device| {
        let scene = room().scene();
        let [raster, trace] = BACKENDS.map(|backend| {
            let renderer = Renderer::new(device, &scene, sky(), backend).unwrap();
            PictureRenderer::new(&renderer, &scene, [160, 90]).unwrap().render(&scene, &tour(2)[1], 1.0).unwrap()
        });
        let error = mean_error(raster.as_chunks().0, trace.as_chunks().0);
        assert!(error < 1.0, "off by {error}");
    });
}

#[test]
fn no_ray_escapes_a_closed_mesh() {
    with_device(|device| {
        // From the middle, rays of the even grid run exactly through this grid's edges and corners.
        let sheet = shapes::grid(128, 128, |uv| ((uv * 2.0 - 1.0).extend(0.0), glam::Vec3::Z));
        let skewed = DAffine3::from_rotation_x(0.7) * DAffine3::from_scale(DVec3::new(3.0, 2.0, 5.0));
        for (mesh, transform) in [(sheet, DAffine3::IDENTITY), (shapes::sphere(200), skewed)] {
            let scene = scene_of([(mesh, unlit([1.0; 4]), transform)]);
            let tile = tile(device, &scene, plain(Environment::sky()), Backend::Trace, front(1.0));
            assert!(tile.pixels.iter().all(|pixel| *pixel == [255; 4]));
        }
    });
}

#[test]
fn the_flat_tree_draws_what_two_levels_do_in_fewer_steps() {
    with_device(|device| {
        // One ball whose triangles are dealt out among materials, as a world's are. Every other part is mirrored.
        let part = |i: usize| {
            let mut mesh = shapes::sphere(48);
            let flip = if i.is_multiple_of(2) { 1.0 } else { -1.0 };
            mesh.indices = mesh.indices.chunks(3).skip(i).step_by(9).flatten().copied().collect();
            let material = Material { double_sided: false, ..unlit([0.1 * i as f32, 0.5, 0.2, 1.0]) };
            (mesh, material, DAffine3::from_scale(DVec3::new(flip, 1.0, 1.0) * (1.0 + 0.001 * i as f64)))
        };
        let mut scene = scene_of((0..9).map(part));
        let renderer = Renderer::new(device, &scene, sky(), Backend::Trace).unwrap();
        let mut ring = TileRing::new(&renderer, &scene, SMALL).unwrap();
        let cameras = [Camera::looking_at(DVec3::new(0.3, 1.1, 1.5), DVec3::ZERO, 60.0)];
        let [(flat, few), (two_level, many)] = [(); 2].map(|()| {
            let measured =
                (draw(&mut ring, &scene, &cameras), TraceCounts::measure(&renderer, &scene, &cameras, 64).unwrap());
            // Any edit leaves the flat tree behind.
            scene.edit_instances(|_| {});
            measured
        });
        assert!(mean_error(&flat[0].pixels, &two_level[0].pixels) < 0.05 && flat[0].statistics.coverage > 0.3);
        assert!(few.steps < 0.7 * many.steps, "{few:?} against {many:?}");
    });
}

#[test]
fn a_ray_passes_through_any_number_of_holes_in_one_walk() {
    with_device(|device| {
        let sheet = || shapes::grid(1, 1, |uv| ((uv * 8.0 - 4.0).extend(0.0), glam::Vec3::Z));
        let hole = |i: u32| {
            (sheet(), Material { alpha: AlphaMode::Mask(0.5), ..unlit([0.2; 4]) }, at(0.0, 0.0, 0.005 * f64::from(i)))
        };
        let scene = scene_of((1..=100).map(hole).chain([(sheet(), unlit([1.0; 4]), DAffine3::IDENTITY)]));
        let renderer = Renderer::new(device, &scene, plain(Environment::sky()), Backend::Trace).unwrap();
        let tiles = draw(&mut TileRing::new(&renderer, &scene, SMALL).unwrap(), &scene, &[front(1.0)]);
        assert!(tiles[0].pixels.iter().all(|pixel| *pixel == [255; 4]));
        assert_eq!(TraceCounts::measure(&renderer, &scene, &[front(1.0)], 16).unwrap().walks, 1.0);
    });
}
