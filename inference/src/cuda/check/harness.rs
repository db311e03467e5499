//! Runs each kernel on pseudo-random inputs, and measures its error against the reference.

use half::f16;

use super::reference::{self, Merged};
use crate::cuda::driver::{Buffer, Gpu};
use crate::cuda::ops::{
    self, Epilogue, Features, Format, Gemm, GemmConfig, HalfMatrix, KernelConfig, Kernels, Module, Queries, Sequence,
    StridedRows, to_f16,
};
use crate::error::Result;
use crate::model::{self, PixelTransform};
use crate::readout::Readout;

/// Odd, so that the last block of a launch is only partly used.
const TILES: usize = 3;

/// Numbers within ±`amplitude` that f16 holds exactly.
fn noise(seed: u64, count: usize, amplitude: f32) -> Vec<f32> {
    let value = |index: u64| {
        let mixed = (index + (seed << 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        f16::from_f32(((mixed >> 40) as f32 / (1 << 23) as f32 - 1.0) * amplitude).to_f32()
    };
    (0..count as u64).map(value).collect()
}

/// The value of an E4M3 byte.
fn from_fp8(byte: u8) -> f32 {
    let exponent = i32::from(byte >> 3 & 15);
    let mantissa = f32::from(byte & 7) / 8.0;
    let magnitude = match exponent {
        _ if byte & 0x7f == 0x7f => f32::NAN,
        0 => mantissa * 2_f32.powi(-6),
        _ => (1.0 + mantissa) * 2_f32.powi(exponent - 7),
    };
    if byte < 0x80 { magnitude } else { -magnitude }
}

/// The largest error, as a share of the largest value.
fn relative_error(found: &[f32], expected: &[f32]) -> f32 {
    let errors = found.iter().zip(expected).map(|(a, b)| if a.is_finite() { (a - b).abs() } else { f32::INFINITY });
    errors.fold(0.0, f32::max) / expected.iter().fold(0.0, |max, value| value.abs().max(max))
}

/// Each public method checks one kernel, and gives its relative error.
pub struct Harness<'a> {
    gpu: &'a Gpu,
    module: &'a Module,
    kernels: Kernels<'a>,
    config: KernelConfig,
}

impl<'a> Harness<'a> {
    pub fn new(gpu: &'a Gpu, module: &'a Module) -> Self {
        Self { gpu, module, kernels: module.on(gpu), config: module.config }
    }

    fn upload_f16(&self, values: &[f32]) -> Result<Buffer> {
        self.gpu.upload(&to_f16(values)?)
    }

    /// Room for `count` values, each of which is NaN in either format.
    fn nan_buffer(&self, count: usize) -> Result<Buffer> {
        self.gpu.upload(&vec![u16::MAX; count])
    }

    fn read(&self, buffer: &Buffer, format: Format, count: usize) -> Result<Vec<f32>> {
        self.gpu.synchronise("run a kernel")?;
        Ok(match format {
            Format::F16 => self.gpu.read(buffer.handle, count)?.into_iter().map(f16::to_f32).collect(),
            Format::Fp8 => self.gpu.read(buffer.handle, count)?.into_iter().map(from_fp8).collect(),
        })
    }

    fn compare(&self, buffer: &Buffer, format: Format, expected: &[f32]) -> Result<f32> {
        Ok(relative_error(&self.read(buffer, format, expected.len())?, expected))
    }

    /// How many patches each token of every tile stands for.
    fn sizes(&self, merges: usize) -> Vec<f32> {
        (0..TILES * self.config.tokens(merges)).map(|token| 1.0 + (merges * (token % 5)) as f32).collect()
    }

    pub fn patches(&self) -> Result<f32> {
        let patches = self.config.patches;
        let bytes = patches.tile_bytes();
        let pixels: Vec<u8> = noise(1, TILES * bytes, 127.0).iter().map(|value| (value + 128.0) as u8).collect();
        let transform = PixelTransform { scale: [0.01, 0.02, 0.03], offset: [-1.0, -2.0, -3.0] };
        let positions = noise(2, patches.tokens() * self.config.width, 1.0);
        let order = [2, 0, 1];
        let expected = order.map(|tile| reference::patches(patches, transform, &pixels[tile * bytes..])).concat();

        let pixels = self.gpu.upload(&pixels)?;
        let transform = &self.gpu.upload(&[transform])?;
        let position_table = &self.upload_f16(&positions)?;
        let addresses = self.gpu.upload(&order.map(|tile| pixels.handle + (tile * bytes) as u64))?;
        let out = self.nan_buffer(expected.len())?;
        let residual = self.nan_buffer(TILES * positions.len())?;
        self.kernels.patches(&addresses, transform, position_table, TILES, &out, &residual)?;

        let residual_error = self.compare(&residual, Format::F16, &positions.repeat(TILES))?;
        Ok(self.compare(&out, Format::F16, &expected)?.max(residual_error))
    }

    pub fn layer_norm(&self, format: Format) -> Result<f32> {
        let rows = TILES * self.config.tokens(0);
        let width = self.config.width;
        let input: Vec<f32> = noise(3, rows * width, 9.0).iter().map(|value| value.abs()).collect();
        let norm = model::Norm { gain: noise(4, width, 2.0), bias: noise(5, width, 1.0), epsilon: 0.5 };
        let expected = reference::layer_norm(&norm, &input);

        let input = self.upload_f16(&input)?;
        let norm = ops::Norm::upload(self.gpu, &norm)?;
        let out = self.nan_buffer(expected.len())?;
        self.kernels.layer_norm(&input, &norm, rows, format, &out)?;
        self.compare(&out, format, &expected)
    }

    pub fn attention(&self, merges: usize, queries_per_tile: usize, format: Format) -> Result<f32> {
        let tokens = self.config.tokens(merges);
        let width = self.config.width;
        let sizes = self.sizes(merges);
        let queries = noise(6, TILES * queries_per_tile * width, 3.0);
        let context = noise(7, TILES * tokens * 2 * width, 2.0);

        let mut expected = Vec::new();
        let tiles = queries.chunks(queries_per_tile * width).zip(context.chunks(tokens * 2 * width));
        for ((queries, context), sizes) in tiles.zip(sizes.chunks(tokens)) {
            expected.extend(reference::attention(width, queries, context, sizes));
        }

        let queries = self.upload_f16(&queries)?;
        let context = self.upload_f16(&context)?;
        let queries =
            Queries { rows: StridedRows { address: queries.handle, stride: width }, per_tile: queries_per_tile };
        let keys = StridedRows { address: context.handle, stride: 2 * width };
        let sizes = self.gpu.upload(&sizes)?;
        let out = self.nan_buffer(expected.len())?;
        let sequence = Sequence { tiles: TILES, merges, sizes: (merges > 0).then_some(&sizes) };
        self.kernels.attention(queries, keys, sequence, format, &out)?;
        self.compare(&out, format, &expected)
    }

    /// Just enough tokens are made near copies of earlier ones, so it is known which must join which.
    pub fn merge(&self, merges: usize) -> Result<f32> {
        let KernelConfig { width, tokens_per_merge, .. } = self.config;
        let tokens = self.config.tokens(merges);
        let sizes = self.sizes(merges);
        let mut input = noise(16, TILES * tokens * width, 8.0);

        let mut expected = Merged::default();
        for (tile, rows) in input.chunks_mut(tokens * width).enumerate() {
            let mut roots: Vec<usize> = (0..tokens).collect();
            for copy in (1..=tokens_per_merge).map(|step| step * (tokens - 1) / tokens_per_merge) {
                // Some are copies of copies.
                let original = copy * (tile + 1) / (TILES + 1);
                roots[copy] = roots[original];
                for (i, offset) in noise(copy as u64, width, 0.5).into_iter().enumerate() {
                    rows[copy * width + i] = f16::from_f32(rows[original * width + i] + offset).to_f32();
                }
            }
            reference::merge(rows, &sizes[tile * tokens..], &roots, &mut expected);
        }

        let input = self.upload_f16(&input)?;
        let sizes = self.gpu.upload(&sizes)?;
        let out = self.nan_buffer(expected.tokens.len())?;
        let out_sizes = self.gpu.allocate(size_of_val(&expected.sizes[..]))?;
        let sequence = Sequence { tiles: TILES, merges, sizes: (merges > 0).then_some(&sizes) };
        self.kernels.merge(&input, sequence, &out, &out_sizes)?;

        let token_error = self.compare(&out, Format::F16, &expected.tokens)?;
        let size_error = relative_error(&self.gpu.read(out_sizes.handle, expected.sizes.len())?, &expected.sizes);
        Ok(size_error.max(token_error))
    }

    pub fn gelu_erf(&self) -> Result<f32> {
        let values = noise(8, 1002, 4.0);
        let expected: Vec<f32> = values.iter().copied().map(reference::gelu_erf).collect();

        let buffer = self.upload_f16(&values)?;
        self.kernels.gelu_erf(&buffer, values.len())?;
        self.compare(&buffer, Format::F16, &expected)
    }

    /// In FP8 the operands are numbers that it holds exactly, so this also checks their conversion.
    pub fn gemm(&self, format: Format, epilogue: Epilogue) -> Result<f32> {
        let rows = self.config.tokens(0);
        let inputs = self.config.width;
        let outputs = 2 * self.config.width;
        let is_fp8 = format == Format::Fp8;

        let operand = |seed, count, unit: f32| -> Vec<f32> {
            let round = |value: f32| if is_fp8 { value.round() } else { value };
            noise(seed, count, 7.0).into_iter().map(|value| round(value) * unit).collect()
        };
        let matrix = operand(9, outputs * inputs, 1.0 / 64.0);
        let input = operand(11, rows * inputs, 1.0 / 8.0);
        let bias = noise(10, outputs, 1.0);
        let residual = noise(17, rows * outputs, 2.0);
        let expected = reference::gemm(&matrix, &bias, &input, &residual, epilogue);

        let layer = ops::Linear::upload(self.gpu, &HalfMatrix::new(&matrix)?, &bias, is_fp8.then_some(self.module))?;
        let input_f16 = self.upload_f16(&input)?;
        let input_fp8 = self.nan_buffer(input.len())?;
        let out = self.upload_f16(&residual)?;
        let mut gemm = Gemm::new(self.gpu)?;

        if is_fp8 {
            self.kernels.to_fp8(&input_f16, input.len(), 1.0, &input_fp8)?;
        }
        let input = if is_fp8 { &input_fp8 } else { &input_f16 };
        gemm.apply(&layer, input, GemmConfig { rows, format, epilogue }, &out)?;
        self.compare(&out, if epilogue == Epilogue::TanhGelu { format } else { Format::F16 }, &expected)
    }

    /// The reference is the CPU's readout.
    pub fn readout(&self, classes: usize) -> Result<f32> {
        let gpu = self.gpu;
        let width = self.config.width;
        let readout = Readout {
            weights: noise(14, classes * width, 0.2),
            bias: noise(15, classes, 1.0),
            unit_input: classes == 1,
            notes: Default::default(),
        };
        let features = noise(12, TILES * width, 1.5);
        let mut expected_embeddings = features.clone();
        let expected_scores: Vec<f32> = expected_embeddings.chunks_mut(width).map(|row| readout.score(row)).collect();

        let input = self.upload_f16(&features)?;
        let readout = ops::Readout::upload(gpu, &readout)?;
        let scores = gpu.allocate(size_of_val(&expected_scores[..]))?;
        let embeddings = gpu.allocate(size_of_val(&expected_embeddings[..]))?;
        self.kernels.readout(Features { matrix: &input, row_step: 1 }, &readout, TILES, &scores, &embeddings)?;
        gpu.synchronise("run a kernel")?;

        let embedding_error = relative_error(&gpu.read(embeddings.handle, features.len())?, &expected_embeddings);
        let score_error = relative_error(&gpu.read(scores.handle, TILES)?, &expected_scores);
        Ok(score_error.max(embedding_error))
    }
}
