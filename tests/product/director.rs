//! An engine that renders by itself. Our own renderer plays it, so that its shots can be compared with ours.

use std::time::Duration;

use belvedere::glam::DVec3;
use belvedere::inference::{DEFAULT_MODEL, Prompts};
use belvedere::renderer::{TileOptions, TileRing, Validation};
use belvedere::scene::{Hit, RayQuery, Scene};
use belvedere::search::{Proposal, ViewProbe};
use belvedere::*;
use belvedere_samples::{island, robot, room};

const ASPECT: f64 = 16.0 / 9.0;

fn with_viewfinder(scene: &Scene, model: &str, test: impl FnOnce(&Viewfinder, &Scorer)) {
    let validation = Validation::default();
    {
        let machine =
            Machine::open(&MachineOptions { validation: Some(validation.clone()), ..Default::default() }).unwrap();
        let scorer = Scorer::new(&machine, &Model::locate(model, &mut |_| {}).unwrap(), &Prompts::default()).unwrap();
        test(&Viewfinder::new(&machine, scene, None, &LookOptions::default()).unwrap(), &scorer);
    }
    assert_eq!(validation.messages(), [""; 0]);
}

/// Physics that only its own thread may use.
struct Colliders<'a>(&'a Scene, std::thread::ThreadId);

impl Physics for Colliders<'_> {
    fn cast(&mut self, origin: DVec3, direction: DVec3, reach: f64) -> Option<Hit> {
        assert!(std::thread::current().id() == self.1 && reach.is_finite());
        self.0.cast(origin, direction, reach)
    }

    fn leaves_solid(&mut self, origin: DVec3, direction: DVec3, reach: f64) -> bool {
        self.0.leaves_solid(origin, direction, reach)
    }
}

/// Each frame, `post` takes the new requests and gives those that are to be answered now.
fn direct(
    viewfinder: &Viewfinder,
    scorer: &Scorer,
    stage: Stage,
    options: &SearchOptions,
    mut post: impl FnMut(Vec<Proposal>) -> Vec<Proposal>,
) -> Result<SearchResult, Error> {
    let scene = viewfinder.scene;
    let size = scorer.tile_size();
    let mut ring =
        TileRing::new(&viewfinder.renderer, scene, TileOptions { size, capacity: 1, ..TileOptions::DEFAULT })?;
    let mut director = Director::start(scorer, stage, SearchOptions { stop: Stop::default(), ..options.clone() }, 0)?;
    let mut physics = Colliders(scene, std::thread::current().id());
    loop {
        if let Some(result) = director.step(Duration::from_millis(2), Some(&mut physics), &mut |_| {}) {
            return result;
        }
        for Proposal { id, camera } in post(director.ask(5)) {
            let batch = ring.submit(scene, &[camera], ASPECT, &[])?;
            director
                .tell(id, Some(Pixels { bytes: ring.read(&batch)?.pixels, size: [size; 2], ..Pixels::default() }))?;
            ring.release(batch);
        }
    }
}

/// Of the shots' tiles. Their own scores count detail points, which an engine's rays only estimate.
fn mean(result: &SearchResult) -> f32 {
    let tile_score = |camera| result.scored.iter().find(|scored| scored.camera == camera).unwrap().score;
    result.views.iter().map(|view| tile_score(view.camera)).sum::<f32>() / result.views.len() as f32
}

#[test]
fn with_rays_its_shots_score_as_well_as_ours() {
    let scene = island().scene();
    let options = SearchOptions::default();
    with_viewfinder(&scene, DEFAULT_MODEL, |viewfinder, scorer| {
        let ours = viewfinder.find(scorer, &options, ASPECT, None, &mut |_| {}).unwrap();
        let stage = Stage { has_physics: true, ..Stage::new(scene.subject()) };
        let theirs = direct(viewfinder, scorer, stage, &options, |requests| requests).unwrap();
        assert_eq!((theirs.views.len(), theirs.counts.scored), (6, 210));
        // Seeds differ by about half this much.
        assert!(mean(&theirs) > mean(&ours) - 0.05, "{} against {}", mean(&theirs), mean(&ours));
        assert!(theirs.views.iter().all(|view| ViewProbe::new(&scene, view.camera, ASPECT).is_valid()));
    });
}

#[test]
fn answers_may_come_late_twice_out_of_order_or_never() {
    let scene = room().scene();
    let options = SearchOptions { count: 3, budget: Some(60), ..SearchOptions::default() };
    with_viewfinder(&scene, Model::GEOMETRY, |viewfinder, scorer| {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut held = Vec::new();
        let post = |requests: Vec<Proposal>| {
            held.extend(requests.into_iter().filter(|request| request.id % 4 != 0));
            rng.shuffle(&mut held);
            held.split_off(held.len() - rng.usize(..3).min(held.len())).repeat(2)
        };
        let stage = || Stage { patience: Duration::from_millis(500), ..Stage::new(scene.subject()) };
        let result = direct(viewfinder, scorer, stage(), &options, post).unwrap();
        assert!(result.counts.scored == 60 && result.counts.rendered > 75 && result.warnings.is_empty());
        let distinct: std::collections::HashSet<_> =
            result.scored.iter().map(|view| format!("{:?}", view.camera)).collect();
        assert_eq!(distinct.len(), 60);

        let falls_silent = |requests: Vec<Proposal>| requests.into_iter().filter(|request| request.id <= 20).collect();
        let result = direct(viewfinder, scorer, stage(), &options, falls_silent).unwrap();
        assert_eq!((result.views.len(), &*result.warnings[0].code), (3, "no-answers"));
    });
}

#[test]
fn spawn_points_find_a_room_that_the_bounds_would_miss() {
    let scene = room().scene();
    let options = SearchOptions { count: 1, budget: Some(30), ..SearchOptions::default() };
    with_viewfinder(&scene, Model::GEOMETRY, |viewfinder, scorer| {
        let inside = |spawn_points| {
            let stage = Stage { spawn_points, ..Stage::new(scene.subject().grown(25.0)) };
            let result = direct(viewfinder, scorer, stage, &options, |requests| requests).unwrap();
            result.scored.iter().filter(|view| scene.subject().contains(view.camera.position)).count()
        };
        let [without, with] = [vec![], vec![DVec3::new(0.0, 1.6, 0.0)]].map(inside);
        assert!(without <= 3 && with >= 12, "{without} {with}");
    });
}

#[test]
fn rays_tell_an_object_and_frame_it_whole() {
    let scene = robot().scene();
    let options = SearchOptions { count: 1, budget: Some(6), ..SearchOptions::default() };
    with_viewfinder(&scene, Model::GEOMETRY, |viewfinder, scorer| {
        let stage = Stage { has_physics: true, ..Stage::new(scene.subject()) };
        let camera = direct(viewfinder, scorer, stage, &options, |requests| requests).unwrap().views[0].camera;
        let span = |point: DVec3| {
            let local = camera.basis().transpose() * (point - camera.position);
            (local.truncate() / (local.z * camera.half_extent(ASPECT))).abs().max_element()
        };
        let widest = scene.subject_points(usize::MAX / 4).into_iter().map(span).fold(0.0, f64::max);
        assert!((0.8..1.0).contains(&widest), "{widest}");
    });
}

#[test]
fn finishing_scores_what_was_told_and_always_ends() {
    let scorer = Scorer::standalone(&Default::default(), &Model::Geometry, &Prompts::default()).unwrap();
    let noise = Vec::from_iter((0..400 * 300 * 3).map(|i: u32| (i / 60 % 7 * 40) as u8));
    let picture = Pixels { bytes: &noise, size: [400, 300], channels: Channels::Rgb, ..Pixels::default() };
    let finish = |picture: Option<Pixels>| {
        let mut director = Director::start(&scorer, Stage::new(room().scene().subject()), SearchOptions::default(), 1)?;
        let mut requests = Vec::new();
        while requests.is_empty() {
            assert!(director.step(Duration::MAX, None, &mut |_| {}).is_none());
            requests = director.ask(5);
        }
        requests.iter().try_for_each(|request| director.tell(request.id, picture))?;
        director.finish();
        std::iter::repeat_with(|| director.step(Duration::MAX, None, &mut |_| {})).flatten().next().unwrap()
    };
    assert_eq!(finish(Some(picture)).unwrap().counts.scored, 5);
    assert!(finish(None).unwrap_err().to_string().contains("before any picture"));
}

#[test]
fn one_scorer_serves_searches_with_different_prompts_at_once() {
    let model = belvedere_samples::seeded::SeededVit::siglip(belvedere_samples::seeded::SMALL).write();
    with_viewfinder(&room().scene(), model.path().to_str().unwrap(), |viewfinder, scorer| {
        let search = |prompt: &str, progress: &mut dyn FnMut(Progress)| {
            let prompts = Prompts { avoid: vec![prompt.into()], ..Prompts::default() };
            let options = SearchOptions { prompts, budget: Some(24), ..SearchOptions::default() };
            let result = viewfinder.find(scorer, &options, ASPECT, None, progress).unwrap();
            Vec::from_iter(result.scored.iter().map(|view| view.score))
        };
        let alone = ["zebra", "door"].map(|prompt| search(prompt, &mut |_| {}));
        assert_ne!(alone[0], alone[1]);

        // Each stops half way until the other has got there too.
        let half_way = &std::sync::Barrier::new(2);
        let together = std::thread::scope(|scope| {
            let start = |prompt| {
                let mut meeting = Some(half_way);
                let mut meet = move |progress: Progress| {
                    meeting
                        .take_if(|_| matches!(progress, Progress::Searching { done: 12.., .. }))
                        .map(|barrier| barrier.wait());
                };
                scope.spawn(move || search(prompt, &mut meet))
            };
            ["zebra", "door"].map(start).map(|thread| thread.join().unwrap())
        });
        assert_eq!(together, alone);
    });
}
