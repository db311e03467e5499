//! Runs each kernel by itself beside its plain formula, so that a fault on a new card names its kernel.

use belvedere_cache::Cache;
use half::f16;

use super::compile::Specialisation;
use super::convert::{Converted, halves};
use super::driver::{Buffer, Gpu};
use super::gemm::{Epilogue, Gemm, Product};
use super::kernels::{Format, HEAD_WIDTH, Kernels, Module, Rows, Sequence};
use super::tower::merged_of;
use super::{CudaDevice, cuda_devices, weights};
use crate::error::Result;
use crate::model::{self, Patches, dot};
use crate::readout::Readout;

/// Odd, so that the last block of a launch is only partly used.
const TILES: usize = 3;
/// The error that rounding explains, as a share of the largest value: of a result in f16, and of one in FP8.
const F16_ERROR: f32 = 2e-3;
const FP8_ERROR: f32 = 0.065;
/// The same for a product of FP8 into f16, whose sums the tensor cores keep to about 14 bits.
const FP8_SUM_ERROR: f32 = 5e-3;

/// How one kernel compares with its formula.
#[derive(Clone, Debug)]
pub struct KernelCheck {
    /// Its name.
    pub kernel: &'static str,
    /// The tokens in a tile.
    pub tokens: usize,
    /// The largest error, as a share of the largest value. Infinite if any result is not a number.
    pub error: f32,
    /// The largest that rounding explains.
    pub tolerance: f32,
}

impl KernelCheck {
    /// Whether rounding explains the error.
    pub fn passed(&self) -> bool {
        self.error < self.tolerance
    }
}

/// Checks every kernel that the card can run, with and without a class token, for a model whose `width` is a multiple
/// of 64.
pub fn check_kernels(device: &CudaDevice, width: usize) -> Result<Vec<KernelCheck>> {
    cuda_devices()?;
    let gpu = Gpu::open(device.ordinal)?;
    let compute_capability = device.compute_capability;
    let mut checks = Vec::new();
    for leading in [0, 1] {
        let patches = Patches { size: 16, across: 14, leading, normalisation: Default::default() };
        // A model with a class token neither merges nor uses FP8.
        let merged = if leading == 0 { merged_of(patches) } else { 0 };
        let fp8 = leading == 0 && device.has_fp8();
        let spec = Specialisation { patches, width, merged, fp8, compute_capability };
        let module = Module::new(spec, &Cache::at(None))?;
        let rig = Rig { gpu: &gpu, module: &module, kernels: module.on(&gpu), spec };
        let mut note = |kernel, merges, error, tolerance| {
            checks.push(KernelCheck { kernel, tokens: spec.tokens(merges), error, tolerance });
        };

        note("patches", 0, rig.patches()?, F16_ERROR);
        note("layer_norm", 0, rig.layer_norm(Format::F16)?, F16_ERROR);
        note("gelu_erf", 0, rig.gelu_erf()?, F16_ERROR);
        note("readout", 0, rig.readout(1 + 4 * leading)?, F16_ERROR);
        for epilogue in [Epilogue::Store, Epilogue::Add, Epilogue::TanhGelu] {
            note("product", 0, rig.product(Format::F16, epilogue)?, F16_ERROR);
        }
        let merges = spec.merges();
        for merges in 0..=merges {
            note("attention", merges, rig.attention(merges, spec.tokens(merges), Format::F16)?, F16_ERROR);
            note("attention", merges, rig.attention(merges, 1, Format::F16)?, F16_ERROR);
        }
        for merges in 0..merges {
            note("merge", merges, rig.merge(merges)?, F16_ERROR);
        }
        if fp8 {
            note("layer_norm to FP8", 0, rig.layer_norm(Format::Fp8)?, FP8_ERROR);
            note("attention to FP8", 0, rig.attention(0, spec.tokens(0), Format::Fp8)?, FP8_ERROR);
            note("product of FP8", 0, rig.product(Format::Fp8, Epilogue::Store)?, FP8_SUM_ERROR);
            note("product of FP8", 0, rig.product(Format::Fp8, Epilogue::Add)?, FP8_SUM_ERROR);
            note("product to FP8", 0, rig.product(Format::Fp8, Epilogue::TanhGelu)?, FP8_ERROR);
        }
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

fn error(found: &[f32], expected: &[f32]) -> f32 {
    let gaps = found.iter().zip(expected).map(|(a, b)| if a.is_finite() { (a - b).abs() } else { f32::INFINITY });
    gaps.fold(0.0, f32::max) / expected.iter().fold(0.0, |most, value| value.abs().max(most))
}

struct Rig<'a> {
    gpu: &'a Gpu,
    module: &'a Module,
    kernels: Kernels<'a>,
    spec: Specialisation,
}

impl Rig<'_> {
    fn halves(&self, values: &[f32]) -> Result<Buffer> {
        self.gpu.upload(&halves(values)?)
    }

    /// Room for `count` values, each of which is not a number in either format.
    fn blank(&self, count: usize) -> Result<Buffer> {
        self.gpu.upload(&vec![u16::MAX; count])
    }

    fn read(&self, buffer: &Buffer, format: Format, count: usize) -> Result<Vec<f32>> {
        self.gpu.drain("run a kernel")?;
        Ok(match format {
            Format::F16 => self.gpu.read(buffer.handle, count)?.into_iter().map(f16::to_f32).collect(),
            Format::Fp8 => self.gpu.read(buffer.handle, count)?.into_iter().map(from_fp8).collect(),
        })
    }

    fn compare(&self, buffer: &Buffer, format: Format, expected: &[f32]) -> Result<f32> {
        Ok(error(&self.read(buffer, format, expected.len())?, expected))
    }

    /// How many patches each token of every tile stands for.
    fn sizes(&self, merges: usize) -> Vec<f32> {
        (0..TILES * self.spec.tokens(merges)).map(|token| 1.0 + (merges * (token % 5)) as f32).collect()
    }

    fn patches(&self) -> Result<f32> {
        let patches @ Patches { size, across, leading, .. } = self.spec.patches;
        let bytes = patches.tile_bytes();
        let pixels: Vec<u8> = noise(1, TILES * bytes, 127.0).iter().map(|value| (value + 128.0) as u8).collect();
        let levels = [0.01, 0.02, 0.03, -1.0, -2.0, -3.0_f32];
        let order = [2, 0, 1];
        let mut expected = Vec::new();
        for tile in order {
            expected.resize(expected.len() + leading * patches.values(), 0.0);
            for i in 0..across * across * patches.values() {
                let patch = i / patches.values();
                let channel = i / (size * size) % 3;
                let x = patch % across * size + i % size;
                let y = patch / across * size + i / size % size;
                let level = pixels[tile * bytes + 4 * (y * size * across + x) + channel];
                expected.push(f32::from(level) * levels[channel] + levels[3 + channel]);
            }
        }
        let positions = noise(2, patches.tokens() * self.spec.width, 1.0);
        let pixels = self.gpu.upload(&pixels)?;
        let tables = [self.gpu.upload(&levels)?, self.halves(&positions)?];
        let addresses = self.gpu.upload(&order.map(|tile| pixels.handle + (tile * bytes) as u64))?;
        let out = self.blank(expected.len())?;
        let residual = self.blank(TILES * positions.len())?;
        self.kernels.patches(&addresses, tables.each_ref(), TILES, [&out, &residual])?;
        let started = self.compare(&residual, Format::F16, &positions.repeat(TILES))?;
        Ok(self.compare(&out, Format::F16, &expected)?.max(started))
    }

    fn layer_norm(&self, format: Format) -> Result<f32> {
        let rows = TILES * self.spec.tokens(0);
        let width = self.spec.width;
        let input: Vec<f32> = noise(3, rows * width, 9.0).iter().map(|value| value.abs()).collect();
        let norm = model::Norm { gain: noise(4, width, 2.0), bias: noise(5, width, 1.0), epsilon: 0.5 };
        let mut expected = Vec::new();
        for row in input.chunks(width) {
            let mean = row.iter().sum::<f32>() / width as f32;
            let deviation = (row.iter().map(|x| (x - mean).powi(2)).sum::<f32>() / width as f32 + norm.epsilon).sqrt();
            expected.extend((0..width).map(|i| (row[i] - mean) / deviation * norm.gain[i] + norm.bias[i]));
        }
        let input = self.halves(&input)?;
        let norm = weights::Norm::upload(self.gpu, &norm)?;
        let out = self.blank(expected.len())?;
        self.kernels.layer_norm(&input, &norm, rows, format, &out)?;
        self.compare(&out, format, &expected)
    }

    fn attention(&self, merges: usize, count: usize, format: Format) -> Result<f32> {
        let tokens = self.spec.tokens(merges);
        let width = self.spec.width;
        let sizes = self.sizes(merges);
        let queries = noise(6, TILES * count * width, 3.0);
        let context = noise(7, TILES * tokens * 2 * width, 2.0);
        let mut expected = Vec::new();
        for (index, query) in queries.chunks(HEAD_WIDTH).enumerate() {
            let tile = index * HEAD_WIDTH / (count * width);
            let head = index * HEAD_WIDTH % width;
            let rows = || context.chunks(2 * width).skip(tile * tokens).take(tokens);
            let weight = |(row, size): (&[f32], &f32)| size * (dot(query, &row[head..][..HEAD_WIDTH]) / 8.0).exp();
            let weights: Vec<f32> = rows().zip(&sizes[tile * tokens..]).map(weight).collect();
            let total: f32 = weights.iter().sum();
            let mean = |i: usize| rows().zip(&weights).map(|(row, w)| row[width + head + i] * w / total).sum::<f32>();
            expected.extend((0..HEAD_WIDTH).map(mean));
        }
        let buffers = [self.halves(&queries)?, self.halves(&context)?];
        let [queries, keys] = [0, 1].map(|i| Rows { address: buffers[i].handle, stride: (i + 1) * width });
        let sizes = self.gpu.upload(&sizes)?;
        let out = self.blank(expected.len())?;
        let sequence = Sequence { tiles: TILES, merges, sizes: (merges > 0).then_some(&sizes) };
        self.kernels.attention((queries, count), keys, sequence, format, &out)?;
        self.compare(&out, format, &expected)
    }

    /// Just enough tokens are made near copies of earlier ones, so it is known which must join which.
    fn merge(&self, merges: usize) -> Result<f32> {
        let Specialisation { width, merged, .. } = self.spec;
        let tokens = self.spec.tokens(merges);
        let sizes = self.sizes(merges);
        let mut input = noise(16, TILES * tokens * width, 8.0);
        let mut expected = Vec::new();
        let mut expected_sizes = Vec::new();
        for (tile, rows) in input.chunks_mut(tokens * width).enumerate() {
            let mut roots: Vec<usize> = (0..tokens).collect();
            for copy in (1..=merged).map(|step| step * (tokens - 1) / merged) {
                // Some are copies of copies.
                let original = copy * (tile + 1) / (TILES + 1);
                roots[copy] = roots[original];
                for (i, nudge) in noise(copy as u64, width, 0.5).into_iter().enumerate() {
                    rows[copy * width + i] = f16::from_f32(rows[original * width + i] + nudge).to_f32();
                }
            }
            for root in (0..tokens).filter(|&token| roots[token] == token) {
                let members = || {
                    (0..tokens).filter(|&token| roots[token] == root).map(|token| (token, sizes[tile * tokens + token]))
                };
                let total: f32 = members().map(|(_, size)| size).sum();
                expected.extend(
                    (0..width)
                        .map(|i| members().map(|(token, size)| rows[token * width + i] * size / total).sum::<f32>()),
                );
                expected_sizes.push(total);
            }
        }
        let input = self.halves(&input)?;
        let sizes = self.gpu.upload(&sizes)?;
        let out = self.blank(expected.len())?;
        let out_sizes = self.gpu.allocate(size_of_val(&expected_sizes[..]))?;
        let sequence = Sequence { tiles: TILES, merges, sizes: (merges > 0).then_some(&sizes) };
        self.kernels.merge(&input, sequence, [&out, &out_sizes])?;
        let averaged = self.compare(&out, Format::F16, &expected)?;
        Ok(error(&self.gpu.read(out_sizes.handle, expected_sizes.len())?, &expected_sizes).max(averaged))
    }

    fn gelu_erf(&self) -> Result<f32> {
        let values = noise(8, 1002, 4.0);
        // x times the normal distribution's integral up to x, by the midpoint rule.
        let density = |x: f32| (-0.5 * x * x).exp() / std::f32::consts::TAU.sqrt();
        let gelu =
            |&x: &f32| x * (0.5 + (0..200).map(|i| density((i as f32 + 0.5) / 200.0 * x)).sum::<f32>() * x / 200.0);
        let buffer = self.halves(&values)?;
        self.kernels.gelu_erf(&buffer, values.len())?;
        self.compare(&buffer, Format::F16, &values.iter().map(gelu).collect::<Vec<_>>())
    }

    /// In FP8 the operands are numbers that it holds exactly, so this also checks their conversion.
    fn product(&self, format: Format, epilogue: Epilogue) -> Result<f32> {
        let rows = self.spec.tokens(0);
        let inputs = self.spec.width;
        let outputs = 2 * self.spec.width;
        let operand = |seed, count, unit: f32| -> Vec<f32> {
            let round = |value: f32| if format == Format::Fp8 { value.round() } else { value };
            noise(seed, count, 7.0).into_iter().map(|value| round(value) * unit).collect()
        };
        let matrix = operand(9, outputs * inputs, 1.0 / 64.0);
        let input = operand(11, rows * inputs, 1.0 / 8.0);
        let bias = noise(10, outputs, 1.0);
        let residual = noise(17, rows * outputs, 2.0);
        let sums = input
            .chunks(inputs)
            .flat_map(|row| matrix.chunks(inputs).zip(&bias).map(|(weights, bias)| dot(weights, row) + bias));
        let finish = |(x, before): (f32, &f32)| match epilogue {
            Epilogue::Store => x,
            Epilogue::Add => x + before,
            Epilogue::TanhGelu => 0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044_715 * x.powi(3))).tanh()),
        };
        let expected: Vec<f32> = sums.zip(&residual).map(finish).collect();

        let fp8 = (format == Format::Fp8).then_some(self.module);
        let layer = weights::Linear::upload(self.gpu, &Converted::new(&matrix)?, &bias, fp8)?;
        let input_halves = self.halves(&input)?;
        let input_bytes = self.blank(input.len())?;
        let out = self.halves(&residual)?;
        let mut gemm = Gemm::new(self.gpu)?;
        if format == Format::Fp8 {
            self.kernels.to_fp8(&input_halves, input.len(), 1.0, &input_bytes)?;
        }
        let input = if format == Format::Fp8 { &input_bytes } else { &input_halves };
        gemm.apply(&layer, input, Product { rows, format, epilogue }, &out)?;
        self.compare(&out, if epilogue == Epilogue::TanhGelu { format } else { Format::F16 }, &expected)
    }

    fn readout(&self, classes: usize) -> Result<f32> {
        let gpu = self.gpu;
        let width = self.spec.width;
        let head = Readout {
            omissions: Vec::new(),
            weights: noise(14, classes * width, 0.2),
            bias: noise(15, classes, 1.0),
            unit_input: classes == 1,
        };
        let mut features = noise(12, TILES * width, 1.5);
        let input = self.halves(&features)?;
        let expected: Vec<f32> = features.chunks_mut(width).map(|feature| head.score(feature)).collect();
        let head = weights::Readout::upload(gpu, &head)?;
        let scores = gpu.allocate(4 * TILES)?;
        let embeddings = gpu.allocate(4 * features.len())?;
        self.kernels.readout((&input, 1), &head, TILES, [&scores, &embeddings])?;
        gpu.drain("run a kernel")?;
        let embedded = error(&gpu.read(embeddings.handle, features.len())?, &features);
        Ok(error(&gpu.read(scores.handle, TILES)?, &expected).max(embedded))
    }
}
