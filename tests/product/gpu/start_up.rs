//! What happens before the first tile is scored: libraries are found, the cache is read, and the GPU is checked.

use std::fs;

use serde_json::Value;

use super::*;

const QUICK_SHOOT: &str = "shoot room.glb --model model --budget 6 --count 1 --size 32x18 -o out";

#[test]
fn a_second_run_compiles_nothing_and_a_damaged_cache_is_rebuilt() {
    let sandbox = sandbox();
    let run = || {
        sandbox.write("compilations", "");
        Run::of(with_gpu(&sandbox, QUICK_SHOOT).env("STAND_IN_COMPILATIONS", "compilations")).ok();
        let compiled = String::from_utf8(sandbox.read("compilations")).unwrap();
        let [kernels, pipelines] = ["kernels", "pipeline"].map(|what| compiled.matches(what).count());
        (kernels, pipelines, counters(&sandbox).passes, sandbox.json("out/shots.json")["shots"].clone())
    };
    let entries = || Vec::from_iter(fs::read_dir(sandbox.cache()).unwrap().map(|entry| entry.unwrap().path()));
    let inodes =
        || entries().iter().map(|path| std::os::unix::fs::MetadataExt::ino(&path.metadata().unwrap())).sum::<u64>();
    let first = run();
    let written = inodes();
    assert!(first.0 == 1 && first.1 > 4, "{first:?}");
    // Nor is anything converted or written again, and one pass warms the GPU up where four checked it.
    let warm = (0, 0, first.2 - 3, first.3.clone());
    assert_eq!((run(), inodes()), (warm.clone(), written));

    for (index, path) in entries().iter().enumerate() {
        let mut bytes = fs::read(path).unwrap();
        if index % 2 == 0 {
            bytes[0] ^= 1
        } else {
            bytes.truncate(bytes.len() / 2)
        }
        fs::write(path, bytes).unwrap();
    }
    assert_eq!([run(), run()], [first.clone(), warm]);

    // Other weights in the same place are not taken for the old ones.
    let mut other = SeededVit::siglip(MODEL);
    let (name, (_, values)) = other
        .tensors
        .iter_mut()
        .find(|tensor| tensor.0.ends_with("layers.1.mlp.fc2.weight") && tensor.0.starts_with("vision"))
        .unwrap();
    values[100..].iter_mut().for_each(|value| *value = -*value);
    let name = name.clone();
    fs::remove_dir_all(sandbox.path("model")).and_then(|()| fs::create_dir(sandbox.path("model"))).unwrap();
    other.write_to(&sandbox.path("model")).unwrap();
    assert_ne!(run().3, first.3, "{name}");
}

#[test]
fn a_card_that_disagrees_with_the_cpu_drops_to_f16_and_then_to_the_cpu() {
    let sandbox = sandbox();
    let shoot = |wrong_type: &str, flags: &str| {
        Run::of(with_gpu(&sandbox, &format!("{QUICK_SHOOT}{flags}")).env("STAND_IN_WRONG_TYPE", wrong_type))
    };
    let outcome = || {
        let shots = sandbox.json("out/shots.json");
        [&shots["scorer"], &shots["warnings"][0]["code"]].map(|text| text.as_str().unwrap_or_default().to_owned())
    };
    // It says so every time.
    for _ in 0..2 {
        assert!(shoot("28", " --require-gpu").ok().err.contains("in FP8 with merged tokens disagree with the CPU's"));
        assert_eq!(outcome(), ["model, CUDA (Stand-in), f16", "gpu-slowed"]);
    }
    shoot("2", " --require-gpu").fails(3, "in f16 disagree with the CPU's");
    assert!(shoot("2", "").ok().err.contains("in f16 disagree with the CPU's"));
    assert!(matches!(outcome(), [scorer, code] if scorer.starts_with("model, CPU") && code == "gpu-passed-over"));
}

#[test]
fn libraries_are_taken_from_the_named_folders_then_the_loaders_path_then_python() {
    let sandbox = sandbox();
    let copy = |from: &str, to: &str| sandbox.write(to, fs::read(format!("{}/{from}", *STAND_INS)).unwrap());
    let python = "venv/lib/python3.11/site-packages/nvidia/cu13/lib";
    copy("libcuda.so", "loader/libcuda.so");
    let files = ["named/libnvrtc.so.12", "loader/libnvrtc.so", &format!("{python}/libnvrtc.so.13")];
    files.iter().for_each(|file| copy("libnvrtc.so.13", file));
    for file in files {
        let mut command = sandbox.command("doctor --json");
        let folders = [("BELVEDERE_CUDA_LIBS", "named"), ("LD_LIBRARY_PATH", "loader"), ("VIRTUAL_ENV", "venv")];
        let run = Run::of(command.envs(folders.map(|(name, folder)| (name, sandbox.path(folder)))));
        let report: Value = serde_json::from_str(&run.out).unwrap();
        assert_eq!(report["libraries"][1]["path"], sandbox.path(file).to_str().unwrap());
        fs::remove_file(sandbox.path(file)).unwrap();
    }
}

#[test]
fn a_driver_that_is_found_twice_is_listed_once() {
    let sandbox = sandbox();
    let manifest = format!("{}/driver.json", *STAND_INS);
    sandbox.write("again.json", fs::read(&manifest).unwrap());
    let both = format!("{manifest}:{}", sandbox.path("again.json").display());
    let run = Run::of(with_gpu(&sandbox, "doctor --json").env("VK_ICD_FILENAMES", &both).env("VK_DRIVER_FILES", &both));
    assert_eq!(serde_json::from_str::<Value>(&run.ok().out).unwrap()["vulkan"].as_array().unwrap().len(), 1);
}

#[test]
fn hiding_every_device_is_not_blamed_on_a_requirement() {
    let run = Run::of(with_gpu(&sandbox(), "bench score --model model").env("CUDA_VISIBLE_DEVICES", ""));
    assert!(!run.err.contains("required"), "{}", run.err);
    run.fails(3, "CUDA_VISIBLE_DEVICES hides every Vulkan device");
}
