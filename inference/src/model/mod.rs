//! Opens a model's files. Large tensors stay on disk until a back end packs them.

mod architecture;
mod checkpoint;
mod config;
mod pytorch;
mod source;
mod tensor_names;

pub use architecture::{
    AttentionPool, Block, Encoder, Gelu, ImageTower, Linear, MERGES, Mlp, Model, Norm, Patches, Scoring, Shape,
    TextTower, merging_blocks,
};
pub use checkpoint::Bytes;
pub use config::{Config, PixelTransform};
pub use source::{CONFIG, PREPROCESSOR, Source, TOKENIZER, WEIGHTS};

use self::config::Normalisation;
use crate::error::Result;

impl Model {
    pub fn open(source: &Source) -> Result<Self> {
        if source.memory.is_none() && !source.path.is_dir() {
            return pytorch::open(&source.path);
        }
        let config = Config::read(source)?;
        let file = source.weights()?;
        match config {
            Config::Siglip(config) => tensor_names::siglip(&file, &config, Normalisation::read(source)?),
            Config::Transformers(config) => tensor_names::transformers(&file, &config, Normalisation::read(source)?),
            Config::Timm(config) => tensor_names::timm(&file, &config),
        }
    }
}
