//! The light of one final picture.

use std::sync::Arc;

use belvedere_scene::{Camera, Scene};
use belvedere_shaders::LightRecord;
use belvedere_shaders::constants::BACKGROUND_MAP;
use glam::Vec3;

use super::fill::{self, Fill};
use super::meter::meter;
use super::sun_choice;
use super::survey::Survey;
use crate::lighting::color::{luminance, smoothstep};
use crate::transport::gather::{Effort, Gathered, Gatherer};
use crate::transport::light_map::Lift;
use crate::transport::rays::Obstacles;
use crate::transport::receivers::{RayGrid, Receiver};
use crate::transport::scene_light::SceneLight;
use crate::transport::sources::{Ambient, Bounce, Sources, lamplight, ray_to_lamp};
use crate::transport::surface::scattered_share;
use crate::{CropWindow, RenderSpace, Renderer, Sun, SunPosition, View};

const SURVEY_TEXELS: f64 = 900.0;
const SURVEY_EFFORT: Effort = Effort { paths: 2000, rays: 12, light_samples: 6 };
/// A world's pictures take about this many rays, so its survey may as well build the tree that they will use.
const WORLD_RAYS: usize = 4_000_000;
/// The lamps that would give a view the most are tried with shadows on this many of its points.
const TRIED_LAMPS: usize = 24;
const LAMP_POINTS: usize = 120;
/// A file's lamp is given this radius, as a share of the view's depth.
const LAMP_RADIUS: f32 = 0.012;
/// As in [`Bounce`]. The reach is a share of the view's depth.
const BOUNCE_STRENGTH: f32 = 0.8;
const BOUNCE_SATURATION: f32 = 0.55;
const CONTACT: f32 = 0.7;
const CONTACT_REACH: f32 = 0.1;
/// How far the meter may go below and above the exposure that suits the environment: with fill, and with none.
const METER_RANGE: [f32; 2] = [-2.0, 3.0];
const PHYSICAL_METER_RANGE: [f32; 2] = [-4.0, 12.0];
/// Haze starts behind the nearest this share of a view. It thickens over this many times the view's depth, or over this
/// many radii of the scene if that is further.
const CLEAR_SHARE: f32 = 0.5;
const HAZE_DEPTHS: f32 = 6.0;
const HAZE_RADII: f32 = 3.0;
/// A room has no haze. A view has it from the first of these shares of white on, and fully from the second.
const HAZY_LEVELS: [f32; 2] = [0.1, 0.4];
/// A view's light counts as at least this share of white, so that sums have a scale in the dark.
const MIN_LEVEL: f32 = 1e-4;
/// Once it has been measured, the fill is scaled by a factor between these.
const FILL_CORRECTIONS: [f32; 2] = [0.1, 5.0];

/// The view that a [`LightPlan`] is for.
#[derive(Clone, Copy, Debug)]
pub struct PlannedView {
    /// The camera.
    pub camera: Camera,
    /// The picture's width over its height.
    pub aspect: f64,
    /// Where a built-in sun or key light stands, if that is not to be chosen.
    pub sun: Option<SunPosition>,
    /// It is a frame of a moving camera, so nothing is chosen that could jump between it and the next.
    pub is_in_motion: bool,
}

impl PlannedView {
    /// A still, for which everything is chosen.
    pub fn new(camera: Camera, aspect: f64) -> Self {
        Self { camera, aspect, sun: None, is_in_motion: false }
    }
}

/// How one final picture is lit. It holds until an instance of the scene changes.
#[derive(Clone)]
pub struct LightPlan {
    /// Where the sun stands, if this picture has a place of its own for it.
    pub sun_position: Option<SunPosition>,
    /// The exposure that suits the picture, in stops. A tile's statistics have that for an object, and this is `None`.
    pub exposure: Option<f32>,
    pub(crate) scene_light: Arc<SceneLight>,
    pub(crate) sun: Option<Sun>,
    /// The key lamps come first.
    pub(crate) lamps: Vec<LightRecord>,
    pub(crate) ambient: Ambient,
    pub(crate) bounce: Bounce,
    pub(crate) lift: Lift,
    /// The median light on the view, before the lift.
    pub(crate) level: f32,
    pub(crate) expected_rays: usize,
    pub(crate) is_cutaway: bool,
    pub(crate) sees_ground: bool,
    /// The median depth of the view.
    pub(crate) depth: f32,
    /// As in the sky's record.
    pub(crate) haze_start: f32,
    pub(crate) haze_density: f32,
}

impl Renderer {
    /// Surveys a view, and plans its light.
    pub fn plan_light(&self, scene: &Scene, view: &PlannedView) -> LightPlan {
        let _span = tracing::info_span!("plan light").entered();
        self.check_scene(scene);
        let look = &self.look;
        let scene_light = self.scene_light(scene);
        let expected_rays = if look.is_world { WORLD_RAYS } else { 0 };
        let obstacles = Obstacles::new(scene, &scene_light.occluders, expected_rays);
        let rays = View::perspective(RenderSpace::of(scene), &view.camera, view.aspect, CropWindow::WHOLE);
        let survey = Survey::new(obstacles, RayGrid::with_texels(&rays, view.aspect, SURVEY_TEXELS));
        let may_choose = !look.is_physical && !view.is_in_motion;
        let is_cutaway = may_choose && survey.is_cutaway();
        let obstacles = Obstacles { cutaway_eye: is_cutaway.then_some(survey.receivers.grid.eye), ..obstacles };

        let choose_sun = || {
            let places = look.environment.with_free_sun().filter(|_| may_choose)?.sun_positions().collect();
            sun_choice::choose(obstacles, &survey, view.camera.forward().as_vec3(), places)
        };
        let sun_position = view.sun.filter(|_| look.environment.backdrop != BACKGROUND_MAP).or_else(choose_sun);
        let placed = |sun: Sun| Sun { direction: sun_position.map_or(sun.direction, SunPosition::direction), ..sun };
        let depth = survey.depth(0.5);
        let radius = if look.is_physical { 0.0 } else { LAMP_RADIUS * depth };
        // An object under a map is compared with what other renderers make of the two.
        let is_restrained = !look.is_physical && (look.is_world || look.environment.backdrop != BACKGROUND_MAP);
        let physical = Bounce { strength: 1.0, saturation: 1.0, contact: 0.0, contact_reach: CONTACT_REACH * depth };
        let restrained =
            Bounce { strength: BOUNCE_STRENGTH, saturation: BOUNCE_SATURATION, contact: CONTACT, ..physical };
        let mut plan = LightPlan {
            sun_position,
            exposure: None,
            sun: scene_light.environment.sun.map(placed),
            lamps: scene_light.lamps.iter().map(|lamp| LightRecord { radius, ..*lamp }).collect(),
            ambient: Ambient::default(),
            bounce: if is_restrained { restrained } else { physical },
            lift: Lift::NONE,
            level: scene_light
                .white()
                .max(scene_light.environment.sun.map_or(0.0, |sun| luminance(sun.light(sun.direction)))),
            expected_rays,
            is_cutaway,

            sees_ground: survey.sees_ground(),
            depth,
            haze_start: survey.depth(CLEAR_SHARE),
            haze_density: 0.0,
            scene_light: scene_light.clone(),
        };
        plan.rank_lamps(obstacles, &survey);
        if !look.meters_by_plan() {
            return plan;
        }

        let mut light = plan.measure(obstacles, &survey);
        plan.level = light.median(&survey).max(scene_light.white() * MIN_LEVEL);
        let mut range = PHYSICAL_METER_RANGE;
        if !look.is_physical {
            let openness = smoothstep(HAZY_LEVELS[0], HAZY_LEVELS[1], plan.level / scene_light.white());
            light = plan.add_fill(obstacles, &survey, light, !view.is_in_motion);
            let thickness = (HAZE_DEPTHS * depth).max(HAZE_RADII);
            plan.haze_density = if scene_light.has_own_sky { 0.0 } else { openness / thickness };
            range = METER_RANGE;
        }
        let environment = &scene_light.environment;
        let underexposure = environment.daylight.map_or(0.0, |daylight| daylight.0.underexposure);
        let metered =
            meter(&survey, &light.lifted(plan.lift)).map_or(0.0, |stops| stops - environment.exposure - underexposure);
        plan.exposure = Some(environment.exposure + metered.clamp(range[0] - underexposure, range[1]));
        plan
    }
}

/// The light on each of a survey's receivers.
struct Measured {
    sun: Vec<Vec3>,
    rest: Vec<Vec3>,
}

impl Measured {
    fn median(&self, survey: &Survey) -> f32 {
        survey.percentile(self.lifted(Lift::NONE).into_iter().map(luminance), 0.5)
    }

    fn lifted(&self, lift: Lift) -> Vec<Vec3> {
        self.sun.iter().zip(&self.rest).map(|(&sun, &rest)| sun + rest * lift.factor(luminance(rest))).collect()
    }
}

impl LightPlan {
    pub(crate) fn sources(&self) -> Sources<'_> {
        let Self { sun, ambient, bounce, level, ref scene_light, ref lamps, .. } = *self;
        let SceneLight { sky, emitters, .. } = &**scene_light;
        Sources { sun, sky, lamps, emitters, ambient, bounce, unlit_radiance: scene_light.white(), level }
    }

    fn measure(&self, obstacles: Obstacles, survey: &Survey) -> Measured {
        let sources = self.sources();
        let layers = std::slice::from_ref(&survey.receivers);
        let gathered =
            Gatherer::new(obstacles, sources, layers, self.depth, SURVEY_EFFORT).gather(&survey.receivers, false);
        let light = |(receiver, gathered): (&Option<Receiver>, Gathered)| {
            let Receiver { ref point, roughness, metallic, .. } = *receiver.as_ref()?;
            let sun = self.sun.map_or(Vec3::ZERO, |sun| sun.light(point.normal) * gathered.sun.x);
            Some((sun * scattered_share((roughness, metallic)), gathered.without_sun(&sources, point)))
        };
        let (sun, rest) = survey.receivers.texels.iter().zip(gathered).filter_map(light).unzip();
        Measured { sun, rest }
    }

    /// Sets the lift and the fill for a view that has this `natural` light, and gives its light with the fill.
    fn add_fill(&mut self, obstacles: Obstacles, survey: &Survey, natural: Measured, with_lamps: bool) -> Measured {
        let level = natural.median(survey);
        let (lift, needed) = fill::lift_for(level, self.scene_light.white());
        self.lift = if survey.weights.is_empty() { Lift::NONE } else { lift };
        if needed <= level || survey.weights.is_empty() {
            return natural;
        }
        self.level = needed;
        let mut fill = fill::place(obstacles, survey, self.depth, needed - level, with_lamps);
        let own_lamps = self.lamps.clone();
        self.set_fill(&own_lamps, &fill);
        let mut filled = self.measure(obstacles, survey);

        // How much the fill's bounces add is known only now.
        let added = (filled.median(survey) - level).max(f32::MIN_POSITIVE);
        let factor = ((needed - level) / added).clamp(FILL_CORRECTIONS[0], FILL_CORRECTIONS[1]);
        filled
            .rest
            .iter_mut()
            .zip(natural.rest)
            .for_each(|(filled, natural)| *filled = natural.lerp(*filled, factor).max(Vec3::ZERO));
        fill.scale(factor);
        self.set_fill(&own_lamps, &fill);
        filled
    }

    fn set_fill(&mut self, own_lamps: &[LightRecord], fill: &Fill) {
        self.lamps = [&fill.lamps, own_lamps].concat();
        self.ambient = fill.ambient;
    }

    /// Puts the lamps that give the view the most first.
    fn rank_lamps(&mut self, obstacles: Obstacles, survey: &Survey) {
        if self.lamps.len() < 2 {
            return;
        }
        let points = survey.subset(LAMP_POINTS);
        let mut rays = obstacles.rays();
        // The root keeps a lamp that burns one small spot from coming first.
        let mut rank = |lamp: &LightRecord, has_shadows: bool| {
            let mut effect = 0.0;
            for &(Receiver { point, .. }, weight) in &points {
                let level = luminance(lamplight(lamp, point));
                let through = if has_shadows && level > 0.0 {
                    rays.shadow(ray_to_lamp(lamp, point, glam::Vec2::ZERO)).0
                } else {
                    1.0
                };
                effect += weight * (level * through).sqrt();
            }
            std::cmp::Reverse(effect.to_bits())
        };
        self.lamps.sort_by_cached_key(|lamp| rank(lamp, false));
        let tried = self.lamps.len().min(TRIED_LAMPS);
        self.lamps[..tried].sort_by_cached_key(|lamp| rank(lamp, true));
    }
}
