//! The Rust side of the structs in glsl/records.glsl. tests/layout.rs holds the two together.

use bytemuck::{Pod, Zeroable};

use crate::constants::{MAX_LIGHTS, TEXTURE_SLOTS};

/// One instance in one view: the per-instance vertex attributes of a draw.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct DrawRecord {
    /// Columns. Composed in f64, so that large translations cancel before they are rounded.
    pub clip_from_mesh: [[f32; 4]; 4],
    /// Rows. Gives positions relative to the eye, in render units.
    pub relative_from_mesh: [[f32; 4]; 3],
    /// In render space.
    pub eye: [f32; 3],
    /// The view's layer of the target.
    pub layer: f32,
}

/// One texture of a material.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct TextureRecord {
    /// The row of the coordinate transform that gives u.
    pub to_u: [f32; 3],
    /// The layer in its class's array.
    pub layer: f32,
    /// The row that gives v.
    pub to_v: [f32; 3],
    /// 0 or 1.
    pub uv_set: f32,
    /// The `WRAP_` mode along u and v.
    pub wrap: [u32; 2],
    /// Its array: twice the size class, plus one for sRGB.
    pub array: u32,
    /// Whether magnified texels stay square.
    pub nearest: u32,
}

/// A row of the material table.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
#[allow(missing_docs, reason = "the fields are those of the scene's materials")]
pub struct MaterialRecord {
    pub base_color: [f32; 4],
    pub emissive: [f32; 3],
    pub cutoff: f32,
    /// A non-metal's, at normal incidence.
    pub reflectance: [f32; 3],
    pub metallic: f32,
    pub roughness: f32,
    pub normal_scale: f32,
    pub occlusion_strength: f32,
    pub specular: f32,
    pub sheen_color: [f32; 3],
    pub sheen_roughness: f32,
    pub absorption: [f32; 3],
    pub thickness: f32,
    pub transmission: f32,
    pub ior: f32,
    pub clearcoat: f32,
    pub clearcoat_roughness: f32,
    pub clearcoat_normal_scale: f32,
    pub anisotropy: f32,
    /// The cosine and sine of the rotation.
    pub anisotropy_direction: [f32; 2],
    pub iridescence: f32,
    pub iridescence_ior: f32,
    pub iridescence_thickness: [f32; 2],
    pub textures: [TextureRecord; TEXTURE_SLOTS as usize],
}

/// A punctual light, in render space.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct LightRecord {
    /// Or the direction towards it, if it is infinitely far.
    pub position: [f32; 3],
    /// Negative if it is infinitely far.
    pub inverse_range: f32,
    /// The irradiance at unit distance.
    pub color: [f32; 3],
    /// With `cone_offset`, takes the cosine of the angle from `direction` to the root of a spot's strength.
    pub cone_slope: f32,
    /// Where it shines.
    pub direction: [f32; 3],
    /// See `cone_slope`.
    pub cone_offset: f32,
    /// Its size, which softens its shadows and highlights.
    pub radius: f32,
    /// What lies this near it casts no shadow. Authors put lamps inside their bulbs and shades.
    pub clearance: f32,
    /// For alignment.
    pub unused: [f32; 2],
}

/// The built-in sky as it shows behind a scene, in linear display colours.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SkyRecord {
    /// Straight up.
    pub zenith: [f32; 3],
    /// The share of the sky that clouds cover.
    pub cloud_cover: f32,
    /// At the horizon. Haze has this colour too.
    pub horizon: [f32; 3],
    /// The depth from which there is haze, in render units.
    pub haze_start: f32,
    /// Straight down.
    pub ground: [f32; 3],
    /// The haze's optical depth in each render unit.
    pub haze_density: f32,
    /// What the sun adds round itself.
    pub glow: [f32; 3],
    /// For alignment.
    pub unused: f32,
}

/// The light on a scene.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct LightingRecord {
    /// What a white diffuse surface reflects, as coefficients of 1, y, z, x, xy, yz, 3z²-1, xz and x²-y² in its normal.
    pub irradiance: [[f32; 4]; 9],
    /// The unit direction towards the sun, and the tangent of its angular radius.
    pub sun_direction: [f32; 4],
    /// Irradiance on a surface that faces the sun.
    pub sun_color: [f32; 4],
    /// Rows from render space to the shadow map's u, v and depth.
    pub shadow_rows: [[f32; 4]; 3],
    /// Scale and offset from a pixel of the target to its place, from 0 to 1, in the whole picture.
    pub window: [f32; 4],
    /// The middle of the ground under the scene, and half the side of its shadow's map: zero if there is none.
    pub ground: [f32; 4],
    /// The whole of a final picture.
    pub picture: ViewRecord,
    /// What shows behind a world.
    pub sky: SkyRecord,
    /// The side of a texel of the shadow map, in render units.
    pub shadow_texel: f32,
    /// The width of a line in samples.
    pub line_width: f32,
    /// The length of a render unit in the scene.
    pub unit: f32,
    /// The target's height in samples.
    pub height: f32,
    /// How many of `lights` are in use.
    pub light_count: u32,
    /// Whether refracting surfaces are left out, to find what lies behind them.
    pub hides_glass: u32,
    /// Whether the background is the environment map.
    pub shows_environment: u32,
    /// For alignment.
    pub unused: u32,
    /// The punctual lights.
    pub lights: [LightRecord; MAX_LIGHTS as usize],
}

/// One view, for the shaders that make their own rays. The ray through (x, y), each from 0 to 1 over the target, runs
/// along `corner + x * across + y * down`, which has unit depth.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
#[allow(missing_docs, reason = "described above")]
pub struct ViewRecord {
    /// In render space.
    pub eye: [f32; 4],
    pub corner: [f32; 4],
    pub across: [f32; 4],
    pub down: [f32; 4],
}

/// What post-processing says about a tile.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Statistics {
    /// The share of the tile that shows geometry.
    pub coverage: f32,
    /// The share that shows back faces.
    pub back_faces: f32,
    /// The share that is very near the camera.
    pub near: f32,
    /// The share of the tile's cells whose colour differs visibly from the next cell's.
    pub detail: f32,
    /// The exposure that was applied, in stops.
    pub exposure: f32,
    /// The mean of the displayed luma, from 0 to 1.
    pub brightness: f32,
    /// Its standard deviation.
    pub contrast: f32,
    /// The geometric mean of the opaque surfaces' depth, in render units.
    pub depth: f32,
}

/// Push constants of post-processing's three shaders.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct PostProcessConstants {
    /// The linear colour of `BACKGROUND_COLOR`, or of the middle of the studio's sweep.
    pub background: [f32; 4],
    /// As in [`LightingRecord::window`], for output pixels.
    pub window: [f32; 4],
    /// Output pixels in each view.
    pub size: [u32; 2],
    /// The lowest and highest exposure, in stops. Equal for a fixed exposure.
    pub exposure_range: [f32; 2],
    /// The exposure that suits the lighting, whatever the view.
    pub exposure_base: f32,
    /// Surfaces nearer than this, in render units, count as very near.
    pub near: f32,
    /// The address of a [`SplatPixel`] for each output pixel, if the scene has splats.
    pub splats: u64,
}

/// The Gaussian splats in one pixel. Each colour is premultiplied sRGB and alpha, in sixteen bits a channel.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct SplatPixel {
    /// Those in front of the nearest mesh.
    pub front: [u32; 2],
    /// The rest.
    pub behind: [u32; 2],
    /// The mean depth of those in front: zero where they cover under half, and negative where they are mostly smears.
    pub depth: f32,
}

/// A triangle that gives light, in render space.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct EmitterRecord {
    /// Its first corner.
    pub corner: [f32; 3],
    /// The chance that it or an earlier one is chosen.
    pub cumulative: f32,
    /// The edge to its second corner.
    pub to_second: [f32; 3],
    /// The density with which its points are chosen, over area.
    pub density: f32,
    /// The edge to its third corner.
    pub to_third: [f32; 3],
    /// The luminance of its material's emissive factor. Multiple importance sampling takes the density to go with this,
    /// since a ray that hits the triangle cannot tell the true one.
    pub strength: f32,
    /// Its mean radiance.
    pub radiance: [f32; 3],
    /// For alignment.
    pub unused: f32,
}

/// What the path tracer and its denoiser need to know about a picture.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct PathRecord {
    /// The radiance of the fill that comes from all round.
    pub fill: [f32; 3],
    /// Surfaces nearer than about this, in render units, block it.
    pub fill_reach: f32,
    /// Where the film starts in the picture, in pixels.
    pub first_pixel: [u32; 2],
    /// The gain of dim light.
    pub lift_gain: f32,
    /// The level at which that gain has fallen to one.
    pub lift_limit: f32,
    /// Two to the power of the exposure.
    pub gain: f32,
    /// The samples that a pixel gets before it may stop.
    pub min_samples: u32,
    /// The punctual lights.
    pub lamp_count: u32,
    /// The emitting triangles.
    pub emitter_count: u32,
    /// The sum of their areas times their luminances.
    pub emitted_power: f32,
    /// Whether the environment is uneven enough to be sampled.
    pub samples_sky: u32,
    /// The bits that number one pixel's samples.
    pub sample_bits: u32,
    /// The light that a white unlit surface gives others.
    pub unlit_radiance: f32,
    /// The share of its light that a surface passes on to others.
    pub bounce_strength: f32,
    /// The same for its colour.
    pub bounce_saturation: f32,
    /// The share that is taken from light which has bounced very close by.
    pub contact: f32,
    /// The distance over which that fades.
    pub contact_reach: f32,
}

/// Push constants of the denoiser's three shaders.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct DenoiseConstants {
    /// As in [`TraceConstants`], or zero.
    pub depths: u64,
    /// The steps that have been taken.
    pub step: u32,
    /// The near plane in render units.
    pub near: f32,
}

/// One instance, for rays.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct InstanceRecord {
    /// Rows, from render space.
    pub mesh_from_render: [[f32; 4]; 3],
    /// Rows of the inverse's linear part.
    pub render_from_mesh: [[f32; 4]; 3],
    /// The root of its mesh's BVH, or all ones if cameras do not see it.
    pub root: u32,
    /// Its row in the material table.
    pub material: u32,
    /// `FEATURE_` bits.
    pub features: u32,
    /// A bit for each texture slot in use.
    pub textures: u32,
}

/// Push constants of the ray caster: the addresses of the scene's tables, and the size of a view.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
#[allow(missing_docs, reason = "the fields are named after the scene's tables")]
pub struct TraceConstants {
    pub top_nodes: u64,
    pub top_items: u64,
    pub instances: u64,
    pub nodes: u64,
    /// For each item of the bottom level, its three corners. The first one's fourth word is the item.
    pub triangles: u64,
    pub indices: u64,
    pub positions: u64,
    pub normals: u64,
    pub tangents: u64,
    pub uvs: u64,
    pub colors: u64,
    pub materials: u64,
    /// A float for each sample, as the rasteriser would write it. Written only if the scene has lines or points.
    pub depths: u64,
    pub size: [u32; 2],
    /// The near plane in render units.
    pub near: f32,
    /// Zero if the top level has no node.
    pub has_geometry: u32,
    /// The path tracer's samples so far.
    pub sample_index: u32,
    /// For alignment.
    pub unused: u32,
}

/// A parallelogram on the screen, in pixels from the top left.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Quad {
    /// The left, top, right and bottom of what it shows of the atlas.
    pub texels: [f32; 4],
    /// Multiplies that. sRGB, with straight alpha.
    pub color: [f32; 4],
    /// Its top left.
    pub corner: [f32; 2],
    /// Its top edge.
    pub across: [f32; 2],
    /// Its left edge.
    pub down: [f32; 2],
    /// For alignment.
    pub unused: [f32; 2],
}

/// Push constants of the shaders that put a frame on the screen.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct ScreenConstants {
    /// The screen's, in pixels.
    pub size: [f32; 2],
    /// The size of each eye's picture.
    pub drawn: [f32; 2],
    /// The gain of the unsharp mask.
    pub sharpness: f32,
}

/// Push constants of the far layer.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct FarConstants {
    /// Its eye is relative to the panorama's centre, in radii.
    pub view: ViewRecord,
    /// Pixels in a unit at unit depth.
    pub focal: f32,
    /// The panorama's, in render units.
    pub radius: f32,
    /// The near plane in render units.
    pub near: f32,
    /// The view's layer of the target.
    pub layer: u32,
}

impl Statistics {
    /// Cells along a side of the grid on which they are taken.
    pub const GRID: u32 = crate::constants::STATISTICS_GRID;
}
