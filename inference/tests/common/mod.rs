//! Inputs and comparisons that the tests share.
#![allow(dead_code, reason = "each test program uses its own part")]

use std::path::Path;

use belvedere_inference::ModelFiles;
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

pub const TIMM_VIT: &str = "timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k";

pub fn locate(model: &(impl AsRef<Path> + ?Sized)) -> ModelFiles {
    ModelFiles::locate(model.as_ref().to_str().unwrap(), &mut |_| {}).unwrap()
}

/// One of the three pictures that data/make_references.py draws. Alpha is noise, since it must be ignored.
fn pattern(index: u32, x: i32, y: i32) -> [u8; 4] {
    let square = (x / 28 + y / 16) % 2;
    let radius = (x - 90).pow(2) + (y - 130).pow(2);
    let [red, green, blue] = match index {
        0 => [x, y, 255 - (x + y) / 2],
        1 => [40 + 200 * square, 200 - 150 * square, y],
        _ => [radius / 16, radius / 64, x ^ y],
    };
    [red, green, blue, x * y].map(|level| level as u8)
}

/// The three reference pictures as tiles.
pub fn tiles() -> Vec<u8> {
    (0..3).flat_map(|index| (0..224 * 224).flat_map(move |i| pattern(index, i % 224, i / 224))).collect()
}

pub fn reference(name: &str) -> Vec<f32> {
    let file = SafeTensors::deserialize(include_bytes!("../data/references.safetensors")).unwrap();
    bytemuck::pod_collect_to_vec(file.tensor(name).unwrap().data())
}

pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// Requires unit rows whose cosine with the expected unit rows is at least `min_cosine`.
#[track_caller]
pub fn assert_aligned(actual: &[f32], expected: &[f32], dimension: usize, min_cosine: f32) {
    assert_eq!(actual.len(), expected.len());
    for (row, (actual, expected)) in actual.chunks(dimension).zip(expected.chunks(dimension)).enumerate() {
        let cosine = dot(actual, expected);
        println!("row {row}: cosine {cosine:.7}");
        assert!((dot(actual, actual) - 1.0).abs() < 1e-4 && cosine >= min_cosine, "row {row}: cosine {cosine}");
    }
}

#[track_caller]
pub fn assert_close(actual: &[f32], expected: &[f32], tolerance: f32) {
    let close = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(close && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}

/// A tensor's name, shape and values.
pub type Tensors = std::collections::BTreeMap<String, (Vec<usize>, Vec<f32>)>;

pub fn read_tensors(folder: &Path) -> Tensors {
    let bytes = std::fs::read(folder.join("model.safetensors")).unwrap();
    let entry = |(name, view): (&str, TensorView)| {
        (name.to_owned(), (view.shape().to_vec(), bytemuck::pod_collect_to_vec(view.data())))
    };
    SafeTensors::deserialize(&bytes).unwrap().iter().map(entry).collect()
}

/// A new model folder.
pub fn write_model(config: &str, tensors: &Tensors, dtype: Dtype) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    let encode = |values: &[f32]| -> Vec<u8> {
        match dtype {
            Dtype::F16 => values.iter().flat_map(|v| half::f16::from_f32(*v).to_le_bytes()).collect(),
            Dtype::BF16 => values.iter().flat_map(|v| half::bf16::from_f32(*v).to_le_bytes()).collect(),
            _ => bytemuck::cast_slice(values).to_vec(),
        }
    };
    let encoded: Vec<_> = tensors.iter().map(|(name, (shape, values))| (name, shape, encode(values))).collect();
    let views =
        encoded.iter().map(|(name, shape, bytes)| (name, TensorView::new(dtype, shape.to_vec(), bytes).unwrap()));
    safetensors::serialize_to_file(views, None, &folder.path().join("model.safetensors")).unwrap();
    std::fs::write(folder.path().join("config.json"), config).unwrap();
    folder
}
