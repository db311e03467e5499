//! The default prompts. After editing them, store their vectors again:
//!
//! ```sh
//! cargo run -p belvedere-inference --example store_prompts
//! ```

/// Descriptions of good and of bad views.
pub struct PromptSet {
    pub wanted: &'static [&'static str],
    pub unwanted: &'static [&'static str],
}

pub const WORLD: PromptSet = PromptSet {
    wanted: &[
        "a beautiful well composed screenshot of a 3d scene",
        "a stunning wide view of a detailed game environment",
        "a promotional render of an inviting place full of interesting things",
        "an establishing shot of a video game level",
    ],
    unwanted: &[
        "a blank wall",
        "a close up of a flat texture",
        "an empty image with nothing in it",
        "a glitch with the camera clipping through geometry",
        "a view blocked by an object",
        "the floor",
        "the ceiling",
    ],
};

pub const OBJECT: PromptSet = PromptSet {
    wanted: &["a product photo, three-quarter front view", "seen from the front, facing the camera"],
    unwanted: &["seen from behind", "the back side, rear view", "the underside"],
};

/// The slope of the logistic that turns a difference of cosines into a score. It changes no ranking. SigLIP's own
/// slope, about 117, would press most views against 0 or 1.
pub const SHARPNESS: f32 = 30.0;

/// The same slope for the prompts to avoid, where they are taken from the ranking head.
pub const AVOIDANCE: f32 = 15.0;
