//! Builds an emulated GPU: the stand-ins for NVIDIA's libraries, and a Vulkan driver over lavapipe to go with them.

#[path = "../../../inference/tests/stand_in/build.rs"]
mod build;

use serde_json::json;

pub use self::build::Counters;

/// Builds from the repository at `root` into `output`, and returns that folder for `LD_LIBRARY_PATH`.
pub fn build(root: &str, output: &str) -> String {
    let sources = format!("{root}/inference/tests/stand_in");
    let _ = std::fs::remove_dir_all(output);
    build::cuda(&sources, output);
    let source = format!("{root}/tests/product/gpu/vulkan_driver.cpp");
    let driver = build::library(&sources, output, &source, "libvulkan_stand_in.so", &[]);
    let manifest = json!({"file_format_version": "1.0.0", "ICD": {"library_path": driver, "api_version": "1.3.230"}});
    std::fs::write(format!("{output}/driver.json"), manifest.to_string()).unwrap();
    output.into()
}

/// The variables that choose that Vulkan driver.
pub fn driver(folder: &str) -> [(&'static str, String); 2] {
    ["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, format!("{folder}/driver.json")))
}
