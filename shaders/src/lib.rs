//! Belvedere's shaders as SPIR-V, and the structs that they share with Rust.
//!
//! Shading happens in *render space*: the scene's axes, with the scene's origin at zero and the subject's radius as the
//! unit. That makes every shader indifferent to a scene's scale and position.

pub mod constants;
mod records;

pub use records::*;

/// A compiled shader. Its entry point is `main`.
#[derive(Clone, Copy, Debug)]
pub struct Shader {
    /// The source file's name.
    pub name: &'static str,
    /// Little-endian SPIR-V, not aligned.
    pub code: &'static [u8],
}

macro_rules! shaders {
    ($($(#[$doc:meta])* $name:ident = $file:literal;)*) => {
        $($(#[$doc])*
        pub const $name: Shader =
            Shader { name: $file, code: include_bytes!(concat!(env!("OUT_DIR"), "/", $file, ".spv")) };)*
        /// Every shader.
        pub const ALL: &[Shader] = &[$($name),*];
    };
}

shaders! {
    /// Places a mesh in a view's layer.
    RASTER_VERTEX = "raster.vert";
    /// Shades a rasterised fragment.
    RASTER_FRAGMENT = "raster.frag";
    /// Casts and shades one ray for each pixel.
    TRACE = "trace.comp";
    /// Adds one path for each pixel to the film.
    PATH = "path.comp";
    /// The same with ray queries.
    PATH_QUERY = "path_query.comp";
    /// Divides the film's light by its albedo, and estimates its variance.
    DEMODULATE = "demodulate.comp";
    /// One step of the denoiser.
    DENOISE = "denoise.comp";
    /// Turns the denoised film into what a back end draws.
    DEVELOP = "develop.comp";
    /// Keeps what lies behind glass.
    REFRACTION = "refraction.comp";
    /// Chooses each view's exposure.
    METER = "meter.comp";
    /// Writes tone-mapped pixels.
    RESOLVE = "resolve.comp";
    /// Writes each view's statistics.
    STATISTICS = "statistics.comp";
    /// Places quads on the screen.
    QUAD_VERTEX = "quad.vert";
    /// Stretches and sharpens a frame.
    UPSCALE = "upscale.frag";
    /// Shades the quads of an overlay.
    OVERLAY = "overlay.frag";
    /// Covers a view's layer.
    FAR_VERTEX = "far.vert";
    /// Reprojects a panorama.
    FAR_FRAGMENT = "far.frag";
}
