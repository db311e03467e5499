//! Numbers that Rust and the shaders must agree on. The build script hands them to GLSL as `constants.glsl`.

macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: u32 = $value;)*
        /// Every constant, by name.
        pub const ALL: &[(&str, u32)] = &[$((stringify!($name), $name)),*];
    };
}

constants! {
    /// Textures in a material. Feature bit `i` says that slot `i` is in use.
    TEXTURE_SLOTS = 5;
    /// The slot of colour and alpha.
    SLOT_BASE_COLOR = 0;
    /// The slot of roughness and metalness, or of specular colour and glossiness.
    SLOT_FINISH = 1;
    /// The slot of the normal map.
    SLOT_NORMAL = 2;
    /// The slot of baked occlusion.
    SLOT_OCCLUSION = 3;
    /// The slot of emitted colour.
    SLOT_EMISSIVE = 4;

    /// The mesh has vertex colours.
    FEATURE_VERTEX_COLOR = 1 << 5;
    /// The base colour is shown as it is.
    FEATURE_UNLIT = 1 << 6;
    /// The specular-glossiness model.
    FEATURE_SPECULAR_GLOSSINESS = 1 << 7;
    /// Fragments with alpha under the material's cutoff are dropped.
    FEATURE_CUTOUT = 1 << 8;
    /// Alpha is coverage.
    FEATURE_BLEND = 1 << 9;
    /// Back faces are drawn.
    FEATURE_DOUBLE_SIDED = 1 << 10;
    /// Only depth is written.
    FEATURE_DEPTH_ONLY = 1 << 11;
    /// A final picture: soft shadows in two cascades, and ambient occlusion.
    FEATURE_FINAL = 1 << 12;
    /// The mesh is a cloud of points.
    FEATURE_POINTS = 1 << 13;
    /// The mesh is made of lines.
    FEATURE_LINES = 1 << 14;

    /// Texture arrays: seven sizes, each in linear and in sRGB.
    TEXTURE_CLASSES = 14;
    /// Coordinates repeat.
    WRAP_REPEAT = 0;
    /// Coordinates stop at the edge.
    WRAP_CLAMP = 1;
    /// Coordinates repeat, mirrored.
    WRAP_MIRROR = 2;
    /// Bytes from one material to the next: a multiple of every device's alignment for uniform buffers.
    MATERIAL_STRIDE = 512;
    /// Levels of the prefiltered environment, at even steps of roughness.
    ROUGHNESS_LEVELS = 6;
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

    /// The side of a workgroup in the shaders that run once for each pixel.
    GROUP_SIDE = 8;
}
