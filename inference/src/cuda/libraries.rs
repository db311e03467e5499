//! Finds NVIDIA's libraries before cudarc looks for them, since it panics when one is missing.
//!
//! cudarc loads by name. A library outside the loader's path is therefore opened by its full path first, after
//! which the loader knows it by name too.

use std::env;
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cudarc::{cublaslt, driver, nvrtc};

use crate::error::{Error, Result};

/// The major versions of CUDA whose interfaces the back end keeps to, newest first.
pub const MAJOR_VERSIONS: [u32; 2] = [13, 12];

pub struct Library {
    name: &'static str,
    /// The Python package that has it, for each of [`MAJOR_VERSIONS`].
    packages: [&'static str; 2],
    symbol: &'static CStr,
    is_present: unsafe fn() -> bool,
    handle: unsafe fn() -> &'static libloading::Library,
}

pub const DRIVER: Library = Library {
    name: "libcuda",
    packages: [""; 2],
    symbol: c"cuDriverGetVersion",
    is_present: driver::sys::is_culib_present,
    handle: driver::sys::culib,
};

pub const NVRTC: Library = Library {
    name: "libnvrtc",
    packages: ["nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc-cu12"],
    symbol: c"nvrtcGetCUBIN",
    is_present: nvrtc::sys::is_culib_present,
    handle: nvrtc::sys::culib,
};

pub const CUBLAS_LT: Library = Library {
    name: "libcublasLt",
    packages: ["nvidia-cublas", "nvidia-cublas-cu12"],
    symbol: c"cublasLtGetCudartVersion",
    is_present: cublaslt::sys::is_culib_present,
    handle: cublaslt::sys::culib,
};

/// Each library that the CUDA back end needs, and the file that was loaded for it, if any.
pub fn cuda_libraries() -> Vec<(&'static str, Option<PathBuf>)> {
    let newest = driver_version().map_or(MAJOR_VERSIONS[0], |version| version / 1000);
    let others = [NVRTC, CUBLAS_LT].map(|library| (library.name, library.load(newest).ok()));
    [(DRIVER.name, DRIVER.on_loader_path())].into_iter().chain(others).collect()
}

/// The newest CUDA version that the driver runs, as 1000 x major + 10 x minor.
pub fn driver_version() -> Result<u32> {
    DRIVER.on_loader_path().ok_or(Error::NoDriver)?;
    let mut version = 0;
    // SAFETY: the library has this symbol, which needs no initialisation and writes one integer.
    let status = unsafe { driver::sys::cuDriverGetVersion(&mut version) };
    // The toolkit's link-time stub fails every call.
    status.result().map(|()| version as u32).map_err(|_| Error::NoDriver)
}

impl Library {
    /// Makes the library usable through cudarc. Off the loader's path, none newer than `newest` is taken.
    pub fn load(&self, newest: u32) -> Result<PathBuf> {
        let named = env::var_os("BELVEDERE_CUDA_LIBS").unwrap_or_default();
        let named: Vec<_> = env::split_paths(&named).filter(|folder| folder.is_dir()).collect();
        self.open_in(&named, newest);
        let found = self.on_loader_path().or_else(|| {
            self.open_in(&usual_folders(), newest);
            self.on_loader_path()
        });
        let package = self.packages[usize::from(newest < MAJOR_VERSIONS[0])];
        found.ok_or(Error::MissingLibrary { library: self.name, package })
    }

    fn open_in(&self, folders: &[PathBuf], newest: u32) {
        for folder in folders {
            for major in MAJOR_VERSIONS.into_iter().filter(|&major| major <= newest) {
                if keep_open(&folder.join(format!("{}.so.{major}", self.name))) {
                    // NVRTC opens this companion by name when it first compiles.
                    for companion in matches(folder, &format!("{}-builtins.so.{major}.*", self.name)) {
                        keep_open(&companion);
                    }
                    return;
                }
            }
        }
    }

    /// The file that cudarc uses, if it finds one that has our symbol.
    fn on_loader_path(&self) -> Option<PathBuf> {
        // SAFETY: loading runs the initialisers of NVIDIA's library. `handle` panics only if `is_present` is false.
        // The symbol is used as an address alone, and `dladdr` fills `info` with a C string when it succeeds.
        unsafe {
            let library = (self.is_present)().then(|| (self.handle)())?;
            let address = *library.get::<*const c_void>(self.symbol.to_bytes_with_nul()).ok()?;
            let mut info: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(address, &mut info) != 0)
                .then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
        }
    }
}

fn keep_open(path: &Path) -> bool {
    // SAFETY: this runs the initialisers of a library that is named as NVIDIA's and is never unloaded.
    path.exists() && unsafe { libloading::Library::new(path) }.map(std::mem::forget).is_ok()
}

/// Where toolkits, conda and pip put the libraries. The active environment comes first.
fn usual_folders() -> Vec<PathBuf> {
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
