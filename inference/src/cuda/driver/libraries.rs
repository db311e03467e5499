//! Finds and loads NVIDIA's libraries.
//!
//! cudarc loads a library by a list of names of its own, so it cannot be made to keep to our order of folders. It calls
//! the driver, of which a machine has one. NVRTC and cuBLASLt are called through tables of our own, with its types.

use std::env;
use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::hash::Hash;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use belvedere_cache::file_stamp;
use cudarc::cublaslt::sys::*;
use cudarc::driver;
use cudarc::nvrtc::sys::{nvrtcProgram, nvrtcResult};
use libloading::Library;

use crate::error::{Error, Result};

/// The major versions of CUDA whose interfaces the back end keeps to.
pub const MIN_CUDA_MAJOR: u32 = 12;
const MAX_CUDA_MAJOR: u32 = 13;

/// A struct with a pointer to each function, and the library that they are in.
macro_rules! functions {
    ($table:ident { $($field:ident = $symbol:ident($($parameter:ty),*) -> $result:ty;)* }) => {
        pub struct $table {
            $(pub $field: unsafe extern "C" fn($($parameter),*) -> $result,)*
            pub path: PathBuf,
            _library: Library,
        }

        impl $table {
            /// `None` if there is no such file, or it lacks a function.
            fn open(file: &Path) -> Option<Self> {
                // SAFETY: this runs the initialisers of a library that is named as NVIDIA's. Each function has the
                // signature in its header, and the table keeps the library loaded.
                unsafe {
                    let library = Library::new(file).ok()?;
                    let path = file_of(&library, [$(stringify!($symbol)),*][0])?;
                    Some(Self { $($field: *library.get(stringify!($symbol)).ok()?,)* path, _library: library })
                }
            }
        }
    };
}

type Text = *const c_char;
type Address = *const c_void;
type Layout = cublasLtMatrixLayout_t;

functions!(Nvrtc {
    version = nvrtcVersion(*mut c_int, *mut c_int) -> nvrtcResult;
    create_program = nvrtcCreateProgram(*mut nvrtcProgram, Text, Text, c_int, *const Text, *const Text) -> nvrtcResult;
    destroy_program = nvrtcDestroyProgram(*mut nvrtcProgram) -> nvrtcResult;
    compile_program = nvrtcCompileProgram(nvrtcProgram, c_int, *const Text) -> nvrtcResult;
    log_size = nvrtcGetProgramLogSize(nvrtcProgram, *mut usize) -> nvrtcResult;
    log = nvrtcGetProgramLog(nvrtcProgram, *mut c_char) -> nvrtcResult;
    cubin_size = nvrtcGetCUBINSize(nvrtcProgram, *mut usize) -> nvrtcResult;
    cubin = nvrtcGetCUBIN(nvrtcProgram, *mut c_char) -> nvrtcResult;
});

// Statuses are plain numbers, since a newer library may have more than cudarc's enum.
functions!(CublasLt {
    cuda_version = cublasLtGetCudartVersion() -> usize;
    create = cublasLtCreate(*mut cublasLtHandle_t) -> u32;
    destroy = cublasLtDestroy(cublasLtHandle_t) -> u32;
    create_layout = cublasLtMatrixLayoutCreate(*mut Layout, cudaDataType, u64, u64, i64) -> u32;
    destroy_layout = cublasLtMatrixLayoutDestroy(Layout) -> u32;
    create_operation = cublasLtMatmulDescCreate(*mut cublasLtMatmulDesc_t, cublasComputeType_t, cudaDataType) -> u32;
    destroy_operation = cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t) -> u32;
    set_attribute =
        cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t, cublasLtMatmulDescAttributes_t, Address, usize) -> u32;
    create_preference = cublasLtMatmulPreferenceCreate(*mut cublasLtMatmulPreference_t) -> u32;
    destroy_preference = cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t) -> u32;
    set_preference = cublasLtMatmulPreferenceSetAttribute(
        cublasLtMatmulPreference_t, cublasLtMatmulPreferenceAttributes_t, Address, usize
    ) -> u32;
    heuristic = cublasLtMatmulAlgoGetHeuristic(
        cublasLtHandle_t, cublasLtMatmulDesc_t, Layout, Layout, Layout, Layout, cublasLtMatmulPreference_t, c_int,
        *mut cublasLtMatmulHeuristicResult_t, *mut c_int
    ) -> u32;
    matmul = cublasLtMatmul(
        cublasLtHandle_t, cublasLtMatmulDesc_t, Address, Address, Layout, Address, Layout, Address, Address, Layout,
        Address, Layout, *const cublasLtMatmulAlgo_t, Address, usize, cudaStream_t
    ) -> u32;
});

/// A library that comes with the toolkit, and not with the driver.
pub trait ToolkitLibrary: Sized + Sync + 'static {
    const NAME: &str;
    /// The Python packages that have it.
    const CUDA_13_PACKAGE: &str;
    const CUDA_12_PACKAGE: &str;

    /// With the major version of CUDA that it was built for.
    fn open_versioned(file: &Path) -> Option<(Self, u32)>;

    fn cell() -> &'static OnceLock<Self>;

    /// The first in the documented order that the driver can run. It stays loaded.
    fn get() -> Result<&'static Self> {
        if let Some(loaded) = Self::cell().get() {
            return Ok(loaded);
        }

        let newest = driver_version().map_or(MAX_CUDA_MAJOR, |version| version / 1000);
        let mut unusable = None;
        for file in candidates(Self::NAME, newest) {
            match Self::open_versioned(&file) {
                Some((library, major)) if (MIN_CUDA_MAJOR..=newest).contains(&major) => {
                    return Ok(Self::cell().get_or_init(|| library));
                }
                Some((_, major)) => unusable = unusable.or(Some((file, major))),
                None => {}
            }
        }

        let package = if newest < MAX_CUDA_MAJOR { Self::CUDA_12_PACKAGE } else { Self::CUDA_13_PACKAGE };
        Err(match unusable {
            None => Error::MissingLibrary { library: Self::NAME, package },
            Some((file, major)) => Error::CudaUnusable {
                cause: format!("{} is for CUDA {major} and the driver for CUDA {newest}", file.display()),
                fix: "name a folder with libraries of the driver's version in BELVEDERE_CUDA_LIBS",
            },
        })
    }
}

impl Nvrtc {
    /// Major and minor.
    pub fn release(&self) -> (u32, u32) {
        let [mut major, mut minor] = [0; 2];
        // SAFETY: it writes two integers.
        unsafe { (self.version)(&mut major, &mut minor) };
        (major as u32, minor as u32)
    }
}

impl ToolkitLibrary for Nvrtc {
    const NAME: &str = "libnvrtc";
    const CUDA_13_PACKAGE: &str = "nvidia-cuda-nvrtc";
    const CUDA_12_PACKAGE: &str = "nvidia-cuda-nvrtc-cu12";

    fn open_versioned(file: &Path) -> Option<(Self, u32)> {
        let nvrtc = Self::open(file)?;
        let (major, minor) = nvrtc.release();
        // NVRTC opens this companion by name when it first compiles, which works once it has been opened by its path.
        for companion in matches(nvrtc.path.parent()?, &format!("libnvrtc-builtins.so.{major}.{minor}")) {
            // SAFETY: this runs the initialisers of a library that is named as NVIDIA's and is never unloaded.
            let _ = unsafe { Library::new(companion) }.map(std::mem::forget);
        }
        Some((nvrtc, major))
    }

    fn cell() -> &'static OnceLock<Self> {
        static LOADED: OnceLock<Nvrtc> = OnceLock::new();
        &LOADED
    }
}

impl ToolkitLibrary for CublasLt {
    const NAME: &str = "libcublasLt";
    const CUDA_13_PACKAGE: &str = "nvidia-cublas";
    const CUDA_12_PACKAGE: &str = "nvidia-cublas-cu12";

    fn open_versioned(file: &Path) -> Option<(Self, u32)> {
        let library = Self::open(file)?;
        // SAFETY: it takes nothing.
        let version = unsafe { (library.cuda_version)() };
        Some((library, version as u32 / 1000))
    }

    fn cell() -> &'static OnceLock<Self> {
        static LOADED: OnceLock<CublasLt> = OnceLock::new();
        &LOADED
    }
}

/// Each library that the CUDA back end needs, and the file that was loaded for it, if any.
pub fn cuda_libraries() -> Vec<(&'static str, Option<PathBuf>)> {
    vec![
        ("libcuda", driver_file()),
        (Nvrtc::NAME, Nvrtc::get().ok().map(|library| library.path.clone())),
        (CublasLt::NAME, CublasLt::get().ok().map(|library| library.path.clone())),
    ]
}

/// Changes when the driver or a library does.
pub fn file_stamps() -> impl Hash {
    Vec::from_iter(cuda_libraries().into_iter().map(|(_, path)| path.as_deref().map(file_stamp)))
}

/// The newest CUDA version that the driver runs, as 1000 x major + 10 x minor.
pub fn driver_version() -> Result<u32> {
    driver_file().ok_or(Error::NoDriver)?;
    let mut version = 0;
    // SAFETY: the library has this symbol, which needs no initialisation and writes one integer.
    let status = unsafe { driver::sys::cuDriverGetVersion(&mut version) };
    // The toolkit's link-time stub fails every call.
    status.result().map(|()| version as u32).map_err(|_| Error::NoDriver)
}

fn driver_file() -> Option<PathBuf> {
    // SAFETY: loading runs the initialisers of NVIDIA's library. `culib` panics only if that is not present.
    file_of(unsafe { driver::sys::is_culib_present().then(|| driver::sys::culib()) }?, "cuDriverGetVersion")
}

/// The file that a library was loaded from, if it has `symbol`.
fn file_of(library: &Library, symbol: &str) -> Option<PathBuf> {
    // SAFETY: the symbol is used as an address alone, and `dladdr` fills `info` with a C string when it succeeds.
    unsafe {
        let address = *library.get::<Address>(symbol).ok()?;
        let mut info: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut info) != 0)
            .then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

/// The files to try: in the folders of `BELVEDERE_CUDA_LIBS`, on the loader's path, and in the default folders.
fn candidates(library: &str, newest: u32) -> impl Iterator<Item = PathBuf> {
    let versions = (MIN_CUDA_MAJOR..=MAX_CUDA_MAJOR.min(newest)).rev();
    let names: Vec<_> =
        versions.map(|major| format!("{library}.so.{major}")).chain([format!("{library}.so")]).collect();

    let named = env::var_os("BELVEDERE_CUDA_LIBS").unwrap_or_default();
    let named: Vec<PathBuf> = env::split_paths(&named).filter(|folder| folder.is_dir()).collect();
    // The loader looks for a name that has no folder.
    let folders = named.into_iter().chain([PathBuf::new()]).chain(std::iter::once_with(default_folders).flatten());
    folders.flat_map(move |folder| Vec::from_iter(names.iter().map(|name| folder.join(name))))
}

/// Where toolkits, conda and pip put the libraries. The active environment comes first.
fn default_folders() -> Vec<PathBuf> {
    let paths = |name| env::var_os(name).map_or(Vec::new(), |list| env::split_paths(&list).collect());
    let home = env::home_dir().unwrap_or_default();
    let mut prefixes = ["VIRTUAL_ENV", "CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"].map(paths).concat();
    prefixes.extend(paths("PATH").iter().filter_map(|bin| Some(bin.parent()?.to_owned())));
    prefixes.extend([home.join(".local"), "/usr/local/cuda".into(), "/usr/local".into(), "/usr".into()]);
    prefixes.extend(matches(&home, ".pyenv/versions/*"));
    library_folders(&prefixes, &paths("PYTHONPATH"))
}

fn library_folders(prefixes: &[PathBuf], python_path: &[PathBuf]) -> Vec<PathBuf> {
    let patterns = ["lib*/python3*/*-packages/nvidia/*/lib", "lib64", "lib"];
    let installed = prefixes.iter().flat_map(|prefix| patterns.iter().flat_map(|pattern| matches(prefix, pattern)));
    python_path.iter().flat_map(|folder| matches(folder, "nvidia/*/lib")).chain(installed).collect()
}

/// A relative folder has no matches: code is never loaded from wherever the program happens to run.
fn matches(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    folder.is_absolute().then(|| glob::glob(&pattern).ok()).flatten().into_iter().flatten().flatten().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_folders_of_python_packages() {
        let prefix = tempfile::Builder::new().prefix("venv[1]").tempdir().unwrap();

        let packages = ["lib/python3.11/site-packages/nvidia/cu13/lib", "lib/python3/dist-packages/nvidia/cublas/lib"];

        let packages = packages.map(|folder| prefix.path().join(folder));
        packages.iter().for_each(|folder| std::fs::create_dir_all(folder).unwrap());
        let found = library_folders(&[prefix.path().to_owned()], &[]);
        assert!(packages.iter().all(|folder| found.contains(folder)), "{found:?}");
    }
}
