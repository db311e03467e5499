//! Draws the sun's cascaded shadow map, and uploads the shadow on the ground.

use belvedere_scene::{Scene, visibility};
use glam::{DMat4, DVec3};

use super::lighting_set::LightingSet;
use crate::gpu::{self, Image};
use crate::lighting::lights;
use crate::pass::{DrawBuffers, PassArena, PassBuilder, Stage, Target};
use crate::view::camera_view::rows;
use crate::{Error, RenderSpace, Renderer, View};

impl LightingSet {
    /// Places the lights and draws their shadows, with each cascade fitted to one list of points in the scene, and
    /// waits for that.
    pub fn cast_shadows(&mut self, renderer: &Renderer, scene: &Scene, cascades: &[&[DVec3]]) -> Result<(), Error> {
        let _span = tracing::info_span!("shadows").entered();
        if scene.subject().is_empty() {
            self.record.ground = [0.0; 4];
            return Ok(());
        }
        self.record.unit = RenderSpace::of(scene).unit as f32;
        for (record, light) in self.record.lights.iter_mut().zip(&renderer.lights) {
            *record = lights::record(light, RenderSpace::of(scene));
        }
        if let Some(shadow) = renderer.ground_shadow(scene) {
            self.record.ground = shadow.place;
            self.ground.upload(0, &[&shadow.texels])?;
        }
        let Some(sun) = renderer.look.environment.sun.filter(|_| renderer.variants.any_lit()) else { return Ok(()) };
        let to_uv = DMat4::from_translation(DVec3::new(0.5, 0.5, 0.0)) * DMat4::from_scale(DVec3::new(0.5, 0.5, 1.0));
        let mut views = Vec::new();
        for (cascade, receivers) in cascades.iter().enumerate() {
            let (view, side) =
                View::from_sun(RenderSpace::of(scene), sun.direction.as_dvec3(), receivers, scene.subject());
            self.record.shadow_rows[cascade * 3..][..3].copy_from_slice(&rows(to_uv * view.clip_from_relative));
            self.record.texels[cascade] = side as f32 / self.shadow.spec.size[0] as f32;
            views.push(view);
        }
        let pass = PassBuilder::new(scene, &renderer.variants, &views).visibility(visibility::SHADOW);
        self.draw_depth(renderer, scene, pass, &self.shadow)
    }

    /// Draws the depth of `pass` into `depth`, and waits for it.
    pub fn draw_depth(
        &self,
        renderer: &Renderer,
        scene: &Scene,
        pass: PassBuilder,
        depth: &Image,
    ) -> Result<(), Error> {
        let mut arena = PassArena::default();
        let mut draw_buffers = DrawBuffers::default();
        let pass = pass.stages(&[Stage::Depth]).build(&mut arena);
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
        gpu::run(&renderer.device, |recorder| {
            pass.record(recorder, renderer, scene, &target, &mut draw_buffers).map(drop)
        })
    }
}
