//! Building a pass, by criterion: `cargo bench --bench pass`.

use belvedere::renderer::pass::{PassArena, PassBuilder};
use belvedere::renderer::{CropWindow, RenderSpace, Variants, View};
use belvedere::scene::Scene;
use belvedere_samples::stress;
use criterion::{BenchmarkId, Criterion, Throughput};
use glam::DVec3;

/// Views from all round that each see the whole scene.
fn views(scene: &Scene, count: u32) -> Vec<View> {
    let view = |index: u32| {
        let (sin, cos) = f64::from(index).sin_cos();
        let camera = belvedere::search::frame(&scene.bounds().corners(), DVec3::new(sin, -0.6, cos), 60.0, 1.0, 0.9);
        View::perspective(RenderSpace::of(scene), &camera, 1.0, CropWindow::WHOLE).with_error(0.1, [224; 2])
    };
    (0..count).map(view).collect()
}

fn main() {
    let mut criterion = Criterion::default().sample_size(20).configure_from_args();
    let scenes = [
        ("100,000 instances", stress::blocks(100_000, 8)),
        ("1,000 materials", stress::blocks(10_000, 1000)),
        ("a million triangles", stress::triangles(1_000_000)),
    ];
    for (name, scene) in &scenes {
        let variants = Variants::new(scene);
        let mut arena = PassArena::default();
        let mut group = criterion.benchmark_group(*name);
        for count in [1, 10, 100] {
            let views = views(scene, count);
            let mut build = || PassBuilder::new(scene, &variants, &views).build(&mut arena).placements().len();
            group.throughput(Throughput::Elements(build() as u64));
            group.bench_function(BenchmarkId::new("views", count), |bencher| bencher.iter(&mut build));
        }
    }
    criterion.final_summary();
}
