//! Gaussian splats, against a plain sum over every splat in every pixel.

use std::sync::Arc;

use belvedere_renderer::*;
use belvedere_scene::{self as scene, Camera, MeshData, Scene, SceneBuilder, Splat, SplatData, Topology, shapes};
use glam::{DAffine3, DMat2, DMat3, DVec2, DVec3, Quat, Vec3};

use crate::common::*;

/// Overlapping splats of every shape, in a cube round the origin.
fn scattered(count: usize, size: f32) -> Vec<Splat> {
    let splat = |index: usize| {
        let share = |salt: f64| {
            Vec3::from(
                [1.1, 2.3, 3.7]
                    .map(|axis| ((index as f64 + salt) * axis * 12.9898).sin().mul_add(437.5, 438.0).fract() as f32),
            )
        };
        Splat {
            position: share(0.1) * 2.0 - 1.0,
            scale: share(0.2).powf(2.0) * size,
            rotation: Quat::from_scaled_axis(share(0.3) * 5.0),
            color: share(0.4),
            opacity: share(0.5).x,
        }
    };
    (0..count).map(splat).collect()
}

fn builder_of(splats: &[Splat], transform: DAffine3) -> SceneBuilder {
    let mut builder = SceneBuilder::default();
    let mesh = builder.add_splats(SplatData { splats: splats.into(), ..SplatData::default() }).unwrap();
    builder.add_instance(scene::Instance::new(mesh, transform)).unwrap();
    builder
}

/// As [`front`] sees them from `distance`, over a colour at the depth of the plane z = `floor`.
fn reference(
    splats: &[Splat],
    distance: f64,
    [width, height]: [usize; 2],
    floor: impl Fn(usize) -> (f32, Vec3),
) -> Vec<[u8; 4]> {
    let mut sorted = splats.to_vec();
    sorted.sort_by(|a, b| a.position.z.total_cmp(&b.position.z));
    let size = DVec2::new(width as f64, height as f64);
    let mut colors = Vec::from_iter((0..width * height).map(|pixel| floor(pixel % width).1));
    for splat in sorted {
        let DVec3 { x, y, z } = splat.position.as_dvec3();
        let scale = size.y / 2.0 / (distance - z);
        let rows = [DVec3::new(1.0, 0.0, x / (distance - z)), -DVec3::new(0.0, 1.0, y / (distance - z))];
        let axes = DMat3::from_quat(splat.rotation.as_dquat()) * DMat3::from_diagonal(splat.scale.as_dvec3());
        let [across, down] = rows.map(|row| axes.transpose() * row * scale);
        let conic = DMat2::from_cols_array(&[
            across.dot(across) + 0.3,
            across.dot(down),
            across.dot(down),
            down.dot(down) + 0.3,
        ])
        .inverse();
        for (pixel, color) in
            colors.iter_mut().enumerate().filter(|(pixel, _)| splat.position.z > floor(pixel % width).0)
        {
            let offset = DVec2::new((pixel % width) as f64, (pixel / width) as f64) + 0.5
                - size / 2.0
                - DVec2::new(x, -y) * scale;
            let alpha = (splat.opacity * (-0.5 * offset.dot(conic * offset)).exp() as f32).min(0.99);
            *color = color.lerp(splat.color, if alpha < 1.0 / 255.0 { 0.0 } else { alpha });
        }
    }
    colors.into_iter().map(|color| (color * 255.0).round().as_u8vec3().extend(255).into()).collect()
}

fn picture(
    device: &Arc<Device>,
    scene: &Scene,
    (look, backend): (Look, Backend),
    size: [usize; 2],
    camera: Camera,
) -> Vec<[u8; 4]> {
    let renderer = Renderer::new(device, scene, look, backend).unwrap();
    let mut pictures = PictureRenderer::new(&renderer, scene, size.map(|side| side as u32)).unwrap();
    pictures.render(scene, &camera, 0.0).unwrap().as_chunks().0.to_vec()
}

fn over_black() -> Look {
    plain(Environment::sky())
}

#[track_caller]
fn assert_alike(found: &[[u8; 4]], expected: &[[u8; 4]]) {
    found.iter().zip(expected).for_each(|(&found, &[red, green, blue, _])| assert_color(found, [red, green, blue], 2));
}

#[test]
fn tiles_and_pictures_match_the_reference_on_both_back_ends() {
    with_device(|device| {
        let splats = scattered(600, 0.25);
        let expected = reference(&splats, 2.2, [SIDE; 2], |_| (f32::MIN, Vec3::ZERO));
        // Neither scale nor offset changes a picture.
        let transform = at(1e6, 0.0, 0.0) * DAffine3::from_scale(DVec3::splat(50.0));
        let camera = Camera::looking_at(transform.transform_point3(DVec3::Z * 2.2), transform.translation, 90.0);
        let scene = builder_of(&splats, transform).finish().unwrap();
        for backend in BACKENDS {
            assert_alike(&picture(device, &scene, (over_black(), backend), [SIDE; 2], camera), &expected);
            let mut ring = ring(device, &scene, over_black(), backend, TileOptions { detail_error: 0.0, ..SMALL });
            let tiles = draw(&mut ring, &scene, &[front(1.0), camera]);
            assert_alike(&tiles[1].pixels, &expected);
            assert!(
                tiles[0].statistics.coverage == 0.0 && tiles[1].statistics.coverage > 0.2,
                "{:?}",
                tiles[1].statistics
            );
        }
    });
}

#[test]
fn a_mesh_hides_the_splats_behind_it_and_not_those_in_front() {
    with_device(|device| {
        let splats = scattered(300, 0.25);
        let mut builder = builder_of(&splats, DAffine3::IDENTITY);
        add(
            &mut builder,
            shapes::quad(),
            unlit([0.0, 1.0, 0.0, 1.0]),
            at(3.0, 0.0, 0.0) * DAffine3::from_scale(DVec3::splat(3.0)),
        );
        let scene = builder.finish().unwrap();
        let expected =
            reference(&splats, 2.2, [SIDE; 2], |x| if x < SIDE / 2 { (f32::MIN, Vec3::ZERO) } else { (0.0, Vec3::Y) });
        for backend in BACKENDS {
            assert_alike(&picture(device, &scene, (over_black(), backend), [SIDE; 2], front(2.2)), &expected);
        }
    });
}

#[test]
fn a_tiles_level_of_detail_is_close_and_a_view_of_smears_counts_as_too_near() {
    with_device(|device| {
        let on_ball = |splat: Splat| Splat {
            position: splat.position.normalize(),
            color: splat.position.normalize() / 2.0 + 0.5,
            ..splat
        };
        let splats = Vec::from_iter(scattered(100_000, 0.02).into_iter().map(on_ball));
        let scene = builder_of(&splats, DAffine3::IDENTITY).finish().unwrap();
        let [full, coarse] = [0.0, 1.0].map(|detail_error| {
            draw(
                &mut ring(device, &scene, over_black(), Backend::Raster, TileOptions { detail_error, ..SMALL }),
                &scene,
                &[front(1.6), front(1.04)],
            )
        });
        // Full detail is not the truth either, since it widens every splat to a pixel.
        let large = picture(device, &scene, (over_black(), Backend::Raster), [4 * SIDE; 2], front(1.6));
        let average = |pixel: usize| {
            let samples =
                (0..16).map(|sample| large[(pixel / SIDE * 4 + sample / 4) * 4 * SIDE + pixel % SIDE * 4 + sample % 4]);
            (samples.map(|sample| glam::U8Vec4::from(sample).as_uvec4()).sum::<glam::UVec4>() / 16)
                .as_u8vec4()
                .to_array()
        };
        let supersampled = Vec::from_iter((0..SIDE * SIDE).map(average));
        let errors = [&full, &coarse].map(|tiles| mean_error(&tiles[0].pixels, &supersampled));
        assert!(full[0].pixels != coarse[0].pixels && errors[1] <= errors[0], "{errors:?}");
        assert!(full[0].statistics.near == 0.0 && full[1].statistics.near > 0.5, "{:?}", full[1].statistics);
    });
}

#[test]
fn the_pieces_of_a_large_picture_leave_no_seam_in_splats_or_points() {
    with_device(|device| {
        let size = [3300, 24];
        let splats = scattered(40, 0.5);
        let scene = builder_of(&splats, DAffine3::IDENTITY).finish().unwrap();
        let expected = reference(&splats, 2.2, size, |_| (f32::MIN, Vec3::ZERO));
        assert_alike(&picture(device, &scene, (over_black(), Backend::Raster), size, front(2.2)), &expected);

        // Pieces meet in the middle, and a point lies just beside that.
        let positions = vec![Vec3::new(0.05, 0.0, 0.0), Vec3::new(-20.0, 0.0, 0.0), Vec3::new(20.0, 0.0, 0.0)];
        let points = MeshData { topology: Topology::Points, indices: vec![0, 1, 2], positions, ..MeshData::default() };
        let scene = scene_of([(points, unlit([1.0; 4]), DAffine3::IDENTITY)]);
        let row = &picture(device, &scene, (over_black(), Backend::Raster), size, front(1.0))[12 * size[0]..];
        assert!(row[size[0] / 2 - 3..size[0] / 2 + 3].iter().all(|pixel| pixel[0] == 255));
    });
}

#[test]
fn an_antialiased_splat_keeps_its_light_when_it_is_widened_to_a_pixel() {
    with_device(|device| {
        // Seen from 1, its variance is that of the dilation, which then doubles its area.
        let scale = Vec3::splat(0.3_f32.sqrt() * 2.0 / SIDE as f32);
        let splat = Splat { position: Vec3::ZERO, scale, rotation: Quat::IDENTITY, color: Vec3::ONE, opacity: 0.9 };
        let [plain, antialiased] = [false, true].map(|is_antialiased| {
            let mut builder = SceneBuilder::default();
            let mesh =
                builder.add_splats(SplatData { splats: vec![splat], harmonics: Vec::new(), is_antialiased }).unwrap();
            builder.add_instance(scene::Instance::new(mesh, DAffine3::IDENTITY)).unwrap();
            let pixels =
                picture(device, &builder.finish().unwrap(), (over_black(), Backend::Raster), [SIDE; 2], front(1.0));
            pixels.iter().map(|pixel| f32::from(pixel[0])).sum::<f32>()
        });
        assert!((antialiased / plain - 0.5).abs() < 0.02, "{antialiased} of {plain}");
    });
}
