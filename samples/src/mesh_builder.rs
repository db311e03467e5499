//! Builds faceted, vertex-coloured meshes from simple solids.

use std::f32::consts::TAU;

use belvedere_scene::{MeshData, shapes, srgb_to_linear};
use glam::{Affine3A, Vec2, Vec3, Vec4};

/// The linear colour of a hexadecimal sRGB one.
pub fn rgb(hex: u32) -> Vec4 {
    let [_, red, green, blue] = hex.to_be_bytes().map(|level| srgb_to_linear(f32::from(level) / 255.0));
    Vec4::new(red, green, blue, 1.0)
}

/// A mesh under construction.
#[derive(Clone, Debug, Default)]
pub struct MeshBuilder(pub MeshData);

impl MeshBuilder {
    /// Adds a flat triangle, anticlockwise from the front. One with no area is skipped.
    pub fn triangle(&mut self, corners @ [a, b, c]: [Vec3; 3], color: Vec4) -> &mut Self {
        if let Some(normal) = (b - a).cross(c - a).try_normalize() {
            let first = self.0.positions.len() as u32;
            self.0.indices.extend(first..first + 3);
            self.0.positions.extend(corners);
            self.0.normals.extend([normal; 3]);
            self.0.colors.extend([color; 3]);
        }
        self
    }

    /// Adds the triangles of `mesh`.
    pub fn solid(&mut self, mesh: &MeshData, transform: Affine3A, color: u32) -> &mut Self {
        for triangle in mesh.indices.as_chunks::<3>().0 {
            self.triangle(triangle.map(|index| transform.transform_point3(mesh.positions[index as usize])), rgb(color));
        }
        self
    }

    /// Adds a box that stands on `base`.
    pub fn block(&mut self, base: [f32; 3], size: [f32; 3], color: u32) -> &mut Self {
        let half = Vec3::from(size) * 0.5;
        let transform = Affine3A::from_translation(Vec3::from(base) + Vec3::Y * half.y) * Affine3A::from_scale(half);
        self.solid(&shapes::cube(), transform, color)
    }

    /// Adds a faceted ellipsoid.
    pub fn ball(&mut self, center: [f32; 3], radii: [f32; 3], color: u32) -> &mut Self {
        let transform = Affine3A::from_translation(center.into()) * Affine3A::from_scale(radii.into());
        self.solid(&shapes::sphere(7), transform, color)
    }

    /// Adds a solid of revolution. `profile` lists radii and heights, from the top down.
    pub fn lathe(&mut self, base: [f32; 3], sides: u32, profile: &[[f32; 2]], color: u32) -> &mut Self {
        let rows = profile.len() as u32 - 1;
        let mesh = shapes::grid(sides, rows, |uv| {
            let [radius, height] = profile[(uv.y * rows as f32).round() as usize];
            let around = Vec2::from_angle(uv.x.fract() * TAU);
            (Vec3::new(around.y * radius, height, around.x * radius), Vec3::ZERO)
        });
        self.solid(&mesh, Affine3A::from_translation(base.into()), color)
    }

    /// Adds a triangular prism that stands on `base`, with its ridge along X.
    pub fn gable(&mut self, base: [f32; 3], size: [f32; 3], color: u32) -> &mut Self {
        let mut prism = shapes::cube();
        for point in &mut prism.positions {
            *point = Vec3::new(point.x, point.y + 1.0, if point.y > 0.0 { 0.0 } else { point.z }) * 0.5;
        }
        self.solid(&prism, Affine3A::from_translation(base.into()) * Affine3A::from_scale(size.into()), color)
    }
}
