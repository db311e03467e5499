//! From a ray's crossing to the shape and the material there.

use belvedere_scene::{AlphaMode, Crossing, Material, Ray, Scene, Shading, TextureSlot};
use glam::{Vec2, Vec3, Vec4};

/// A ray starts this far off its surface, as a share of the coordinates that the surface was found with.
const RAY_OFFSET: f32 = 8e-6;
/// The most that a shadow ray starts over a curved surface's facets, as a share of the depth.
const MAX_BULGE: f32 = 0.02;
/// Colours are read from textures of this size, which stay in the cache. Bounced light shows no finer detail.
const COLOR_TEXELS: u32 = 128;
/// What a non-metal's surface reflects, before its colour has a say.
const SURFACE_REFLECTANCE: f32 = 0.04;
/// The share of light that meets more than one facet of the roughest surface.
const TRAPPED: f32 = 0.59;

/// A place where light arrives.
#[derive(Clone, Copy, Debug)]
pub struct Point {
    /// Just off the surface, so that rays may start here.
    pub position: Vec3,
    /// The triangle's normal, on the side that the ray came from.
    pub face: Vec3,
    /// The normal that shading uses, before any map.
    pub normal: Vec3,
    /// How far the curved surface that the normals describe lies over the triangle.
    pub bulge: f32,
    /// Along the ray that found it.
    pub distance: f32,
}

impl Point {
    /// On the flat triangle, which is good enough for light that is seen only after another bounce.
    pub fn flat(ray: &Ray, crossing: &Crossing) -> Self {
        let front = crossing.front.as_dvec3().normalize_or(glam::DVec3::Y).as_vec3();
        let face = if front.dot(ray.direction) > 0.0 { -front } else { front };
        let offset = RAY_OFFSET * (ray.origin.abs().max_element() + crossing.distance);
        // In a corner, only a step back along the ray clears the other wall too.
        let position = ray.origin + ray.direction * (crossing.distance - offset) + face * offset;
        Self { position, face, normal: face, bulge: 0.0, distance: crossing.distance }
    }

    /// With the mesh's own normals. `unit` is the length of a render unit in the scene.
    pub fn smooth(scene: &Scene, unit: f64, ray: &Ray, crossing: &Crossing) -> Self {
        let flat = Self::flat(ray, crossing);
        let geometry = scene.geometry();
        let corners = Corners::of(scene, crossing);
        let normals = corners.vertices.map(|vertex| Vec4::from(geometry.normals[vertex].map(f32::from)).truncate());
        let normals = normals.map(|normal| normal / f32::from(i16::MAX));
        let inverse = &scene.inverse_transforms()[crossing.instance as usize].matrix3;
        let in_scene = inverse.transpose() * corners.mix(normals).as_dvec3();
        let Some(normal) = in_scene.try_normalize().map(|normal| normal.as_vec3()) else { return flat };
        if normal.dot(flat.face) < 0.0 {
            return Self { normal: -normal, ..flat };
        }

        // Hanika, "Hacking the shadow terminator", 2021.
        let positions = corners.vertices.map(|vertex| geometry.positions[vertex]);
        let here = corners.mix(positions);
        let height = corners.mix([0, 1, 2].map(|k| (positions[k] - here).dot(normals[k]).max(0.0)));
        let bulge = (f64::from(height) / (in_scene.length() * unit)) as f32;
        Self { normal, bulge: bulge.min(MAX_BULGE * flat.distance), ..flat }
    }

    /// A ray that leaves the surface. One that the normal would send into the face is mirrored out of it.
    pub fn ray(&self, direction: Vec3) -> Ray {
        let direction = direction - self.face * (2.0 * direction.dot(self.face).min(0.0));
        Ray { origin: self.position, direction, max_distance: f32::MAX }
    }

    /// A ray to a light. Where that grazes the surface, it starts high enough to clear the facets.
    pub fn shadow_ray(&self, direction: Vec3, max_distance: f32) -> Ray {
        let grazing = (1.0 - 2.0 * self.normal.dot(direction)).clamp(0.0, 1.0);
        Ray { origin: self.position + self.normal * (self.bulge * grazing), direction, max_distance }
    }
}

/// A point's triangle, and its weights for the corners.
#[derive(Clone, Copy)]
pub struct Corners {
    vertices: [usize; 3],
    weights: Vec3,
}

impl Corners {
    /// Of the triangle that starts at `start` in the indices.
    pub fn new(scene: &Scene, start: u32, barycentrics: Vec2) -> Self {
        let vertices = [0, 1, 2].map(|k| scene.geometry().indices[start as usize + k] as usize);
        Self { vertices, weights: Vec3::new(1.0 - barycentrics.element_sum(), barycentrics.x, barycentrics.y) }
    }

    fn of(scene: &Scene, crossing: &Crossing) -> Self {
        Self::new(scene, crossing.start, crossing.barycentrics)
    }

    fn mix<T: std::ops::Mul<f32, Output = T> + std::ops::Add<Output = T>>(&self, [a, b, c]: [T; 3]) -> T {
        a * self.weights.x + b * self.weights.y + c * self.weights.z
    }
}

/// The share of the sun that a surface scatters to any eye. A smooth metal shows it only as a highlight.
pub fn scattered_share((roughness, metallic): (f32, f32)) -> f32 {
    1.0 - metallic * (1.0 - roughness)
}

/// A material at a point.
pub struct Paint<'a> {
    pub material: &'a Material,
    scene: &'a Scene,
    has_colors: bool,
    start: u32,
    barycentrics: Vec2,
}

impl<'a> Paint<'a> {
    pub fn new(scene: &'a Scene, instance: u32, start: u32, barycentrics: Vec2) -> Self {
        let mesh = &scene.geometry().meshes[scene.instances().meshes()[instance as usize] as usize];
        let material = &scene.materials()[mesh.material as usize];
        Self { material, scene, has_colors: mesh.has_colors, start, barycentrics }
    }

    pub fn at(scene: &'a Scene, crossing: &Crossing) -> Self {
        Self::new(scene, crossing.instance, crossing.start, crossing.barycentrics)
    }

    fn texel(&self, slot: TextureSlot, size: u32) -> Vec4 {
        let Some(used) = self.material.texture(slot) else { return Vec4::ONE };
        let corners = Corners::new(self.scene, self.start, self.barycentrics);
        let uv =
            corners.mix(corners.vertices.map(|vertex| self.scene.geometry().uvs[vertex][usize::from(used.uv_set)]));
        self.scene.textures()[used.texture as usize].value(used.transform.transform_point2(uv), used.sampler, size)
    }

    fn base_color(&self, size: u32) -> Vec4 {
        let color = self.material.base_color * self.texel(TextureSlot::BaseColor, size);
        if !self.has_colors {
            return color;
        }
        let corners = Corners::new(self.scene, self.start, self.barycentrics);
        let painted = corners.vertices.map(|vertex| Vec4::from(self.scene.geometry().colors[vertex].map(f32::from)));
        color * corners.mix(painted) / f32::from(u16::MAX)
    }

    /// The share of the surface that is there at all.
    pub fn cover(&self) -> f32 {
        match self.material.alpha {
            AlphaMode::Opaque => 1.0,
            AlphaMode::Mask(cutoff) => f32::from(self.base_color(u32::MAX).w >= cutoff),
            AlphaMode::Blend => self.base_color(u32::MAX).w.clamp(0.0, 1.0),
        }
    }

    /// The share of light that it stops.
    pub fn opacity(&self) -> f32 {
        let through = match self.material.transmits() {
            true => {
                let transmission = self.material.transmission * self.texel(TextureSlot::Transmission, COLOR_TEXELS).x;
                transmission.min(1.0) * (1.0 - self.finish().1) * self.color().element_sum() / 3.0
            }
            false => 0.0,
        };
        self.cover() * (1.0 - through)
    }

    pub fn is_unlit(&self) -> bool {
        self.material.shading == Shading::Unlit
    }

    pub fn color(&self) -> Vec3 {
        self.base_color(COLOR_TEXELS).truncate().clamp(Vec3::ZERO, Vec3::ONE)
    }

    /// The share of light that it sends back, by any lobe.
    pub fn albedo(&self) -> Vec3 {
        let color = self.color();
        let paint = color.lerp(Vec3::ONE, SURFACE_REFLECTANCE);
        if self.material.metallic == 0.0 {
            return paint;
        }
        // Light that a metal's facets send into each other is tinted again.
        let (roughness, metallic) = self.finish();
        let trapped = TRAPPED * roughness * roughness;
        paint.lerp(color * (1.0 - trapped) / (1.0 - color * trapped), metallic)
    }

    pub fn emission(&self) -> Vec3 {
        if self.material.emissive == Vec3::ZERO || self.is_unlit() {
            return Vec3::ZERO;
        }
        self.material.emissive * self.texel(TextureSlot::Emissive, COLOR_TEXELS).truncate()
    }

    /// The roughness of its sharpest reflection, and how much of it is metal.
    pub fn finish(&self) -> (f32, f32) {
        let material = self.material;
        let texel = self.texel(TextureSlot::MetallicRoughness, COLOR_TEXELS);
        let (roughness, metallic) = match material.shading {
            Shading::SpecularGlossiness => (1.0 - (1.0 - material.roughness) * texel.w, 0.0),
            _ => (material.roughness * texel.y, material.metallic * texel.z),
        };
        let coated = if material.clearcoat > 0.5 { roughness.min(material.clearcoat_roughness) } else { roughness };
        (coated.clamp(0.0, 1.0), metallic)
    }
}
