//! The heads that ship with the default model. training/README.md has the recipe that remakes them.

use std::sync::LazyLock;

use safetensors::SafeTensors;

use crate::math::dot;

/// A tensor for each head, of its weights and then its bias, and the fingerprint of the model.
const FILE: &[u8] = include_bytes!("shipped.safetensors");

/// A linear function of a unit embedding.
#[derive(Debug)]
pub struct LinearHead {
    pub(crate) weights: Vec<f32>,
    pub(crate) bias: f32,
}

impl LinearHead {
    /// Its verdict on an `embedding`.
    pub fn log_odds(&self, embedding: &[f32]) -> f64 {
        f64::from(dot(&self.weights, embedding) + self.bias)
    }
}

/// What was fitted to the default model's embeddings. All but the first take views of a whole scene from outside.
#[derive(Debug)]
pub struct ShippedHeads {
    /// Whether a view of a world is a good picture of it. This is the default score.
    pub ranking: LinearHead,
    /// Whether the scene is a place, and not a thing.
    pub place: LinearHead,
    /// Whether it stands upright.
    pub upright: LinearHead,
    /// Whether the side in view is its front.
    pub front: LinearHead,
    /// Whether the side opposite to that is.
    pub rear: LinearHead,
    fingerprint: u64,
}

impl ShippedHeads {
    /// Those for the model with this `fingerprint`, if it is the default one.
    pub(crate) fn for_model(fingerprint: u64) -> Option<&'static Self> {
        static HEADS: LazyLock<ShippedHeads> = LazyLock::new(|| ShippedHeads::parse().expect("the file is ours"));
        (HEADS.fingerprint == fingerprint).then_some(&HEADS)
    }

    fn parse() -> Option<Self> {
        let file = SafeTensors::deserialize(FILE).ok()?;
        let head = |name| {
            let mut weights: Vec<f32> = bytemuck::pod_collect_to_vec(file.tensor(name).ok()?.data());
            Some(LinearHead { bias: weights.pop()?, weights })
        };
        let (_, header) = SafeTensors::read_metadata(FILE).ok()?;
        Some(Self {
            ranking: head("ranking")?,
            place: head("place")?,
            upright: head("upright")?,
            front: head("front")?,
            rear: head("rear")?,
            fingerprint: u64::from_str_radix(header.metadata().as_ref()?.get("fingerprint")?, 16).ok()?,
        })
    }
}
