//! The stages that a mesh is drawn in, and the shader features that it needs in each.

use belvedere_scene::Topology;
use belvedere_shaders::constants::*;

use super::Stage;
use crate::resources::variants::Variant;

impl Variant {
    /// Whether the mesh has a command in `stage`.
    ///
    /// Exporters mark foliage, decals and whole atlases as blended. Their solid parts are drawn first as a cutout,
    /// which writes depth, so only their soft edges depend on the order of drawing.
    ///
    /// Glass is blended too, unless it refracts and the pass has `refraction`. It never casts a shadow.
    pub fn is_in(&self, stage: Stage, refraction: bool) -> bool {
        let transmits = self.features & FEATURE_TRANSMISSION != 0;
        let is_clear = transmits && !(refraction && self.features & FEATURE_REFRACTS != 0);
        match stage {
            Stage::Depth => self.has_solid && !transmits && self.topology == Topology::Triangles,
            Stage::Opaque => self.has_solid && !is_clear,
            Stage::Blended => self.features & FEATURE_ALPHA_BLEND != 0 || is_clear,
        }
    }

    /// The features and the textures of its pipeline in `stage`, where lit surfaces also get the `scene`'s features.
    pub fn needs_in(&self, stage: Stage, scene: u32) -> [u32; 2] {
        let cuts = self.features & (FEATURE_ALPHA_BLEND | FEATURE_CUTOUT) != 0;
        let cutout = if cuts { FEATURE_CUTOUT } else { 0 };
        let features = if self.features & FEATURE_UNLIT == 0 { self.features | scene } else { self.features };
        match stage {
            Stage::Depth if cuts => {
                [FEATURE_DEPTH_ONLY | cutout | features & FEATURE_VERTEX_COLOR, self.textures & 1 << SLOT_BASE_COLOR]
            }
            Stage::Depth => [FEATURE_DEPTH_ONLY, 0],
            Stage::Opaque => [features & !FEATURE_ALPHA_BLEND | cutout, self.textures],
            Stage::Blended => [features | FEATURE_BLEND_STAGE, self.textures],
        }
    }
}
