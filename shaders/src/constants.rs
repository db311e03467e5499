//! Numbers that Rust and the shaders must agree on. The build script hands them to GLSL as `constants.glsl`.

macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: u32 = $value;)*
        /// Every constant, by name.
        pub const ALL: &[(&str, u32)] = &[$((stringify!($name), $name)),*];
    };
}

constants! {
    /// Cells along a side of the grid on which a view is metered and its statistics are taken.
    STATISTICS_GRID = 56;

    /// Textures in a material, in the order of the scene's slots.
    TEXTURE_SLOTS = 17;
    /// The first of them are glTF's core five. The rasteriser binds the rest only for materials that use any.
    CORE_SLOTS = 5;
    /// The slot of colour and alpha.
    SLOT_BASE_COLOR = 0;
    /// The slot of roughness and metalness, or of specular colour and glossiness.
    SLOT_METALLIC_ROUGHNESS = 1;
    /// The slot of the normal map.
    SLOT_NORMAL = 2;
    /// The slot of baked occlusion.
    SLOT_OCCLUSION = 3;
    /// The slot of emitted colour.
    SLOT_EMISSIVE = 4;
    /// The slot of a non-metal's reflection.
    SLOT_SPECULAR = 5;
    /// The slot of that reflection's colour.
    SLOT_SPECULAR_COLOR = 6;
    /// The slot of the clear coat.
    SLOT_CLEARCOAT = 7;
    /// The slot of its roughness.
    SLOT_CLEARCOAT_ROUGHNESS = 8;
    /// The slot of its normal map.
    SLOT_CLEARCOAT_NORMAL = 9;
    /// The slot of the sheen.
    SLOT_SHEEN_COLOR = 10;
    /// The slot of its roughness.
    SLOT_SHEEN_ROUGHNESS = 11;
    /// The slot of transmission.
    SLOT_TRANSMISSION = 12;
    /// The slot of the volume's thickness.
    SLOT_THICKNESS = 13;
    /// The slot of the thin film.
    SLOT_IRIDESCENCE = 14;
    /// The slot of its thickness.
    SLOT_IRIDESCENCE_THICKNESS = 15;
    /// The slot of the direction of brushing.
    SLOT_ANISOTROPY = 16;

    /// The mesh has vertex colours.
    FEATURE_VERTEX_COLOR = 1 << 0;
    /// The base colour is shown as it is.
    FEATURE_UNLIT = 1 << 1;
    /// The specular-glossiness model.
    FEATURE_SPECULAR_GLOSSINESS = 1 << 2;
    /// Fragments with alpha under the material's cutoff are dropped.
    FEATURE_CUTOUT = 1 << 3;
    /// Alpha is coverage.
    FEATURE_ALPHA_BLEND = 1 << 4;
    /// Back faces are drawn.
    FEATURE_DOUBLE_SIDED = 1 << 5;
    /// The mesh is a cloud of points.
    FEATURE_POINTS = 1 << 6;
    /// The mesh is made of lines.
    FEATURE_LINES = 1 << 7;
    /// The material needs a tangent frame.
    FEATURE_TANGENTS = 1 << 8;
    /// It has a clear coat.
    FEATURE_CLEARCOAT = 1 << 9;
    /// It has a sheen.
    FEATURE_SHEEN = 1 << 10;
    /// It has a thin film.
    FEATURE_IRIDESCENCE = 1 << 11;
    /// It is brushed.
    FEATURE_ANISOTROPY = 1 << 12;
    /// Light passes through it.
    FEATURE_TRANSMISSION = 1 << 13;
    /// That light is bent, blurred or tinted, which blending cannot show.
    FEATURE_REFRACTS = 1 << 14;
    /// The pipeline writes only depth.
    FEATURE_DEPTH_ONLY = 1 << 15;
    /// The pipeline blends.
    FEATURE_BLEND_STAGE = 1 << 16;
    /// A final picture: light from the light map, and refraction.
    FEATURE_FINAL = 1 << 17;
    /// There is a sun.
    FEATURE_SUN = 1 << 18;
    /// There are punctual lights.
    FEATURE_LIGHTS = 1 << 19;
    /// The environment is a map, whose small bright lamps nine harmonics cannot hold.
    FEATURE_MAP = 1 << 20;
        /// The surface is nowhere solid, so its light is in the light map's second layer.
    FEATURE_SEE_THROUGH = 1 << 21;
    /// The instance stops no light: it is a sky, or an outline's hull.
    FEATURE_NO_SHADOW = 1 << 22;

    /// The most that a point may be wide, in widths of a line.
    MAX_POINT_LINES = 9;
    /// Punctual lights in a tile or a frame. Each costs every pixel.
    MAX_LIGHTS = 64;
    /// Lamps that a final picture shades in full. The others are part of the light map's diffuse light.
    KEY_LAMPS = 3;
    /// Lamps that are compared for one shadow ray.
    LAMP_CANDIDATES = 16;
    /// Surfaces that light may bounce off diffusely before it reaches the one that is seen.
    DIFFUSE_BOUNCES = 4;

    /// The layers of the path tracer's film. The first ones hold sums over a pixel's samples. This one has the sun's
    /// direct light, and the square of its luminance on a white surface.
    FILM_SUN = 0;
    /// The same for all other light.
    FILM_REST = 1;
    /// The surfaces' colour, and coverage.
    FILM_ALBEDO = 2;
    /// The shading normal, and the inverse of the depth.
    FILM_GUIDE = 3;
    /// Light that needs no denoising, and the number of samples.
    FILM_GLOW = 4;
    /// Unlit colour, and the number of samples that have a depth.
    FILM_UNLIT = 5;
    /// The first of two pairs between which the denoiser passes the two kinds of light.
    FILM_SCRATCH = 6;
    /// Their number.
    FILM_LAYERS = 10;
    /// Rows of the grid on which paths sample the environment. It has twice as many columns.
    SKY_ROWS = 64;

    /// Texture arrays: seven sizes, each in linear and in sRGB.
    TEXTURE_CLASSES = 14;
    /// Coordinates repeat.
    WRAP_REPEAT = 0;
    /// Coordinates stop at the edge.
    WRAP_CLAMP = 1;
    /// Coordinates repeat, mirrored.
    WRAP_MIRROR = 2;
    /// Bytes from one material to the next: a multiple of every device's alignment for uniform buffers.
    MATERIAL_STRIDE = 1024;
    /// Levels of the prefiltered environment, at even steps of roughness.
    ROUGHNESS_LEVELS = 6;
    /// The side of the reflectance table.
    TABLE_SIZE = 32;
    /// Added to a triangle's number where it is stored among floats, so that no device flushes it to zero.
    TRIANGLE_BIAS = 1 << 23;
    /// Entries in a ray's stack, for both levels of the BVH.
    TRACE_STACK = 100;

    /// A gradient of sky over a hazy ground.
    BACKGROUND_SKY = 0;
    /// A soft grey sweep.
    BACKGROUND_STUDIO = 1;
    /// The environment map, exposed and tone-mapped with the scene.
    BACKGROUND_MAP = 2;
    /// One colour.
    BACKGROUND_COLOR = 3;
    /// Straight alpha.
    BACKGROUND_TRANSPARENT = 4;
    /// Khronos PBR Neutral.
    TONEMAP_NEUTRAL = 0;
    /// Stephen Hill's fit of ACES.
    TONEMAP_ACES = 1;

    /// The side of a panorama's tile.
    FAR_TILE = 256;
    /// Tiles along a face of a panorama, at its finest level.
    FAR_PAGES = 32;
    /// Steps of nearness by which a panorama is brought forward, which covers their rounding on a slope.
    FAR_BIAS = 2;

    /// The side of a workgroup in the shaders that run once for each pixel.
    GROUP_SIDE = 8;
}
