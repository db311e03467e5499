//! Compiles the kernels with NVRTC, for one model's shape and one card.
//!
//! The result is machine code: PTX from an NVRTC newer than the driver would not load.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;

use cudarc::nvrtc::result::{self, NvrtcError};
use cudarc::nvrtc::sys;

use super::driver::Owned;
use crate::error::{Error, Result, one_line};
use crate::model::Patches;

macro_rules! files {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../kernels/", $name)))),*] };
}

const HEADERS: [(&str, &str); 2] = files!("device.cuh", "rows.cuh");
const KERNELS: [(&str, &str); 5] = files!("patches.cu", "add_norm.cu", "attention.cu", "gelu_erf.cu", "readout.cu");

/// Threads in a block, for every kernel but attention.
pub const THREADS: usize = 128;

/// Warps in an attention block. Each takes 16 queries; the fewest blocks of up to 8 warps share them evenly.
pub fn attention_warps(tokens: usize) -> usize {
    let warps = tokens.div_ceil(16);
    warps.div_ceil(warps.div_ceil(8))
}

/// One module with every kernel. NVRTC must be loaded.
pub fn compile(patches: &Patches, width: usize, (major, minor): (u32, u32)) -> Result<Vec<u8>> {
    let constants = [
        ("WIDTH", width),
        ("TOKENS", patches.tokens()),
        ("PATCH", patches.size),
        ("ACROSS", patches.across),
        ("LEADING", patches.leading),
        ("THREADS", THREADS),
        ("ATTENTION_WARPS", attention_warps(patches.tokens())),
    ];
    let mut options = vec![format!("--gpu-architecture=sm_{major}{minor}"), "--std=c++17".to_owned()];
    options.extend(constants.map(|(name, value)| format!("-D{name}={value}")));

    let c_string = |text: &str| CString::new(text).expect("kernel source has no zero byte");
    let source = c_string(&KERNELS.map(|(name, _)| format!("#include \"{name}\"\n")).concat());
    let files: Vec<_> = HEADERS.iter().chain(&KERNELS).map(|(name, text)| (c_string(name), c_string(text))).collect();
    let (names, texts): (Vec<_>, Vec<_>) = files.iter().map(|(name, text)| (name.as_ptr(), text.as_ptr())).unzip();
    let failed = |cause: String| Error::Cuda { action: "compile its kernels", cause };
    let check = |status: sys::nvrtcResult| status.result().map_err(|NvrtcError(code)| failed(format!("{code:?}")));

    // SAFETY: the strings outlive the program, which is destroyed once. Each buffer has the size that NVRTC reported,
    // and the log ends with a zero byte.
    unsafe {
        let (mut program, name, count) = (null_mut(), c"kernels.cu".as_ptr(), files.len() as i32);
        check(sys::nvrtcCreateProgram(&mut program, source.as_ptr(), name, count, texts.as_ptr(), names.as_ptr()))?;
        let program = Owned::new(program, result::destroy_program);
        if let Err(NvrtcError(code)) = result::compile_program(program.handle, &options) {
            let log = result::get_program_log(program.handle).unwrap_or_default();
            let log = CStr::from_bytes_until_nul(bytemuck::cast_slice(&log)).unwrap_or_default();
            return Err(failed(one_line(format!("{code:?} for sm_{major}{minor}: {}", log.to_string_lossy()))));
        }
        let mut size = 0;
        check(sys::nvrtcGetCUBINSize(program.handle, &mut size))?;
        let mut code = vec![0_u8; size];
        check(sys::nvrtcGetCUBIN(program.handle, code.as_mut_ptr().cast()))?;
        Ok(code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cuda::libraries::{MAJOR_VERSIONS, NVRTC};

    #[test]
    fn every_kernel_compiles_to_machine_code() {
        NVRTC.load(MAJOR_VERSIONS[0]).unwrap_or_else(|error| panic!("{error}"));
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels")).unwrap();
        assert_eq!(folder.count(), HEADERS.len() + KERNELS.len(), "a file in kernels/ is not listed");

        let siglip = Patches { size: 16, across: 14, leading: 0, normalisation: Default::default() };
        let large_classifier = Patches { across: 24, leading: 1, ..siglip };
        let cards = [(8, 0), (8, 6), (8, 9), (9, 0), (10, 0), (12, 0)];
        for (patches, width, card) in
            cards.map(|c| (siglip, 768, c)).into_iter().chain([(large_classifier, 1024, (9, 0))])
        {
            let code = compile(&patches, width, card).unwrap_or_else(|error| panic!("{error}"));
            assert!(code.starts_with(b"\x7fELF"));
            for (file, _) in KERNELS {
                let section = format!(".text.{}\0", file.trim_end_matches(".cu"));
                assert!(code.windows(section.len()).any(|bytes| bytes == section.as_bytes()), "{file} on {card:?}");
            }
        }
    }
}
