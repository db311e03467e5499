//! Loads the compiled kernels and launches them. Each method mirrors a file in kernels/.

use std::ffi::{CString, c_void};

use belvedere_cache::Cache;
use cudarc::driver::result;
use cudarc::driver::sys::{self, CUfunction};

use super::compile::{MERGE_THREADS, Specialisation, THREADS};
use super::driver::{Buffer, Doing, Gpu, Owned};
use super::weights::{Norm, Readout};
use crate::error::Result;

/// The width of an attention head, for which the kernel is written.
pub const HEAD_WIDTH: usize = 64;
/// The f16 values that a thread loads at once.
const WORD: usize = 8;
/// Rows in a block of the kernels that give each row to a warp.
const BLOCK_ROWS: usize = THREADS / 32;

/// How a matrix's numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    F16,
    /// E4M3.
    Fp8,
}

/// Rows of a matrix on the device: where the first is, and how many values lie between one and the next.
#[derive(Clone, Copy)]
pub struct Rows {
    pub address: u64,
    pub stride: usize,
}

/// The tokens of each tile, once they have merged so many times.
#[derive(Clone, Copy)]
pub struct Sequence<'a> {
    pub tiles: usize,
    pub merges: usize,
    /// The patches that each stands for. Before any merge there are none.
    pub sizes: Option<&'a Buffer>,
}

pub struct Module {
    pub specialisation: Specialisation,
    patches: CUfunction,
    layer_norm: CUfunction,
    /// By the number of merges.
    attention: Vec<CUfunction>,
    merge: CUfunction,
    gelu_erf: CUfunction,
    readout: CUfunction,
    to_fp8: CUfunction,
    _loaded: Owned<sys::CUmodule>,
}

impl Module {
    /// From the cache, or else compiled and kept there. A GPU is current.
    pub fn new(specialisation: Specialisation, cache: &Cache) -> Result<Self> {
        let key = specialisation.key();
        if let Some(Ok(module)) = cache.read(key).map(|code| Self::load(specialisation, &code)) {
            return Ok(module);
        }
        let code = specialisation.compile()?;
        Self::load(specialisation, &code).inspect(|_| cache.write(key, &code))
    }

    fn load(specialisation: Specialisation, code: &[u8]) -> Result<Self> {
        const ACTION: &str = "load its kernels";
        // SAFETY: `code` is a whole module, which is paired with the call that unloads it.
        let loaded =
            unsafe { Owned::new(result::module::load_data(code.as_ptr().cast()).doing(ACTION)?, sys::cuModuleUnload) };
        let function = |name: &str| {
            let name = CString::new(name).expect("a kernel's name has no zero byte");
            // SAFETY: the module is loaded, and stays so for as long as its functions are kept.
            unsafe { result::module::get_function(loaded.handle, name) }.doing(ACTION)
        };
        let merges = specialisation.merges();
        Ok(Self {
            specialisation,
            patches: function("patches")?,
            layer_norm: function("layer_norm")?,
            attention: (0..=merges).map(|merges| function(&format!("attention_{merges}"))).collect::<Result<_>>()?,
            merge: function("merge")?,
            gelu_erf: function("gelu_erf")?,
            readout: function("readout")?,
            to_fp8: function("to_fp8")?,
            _loaded: loaded,
        })
    }

    /// Its kernels, for the stream of `gpu`.
    pub fn on<'a>(&'a self, gpu: &'a Gpu) -> Kernels<'a> {
        Kernels { module: self, gpu }
    }
}

#[derive(Clone, Copy)]
pub struct Kernels<'a> {
    module: &'a Module,
    gpu: &'a Gpu,
}

fn address(buffer: Option<&Buffer>) -> u64 {
    buffer.map_or(0, |buffer| buffer.handle)
}

impl Kernels<'_> {
    pub fn patches(
        &self,
        addresses: &Buffer,
        [levels, positions]: [&Buffer; 2],
        tiles: usize,
        [out, residual]: [&Buffer; 2],
    ) -> Result<()> {
        let arguments = [addresses, levels, positions, out, residual].map(|buffer| buffer.handle);
        self.launch(self.module.patches, [self.module.specialisation.tokens(0), tiles, 1], THREADS, arguments)
    }

    pub fn layer_norm(&self, input: &Buffer, norm: &Norm, rows: usize, format: Format, out: &Buffer) -> Result<()> {
        let epsilon = norm.epsilon.to_bits().into();
        let fp8 = (format == Format::Fp8).into();
        let arguments = [input.handle, norm.gain.handle, norm.bias.handle, epsilon, rows as u64, fp8, out.handle];
        self.launch(self.module.layer_norm, [rows.div_ceil(BLOCK_ROWS), 1, 1], THREADS, arguments)
    }

    /// `count` queries a tile attend to the `keys` of its `sequence`.
    pub fn attention(
        &self,
        (queries, count): (Rows, usize),
        keys: Rows,
        sequence: Sequence,
        format: Format,
        out: &Buffer,
    ) -> Result<()> {
        let Module { specialisation, attention, .. } = self.module;
        let warps = specialisation.attention_warps(sequence.merges);
        let pairs = |rows: Rows| rows.stride as u64 / 2;
        let arguments = [
            queries.address,
            pairs(queries),
            count as u64,
            keys.address,
            pairs(keys),
            address(sequence.sizes),
            (format == Format::Fp8).into(),
            out.handle,
        ];
        let grid = [count.div_ceil(16 * warps), specialisation.width / HEAD_WIDTH, sequence.tiles];
        self.launch(attention[sequence.merges], grid, 32 * warps, arguments)
    }

    pub fn merge(&self, input: &Buffer, sequence: Sequence, [out, out_sizes]: [&Buffer; 2]) -> Result<()> {
        let count = self.module.specialisation.tokens(sequence.merges) as u64;
        let arguments = [input.handle, address(sequence.sizes), count, out.handle, out_sizes.handle];
        self.launch(self.module.merge, [sequence.tiles, 1, 1], MERGE_THREADS, arguments)
    }

    pub fn gelu_erf(&self, values: &Buffer, count: usize) -> Result<()> {
        let grid = [(count / 2).div_ceil(THREADS), 1, 1];
        self.launch(self.module.gelu_erf, grid, THREADS, [values.handle, count as u64 / 2])
    }

    pub fn readout(
        &self,
        (features, row_step): (&Buffer, usize),
        readout: &Readout,
        tiles: usize,
        [scores, embeddings]: [&Buffer; 2],
    ) -> Result<()> {
        let arguments = [
            features.handle,
            row_step as u64,
            readout.weights.handle,
            readout.bias.handle,
            readout.classes as u64,
            readout.unit_input.into(),
            tiles as u64,
            scores.handle,
            embeddings.handle,
        ];
        self.launch(self.module.readout, [tiles.div_ceil(BLOCK_ROWS), 1, 1], THREADS, arguments)
    }

    /// `count` is a multiple of eight.
    pub fn to_fp8(self, halves: &Buffer, count: usize, scale: f32, out: &Buffer) -> Result<()> {
        let arguments = [halves.handle, (count / WORD) as u64, scale.to_bits().into(), out.handle];
        self.launch(self.module.to_fp8, [(count / WORD).div_ceil(THREADS), 1, 1], THREADS, arguments)
    }

    /// Every argument travels as 64 bits. The driver copies as many bytes as the kernel declares, and CUDA's hosts
    /// are little-endian, so a 32-bit parameter gets the low half.
    fn launch<const N: usize>(
        &self,
        f: CUfunction,
        grid: [usize; 3],
        threads: usize,
        mut values: [u64; N],
    ) -> Result<()> {
        let mut pointers = values.each_mut().map(|value| std::ptr::from_mut(value).cast::<c_void>());
        let grid = grid.map(|size| size as u32).into();
        let block = (threads as u32, 1, 1);
        // SAFETY: each method above lists its kernel's parameters in order, and they are copied during the call.
        // Kernels reach only device memory.
        unsafe { result::launch_kernel(f, grid, block, 0, self.gpu.stream(), &mut pointers) }.doing("launch a kernel")
    }
}
