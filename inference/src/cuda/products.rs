//! Linear layers on cuBLASLt: f16 operands, f32 sums, and bias and GELU in the epilogue.
//!
//! cuBLASLt is column-major, so it sees each of our matrices transposed, and computes outᵀ = W inᵀ.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::c_void;
use std::ptr::from_ref;

use cudarc::cublaslt::result::{self, CublasError};
use cudarc::cublaslt::sys::cublasLtMatmulDescAttributes_t::*;
use cudarc::cublaslt::sys::cublasLtMatmulPreferenceAttributes_t::*;
use cudarc::cublaslt::sys::{self, cublasLtEpilogue_t, cublasStatus_t, cudaDataType};

use super::driver::{Buffer, Gpu, Owned};
use super::weights::Linear;
use crate::error::{Error, Result};

/// What NVIDIA recommends for Hopper and later; earlier cards use less.
const WORKSPACE: u64 = 32 << 20;
const TRANSPOSED: i32 = 1;
const NO_SPLIT_SUMS: u32 = 0;

/// What follows the product.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Epilogue {
    Bias,
    BiasThenTanhGelu,
}

pub struct Products {
    /// By inputs, outputs, rows and epilogue. Asking for an algorithm costs more than a small product.
    plans: HashMap<(usize, usize, usize, Epilogue), Plan>,
    workspace: Buffer,
    stream: sys::cudaStream_t,
    library: Owned<sys::cublasLtHandle_t, cublasStatus_t>,
}

struct Plan {
    operation: Owned<sys::cublasLtMatmulDesc_t, cublasStatus_t>,
    /// Of the weights, the input and the output.
    layouts: [Owned<sys::cublasLtMatrixLayout_t, cublasStatus_t>; 3],
    algorithm: sys::cublasLtMatmulAlgo_t,
}

fn failed(action: &'static str) -> impl Fn(CublasError) -> Error {
    move |error| Error::Cuda { action, cause: format!("cuBLASLt status {}", error.0 as u32) }
}

impl Products {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let handle = result::create_handle().map_err(failed("start cuBLASLt"))?;
        // SAFETY: the new handle is paired with its destructor.
        let library = unsafe { Owned::new(handle, sys::cublasLtDestroy) };
        let workspace = gpu.allocate(WORKSPACE as usize)?;
        Ok(Self { plans: HashMap::new(), workspace, stream: gpu.stream().cast(), library })
    }

    /// Applies `layer` to `rows` rows. Whole buffers have the 256-byte alignment that the plans assume.
    pub fn apply(&mut self, layer: &Linear, input: &Buffer, rows: usize, then: Epilogue, out: &Buffer) -> Result<()> {
        let plan = match self.plans.entry((layer.inputs, layer.outputs, rows, then)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(Plan::new(self.library.handle, layer, rows, then).map_err(failed("plan a product"))?)
            }
        };
        set(plan.operation.handle, CUBLASLT_MATMUL_DESC_BIAS_POINTER, layer.bias.handle)
            .map_err(failed("set a bias"))?;
        let [weights_layout, input_layout, out_layout] = plan.layouts.each_ref().map(|layout| layout.handle);
        let pointer = |buffer: &Buffer| buffer.handle as *mut c_void;
        // SAFETY: the handles are alive, the two scalars are f32 as the plan says, and the rest is device memory.
        let status = unsafe {
            sys::cublasLtMatmul(
                self.library.handle,
                plan.operation.handle,
                from_ref(&1.0_f32).cast(),
                pointer(&layer.weights),
                weights_layout,
                pointer(input),
                input_layout,
                from_ref(&0.0_f32).cast(),
                pointer(out),
                out_layout,
                pointer(out),
                out_layout,
                &plan.algorithm,
                pointer(&self.workspace),
                WORKSPACE as usize,
                self.stream,
            )
        };
        status.result().map_err(failed("multiply matrices"))
    }
}

type Status<T> = std::result::Result<T, CublasError>;

impl Plan {
    fn new(library: sys::cublasLtHandle_t, layer: &Linear, rows: usize, then: Epilogue) -> Status<Self> {
        let layout = |height: usize, width: usize| {
            let handle =
                result::create_matrix_layout(cudaDataType::CUDA_R_16F, height as u64, width as u64, height as i64)?;
            // SAFETY: the new handle is paired with its destructor.
            Ok(unsafe { Owned::new(handle, sys::cublasLtMatrixLayoutDestroy) })
        };
        let layouts = [layout(layer.inputs, layer.outputs)?, layout(layer.inputs, rows)?, layout(layer.outputs, rows)?];

        let handle =
            result::create_matmul_desc(sys::cublasComputeType_t::CUBLAS_COMPUTE_32F, cudaDataType::CUDA_R_32F)?;
        // SAFETY: the new handle is paired with its destructor.
        let operation = unsafe { Owned::new(handle, sys::cublasLtMatmulDescDestroy) };
        let epilogue = match then {
            Epilogue::Bias => cublasLtEpilogue_t::CUBLASLT_EPILOGUE_BIAS,
            Epilogue::BiasThenTanhGelu => cublasLtEpilogue_t::CUBLASLT_EPILOGUE_GELU_BIAS,
        };
        set(handle, CUBLASLT_MATMUL_DESC_TRANSA, TRANSPOSED)?;
        set(handle, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue)?;
        set(handle, CUBLASLT_MATMUL_DESC_BIAS_POINTER, layer.bias.handle)?;

        let [a, b, c] = layouts.each_ref().map(|layout| layout.handle);
        // SAFETY: the preference is paired with its destructor, each value has the size passed with it, and every
        // handle is alive.
        let algorithm = unsafe {
            let preference = Owned::new(result::create_matmul_pref()?, sys::cublasLtMatmulPreferenceDestroy);
            let prefer = |name, value, size| result::set_matmul_pref_attribute(preference.handle, name, value, size);
            prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, from_ref(&WORKSPACE).cast(), 8)?;
            // A sum that is split for some batch sizes and not others would make a score depend on its batch.
            prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, from_ref(&NO_SPLIT_SUMS).cast(), 4)?;
            result::get_matmul_algo_heuristic(library, handle, a, b, c, c, preference.handle)?.algo
        };
        Ok(Self { operation, layouts, algorithm })
    }
}

fn set<T>(operation: sys::cublasLtMatmulDesc_t, name: sys::cublasLtMatmulDescAttributes_t, value: T) -> Status<()> {
    // SAFETY: callers pass a live descriptor, and cuBLASLt checks the value's size against the attribute's.
    unsafe { result::set_matmul_desc_attribute(operation, name, from_ref(&value).cast(), size_of::<T>()) }
}
