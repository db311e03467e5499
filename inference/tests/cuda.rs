//! The real CUDA back end and the real kernel source, run against mocks of NVIDIA's libraries and compared with
//! the CPU back end.

mod common;
mod stand_in;

use belvedere_inference::*;
use belvedere_samples::seeded::{self, SMALL, SeededVit, VitSizes};
use common::{assert_aligned, assert_close, locate, reference};
use stand_in::{Renderer, StandIn};

/// cuBLASLt's codes for two data types.
const CUDA_R_16F: &str = "2";
const CUDA_R_8F_E4M3: &str = "28";

/// Runs a test, and then requires that it broke only as many rules as it meant to and freed everything.
fn with_stand_in(planted_breaches: i64, test: impl FnOnce(&StandIn)) {
    let stand_in = StandIn::lock();
    let descriptors = || std::fs::read_dir("/proc/self/fd").unwrap().count();
    let before = stand_in.counters();
    let descriptors_before = descriptors();

    StandIn::set("STAND_IN_CAPABILITY", "90");
    StandIn::set("STAND_IN_WRONG_TYPE", "0");
    test(&stand_in);
    stand_in.tidy();

    let after = stand_in.counters();
    assert_eq!((after.breaches - before.breaches, after.live_objects), (planted_breaches, 0));
    assert_eq!(descriptors(), descriptors_before);
}

fn scorers(files: &ModelFiles) -> (CudaScorer, CpuScorer) {
    let device = &cuda_devices().unwrap()[0];
    let prompts = &Prompts::default();
    (CudaScorer::new(device, files, prompts).unwrap(), CpuScorer::new(files, prompts, Precision::F32).unwrap())
}

#[track_caller]
fn assert_alike(actual: &Scores, expected: &Scores) {
    assert_aligned(&actual.embeddings, &expected.embeddings, expected.dimension, 0.99999);
    assert_close(&actual.scores, &expected.scores, 5e-3);
}

/// Scores one batch.
fn score_once(gpu: &mut CudaScorer, tiles: &[u8], capacity: u32, indices: &[u32], arithmetic: Arithmetic) -> Scores {
    let renderer = Renderer::new(capacity, gpu.tile_size());
    gpu.import(renderer.export(true)).unwrap();
    renderer.render(1, tiles, &[]);
    gpu.submit(1, capacity, indices, arithmetic).unwrap();
    gpu.collect().unwrap().scores
}

#[test]
fn the_device_and_its_libraries_are_described() {
    with_stand_in(0, |_| {
        let device = &cuda_devices().unwrap()[0];
        assert_eq!((&*device.name, &device.uuid, device.compute_capability), ("Stand-in", b"0123456789abcdef", (9, 0)));
        for (name, path) in cuda_libraries() {
            assert!(path.unwrap().file_name().unwrap().to_str().unwrap().starts_with(&format!("{name}.so")));
        }
    });
}

/// The kernels that miss their reference.
fn failing_kernels() -> Vec<&'static str> {
    let checks = check_kernels(&cuda_devices().unwrap()[0], 128).unwrap();
    assert_eq!(checks.len(), 29);
    let mut failing: Vec<_> = checks.iter().filter(|check| !check.passed()).map(|check| check.kernel).collect();
    failing.sort();
    failing.dedup();
    failing
}

#[test]
fn each_kernel_matches_its_reference_and_planted_faults_do_not() {
    with_stand_in(0, |stand_in| {
        assert_eq!(failing_kernels(), [""; 0]);
        let faults = [
            (c"key < COUNT", c"key <= COUNT", &["attention", "attention to FP8"][..]),
            (c" - mean * mean", c"", &["layer_norm", "layer_norm to FP8"]),
            (c"right >> 8 * channel", c"left >> 8 * channel", &["patches"]),
            (c"while (tokens.joins[root])", c"if (tokens.joins[root])", &["merge"]),
        ];
        for (from, to, kernels) in faults {
            stand_in.plant(from, to);
            let failing = failing_kernels();
            stand_in.plant(c"", c"");
            assert_eq!(failing, kernels);
        }
    });
}

#[test]
fn the_mock_catches_a_wrong_semaphore_type_a_closed_descriptor_and_a_wrong_teardown() {
    use std::os::fd::{AsRawFd, IntoRawFd};

    use cudarc::driver::sys::{self, CUexternalSemaphoreHandleType as Type};
    with_stand_in(3, |_| {
        // The scorer makes a context current.
        let (gpu, _) = scorers(&locate(&SeededVit::classifier(SMALL, 2).write()));
        let mut tiles = Renderer::new(1, gpu.tile_size()).export(true);
        let slot = tiles.slots.remove(0);
        let timeline = tiles.semaphores.unwrap().rendered;
        let binary = sys::CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC {
            type_: Type::CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD,
            handle: sys::CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC_st__bindgen_ty_1 { fd: timeline.as_raw_fd() },
            flags: 0,
            reserved: [0; 16],
        };
        let fd = slot.memory.into_raw_fd();
        let description = sys::CUDA_EXTERNAL_MEMORY_HANDLE_DESC {
            type_: sys::CUexternalMemoryHandleType::CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD,
            handle: sys::CUDA_EXTERNAL_MEMORY_HANDLE_DESC_st__bindgen_ty_1 { fd },
            size: slot.allocation_size,
            flags: sys::CUDA_EXTERNAL_MEMORY_DEDICATED,
            reserved: [0; 16],
        };
        // SAFETY: the mock refuses each wrong call without acting on it.
        unsafe {
            assert!(sys::cuImportExternalSemaphore(&mut std::ptr::null_mut(), &binary).result().is_err());
            let mut memory = std::ptr::null_mut();
            sys::cuImportExternalMemory(&mut memory, &description).result().unwrap();
            let mapped = cudarc::driver::result::external_memory::get_mapped_buffer(memory, 0, 16).unwrap();
            assert!(sys::cuDestroyExternalMemory(memory).result().is_err());
            sys::cuMemFree_v2(mapped).result().unwrap();
            let spare = libc::dup(fd);
            libc::close(fd);
            assert!(sys::cuDestroyExternalMemory(memory).result().is_err());
            libc::dup2(spare, fd);
            libc::close(spare);
            sys::cuDestroyExternalMemory(memory).result().unwrap();
        }
    });
}

#[test]
fn uploaded_tiles_and_new_prompts_score_like_the_cpu() {
    with_stand_in(0, |_| {
        let model = SeededVit::siglip(SMALL).write();
        let (mut gpu, mut cpu) = scorers(&locate(&model));
        let tiles = seeded::tiles(1, 5, gpu.tile_size());
        let before = gpu.score_pixels(&tiles, &[1, 0], true).unwrap();
        assert_alike(&before, &cpu.score(&tiles, &[1, 0], true));
        let prompts = Prompts { wanted: vec!["zebra".into()], ..Prompts::default() };
        gpu.set_prompts(&prompts).and(cpu.set_prompts(&prompts)).unwrap();
        let after = gpu.score_pixels(&tiles, &[1, 4], true).unwrap();
        assert_alike(&after, &cpu.score(&tiles, &[1, 4], true));
        assert_ne!(before.scores[0], after.scores[0]);
    });
}

#[test]
fn both_architectures_score_like_the_cpu() {
    with_stand_in(0, |_| {
        // The real token counts, 196 and 197, end in a partial chunk of keys; 64 fills one exactly.
        let sizes = VitSizes { width: 128, heads: 2, hidden: 208, across: 14, ..SMALL };
        let whole_chunk = VitSizes { patch: 20, across: 8, ..SMALL };
        for model in [
            SeededVit::siglip(sizes),
            SeededVit::classifier(sizes, 5),
            SeededVit::classifier(SMALL, 2),
            SeededVit::siglip(whole_chunk),
        ] {
            let (mut gpu, cpu) = scorers(&locate(&model.write()));
            let tiles = seeded::tiles(1, 5, gpu.tile_size());
            let indices = [4, 0, 2];
            assert_alike(
                &score_once(&mut gpu, &tiles, 5, &indices, Arithmetic::Exact),
                &cpu.score(&tiles, &indices, true),
            );
        }
    });
}

#[test]
#[ignore = "emulates a ViT-B/16, which takes a few minutes"]
fn the_default_model_matches_transformers_in_16_bits() {
    with_stand_in(0, |stand_in| {
        let (mut gpu, cpu) = scorers(&locate(DEFAULT_MODEL));
        let scores = score_once(&mut gpu, &common::tiles(), 3, &[0, 1, 2], Arithmetic::Exact);
        assert_aligned(&scores.embeddings, &reference("siglip.images"), 768, 0.9999);
        assert_close(&scores.scores, &cpu.score(&common::tiles(), &[0, 1, 2], false).scores, 5e-3);
        let largest = stand_in.counters().largest_half;
        println!("the largest 16-bit activation is {largest}");
        assert!((1..65504 / 8).contains(&largest), "f16 has less than three bits to spare");
        assert_eq!((gpu.model().fallback_reason(), gpu.model().approximates()), (None, true));
    });
}

#[test]
fn the_approximate_arithmetic_is_what_each_gpu_allows_and_stays_near_the_exact_one() {
    with_stand_in(0, |stand_in| {
        let model = SeededVit::siglip(VitSizes { depth: 12, across: 6, ..SMALL }).write();
        for (capability, precision) in [("80", "f16 with merged tokens"), ("90", "FP8 with merged tokens")] {
            StandIn::set("STAND_IN_CAPABILITY", capability);
            let (mut gpu, cpu) = scorers(&locate(&model));
            assert!(
                gpu.model().describe(Arithmetic::Approximate).ends_with(precision),
                "{:?}",
                gpu.model().fallback_reason()
            );
            let tiles = seeded::tiles(1, 3, gpu.tile_size());
            let indices = [2, 0, 1];
            let expected = cpu.score(&tiles, &indices, true);
            let before = stand_in.counters().fp8_products;

            let exact = score_once(&mut gpu, &tiles, 3, &indices, Arithmetic::Exact);
            assert_alike(&exact, &expected);
            assert_eq!(stand_in.counters().fp8_products, before);
            let approximate = score_once(&mut gpu, &tiles, 3, &indices, Arithmetic::Approximate);
            assert_aligned(&approximate.embeddings, &expected.embeddings, expected.dimension, 0.98);
            assert_ne!(approximate.embeddings, exact.embeddings);
            assert_eq!(stand_in.counters().fp8_products - before, if capability == "90" { 4 * 12 } else { 0 });
        }
    });
}

#[test]
fn arithmetic_that_disagrees_with_the_cpu_is_not_used() {
    with_stand_in(0, |stand_in| {
        let model = SeededVit::siglip(SMALL).write();
        StandIn::set("STAND_IN_WRONG_TYPE", CUDA_R_8F_E4M3);
        let (mut gpu, cpu) = scorers(&locate(&model));
        assert!(
            gpu.model().fallback_reason().unwrap().contains("FP8 disagree with the CPU's")
                && !gpu.model().approximates()
        );
        let tiles = seeded::tiles(1, 1, gpu.tile_size());
        let before = stand_in.counters().fp8_products;
        assert_alike(&score_once(&mut gpu, &tiles, 1, &[0], Arithmetic::Approximate), &cpu.score(&tiles, &[0], true));
        assert_eq!(stand_in.counters().fp8_products, before);

        StandIn::set("STAND_IN_WRONG_TYPE", CUDA_R_16F);
        let refused = CudaScorer::new(&cuda_devices().unwrap()[0], &locate(&model), &Prompts::default());
        assert!(refused.err().unwrap().to_string().contains("in f16 disagree with the CPU's"));
    });
}

#[test]
fn batches_go_round_the_slots_with_no_wait_between_passes_and_no_pixel_reaches_the_host() {
    with_stand_in(0, |stand_in| {
        let model = SeededVit::classifier(SMALL, 2).write();
        let files = locate(&model);
        let prompts = Prompts::default();
        let large_gpu = CudaDevice { multiprocessors: 132, ..cuda_devices().unwrap().remove(0) };
        let launches_before = stand_in.counters().graph_launches;
        let mut gpu = CudaScorer::new(&large_gpu, &files, &prompts).unwrap();
        let cpu = CpuScorer::new(&files, &prompts, Precision::F32).unwrap();
        // Loading checks two full passes in each arithmetic. A classifier has one mode, so all but the first replay.
        assert_eq!(stand_in.counters().graph_launches - launches_before, 3);

        // The batches below take passes of 1, 16, 128, 4 and 4 tiles. Each size is captured the first time, and
        // replayed from then on: the second 4, and 128, which loading has captured. In the second round, every pass
        // replays.
        for (semaphores, graph_launches) in [(true, 2), (false, 5)] {
            let renderer = Renderer::new(131, gpu.tile_size());
            gpu.import(renderer.export(semaphores)).unwrap();
            let before = stand_in.counters();
            let mut expected_bytes = 0;
            let mut previous = None;
            // Odd sizes, one of more than a pass, a graph that is used again, and a batch that is not scored.
            for (batch, count) in (1..).zip([1, 7, 131, 3, 0]) {
                let tiles = seeded::tiles(batch, 131, gpu.tile_size());
                let statistics: Vec<_> = seeded::noise(batch).take(131 * 16).map(|n| n.to_bits() as u8).collect();
                let indices: Vec<_> = (0..131).rev().take(count).collect();
                renderer.render(batch, &tiles, &statistics);
                gpu.submit(batch, 131, &indices, Arithmetic::Exact).unwrap();

                let expected = cpu.score(&tiles, &indices, true);
                expected_bytes += statistics.len() + 4 * (count + expected.embeddings.len());
                if let Some((expected, statistics)) = previous.replace((expected, statistics)) {
                    let collected = gpu.collect().unwrap();
                    assert_alike(&collected.scores, &expected);
                    assert_eq!(collected.statistics, statistics);
                }
                assert_eq!(renderer.consumed(), if semaphores { batch - 1 } else { 0 });
            }
            assert!(gpu.collect().unwrap().scores.scores.is_empty());
            let after = stand_in.counters();
            assert_eq!(after.bytes_to_host - before.bytes_to_host, expected_bytes as i64);
            assert_eq!((after.passes - before.passes, after.idle_starts - before.idle_starts), (5, 1));
            assert_eq!(after.graph_launches - before.graph_launches, graph_launches);
            assert_eq!(after.semaphore_waits - before.semaphore_waits, if semaphores { 5 } else { 0 });
        }
    });
}

#[test]
fn scorers_of_one_model_work_at_once_and_each_waits_on_a_stream_of_its_own() {
    with_stand_in(0, |_| {
        let model = SeededVit::siglip(SMALL).write();
        let (mut first, mut cpu) = scorers(&locate(&model));
        let prompts = Prompts { wanted: vec!["zebra".into()], ..Prompts::default() };
        let mut second = first.model().scorer(&prompts).unwrap();
        let renderer = Renderer::new(1, first.tile_size());
        let tiles = seeded::tiles(1, 1, first.tile_size());
        let usual = cpu.score(&tiles, &[0], true);
        first.import(renderer.export(true)).unwrap();
        first.submit(1, 1, &[0], Arithmetic::Exact).unwrap();
        let waiting = std::thread::spawn(move || first.collect().unwrap());

        cpu.set_prompts(&prompts).unwrap();
        assert_alike(&second.score_pixels(&tiles, &[0], true).unwrap(), &cpu.score(&tiles, &[0], true));
        assert!(!waiting.is_finished());
        renderer.render(1, &tiles, &[7; 16]);
        let collected = waiting.join().unwrap();
        assert_alike(&collected.scores, &usual);
        assert_eq!(collected.statistics, [7; 16]);
    });
}

#[test]
fn a_wrong_size_or_dedicated_flag_is_caught_and_leaks_nothing() {
    with_stand_in(2, |_| {
        let (mut gpu, _) = scorers(&locate(&SeededVit::classifier(SMALL, 2).write()));
        let renderer = Renderer::new(2, gpu.tile_size());
        let faults: [fn(&mut ExportedTiles); 4] = [
            |tiles| tiles.slots[1].allocation_size -= 256,
            |tiles| tiles.slots[0].dedicated = false,
            |tiles| tiles.capacity = 10_000,
            |tiles| tiles.slots.clear(),
        ];
        for fault in faults {
            let mut tiles = renderer.export(true);
            fault(&mut tiles);
            assert!(matches!(gpu.import(tiles), Err(Error::Cuda { .. })));
        }
    });
}

#[test]
fn calls_out_of_order_fail_without_waiting() {
    with_stand_in(0, |_| {
        let (mut gpu, _) = scorers(&locate(&SeededVit::classifier(SMALL, 2).write()));
        assert!(gpu.submit(1, 1, &[], Arithmetic::Exact).is_err() && gpu.collect().is_err());
        let renderer = Renderer::new(2, gpu.tile_size());
        gpu.import(renderer.export(true)).unwrap();
        renderer.render(1, &[], &[]);
        for (batch, tiles, index) in [(0, 1, 0), (2, 1, 0), (1, 3, 0), (1, 1, 1)] {
            assert!(gpu.submit(batch, tiles, &[index], Arithmetic::Exact).is_err());
        }
        gpu.submit(1, 2, &[1], Arithmetic::Exact).unwrap();
        assert!(gpu.submit(1, 2, &[1], Arithmetic::Exact).is_err() && gpu.score_pixels(&[], &[], false).is_err());
        assert!(gpu.collect().is_ok() && gpu.collect().is_err());
    });
}

#[test]
fn models_that_the_kernels_cannot_run_are_left_to_the_cpu() {
    with_stand_in(0, |_| {
        let mut huge = SeededVit::classifier(SMALL, 2);
        huge.add("blocks.1.mlp.fc2.bias", &[SMALL.width], 1e6, 0.0);
        for model in [huge, SeededVit::siglip(VitSizes { heads: 2, ..SMALL })] {
            let scorer = CudaScorer::new(&cuda_devices().unwrap()[0], &locate(&model.write()), &Prompts::default());
            assert!(matches!(scorer, Err(Error::CudaUnusable { .. })));
        }
    });
}
