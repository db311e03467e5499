//! The ray caster against the rasteriser, and what only rays can get wrong.

use belvedere_renderer::*;
use belvedere_samples::{island, room};
use belvedere_scene::{Camera, shapes};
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
            Pictures::new(&renderer, &scene, [160, 90]).unwrap().render(&scene, &tour(2)[1], 1.0).unwrap()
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
