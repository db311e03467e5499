//! Turns the driver's status codes into this crate's errors.

use cudarc::driver::result::DriverError;
use cudarc::driver::sys::CUresult;

use crate::error::{Error, Result};

/// Names the action that a failed call was part of.
pub trait ErrorContext<T> {
    fn context(self, action: &'static str) -> Result<T>;
}

impl<T> ErrorContext<T> for std::result::Result<T, DriverError> {
    fn context(self, action: &'static str) -> Result<T> {
        self.map_err(|error| {
            if error.0 == CUresult::CUDA_ERROR_OUT_OF_MEMORY {
                return Error::CudaOutOfMemory;
            }
            let cause = error.error_string().map_or("unknown error".into(), |text| text.to_string_lossy());
            Error::Cuda { action, cause: format!("{cause} (error {})", error.0 as u32) }
        })
    }
}

impl ErrorContext<()> for CUresult {
    fn context(self, action: &'static str) -> Result<()> {
        self.result().context(action)
    }
}
