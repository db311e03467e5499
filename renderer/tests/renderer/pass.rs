//! Building and executing passes.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use belvedere_renderer::ash::vk;
use belvedere_renderer::pass::*;
use belvedere_renderer::*;
use belvedere_scene::{self as scene, AlphaMode, Camera, Material, Scene, shapes};
use glam::DVec3;

use crate::common::*;

/// Counts the allocations of the threads that ask for it.
struct Counting;
static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);
thread_local!(static COUNTED: Cell<bool> = const { Cell::new(false) });

// SAFETY: all the work is the system allocator's.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(COUNTED.get().into(), Ordering::Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// A row of `count` cubes along -Z.
fn row(count: u32, material: Material) -> Scene {
    let mut scene = scene_of([(shapes::cube(), material, at(0.0, 0.0, 0.0))]);
    scene.edit_instances(|instances| {
        (1..count).for_each(|i| _ = instances.push(scene::Instance::new(0, at(0.0, 0.0, -3.0 * f64::from(i)))));
    });
    scene
}

fn views(scene: &Scene, cameras: &[Camera]) -> Vec<View> {
    cameras.iter().map(|camera| View::perspective(RenderSpace::of(scene), camera, 1.0, CropWindow::WHOLE)).collect()
}

#[test]
fn a_warm_build_allocates_nothing() {
    let scene = row(3000, Material::default());
    let variants = Variants::new(&scene);
    let views = views(&scene, &[front(5.0); 40]);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap();
    pool.broadcast(|_| COUNTED.set(true));
    let mut arena = PassArena::with_capacity(16);
    let mut allocations = || {
        pool.install(|| {
            let before = ALLOCATIONS.load(Ordering::Relaxed);
            assert_eq!(PassBuilder::new(&scene, &variants, &views).build(&mut arena).placements().len(), 120_000);
            ALLOCATIONS.load(Ordering::Relaxed) - before
        })
    };
    assert!(allocations() > 0, "the arena must grow, and the counter must see it");
    // The pool's own threads set themselves up as they first steal work.
    (0..5).for_each(|_| _ = allocations());
    assert_eq!((0..10).map(|_| allocations()).sum::<usize>(), 0);
}

#[test]
fn each_view_is_culled_and_opaque_draws_merge_across_views() {
    let scene = row(10, Material::default());
    let ahead = |z: f64| Camera::looking_at(DVec3::Z * z, DVec3::Z * (z - 1.0), 60.0);
    let variants = Variants::new(&scene);
    let views = views(&scene, &[ahead(5.0), ahead(-19.5), ahead(-40.0)]);
    let mut arena = PassArena::default();
    let pass = PassBuilder::new(&scene, &variants, &views).build(&mut arena);
    let seen = |view| pass.placements().iter().filter(|placement| placement.view == view).count();
    assert_eq!((pass.draw_count(), [0, 1, 2].map(seen)), (1, [10, 3, 0]));
}

#[test]
fn blended_draws_run_far_to_near_in_each_view() {
    let scene = row(5, Material { alpha: AlphaMode::Blend, ..unlit([1.0, 1.0, 1.0, 0.5]) });
    let variants = Variants::new(&scene);
    let views = views(&scene, &[front(5.0), front(-20.0)]);
    let mut arena = PassArena::default();
    let pass = PassBuilder::new(&scene, &variants, &views).build(&mut arena);
    let order = |view| pass.placements().iter().filter(|p| p.view == view).map(|p| p.instance).collect::<Vec<_>>();
    assert_eq!([0, 1].map(order), [[4, 3, 2, 1, 0], [0, 1, 2, 3, 4]]);
}

#[test]
fn a_pass_honours_its_visibility_mask_and_stages() {
    let mut scene = row(4, Material::default());
    scene.edit_instances(|instances| instances.masks_mut()[2] |= 0x80);
    let variants = Variants::new(&scene);
    let views = views(&scene, &[front(5.0)]);
    let mut arena = PassArena::default();
    let pass = PassBuilder::new(&scene, &variants, &views).visibility(0x80).stages(&[Stage::Depth]).build(&mut arena);
    assert_eq!(pass.placements(), [Placement { instance: 2, view: 0 }]);
    assert_eq!(pass.commands()[0].key.stage(), Stage::Depth);
}

#[test]
fn custom_commands_run_in_order_inside_the_pass() {
    with_device(|device| {
        let scene = scene_of([(shapes::quad(), unlit([0.0, 1.0, 0.0, 1.0]), at(0.0, 0.0, 0.0))]);
        let mut ring = ring(device, &scene, plain(Environment::sky()), Backend::Raster, SMALL);
        let log = Mutex::new(Vec::new());
        // Sets the depth of the left or the right half to the nearest, which hides what is drawn there afterwards.
        let block = |name: &'static str, x: i32| {
            let log = &log;
            move |cmd| {
                log.lock().unwrap().push(name);
                let depth_stencil = vk::ClearDepthStencilValue { depth: 1.0, stencil: 0 };
                let clear = vk::ClearAttachment::default().aspect_mask(vk::ImageAspectFlags::DEPTH);
                let extent = vk::Extent2D { width: SIDE as u32 / 2, height: SIDE as u32 };
                let area = vk::ClearRect::default().rect(vk::Rect2D { offset: vk::Offset2D { x, y: 0 }, extent });
                let clears = [clear.clear_value(vk::ClearValue { depth_stencil })];
                // SAFETY: rendering is active, and the area lies in the first layer.
                unsafe { device.raw().cmd_clear_attachments(cmd, &clears, &[area.layer_count(1)]) };
            }
        };
        let after = block("after", SIDE as i32 / 2);
        let second = block("second", 0);
        let first = block("first", 0);
        let custom = |phase, order, record| CustomCommand { channel: 1, stage: Stage::Opaque, phase, order, record };
        let custom: [CustomCommand; 3] = [
            custom(Phase::Epilog, 0, &after as _),
            custom(Phase::Prolog, 9, &second),
            custom(Phase::Prolog, 2, &first),
        ];
        let batch = ring.submit(&scene, &[front(0.5)], 1.0, &custom).unwrap();
        let tile = read(&mut ring, batch).remove(0);
        assert_eq!(*log.lock().unwrap(), ["first", "second", "after"]);
        assert_eq!([tile.at(5, 30), tile.at(60, 30)], [[0, 0, 0, 255], [0, 255, 0, 255]]);
    });
}
