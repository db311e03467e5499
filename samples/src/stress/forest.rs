//! A forest in which every view is heavy, since levels of detail cannot simplify loose leaves.

use belvedere_scene::{
    AlphaMode, Encoding, Instance, Material, Scene, SceneBuilder, Texture, TextureRef, TextureSlot, shapes,
};
use fastrand::Rng;
use glam::{DAffine3, DQuat, DVec3, Vec2, Vec3};

use crate::stress::WITHIN_LIMITS;
use crate::{Model, rgb};

/// What a leaf is made of.
#[derive(Clone, Copy, PartialEq)]
pub enum Leaves {
    /// A whole triangle, so that near trees hide far ones from the renderer.
    Solid,
    /// One that a texture cuts round, as in games. Every leaf in view must then be shaded.
    CutOut,
}

/// `count` trees of 1,500 leaves each, on rolling ground.
pub fn forest(count: u32, leaves: Leaves) -> Scene {
    const KINDS: u32 = 4;
    let mut builder = SceneBuilder::default();
    let mut rng = Rng::with_seed(1);
    let side = (count as f32).sqrt() * 7.0;
    let mut material = Material { metallic: 0.0, double_sided: true, ..Material::default() };
    if leaves == Leaves::CutOut {
        let texel = |x: u32, y: u32| {
            [255, 255, 255, if x.abs_diff(21).pow(2) + y.abs_diff(21).pow(2) < 700 { 255 } else { 0 }].into()
        };
        let texture = Texture::new(image::RgbaImage::from_fn(64, 64, texel), 64, Encoding::SrgbCoverage, false);
        material.textures[TextureSlot::BaseColor as usize] =
            Some(TextureRef { texture: builder.add_texture(texture), ..Default::default() });
        material.alpha = AlphaMode::Mask(0.3);
    }
    builder.add_material(material).expect(WITHIN_LIMITS);
    for kind in 0..KINDS as usize {
        let mut tree = Model::default();
        let green = rgb([0x4f8f3a, 0x6ba03c, 0x3d7a45, 0xb8923a][kind]);
        tree.lathe([0.0, -0.5, 0.0], 8, &[[0.3, 0.0], [0.2, 2.0], [0.08, 5.5]], 0x6b4a32);
        let trunk = tree.0.positions.len();
        let mut direction = || (Vec3::new(rng.f32(), rng.f32(), rng.f32()) - 0.5).normalize_or(Vec3::Y);
        for _ in 0..1500 {
            let out = direction();
            let across = direction();
            let center = Vec3::Y * 5.0 + out * Vec3::new(2.0, 2.3, 2.0);
            let across = out.cross(across).normalize_or_zero() * 0.3;
            let along = out.cross(across);
            tree.triangle([center + across, center - across * 0.5 + along, center - across * 0.5 - along], green);
        }
        let uv =
            |vertex: usize| if vertex < trunk { Vec2::splat(0.33) } else { [Vec2::ZERO, Vec2::X, Vec2::Y][vertex % 3] };
        tree.0.uvs[0] = (0..tree.0.positions.len()).map(uv).collect();
        builder.add_mesh(tree.0).expect(WITHIN_LIMITS);
    }
    let height = |at: Vec2| 1.5 * (at.x * 0.05).sin() * (at.y * 0.04).cos();
    let mut ground = shapes::grid(64, 64, |uv| {
        let at = (uv - 0.5) * (side + 20.0);
        let slope = |step: Vec2| (height(at + step * 0.1) - height(at - step * 0.1)) / 0.2;
        (Vec3::new(at.x, height(at), at.y), Vec3::new(-slope(Vec2::X), 1.0, -slope(Vec2::Y)).normalize())
    });
    ground.material = builder
        .add_material(Material { base_color: rgb(0x7d8a4e), metallic: 0.0, ..Material::default() })
        .expect(WITHIN_LIMITS);
    builder.add_mesh(ground).expect(WITHIN_LIMITS);
    builder.add_instance(Instance::new(KINDS, DAffine3::IDENTITY)).expect(WITHIN_LIMITS);
    for _ in 0..count {
        let at = (Vec2::new(rng.f32(), rng.f32()) - 0.5) * side;
        let turn = DQuat::from_rotation_y(rng.f64() * 6.3);
        let place = Vec3::new(at.x, height(at), at.y).as_dvec3();
        let transform = DAffine3::from_scale_rotation_translation(DVec3::splat(0.8 + 0.5 * rng.f64()), turn, place);
        builder.add_instance(Instance::new(rng.u32(..KINDS), transform)).expect(WITHIN_LIMITS);
    }
    builder.finish().expect(WITHIN_LIMITS)
}
