//! A scene on a device, with the look that it is drawn in.

use std::sync::{Arc, OnceLock};

use belvedere_scene::{Light, Scene};
use belvedere_shaders::constants::{
    BACKGROUND_MAP, BACKGROUND_STUDIO, FEATURE_FINAL, FEATURE_LIGHTS, FEATURE_MAP, FEATURE_SUN,
};

use super::bvh::{DeviceBvh, flattening_pays};
use super::environment_maps::EnvironmentMaps;
use super::geometry::DeviceGeometry;
use super::materials::DeviceMaterials;
use super::per_revision::PerRevision;
use crate::lighting::{backdrop, lights};
use crate::transport::ground_shadow::GroundShadow;
use crate::transport::scene_light::SceneLight;
use crate::{Adapter, Device, DeviceCache, Error, Look, Variants};

/// How visible surfaces are found. Both share the scene, the shading and post-processing.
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
        if adapter.is_datacentre_gpu() { Self::Trace } else { Self::Raster }
    }

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Raster => "raster",
            Self::Trace => "trace",
        }
    }
}

/// What never changes about a scene, on a device. Drawing takes the scene again, for its instances as they are then.
pub struct Renderer {
    pub(crate) look: Look,
    pub(crate) lights: Vec<Light>,
    /// The colour of the studio's backdrop.
    pub(crate) backdrop_color: glam::Vec3,
    /// Tiles and pictures share it.
    ground: PerRevision<GroundShadow>,
    scene_light: PerRevision<SceneLight>,
    pub(crate) backend: Backend,
    pub(crate) variants: Variants,
    pub(crate) has_splats: bool,
    pub(crate) geometry: Arc<DeviceGeometry>,
    /// For rays, with the revision of the scene that it was made from. An engine that moves instances every frame could
    /// not wait for another, so later revisions use two levels.
    flat_bvh: Option<(u64, Arc<DeviceBvh>)>,
    bottom_level: OnceLock<Arc<DeviceBvh>>,
    pub(crate) materials: Arc<DeviceMaterials>,
    pub(crate) environment: Arc<EnvironmentMaps>,
    pub(crate) cache: Arc<DeviceCache>,
    pub(crate) device: Arc<Device>,
    geometry_id: u64,
}

/// What the renderers of one scene share.
struct Uploads {
    geometry: Arc<DeviceGeometry>,
    materials: Arc<DeviceMaterials>,
    flat_bvh: Option<Arc<DeviceBvh>>,
}

fn upload_flat_bvh(
    device: &Arc<Device>,
    scene: &Scene,
    look: &Look,
    backend: Backend,
) -> Result<Option<Arc<DeviceBvh>>, Error> {
    let traces = backend == Backend::Trace || look.path_tracing.is_some();
    let queries_rays = look.path_tracing.is_some() && device.adapter.queries_rays;
    let flat = (queries_rays || traces && flattening_pays(scene)).then(|| scene.flat_bvh()).flatten();
    flat.map(|flat| DeviceBvh::flat(device, scene, flat).map(Arc::new)).transpose()
}

impl Renderer {
    /// Uploads the geometry, materials and textures of `scene`.
    pub fn new(device: &Arc<Device>, scene: &Scene, look: Look, backend: Backend) -> Result<Arc<Self>, Error> {
        Self::with_cache(&DeviceCache::new(device)?, scene, look, backend)
    }

    /// The same, with what earlier renderers left in `cache`.
    pub fn with_cache(
        cache: &Arc<DeviceCache>,
        scene: &Scene,
        look: Look,
        backend: Backend,
    ) -> Result<Arc<Self>, Error> {
        let uploads = Uploads {
            flat_bvh: upload_flat_bvh(&cache.device, scene, &look, backend)?,
            geometry: DeviceGeometry::new(&cache.device, scene.geometry())?.into(),
            materials: DeviceMaterials::new(&cache.device, &cache.layouts, scene)?.into(),
        };
        Self::with_uploads(cache, scene, look, backend, uploads)
    }

    /// A renderer of the same scene, as that is now, in another `look`. It shares this one's geometry and textures.
    pub fn relit(&self, scene: &Scene, look: Look) -> Result<Arc<Self>, Error> {
        self.check_scene(scene);
        let flat_bvh = match self.flat_bvh(scene) {
            None => upload_flat_bvh(&self.device, scene, &look, self.backend)?,
            current => current,
        };
        let uploads = Uploads { flat_bvh, geometry: self.geometry.clone(), materials: self.materials.clone() };
        Self::with_uploads(&self.cache, scene, look, self.backend, uploads)
    }

    /// A renderer of another pose of the same file, in the `look` that this one was given. It keeps the backdrop.
    pub fn posed(&self, scene: &Scene, look: Look) -> Result<Arc<Self>, Error> {
        let mut posed = Self::with_cache(&self.cache, scene, look, self.backend)?;
        Arc::get_mut(&mut posed).expect("it is new").backdrop_color = self.backdrop_color;
        Ok(posed)
    }

    fn with_uploads(
        cache: &Arc<DeviceCache>,
        scene: &Scene,
        mut look: Look,
        backend: Backend,
        Uploads { geometry, materials, flat_bvh }: Uploads,
    ) -> Result<Arc<Self>, Error> {
        let lights = lights::balance(scene, &mut look.environment);
        Ok(Arc::new(Self {
            lights,
            backdrop_color: if look.has_pale_backdrop { backdrop::PALE } else { backdrop::color(scene) },
            ground: PerRevision::empty(),
            scene_light: PerRevision::empty(),
            backend,
            variants: Variants::new(scene),
            has_splats: crate::splats::has_splats(scene),
            geometry,
            flat_bvh: flat_bvh.map(|flat| (scene.revision(), flat)),
            bottom_level: OnceLock::new(),
            materials,
            environment: cache.environment(&look.environment)?,
            look,
            cache: cache.clone(),
            device: cache.device.clone(),
            geometry_id: scene.id(),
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
            // Any picture of a world may get lamps for fill.
            (!self.lights.is_empty() || is_final && self.look.is_world && !self.look.is_physical, FEATURE_LIGHTS),
        ];
        flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1).sum()
    }

    /// The flat BVH, if it shows `scene` as it is now.
    pub(crate) fn flat_bvh(&self, scene: &Scene) -> Option<Arc<DeviceBvh>> {
        self.flat_bvh.as_ref().filter(|flat| flat.0 == scene.revision()).map(|flat| flat.1.clone())
    }

    /// The meshes' own trees, which are uploaded when they are first needed.
    pub(crate) fn bottom_level(&self, scene: &Scene) -> Result<Arc<DeviceBvh>, Error> {
        if let Some(uploaded) = self.bottom_level.get() {
            return Ok(uploaded.clone());
        }
        let uploaded = DeviceBvh::bottom_level(&self.device, scene.geometry())?;
        Ok(self.bottom_level.get_or_init(|| uploaded.into()).clone())
    }

    /// Whether its final pictures are path-traced. Those of a scene that answers no light gain nothing by it.
    pub(crate) fn traces_paths(&self) -> bool {
        self.look.path_tracing.is_some() && self.variants.any_lit()
    }

    /// For `scene` as it is now.
    pub(crate) fn scene_light(&self, scene: &Scene) -> Arc<SceneLight> {
        self.scene_light.get_or_make(scene, || SceneLight::new(scene, &self.look, &self.lights))
    }

    /// The shadow on the studio's floor, if there is one.
    pub(crate) fn studio_shadow(&self, scene: &Scene) -> Option<Arc<GroundShadow>> {
        let Look { environment, has_ground_shadow, .. } = &self.look;
        let has_floor = environment.backdrop == BACKGROUND_STUDIO && *has_ground_shadow && !scene.subject().is_empty();
        let key = environment.sun.filter(|_| has_floor)?;
        Some(self.ground.get_or_make(scene, || GroundShadow::in_studio(scene, key.direction.as_dvec3())))
    }

    /// Another scene's clusters would index past the uploaded buffers.
    pub(crate) fn check_scene(&self, scene: &Scene) {
        assert_eq!(scene.id(), self.geometry_id, "a renderer draws only the scene that it was made from");
    }
}
