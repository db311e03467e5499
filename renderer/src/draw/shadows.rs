//! Draws the sun's shadow map, for tiles and frames.

use belvedere_scene::{Scene, visibility};
use belvedere_shaders::constants::MAX_LIGHTS;
use glam::{DMat4, DVec3};

use super::lighting_set::LightingSet;
use crate::gpu::{self, Image};
use crate::lighting::lights;
use crate::pass::{DrawBuffers, PassArena, PassBuilder, Stage, Target};
use crate::view::camera_view::rows;
use crate::{Background, Error, RenderSpace, Renderer, View};

impl LightingSet {
    /// Places the lights and draws the shadows of the whole subject, and waits for that.
    pub fn cast_shadows(&mut self, renderer: &Renderer, scene: &Scene) -> Result<(), Error> {
        let _span = tracing::info_span!("shadows").entered();
        if scene.subject().is_empty() {
            return self.set_ground(None);
        }
        let space = RenderSpace::of(scene);
        self.record.unit = space.unit as f32;
        let lamps = renderer.lights.iter().take(MAX_LIGHTS as usize).map(|light| lights::record(light, space));
        self.set_lamps(&Vec::from_iter(lamps));
        let has_floor = renderer.look.background == Background::Environment;
        self.set_ground(has_floor.then(|| renderer.studio_shadow(scene)).flatten().as_deref())?;
        let Some(sun) = renderer.look.environment.sun.filter(|_| renderer.variants.any_lit()) else { return Ok(()) };

        let (view, side) = View::from_sun(space, sun.direction.as_dvec3(), scene.subject());
        let to_uv = DMat4::from_translation(DVec3::new(0.5, 0.5, 0.0)) * DMat4::from_scale(DVec3::new(0.5, 0.5, 1.0));
        self.record.shadow_rows = rows(to_uv * view.clip_from_relative);
        self.record.shadow_texel = side as f32 / self.shadow.spec.size[0] as f32;

        let views = [view];
        let builder = PassBuilder::new(scene, &renderer.variants, &views).visibility(visibility::SHADOW);
        self.draw_depth(renderer, scene, builder, &self.shadow)
    }

    /// Draws only the depth of what `builder` sees, and waits for that.
    pub fn draw_depth(
        &self,
        renderer: &Renderer,
        scene: &Scene,
        builder: PassBuilder,
        depth: &Image,
    ) -> Result<(), Error> {
        let mut arena = PassArena::default();
        let pass = builder.stages(&[Stage::Depth]).build(&mut arena);
        let target = Target {
            color: None,
            depth,
            size: depth.spec.size,
            preserves_contents: false,
            lighting: self.set(),
            is_final: false,
            line_width: 1.0,
            culls_occluded: false,
        };
        let mut draw_buffers = DrawBuffers::default();
        gpu::run(&renderer.device, |recorder| {
            pass.record(recorder, renderer, scene, &target, &mut draw_buffers).map(drop)
        })
    }
}
