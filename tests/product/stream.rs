//! `belvedere stream`, with the server and the client as processes on loopback.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use belvedere::glam::DVec3;
use belvedere::scene::Camera;
use serde_json::Value;

use crate::common::*;
use crate::desktop::*;

/// Killed when it is dropped.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

fn serve(sandbox: &Sandbox, words: &str) -> (Process, String) {
    let mut child = sandbox.command(&format!("stream serve {words}")).stdout(Stdio::piped()).spawn().unwrap();
    let mut address = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut address).unwrap();
    (Process(child), address.trim().into())
}

#[test]
fn no_frame_freezes_while_the_server_is_killed_and_restarted() {
    let sandbox = Sandbox::new();
    sandbox.write("token", "0123456789abcdef0123456789abcdef\r\n");
    sandbox.write("island.glb", belvedere_samples::island().to_glb());
    let subject = belvedere_samples::island().scene().subject();
    let camera = |frame: u64| {
        let offset = DVec3::new(0.5, 0.1, 0.0).rotate_y((frame as f64 * 0.02).sin() * 0.1) * subject.radius();
        Camera::looking_at(subject.center() + offset, subject.center() + DVec3::Y * (frame % 7) as f64 * 0.1, 50.0)
    };
    let write_path =
        |frames| sandbox.write("path.json", serde_json::to_vec(&Vec::from_iter((0..frames).map(camera))).unwrap());
    write_path(5000);
    let (server, address) = serve(&sandbox, "island.glb --listen 127.0.0.1:0 --token-file token");
    let play = format!("stream play {address} island.glb --token-file token --path path.json --window 96x54");
    let words = format!("{play} -o frames --triangles 1500");
    let mut client = Process(sandbox.command(&words).stdout(Stdio::piped()).spawn().unwrap());
    let mut frames = BufReader::new(client.0.stdout.take().unwrap())
        .lines()
        .map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let mut until = |test: fn(&Value) -> bool| frames.find(test).unwrap()["frame"].as_u64().unwrap();

    let first = until(|frame| frame["hit"] == true);
    drop(server);
    let lost = until(|frame| frame["connected"] == false);
    let _server = serve(&sandbox, &format!("island.glb --listen {address} --token-file token"));
    let back = until(|frame| frame["connected"] == true);
    let last = until(|frame| frame["hit"] == true);
    assert!(first < lost && lost < back);
    drop(client);

    // Each frame moved on and kept the far part, which is most of the island.
    write_path(last + 1);
    sandbox.ok(&format!("{play} -o local --triangles 100000000 --fps 1000"));
    let image = |folder: &str, frame: u64| sandbox.image(&format!("{folder}/{frame:04}.png"));
    let error = |frame| mean_error(&image("frames", frame), &image("local", frame));
    let sky = image::RgbaImage::from_pixel(96, 54, image("local", 0)[(0, 0)]);
    let everything = mean_error(&image("local", 0), &sky);
    for frame in first..last {
        assert_ne!(image("frames", frame), image("frames", frame + 1));
        assert!(error(frame) > 0.0 && error(frame) < everything / 4.0, "{frame}: {} of {everything}", error(frame));
    }
}

#[test]
fn the_window_plays_a_stream_and_the_server_stops_cleanly() {
    let sandbox = Sandbox::new();
    sandbox.ok("shoot room.glb -o out --model geometry --count 1 --size 320x180 --exposure 1");
    // The stream's error depends on the view, so that is not left to the search.
    let camera = serde_json::json!({"position": [-3.94, 1.77, 2.45], "target": [2.36, 0.95, -0.02], "fov": 49});
    let mut shots = sandbox.json("out/shots.json");
    shots["shots"][0]["pictures"][0]["camera"] = camera.clone();
    sandbox.write("out/shots.json", shots.to_string());
    sandbox.write("plain.json", camera.to_string());
    sandbox
        .ok("render room.glb --cameras plain.json -o plain --size 320x180 --exposure 1 --quality tile --tile-size 320");

    let (mut server, address) = serve(&sandbox, "room.glb --listen 127.0.0.1:0 --exposure 1");
    let mut desktop = Desktop::new(&sandbox);
    desktop.open(&format!("stream play {address} room.glb -o out --window 320x180 --triangles 300"), 1);
    desktop.send("key h");
    // A frame is lit as a tile is.
    let local = image::imageops::resize(&sandbox.image("plain/0000.png"), 320, 180, image::imageops::Triangle);
    desktop.see("the room", [320, 180], |image| mean_error(image, &local) < 14.0);
    let (status, err) = desktop.close();
    assert_eq!(status, 0, "{err}");

    sandbox.write("path.json", r#"[{"position": [0, 1, 3], "target": [0, 1, 0]}]"#);
    let play = format!("stream play {address} room.glb --path path.json");
    assert_eq!(sandbox.ok(&format!("{play} --stereo")).out.lines().count(), 1);
    sandbox.fails(&play.replace("room", "robot"), 2, "it holds another scene");
    sandbox.fails(&format!("{play} --tonemap aces"), 2, "lights the scene differently");
    signal(&server.0, libc::SIGTERM);
    assert!(server.0.wait().unwrap().success());
    sandbox.fails(&play, 3, "no server answers");
    sandbox.fails("stream serve room.glb --listen 0.0.0.0:0", 2, "needs a token");
}

#[test]
fn the_benchmark_compares_four_schemes_on_four_links() {
    let report: Value =
        serde_json::from_str(&Sandbox::new().ok("bench stream forest:100 --seconds 1 --size 96x54 --json").out)
            .unwrap();
    let rows = report["results"].as_array().unwrap();
    let figure = |scheme: &str, delay: u32, name: &str| {
        let is_wanted = |row: &&Value| row["scheme"] == scheme && row["delay_ms"] == delay && row["link_mbps"] == 20;
        rows.iter().filter(is_wanted).map(|row| row[name].as_f64().unwrap()).sum::<f64>() / 2.0
    };
    assert_eq!((rows.len(), figure("local", 5, "bytes"), figure("local", 50, "ssim_mean").round()), (32, 0.0, 1.0));
    // These are on the virtual clock.
    assert!(figure("remote", 50, "response_ms") > 60.0 && figure("split", 50, "response_ms") < 10.0);
    assert!(figure("split", 50, "ssim_mean") > figure("remote", 50, "ssim_mean") + 0.1);
    assert!(figure("split", 50, "bytes") < figure("published", 50, "bytes"));
    assert!(report["details"]["cutoff"]["places over the budget, %"].as_f64() < Some(0.25));
}
