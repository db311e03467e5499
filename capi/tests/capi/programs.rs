//! The C tests under AddressSanitizer, and the examples.

#[path = "../../../tests/product/gpu/stand_ins.rs"]
mod stand_ins;

use belvedere::samples::seeded::{SMALL, SeededVit, VitSizes};
use image::RgbImage;

use crate::installed::{Installed, ROOT, run};

const STRICT: &str = "-pedantic -Wall -Wextra -Werror";

/// A test, as the programs `plain` and `sanitised`.
fn build(name: &str) -> Installed {
    let installed = Installed::new();
    let compile = format!("cc -std=c99 -g {STRICT} -I examples/c c/{name}.c $(pkg-config --cflags --libs belvedere)");
    let sanitisers = "-fsanitize=address,undefined -fno-sanitize-recover=all";
    run(&mut installed.shell(&format!("{compile} -o plain; {compile} {sanitisers} -o sanitised")));
    installed
}

/// What a test printed on standard output. The library itself must print nothing.
fn sanitised(name: &str, arguments: &str) -> String {
    let installed = build(name);
    let [plain, sanitised] =
        ["plain", "sanitised"].map(|program| run(&mut installed.shell(&format!("./{program} {arguments}"))));
    assert_eq!((&plain, &*sanitised[1]), (&sanitised, ""));
    plain[0].clone()
}

#[test]
fn wrong_calls_are_refused() {
    assert_eq!(sanitised("misuse", ""), "");
}

#[test]
fn jobs_stop_caps_hold_and_a_hundred_cycles_leave_nothing() {
    assert_eq!(sanitised("lifetimes", ""), "");
}

#[test]
fn instances_change_with_no_reload() {
    assert_eq!(sanitised("instances", ""), "");
}

#[test]
fn adaptive_quality_holds_a_budget() {
    assert_eq!(sanitised("adaptive", ""), "");
}

#[test]
fn exported_tiles_score_as_their_pixels_do() {
    assert_eq!(sanitised("exchange", "geometry").lines().count(), 2);
}

#[test]
fn on_an_emulated_gpu_they_do_with_semaphores_and_on_cuda() {
    let installed = build("exchange");
    let stand_ins = stand_ins::build(ROOT, installed.path("gpu").to_str().unwrap());
    std::fs::create_dir(installed.path("model")).unwrap();
    SeededVit::siglip(VitSizes { patch: 16, across: 4, ..SMALL }).write_to(&installed.path("model")).unwrap();
    for (model, semaphores) in [("geometry", true), ("model", true), ("model", false)] {
        let mut command = installed.shell(&format!("LD_LIBRARY_PATH+=:{stand_ins} ./plain {model}"));
        command
            .envs(stand_ins::driver(&stand_ins))
            .env("STAND_IN_REPORT", "counters")
            .env("BELVEDERE_CACHE", "")
            .env_remove("CUDA_VISIBLE_DEVICES");
        let [out, _] = run(command.envs(semaphores.then_some(("STAND_IN_SEMAPHORES", "1"))));
        assert!(out.starts_with(&format!("semaphores: {}", u8::from(semaphores))), "{out}");
        let counters: stand_ins::Counters =
            bytemuck::pod_read_unaligned(&std::fs::read(installed.path("counters")).unwrap());
        assert_eq!((counters.breaches, counters.live_objects), (0, 0));
        if model == "model" {
            // A score and an embedding for each of 26 views, and for the 16 that check the GPU.
            assert_eq!((counters.bytes_to_host, counters.semaphore_waits > 2), ((26 + 16) * 4 * 65, semaphores));
        }
    }
}

fn picture(installed: &Installed, name: &str) -> RgbImage {
    let bytes = std::fs::read(installed.path(name)).unwrap();
    let image = match bytes.strip_prefix(b"P6 ") {
        None => image::load_from_memory(&bytes).unwrap().into_rgb8(),
        Some(rest) => {
            let [width, height, rest] = rest.splitn(3, |&byte| byte == b' ').collect::<Vec<_>>()[..] else { panic!() };
            let [width, height] = [width, height].map(|digits| str::from_utf8(digits).unwrap().parse().unwrap());
            RgbImage::from_raw(width, height, rest[4..].into()).unwrap()
        }
    };
    // Each example's level has green ground, and red and blue towers.
    let shows = |channel: usize| {
        image.pixels().any(|pixel| (1..3).all(|other| pixel[channel] > pixel[(channel + other) % 3].saturating_add(20)))
    };
    assert!((0..3).all(shows), "{name}");
    std::fs::remove_file(installed.path(name)).unwrap();
    image
}

fn run_examples(installed: &Installed, folder: &str) {
    let validated = |script: &str| {
        let mut command = installed.shell(&format!("{folder}/{script}"));
        command.env("VK_LAYER_ENABLES", "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT");
        run(command.env("VK_INSTANCE_LAYERS", "VK_LAYER_KHRONOS_validation"))[0].clone()
    };
    assert_eq!(validated("level geometry"), "level-1.ppm\nlevel-2.ppm\nlevel-3.ppm\n");
    assert_eq!(picture(installed, "level-1.ppm").dimensions(), (640, 360));

    assert_eq!(validated("shared_device"), "tiles.ppm\n");
    let tiles = picture(installed, "tiles.ppm");
    let marks =
        Vec::from_iter(tiles.enumerate_pixels().filter(|pixel| pixel.2.0 == [255, 0, 255]).map(|(x, y, _)| [x, y]));
    // The first camera looks at the origin, and the second above it and to its right.
    assert!(
        marks.len() == 72 && marks.contains(&[112, 112]) && marks[71][0] < 100 && marks[71][1] > 224 + 124,
        "{marks:?}"
    );

    run(&mut installed.shell(&format!("xvfb-run -a {folder}/irrlicht geometry")));
    assert_eq!(picture(installed, "irrlicht-1.png").dimensions(), (480, 270));
}

#[test]
fn the_examples_build_through_pkg_config_and_run() {
    let installed = Installed::new();
    run(&mut installed.shell(&format!(
        "cc -std=c99 {STRICT} examples/c/level.c $(pkg-config --cflags --libs belvedere-static) -o level
         cc -std=c99 {STRICT} examples/c/shared_device.c $(pkg-config --cflags --libs belvedere vulkan) -pthread -o shared_device
         c++ {STRICT} examples/cpp/irrlicht.cpp $(pkg-config --cflags --libs belvedere) -lIrrlicht -o irrlicht"
    )));
    run_examples(&installed, ".");
}

#[test]
fn the_examples_build_through_cmake_and_run() {
    let installed = Installed::new();
    // A prefix may be moved, and CMake's programs find their library by themselves.
    run(&mut installed
        .shell("mv prefix moved; cmake -S examples -B build -DCMAKE_PREFIX_PATH=$PWD/moved; cmake --build build"));
    run_examples(&installed, "build");
}
