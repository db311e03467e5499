//! The light of final pictures, both as the host traces it and by paths.

use std::f32::consts::{FRAC_PI_2, PI};
use std::num::NonZeroU32;
use std::sync::Arc;

use belvedere_renderer::*;
use belvedere_scene::{Camera, Light, Material, MeshData, Scene, SceneBuilder, shapes};
use glam::{DAffine3, DVec3, Vec3, Vec4};

use crate::common::*;
use crate::shading::even_light;

const PHOTO: Option<PathTracing> = Some(PathTracing { samples: NonZeroU32::new(16) });
const QUALITIES: [Option<PathTracing>; 2] = [None, PHOTO];

struct Picture(Vec<[u8; 4]>);

impl Picture {
    /// At the look's exposure, or else at the planned one.
    fn of(device: &Arc<Device>, scene: &Scene, look: Look, camera: Camera) -> Self {
        let renderer = Renderer::new(device, scene, look.clone(), Backend::Raster).unwrap();
        let exposure = match look.exposure {
            Exposure::Fixed(stops) => stops,
            Exposure::Auto => renderer.plan_light(scene, &PlannedView::new(camera, 1.0)).exposure.unwrap_or(0.0),
        };
        let mut pictures = PictureRenderer::new(&renderer, scene, [SIDE as u32; 2]).unwrap();
        Self(pictures.render(scene, &camera, exposure).unwrap().as_chunks().0.to_vec())
    }

    fn at(&self, x: usize, y: usize) -> [u8; 4] {
        self.0[y * SIDE + x]
    }

    fn middle(&self) -> [u8; 4] {
        self.at(SIDE / 2, SIDE / 2)
    }

    fn mean(&self) -> f64 {
        mean_error(&self.0, &[[0; 4]; SIDE * SIDE])
    }
}

fn physical(environment: Environment, path_tracing: Option<PathTracing>) -> Look {
    Look { is_physical: true, path_tracing, ..plain(environment) }
}

fn matte(color: [f32; 3]) -> Material {
    Material { base_color: Vec3::from(color).extend(1.0), metallic: 0.0, roughness: 1.0, ..Material::default() }
}

fn scaled(factor: f64) -> DAffine3 {
    DAffine3::from_scale(DVec3::splat(factor))
}

/// A white wall in the plane z = 0.
fn wall() -> (MeshData, Material, DAffine3) {
    (shapes::quad(), matte([1.0; 3]), scaled(4.0))
}

/// A card whose shadow falls on the middle of the wall, from a light in the direction (2, 0, 1).
fn card() -> (MeshData, Material, DAffine3) {
    (shapes::quad(), matte([0.0; 3]), at(2.0, 0.0, 1.0) * scaled(0.4))
}

fn inside_out(mut mesh: MeshData) -> MeshData {
    mesh.indices.reverse();
    mesh.normals.iter_mut().for_each(|normal| *normal = -*normal);
    mesh
}

fn with_lamps(parts: Vec<(MeshData, Material, DAffine3)>, lamps: impl Iterator<Item = (DVec3, f32)>) -> Scene {
    let mut builder = SceneBuilder::default();
    parts.into_iter().for_each(|(mesh, material, transform)| add(&mut builder, mesh, material, transform));
    builder.authored.lights.extend(lamps.map(|(position, candela)| Light {
        position: Some(position),
        direction: DVec3::NEG_Z,
        color: Vec3::splat(candela),
        range: f64::INFINITY,
        cone: None,
    }));
    builder.finish().unwrap()
}

#[test]
fn a_white_furnace_stays_even() {
    with_device(|device| {
        for (metallic, roughness) in [(0.0, 1.0), (0.0, 0.1), (1.0, 0.1), (1.0, 0.5), (1.0, 1.0)] {
            // Each sphere hides light from the other, and must give as much back.
            let white = Material { metallic, roughness, ..matte([1.0; 3]) };
            let scene = scene_of([-1.0, 1.0].map(|x| (shapes::sphere(48), white.clone(), at(x, 0.0, 0.0))));
            for quality in QUALITIES {
                let look = Look { background: Background::Environment, ..physical(even_light(0.5), quality) };
                let picture = Picture::of(device, &scene, look, front(2.0));
                // Khronos PBR Neutral subtracts 0.04 here.
                let [level, ..] = srgb([0.46; 3]);
                let error = mean_error(&picture.0, &[[level; 4]; SIDE * SIDE]);
                assert!(error < 1.0, "{error} with metallic {metallic}, roughness {roughness} and {quality:?}");
            }
        }
    });
}

#[test]
fn no_light_leaks_into_a_closed_room_and_fill_lights_it() {
    with_device(|device| {
        // Its walls and its ceiling face only inward, as in most game art.
        let room = Material { double_sided: false, ..matte([0.7; 3]) };
        let scene = scene_of([
            (inside_out(shapes::cube()), room, scaled(4.0)),
            (shapes::sphere(16), matte([0.5; 3]), scaled(0.5)),
        ]);
        for quality in QUALITIES {
            let dark = Look { exposure: Exposure::Fixed(6.0), ..physical(Environment::sky(), quality) };
            assert_eq!(Picture::of(device, &scene, dark, front(1.8)).mean(), 0.0, "{quality:?}");
            let filled = Picture::of(device, &scene, Look { path_tracing: quality, ..sky() }, front(1.8)).mean();
            assert!((110.0..210.0).contains(&filled), "{filled} with {quality:?}");
        }
    });
}

#[test]
fn a_sunlit_floor_tints_the_wall_beside_it() {
    with_device(|device| {
        let floor = at(0.0, -1.0, 0.0) * DAffine3::from_rotation_x(-f64::from(FRAC_PI_2)) * scaled(40.0);
        let scene = scene_of([wall(), (shapes::quad(), matte([0.8, 0.0, 0.0]), floor)]);
        let mut environment = even_light(0.0);
        environment.sun = Some(Sun { direction: Vec3::Y, color: Vec3::splat(PI), spread: 0.0 });
        for quality in QUALITIES {
            // Half of what the wall sees is the floor, so it gets 0.4 and what they then pass to and fro.
            let [red, green, ..] =
                Picture::of(device, &scene, physical(environment.clone(), quality), front(3.0)).at(32, 24);
            assert!((160..185).contains(&red) && green < 40, "{red} and {green} with {quality:?}");
        }
    });
}

#[test]
fn the_sun_of_a_map_casts_a_shadow() {
    with_device(|device| {
        let scene = scene_of([wall(), card()]);
        let sun = Vec3::new(2.0, 0.0, 1.0).normalize();
        let radiance = |direction: Vec3| Vec3::splat(if direction.angle_between(sun) < 0.04 { 600.0 } else { 0.02 });
        let environment = Environment::from_panorama(Panorama::from_fn(512, radiance));
        for quality in QUALITIES {
            let picture = Picture::of(device, &scene, physical(environment.clone(), quality), front(3.0));
            assert!(picture.middle()[0] < 20, "{:?} with {quality:?}", picture.middle());
            assert_color(picture.at(32, 16), srgb([600.0 * 0.04 * 0.04 * sun.z - 0.02; 3]), 8);
        }
    });
}

#[test]
fn every_lamp_lights_and_casts_a_shadow() {
    with_device(|device| {
        for quality in QUALITIES {
            let [one, many] = [1, 200].map(|count| {
                let lamps = (0..count).map(|_| (DVec3::new(6.0, 0.0, 3.0), 150.0 / count as f32));
                let scene = with_lamps(vec![wall(), card()], lamps);
                Picture::of(device, &scene, physical(even_light(0.0), quality), front(3.0))
            });
            assert!(one.middle()[0] < 10 && many.middle()[0] < 30 && one.at(32, 10)[0] > 140, "{quality:?}");
            assert!((one.mean() - many.mean()).abs() < 1.5, "{} and {} with {quality:?}", one.mean(), many.mean());
        }
    });
}

#[test]
fn what_glows_lights_its_surroundings() {
    with_device(|device| {
        let bulb = Material { emissive: Vec3::new(0.0, 100.0, 0.0), ..matte([0.0; 3]) };
        let scene = scene_of([wall(), (shapes::sphere(32), bulb, at(0.0, 0.0, 4.0) * scaled(0.25))]);
        for quality in QUALITIES {
            let picture = Picture::of(device, &scene, physical(even_light(0.0), quality), front(1.0));
            assert_color(picture.middle(), srgb([0.0, 100.0 * (0.25_f32 / 4.0).powi(2), 0.0]), 5);
        }
    });
}

#[test]
fn the_hull_of_an_outline_stops_no_light() {
    with_device(|device| {
        let ball = || (shapes::sphere(32), matte([0.8; 3]), DAffine3::IDENTITY);
        let hull = (inside_out(shapes::sphere(32)), Material { double_sided: false, ..matte([0.0; 3]) }, scaled(1.03));
        let scenes = [scene_of([ball()]), scene_of([ball(), hull])];
        for quality in QUALITIES {
            let [bare, outlined] = scenes
                .each_ref()
                .map(|scene| Picture::of(device, scene, physical(even_light(0.5), quality), front(2.0)).middle());
            assert!(bare[0] > 140 && bare[0].abs_diff(outlined[0]) <= 3, "{bare:?} and {outlined:?} with {quality:?}");
        }
    });
}

#[test]
fn baked_light_keeps_its_look_under_every_sky() {
    with_device(|device| {
        let scene = scene_of([(shapes::quad(), unlit([0.2, 0.5, 0.7, 1.0]), scaled(4.0)), card()]);
        for (daylight, quality) in
            [Daylight::DAY, Daylight::NIGHT].into_iter().flat_map(|sky| QUALITIES.map(|quality| (sky, quality)))
        {
            let look = Look { path_tracing: quality, ..Look::new(Environment::outdoors(daylight)) };
            assert_color(Picture::of(device, &scene, look, front(3.0)).middle(), srgb([0.2, 0.5, 0.7]), 1);
        }
    });
}

#[test]
fn the_contact_shadow_is_alpha_on_a_transparent_background() {
    with_device(|device| {
        let scene = scene_of([(shapes::sphere(32), matte([0.8; 3]), DAffine3::IDENTITY)]);
        let camera = Camera::looking_at(DVec3::new(0.0, 2.0, 5.0), DVec3::ZERO, 45.0);
        for quality in QUALITIES {
            let [with, without] = [true, false].map(|has_ground_shadow| {
                let studio = Look::new(Environment::studio());
                let look =
                    Look { background: Background::Transparent, has_ground_shadow, path_tracing: quality, ..studio };
                let is_shadow = |pixel: &&[u8; 4]| matches!(pixel, [0, 0, 0, 10..128]);
                Picture::of(device, &scene, look, camera).0.iter().filter(is_shadow).count()
            });
            assert!(with > 100 && without == 0, "{with} and {without} with {quality:?}");
        }
    });
}

#[test]
fn an_aperture_blurs_only_what_is_out_of_focus() {
    with_device(|device| {
        let far = (shapes::quad(), unlit([1.0; 4]), at(20.0, 20.0, -30.0) * scaled(10.0));
        let scene = scene_of([(shapes::quad(), unlit([1.0; 4]), scaled(0.5)), far]);
        let [sharp, blurred] = [None, Some(0.5)]
            .map(|aperture| Picture::of(device, &scene, Look { aperture, ..plain(even_light(0.0)) }, front(2.0)));
        let change = |rows: std::ops::Range<usize>| {
            let pixels = rows.start * SIDE..rows.end * SIDE;
            mean_error(&sharp.0[pixels.clone()], &blurred.0[pixels])
        };
        assert!(change(0..23) > 2.0 && change(30..SIDE) < 0.2, "{} and {}", change(0..23), change(30..SIDE));
    });
}

#[test]
fn a_wide_photo_has_no_seam_between_its_pieces() {
    with_device(|device| {
        let scene = scene_of([(shapes::sphere(48), matte([0.8, 0.4, 0.2]), DAffine3::IDENTITY)]);
        let camera = Camera::looking_at(DVec3::Z * 3.0, DVec3::ZERO, 0.15);
        let [whole, pieced] = QUALITIES.map(|quality| {
            let renderer =
                Renderer::new(device, &scene, physical(Environment::sky(), quality), Backend::Raster).unwrap();
            PictureRenderer::new(&renderer, &scene, [1600, 8]).unwrap().render(&scene, &camera, 0.0).unwrap()
        });
        let stretches = whole.as_chunks().0.chunks(50).zip(pieced.as_chunks().0.chunks(50));
        let worst = stretches.map(|(whole, pieced)| mean_error(whole, pieced)).fold(0.0, f64::max);
        assert!(whole[800 * 4] > 100 && worst < 5.0, "{worst}");
    });
}

#[test]
#[ignore = "needs a device with ray queries"]
fn ray_queries_find_what_our_own_tree_finds() {
    with_instance(|instance, device| {
        assert!(device.adapter().queries_rays);
        let mut adapter = device.adapter().clone();
        adapter.queries_rays = false;
        let plain_device = Device::new(instance, &adapter).unwrap();
        let screen = Material { double_sided: false, base_color: Vec4::X + Vec4::W, ..matte([1.0; 3]) };
        let turned = at(0.0, 0.0, 2.0) * DAffine3::from_rotation_y(f64::from(PI));
        let scene = scene_of([
            wall(),
            card(),
            (shapes::quad(), screen, turned),
            (shapes::sphere(16), matte([0.5; 3]), scaled(0.7)),
        ]);
        let [queried, walked] = [device, &plain_device]
            .map(|device| Picture::of(device, &scene, physical(Environment::sky(), PHOTO), front(3.0)));
        assert!(walked.mean() > 50.0 && mean_error(&queried.0, &walked.0) < 0.5);
    });
}
