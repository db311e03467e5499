//! Gaussian splats. One set is written in every format, and must come back alike.

use std::f32::consts::SQRT_2;

use belvedere_samples::Gltf;
use belvedere_scene::*;
use glam::{DVec3, Mat3, Quat, Vec3, Vec4};
use serde_json::json;

use crate::common::*;

const SH_C0: f32 = 0.282_094_8;
/// Each splat's three coefficients of degree 1.
const HARMONICS: [Vec3; 3] = [Vec3::new(0.5, 0.0, 0.0), Vec3::new(0.0, -0.25, 0.0), Vec3::new(0.0, 0.0, 0.75)];

/// Positions are within 1, and scales from 1/e² to 1. Each component of a rotation is the largest in one of them.
fn originals() -> Vec<Splat> {
    let splat = |index: usize| {
        let mut rotation = [0.3, -0.2, 0.1, 0.25];
        rotation[index] = 0.9;
        Splat {
            position: Vec3::new(index as f32 / 4.0, -0.5, 0.125),
            scale: Vec3::new(-1.0, -1.5, -2.0).exp(),
            rotation: Quat::from_array(rotation).normalize(),
            color: Vec3::new(0.8, 0.6, 0.4),
            opacity: 0.8,
        }
    };
    (0..4).map(splat).collect()
}

fn wxyz(splat: &Splat) -> [f32; 4] {
    let [x, y, z, w] = splat.rotation.to_array();
    [w, x, y, z]
}

/// The place of the largest of a rotation's `components`, and the others from 0 to 1.
fn smallest_three(components: [f32; 4]) -> (u32, [f32; 3]) {
    let place = Vec4::from(components).max_position();
    (place as u32, std::array::from_fn(|i| components[i + usize::from(i >= place)] / SQRT_2 + 0.5))
}

fn byte(share: f32) -> u8 {
    (share * 255.0).round() as u8
}

fn ply_header(elements: &[(&str, usize, &str, &str)]) -> Vec<u8> {
    let element = |&(name, count, kind, properties): &(&str, usize, &str, &str)| {
        format!(
            "element {name} {count}\n{}",
            String::from_iter(properties.split(' ').map(|name| format!("property {kind} {name}\n")))
        )
    };
    format!("ply\nformat binary_little_endian 1.0\n{}end_header\n", String::from_iter(elements.iter().map(element)))
        .into()
}

const REST: &str = "f_rest_0 f_rest_1 f_rest_2 f_rest_3 f_rest_4 f_rest_5 f_rest_6 f_rest_7 f_rest_8";

fn by_channel() -> [f32; 9] {
    std::array::from_fn(|i| HARMONICS[i % 3][i / 3])
}

pub fn plain_ply(splats: &[Splat]) -> Vec<u8> {
    let names = format!("x y z f_dc_0 f_dc_1 f_dc_2 {REST} opacity scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3");
    let row = |splat: &Splat| {
        let logit = (splat.opacity / (1.0 - splat.opacity)).ln();
        let color = (splat.color - 0.5) / SH_C0;
        [
            splat.position.as_ref(),
            &color.to_array()[..],
            &by_channel(),
            &[logit],
            &splat.scale.map(f32::ln).to_array(),
            &wxyz(splat),
        ]
        .concat()
    };
    let rows = Vec::from_iter(splats.iter().flat_map(row));
    [&ply_header(&[("vertex", splats.len(), "float", &names)]), bytemuck::cast_slice(&rows)].concat()
}

fn compressed_ply() -> Vec<u8> {
    let ranges =
        "min_x min_y min_z max_x max_y max_z min_scale_x min_scale_y min_scale_z max_scale_x max_scale_y max_scale_z";
    let packed = "packed_position packed_rotation packed_scale packed_color";
    let header = ply_header(&[("chunk", 1, "float", ranges), ("vertex", 4, "uint", packed), ("sh", 4, "uchar", REST)]);
    let pack = |shares: [f32; 3], bits: [u32; 3]| {
        shares
            .into_iter()
            .zip(bits)
            .fold(0, |word, (share, bits)| word << bits | (share * ((1 << bits) - 1) as f32).round() as u32)
    };
    let row = |splat: &Splat| {
        let (place, smallest) = smallest_three(wxyz(splat));
        [
            pack(((splat.position + 1.0) / 2.0).into(), [11, 10, 11]),
            place << 30 | pack(smallest, [10; 3]),
            pack((splat.scale.map(f32::ln) / 2.0 + 1.0).into(), [11, 10, 11]),
            u32::from_be_bytes(splat.color.extend(splat.opacity).to_array().map(byte)),
        ]
    };
    let chunk = [-1.0_f32, 1.0, -2.0, 0.0].map(|end| [end; 3]);
    let harmonics = by_channel().map(|value| ((value / 8.0 + 0.5) * 256.0) as u8).repeat(4);
    [
        &header,
        bytemuck::cast_slice(&chunk),
        bytemuck::cast_slice(&Vec::from_iter(originals().iter().map(row))),
        &harmonics,
    ]
    .concat()
}

fn records() -> Vec<u8> {
    let record = |splat: &Splat| {
        let color = splat.color.extend(splat.opacity).to_array().map(byte);
        [
            bytemuck::bytes_of(&[splat.position, splat.scale]),
            &color,
            &wxyz(splat).map(|part| (part * 128.0 + 128.0).round() as u8),
        ]
        .concat()
    };
    originals().iter().flat_map(record).collect()
}

/// Before gzip is put round it, if its version has that.
pub fn spz(version: u32) -> Vec<u8> {
    let column = |bytes: &dyn Fn(&Splat) -> Vec<u8>| Vec::from_iter(originals().iter().flat_map(bytes));
    let rotation = |splat: &Splat| {
        if version == 2 {
            return (splat.rotation.xyz() / 2.0 + 0.5).to_array().map(byte).into();
        }
        let (place, smallest) = smallest_three(splat.rotation.to_array());
        let signed = |share: f32| u32::from(share < 0.5) << 9 | ((2.0 * share - 1.0).abs() * 511.0).round() as u32;
        smallest.into_iter().fold(place, |word, share| word << 10 | signed(share)).to_le_bytes().into()
    };
    let arrays = [
        column(&|splat| {
            splat.position.to_array().iter().flat_map(|x| ((x * 4096.0) as i32).to_le_bytes()[..3].to_vec()).collect()
        }),
        column(&|splat| vec![byte(splat.opacity)]),
        column(&|splat| ((splat.color - 0.5) / SH_C0 * 0.15 + 0.5).to_array().map(byte).into()),
        column(&|splat| splat.scale.to_array().map(|scale| ((scale.ln() + 10.0) * 16.0).round() as u8).into()),
        column(&rotation),
        column(&|_| HARMONICS.iter().flat_map(|value| (*value * 128.0 + 128.0).as_u8vec3().to_array()).collect()),
    ];
    let header = [b"NGSP", &version.to_le_bytes()[..], &[4, 0, 0, 0, 1, 12, 0, 6]].concat();
    if version < 4 {
        return [header, arrays.concat()].concat();
    }
    let streams = arrays
        .each_ref()
        .map(|array| ruzstd::encoding::compress_to_vec(&array[..], ruzstd::encoding::CompressionLevel::Fastest));
    let table =
        Vec::from_iter(streams.iter().zip(&arrays).map(|(stream, array)| [stream.len() as u64, array.len() as u64]));
    [&header, &[32, 0, 0, 0][..], &[0; 12], bytemuck::cast_slice(&table), &streams.concat()].concat()
}

/// The meta.json first.
pub fn sog() -> Vec<(&'static str, Vec<u8>)> {
    let webp = |width: u32, pixel: &dyn Fn(usize) -> [u8; 4]| {
        let mut file = std::io::Cursor::new(Vec::new());
        image::RgbaImage::from_fn(width, 1, |x, _| pixel(x as usize).into())
            .write_to(&mut file, image::ImageFormat::WebP)
            .unwrap();
        file.into_inner()
    };
    let splats = originals();
    let code = |value: Vec3, alpha: u8| ((value + 2.0) * 64.0).round().as_u8vec3().extend(alpha).to_array();
    let mean = |index: usize, part: usize| {
        let shares = splats[index].position.map(|x| x.abs().ln_1p().copysign(x)).extend(1.0) / 2.0 + 0.5;
        shares.to_array().map(|share| ((share * 65535.0) as u16).to_le_bytes()[part])
    };
    let rotation = |index: usize| {
        let (place, [a, b, c]) = smallest_three(wxyz(&splats[index]));
        [byte(a), byte(b), byte(c), 252 + place as u8]
    };
    let codebook = Vec::from_iter((0..256).map(|code| f64::from(code) / 64.0 - 2.0));
    let meta = json!({
        "version": 2, "count": 4,
        "means": {"mins": [-1, -1, -1], "maxs": [1, 1, 1], "files": ["means_l.webp", "means_u.webp"]},
        "scales": {"codebook": codebook, "files": ["scales.webp"]},
        "quats": {"files": ["quats.webp"]},
        "sh0": {"codebook": codebook, "files": ["sh0.webp"]},
        "shN": {"codebook": codebook, "files": ["centroids.webp", "labels.webp"]},
    });
    vec![
        ("meta.json", meta.to_string().into()),
        ("means_l.webp", webp(4, &|index| mean(index, 0))),
        ("means_u.webp", webp(4, &|index| mean(index, 1))),
        ("scales.webp", webp(4, &|index| code(splats[index].scale.map(f32::ln), 255))),
        ("quats.webp", webp(4, &rotation)),
        ("sh0.webp", webp(4, &|index| code((splats[index].color - 0.5) / SH_C0, byte(0.8)))),
        ("centroids.webp", webp(192, &|x| code(if x / 3 == 5 { HARMONICS[x % 3] } else { Vec3::ZERO }, 255))),
        ("labels.webp", webp(4, &|_| [5, 0, 0, 255])),
    ]
}

fn gltf(mut file: Gltf) -> Gltf {
    let splats = originals();
    let mut vectors = |value: &dyn Fn(&Splat) -> Vec3| file.floats(&Vec::from_iter(splats.iter().map(value)));
    let mut attributes = json!({
        "POSITION": vectors(&|splat| splat.position),
        "KHR_gaussian_splatting:SCALE": vectors(&|splat| splat.scale),
        "KHR_gaussian_splatting:SH_DEGREE_0_COEF_0": vectors(&|splat| (splat.color - 0.5) / SH_C0),
    });
    (0..3).for_each(|i| {
        attributes[format!("KHR_gaussian_splatting:SH_DEGREE_1_COEF_{i}")] = vectors(&|_| HARMONICS[i]).into()
    });
    attributes["KHR_gaussian_splatting:ROTATION"] =
        file.floats(&Vec::from_iter(splats.iter().map(|splat| Vec4::from(splat.rotation)))).into();
    attributes["KHR_gaussian_splatting:OPACITY"] = file.floats(&[0.8_f32; 4]).into();
    let mesh = file.push("meshes", json!({"primitives": [{"mode": 0, "attributes": attributes}]}));
    file.root(json!({"mesh": mesh}));
    file
}

pub fn single_files() -> Vec<(&'static str, Vec<u8>)> {
    let sog = sog();
    vec![
        ("a.ply", plain_ply(&originals())),
        ("a.compressed.ply", compressed_ply()),
        ("a.splat", records()),
        ("a.spz", gzipped(&spz(2))),
        ("a.spz", gzipped(&spz(3))),
        ("a.spz", spz(4)),
        ("a.sog", zipped(&Vec::from_iter(sog.iter().map(|file| (file.0, &file.1[..]))))),
        ("a.glb", gltf(Gltf::default()).to_glb()),
    ]
}

#[test]
fn every_format_gives_the_same_splats() {
    for (name, file) in single_files() {
        let scene = open_with(&[(name, &file)], &y_up()).unwrap();
        let cloud = scene.geometry().meshes[0].splats.as_ref().unwrap();
        assert_eq!((cloud.count, codes(&scene)), (4, vec![]), "{name}");
        for (found, splat) in cloud.chunks[0].level(0.0).iter().zip(originals()) {
            let axes = Mat3::from_quat(splat.rotation) * Mat3::from_diagonal(splat.scale);
            assert!(
                found.position.abs_diff_eq(splat.position, 2e-3) && (found.opacity - 0.8).abs() < 0.01,
                "{name}: {found:?}"
            );
            assert!(found.matrix().abs_diff_eq(axes * axes.transpose(), 3e-3), "{name}: {found:?}");
            for (direction, gained) in [(Vec3::Y, -HARMONICS[0]), (Vec3::Z, HARMONICS[1]), (Vec3::X, -HARMONICS[2])] {
                let expected = splat.color + if name == "a.splat" { Vec3::ZERO } else { 0.4886 * gained };
                assert!(cloud.color(found, found.position - direction).abs_diff_eq(expected, 0.012), "{name}");
            }
        }
    }
}

#[test]
fn splats_stand_on_their_formats_usual_axis_and_mix_with_meshes() {
    for (name, file) in single_files() {
        let is_y_up = name == "a.spz" || name == "a.glb";
        assert_eq!(open(&[(name, &file)]).subject().center().y < 0.0, is_y_up, "{name}");
    }
    let mixed = gltf(cube()).scene();
    assert_eq!((mixed.splat_count(), mixed.instances().len()), (4, 2));
}

/// A unit ball's skin, and what captures have round such a thing.
fn ball(floaters: bool) -> Vec<Splat> {
    let small = Splat { scale: Vec3::splat(0.03), ..originals()[0] };
    let mut splats =
        Vec::from_iter(shapes::sphere(128).positions.into_iter().map(|position| Splat { position, ..small }));
    if floaters {
        splats.extend([Vec3::Y * 1.4, Vec3::Z * 1.3, Vec3::X * 900.0].map(|position| Splat { position, ..small }));
        splats.push(Splat { position: Vec3::NAN, ..small });
        splats.extend(shapes::sphere(16).positions.into_iter().map(|position| Splat {
            position: position * 80.0,
            scale: Vec3::splat(9.0),
            ..small
        }));
    }
    splats
}

#[test]
fn rays_and_framing_find_a_surface_and_no_floaters() {
    let scene = open_with(&[("a.ply", &plain_ply(&ball(true)))], &y_up()).unwrap();
    assert_eq!(codes(&scene), ["invalid-geometry"]);
    assert!(scene.subject().size().abs_diff_eq(DVec3::splat(2.1), 0.12), "{:?}", scene.subject());
    for direction in [DVec3::Y, DVec3::Z, DVec3::ONE.normalize()] {
        assert_near(scene.cast(direction * 3.0, -direction, 9.0).unwrap().distance, 1.95, 0.04);
    }
}

#[test]
fn shots_that_were_stored_for_a_splat_files_points_keep_their_frame() {
    let flat = |splat: Splat| Splat { position: splat.position.with_z(splat.position.z.max(0.0)), ..splat };
    let file = plain_ply(&Vec::from_iter(ball(false).into_iter().map(flat)));
    let at = file.windows(5).position(|word| word == b"rot_0").unwrap();
    let points = [&file[..at], b"other", &file[at + 5..]].concat();
    let as_points = open(&[("a.ply", &points)]);
    assert_eq!((as_points.splat_count(), as_points.up_guess().unwrap().up), (0, Up::Z));
    let up = |recorded| open(&[("a.ply", &file)]).as_recorded(recorded).up_guess().unwrap().up;
    assert_eq!([None, Some(Up::NegativeY)].map(up), [Up::Z, Up::NegativeY]);
}

#[test]
fn damage_is_named() {
    assert_refused("a.splat", &records()[..100], "truncated");
    assert_refused("a.spz", &gzipped(&spz(3)[..60]), "truncated");
    assert_refused("a.spz", &spz(5), "SPZ version 5");
    assert_refused("a.spz", &[&spz(4)[..8], &[255; 4], &spz(4)[12..]].concat(), "splats, and the limit");
    assert_refused("meta.json", &sog()[0].1, "\"means_l.webp\"");
    assert_refused("a.ply", &ply_header(&[("vertex", 30_000_000, "float", "x scale_0")]), "splats, and the limit");
}

#[test]
fn a_file_says_whether_its_splats_were_trained_with_anti_aliasing() {
    let is_antialiased =
        |name: &str, file: &[u8]| open(&[(name, file)]).geometry().meshes[0].splats.as_ref().unwrap().is_antialiased;
    assert!(single_files().iter().all(|(name, file)| !is_antialiased(name, file)));
    for comment in ["postshot.anti_aliasing=1", "SplatRenderMode: mip"] {
        let file = [format!("ply\ncomment {comment}").as_bytes(), &plain_ply(&originals())[3..]].concat();
        assert!(is_antialiased("a.ply", &file));
    }
    let mut flagged = spz(4);
    flagged[14] = 1;
    assert!(is_antialiased("a.spz", &flagged));
}

#[test]
fn splats_in_doubles_keep_their_shape_far_from_the_origin() {
    let names = "x y z red green blue opacity scale_0 scale_1 scale_2 rot_0 rot_1 rot_2 rot_3".split(' ');
    let header = String::from_iter(names.map(|name| format!("property double {name}\n")));
    let rows = String::from_iter(["5000000.01", "5000000.11"].map(|x| format!("{x} 0 0 9 9 9 5 -4 -4 -4 1 0 0 0\n")));
    let scene =
        open(&[("a.ply", format!("ply\nformat ascii 1.0\nelement vertex 2\n{header}end_header\n{rows}").as_bytes())]);
    let found = scene.geometry().meshes[0].splats.as_ref().unwrap().chunks[0].level(0.0);
    assert_near(found[0].position.distance(found[1].position).into(), 0.1, 1e-4);
    assert!((scene.subject().center().x - 5_000_000.06).abs() < 0.01);
}

#[test]
fn a_capture_has_a_camera_at_its_origin_that_looks_along_its_z() {
    let scene = open(&[("a.ply", &plain_ply(&[Splat { position: Vec3::Z * 5.0, ..originals()[0] }]))]);
    let camera = scene.authored().cameras[0];
    assert!(camera.up.abs_diff_eq(DVec3::Y, 1e-9) && camera.position == DVec3::ZERO);
    assert!((camera.forward() * 5.0).abs_diff_eq(scene.subject().center(), 0.1));
}
