//! The facts about a model that its tensors' shapes do not give, from its JSON files.

use bytemuck::{Pod, Zeroable};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::source::{CONFIG, PREPROCESSOR, Source};
use crate::error::{Error, Result};

/// A config.json of one of the three supported layouts.
pub enum Config {
    Siglip(SiglipConfig),
    Transformers(TowerConfig),
    Timm(TimmConfig),
}

#[derive(Deserialize)]
pub struct SiglipConfig {
    #[serde(default)]
    pub vision_config: TowerConfig,
    #[serde(default)]
    pub text_config: TowerConfig,
}

/// transformers leaves out values that equal its defaults, which differ between SigLIP and ViT.
#[derive(Default, Deserialize)]
pub struct TowerConfig {
    pub num_attention_heads: Option<usize>,
    pub num_hidden_layers: Option<usize>,
    pub layer_norm_eps: Option<f32>,
    pub hidden_act: Option<String>,
}

#[derive(Deserialize)]
pub struct TimmConfig {
    pub architecture: String,
    pub global_pool: Option<String>,
    #[serde(default)]
    pub pretrained_cfg: Normalisation,
}

/// A model sees `(level / 255 - mean) / deviation` for each colour channel.
#[derive(Clone, Copy, Deserialize)]
#[serde(default)]
pub struct Normalisation {
    #[serde(alias = "image_mean")]
    pub mean: [f32; 3],
    #[serde(rename = "std", alias = "image_std")]
    pub deviation: [f32; 3],
}

impl Default for Normalisation {
    fn default() -> Self {
        Self { mean: [0.5; 3], deviation: [0.5; 3] }
    }
}

impl Normalisation {
    /// From a transformers folder. Without the file, both supported layouts use the default.
    pub fn read(source: &Source) -> Result<Self> {
        if source.has(PREPROCESSOR) { read_json(source, PREPROCESSOR) } else { Ok(Self::default()) }
    }

    /// The same map as `level * scale + offset`.
    pub fn pixel_transform(&self) -> PixelTransform {
        PixelTransform {
            scale: self.deviation.map(|deviation| 1.0 / (255.0 * deviation)),
            offset: [0, 1, 2].map(|channel| -self.mean[channel] / self.deviation[channel]),
        }
    }
}

/// `level * scale + offset` for each colour channel. kernels/patches.cu reads it as six floats.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct PixelTransform {
    pub scale: [f32; 3],
    pub offset: [f32; 3],
}

impl Config {
    pub fn read(source: &Source) -> Result<Self> {
        let unsupported = |cause| Err(Error::Unsupported { path: source.path.clone(), cause });
        if !source.has(CONFIG) {
            return unsupported(format!("it has no {CONFIG}"));
        }
        let json: Value = read_json(source, CONFIG)?;
        let config = match (json["model_type"].as_str(), json["architecture"].as_str()) {
            (Some("siglip"), _) => SiglipConfig::deserialize(&json).map(Self::Siglip),
            (Some("vit"), _) => TowerConfig::deserialize(&json).map(Self::Transformers),
            (_, Some(name)) if name.starts_with("vit_") => TimmConfig::deserialize(&json).map(Self::Timm),
            (Some(name), _) | (_, Some(name)) => return unsupported(format!("its architecture is {name:?}")),
            (None, None) => return unsupported(format!("its {CONFIG} names no architecture")),
        };
        config.map_err(|error| source.damaged(CONFIG, error))
    }
}

fn read_json<T: DeserializeOwned>(source: &Source, name: &str) -> Result<T> {
    serde_json::from_slice(&source.read(name)?).map_err(|error| source.damaged(name, error))
}
