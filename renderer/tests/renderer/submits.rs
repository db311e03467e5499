//! Work that is split for a driver's watchdog, or for want of memory, gives the same pixels.

use std::sync::Arc;

use belvedere_renderer::*;
use belvedere_samples::{room, stress};
use belvedere_scene::{Camera, Scene};
use glam::DVec3;

use crate::common::*;

/// Another device on the same adapter, once `change` has been made to that.
fn changed(instance: &Arc<Instance>, change: impl FnOnce(&mut Adapter)) -> Arc<Device> {
    let mut adapter = instance.best_adapter().unwrap();
    change(&mut adapter);
    Device::new(instance, &adapter).unwrap()
}

/// What `work` gives, and how many submits it took.
fn counted<T>(device: &Device, work: impl FnOnce() -> T) -> (T, u64) {
    let before = device.submits();
    (work(), device.submits() - before)
}

#[test]
fn tiles_and_pictures_are_split_into_submits_within_the_limit() {
    with_instance(|instance, _| {
        let scene = room().scene();
        for backend in BACKENDS {
            let [whole, split] = [f64::INFINITY, 2e5].map(|limit| {
                let device = changed(instance, |adapter| adapter.submit_limit = limit);
                let renderer = Renderer::new(&device, &scene, sky(), backend).unwrap();
                let mut ring =
                    TileRing::new(&renderer, &scene, TileOptions { occlusion_culling: false, ..SMALL }).unwrap();
                let mut pictures = PictureRenderer::new(&renderer, &scene, [96, 54]).unwrap();
                // The first batch also casts the shadows.
                draw(&mut ring, &scene, &tour(1));
                let tiles = counted(&device, || draw(&mut ring, &scene, &tour(12)));
                (tiles, counted(&device, || pictures.render(&scene, &tour(2)[1], 1.0).unwrap()))
            });
            let ((tiles, tile_submits), (picture, picture_submits)) = split;
            assert!(tiles == whole.0.0 && picture == whole.1.0, "{backend:?}");
            assert!(whole.0.1 == 1 && tile_submits > 4 && picture_submits > whole.1.1 + 4, "{backend:?}");
        }
    });
}

#[test]
fn draw_records_fit_whatever_memory_is_left() {
    // Each view places every block, so the batch's records would take 77 MB at once.
    let scene: Scene = stress::blocks(25_000, 2);
    let center = scene.subject().center();
    let radius = scene.subject().radius();
    let camera =
        |view: u32| Camera::looking_at(center + DVec3::new(0.1 * f64::from(view), 3.0, 1.0) * radius, center, 50.0);
    let cameras = Vec::from_iter((0..24).map(camera));
    with_instance(|instance, _| {
        let options =
            TileOptions { size: 32, capacity: 24, slots: 1, occlusion_culling: false, ..TileOptions::DEFAULT };
        let [(ample, few_parts), (scarce, more_parts)] = [None, Some(40 << 20)].map(|limit| {
            let device = changed(instance, |adapter| adapter.memory_limit = limit);
            let mut ring = ring(&device, &scene, sky(), Backend::Raster, options);
            counted(&device, || draw(&mut ring, &scene, &cameras))
        });
        assert!(ample == scarce && 1 < few_parts && few_parts < more_parts, "{few_parts} and {more_parts} parts");
        let device = changed(instance, |_| {});
        let last = draw(&mut ring(&device, &scene, sky(), Backend::Raster, options), &scene, &cameras[23..]);
        assert!(last[0] == ample[23] && last[0].statistics.coverage > 0.05);
    });
}
