//! Hands a level over from memory, and shoots it while a frame loop runs. It writes level-1.png and onward.
//!
//!     cargo run --example level [MODEL]

use std::time::Duration;

use belvedere::glam::{DAffine3, DQuat, DVec3, Vec4};
use belvedere::inference::DEFAULT_MODEL;
use belvedere::scene::{self, Instance, Material, MeshData, Scene, SceneBuilder, shapes};
use belvedere::{Format, LookOptions, Machine, Model, Scorer, SearchOptions, Size, Task, Viewfinder};

fn town() -> Result<Scene, scene::Error> {
    let mut builder = SceneBuilder::default();
    let mut cube = |red, green, blue| {
        let material =
            builder.add_material(Material { base_color: Vec4::new(red, green, blue, 1.0), ..Material::default() })?;
        builder.add_mesh(MeshData { material, ..shapes::cube() })
    };
    let grass = cube(0.15, 0.35, 0.08)?;
    let walls = [cube(0.7, 0.15, 0.08)?, cube(0.8, 0.65, 0.4)?];
    let place =
        |half: DVec3, x, z| DAffine3::from_scale_rotation_translation(half, DQuat::IDENTITY, DVec3::new(x, half.y, z));
    builder.add_instance(Instance::new(grass, place(DVec3::new(22.0, 0.1, 22.0), 0.0, 0.0)))?;
    for i in 0..49 {
        let [x, z, height] = [(i % 7 - 3) * 6, (i / 7 - 3) * 6, 1 + i * 5 % 4].map(f64::from);
        builder.add_instance(Instance::new(walls[i as usize % 2], place(DVec3::new(1.2, height, 1.5), x, z)))?;
    }
    builder.finish()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let scene = town()?;
    let size = Size::try_from([640, 360])?;
    let model = std::env::args().nth(1).unwrap_or(DEFAULT_MODEL.into());
    let look = LookOptions::default();
    let options = SearchOptions { count: 3, ..SearchOptions::default() };
    let background = look.background;
    let mut task = Task::start(0, options.stop.clone(), move |progress| {
        let machine = Machine::open(&Default::default())?;
        let scorer = Scorer::new(&machine, &Model::locate(&model, progress)?, &options.prompts)?;
        let viewfinder = Viewfinder::new(&machine, &scene, None, &look)?;
        let result = viewfinder.find(&scorer, &options, size.aspect(), None, progress)?;
        viewfinder.photograph(&result.views, size, &options.stop, progress)
    })?;
    let pictures = loop {
        // An engine passes no time, and draws its frame here.
        if let Some(pictures) = task.step(Duration::from_millis(16), &mut |_| {}) {
            break pictures?;
        }
    };
    for (pixels, rank) in pictures.iter().zip(1..) {
        std::fs::write(format!("level-{rank}.png"), Format::Png.encode(pixels, size.pixels(), background))?;
        println!("level-{rank}.png");
    }
    Ok(())
}
