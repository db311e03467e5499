//! Lights and the layers of a material against values worked out by hand, on both back ends.

use std::f32::consts::PI;

use belvedere_renderer::*;
use belvedere_scene::*;
use glam::{DAffine3, DVec3, Vec3, Vec4};

use crate::common::*;
use crate::shading::even_light;

fn matte() -> Material {
    Material { base_color: Vec4::ONE, roughness: 1.0, specular: 0.0, ..Material::default() }
}

/// What Khronos PBR Neutral makes of a grey between 0.08 and 0.8.
fn shown(radiance: f32) -> [u8; 3] {
    srgb([radiance - 0.04; 3])
}

fn lit_by(light: Light) -> Scene {
    let mut builder = SceneBuilder::default();
    builder.authored.lights.push(light);
    add(&mut builder, shapes::quad(), matte(), DAffine3::from_scale(DVec3::splat(5.0)));
    builder.finish().unwrap()
}

fn lamp(height: f64, candela: f32) -> Light {
    Light {
        position: Some(DVec3::Z * height),
        direction: DVec3::NEG_Z,
        color: Vec3::splat(candela),
        range: f64::INFINITY,
        cone: None,
    }
}

#[test]
fn a_point_light_falls_off_by_the_inverse_square_and_a_spot_keeps_to_its_cone() {
    with_device(|device| {
        for backend in BACKENDS {
            let draw = |light| tile(device, &lit_by(light), plain(even_light(0.0)), backend, front(2.0));
            for height in [2.0, 3.0, 5.0] {
                assert_color(draw(lamp(height, 3.0 * PI)).middle(), shown(3.0 / height.powi(2) as f32), 1);
            }
            let spot = draw(Light { cone: Some([0.2, 0.3]), ..lamp(3.0, 3.0 * PI) });
            assert_color(spot.middle(), shown(1.0 / 3.0), 1);
            assert_color(spot.at(32, 10), [0; 3], 0);
            assert_color(draw(Light { range: 2.9, ..lamp(3.0, 3.0 * PI) }).middle(), [0; 3], 0);
        }
    });
}

#[test]
fn no_light_a_fierce_light_and_a_closed_room_are_all_well_exposed() {
    with_device(|device| {
        let scenes = [
            (lit_by(lamp(3.0, 0.0)), front(2.0)),
            (lit_by(lamp(3.0, 1e4)), front(2.0)),
            (belvedere_samples::room().scene(), tour(1)[0]),
        ];
        for (scene, camera) in scenes {
            for environment in [Environment::sky(), Environment::studio(), even_light(0.01)] {
                let tile = tile(device, &scene, Look::new(environment), Backend::Raster, camera);
                let clipped = tile.pixels.iter().filter(|pixel| pixel[1] == 255).count();
                assert!(tile.statistics.brightness > 0.35 && clipped < 40, "{:?}, {clipped} clipped", tile.statistics);
            }
        }
    });
}

#[test]
fn layers_conserve_energy_in_a_white_furnace() {
    with_device(|device| {
        let white = Material { base_color: Vec4::ONE, roughness: 0.4, ..Material::default() };
        let materials = [
            Material { clearcoat: 1.0, clearcoat_roughness: 0.2, ..white.clone() },
            Material { sheen_color: Vec3::ONE, sheen_roughness: 0.5, ..white.clone() },
            Material { metallic: 1.0, anisotropy: 0.8, ..white.clone() },
            Material { ior: 2.4, ..white.clone() },
            Material { ior: 1000.0, specular_color: Vec3::ZERO, ..white.clone() },
            Material { base_color: Vec4::ONE.with_w(0.0), ..white.clone() },
        ];
        for (index, material) in materials.into_iter().enumerate() {
            let scene = scene_of([(shapes::sphere(48), material, DAffine3::IDENTITY)]);
            let backend = BACKENDS[index % 2];
            let tile = tile(
                device,
                &scene,
                Look { background: Background::Environment, ..plain(even_light(0.5)) },
                backend,
                front(1.6),
            );
            assert!(tile.statistics.coverage > 0.4);
            tile.pixels.iter().for_each(|&pixel| assert_color(pixel, shown(0.5), 2));
        }
    });
}

#[test]
fn a_quarter_wave_film_cancels_reflection() {
    with_device(|device| {
        let black = Material { base_color: Vec4::W, roughness: 0.0, ..Material::default() };
        let coated = |thickness| Material {
            iridescence: 1.0,
            iridescence_ior: 1.225,
            iridescence_thickness: [thickness; 2],
            ..black.clone()
        };
        let green = |material| {
            let scene = scene_of([(shapes::quad(), material, DAffine3::IDENTITY)]);
            tile(device, &scene, Look { tonemap: Tonemap::Aces, ..plain(even_light(4.0)) }, Backend::Raster, front(1.0))
                .middle()[1]
        };
        let bare = green(black.clone());
        let quarter = green(coated(110.0));
        let half = green(coated(220.0));
        assert!(bare > 100 && quarter < 25 && half.abs_diff(bare) < 8, "{bare}, {quarter}, {half}");
    });
}

fn picture(device: &std::sync::Arc<Device>, scene: &Scene, look: Look, backend: Backend, camera: Camera) -> Tile {
    let renderer = Renderer::new(device, scene, Look { is_physical: true, ..look }, backend).unwrap();
    let bytes = PictureRenderer::new(&renderer, scene, [SIDE as u32; 2]).unwrap().render(scene, &camera, 0.0).unwrap();
    Tile { pixels: bytes.as_chunks().0.to_vec(), statistics: Statistics::default() }
}

#[test]
fn a_volume_absorbs_by_its_thickness_and_bends_by_its_index() {
    with_device(|device| {
        let glass =
            Material { transmission: 1.0, roughness: 0.0, thickness: 1.0, absorption: Vec3::splat(0.5), ..matte() };
        let lamp = Material { base_color: Vec4::W, emissive: Vec3::splat(0.7), ..matte() };
        // The lamp starts at x = 0.
        let behind = (shapes::quad(), lamp, at(5.0, 0.0, -2.0) * DAffine3::from_scale(DVec3::splat(5.0)));
        for backend in BACKENDS {
            let through = |turn: f64| {
                let place = DAffine3::from_rotation_y(turn) * DAffine3::from_scale(DVec3::splat(2.0));
                let scene = scene_of([(shapes::quad(), glass.clone(), place), behind.clone()]);
                picture(device, &scene, plain(even_light(0.0)), backend, front(3.0))
            };
            // Scaled by two, the glass is two thick.
            assert_color(through(0.0).at(40, 32), shown(0.7 / std::f32::consts::E), 1);
            // Turned by 45°, it bends the middle ray by 16.9° for two units, or 3.8 pixels.
            let turned = through(std::f64::consts::FRAC_PI_4);
            assert!(turned.at(33, 32)[0] < 10 && turned.at(39, 32)[0] > 100);
        }
    });
}

#[test]
fn shadows_soften_with_distance_and_pass_through_glass() {
    with_device(|device| {
        let mut environment = even_light(0.0);
        environment.sun =
            Some(Sun { direction: Vec3::new(1.0, 0.0, 1.0).normalize(), color: Vec3::splat(PI), spread: 0.1 });
        let row = |material: Material, height: f64| {
            let floor = (shapes::quad(), matte(), DAffine3::from_scale(DVec3::splat(4.0)));
            // Its shadow starts at x = 0, and it is itself out of sight.
            let scene = scene_of([floor, (shapes::quad(), material, at(height + 1.0, 0.0, height))]);
            let picture = picture(device, &scene, plain(environment.clone()), Backend::Raster, front(0.45));
            Vec::from_iter((0..SIDE).map(|x| picture.at(x, 32)[0]))
        };
        let black = Material { base_color: Vec4::W, ..matte() };
        let soft = |height| row(black.clone(), height).iter().filter(|level| (30..190).contains(*level)).count();
        assert!(soft(1.5) > 2 * soft(0.3) && soft(0.3) > 0, "{} and {}", soft(1.5), soft(0.3));
        assert!(row(Material { transmission: 1.0, ..matte() }, 1.5).iter().all(|&level| level > 200));
    });
}

#[test]
fn an_object_in_the_studio_stands_on_its_shadow() {
    with_device(|device| {
        let scene = scene_of([(shapes::sphere(32), matte(), DAffine3::IDENTITY)]);
        let camera = Camera::looking_at(DVec3::new(0.0, 0.0, 4.0), DVec3::ZERO, 50.0);
        let tile = tile(device, &scene, Look::new(Environment::studio()), Backend::Raster, camera);
        assert!(tile.at(32, 51)[1] + 20 < tile.at(32, 12)[1], "{:?} against {:?}", tile.at(32, 51), tile.at(32, 12));
    });
}

#[test]
fn a_white_object_gets_a_dark_backdrop_and_any_other_a_pale_one() {
    with_device(|device| {
        let corner = |base_color| {
            let scene = scene_of([(shapes::sphere(16), Material { base_color, ..matte() }, DAffine3::IDENTITY)]);
            tile(device, &scene, Look::new(Environment::studio()), Backend::Raster, front(3.0)).at(32, 4)[1]
        };
        assert!(corner(Vec4::ONE) < 130 && corner(Vec4::new(1.0, 0.8, 0.1, 1.0)) > 200);
    });
}

#[test]
fn odd_values_leave_a_material_its_colour_and_texture() {
    with_device(|device| {
        let halves =
            image::RgbaImage::from_fn(64, 64, |x, _| image::Rgba(if x < 32 { [255, 0, 0, 0] } else { [0, 0, 255, 0] }));
        let odd = [
            Material { base_color: Vec4::ONE.with_w(0.0), ..matte() },
            Material { ior: 1000.0, specular: 1.0, specular_color: Vec3::ZERO, ..matte() },
        ];
        for material in odd {
            let scene = crate::shading::textured(halves.clone(), material, TextureRef::default()).finish().unwrap();
            let tile = tile(device, &scene, plain(even_light(0.5)), Backend::Raster, front(1.0));
            assert_color(tile.at(16, 32), srgb([0.5, 0.0, 0.0]), 3);
            assert_color(tile.at(48, 32), srgb([0.0, 0.0, 0.5]), 3);
        }
    });
}
