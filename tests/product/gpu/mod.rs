//! The real command on an emulated GPU: lavapipe draws into exported memory, and the real CUDA back end and kernels
//! read it through the stand-ins for NVIDIA's libraries.

mod stand_ins;
mod start_up;

use std::process::Command;
use std::sync::LazyLock;

use belvedere_samples::seeded::{SMALL, SeededVit, VitSizes};
use serde_json::Value;

use self::stand_ins::Counters;
use crate::common::*;

const SHOOT: &str = "shoot room.glb --model model --budget 60 --count 3 --size 32x18";
/// Deep enough to merge its tokens, with tiles of 64 pixels.
const MODEL: VitSizes = VitSizes { depth: 12, patch: 16, across: 4, ..SMALL };
/// Between f16 on the GPU and f32 on the CPU.
const SCORE_TOLERANCE: f64 = 5e-4;
const TILE_BYTES: i64 = 64 * 64 * 4;

static STAND_INS: LazyLock<String> = LazyLock::new(|| {
    stand_ins::build(env!("CARGO_MANIFEST_DIR"), concat!(env!("CARGO_TARGET_TMPDIR"), "/emulated-gpu"))
});

/// Also holds a small model.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("model")).unwrap();
    SeededVit::siglip(MODEL).write_to(&sandbox.path("model")).unwrap();
    sandbox
}

/// As in a container that has CUDA and lacks NVIDIA's Vulkan driver.
fn with_cuda(sandbox: &Sandbox, words: &str) -> Command {
    let mut command = sandbox.command(words);
    command.env("LD_LIBRARY_PATH", &*STAND_INS).env("STAND_IN_REPORT", "counters").env_remove("CUDA_VISIBLE_DEVICES");
    command
}

fn with_gpu(sandbox: &Sandbox, words: &str) -> Command {
    let mut command = with_cuda(sandbox, words);
    command.envs(stand_ins::driver(&STAND_INS));
    command
}

fn counters(sandbox: &Sandbox) -> Counters {
    bytemuck::pod_read_unaligned(&sandbox.read("counters"))
}

#[test]
fn both_gpus_and_both_hand_off_modes_score_like_the_cpu_copy_no_pixel_and_never_idle() {
    let sandbox = sandbox();
    for (capability, semaphores) in [("80", false), ("80", true), ("90", false), ("90", true)] {
        let mut command = with_gpu(&sandbox, &format!("{SHOOT} -o gpu --require-gpu --seed 3"));
        command.env("STAND_IN_CAPABILITY", capability).envs(semaphores.then_some(("STAND_IN_SEMAPHORES", "1")));
        Run::of(&mut command).ok();
        let shots = sandbox.json("gpu/shots.json");
        let counters = counters(&sandbox);
        let format = if capability == "90" { "FP8" } else { "f16" };
        let scorer = format!("model, CUDA (Stand-in), {format} with merged tokens, then f16");
        assert_eq!([&shots["renderer"], &shots["scorer"]], ["Stand-in H100, trace", &scorer]);
        assert_eq!((counters.breaches, counters.live_objects, counters.semaphore_waits > 2), (0, 0, semaphores));
        assert_eq!(counters.fp8_products > 0, capability == "90");

        // A GPU's first run checks each arithmetic with eight tiles, and a later one warms up with four. After that the
        // host lets the GPU idle only once: it needs every score to know which candidates to score again.
        let (starts, tiles) = if semaphores { (1, 4) } else { (2, 16) };
        assert!(counters.idle_starts == starts + 2 && counters.passes >= 20, "{counters:?}");
        // Statistics for each tile, and a score and an embedding for each one scored.
        let [rendered, small] = ["rendered", "small"].map(|count| shots["views"][count].as_i64().unwrap());
        let [statistics, score] = [32, 4 * (1 + 64)];
        let rescored_bytes = counters.bytes_to_host - (rendered - small) * statistics - (60 + tiles) * score;
        assert!((10..=30).any(|rescored| rescored_bytes == rescored * (statistics + score)), "{counters:?}");
        // Every pass replays a graph, but the first of each size and arithmetic. The seed decides which sizes occur.
        assert_eq!(counters.passes - counters.graph_launches, if capability == "90" { 3 } else { 2 }, "{counters:?}");

        Run::of(&mut with_gpu(
            &sandbox,
            "render room.glb --cameras gpu/shots.json -o tiles --quality tile --tile-size 64",
        ))
        .ok();
        let on_cpu = sandbox.ok("score tiles/0000.png tiles/0001.png tiles/0002.png --model model --precision f32").out;
        let score = |value: &Value| value["score"].as_f64().unwrap();
        let on_cpu = Vec::from_iter(on_cpu.lines().map(|line| score(&serde_json::from_str(line).unwrap())));
        let on_gpu =
            Vec::from_iter(shots["shots"].as_array().unwrap().iter().map(|shot| shot["tile_score"].as_f64().unwrap()));
        assert_eq!((on_cpu.len(), on_gpu.len()), (3, 3));
        // The shots' scores lie far enough apart that one tile's could not pass for another's.
        assert!(on_cpu.windows(2).all(|pair| (pair[0] - pair[1]).abs() > 10.0 * SCORE_TOLERANCE), "{on_cpu:?}");
        let agree = on_cpu.iter().zip(&on_gpu).all(|(cpu, gpu)| (cpu - gpu).abs() < SCORE_TOLERANCE);
        assert!(agree, "{on_gpu:?} against {on_cpu:?}");
    }
}

#[test]
fn scarce_memory_shrinks_the_batch() {
    let sandbox = sandbox();
    // cuBLASLt's workspace, the weights and a few tiles.
    let limits = [("STAND_IN_MEMORY", (32 << 20) + 2_000_000), ("STAND_IN_EXPORT_BYTES", 9 * TILE_BYTES)];
    let mut command = with_gpu(&sandbox, &format!("{SHOOT} -o out --require-gpu"));
    Run::of(command.envs(limits.map(|(name, bytes)| (name, bytes.to_string())))).ok();
    assert_eq!((&sandbox.json("out/shots.json")["views"]["scored"], counters(&sandbox).breaches), (&60.into(), 0));
    Run::of(command.env("STAND_IN_MEMORY", "1000")).fails(3, "ran out of memory");
}

#[test]
fn a_lost_device_is_an_error_and_not_a_hang() {
    let sandbox = sandbox();
    // Once the GPU has been checked, the first passes are the search's.
    Run::of(&mut with_gpu(&sandbox, "shoot room.glb --model model --budget 1 --count 1 --size 32x18 -o first")).ok();
    let faults = [("STAND_IN_LAUNCHES", "300", "CUDA failed to"), ("STAND_IN_BATCHES", "4", "Vulkan device was lost")];
    for (name, value, cause) in faults {
        let mut command = with_gpu(&sandbox, &format!("{SHOOT} -o out"));
        // After a failed submit, the layers go on waiting for it.
        Run::of(command.env(name, value).env("STAND_IN_SEMAPHORES", "1").env_remove("BELVEDERE_VALIDATE"))
            .fails(3, cause);
        assert!(!sandbox.path("out").exists());

        let mut batch = with_gpu(&sandbox, &format!("{} -o night --jobs 1", SHOOT.replace("shoot", "batch")));
        Run::of(batch.env(name, value).env("STAND_IN_SEMAPHORES", "1").env_remove("BELVEDERE_VALIDATE"))
            .fails(3, cause);
        assert!(sandbox.read("night/results.jsonl").is_empty());
    }
}

#[test]
fn a_gpu_that_is_passed_over_is_explained() {
    let sandbox = sandbox();
    let run = Run::of(with_cuda(&sandbox, &format!("{SHOOT} -o out")).env("VK_LOADER_DRIVERS_SELECT", "lvp*")).ok();
    assert!(run.err.contains("Vulkan does not see Stand-in") && run.err.contains("NVIDIA_DRIVER_CAPABILITIES"));
    assert_eq!(sandbox.json("out/shots.json")["warnings"][0]["code"], "gpu-passed-over");
    Run::of(&mut with_cuda(&sandbox, &format!("{SHOOT} -o out --require-gpu"))).fails(3, "Vulkan does not see");
}

#[test]
fn doctor_describes_the_gpu_and_honours_the_choice_of_device() {
    let sandbox = sandbox();
    let report = |command: &mut Command| serde_json::from_str::<Value>(&Run::of(command).out).unwrap();
    for device in ["0", "GPU-30313233", "h100"] {
        let report =
            report(with_gpu(&sandbox, &format!("doctor --json --device {device}")).env("STAND_IN_SEMAPHORES", "1"));
        assert_eq!(report["hand_off"], "exported memory, with timeline semaphores");
        assert_eq!(report["cuda"][0]["uuid"], report["vulkan"][0]["uuid"]);
    }
    let hidden = report(with_gpu(&sandbox, "doctor --json").env("CUDA_VISIBLE_DEVICES", ""));
    assert_eq!((&hidden["ready"], &hidden["renderer"]), (&false.into(), &Value::Null));
}

#[test]
fn the_checks_and_benchmarks_for_a_gpu_pass_on_the_emulated_one() {
    let sandbox = sandbox();
    for semaphores in [false, true] {
        let mut command = with_gpu(&sandbox, "check hand-off --model model");
        let run = Run::of(command.envs(semaphores.then_some(("STAND_IN_SEMAPHORES", "1")))).ok();
        assert_eq!(run.out.matches(r#""passed":true"#).count(), 4, "{}", run.out);
    }
    let faulty = [("STAND_IN_SEMAPHORES", "1"), ("STAND_IN_SKIPS_WAITS", "1")];
    let run = Run::of(with_gpu(&sandbox, "check hand-off --model model").envs(faulty).env_remove("BELVEDERE_VALIDATE"));
    assert!(run.status == 3 && run.out.contains(r#"renderer late","passed":false"#), "{}{}", run.out, run.err);

    let run =
        Run::of(&mut with_gpu(&sandbox, "bench pipeline room.glb --model model --views 4 --repeats 1 --json")).ok();
    assert_eq!(serde_json::from_str::<Value>(&run.out).unwrap()["results"].as_array().unwrap().len(), 4);
    assert_eq!(counters(&sandbox).breaches, 0);
}

#[test]
fn the_job_benchmark_runs_both_commands_and_asks_how_busy_the_card_is() {
    use std::os::unix::fs::PermissionsExt;
    let sandbox = sandbox();
    let samples = "#!/bin/sh\necho \"$@\" > asked\necho 'GPU-3031, 40'\necho 'GPU-3031, 60'\nexec sleep 600\n";
    sandbox.write("bin/nvidia-smi", samples);
    std::fs::set_permissions(sandbox.path("bin/nvidia-smi"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", sandbox.path("bin").display(), std::env::var("PATH").unwrap());
    let words = "bench job room.glb robot.glb --model model --require-gpu --uploads 3 --json -- --budget 6 --count 1 --size 32x18";
    let report: Value = serde_json::from_str(&Run::of(with_gpu(&sandbox, words).env("PATH", path)).ok().out).unwrap();

    assert!(
        String::from_utf8(sandbox.read("asked")).unwrap().contains("--id=GPU-30313233-3435-3637-3839-616263646566")
    );
    let stages = [("shoot", "stage: wait for scores, ms"), ("batch", "stage: pictures, ms")];
    for (result, (command, stage)) in report["results"].as_array().unwrap().iter().zip(stages) {
        assert_eq!([&result["name"], &result["unit"]], [command, "uploads/h"]);
        assert_eq!(result["details"]["busy: card, %"], 50.0);
        assert!(result["details"][stage].as_f64().unwrap() > 0.0, "{result}");
    }
}
