//! `belvedere view`, in a real window.

use std::os::unix::net::UnixListener;

use belvedere::scene::Camera;
use image::{GenericImageView, RgbaImage};
use serde_json::{Value, json};

use crate::common::*;
use crate::desktop::*;

const SIZE: [u32; 2] = [480, 270];
const CHOSEN: [u8; 4] = [255, 153, 0, 255];
const PROPOSED: [u8; 4] = [51, 204, 255, 255];

fn camera(shot: &Value) -> Camera {
    serde_json::from_value(shot["pictures"][0]["camera"].clone()).unwrap()
}

/// What `render` makes of a shot, counted from 1.
fn rendered(sandbox: &Sandbox, scene: &str, shot: usize, flags: &str) -> RgbaImage {
    sandbox.ok(&format!("render {scene} --cameras out/shots.json -o again --shot {shot} {flags}"));
    sandbox.image(&format!("again/{:04}.png", shot - 1))
}

fn count(image: &RgbaImage, rows: std::ops::Range<u32>, color: [u8; 4]) -> usize {
    image.enumerate_pixels().filter(|(_, y, pixel)| rows.contains(y) && pixel.0 == color).count()
}

/// Light strokes on a dark ground.
fn strokes(image: &RgbaImage, rows: std::ops::Range<u32>) -> usize {
    let is_stroke =
        |&(x, y): &(u32, u32)| image[(x, y)][1] > 180 && image[(x - 2, y)][1] < 110 && image[(x + 3, y)][1] < 110;
    rows.flat_map(|y| (2..image.width() - 3).map(move |x| (x, y))).filter(is_stroke).count()
}

#[test]
fn a_creator_moves_resizes_searches_picks_a_shot_and_saves() {
    let sandbox = Sandbox::new();
    let mut desktop = Desktop::new(&sandbox);
    // No frame can meet this rate, so the scale is at its floor whenever the camera moves.
    desktop.open(
        "view room.glb -o out --model geometry --count 3 --size 480x270 --window 480x270 --fps 1000 --record path.json",
        1,
    );
    let start = desktop.see("text", SIZE, |image| strokes(image, 8..24) > 100);

    desktop.send("keydown s keydown Left");
    desktop.see("movement", SIZE, |image| mean_error(image, &start) > 10.0);
    desktop.send("keyup s keyup Left key f");
    desktop.hear("err.log", "found 3 shots");
    desktop.see("the strip", SIZE, |image| count(image, 200..270, PROPOSED) > 1200);

    // The second thumbnail is clicked, and a still camera comes to show exactly what is saved.
    desktop.send("mousemove 160 240 click 1 key Return");
    desktop.hear("out.log", "out/saved-01.png");
    desktop.send("key h");
    let saved = sandbox.image("out/saved-01.png");
    desktop.see("the final picture", SIZE, |image| mean_error(image, &saved) < 0.3);
    assert_eq!(saved, rendered(&sandbox, "room.glb", 1, "--size 480x270"));

    for size in [[800, 450], [320, 180]] {
        desktop.send(&format!("windowsize --sync WINDOW {} {}", size[0], size[1]));
        let expected = rendered(&sandbox, "room.glb", 1, &format!("--size {}x{}", size[0], size[1]));
        desktop.see("the new size", size, |image| mean_error(image, &expected) < 0.3);
        desktop.send("windowunmap --sync WINDOW");
        desktop.see("no window", size, |image| mean_error(image, &expected) > 10.0);
        desktop.send("windowmap --sync WINDOW windowfocus --sync WINDOW");
        desktop.see("the window again", size, |image| mean_error(image, &expected) < 0.3);
    }

    // A save that has only been asked for outlasts the window.
    desktop.send("mousemove 100 100 mousedown 1 mousemove 120 100 mousemove 140 100 mouseup 1 key Return");
    let (status, err) = desktop.close();
    assert_eq!(status, 0, "{err}");
    let shots = sandbox.json("out/shots.json")["shots"].clone();
    let first = camera(&shots[0]);
    let second = camera(&shots[1]);
    assert!(first.position == second.position && second.forward().dot(first.basis().x_axis) > 0.1);
    assert!(shots[0]["score"].as_f64() > Some(0.0) && shots[1]["score"] == 0.0 && shots[1]["chosen"]["by"] == "person");
    let path: Vec<Camera> = serde_json::from_value(sandbox.json("path.json")).unwrap();
    assert!(path.contains(&first) && path[0] != first);
}

#[test]
fn an_existing_list_is_opened_and_loses_nothing() {
    let sandbox = Sandbox::new();
    let shoot = "shoot robot.glb -o out --model geometry --count 2 --size 240x240 --size 64x32 --up x";
    sandbox.ok(shoot);
    let mut before = sandbox.json("out/shots.json");
    before["note"] = json!("mine");
    before["shots"][1]["title"] = json!("Ünï");
    sandbox.write("out/shots.json", format!("\u{feff}{before}"));
    sandbox.write("out/saved-01.png", "someone else's");
    let mut desktop = Desktop::new(&sandbox);
    let size = [480, 480];
    desktop.open("view robot.glb --shots out/shots.json --window 240x240", 2);
    // At twice the density, the first line of text is twice as far down.
    desktop.see("large text", size, |image| strokes(image, 16..48) > 100 && strokes(image, 0..16) == 0);
    desktop.send("key h key 2");
    let second = rendered(&sandbox, "robot.glb", 2, "--size 480x480");
    desktop.see("the second shot", size, |image| mean_error(image, &second) < 0.3);

    // From further out, and turned, the shot's marker is in view.
    desktop.send("mousemove 240 240 click --repeat 4 --delay 1 5 key h");
    desktop.see("a marker", size, |image| count(image, 0..370, CHOSEN) > 100);
    desktop.send("key Return");
    desktop.hear("out.log", "saved-02-64x32.png");
    let mut after = sandbox.json("out/shots.json");
    let added = after["shots"].as_array_mut().unwrap().pop().unwrap();
    assert_eq!((&after, sandbox.read("out/saved-01.png")), (&before, "someone else's".into()));
    assert!(
        camera(&added).target == camera(&before["shots"][1]).target && added["pictures"][1]["size"] == json!([64, 32])
    );

    // A list that is damaged meanwhile is left as it is, and so is one that a later search would replace.
    let whole = sandbox.read("out/shots.json");
    sandbox.write("out/shots.json", &whole[..100]);
    desktop.send("click 5 key Return");
    desktop.hear("err.log", "is not a usable shots.json");
    let (status, err) = desktop.close();
    assert_eq!((status, sandbox.read("out/shots.json")), (1, whole[..100].into()), "{err}");
    sandbox.write("out/shots.json", whole);
    sandbox.fails(shoot, 2, "shots.json is in the way");
    sandbox.fails("view robot.glb -o out --up y", 2, "was made with other loading flags");
}

#[test]
fn stereo_shows_two_eyes() {
    let sandbox = Sandbox::new();
    let mut desktop = Desktop::new(&sandbox);
    desktop.open("view room.glb --stereo --window 640x180 --adaptive baseline --distance-scale 1,6", 1);
    desktop.send("key h");
    desktop.see("two views a little apart", [640, 180], |image| {
        let error = |shift: u32| {
            mean_error(&image.view(shift, 0, 290, 180).to_image(), &image.view(320, 0, 290, 180).to_image())
        };
        // The left eye sees things further to the right.
        strokes(image, 8..24) < 20 && (1..30).any(|shift| error(shift) < 0.7 * error(0))
    });
    let (status, err) = desktop.close();
    assert_eq!((status, sandbox.path("room-shots").exists()), (0, false), "{err}");
}

#[test]
fn the_view_stays_live_in_a_search_and_a_signal_ends_it_cleanly() {
    let sandbox = Sandbox::new();
    sandbox.ok("shoot robot.glb -o out --model geometry --count 1 --size 32x32");
    let mut desktop = Desktop::new(&sandbox);
    let before = sandbox.read("out/shots.json");
    desktop.open("view room.glb -o out --window 200x200 --model geometry --budget 200000 --record path.json", 1);
    desktop.send("key f key h key Return key 1");
    desktop.hear("err.log", "error: out/shots.json is of robot.glb");
    for _ in 0..2 {
        let last = desktop.screenshot([200, 200]);
        desktop.send("keydown Left");
        desktop.see("movement", [200, 200], |image| mean_error(image, &last) > 10.0);
        desktop.send("keyup Left");
    }
    let (status, err) = desktop.interrupt();
    assert_eq!((status, err.contains("found"), sandbox.read("out/shots.json")), (2, false, before), "{err}");
    assert!(sandbox.json("path.json").as_array().unwrap().len() > 2);
}

#[test]
fn with_no_display_it_says_so_and_other_commands_never_ask() {
    let sandbox = Sandbox::new();
    Run::of(sandbox.command("view room.glb").env_remove("DISPLAY")).fails(3, "DISPLAY is not set");
    Run::of(sandbox.command("view room.glb").env("DISPLAY", "nonsense")).fails(3, "display nonsense does not answer");
    sandbox.fails("view room.glb --distance-scale 3,1", 2, "less than the far one");

    let x11 = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let wayland = UnixListener::bind(sandbox.path("wayland")).unwrap();
    x11.set_nonblocking(true).and(wayland.set_nonblocking(true)).unwrap();
    for words in [
        "shoot robot.glb -o out --model geometry --count 1 --size 32x32",
        "bench adaptive robot.glb --frames 2 --size 32x32",
    ] {
        let mut command = sandbox.command(words);
        command.env("DISPLAY", format!("127.0.0.1:{}", x11.local_addr().unwrap().port() - 6000));
        Run::of(command.env("WAYLAND_DISPLAY", "wayland").env("XDG_RUNTIME_DIR", sandbox.path(""))).ok();
    }
    assert!(x11.accept().is_err() && wayland.accept().is_err());
}
