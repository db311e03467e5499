//! Hashes this crate's source, so that what one build has cached or verified is not trusted by another. It also
//! tells the tests which instruction sets this processor has.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn hash_folder(folder: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    let mut paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    paths.sort();
    for path in paths {
        if path.is_dir() { hash_folder(&path, hasher)? } else { fs::read(&path)?.hash(hasher) }
    }
    Ok(())
}

/// Only tests may depend on these: the library detects instruction sets at run time.
fn report_instruction_sets() {
    println!("cargo::rustc-check-cfg=cfg(host_has_avx2, host_has_avx512)");
    #[cfg(target_arch = "x86_64")]
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "x86_64") {
        use std::arch::is_x86_feature_detected as has;
        if has!("avx2") && has!("fma") {
            println!("cargo::rustc-cfg=host_has_avx2");
        }
        if has!("avx512f") && has!("avx512bw") && has!("avx512vnni") {
            println!("cargo::rustc-cfg=host_has_avx512");
        }
    }
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    for folder in ["src", "kernels"] {
        println!("cargo::rerun-if-changed={folder}");
        hash_folder(Path::new(folder), &mut hasher)?;
    }
    println!("cargo::rustc-env=SOURCE_HASH={:016x}", hasher.finish());
    report_instruction_sets();
    Ok(())
}
