//! The two halves of the split-sum approximation (Karis, "Real shading in Unreal Engine 4", 2013).

use std::f32::consts::{PI, TAU};

use belvedere_shaders::constants::{ROUGHNESS_LEVELS, TABLE_SIZE};
use glam::{Vec2, Vec3};
use rayon::prelude::*;

use crate::Panorama;

const LOBE_SAMPLES: u32 = 96;
const TABLE_SAMPLES: u32 = 256;
/// Half vectors about +Z, distributed as GGX, from a Hammersley set.
fn half_vectors(roughness: f32, count: u32) -> impl Iterator<Item = Vec3> {
    (0..count).map(move |i| {
        let u = (i as f32 + 0.5) / count as f32;
        let turn = i.reverse_bits() as f32 / 2f32.powi(32);
        let cos2 = (1.0 - u) / (1.0 + (roughness.powi(4) - 1.0) * u);
        (Vec2::from_angle(turn * TAU) * (1.0 - cos2).max(0.0).sqrt()).extend(cos2.sqrt())
    })
}

/// The direction of texel `index` of a cube face, in Vulkan's order and orientation.
fn cube_direction(face: u32, index: u32, size: u32) -> Vec3 {
    let [s, t] = [index % size, index / size].map(|i| (i as f32 + 0.5) / size as f32 * 2.0 - 1.0);
    let faces = [[1.0, -t, -s], [-1.0, -t, s], [s, 1.0, t], [s, -1.0, -t], [s, -t, 1.0], [-s, -t, -1.0]];
    Vec3::from(faces[face as usize]).normalize()
}

/// The side of the cube map that holds `panorama`'s detail.
pub fn cube_size(panorama: &Panorama) -> u32 {
    (panorama.width() as u32 / 4).next_power_of_two().clamp(64, 256)
}

/// For each cube face, its levels: the panorama blurred by the specular lobe at even steps of roughness.
pub fn specular(panorama: &Panorama) -> Vec<Vec<Vec<Vec3>>> {
    let size = cube_size(panorama);
    let mut pyramid = vec![panorama.clone()];
    while let Some(last) = pyramid.last().filter(|last| last.width() > 8) {
        pyramid.push(last.halved());
    }
    // The level whose texels are as large as a solid angle. Reading it in place of many samples removes the noise
    // (Křivánek and Colbert, "Real-time shading with filtered importance sampling", 2008).
    let texel = (TAU / panorama.width() as f32).powi(2);
    let level_for = |angle: f32| &pyramid[((0.5 * (angle / texel).log2()).round() as usize).min(pyramid.len() - 1)];
    let lobe = |level: u32| -> Vec<(Vec3, &Panorama)> {
        let roughness = level as f32 / (ROUGHNESS_LEVELS - 1) as f32;
        if level == 0 {
            return vec![(Vec3::Z, level_for((2.0 / size as f32).powi(2) * 0.5))];
        }
        let sample = |half: Vec3| {
            let a2 = roughness.powi(4);
            let density = a2 / (PI * (half.z * half.z * (a2 - 1.0) + 1.0).powi(2)) / 4.0;
            (half * 2.0 * half.z - Vec3::Z, level_for(1.0 / (density * LOBE_SAMPLES as f32)))
        };
        half_vectors(roughness, LOBE_SAMPLES).map(sample).filter(|sample| sample.0.z > 0.0).collect()
    };
    let lobes: Vec<_> = (0..ROUGHNESS_LEVELS - 1).map(lobe).collect();
    let coarse = pyramid.iter().find(|level| level.width() <= 64).unwrap_or(panorama);
    let blurred = |lobe: &[(Vec3, &Panorama)], normal: Vec3| {
        let (x, y) = normal.any_orthonormal_pair();
        let sum: Vec3 = lobe.iter().map(|(l, source)| source.sample(x * l.x + y * l.y + normal * l.z) * l.z).sum();
        sum / lobe.iter().map(|sample| sample.0.z).sum::<f32>()
    };
    let face = |face: u32| {
        let level = |(level, lobe): (u32, &Vec<_>)| {
            let side = size >> level;
            (0..side * side).map(|index| blurred(lobe, cube_direction(face, index, side))).collect()
        };
        // At full roughness the lobe is the cosine, so this level also lights diffuse surfaces, and is summed exactly.
        let side = size >> lobes.len();
        let last = (0..side * side).map(|index| coarse.diffuse(cube_direction(face, index, side))).collect();
        (0..).zip(&lobes).map(level).chain([last]).collect()
    };
    (0..6).into_par_iter().map(face).collect()
}

/// What a surface reflects of even light, as a scale and a bias on its reflectance at normal incidence, and then
/// what a white sheen reflects. Columns run over the cosine of the view, rows over roughness from zero to one.
pub fn brdf_lut() -> Vec<Vec3> {
    let entry = |index: u32| {
        let n_v = ((index % TABLE_SIZE) as f32 + 0.5) / TABLE_SIZE as f32;
        let roughness = (index / TABLE_SIZE) as f32 / (TABLE_SIZE - 1) as f32;
        let view = Vec3::new((1.0 - n_v * n_v).sqrt(), 0.0, n_v);
        let a2 = roughness.powi(4);
        let term = |half: Vec3| {
            let v_h = view.dot(half);
            let n_l = 2.0 * v_h * half.z - n_v;
            if n_l <= 0.0 {
                return Vec3::ZERO;
            }
            let masking = n_l * (n_v * n_v * (1.0 - a2) + a2).sqrt() + n_v * (n_l * n_l * (1.0 - a2) + a2).sqrt();
            let grazing = (1.0 - v_h).powi(5);
            Vec3::new(1.0 - grazing, grazing, 0.0) * (2.0 * v_h * n_l / (half.z * masking))
        };
        // As `sheen_lobe` in lobes.glsl. At full roughness, GGX's half vectors have a density of their cosine over π.
        let sheen = |half: Vec3| {
            let v_h = view.dot(half);
            let power = roughness.max(0.07).powi(-2);
            let n_l = 2.0 * v_h * half.z - n_v;
            let lobe = (2.0 + power) * (1.0 - half.z * half.z).powf(0.5 * power) / (8.0 * (n_l + n_v - n_l * n_v));
            if n_l > 0.0 { lobe * n_l * 4.0 * v_h / half.z } else { 0.0 }
        };
        let sheen = half_vectors(1.0, TABLE_SAMPLES * 2).map(sheen).sum::<f32>() / (TABLE_SAMPLES * 2) as f32;
        (half_vectors(roughness, TABLE_SAMPLES).map(term).sum::<Vec3>() / TABLE_SAMPLES as f32).with_z(sheen.min(1.0))
    };
    (0..TABLE_SIZE * TABLE_SIZE).into_par_iter().map(entry).collect()
}
