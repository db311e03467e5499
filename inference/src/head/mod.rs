//! A linear probe: a head that users train on a model's embeddings of their own pictures, and its file format.

mod fit;
mod shipped;

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::error::{Error, Result, one_line};
use crate::hub::ModelFiles;

pub use fit::Accuracy;
pub use shipped::{LinearHead, ShippedHeads};

const KIND: &str = "belvedere-head";
/// Far above any real head, and far below a model that was named by mistake.
const MAX_FILE_BYTES: u64 = 1 << 20;

/// Scores a unit embedding by the logistic of `weights · embedding + bias`.
#[derive(Clone, Debug, PartialEq)]
pub struct Head {
    pub(crate) weights: Vec<f32>,
    pub(crate) bias: f32,
    /// The name and the fingerprint of the model whose embeddings it was fitted to.
    pub(crate) model: String,
    pub(crate) fingerprint: u64,
}

impl Head {
    /// The version of the file that this build writes and reads.
    pub const FORMAT: u32 = 1;
    /// The minimum number of examples of each class that [`Head::fit`] takes.
    pub const MIN_EXAMPLES: usize = fit::FOLDS;

    /// Fits a head to the unit embeddings that `model` gave for good and for bad pictures.
    ///
    /// # Panics
    /// If either class has fewer than [`Head::MIN_EXAMPLES`].
    pub fn fit(model: &ModelFiles, good: &[Vec<f32>], bad: &[Vec<f32>]) -> Result<(Self, Accuracy)> {
        assert!(good.len().min(bad.len()) >= Self::MIN_EXAMPLES, "too few examples to hold any out");
        let (fit::LinearClassifier { weights, bias }, accuracy) = fit::fit(good, bad);
        Ok((Self { weights, bias, model: model.name().into(), fingerprint: model.fingerprint()? }, accuracy))
    }

    /// Its weights, and then its bias.
    pub fn parameters(&self) -> Vec<f32> {
        [&self.weights[..], &[self.bias]].concat()
    }

    /// The content of its safetensors file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let bias = [self.bias];
        let views = [("weight", &self.weights[..]), ("bias", &bias[..])].map(|(name, values)| {
            let view = TensorView::new(Dtype::F32, vec![values.len()], bytemuck::cast_slice(values));
            (name, view.expect("the shape is its length"))
        });
        let entries = [
            ("kind", KIND.into()),
            ("format", Self::FORMAT.to_string()),
            ("model", self.model.clone()),
            ("fingerprint", format!("{:016x}", self.fingerprint)),
        ];
        let metadata = HashMap::from(entries.map(|(key, value)| (key.to_owned(), value)));
        safetensors::serialize(views, Some(metadata)).expect("the tensors are well formed")
    }

    /// Reads a file that [`Head::to_bytes`] filled.
    pub fn read(path: &Path) -> Result<Self> {
        let bad = |cause: String| Error::BadHead { path: path.into(), cause };
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path).and_then(|file| file.take(MAX_FILE_BYTES).read_to_end(&mut bytes));
        read.map_err(|error| bad(one_line(error)))?;

        let not_a_head = || bad("it is not a head, or not a whole one".into());
        let metadata = SafeTensors::read_metadata(&bytes).ok().and_then(|(_, header)| header.metadata().clone());
        let metadata = metadata.filter(|entries| entries.get("kind").is_some_and(|kind| kind == KIND));
        let metadata = metadata.ok_or_else(not_a_head)?;
        let format = metadata.get("format").ok_or_else(not_a_head)?;
        if *format != Self::FORMAT.to_string() {
            return Err(bad(format!("it has format {format}, and this version reads {}", Self::FORMAT)));
        }

        let parse = || {
            let file = SafeTensors::deserialize(&bytes).ok()?;
            let tensor = |name| {
                let view = file.tensor(name).ok().filter(|view| view.dtype() == Dtype::F32)?;
                Some(bytemuck::pod_collect_to_vec::<u8, f32>(view.data())).filter(|v| v.iter().all(|x| x.is_finite()))
            };
            Some(Self {
                weights: tensor("weight")?,
                bias: *tensor("bias")?.first()?,
                model: metadata.get("model")?.clone(),
                fingerprint: u64::from_str_radix(metadata.get("fingerprint")?, 16).ok()?,
            })
        };
        parse().ok_or_else(not_a_head)
    }
}
