//! Compiles the mocks. The tests of the whole command use this file too.

use std::process::Command;

/// Fortified `longjmp` refuses to change stacks, which is how the emulated threads take turns.
const COMPILER: &str = "c++ -std=c++17 -O3 -march=native -fPIC -shared -fno-strict-aliasing -U_FORTIFY_SOURCE";

/// As in driver.cpp.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Counters {
    pub breaches: i64,
    pub live_objects: i64,
    pub bytes_to_host: i64,
    pub graph_launches: i64,
    pub semaphore_waits: i64,
    pub largest_half: i64,
    pub passes: i64,
    pub idle_starts: i64,
    pub fp8_products: i64,
}

/// Builds the shared library `name` in the folder `output`, and returns its path. `sources` is this file's folder.
pub fn library(sources: &str, output: &str, source: &str, name: &str, needs: &[&str]) -> String {
    std::fs::create_dir_all(output).unwrap();
    let path = format!("{output}/{name}");
    let mut words = COMPILER.split(' ');
    let status = Command::new(words.next().unwrap())
        .args(words)
        .args([source.into(), format!("-I{sources}"), format!("-o{path}"), format!("-Wl,-soname,{name}")])
        .args([("COMPILER", COMPILER), ("SOURCES", sources), ("OUTPUT", output)].map(|(k, v)| format!("-D{k}={v:?}")))
        .args(needs.iter().map(|library| format!("{output}/{library}")))
        .status();
    assert!(status.unwrap().success(), "{source} does not compile");
    path
}

/// The driver, cuBLASLt and NVRTC. Each takes the first name that is asked for, so it wins even where the real one
/// is installed.
pub fn cuda(sources: &str, output: &str) -> [String; 3] {
    let build = |source, name, needs| library(sources, output, &format!("{sources}/{source}"), name, needs);
    [
        build("driver.cpp", "libcuda.so", &[]),
        build("cublas_lt.cpp", "libcublasLt.so.13", &["libcuda.so"]),
        build("nvrtc.cpp", "libnvrtc.so.13", &[]),
    ]
}
