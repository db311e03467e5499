//! Loads the compiled kernels and launches them. Each method mirrors a file in kernels/.

use std::ffi::{CStr, c_void};

use cudarc::driver::result;
use cudarc::driver::sys::{self, CUfunction, CUstream};

use super::compile::{THREADS, attention_warps, compile};
use super::driver::{Buffer, Doing, Gpu, Owned};
use super::weights::{Norm, Readout};
use crate::error::Result;
use crate::model::{Patches, Shape};

/// Rows of a matrix on the device: where the first is, and how many values lie between one and the next.
#[derive(Clone, Copy)]
pub struct Rows {
    pub address: u64,
    pub stride: usize,
}

pub struct Kernels {
    patches: CUfunction,
    add_norm: CUfunction,
    attention: CUfunction,
    gelu_erf: CUfunction,
    readout: CUfunction,
    stream: CUstream,
    tokens: usize,
    heads: usize,
    _module: Owned<sys::CUmodule>,
}

impl Kernels {
    pub fn load(gpu: &Gpu, patches: &Patches, shape: Shape, compute_capability: (u32, u32)) -> Result<Self> {
        const ACTION: &str = "load its kernels";
        let code = compile(patches, shape.width, compute_capability)?;
        // SAFETY: `code` is a whole module, which is paired with the call that unloads it.
        let module =
            unsafe { Owned::new(result::module::load_data(code.as_ptr().cast()).doing(ACTION)?, sys::cuModuleUnload) };
        // SAFETY: the module is loaded, and stays so for as long as its functions are kept.
        let function = |name: &CStr| unsafe { result::module::get_function(module.handle, name.into()) }.doing(ACTION);
        Ok(Self {
            patches: function(c"patches")?,
            add_norm: function(c"add_norm")?,
            attention: function(c"attention")?,
            gelu_erf: function(c"gelu_erf")?,
            readout: function(c"readout")?,
            stream: gpu.stream(),
            tokens: patches.tokens(),
            heads: shape.heads,
            _module: module,
        })
    }

    pub fn patches(&self, addresses: &Buffer, levels: &Buffer, tiles: usize, out: &Buffer) -> Result<()> {
        self.launch(self.patches, [self.tokens, tiles, 1], THREADS, [addresses.handle, levels.handle, out.handle])
    }

    pub fn add_norm(
        &self,
        (base, base_rows): (&Buffer, usize),
        delta: &Buffer,
        norm: &Norm,
        rows: usize,
        [residual, out]: [&Buffer; 2],
    ) -> Result<()> {
        let arguments = [
            base.handle,
            base_rows as u64,
            delta.handle,
            norm.gain.handle,
            norm.bias.handle,
            norm.epsilon.to_bits().into(),
            rows as u64,
            residual.handle,
            out.handle,
        ];
        self.launch(self.add_norm, [rows.div_ceil(THREADS / 32), 1, 1], THREADS, arguments)
    }

    /// `count` queries a tile.
    pub fn attention(&self, queries: Rows, count: usize, keys: Rows, tiles: usize, out: &Buffer) -> Result<()> {
        let (warps, pairs) = (attention_warps(self.tokens), |rows: Rows| rows.stride as u64 / 2);
        let arguments = [queries.address, pairs(queries), count as u64, keys.address, pairs(keys), out.handle];
        self.launch(self.attention, [count.div_ceil(16 * warps), self.heads, tiles], 32 * warps, arguments)
    }

    pub fn gelu_erf(&self, values: &Buffer, count: usize) -> Result<()> {
        self.launch(self.gelu_erf, [(count / 2).div_ceil(THREADS), 1, 1], THREADS, [values.handle, count as u64 / 2])
    }

    pub fn readout(
        &self,
        (residual, delta, row_step): (Option<&Buffer>, &Buffer, usize),
        readout: &Readout,
        tiles: usize,
        [scores, embeddings]: [&Buffer; 2],
    ) -> Result<()> {
        let arguments = [
            residual.map_or(0, |buffer| buffer.handle),
            delta.handle,
            row_step as u64,
            readout.weights.handle,
            readout.bias.handle,
            readout.classes as u64,
            readout.unit_input.into(),
            tiles as u64,
            scores.handle,
            embeddings.handle,
        ];
        self.launch(self.readout, [tiles.div_ceil(THREADS / 32), 1, 1], THREADS, arguments)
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
        let (grid, block) = (grid.map(|size| size as u32).into(), (threads as u32, 1, 1));
        // SAFETY: each method above lists its kernel's parameters in order, and they are copied during the call.
        // Kernels reach only device memory.
        unsafe { result::launch_kernel(f, grid, block, 0, self.stream, &mut pointers) }.doing("launch a kernel")
    }
}
