//! Uses the search, the renderer and the scorer each by itself, joined by a loop of its own.
//!
//!     cargo run --example parts [MODEL]

use belvedere::inference::{DEFAULT_MODEL, Precision, Prompts};
use belvedere::renderer::{Backend, Device, Environment, Instance, Look, Renderer, TileOptions, TileRing};
use belvedere::search::{Answer, Explore, Goal, Strategy};
use belvedere::{Model, Scorer, samples};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let scene = samples::room().scene();
    let goal = Goal { budget: 48, ..Goal::DEFAULT };
    let model = Model::locate(&std::env::args().nth(1).unwrap_or(DEFAULT_MODEL.into()), &mut |_| {})?;
    let scorer = Scorer::on_cpu(&model, &Prompts::default(), Precision::Auto)?;

    let instance = Instance::new(None)?;
    let device = Device::new(&instance, &instance.best_adapter()?)?;
    let renderer = Renderer::new(&device, &scene, Look::new(Environment::sky()), Backend::choose(device.adapter()))?;
    let mut ring = TileRing::new(&renderer, &scene, TileOptions { size: scorer.tile_size(), ..TileOptions::DEFAULT })?;

    let mut search = Explore::new(&scene, goal);
    for round in 1..=4 {
        let proposals = search.ask(goal.budget / 4);
        let batch = ring.submit(&scene, &Vec::from_iter(proposals.iter().map(|one| one.camera)), goal.aspect, &[])?;
        let scores = scorer.score_pixels(ring.read(&batch)?.pixels, &Vec::from_iter(0..batch.tiles()))?.scores;
        ring.release(batch);
        proposals.iter().zip(&scores).for_each(|(proposal, &score)| search.tell(proposal.id, Answer::Scored(score)));
        println!("round {round}: the best view scored {:.2}", scores.into_iter().fold(0.0, f32::max));
    }
    Ok(())
}
