//! The processor time that a search of 4,200 views spends on the host: in its survey, and in asking for cameras.
//! Batches are those of a GPU. A smooth function of the camera stands in for the scorer.
//!
//!     cargo run --release -p belvedere-search --example host_time SCENE...

use std::collections::VecDeque;
use std::error::Error;
use std::time::Instant;

use belvedere_scene::{Camera, LoadOptions, Scene};
use belvedere_search::{Answer, CameraPool, Explore, Goal, Proposal, Strategy};

const BUDGET: usize = 4200;
const BATCH: usize = 256;
const BATCHES_IN_FLIGHT: usize = 3;

fn score(scene: &Scene, camera: &Camera) -> f32 {
    let place = (camera.position - scene.subject().center()) / scene.subject().radius();
    (0.6 + 0.05 * ((place * 7.0 + camera.forward() * 3.0).map(f64::sin)).element_sum()) as f32
}

/// Milliseconds of the survey, and of all asks.
fn measure(scene: &Scene) -> [f64; 2] {
    let start = Instant::now();
    let mut search = Explore::from(CameraPool::new(scene, Goal { budget: BUDGET, ..Goal::DEFAULT }));
    let surveyed = Instant::now();

    let mut in_flight: VecDeque<Vec<Proposal>> = VecDeque::new();
    for asked in (0..BUDGET).step_by(BATCH) {
        if in_flight.len() == BATCHES_IN_FLIGHT {
            for proposal in in_flight.pop_front().into_iter().flatten() {
                search.tell(proposal.id, Answer::Scored(score(scene, &proposal.camera)));
            }
        }
        in_flight.push_back(search.ask(BATCH.min(BUDGET - asked)));
    }
    [surveyed - start, surveyed.elapsed()].map(|time| time.as_secs_f64() * 1e3)
}

fn main() -> Result<(), Box<dyn Error>> {
    // On one thread, the time that passes is the processor's.
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    println!("{:>9} {:>9} {:>10}  scene", "survey ms", "ask ms", "triangles");
    for path in std::env::args().skip(1) {
        let scene = belvedere_scene::load(path.as_ref(), &LoadOptions::default())?;
        let [survey, ask] = one_thread.install(|| measure(&scene));
        println!("{survey:9.0} {ask:9.0} {:10}  {path}", scene.primitive_count());
    }
    Ok(())
}
