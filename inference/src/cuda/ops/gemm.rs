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

use super::kernels::Format;
use super::linear::Linear;
use crate::cuda::driver::libraries::{CublasLt, ToolkitLibrary};
use crate::cuda::driver::{Buffer, Gpu, Owned};
use crate::error::{Error, Result};

/// What NVIDIA recommends for Hopper and later; earlier GPUs use less.
const WORKSPACE_BYTES: u64 = 32 << 20;
const TRANSPOSED: i32 = 1;
const NO_SPLIT_K: u32 = 0;
/// FP8 sums stay in the tensor cores' own precision.
const FAST_ACCUMULATION: i8 = 1;

/// What a GEMM does with its result, to which the bias has been added.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Epilogue {
    /// It is written in f16.
    Store,
    /// It is added to the f16 that is there.
    Add,
    /// Its GELU, in the tanh form, is written in the operands' format.
    TanhGelu,
}

/// One GEMM through a layer: `rows` rows of input in `format`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct GemmConfig {
    pub rows: usize,
    pub format: Format,
    pub epilogue: Epilogue,
}

/// A cuBLASLt handle and its workspace, for one stream.
pub struct Gemm {
    /// Asking for an algorithm costs more than a small GEMM.
    plans: HashMap<PlanKey, Plan>,
    workspace: Buffer,
    stream: sys::cudaStream_t,
    handle: Handle<sys::cublasLtHandle_t>,
    library: &'static CublasLt,
}

type Handle<T> = Owned<T, u32>;

#[derive(PartialEq, Eq, Hash)]
struct PlanKey {
    inputs: usize,
    outputs: usize,
    config: GemmConfig,
}

/// The descriptors and the algorithm for one kind of GEMM.
struct Plan {
    operation: Handle<sys::cublasLtMatmulDesc_t>,
    layouts: Layouts,
    algorithm: sys::cublasLtMatmulAlgo_t,
}

/// cuBLASLt's A, B, C and D.
struct Layouts {
    weights: Handle<sys::cublasLtMatrixLayout_t>,
    input: Handle<sys::cublasLtMatrixLayout_t>,
    addend: Handle<sys::cublasLtMatrixLayout_t>,
    out: Handle<sys::cublasLtMatrixLayout_t>,
}

fn check(status: u32, action: &'static str) -> Result<()> {
    if status == 0 { Ok(()) } else { Err(Error::Cuda { action, cause: format!("cuBLASLt status {status}") }) }
}

/// # Safety
/// `create` makes a handle that `destroy` frees.
unsafe fn create_handle<T>(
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
        let handle = unsafe { create_handle(|handle| (library.create)(handle), library.destroy) }?;
        let workspace = gpu.allocate(WORKSPACE_BYTES as usize)?;
        Ok(Self { plans: HashMap::new(), workspace, stream: gpu.stream().cast(), handle, library })
    }

    /// Whole buffers have the 256-byte alignment that the plans assume.
    pub fn apply(&mut self, layer: &Linear, input: &Buffer, config: GemmConfig, out: &Buffer) -> Result<()> {
        let library = self.library;
        let plan = match self.plans.entry(PlanKey { inputs: layer.inputs, outputs: layer.outputs, config }) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(Plan::new(library, self.handle.handle, layer, config)?),
        };
        set_attribute(library, &plan.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, layer.bias.handle)?;

        let (weights, alpha) = layer.weights_in(config.format);
        let pointer = |buffer: &Buffer| buffer.handle as *const c_void;
        let (beta, addend) = match (config.epilogue, config.format) {
            (Epilogue::Add, _) => (1.0_f32, pointer(out)),
            (_, Format::F16) => (0.0, pointer(out)),
            // The addend would be f16, so it cannot stand where FP8 is written.
            (_, Format::Fp8) => (0.0, std::ptr::null()),
        };

        // SAFETY: the handles are alive, the two scalars are f32 as the plan says, and the rest is device memory.
        let status = unsafe {
            (library.matmul)(
                self.handle.handle,
                plan.operation.handle,
                from_ref(&alpha).cast(),
                pointer(weights),
                plan.layouts.weights.handle,
                pointer(input),
                plan.layouts.input.handle,
                from_ref(&beta).cast(),
                addend,
                plan.layouts.addend.handle,
                pointer(out),
                plan.layouts.out.handle,
                &plan.algorithm,
                pointer(&self.workspace),
                WORKSPACE_BYTES as usize,
                self.stream,
            )
        };
        check(status, "multiply matrices")
    }
}

impl Plan {
    fn new(library: &CublasLt, handle: sys::cublasLtHandle_t, layer: &Linear, config: GemmConfig) -> Result<Self> {
        const ACTION: &str = "plan a product";
        let GemmConfig { rows, format, epilogue } = config;
        let layout = |format: Format, height: usize, width: usize| {
            let kind = if format == Format::Fp8 { cudaDataType::CUDA_R_8F_E4M3 } else { cudaDataType::CUDA_R_16F };
            // SAFETY: the two calls are a pair.
            unsafe {
                let create = |layout| (library.create_layout)(layout, kind, height as u64, width as u64, height as i64);
                create_handle(create, library.destroy_layout)
            }
        };
        let (out_format, library_epilogue) = match epilogue {
            Epilogue::Store | Epilogue::Add => (Format::F16, cublasLtEpilogue_t::CUBLASLT_EPILOGUE_BIAS),
            Epilogue::TanhGelu => (format, cublasLtEpilogue_t::CUBLASLT_EPILOGUE_GELU_BIAS),
        };
        let layouts = Layouts {
            weights: layout(format, layer.inputs, layer.outputs)?,
            input: layout(format, layer.inputs, rows)?,
            addend: layout(Format::F16, layer.outputs, rows)?,
            out: layout(out_format, layer.outputs, rows)?,
        };

        let compute_type = sys::cublasComputeType_t::CUBLAS_COMPUTE_32F;
        let scale_type = cudaDataType::CUDA_R_32F;
        // SAFETY: the two calls are a pair.
        let operation = unsafe {
            create_handle(
                |operation| (library.create_operation)(operation, compute_type, scale_type),
                library.destroy_operation,
            )
        }?;
        set_attribute(library, &operation, CUBLASLT_MATMUL_DESC_TRANSA, TRANSPOSED)?;
        set_attribute(library, &operation, CUBLASLT_MATMUL_DESC_EPILOGUE, library_epilogue)?;
        set_attribute(library, &operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, layer.bias.handle)?;
        if format == Format::Fp8 {
            set_attribute(library, &operation, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, cudaDataType::CUDA_R_16F)?;
            set_attribute(library, &operation, CUBLASLT_MATMUL_DESC_FAST_ACCUM, FAST_ACCUMULATION)?;
        }

        let [a, b, c, d] =
            [&layouts.weights, &layouts.input, &layouts.addend, &layouts.out].map(|layout| layout.handle);
        // SAFETY: the preference's two calls are a pair, each value has the size passed with it, every handle is alive,
        // and zero is valid for every field of the result.
        unsafe {
            let preference =
                create_handle(|preference| (library.create_preference)(preference), library.destroy_preference)?;
            let prefer =
                |name, value, size| check((library.set_preference)(preference.handle, name, value, size), ACTION);
            prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, from_ref(&WORKSPACE_BYTES).cast(), 8)?;
            if format == Format::F16 {
                // Split-K for some batch sizes and not others would make an exact score depend on its batch.
                prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, from_ref(&NO_SPLIT_K).cast(), 4)?;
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

fn set_attribute<T>(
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
