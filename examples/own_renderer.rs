//! Searches a world that another renderer draws: here, a toy that shades by normals. It prints the best cameras.
//!
//!     cargo run --example own_renderer [MODEL]

use std::time::Duration;

use belvedere::glam::{DVec2, DVec3};
use belvedere::inference::DEFAULT_MODEL;
use belvedere::scene::{Camera, RayQuery, Scene};
use belvedere::{Channels, Director, Model, Pixels, Scorer, SearchOptions, Stage, samples};

const SIZE: [u32; 2] = [128, 72];

fn draw(world: &Scene, camera: &Camera, aspect: f64) -> Vec<u8> {
    let pixel = |i: u32| {
        let place = (DVec2::new((i % SIZE[0]).into(), (i / SIZE[0]).into()) + 0.5) / DVec2::from(SIZE.map(f64::from));
        let direction = camera.ray(place * 2.0 - 1.0, aspect);
        let normal = world.cast(camera.position, direction, f64::INFINITY).map_or(DVec3::ONE, |hit| hit.normal);
        (normal * 100.0 + 140.0).as_u8vec3().to_array()
    };
    (0..SIZE[0] * SIZE[1]).flat_map(pixel).collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let world = samples::room().scene();
    let options = SearchOptions { count: 3, ..SearchOptions::default() };
    let model = Model::locate(&std::env::args().nth(1).unwrap_or(DEFAULT_MODEL.into()), &mut |_| {})?;
    let scorer = Scorer::standalone(&Default::default(), &model, &options.prompts)?;
    let stage = Stage { has_physics: true, ..Stage::new(world.bounds()) };
    let aspect = stage.aspect;
    let mut director = Director::start(&scorer, stage, options, 0)?;

    let result = loop {
        // Anything that implements `Physics` can answer the rays.
        if let Some(result) = director.step(Duration::from_millis(4), Some(&mut &world), &mut |_| {}) {
            break result?;
        }
        for proposal in director.ask(2) {
            let bytes = &draw(&world, &proposal.camera, aspect);
            let picture = Pixels { bytes, size: SIZE, channels: Channels::Rgb, bottom_up: true, row_pitch: 0 };
            director.tell(proposal.id, Some(picture))?;
        }
    };
    result.views.iter().for_each(|view| println!("{:.2} from {:.1}", view.score, view.camera.position));
    Ok(())
}
