//! A camera made ready for drawing: its projection, in f64 and relative to its eye.

use belvedere_scene::{Bounds, Camera, Scene};
use belvedere_shaders::ViewRecord;
use glam::{DAffine3, DMat3, DMat4, DVec2, DVec3, DVec4};

use super::cut::Cut;

/// The near plane in render units. Reversed float depth loses nothing to a close one, and there is no far plane.
pub(crate) const NEAR: f64 = 2e-5;

/// Render space: the scene's axes, centred on its subject and scaled to that subject's radius.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RenderSpace {
    /// In the scene's coordinates.
    pub origin: DVec3,
    /// The length of one render unit in the scene.
    pub unit: f64,
}

impl RenderSpace {
    /// The space of `scene` as it is now.
    pub fn of(scene: &Scene) -> Self {
        let radius = scene.subject().radius();
        Self { origin: scene.origin(), unit: if radius.is_normal() { radius } else { 1.0 } }
    }

    pub(crate) fn point(&self, point: DVec3) -> DVec3 {
        (point - self.origin) / self.unit
    }
}

/// A part of a picture, in shares of its width and height from the top left. Large pictures render in such pieces.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CropWindow {
    /// The top left corner.
    pub offset: DVec2,
    /// The width and height.
    pub size: DVec2,
}

impl CropWindow {
    /// The whole picture.
    pub const WHOLE: Self = Self { offset: DVec2::ZERO, size: DVec2::ONE };
}

/// One layer of a pass.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub(crate) eye: DVec3,
    pub(crate) space: RenderSpace,
    /// From offsets to the eye, in render units, to Vulkan's clip space.
    pub(crate) clip_from_relative: DMat4,
    /// The error that a level of detail may have at unit depth, in render units.
    pub(crate) tolerance: f64,
    pub(crate) cut: Cut,
    /// Columns across, down and corner, as in [`ViewRecord`].
    rays: DMat3,
}

impl View {
    /// `window` of the picture that `camera` takes with the width-to-height ratio `aspect`, at full detail.
    pub fn perspective(space: RenderSpace, camera: &Camera, aspect: f64, window: CropWindow) -> Self {
        let basis = camera.basis();
        let half = camera.half_extent(aspect);
        let right = basis.x_axis * half.x;
        let down = -basis.y_axis * half.y;
        let forward = -basis.z_axis;
        let start = window.offset * 2.0 - 1.0;
        let rays = DMat3::from_cols(
            right * window.size.x * 2.0,
            down * window.size.y * 2.0,
            forward + right * start.x + down * start.y,
        );
        let middle = start + window.size;
        let x = (basis.x_axis / half.x - forward * middle.x) / window.size.x;
        let y = (-basis.y_axis / half.y - forward * middle.y) / window.size.y;
        let rows = DMat4::from_cols(x.extend(0.0), y.extend(0.0), DVec4::W * NEAR, forward.extend(0.0));
        Self {
            eye: camera.position,
            space,
            clip_from_relative: rows.transpose(),
            tolerance: 0.0,
            cut: Cut::Whole,
            rays,
        }
    }

    /// Allows levels of detail whose error is up to `pixels` in a target of `size`.
    pub fn with_error(self, pixels: f64, size: [u32; 2]) -> Self {
        let pixel =
            (self.rays.x_axis.length() / f64::from(size[0])).min(self.rays.y_axis.length() / f64::from(size[1]));
        Self { tolerance: pixels * pixel, ..self }
    }

    /// Draws only one side of a `cut`. The trace back end ignores this.
    pub fn with_cut(self, cut: Cut) -> Self {
        Self { cut, ..self }
    }

    /// Moves the near plane to `depth` in the scene's units. The trace back end ignores this.
    pub fn with_near(mut self, depth: f64) -> Self {
        self.clip_from_relative.w_axis.z = depth / self.space.unit;
        self
    }

    /// A parallel view along the sun's rays. Its square holds `subject`. Also returns the square's side in render units.
    pub(crate) fn from_sun(space: RenderSpace, toward_sun: DVec3, subject: Bounds) -> (Self, f64) {
        let basis = Camera::looking_at(toward_sun, DVec3::ZERO, 60.0).basis();
        let turn = |point: &DVec3| basis.transpose() * space.point(*point);
        let seen = Bounds::of(subject.corners().iter().map(turn));
        let deep = seen.grown(0.01);
        let half = (seen.size().truncate().max_element() * 0.52).max(1e-5);
        let rows = DMat4::from_cols(
            basis.x_axis.extend(-seen.center().x) / half,
            -basis.y_axis.extend(-seen.center().y) / half,
            basis.z_axis.extend(-deep.min.z) / deep.size().z,
            DVec4::W,
        );
        (
            Self {
                eye: space.origin,
                space,
                clip_from_relative: rows.transpose(),
                tolerance: 0.0,
                cut: Cut::Whole,
                rays: basis,
            },
            half * 2.0,
        )
    }

    /// From the scene's space to Vulkan's clip space, for custom commands.
    pub fn clip_from_scene(&self) -> DMat4 {
        self.clip_from_relative * self.relative_from(&DAffine3::IDENTITY)
    }

    /// From a mesh's space to offsets from the eye in render units. The large translations cancel here, in f64.
    pub(crate) fn relative_from(&self, transform: &DAffine3) -> DMat4 {
        let scale = self.space.unit.recip();
        DAffine3::from_mat3_translation(transform.matrix3 * scale, (transform.translation - self.eye) * scale).into()
    }

    /// The most of the view that a box in the scene can cover, from 0 to 1.
    pub(crate) fn share_covered(&self, center: DVec3, half_size: DVec3) -> f64 {
        let middle = self.clip_from_relative * ((center - self.eye) / self.space.unit).extend(1.0);
        let reach = self.clip_from_relative.abs() * (half_size / self.space.unit).extend(0.0);
        let nearest = middle.w - reach.w;
        if nearest > 0.0 { (reach.x / nearest).min(1.0) * (reach.y / nearest).min(1.0) } else { 1.0 }
    }

    pub(crate) fn record(&self) -> ViewRecord {
        let [eye, across, down, corner] =
            [self.space.point(self.eye), self.rays.x_axis, self.rays.y_axis, self.rays.z_axis]
                .map(|vector| vector.as_vec3().extend(0.0).to_array());
        ViewRecord { eye, corner, across, down }
    }
}

/// The first three rows of `matrix`, rounded for a shader.
pub(crate) fn rows(matrix: DMat4) -> [[f32; 4]; 3] {
    [0, 1, 2].map(|row| matrix.row(row).as_vec4().to_array())
}
