//! What lights a scene and what shows behind it, worked out on the host.

pub mod backdrop;
pub mod blur;
pub mod color;
pub mod daylight;
pub mod environment;
pub mod lights;
pub mod look;
pub mod panorama;
pub mod prefilter;
pub mod sequence;
pub mod sun;
