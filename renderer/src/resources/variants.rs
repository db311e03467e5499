//! Which shader features each mesh needs. Meshes that need the same share a pipeline.

use belvedere_scene::{AlphaMode, Material, Mesh, Scene, Shading, TextureSlot, Topology};
use belvedere_shaders::constants::*;

/// What a pipeline must do for a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Variant {
    /// `FEATURE_` bits.
    pub features: u32,
    /// A bit for each texture slot in use.
    pub textures: u32,
    pub topology: Topology,
    /// Some of the surface is not blended away.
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
        let lit = |present: bool| present && !unlit;
        let is_plain = material.thickness <= 0.0
            && material.roughness < 0.1
            && material.base_color.truncate().min_element() > 0.8
            && material.texture(TextureSlot::BaseColor).is_none();
        let flags = [
            (lit(material.tangent_uv_set().is_some()), FEATURE_TANGENTS),
            (lit(material.clearcoat > 0.0), FEATURE_CLEARCOAT),
            (lit(material.sheen_color.max_element() > 0.0), FEATURE_SHEEN),
            (lit(material.iridescence > 0.0), FEATURE_IRIDESCENCE),
            (lit(material.anisotropy > 0.0), FEATURE_ANISOTROPY),
            (lit(material.transmits()), FEATURE_TRANSMISSION),
            (lit(material.transmits() && !is_plain), FEATURE_REFRACTS),
            (lit(material.is_see_through()), FEATURE_SEE_THROUGH),
            (mesh.has_colors, FEATURE_VERTEX_COLOR),
            (unlit, FEATURE_UNLIT),
            (material.shading == Shading::SpecularGlossiness, FEATURE_SPECULAR_GLOSSINESS),
            (matches!(material.alpha, AlphaMode::Mask(_)), FEATURE_CUTOUT),
            (material.alpha == AlphaMode::Blend || lines, FEATURE_ALPHA_BLEND),
            (lines, FEATURE_LINES),
            (material.double_sided, FEATURE_DOUBLE_SIDED),
            (mesh.topology == Topology::Points, FEATURE_POINTS),
        ];
        Self {
            features: flags.into_iter().filter(|flag| flag.0).map(|flag| flag.1).sum(),
            textures: textures.map(|(slot, _)| 1 << slot).sum(),
            topology: mesh.topology,
            has_solid: !material.is_faded() && !lines,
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

    /// A mesh's variant.
    pub(crate) fn of(&self, mesh: u32) -> &Variant {
        &self.distinct[usize::from(self.number_of(mesh))]
    }

    /// The number of a mesh's variant, for its sort key.
    pub(crate) fn number_of(&self, mesh: u32) -> u16 {
        self.of_mesh[mesh as usize]
    }

    /// Whether any mesh answers light, and so needs shadows.
    pub(crate) fn any_lit(&self) -> bool {
        self.distinct.iter().any(|variant| variant.features & FEATURE_UNLIT == 0)
    }

    /// Every feature that any mesh uses.
    pub(crate) fn features(&self) -> u32 {
        self.distinct.iter().fold(0, |all, variant| all | variant.features)
    }

    /// Every texture slot that any mesh uses.
    pub(crate) fn textures(&self) -> u32 {
        self.distinct.iter().fold(0, |all, variant| all | variant.textures)
    }
}
