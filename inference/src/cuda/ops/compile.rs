//! Compiles the kernels with NVRTC, for one model's shape and one GPU.
//!
//! The result is machine code: PTX from an NVRTC newer than the driver would not load.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use belvedere_cache::Key;
use cudarc::nvrtc::sys::{nvrtcProgram, nvrtcResult};

use crate::cuda::driver::libraries::{self, Nvrtc, ToolkitLibrary};
use crate::error::{Error, Result, one_line};
use crate::model::{MERGES, Patches};

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../kernels/", $name)))),*] };
}

const HEADERS: [(&str, &str); 2] = files!("device.cuh", "rows.cuh");
const KERNELS: [(&str, &str); 7] =
    files!("patches.cu", "layer_norm.cu", "attention.cu", "merge.cu", "gelu_erf.cu", "readout.cu", "to_fp8.cu");

/// Threads in a block, for every kernel but attention and merging.
pub const THREADS: usize = 128;
/// A pass has about one tile for each multiprocessor, so the block that merges a tile's tokens is large.
pub const MERGE_THREADS: usize = 512;
/// The rows of a tensor core's fragment.
pub const QUERIES_PER_WARP: usize = 16;
const MAX_ATTENTION_WARPS: usize = 8;

/// What the kernels are compiled for.
#[derive(Clone, Copy)]
pub struct KernelConfig {
    pub patches: Patches,
    pub width: usize,
    /// The tokens that each merge removes, or zero if none does.
    pub tokens_per_merge: usize,
    /// Whether they can write FP8.
    pub fp8: bool,
    pub compute_capability: (u32, u32),
}

impl KernelConfig {
    /// How many times a pass may merge tokens.
    pub fn merges(&self) -> usize {
        if self.tokens_per_merge > 0 { MERGES } else { 0 }
    }

    /// A tile's tokens after this many `merges`.
    pub fn tokens(&self, merges: usize) -> usize {
        self.patches.tokens() - merges * self.tokens_per_merge
    }

    /// Warps in an attention block. The queries are shared evenly among as few blocks as can hold them.
    pub fn attention_warps(&self, merges: usize) -> usize {
        let warps = self.tokens(merges).div_ceil(QUERIES_PER_WARP);
        let blocks = warps.div_ceil(MAX_ATTENTION_WARPS);
        warps.div_ceil(blocks)
    }

    fn options(&self) -> Vec<String> {
        let constants = [
            ("WIDTH", self.width),
            ("TOKENS", self.patches.tokens()),
            ("PATCH_SIZE", self.patches.size),
            ("PATCHES_PER_SIDE", self.patches.per_side),
            ("CLASS_TOKENS", self.patches.class_tokens),
            ("TOKENS_PER_MERGE", self.tokens_per_merge),
            ("FP8", self.fp8.into()),
            ("THREADS", THREADS),
            ("MERGE_THREADS", MERGE_THREADS),
        ];

        let (major, minor) = self.compute_capability;
        let mut options = vec![format!("--gpu-architecture=sm_{major}{minor}"), "--std=c++17".to_owned()];
        options.extend(constants.map(|(name, value)| format!("-D{name}={value}")));
        options
            .extend((0..=MERGES).map(|merges| format!("-DATTENTION_WARPS_{merges}={}", self.attention_warps(merges))));
        options
    }

    /// Names the machine code by its source, its options and the compiler.
    pub fn key(&self) -> Key {
        Key::new("kernels", (HEADERS, KERNELS, self.options(), libraries::file_stamps()))
    }

    /// One module with every kernel.
    pub fn compile(&self) -> Result<Vec<u8>> {
        let _span = tracing::info_span!("compile kernels").entered();
        let c_string = |text: &str| CString::new(text).expect("kernel source has no zero byte");
        let source = c_string(&KERNELS.map(|(name, _)| format!("#include \"{name}\"\n")).concat());
        let files: Vec<_> =
            HEADERS.iter().chain(&KERNELS).map(|(name, text)| (c_string(name), c_string(text))).collect();
        let (names, texts): (Vec<_>, Vec<_>) = files.iter().map(|(name, text)| (name.as_ptr(), text.as_ptr())).unzip();

        let options: Vec<CString> = self.options().iter().map(|option| c_string(option)).collect();
        let options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();

        let mut program = Program { nvrtc: Nvrtc::get()?, handle: null_mut() };
        let nvrtc = program.nvrtc;
        let name = c"kernels.cu".as_ptr();
        let count = files.len() as i32;
        // SAFETY: the strings outlive the program, and each pair of calls gives a size and then fills that many bytes.
        unsafe {
            check((nvrtc.create_program)(
                &mut program.handle,
                source.as_ptr(),
                name,
                count,
                texts.as_ptr(),
                names.as_ptr(),
            ))?;
            let status = (nvrtc.compile_program)(program.handle, options.len() as i32, options.as_ptr());
            if status != nvrtcResult::NVRTC_SUCCESS {
                let log = program.output(nvrtc.log_size, nvrtc.log)?;
                let (major, minor) = self.compute_capability;
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
                return Err(compile_error(one_line(format!("{status:?} for sm_{major}{minor}: {log}"))));
            }
            program.output(nvrtc.cubin_size, nvrtc.cubin)
        }
    }
}

fn compile_error(cause: String) -> Error {
    Error::Cuda { action: "compile its kernels", cause }
}

fn check(status: nvrtcResult) -> Result<()> {
    if status == nvrtcResult::NVRTC_SUCCESS { Ok(()) } else { Err(compile_error(format!("{status:?}"))) }
}

struct Program {
    nvrtc: &'static Nvrtc,
    handle: nvrtcProgram,
}

type Getter<T> = unsafe extern "C" fn(nvrtcProgram, *mut T) -> nvrtcResult;

impl Program {
    /// # Safety
    /// `fill` writes as many bytes as `size` says.
    unsafe fn output(&self, size: Getter<usize>, fill: Getter<std::ffi::c_char>) -> Result<Vec<u8>> {
        let mut length = 0;
        // SAFETY: the program is alive, and the caller's promise.
        unsafe {
            check(size(self.handle, &mut length))?;
            let mut bytes = vec![0_u8; length];
            check(fill(self.handle, bytes.as_mut_ptr().cast())).map(|()| bytes)
        }
    }
}

impl Drop for Program {
    fn drop(&mut self) {
        // SAFETY: the handle is ours, or is null, which NVRTC refuses.
        unsafe { (self.nvrtc.destroy_program)(&mut self.handle) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_compiles_to_machine_code() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels")).unwrap();
        assert_eq!(folder.count(), HEADERS.len() + KERNELS.len(), "a file in kernels/ is not listed");

        let patches = Patches { size: 16, per_side: 14, class_tokens: 0, normalisation: Default::default() };
        let siglip = |capability| KernelConfig {
            patches,
            width: 768,
            tokens_per_merge: 39,
            fp8: capability >= (8, 9),
            compute_capability: capability,
        };
        let patches = Patches { per_side: 24, class_tokens: 1, ..patches };
        let large_classifier = KernelConfig { patches, width: 1024, tokens_per_merge: 0, fp8: false, ..siglip((9, 0)) };
        for wanted in
            [(8, 0), (8, 6), (8, 9), (9, 0), (10, 0), (12, 0)].map(siglip).into_iter().chain([large_classifier])
        {
            let code = wanted.compile().unwrap_or_else(|error| panic!("{error}"));
            assert!(code.starts_with(b"\x7fELF"));
            for (file, _) in KERNELS {
                let section = format!(".text.{}", file.trim_end_matches(".cu"));
                let is_there = code.windows(section.len()).any(|bytes| bytes == section.as_bytes());
                assert!(is_there, "{file} on {:?}", wanted.compute_capability);
            }
        }
    }
}
