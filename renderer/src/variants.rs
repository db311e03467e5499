//! Which shader features each mesh needs. Meshes that need the same share a pipeline.

use belvedere_scene::{AlphaMode, Material, Mesh, Scene, Shading, Topology};
use belvedere_shaders::constants::*;

use crate::pass::Stage;

/// What a pipeline must do for a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    /// `FEATURE_` bits.
    pub features: u32,
    pub topology: Topology,
    /// Some of the surface may hide all that is behind it.
    pub has_solid: bool,
}

impl Variant {
    fn new(mesh: &Mesh, material: &Material, among_lit_faces: bool) -> Self {
        // Lines and points have no face to light, so they keep their colours. But the edges that CAD programs export
        // beside their faces would then glow.
        let lines = mesh.topology == Topology::Lines;
        let faced = mesh.topology == Topology::Triangles || lines && among_lit_faces;
        let unlit = material.shading == Shading::Unlit || !faced;
        let textures =
            (0..).zip(&material.textures).filter(|(slot, texture)| texture.is_some() && (*slot == 0 || !unlit));
        let flags = [
            (mesh.has_colors, FEATURE_VERTEX_COLOR),
            (unlit, FEATURE_UNLIT),
            (matches!(material.shading, Shading::SpecularGlossiness { .. }), FEATURE_SPECULAR_GLOSSINESS),
            (matches!(material.alpha, AlphaMode::Mask(_)), FEATURE_CUTOUT),
            (material.alpha == AlphaMode::Blend || lines, FEATURE_BLEND),
            (lines, FEATURE_LINES),
            (material.double_sided, FEATURE_DOUBLE_SIDED),
            (mesh.topology == Topology::Points, FEATURE_POINTS),
        ];
        let bits =
            textures.map(|(slot, _)| 1 << slot).chain(flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1));
        Self { features: bits.sum(), topology: mesh.topology, has_solid: !material.is_see_through() && !lines }
    }

    /// Whether the mesh has a command in `stage`.
    ///
    /// Exporters mark foliage, decals and whole atlases as blended. Their solid parts are drawn first as a cutout, which
    /// writes depth, so only their soft edges depend on the order of drawing.
    pub fn is_in(&self, stage: Stage) -> bool {
        match stage {
            Stage::Depth => self.has_solid && self.topology == Topology::Triangles,
            Stage::Opaque => self.has_solid,
            Stage::Blended => self.features & FEATURE_BLEND != 0,
        }
    }

    /// The features of its pipeline in `stage`.
    pub fn features_in(&self, stage: Stage) -> u32 {
        let cuts = self.features & (FEATURE_BLEND | FEATURE_CUTOUT) != 0;
        let cutout = if cuts { FEATURE_CUTOUT } else { 0 };
        match stage {
            Stage::Depth if cuts => {
                FEATURE_DEPTH_ONLY | cutout | self.features & (1 << SLOT_BASE_COLOR | FEATURE_VERTEX_COLOR)
            }
            Stage::Depth => FEATURE_DEPTH_ONLY,
            Stage::Opaque => self.features & !FEATURE_BLEND | cutout,
            Stage::Blended => self.features,
        }
    }
}

/// The pipeline variant of each of a scene's meshes.
pub struct Variants {
    distinct: Vec<Variant>,
    of_mesh: Vec<u16>,
}

impl Variants {
    /// Classifies the meshes of `scene`.
    pub fn new(scene: &Scene) -> Self {
        let mut distinct = Vec::new();
        let material = |mesh: &Mesh| &scene.materials()[mesh.material as usize];
        let is_lit = |mesh: &Mesh| mesh.topology == Topology::Triangles && material(mesh).shading != Shading::Unlit;
        let among_lit_faces = scene.geometry().meshes.iter().any(is_lit);
        let mut number = |mesh: &Mesh| {
            let variant = Variant::new(mesh, material(mesh), among_lit_faces);
            distinct.iter().position(|known| *known == variant).unwrap_or_else(|| {
                distinct.push(variant);
                distinct.len() - 1
            }) as u16
        };
        let of_mesh = scene.geometry().meshes.iter().map(&mut number).collect();
        Self { distinct, of_mesh }
    }

    /// A mesh's variant and that variant's number.
    pub(crate) fn of(&self, mesh: u32) -> (&Variant, u16) {
        let number = self.of_mesh[mesh as usize];
        (&self.distinct[number as usize], number)
    }

    /// Whether any mesh answers light, and so needs shadows and occlusion.
    pub(crate) fn any_lit(&self) -> bool {
        self.distinct.iter().any(|variant| variant.features & FEATURE_UNLIT == 0)
    }

    /// Every feature that any mesh uses.
    pub(crate) fn union(&self) -> u32 {
        self.distinct.iter().fold(0, |all, variant| all | variant.features)
    }
}
