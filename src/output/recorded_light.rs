//! The light in a shots.json, and what other options make of it.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::scene::Warning;
use crate::{LightOptions, LookOptions, Mode, Shots, warning_code};

/// The light that shots were taken in.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RecordedLight {
    /// The built-in light, the sun and the lens.
    #[serde(flatten)]
    pub options: LightOptions,
    /// The path of the map that replaced the built-in light. A relative one starts at the folder of the shots.json.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub environment: Option<String>,
}

impl RecordedLight {
    /// That of `look`, for a shots.json in `folder`.
    pub(crate) fn new(look: &LookOptions, mode: Mode, folder: &Path) -> Self {
        let from_folder = |map: &Path| {
            let folder = folder.canonicalize().or_else(|_| std::path::absolute(folder)).ok()?;
            pathdiff::diff_paths(map.canonicalize().ok()?, folder).filter(|_| map.is_relative())
        };
        let text = |map: &Path| from_folder(map).unwrap_or(map.into()).to_string_lossy().into_owned();
        let name = look.environment.is_none().then(|| look.light.name_for(mode));
        Self { options: LightOptions { name, ..look.light }, environment: look.environment.as_deref().map(text) }
    }
}

/// The light of a shots.json that has been read.
pub struct EarlierLight {
    options: LightOptions,
    map: Option<PathBuf>,
    /// A file from before maps were named has only this.
    was_lit_by_map: bool,
    mode: Mode,
}

impl EarlierLight {
    /// Of the `shots` that were read from `path`.
    pub fn of(shots: &Shots, path: &Path) -> Self {
        let light = Self::new(&shots.light, shots.mode, path);
        Self { was_lit_by_map: light.was_lit_by_map || shots.lit_by_map, ..light }
    }

    /// The `light` that the file at `path` records for a scene in this `mode`.
    pub fn new(light: &RecordedLight, mode: Mode, path: &Path) -> Self {
        let map = light.environment.as_ref().map(|map| path.with_file_name("").join(map));
        Self { options: light.options, was_lit_by_map: map.is_some(), map, mode }
    }

    /// The `given` look, with what it leaves open taken from this. To name a light or a map is to start afresh.
    pub fn complete(&self, given: &LookOptions, mode: Mode) -> (LookOptions, Option<Warning>) {
        let names_other_map = given.environment.is_some() && !self.has_map_of(given);
        if given.light.name.is_some() || names_other_map {
            return (given.clone(), None);
        }
        let earlier = self.options;
        let is_default_name = earlier.name_for(self.mode) == LightOptions::default().name_for(self.mode);
        let light = LightOptions {
            name: earlier.name.filter(|_| mode == self.mode || !is_default_name),
            sun: given.light.sun.or(earlier.sun),
            rotation: given.light.rotation.or(earlier.rotation),
            aperture: given.light.aperture.or(earlier.aperture),
            no_shadow: given.light.no_shadow || earlier.no_shadow,
            physical: given.light.physical || earlier.physical,
            pale_backdrop: given.light.pale_backdrop || earlier.pale_backdrop,
        };
        let environment = given.environment.clone().or(self.map.clone().filter(|map| map.is_file()));
        let warning = self.map.as_ref().filter(|_| environment.is_none()).map(|map| {
            let message =
                format!("the shots were lit by {}, which is gone; give its place with --environment", map.display());
            Warning::new(warning_code::MISSING_ENVIRONMENT, message)
        });
        (LookOptions { environment, light, ..given.clone() }, warning)
    }

    /// Whether `look` lights a scene in this `mode` as the shots were lit, so that their exposures and suns suit it.
    pub fn lights_as(&self, look: &LookOptions, mode: Mode) -> bool {
        // A world whose light was not recorded had one that is no longer drawn, and a map with no name could be any.
        let is_known =
            self.options.name.is_some() || self.map.is_some() || mode == Mode::Object && !self.was_lit_by_map;
        is_known && !self.differs_from(look, mode)
    }

    /// Whether `look` is known to light it another way. The lens and the shadow on the ground do not count.
    pub fn differs_from(&self, look: &LookOptions, mode: Mode) -> bool {
        let light = |light: LightOptions, mode| (mode, light.name_for(mode), light.sun, light.rotation, light.physical);
        !self.has_map_of(look) || light(self.options, self.mode) != light(look.light, mode)
    }

    /// Whether a shot that is taken in `look` would be rendered again as it was.
    #[cfg(feature = "viewer")]
    pub fn repeats(&self, look: &LookOptions) -> bool {
        let finish = |light: LightOptions| (light.aperture, light.no_shadow);
        !self.differs_from(look, self.mode) && finish(self.options) == finish(look.light)
    }

    fn has_map_of(&self, look: &LookOptions) -> bool {
        let file = |path: &Option<PathBuf>| path.as_ref()?.canonicalize().ok();
        // A map that is given for one that has gone, or has no name, is taken to be that one.
        let is_lost = file(&self.map).is_none();
        self.was_lit_by_map == look.environment.is_some() && (is_lost || file(&self.map) == file(&look.environment))
    }
}
