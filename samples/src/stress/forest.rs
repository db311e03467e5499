//! A forest in which every view is heavy, since levels of detail cannot simplify loose leaves.

use belvedere_scene::{
    AlphaMode, Encoding, Error, Instance, Material, MeshData, Scene, SceneBuilder, Texture, TextureRef, TextureSlot,
};
use fastrand::Rng;
use glam::{DAffine3, DQuat, DVec3, Vec2, Vec3};

use super::terrain::height_field;
use crate::{MeshBuilder, rgb};

/// The colour of the leaves of each kind of tree.
const LEAF_COLORS: [u32; 4] = [0x4f8f3a, 0x6ba03c, 0x3d7a45, 0xb8923a];
const LEAVES_PER_TREE: usize = 1500;

/// What a leaf is made of.
#[derive(Clone, Copy, PartialEq)]
pub enum Leaves {
    /// A whole triangle, so that near trees hide far ones from the renderer.
    Solid,
    /// One that a texture cuts round, as in games. Every leaf in view must then be shaded.
    CutOut,
}

pub fn build(count: u32, leaves: Leaves) -> Result<Scene, Error> {
    let mut builder = SceneBuilder::default();
    let mut rng = Rng::with_seed(1);

    let mut material = Material { metallic: 0.0, double_sided: true, ..Material::default() };
    if leaves == Leaves::CutOut {
        let texture = builder.add_texture(leaf_cutout());
        material.textures[TextureSlot::BaseColor as usize] = Some(TextureRef { texture, ..Default::default() });
        material.alpha = AlphaMode::Mask(0.3);
    }
    builder.add_material(material)?;
    for color in LEAF_COLORS {
        builder.add_mesh(tree(color, &mut rng))?;
    }

    let side = (count as f32).sqrt() * 7.0;
    let height = |at: Vec2| 1.5 * (at.x * 0.05).sin() * (at.y * 0.04).cos();
    let material =
        builder.add_material(Material { base_color: rgb(0x7d8a4e), metallic: 0.0, ..Material::default() })?;
    builder.add_placed(MeshData { material, ..height_field(64, side + 20.0, 0.1, height) }, DAffine3::IDENTITY)?;

    for _ in 0..count {
        let at = (Vec2::new(rng.f32(), rng.f32()) - 0.5) * side;
        let position = Vec3::new(at.x, height(at), at.y).as_dvec3();
        let rotation = DQuat::from_rotation_y(rng.f64() * 6.3);
        let scale = DVec3::splat(0.8 + 0.5 * rng.f64());
        let mesh = rng.u32(..LEAF_COLORS.len() as u32);
        builder
            .add_instance(Instance::new(mesh, DAffine3::from_scale_rotation_translation(scale, rotation, position)))?;
    }
    builder.finish()
}

/// White, and opaque within a disc.
fn leaf_cutout() -> Texture {
    let texel = |x: u32, y: u32| {
        let is_inside = x.abs_diff(21).pow(2) + y.abs_diff(21).pow(2) < 700;
        [255, 255, 255, if is_inside { 255 } else { 0 }].into()
    };
    Texture::new(image::RgbaImage::from_fn(64, 64, texel), 64, Encoding::SrgbCoverage, false)
}

fn tree(leaf_color: u32, rng: &mut Rng) -> MeshData {
    let mut tree = MeshBuilder::default();
    tree.lathe([0.0, -0.5, 0.0], 8, &[[0.3, 0.0], [0.2, 2.0], [0.08, 5.5]], 0x6b4a32);
    let trunk_vertices = tree.0.positions.len();

    let color = rgb(leaf_color);
    let mut direction = || (Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5).normalize_or(Vec3::Y);
    for _ in 0..LEAVES_PER_TREE {
        let out = direction();
        let center = Vec3::Y * 5.0 + out * Vec3::new(2.0, 2.3, 2.0);
        let across = out.cross(direction()).normalize_or_zero() * 0.3;
        let along = out.cross(across);
        tree.triangle([center + across, center - across * 0.5 + along, center - across * 0.5 - along], color);
    }

    // The trunk lies in the middle of the cutout's disc.
    let uv = |vertex: usize| {
        if vertex < trunk_vertices { Vec2::splat(0.33) } else { [Vec2::ZERO, Vec2::X, Vec2::Y][vertex % 3] }
    };
    tree.0.uvs[0] = (0..tree.0.positions.len()).map(uv).collect();
    tree.0
}
