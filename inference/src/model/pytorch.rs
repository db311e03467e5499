//! PanoTree's scorer as it is published: a timm training checkpoint. Its pickle is parsed and never run.

use std::path::Path;
use std::sync::Arc;

use pytorch_reader::{DType, PytorchReader};
use safetensors::Dtype;
use safetensors::tensor::TensorView;

use super::architecture::Model;
use super::checkpoint::Checkpoint;
use super::config::{Normalisation, TimmConfig};
use super::tensor_names;
use crate::error::{Error, Result, one_line};

/// The statistics of the pictures that PanoTree's scorer was trained on. The checkpoint does not record them.
const PANOTREE: Normalisation = Normalisation { mean: [0.311, 0.321, 0.342], deviation: [0.076, 0.079, 0.096] };

pub fn open(path: &Path) -> Result<Model> {
    let unsupported = |cause: String| Error::Unsupported { path: path.into(), cause };
    let reader = PytorchReader::with_top_level_key(path, "state_dict").or_else(|_| PytorchReader::new(path));
    let reader = reader.map_err(|error| {
        let cause = one_line(error);
        unsupported(format!("it is not a whole PyTorch checkpoint; a Git LFS pointer needs `git lfs pull` ({cause})"))
    })?;

    let mut tensors = Vec::new();
    for (name, tensor) in reader.tensors() {
        let dtype = match tensor.dtype() {
            DType::F32 => Dtype::F32,
            DType::F16 => Dtype::F16,
            DType::BF16 => Dtype::BF16,
            _ => continue,
        };
        let bytes = tensor.read().map_err(|error| Error::damaged(path, error))?;
        // Training on several GPUs adds this prefix.
        tensors.push((name.trim_start_matches("module."), dtype, tensor.shape(), bytes));
    }

    let views = tensors
        .iter()
        .map(|(name, dtype, shape, bytes)| TensorView::new(*dtype, shape.to_vec(), bytes).map(|view| (*name, view)));
    let converted =
        views.collect::<std::result::Result<Vec<_>, _>>().and_then(|views| safetensors::serialize(views, None));
    let converted = converted.map_err(|error| Error::damaged(path, error))?;
    let file = Checkpoint::in_memory(path, Arc::new(converted))?;

    // The name only vouches for a plain ViT. Its sizes come from the tensors.
    let config =
        TimmConfig { architecture: "vit_base_patch16_224".into(), global_pool: None, pretrained_cfg: PANOTREE };
    tensor_names::timm(&file, &config)
}
