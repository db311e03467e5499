//! A file's own point, spot and directional lights, balanced against the environment.

use belvedere_scene::{Light, Scene};
use belvedere_shaders::LightRecord;
use belvedere_shaders::constants::BACKGROUND_MAP;
use glam::{DVec3, Vec3};

use crate::{Daylight, Environment, RenderSpace};

/// The irradiance that a file's lights may give the brighter parts of its subject, beside a built-in environment.
const BALANCED: f32 = 3.0;
/// Those brighter parts are this share of it.
const BRIGHTER: f64 = 0.15;

/// Points of the subject at which the lights are compared.
const SAMPLE_POINTS: usize = 1000;

/// The lights to draw with. Those that matter most come first, and tiles draw only `MAX_LIGHTS` of them.
///
/// Exporters disagree about units by a factor of 683 and more. Beside a built-in environment the lights are therefore
/// dimmed together until they suit it, and a file's sun takes the place of the day's. Any other sky keeps
/// its own. Beside a map they stay as they
/// are, and the meter starts from their level.
pub fn balance(scene: &Scene, environment: &mut Environment) -> Vec<Light> {
    let mut lights = scene.authored().lights.clone();
    let is_sun = |light: &Light| light.position.is_none() && light.direction.y < -0.1;
    let brightest =
        (0..lights.len()).filter(|&i| is_sun(&lights[i])).max_by_key(|&i| lights[i].color.max_element().to_bits());
    if let (Some(index), Some(sun), Some((daylight, _))) = (brightest, &mut environment.sun, environment.daylight) {
        let Light { direction, color, .. } = lights.remove(index);
        if daylight == Daylight::DAY {
            sun.color = color * (sun.color.max_element() / color.max_element());
            sun.direction = if environment.is_sun_placed { sun.direction } else { -direction.as_vec3() };
        }
    }
    if lights.is_empty() {
        return lights;
    }

    let points = scene.subject_points(SAMPLE_POINTS);
    let points = || points.iter().step_by(points.len().div_ceil(SAMPLE_POINTS).max(1));
    let effect = |light: &Light| points().map(|&point| irradiance(light, point).sqrt()).sum::<f32>();
    lights.sort_by_cached_key(|light| std::cmp::Reverse(effect(light).to_bits()));
    let mut levels: Vec<f32> =
        points().map(|&point| lights.iter().map(|light| irradiance(light, point)).sum()).collect();
    levels.sort_by(|a, b| b.total_cmp(a));
    let excess = levels.get((levels.len() as f64 * BRIGHTER) as usize).map_or(0.0, |level| level / BALANCED);
    match environment.backdrop {
        BACKGROUND_MAP => environment.exposure = -((-environment.exposure).exp2() + excess).log2(),
        _ => lights.iter_mut().for_each(|light| light.color /= excess.max(1.0)),
    }
    lights
}

/// On a surface that faces the light, in the brightest channel. A spot's cone and a range end sharply here.
fn irradiance(light: &Light, point: DVec3) -> f32 {
    let Some(offset) = light.position.map(|position| point - position) else { return light.color.max_element() };
    let in_cone = light.cone.is_none_or(|[_, outer]| offset.angle_between(light.direction) < outer.into());
    let falloff = if in_cone && offset.length() < light.range { offset.length_squared().recip() } else { 0.0 };
    (f64::from(light.color.max_element()) * falloff).min(1e30) as f32
}

pub fn record(light: &Light, space: RenderSpace) -> LightRecord {
    let [inner, outer] = light.cone.map_or([-1.0, -2.0], |angles| angles.map(f32::cos));
    let slope = (inner - outer).max(1e-3).recip();
    let is_near = light.position.is_some();
    LightRecord {
        position: light.position.map_or(-light.direction, |position| space.point(position)).as_vec3().to_array(),
        inverse_range: if is_near { (space.unit / light.range) as f32 } else { -1.0 },
        color: (light.color.as_dvec3() / if is_near { space.unit.powi(2) } else { 1.0 })
            .as_vec3()
            .min(Vec3::splat(1e20))
            .to_array(),
        cone_slope: slope,
        direction: light.direction.as_vec3().to_array(),
        cone_offset: -outer * slope,
        ..bytemuck::Zeroable::zeroed()
    }
}
