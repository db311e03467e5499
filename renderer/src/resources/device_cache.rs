//! What the renderers of many scenes can share: layouts, pipelines and prefiltered environments.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use belvedere_shaders::Shader;

use super::environment_maps::EnvironmentMaps;
use super::layouts::Layouts;
use super::raster_pipelines::RasterPipelines;
use crate::gpu::{Compute, SetLayout};
use crate::{Device, Environment, Error, Panorama};

/// A sky for tiles and one for pictures, a light tent, a studio for each of four fronts, and one map.
const KEPT_ENVIRONMENTS: usize = 8;

/// A shader's name and its specialisation.
type ComputeKey = (&'static str, Vec<u32>);

/// Holds what is made for one scene for the next. For a small scene, that is most of the work.
pub struct DeviceCache {
    pub(crate) pipelines: RasterPipelines,
    computes: Mutex<HashMap<ComputeKey, Arc<dyn Any + Send + Sync>>>,
    environments: Mutex<Vec<(Panorama, Arc<EnvironmentMaps>)>>,
    pub(crate) layouts: Layouts,
    pub(crate) device: Arc<Device>,
}

impl DeviceCache {
    /// An empty one.
    pub fn new(device: &Arc<Device>) -> Result<Arc<Self>, Error> {
        let layouts = Layouts::new(device)?;
        let pipelines = RasterPipelines::new(device, &layouts)?;
        let computes = Mutex::default();
        let environments = Mutex::default();
        Ok(Arc::new(Self { pipelines, computes, environments, layouts, device: device.clone() }))
    }

    /// Each shader always has the same `sets`, which are among this cache's layouts, and the same constants.
    pub(crate) fn compute<C: bytemuck::Pod + Send + Sync>(
        &self,
        shader: Shader,
        sets: &[&SetLayout],
        specialization: &[u32],
    ) -> Result<Arc<Compute<C>>, Error> {
        let mut made = self.computes.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (shader.name, specialization.into());
        if let Some(known) = made.get(&key).and_then(|known| known.clone().downcast().ok()) {
            return Ok(known);
        }
        let compute = Arc::new(Compute::new(shader, sets, specialization)?);
        made.insert(key, compute.clone());
        Ok(compute)
    }

    pub(crate) fn environment(&self, environment: &Environment) -> Result<Arc<EnvironmentMaps>, Error> {
        // The lock is not held while prefiltering, which runs on rayon's threads.
        let kept = || self.environments.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = kept().iter().find(|known| known.0 == environment.panorama) {
            return Ok(known.1.clone());
        }
        let made = Arc::new(EnvironmentMaps::new(&self.device, environment)?);
        let mut kept = kept();
        kept.insert(0, (environment.panorama.clone(), made.clone()));
        kept.truncate(KEPT_ENVIRONMENTS);
        Ok(made)
    }
}
