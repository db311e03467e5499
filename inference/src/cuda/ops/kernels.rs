//! Loads the compiled kernels and launches them. Each method mirrors a file in kernels/.

use std::ffi::{CString, c_void};

use belvedere_cache::Cache;
use cudarc::driver::result;
use cudarc::driver::sys::{self, CUfunction};

use super::compile::{KernelConfig, MERGE_THREADS, QUERIES_PER_WARP, THREADS};
use super::parameters::{Norm, Readout};
use crate::cuda::driver::{Buffer, ErrorContext, Gpu, Owned};
use crate::error::Result;

/// The width of an attention head, for which the kernel is written.
pub const HEAD_WIDTH: usize = 64;
/// The f16 values that a thread loads at once.
const VALUES_PER_LOAD: usize = 8;
const WARP_SIZE: usize = 32;
/// Rows in a block of the kernels that give each row to a warp.
const BLOCK_ROWS: usize = THREADS / WARP_SIZE;

/// How a matrix's numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    F16,
    /// E4M3.
    Fp8,
}

/// Rows of a matrix on the device: where the first is, and how many values lie between one and the next.
#[derive(Clone, Copy)]
pub struct StridedRows {
    pub address: u64,
    pub stride: usize,
}

/// The queries of an attention kernel.
#[derive(Clone, Copy)]
pub struct Queries {
    pub rows: StridedRows,
    pub per_tile: usize,
}

/// Each tile's feature, as a row of a matrix.
#[derive(Clone, Copy)]
pub struct Features<'a> {
    pub matrix: &'a Buffer,
    /// The rows from one tile's feature to the next.
    pub row_step: usize,
}

/// The tokens of each tile, once they have merged so many times.
#[derive(Clone, Copy)]
pub struct Sequence<'a> {
    pub tiles: usize,
    pub merges: usize,
    /// The patches that each stands for. Before any merge there are none.
    pub sizes: Option<&'a Buffer>,
}

/// The compiled kernels, loaded on a GPU.
pub struct Module {
    pub config: KernelConfig,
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
    pub fn new(config: KernelConfig, cache: &Cache) -> Result<Self> {
        let key = config.key();
        if let Some(Ok(module)) = cache.read(key).map(|code| Self::load(config, &code)) {
            return Ok(module);
        }
        let code = config.compile()?;
        Self::load(config, &code).inspect(|_| cache.write(key, &code))
    }

    fn load(config: KernelConfig, code: &[u8]) -> Result<Self> {
        const ACTION: &str = "load its kernels";
        // SAFETY: `code` is a whole module, which is paired with the call that unloads it.
        let loaded = unsafe {
            Owned::new(result::module::load_data(code.as_ptr().cast()).context(ACTION)?, sys::cuModuleUnload)
        };
        let function = |name: &str| {
            let name = CString::new(name).expect("a kernel's name has no zero byte");
            // SAFETY: the module is loaded, and stays so for as long as its functions are kept.
            unsafe { result::module::get_function(loaded.handle, name) }.context(ACTION)
        };
        let merges = config.merges();
        Ok(Self {
            config,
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

/// Launches a module's kernels on a stream.
#[derive(Clone, Copy)]
pub struct Kernels<'a> {
    module: &'a Module,
    gpu: &'a Gpu,
}

fn address_or_null(buffer: Option<&Buffer>) -> u64 {
    buffer.map_or(0, |buffer| buffer.handle)
}

impl Kernels<'_> {
    pub fn patches(
        &self,
        addresses: &Buffer,
        pixel_transform: &Buffer,
        positions: &Buffer,
        tiles: usize,
        out: &Buffer,
        residual: &Buffer,
    ) -> Result<()> {
        let arguments = [addresses, pixel_transform, positions, out, residual].map(|buffer| buffer.handle);
        self.launch(self.module.patches, [self.module.config.tokens(0), tiles, 1], THREADS, arguments)
    }

    pub fn layer_norm(&self, input: &Buffer, norm: &Norm, rows: usize, format: Format, out: &Buffer) -> Result<()> {
        let epsilon = norm.epsilon.to_bits().into();
        let fp8 = (format == Format::Fp8).into();
        let arguments = [input.handle, norm.gain.handle, norm.bias.handle, epsilon, rows as u64, fp8, out.handle];
        self.launch(self.module.layer_norm, [rows.div_ceil(BLOCK_ROWS), 1, 1], THREADS, arguments)
    }

    /// Each tile's queries attend to the `keys` of its `sequence`. A token's values follow its keys.
    pub fn attention(
        &self,
        queries: Queries,
        keys: StridedRows,
        sequence: Sequence,
        format: Format,
        out: &Buffer,
    ) -> Result<()> {
        let Module { config, attention, .. } = self.module;
        let warps = config.attention_warps(sequence.merges);
        let pairs = |rows: StridedRows| rows.stride as u64 / 2;
        let arguments = [
            queries.rows.address,
            pairs(queries.rows),
            queries.per_tile as u64,
            keys.address,
            pairs(keys),
            address_or_null(sequence.sizes),
            (format == Format::Fp8).into(),
            out.handle,
        ];
        let grid = [queries.per_tile.div_ceil(QUERIES_PER_WARP * warps), config.width / HEAD_WIDTH, sequence.tiles];
        self.launch(attention[sequence.merges], grid, WARP_SIZE * warps, arguments)
    }

    pub fn merge(&self, input: &Buffer, sequence: Sequence, out: &Buffer, out_sizes: &Buffer) -> Result<()> {
        let count = self.module.config.tokens(sequence.merges) as u64;
        let arguments = [input.handle, address_or_null(sequence.sizes), count, out.handle, out_sizes.handle];
        self.launch(self.module.merge, [sequence.tiles, 1, 1], MERGE_THREADS, arguments)
    }

    pub fn gelu_erf(&self, values: &Buffer, count: usize) -> Result<()> {
        let grid = [(count / 2).div_ceil(THREADS), 1, 1];
        self.launch(self.module.gelu_erf, grid, THREADS, [values.handle, count as u64 / 2])
    }

    pub fn readout(
        &self,
        features: Features,
        readout: &Readout,
        tiles: usize,
        scores: &Buffer,
        embeddings: &Buffer,
    ) -> Result<()> {
        let arguments = [
            features.matrix.handle,
            features.row_step as u64,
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
        let arguments = [halves.handle, (count / VALUES_PER_LOAD) as u64, scale.to_bits().into(), out.handle];
        self.launch(self.module.to_fp8, [(count / VALUES_PER_LOAD).div_ceil(THREADS), 1, 1], THREADS, arguments)
    }

    /// Every argument travels as 64 bits. The driver copies as many bytes as the kernel declares, and CUDA's hosts
    /// are little-endian, so a 32-bit parameter gets the low half.
    fn launch<const N: usize>(
        &self,
        function: CUfunction,
        grid: [usize; 3],
        threads: usize,
        mut values: [u64; N],
    ) -> Result<()> {
        let mut pointers = values.each_mut().map(|value| std::ptr::from_mut(value).cast::<c_void>());
        let grid = grid.map(|size| size as u32).into();
        let block = (threads as u32, 1, 1);
        // SAFETY: each method above lists its kernel's parameters in order, and they are copied during the call.
        // Kernels reach only device memory.
        unsafe { result::launch_kernel(function, grid, block, 0, self.gpu.stream(), &mut pointers) }
            .context("launch a kernel")
    }
}
