//! What stops each kind of ray. shaders/glsl/path_rays.glsl has the same rules for the path tracer.
//!
//! A camera looks through the backs of one-sided faces. Light does not: a ceiling that is modelled only from below
//! keeps the sun out. Skies and the hulls of outlines stop no light.

use belvedere_scene::{AlphaMode, Crossing, Ray, RayWalker, Scene, visibility};
use glam::Vec3;
use rayon::prelude::*;

use super::surface::Paint;
use crate::lighting::sequence::{hash, share};

/// A blended surface is the one that a texel shows from this cover on.
const SHOWN_COVER: f32 = 0.5;
/// A shadow ray that has kept less than this of its light is blocked.
const BLOCKED: f32 = 0.01;

/// What rays need to know of an instance.
#[derive(Clone, Copy)]
pub struct Occluder {
    is_seen: bool,
    pub stops_light: bool,
    is_double_sided: bool,
    is_see_through: bool,
    /// Some light may pass through it, so a ray must look at its material.
    is_partial: bool,
}

pub fn occluders(scene: &Scene) -> Vec<Occluder> {
    let instances = scene.instances();
    // The surface of splats is larger than they are, and must not take the place of a mesh that shows beside them.
    let shows_meshes = crate::splats::shows_meshes(scene);
    let occluder = |instance: usize| {
        let mask = instances.masks()[instance];
        let mesh = &scene.geometry().meshes[instances.meshes()[instance] as usize];
        let material = &scene.materials()[mesh.material as usize];
        Occluder {
            is_seen: mask & visibility::CAMERA != 0 && (mesh.splats.is_none() || !shows_meshes),
            stops_light: mask & visibility::SHADOW != 0 && !scene.is_outline_hull(instance),
            is_double_sided: material.double_sided,
            is_see_through: material.is_see_through(),
            is_partial: material.alpha != AlphaMode::Opaque || material.transmits(),
        }
    };
    (0..instances.len()).into_par_iter().map(occluder).collect()
}

/// A scene as one picture's rays meet it.
#[derive(Clone, Copy)]
pub struct Obstacles<'a> {
    pub scene: &'a Scene,
    pub occluders: &'a [Occluder],
    /// About how many rays the picture takes, which decides whether a faster tree is worth building.
    pub expected_rays: usize,
    /// The eye of a camera that looks into a room through the backs of its walls. Light then comes in as the eye does.
    pub cutaway_eye: Option<Vec3>,
}

/// What a camera's ray finds.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub solid: Option<Crossing>,
    /// The nearest see-through surface in front of that.
    pub see_through: Option<Crossing>,
    /// It passed through the back of a wall on the way.
    pub is_cut_away: bool,
}

impl<'a> Obstacles<'a> {
    /// For a job of about this many `expected_rays`. A faster tree is built now if that pays, before threads ask for it.
    pub fn new(scene: &'a Scene, occluders: &'a [Occluder], expected_rays: usize) -> Self {
        scene.ray_walker(expected_rays);
        Self { scene, occluders, expected_rays, cutaway_eye: None }
    }

    /// For one thread.
    pub fn rays(self) -> Rays<'a> {
        Rays { walker: self.scene.ray_walker(self.expected_rays), obstacles: self }
    }

    /// The share of a ray's light that a crossing stops.
    #[inline]
    fn opacity(&self, ray: &Ray, crossing: &Crossing) -> f32 {
        let occluder = self.occluders[crossing.instance as usize];
        let is_cut_away = |eye: Vec3| {
            let to_eye = eye - ray.origin - ray.direction * crossing.distance;
            !occluder.is_double_sided && crossing.front.dot(ray.direction) < 0.0 && crossing.front.dot(to_eye) < 0.0
        };
        if !occluder.stops_light || self.cutaway_eye.is_some_and(is_cut_away) {
            0.0
        } else if occluder.is_partial {
            Paint::at(self.scene, crossing).opacity()
        } else {
            1.0
        }
    }
}

pub struct Rays<'a> {
    obstacles: Obstacles<'a>,
    walker: RayWalker<'a>,
}

impl Rays<'_> {
    pub fn look(&mut self, ray: Ray) -> Seen {
        let Obstacles { scene, occluders, .. } = self.obstacles;
        let mut seen = Seen::default();
        let mut nearest_back = f32::MAX;
        self.walker.walk(ray, |crossing| {
            let occluder = occluders[crossing.instance as usize];
            if !occluder.is_double_sided && crossing.front.dot(ray.direction) > 0.0 {
                if occluder.stops_light && !occluder.is_partial {
                    nearest_back = nearest_back.min(crossing.distance);
                }
                None
            } else if !occluder.is_seen {
                None
            } else if occluder.is_see_through {
                seen.see_through =
                    seen.see_through.filter(|known| known.distance < crossing.distance).or(Some(crossing));
                None
            } else {
                let is_there = !occluder.is_partial || Paint::at(scene, &crossing).cover() >= SHOWN_COVER;
                is_there.then(|| seen.solid.insert(crossing).distance)
            }
        });
        let depth = seen.solid.map_or(f32::MAX, |solid| solid.distance);
        seen.see_through = seen.see_through.filter(|glass| glass.distance < depth);
        seen.is_cut_away = seen.solid.is_some() && nearest_back < depth;
        seen
    }

    /// Where light from this direction last bounced. A surface that stops part of it does so by chance.
    pub fn bounce(&mut self, ray: Ray) -> Option<Crossing> {
        let obstacles = &self.obstacles;
        let mut nearest = None;
        self.walker.walk(ray, |crossing| {
            let opacity = obstacles.opacity(&ray, &crossing);
            let stops = opacity >= 1.0 || share(hash(ray.direction.x.to_bits() ^ crossing.start)) < opacity;
            stops.then(|| nearest.insert(crossing).distance)
        });
        nearest
    }

    /// The share of a light that comes through, and the distance to something that took from it.
    pub fn shadow(&mut self, ray: Ray) -> (f32, f32) {
        let obstacles = &self.obstacles;
        let mut through = 1.0;
        let mut distance = 0.0;
        self.walker.walk(ray, |crossing| {
            let opacity = obstacles.opacity(&ray, &crossing);
            through *= 1.0 - opacity;
            distance = if opacity > 0.0 { crossing.distance } else { distance };
            (through < BLOCKED).then_some(0.0)
        });
        (if through < BLOCKED { 0.0 } else { through }, distance)
    }
}
