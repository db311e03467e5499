//! Commands built each second, beside the standard library's sort of as many keys.

use std::hint::black_box;

use belvedere::renderer::pass::{PassArena, PassBuilder};
use belvedere::renderer::{CropWindow, RenderSpace, Variants, View};
use belvedere::{Error, search};
use glam::DVec3;

use super::report::Measurement;
use super::timing::rates;
use super::{Report, Workload};

const INSTANCES: u32 = 10_000;

/// Builds passes in which each view sees every one of 10,000 instances, with 1,000 materials among them.
pub fn pass(Workload { repeats, .. }: Workload) -> Result<Report, Error> {
    let scene = belvedere::samples::stress::blocks(INSTANCES, 1000);
    let variants = Variants::new(&scene);
    let mut arena = PassArena::default();
    let mut results = Vec::new();
    let view = |index: u32| {
        let (sin, cos) = f64::from(index).sin_cos();
        let camera = search::frame(&scene.bounds().corners(), DVec3::new(sin, -0.6, cos), 60.0, 1.0, 0.9);
        View::perspective(RenderSpace::of(&scene), &camera, 1.0, CropWindow::WHOLE)
    };
    for count in [10, 100, 400] {
        let views = Vec::from_iter((0..count).map(view));
        let commands = (count * INSTANCES) as usize;
        let built = rates(repeats, commands, || {
            assert_eq!(PassBuilder::new(&scene, &variants, &views).build(&mut arena).placements().len(), commands);
            Ok(())
        })?;
        let keys: Vec<u64> = (0..commands).map(|index| xxhash_rust::xxh3::xxh3_64(&index.to_le_bytes())).collect();
        let mut copies = vec![keys; repeats + 1];
        let sorted = rates(repeats, commands, || {
            black_box(copies.pop()).iter_mut().for_each(|keys| black_box(keys).sort_unstable());
            Ok(())
        })?;
        let millions = |rates: Vec<f64>| rates.into_iter().map(|rate| rate / 1e6).collect();
        let result = Measurement::new(format!("a pass of {commands} commands"), "million/s", millions(built));
        let ratio = Measurement::new("", "", millions(sorted)).median / result.median;
        results.push(result.with("time over sort_unstable of as many u64", ratio));
    }
    Ok(Report::new("pass", &[], results))
}
