//! A scene on a device, with the look that it is drawn in.

use std::sync::{Arc, Mutex, PoisonError};

use belvedere_scene::{Light, Scene, Warning};
use belvedere_shaders::constants::{
    BACKGROUND_MAP, BACKGROUND_STUDIO, FEATURE_FINAL, FEATURE_LIGHTS, FEATURE_MAP, FEATURE_SUN, MOST_LIGHTS,
};

use crate::environment::DeviceEnvironment;
use crate::geometry::DeviceGeometry;
use crate::ground::GroundShadow;
use crate::materials::DeviceMaterials;
use crate::trace::DeviceBvh;
use crate::{Adapter, Background, Device, Error, Kit, Look, Variants, lamps, sweep};

/// NVIDIA's compute cards, which run graphics stages on a few of their multiprocessors.
const COMPUTE_CARDS: [&str; 13] =
    ["A30", "A100", "A800", "H20", "H100", "H200", "H800", "GH200", "B100", "B200", "B300", "GB200", "GB300"];

/// How visible surfaces are found. Both share the scene, the shading and the last stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// The pass, through the graphics pipeline.
    Raster,
    /// Rays through the BVH, in a compute shader. Lines and points are still rasterised.
    Trace,
}

impl Backend {
    /// The back end for a device, by its model and never by timing, so that a run can be repeated.
    pub fn choose(adapter: &Adapter) -> Self {
        if is_compute_card(&adapter.name) { Self::Trace } else { Self::Raster }
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Raster => "raster",
            Self::Trace => "trace",
        }
    }
}

fn is_compute_card(name: &str) -> bool {
    name.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| COMPUTE_CARDS.contains(&word))
}

/// What never changes about a scene, on a device. Drawing takes the scene again, for its instances as they are then.
pub struct Renderer {
    pub(crate) look: Look,
    pub(crate) lights: Vec<Light>,
    /// The colour of the studio's backdrop.
    pub(crate) sweep: glam::Vec3,
    /// With the revision of the scene that cast it. Tiles and pictures share it.
    ground: Mutex<Option<(u64, Arc<GroundShadow>)>>,
    pub(crate) backend: Backend,
    pub(crate) variants: Variants,
    pub(crate) geometry: DeviceGeometry,
    pub(crate) bottom_level: Option<DeviceBvh>,
    pub(crate) materials: DeviceMaterials,
    pub(crate) environment: Arc<DeviceEnvironment>,
    pub(crate) kit: Arc<Kit>,
    pub(crate) device: Arc<Device>,
    geometry_id: u64,
    warning: Option<Warning>,
}

impl Renderer {
    /// Uploads the geometry, materials and textures of `scene`.
    pub fn new(device: &Arc<Device>, scene: &Scene, look: Look, backend: Backend) -> Result<Arc<Self>, Error> {
        Self::with_kit(&Kit::new(device)?, scene, look, backend)
    }

    /// The same, with what earlier renderers left in `kit`.
    pub fn with_kit(kit: &Arc<Kit>, scene: &Scene, mut look: Look, backend: Backend) -> Result<Arc<Self>, Error> {
        let device = &kit.device;
        Ok(Arc::new(Self {
            lights: lamps::balance(scene, &mut look.environment),
            sweep: sweep::color(scene),
            ground: Mutex::default(),
            backend,
            variants: Variants::new(scene),

            geometry: DeviceGeometry::new(device, scene.geometry())?,
            bottom_level: (backend == Backend::Trace)
                .then(|| DeviceBvh::of_triangles(device, scene.geometry()))
                .transpose()?,
            materials: DeviceMaterials::new(device, &kit.layouts, scene)?,
            environment: kit.environment(&look.environment)?,
            look,
            kit: kit.clone(),
            device: device.clone(),
            geometry_id: scene.id(),
            warning: (scene.authored().lights.len() > MOST_LIGHTS as usize + 1).then(|| {
                Warning::new("lights-left-out", format!("only the {MOST_LIGHTS} lights that matter most are drawn"))
            }),
        }))
    }

    /// The device that it draws on.
    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// The back end.
    pub fn backend(&self) -> Backend {
        self.backend
    }

    /// What it leaves out of the scene.
    pub fn warnings(&self) -> &[Warning] {
        self.warning.as_slice()
    }

    /// The look.
    pub fn look(&self) -> &Look {
        &self.look
    }

    /// The `FEATURE_` bits that every lit surface gets.
    pub(crate) fn features(&self, is_final: bool) -> u32 {
        let flags = [
            (is_final, FEATURE_FINAL),
            (self.look.environment.backdrop == BACKGROUND_MAP, FEATURE_MAP),
            (self.look.environment.sun.is_some(), FEATURE_SUN),
            (!self.lights.is_empty(), FEATURE_LIGHTS),
        ];
        flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1).sum()
    }

    /// The shadow on the floor, if the background has a floor.
    pub(crate) fn ground_shadow(&self, scene: &Scene) -> Option<Arc<GroundShadow>> {
        let environment = &self.look.environment;
        let key = environment
            .sun
            .filter(|_| environment.backdrop == BACKGROUND_STUDIO && self.look.background == Background::Environment)?;
        // The lock is not held while casting, which runs on rayon's threads.
        let cached = || self.ground.lock().unwrap_or_else(PoisonError::into_inner);
        let known = cached().clone().filter(|cached| cached.0 == scene.revision());
        let cast =
            known.unwrap_or_else(|| (scene.revision(), GroundShadow::new(scene, key.direction.as_dvec3()).into()));
        Some(cached().insert(cast).1.clone())
    }

    /// Another scene's clusters would index past the uploaded buffers.
    pub(crate) fn check_scene(&self, scene: &Scene) {
        assert_eq!(scene.id(), self.geometry_id, "a renderer draws only the scene that it was made from");
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn compute_cards_are_known_by_model() {
        for name in ["NVIDIA H100 80GB HBM3", "NVIDIA H200", "NVIDIA A100-SXM4-40GB", "NVIDIA GH200 480GB"] {
            assert!(super::is_compute_card(name), "{name}");
        }
        for name in
            ["NVIDIA GeForce RTX 4090", "NVIDIA RTX A1000", "NVIDIA L40S", "NVIDIA A10G", "llvmpipe (LLVM 15.0.6)"]
        {
            assert!(!super::is_compute_card(name), "{name}");
        }
    }
}
