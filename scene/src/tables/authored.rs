//! What a file says besides its surfaces: lights, cameras, colliders and which way it faces.

use glam::{DAffine3, DVec3, Vec3};

use crate::{Bounds, Camera};

/// A punctual light, as in KHR_lights_punctual.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Light {
    /// Where it is, or `None` for one as far away as the sun.
    pub position: Option<DVec3>,
    /// The unit direction in which it shines.
    pub direction: DVec3,
    /// Its colour times its intensity: candela, or lux if it has no position.
    pub color: Vec3,
    /// How far it reaches. It may be infinite.
    pub range: f64,
    /// For a spot, the angles from its direction, in radians, at which it starts to fade and is gone.
    pub cone: Option<[f32; 2]>,
}

/// The author's additions to a scene.
#[derive(Clone, Debug, Default)]
pub struct Authored {
    /// The lights.
    pub lights: Vec<Light>,
    /// Views that the search should try.
    pub cameras: Vec<Camera>,
    /// The box round the physics colliders.
    pub colliders: Option<Bounds>,
    /// The format promises that the subject faces +Z, as it does for avatars.
    pub faces_forward: bool,
}

impl Authored {
    /// Applies a rotation of the whole scene.
    pub(crate) fn rotate(&mut self, rotation: &DAffine3) {
        let rotated = |vector: DVec3| rotation.matrix3 * vector;
        for light in &mut self.lights {
            light.position = light.position.map(rotated);
            light.direction = rotated(light.direction);
        }
        for camera in &mut self.cameras {
            *camera = camera.rotated(rotation.matrix3);
        }
        self.colliders = self.colliders.map(|bounds| bounds.transformed(rotation));
    }
}
