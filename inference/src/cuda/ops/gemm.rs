//! Linear layers on cuBLASLt: f16 or FP8 operands and f32 sums, with the bias, GELU and the residual in the epilogue.
//!
//! cuBLASLt is column-major, so it sees each of our matrices transposed, and computes outᵀ = W inᵀ.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::c_void;
use std::ptr::{from_ref, null_mut};

use cudarc::cublaslt::sys::cublasLtMatmulDescAttributes_t::*;
use cudarc::cublaslt::sys::cublasLtMatmulPreferenceAttributes_t::*;
use cudarc::cublaslt::sys::{self, cublasLtEpilogue_t, cudaDataType};

use super::driver::{Buffer, Gpu, Owned};
use super::kernels::Format;
use super::libraries::{CublasLt, Toolkit};
use super::weights::Linear;
use crate::error::{Error, Result};

/// What NVIDIA recommends for Hopper and later; earlier cards use less.
const WORKSPACE: u64 = 32 << 20;
const TRANSPOSED: i32 = 1;
const NO_SPLIT_SUMS: u32 = 0;
/// FP8 sums stay in the tensor cores' own precision.
const FAST_SUMS: i8 = 1;

/// What becomes of the product and its bias.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Epilogue {
    /// It is written in f16.
    Store,
    /// It is added to the f16 that is there.
    Add,
    /// Its GELU, in the tanh form, is written in the operands' format.
    TanhGelu,
}

/// A kind of product: `rows` rows in `format`, through a layer.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Product {
    pub rows: usize,
    pub format: Format,
    pub epilogue: Epilogue,
}

pub struct Gemm {
    /// By a layer's inputs and outputs. Asking for an algorithm costs more than a small product.
    plans: HashMap<(usize, usize, Product), Plan>,
    workspace: Buffer,
    stream: sys::cudaStream_t,
    handle: Handle<sys::cublasLtHandle_t>,
    library: &'static CublasLt,
}

type Handle<T> = Owned<T, u32>;

struct Plan {
    operation: Handle<sys::cublasLtMatmulDesc_t>,
    /// Of the weights, the input, what is added, and the output.
    layouts: [Handle<sys::cublasLtMatrixLayout_t>; 4],
    algorithm: sys::cublasLtMatmulAlgo_t,
}

fn check(status: u32, action: &'static str) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(Error::Cuda { action, cause: format!("cuBLASLt status {status}") }) }
}

/// # Safety
/// `create` makes a handle that `destroy` frees.
unsafe fn created<T>(
    create: impl FnOnce(*mut *mut T) -> u32,
    destroy: unsafe extern "C" fn(*mut T) -> u32,
) -> Result<Handle<*mut T>> {
    let mut handle = null_mut();
    check(create(&mut handle), "set up cuBLASLt")?;
    // SAFETY: the caller's promise.
    Ok(unsafe { Owned::foreign(handle, destroy) })
}

impl Gemm {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let library = CublasLt::get()?;
        // SAFETY: the two calls are a pair.
        let handle = unsafe { created(|handle| (library.create)(handle), library.destroy) }?;
        let workspace = gpu.allocate(WORKSPACE as usize)?;
        Ok(Self { plans: HashMap::new(), workspace, stream: gpu.stream().cast(), handle, library })
    }

    /// Whole buffers have the 256-byte alignment that the plans assume.
    pub fn apply(&mut self, layer: &Linear, input: &Buffer, product: Product, out: &Buffer) -> Result<()> {
        let library = self.library;
        let plan = match self.plans.entry((layer.inputs, layer.outputs, product)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Plan::new(library, self.handle.handle, layer, product)?),
        };
        set(library, &plan.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, layer.bias.handle)?;
        let (weights, alpha) = layer.weights_in(product.format);
        let pointer = |buffer: &Buffer| buffer.handle as *const c_void;
        let (beta, added) = match (product.epilogue, product.format) {
            (Epilogue::Add, _) => (1.0_f32, pointer(out)),
            (_, Format::F16) => (0.0, pointer(out)),
            // What is added would be f16, so it cannot stand where FP8 is written.
            (_, Format::Fp8) => (0.0, std::ptr::null()),
        };
        let [weights_layout, input_layout, added_layout, out_layout] =
            plan.layouts.each_ref().map(|layout| layout.handle);
        // SAFETY: the handles are alive, the two scalars are f32 as the plan says, and the rest is device memory.
        let status = unsafe {
            (library.matmul)(
                self.handle.handle,
                plan.operation.handle,
                from_ref(&alpha).cast(),
                pointer(weights),
                weights_layout,
                pointer(input),
                input_layout,
                from_ref(&beta).cast(),
                added,
                added_layout,
                pointer(out),
                out_layout,
                &plan.algorithm,
                pointer(&self.workspace),
                WORKSPACE as usize,
                self.stream,
            )
        };
        check(status, "multiply matrices")
    }
}

impl Plan {
    fn new(library: &CublasLt, handle: sys::cublasLtHandle_t, layer: &Linear, product: Product) -> Result<Self> {
        const ACTION: &str = "plan a product";
        let Product { rows, format, epilogue } = product;
        let layout = |format: Format, height: usize, width: usize| {
            let kind = if format == Format::Fp8 { cudaDataType::CUDA_R_8F_E4M3 } else { cudaDataType::CUDA_R_16F };
            // SAFETY: the two calls are a pair.
            unsafe {
                let create = |layout| (library.create_layout)(layout, kind, height as u64, width as u64, height as i64);
                created(create, library.destroy_layout)
            }
        };
        let (written, name) = match epilogue {
            Epilogue::Store | Epilogue::Add => (Format::F16, cublasLtEpilogue_t::CUBLASLT_EPILOGUE_BIAS),
            Epilogue::TanhGelu => (format, cublasLtEpilogue_t::CUBLASLT_EPILOGUE_GELU_BIAS),
        };
        let layouts = [
            layout(format, layer.inputs, layer.outputs)?,
            layout(format, layer.inputs, rows)?,
            layout(Format::F16, layer.outputs, rows)?,
            layout(written, layer.outputs, rows)?,
        ];

        let sums = sys::cublasComputeType_t::CUBLAS_COMPUTE_32F;
        let scalars = cudaDataType::CUDA_R_32F;
        // SAFETY: the two calls are a pair.
        let operation = unsafe {
            created(|operation| (library.create_operation)(operation, sums, scalars), library.destroy_operation)
        }?;
        set(library, &operation, CUBLASLT_MATMUL_DESC_TRANSA, TRANSPOSED)?;
        set(library, &operation, CUBLASLT_MATMUL_DESC_EPILOGUE, name)?;
        set(library, &operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, layer.bias.handle)?;
        if format == Format::Fp8 {
            set(library, &operation, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, cudaDataType::CUDA_R_16F)?;
            set(library, &operation, CUBLASLT_MATMUL_DESC_FAST_ACCUM, FAST_SUMS)?;
        }

        let [a, b, c, d] = layouts.each_ref().map(|layout| layout.handle);
        // SAFETY: the preference's two calls are a pair, each value has the size passed with it, every handle is alive,
        // and zero is valid for every field of the result.
        unsafe {
            let preference = created(|preference| (library.create_preference)(preference), library.destroy_preference)?;
            let prefer =
                |name, value, size| check((library.set_preference)(preference.handle, name, value, size), ACTION);
            prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, from_ref(&WORKSPACE).cast(), 8)?;
            if format == Format::F16 {
                // A sum that is split for some batch sizes and not others would make an exact score depend on its batch.
                prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, from_ref(&NO_SPLIT_SUMS).cast(), 4)?;
            }
            let mut best = std::mem::zeroed::<sys::cublasLtMatmulHeuristicResult_t>();
            let mut found = 0;
            let status =
                (library.heuristic)(handle, operation.handle, a, b, c, d, preference.handle, 1, &mut best, &mut found);
            check(status, ACTION)?;
            match found {
                0 => Err(Error::Cuda { action: ACTION, cause: "cuBLASLt has no algorithm for it".into() }),
                _ => Ok(Self { operation, layouts, algorithm: best.algo }),
            }
        }
    }
}

fn set<T>(
    library: &CublasLt,
    operation: &Handle<sys::cublasLtMatmulDesc_t>,
    name: sys::cublasLtMatmulDescAttributes_t,
    value: T,
) -> Result<()> {
    // SAFETY: the descriptor is alive, and cuBLASLt checks the value's size against the attribute's.
    check(
        unsafe { (library.set_attribute)(operation.handle, name, from_ref(&value).cast(), size_of::<T>()) },
        "describe a product",
    )
}
