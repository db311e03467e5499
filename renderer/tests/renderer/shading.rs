//! Pixels against values worked out by hand, on both back ends.

use belvedere_renderer::*;
use belvedere_scene::*;
use glam::{DAffine3, DVec3, Vec3, Vec4};
use image::{Rgba, RgbaImage};

use crate::common::*;

/// A quad that fills the view of `front(1.0)`, with `image` as its base colour.
pub fn textured(image: RgbaImage, mut material: Material, used: TextureRef) -> SceneBuilder {
    let mut builder = SceneBuilder::default();
    let texture = builder.add_texture(Texture::new(image, 64, Encoding::Srgb, false));
    material.textures[TextureSlot::BaseColor as usize] = Some(TextureRef { texture, ..used });
    add(&mut builder, shapes::quad(), material, DAffine3::IDENTITY);
    builder
}

pub fn even_light(radiance: f32) -> Environment {
    Environment::from_panorama(Panorama::from_fn(32, |_| Vec3::splat(radiance)))
}

#[test]
fn an_unlit_texture_comes_back_unchanged_under_any_exposure() {
    with_device(|device| {
        let image = RgbaImage::from_fn(64, 64, |x, y| Rgba([x as u8 * 4, y as u8 * 4 + 3, (x * y) as u8, 255]));
        let scene = textured(image.clone(), unlit([1.0; 4]), TextureRef::default()).finish().unwrap();
        for backend in BACKENDS {
            let look = Look { exposure: Exposure::Fixed(3.0), tonemap: Tonemap::Aces, ..sky() };
            let tile = tile(device, &scene, look, backend, front(1.0));
            for (found, expected) in tile.pixels.iter().zip(image.pixels()) {
                assert_color(*found, [expected[0], expected[1], expected[2]], 1);
            }
        }
    });
}

#[test]
fn a_white_furnace_conserves_energy() {
    with_device(|device| {
        for (metallic, roughness) in [(0.0, 1.0), (0.0, 0.1), (1.0, 0.1), (1.0, 0.5), (1.0, 1.0)] {
            let white = Material { base_color: Vec4::ONE, metallic, roughness, ..Material::default() };
            let scene = scene_of([(shapes::sphere(48), white, DAffine3::IDENTITY)]);
            for backend in BACKENDS {
                // The sphere must vanish against the light behind it.
                let look = Look { background: Background::Environment, ..plain(even_light(0.5)) };
                let tile = tile(device, &scene, look, backend, front(1.6));
                assert!(tile.statistics.coverage > 0.4);
                // Khronos PBR Neutral subtracts 0.04 here.
                tile.pixels.iter().for_each(|&pixel| assert_color(pixel, srgb([0.46; 3]), 1));
            }
        }
    });
}

#[test]
fn cutouts_and_blending_show_what_is_behind() {
    with_device(|device| {
        let halves = RgbaImage::from_fn(64, 64, |x, _| Rgba([255, 0, 0, if x < 32 { 51 } else { 204 }]));
        let cases = [
            (AlphaMode::Opaque, [1.0, 1.0]),
            (AlphaMode::Mask(0.5), [0.0, 1.0]),
            (AlphaMode::Mask(0.9), [0.0, 0.0]),
            (AlphaMode::Blend, [0.2, 0.8]),
        ];
        for (alpha, shares) in cases {
            let mut builder = textured(halves.clone(), Material { alpha, ..unlit([1.0; 4]) }, TextureRef::default());
            add(&mut builder, shapes::quad(), unlit([0.0, 0.0, 1.0, 1.0]), at(0.0, 0.0, -0.01));
            let scene = builder.finish().unwrap();
            for backend in BACKENDS {
                let tile = tile(device, &scene, sky(), backend, front(1.0));
                for (x, share) in [16, 48].into_iter().zip(shares) {
                    assert_color(tile.at(x, 32), srgb([share, 0.0, 1.0 - share]), 1);
                }
            }
        }
    });
}

#[test]
fn one_sided_faces_are_culled_from_behind_even_when_mirrored() {
    with_device(|device| {
        for scale in [DVec3::ONE, DVec3::new(-1.0, 1.0, 1.0)] {
            let material = Material { double_sided: false, ..unlit([1.0; 4]) };
            let scene = scene_of([(shapes::quad(), material, DAffine3::from_scale(scale))]);
            for backend in BACKENDS {
                let tiles = draw(&mut ring(device, &scene, sky(), backend, SMALL), &scene, &[front(0.5), front(-0.5)]);
                assert_eq!([0, 1].map(|i| tiles[i].statistics.coverage), [1.0, 0.0], "{backend:?} at {scale}");
            }
        }
    });
}

#[test]
fn textures_wrap_as_their_samplers_say() {
    with_device(|device| {
        let halves = RgbaImage::from_fn(64, 64, |x, _| Rgba([if x < 32 { 0 } else { 255 }, 0, 0, 255]));
        let cases =
            [(Wrap::Repeat, [0, 255, 0, 255]), (Wrap::Clamp, [0, 255, 255, 255]), (Wrap::Mirror, [0, 255, 255, 0])];
        for (wrap, reds) in cases {
            let transform = glam::Affine2::from_scale([2.0, 1.0].into());
            let used =
                TextureRef { transform, sampler: Sampler { wrap: [wrap; 2], nearest: false }, ..Default::default() };
            let scene = textured(halves.clone(), unlit([1.0; 4]), used).finish().unwrap();
            for backend in BACKENDS {
                let tile = tile(device, &scene, sky(), backend, front(1.0));
                assert_eq!([8, 24, 40, 56].map(|x| tile.at(x, 32)[0]), reds, "{backend:?} with {wrap:?}");
            }
        }
    });
}

#[test]
fn a_distant_pattern_fades_to_its_mean() {
    with_device(|device| {
        let checks = RgbaImage::from_fn(64, 64, |x, y| Rgba([if (x + y) % 2 == 0 { 255 } else { 0 }; 4]));
        let scene = textured(checks, unlit([1.0; 4]), TextureRef::default()).finish().unwrap();
        for backend in BACKENDS {
            let tile = tile(device, &scene, sky(), backend, front(3.3));
            (28..36).for_each(|x| assert_color(tile.at(x, 31), srgb([0.5; 3]), 1));
        }
    });
}

#[test]
fn the_sun_lights_by_the_cosine_and_casts_a_shadow() {
    with_device(|device| {
        let matte = Material { base_color: Vec4::ONE, roughness: 1.0, ..Material::default() };
        let scene = scene_of([
            (shapes::quad(), matte.clone(), DAffine3::from_scale(DVec3::splat(4.0))),
            (shapes::quad(), matte, at(2.0, 0.0, 1.0) * DAffine3::from_scale(DVec3::splat(0.5))),
        ]);
        let mut environment = even_light(0.0);
        let direction = Vec3::new(2.0, 0.0, 1.0).normalize();
        environment.sun = Some(Sun { direction, color: Vec3::splat(std::f32::consts::PI), spread: 0.0 });
        for backend in BACKENDS {
            let tile = tile(device, &scene, plain(environment.clone()), backend, front(3.0));
            assert_color(tile.middle(), [0; 3], 0);
            assert_color(tile.at(32, 16), srgb([direction.z - 0.04; 3]), 3);
        }
    });
}

#[test]
fn lines_and_points_are_drawn() {
    with_device(|device| {
        let positions = vec![Vec3::new(-0.9, 0.01, 0.0), Vec3::new(0.9, 0.01, 0.0)];
        // A screen hides the right half.
        let screen = (shapes::quad(), unlit([0.0, 0.0, 1.0, 1.0]), at(1.0, 0.0, 0.1));
        for (topology, expected) in [(Topology::Lines, 28..=30), (Topology::Points, 4..=4)] {
            let mesh = MeshData { topology, indices: vec![0, 1], positions: positions.clone(), ..MeshData::default() };
            let scene = scene_of([(mesh, unlit([1.0; 4]), DAffine3::IDENTITY), screen.clone()]);
            for backend in BACKENDS {
                let tile = tile(device, &scene, plain(Environment::sky()), backend, front(1.0));
                let drawn = tile.pixels.iter().filter(|pixel| pixel[0] > 0).count();
                assert!(expected.contains(&drawn), "{drawn} pixels of {topology:?} on {backend:?}");
            }
        }
    });
}
