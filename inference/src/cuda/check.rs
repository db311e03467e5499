//! Runs each kernel by itself beside its plain formula, so that a fault on a new card names its kernel.

use half::f16;

use super::driver::{Buffer, Gpu};
use super::kernels::{Kernels, Rows};
use super::products::{Epilogue, Products};
use super::{CudaDevice, cuda_devices, weights};
use crate::error::Result;
use crate::model::{Gelu, Patches, Shape, dot};
use crate::readout::Readout;

/// Odd, so that the last block of a launch is only partly used.
const TILES: usize = 3;

/// How one kernel compares with its formula.
#[derive(Clone, Debug)]
pub struct KernelCheck {
    /// Its name.
    pub kernel: &'static str,
    /// The tokens in a tile.
    pub tokens: usize,
    /// The largest error, as a share of the largest value. Infinite if any result is not a number.
    pub error: f32,
}

impl KernelCheck {
    /// Whether rounding to 16 bits explains the error.
    pub fn passed(&self) -> bool {
        self.error < 2e-3
    }
}

/// Checks every kernel, with and without a class token, for a model whose `width` is a multiple of 64.
pub fn check_kernels(device: &CudaDevice, width: usize) -> Result<Vec<KernelCheck>> {
    cuda_devices()?;
    let gpu = Gpu::open(device.ordinal)?;
    let shape = Shape { width, hidden: 4 * width, heads: width / 64, gelu: Gelu::Tanh };
    let mut checks = Vec::new();
    for leading in [0, 1] {
        let patches = Patches { size: 16, across: 14, leading, normalisation: Default::default() };
        let (kernels, tokens) = (Kernels::load(&gpu, &patches, shape, device.compute_capability)?, patches.tokens());
        let rig = Rig { gpu: &gpu, kernels, patches, width };
        let errors = [
            ("patches", rig.patches()?),
            ("add_norm", rig.add_norm()?),
            ("attention", rig.attention(tokens)?),
            ("attention", rig.attention(1)?),
            ("gelu_erf", rig.gelu_erf()?),
            ("product", rig.product()?),
            ("readout", rig.readout(1 + 4 * leading)?),
        ];
        checks.extend(errors.map(|(kernel, error)| KernelCheck { kernel, tokens, error }));
    }
    Ok(checks)
}

/// Numbers within ±`reach` that f16 holds exactly.
fn noise(seed: u64, count: usize, reach: f32) -> Vec<f32> {
    let value = |index: u64| {
        let mixed = (index + (seed << 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        f16::from_f32(((mixed >> 40) as f32 / (1 << 23) as f32 - 1.0) * reach).to_f32()
    };
    (0..count as u64).map(value).collect()
}

fn error(found: &[f32], expected: &[f32]) -> f32 {
    let gaps = found.iter().zip(expected).map(|(a, b)| if a.is_finite() { (a - b).abs() } else { f32::INFINITY });
    gaps.fold(0.0, f32::max) / expected.iter().fold(0.0, |most, value| value.abs().max(most))
}

struct Rig<'a> {
    gpu: &'a Gpu,
    kernels: Kernels,
    patches: Patches,
    width: usize,
}

impl Rig<'_> {
    fn halves(&self, values: &[f32]) -> Result<Buffer> {
        self.gpu.upload(&values.iter().copied().map(f16::from_f32).collect::<Vec<_>>())
    }

    /// Runs `launch` on a new buffer of f16, and compares that with `expected`.
    fn run(&self, expected: &[f32], launch: impl FnOnce(&Buffer) -> Result<()>) -> Result<f32> {
        let out = self.halves(&vec![f32::NAN; expected.len()])?;
        launch(&out)?;
        self.compare(&out, expected)
    }

    fn compare(&self, halves: &Buffer, expected: &[f32]) -> Result<f32> {
        self.gpu.drain("run a kernel")?;
        let found = self.gpu.read::<f16>(halves.handle, expected.len())?;
        Ok(error(&found.into_iter().map(f16::to_f32).collect::<Vec<_>>(), expected))
    }

    fn patches(&self) -> Result<f32> {
        let (Patches { size, across, leading, .. }, bytes) = (self.patches, self.patches.tile_bytes());
        let pixels: Vec<u8> = noise(1, TILES * bytes, 127.0).iter().map(|value| (value + 128.0) as u8).collect();
        let (levels, order) = ([0.01, 0.02, 0.03, -1.0, -2.0, -3.0_f32], [2, 0, 1]);
        let mut expected = Vec::new();
        for tile in order {
            expected.resize(expected.len() + leading * self.patches.values(), 0.0);
            for i in 0..across * across * self.patches.values() {
                let (patch, channel) = (i / self.patches.values(), i / (size * size) % 3);
                let (x, y) = (patch % across * size + i % size, patch / across * size + i / size % size);
                let level = pixels[tile * bytes + 4 * (y * size * across + x) + channel];
                expected.push(f32::from(level) * levels[channel] + levels[3 + channel]);
            }
        }
        let (pixels, levels) = (self.gpu.upload(&pixels)?, self.gpu.upload(&levels)?);
        let addresses = self.gpu.upload(&order.map(|tile| pixels.handle + (tile * bytes) as u64))?;
        self.run(&expected, |out| self.kernels.patches(&addresses, &levels, TILES, out))
    }

    fn add_norm(&self) -> Result<f32> {
        let (tokens, width) = (self.patches.tokens(), self.width);
        let (base, delta) = (noise(2, tokens * width, 9.0), noise(3, TILES * tokens * width, 3.0));
        let (gain, bias, epsilon) = (noise(4, width, 2.0), noise(5, width, 1.0), 0.5);
        let sums: Vec<f32> = delta.iter().zip(base.iter().cycle()).map(|(a, b)| a + b).collect();
        let mut expected = Vec::new();
        for row in sums.chunks(width) {
            let mean = row.iter().sum::<f32>() / width as f32;
            let deviation = (row.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / width as f32 + epsilon).sqrt();
            expected.extend((0..width).map(|i| (row[i] - mean) / deviation * gain[i] + bias[i]));
        }
        let norm = weights::Norm { gain: self.gpu.upload(&gain)?, bias: self.gpu.upload(&bias)?, epsilon };
        let (base, delta, residual) =
            (self.gpu.upload(&base)?, self.halves(&delta)?, self.gpu.allocate(4 * sums.len())?);
        let launch =
            |out: &Buffer| self.kernels.add_norm((&base, tokens), &delta, &norm, TILES * tokens, [&residual, out]);
        Ok(self.run(&expected, launch)?.max(error(&self.gpu.read(residual.handle, sums.len())?, &sums)))
    }

    fn attention(&self, count: usize) -> Result<f32> {
        let (tokens, width) = (self.patches.tokens(), self.width);
        let (queries, context) = (noise(6, TILES * count * width, 3.0), noise(7, TILES * tokens * 2 * width, 2.0));
        let mut expected = Vec::new();
        for (index, query) in queries.chunks(64).enumerate() {
            let (tile, head) = (index * 64 / (count * width), index * 64 % width);
            let rows = || context.chunks(2 * width).skip(tile * tokens).take(tokens);
            let weights: Vec<f32> = rows().map(|row| (dot(query, &row[head..][..64]) / 8.0).exp()).collect();
            let total: f32 = weights.iter().sum();
            expected.extend(
                (0..64).map(|i| rows().zip(&weights).map(|(row, w)| row[width + head + i] * w / total).sum::<f32>()),
            );
        }
        let buffers = [self.halves(&queries)?, self.halves(&context)?];
        let [queries, keys] = [0, 1].map(|i| Rows { address: buffers[i].handle, stride: (i + 1) * width });
        self.run(&expected, |out| self.kernels.attention(queries, count, keys, TILES, out))
    }

    fn gelu_erf(&self) -> Result<f32> {
        let values = noise(8, 1002, 4.0);
        // x times the normal distribution's integral up to x, by the midpoint rule.
        let density = |x: f32| (-0.5 * x * x).exp() / std::f32::consts::TAU.sqrt();
        let gelu =
            |&x: &f32| x * (0.5 + (0..200).map(|i| density((i as f32 + 0.5) / 200.0 * x)).sum::<f32>() * x / 200.0);
        let buffer = self.halves(&values)?;
        self.kernels.gelu_erf(&buffer, values.len())?;
        self.compare(&buffer, &values.iter().map(gelu).collect::<Vec<_>>())
    }

    fn product(&self) -> Result<f32> {
        let (rows, inputs, outputs) = (self.patches.tokens(), self.width, 2 * self.width);
        let matrix = noise(9, outputs * inputs, 3.0 / (inputs as f32).sqrt());
        let (bias, input) = (noise(10, outputs, 1.0), noise(11, rows * inputs, 1.0));
        let gelu = |x: f32| 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x.powi(3))).tanh());
        let apply = |row| matrix.chunks(inputs).zip(&bias).map(move |(weights, bias)| gelu(dot(weights, row) + bias));
        let expected: Vec<f32> = input.chunks(inputs).flat_map(apply).collect();
        let layer = weights::Linear { weights: self.halves(&matrix)?, bias: self.halves(&bias)?, inputs, outputs };
        let (input, mut products) = (self.halves(&input)?, Products::new(self.gpu)?);
        self.run(&expected, |out| products.apply(&layer, &input, rows, Epilogue::BiasThenTanhGelu, out))
    }

    fn readout(&self, classes: usize) -> Result<f32> {
        let (gpu, width) = (self.gpu, self.width);
        let (residual, delta) = (noise(12, TILES * width, 1.0), noise(13, TILES * width, 1.0));
        let head = Readout {
            weights: noise(14, classes * width, 0.2),
            bias: noise(15, classes, 1.0),
            unit_input: classes == 1,
        };
        let mut features: Vec<f32> = residual.iter().zip(&delta).map(|(a, b)| a + b).collect();
        let expected: Vec<f32> = features.chunks_mut(width).map(|feature| head.score(feature)).collect();
        let (residual, delta, head) =
            (gpu.upload(&residual)?, self.halves(&delta)?, weights::Readout::upload(gpu, &head)?);
        let (scores, embeddings) = (gpu.allocate(4 * TILES)?, gpu.allocate(4 * features.len())?);
        self.kernels.readout((Some(&residual), &delta, 1), &head, TILES, [&scores, &embeddings])?;
        gpu.drain("run a kernel")?;
        let embedded = error(&gpu.read(embeddings.handle, features.len())?, &features);
        Ok(error(&gpu.read(scores.handle, TILES)?, &expected).max(embedded))
    }
}
