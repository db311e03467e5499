//! Frames in memory: scales, the overlay, stereo, and the cut between near and far.

use std::collections::BTreeSet;

use belvedere_renderer::pass::{Cut, PassArena, PassBuilder, Stage};
use belvedere_renderer::*;
use belvedere_samples::{island, room};
use belvedere_scene::{Bounds, Camera, Scene};
use glam::DVec3;

use crate::common::*;

const SIZE: [u32; 2] = [SIDE as u32; 2];

fn frame(
    frames: &mut Frames,
    scene: &Scene,
    cameras: &[Camera],
    scale: f64,
    overlay: &[Quad],
) -> (Vec<[u8; 4]>, FrameReport) {
    let size = [SIZE[0] * cameras.len() as u32, SIZE[1]];
    let exposure = Exposure::Fixed(0.0);
    frames
        .draw(size, Content::Scene(SceneFrame { scene, cameras, scale, exposure, far: None }), overlay, None)
        .unwrap();
    let pixels = frames.pixels(size).unwrap().as_chunks().0.to_vec();
    let [report] = frames.reports().unwrap()[..] else { panic!("each frame has one report") };
    (pixels, report)
}

fn fixed() -> Look {
    Look { exposure: Exposure::Fixed(0.0), ..sky() }
}

#[test]
fn a_frame_is_a_tile_at_full_scale_and_a_sharpened_one_below() {
    let scene = room().scene();
    let [camera, other] = tour(2).try_into().unwrap();
    with_device(|device| {
        for backend in BACKENDS {
            let renderer = Renderer::new(device, &scene, fixed(), backend).unwrap();
            let mut frames = Frames::new(&renderer, &scene, [100, 90], 1, None).unwrap();
            let (half, _) = frame(&mut frames, &scene, &[camera], 0.5, &[]);
            let (full, report) = frame(&mut frames, &scene, &[camera], 1.0, &[]);
            assert!(mean_error(&full, &tile(device, &scene, fixed(), backend, camera).pixels) < 0.1);
            assert!((report.number, report.scale) == (2, 1.0) && !report.time.is_zero());

            // What a larger frame left behind does not show.
            frame(&mut frames, &scene, &[other], 1.0, &[]);
            assert_eq!(frame(&mut frames, &scene, &[camera], 0.5, &[]).0, half);
            let small =
                draw(&mut ring(device, &scene, fixed(), backend, TileOptions { size: 32, ..SMALL }), &scene, &[camera]);
            let small = image::RgbaImage::from_raw(32, 32, small[0].pixels.concat()).unwrap();
            let plain = image::imageops::resize(&small, 64, 64, image::imageops::Triangle).into_raw();
            let edges = |pixels: &[[u8; 4]]| {
                pixels.windows(2).map(|pair| f64::from(pair[0][1].abs_diff(pair[1][1])).powi(2)).sum::<f64>()
            };
            assert!(mean_error(&half, plain.as_chunks().0) < 4.0 && edges(&half) > 1.15 * edges(plain.as_chunks().0));
        }
    });
}

#[test]
fn the_overlay_stays_at_full_resolution() {
    let scene = room().scene();
    let camera = tour(1)[0];
    with_device(|device| {
        let mut frames =
            Frames::new(&Renderer::new(device, &scene, sky(), Backend::Raster).unwrap(), &scene, SIZE, 1, None)
                .unwrap();
        let stripes = [[255, 0, 0, 255], [0, 255, 0, 255]];
        frames.set_atlas(&stripes.repeat((ATLAS_SIZE[0] * ATLAS_SIZE[1] / 2) as usize).concat()).unwrap();
        let quad = Quad {
            texels: [0.0, 0.0, 8.0, 1.0],
            color: [1.0; 4],
            corner: [3.0, 0.0],
            across: [8.0, 0.0],
            down: [0.0, 1.0],
            ..Quad::default()
        };
        let (bare, _) = frame(&mut frames, &scene, &[camera], 0.5, &[]);
        let (covered, _) = frame(&mut frames, &scene, &[camera], 0.5, &[quad]);
        assert_eq!(covered, [&bare[..3], &stripes.repeat(4), &bare[11..]].concat());
        frames.draw(SIZE, Content::Kept, &[], None).unwrap();
        assert_eq!(frames.pixels(SIZE).unwrap(), bare.concat());
    });
}

fn clusters(scene: &Scene, views: &[View]) -> BTreeSet<(u32, u32, bool)> {
    let variants = Variants::new(scene);
    let mut arena = PassArena::default();
    let pass = PassBuilder::new(scene, &variants, views).stages(&[Stage::Opaque]).instancing(false).build(&mut arena);
    pass.commands()
        .iter()
        .map(|command| (command.item, pass.placements()[command.first as usize].instance, command.mirrored))
        .collect()
}

#[test]
fn stereo_takes_no_more_opaque_draws_than_one_view_of_the_same_set() {
    let scene = room().scene();
    with_device(|device| {
        let renderer = Renderer::new(device, &scene, fixed(), Backend::Raster).unwrap();
        let mut frames = Frames::new(&renderer, &scene, [2 * SIZE[0], SIZE[1]], 2, None).unwrap();
        for camera in tour(6) {
            let shift = camera.basis().x_axis * 0.2;
            let eyes = [camera, Camera { position: camera.position + shift, target: camera.target + shift, ..camera }];
            let (pixels, report) = frame(&mut frames, &scene, &eyes, 1.0, &[]);
            // One view would take a draw for each cluster that either eye sees.
            let view =
                |eye| View::perspective(RenderSpace::of(&scene), eye, 1.0, CropWindow::WHOLE).with_error(1.0, SIZE);
            let seen: BTreeSet<_> =
                eyes.iter().flat_map(|eye| clusters(&scene, &[view(eye)])).map(|draw| (draw.0, draw.2)).collect();
            assert!(
                (1..=seen.len()).contains(&report.draw_stats.opaque_draws),
                "{:?} for {}",
                report.draw_stats,
                seen.len()
            );
            for (index, &eye) in eyes.iter().enumerate() {
                let half: Vec<_> = pixels.chunks(SIDE).skip(index).step_by(2).flatten().copied().collect();
                assert!(mean_error(&half, &tile(device, &scene, fixed(), Backend::Raster, eye).pixels) < 0.1);
            }
        }
    });
}

#[test]
fn the_two_sides_of_a_cut_share_out_every_cluster() {
    let scene = island().scene();
    let center = scene.subject().center();
    let radius = scene.subject().radius();
    let camera = Camera::looking_at(center + DVec3::splat(radius), center, 70.0);
    let side = |cut| {
        clusters(&scene, &[View::perspective(RenderSpace::of(&scene), &camera, 1.0, CropWindow::WHOLE).with_cut(cut)])
    };
    for share in [0.05, 0.2, 0.4] {
        let zone = Bounds::around(center, radius * share);
        let (near, far) = (side(Cut::Near(zone)), side(Cut::Far(zone)));
        assert!(!near.is_empty() && !far.is_empty() && near.intersection(&far).count() <= 2);
        assert_eq!(&near | &far, side(Cut::Whole));
    }
}
