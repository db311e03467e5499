//! Turntables and fly-throughs.

use belvedere_samples::{Gltf, MeshBuilder};
use image::codecs::gif::GifDecoder;
use image::codecs::webp::WebPDecoder;
use image::{AnimationDecoder, RgbaImage};
use serde_json::json;

use crate::browser::evaluate;
use crate::common::*;

const LOSSLESS: &str = "--model geometry --clip webp --compression lossless";

fn frames(sandbox: &Sandbox, name: &str) -> Vec<RgbaImage> {
    let file = std::io::Cursor::new(sandbox.read(name));
    let frames = match name.ends_with("gif") {
        true => GifDecoder::new(file).unwrap().into_frames(),
        false => WebPDecoder::new(file).unwrap().into_frames(),
    };
    frames.map(|frame| frame.unwrap().into_buffer()).collect()
}

/// The rows from the top that the object lies between. It touches no edge.
#[track_caller]
fn rows_in_frame(frame: &RgbaImage) -> [u32; 2] {
    let covered =
        Vec::from_iter(frame.enumerate_pixels().filter(|(_, _, pixel)| pixel[3] >= 128).map(|(x, y, _)| (x, y)));
    assert!(covered.iter().all(|&(x, y)| (1..frame.width() - 1).contains(&x) && (1..frame.height() - 1).contains(&y)));
    [covered[0].1, covered[covered.len() - 1].1]
}

#[test]
fn a_turntable_starts_on_the_first_shot_has_no_seam_and_is_drawn_again() {
    let sandbox = Sandbox::new();
    let look = "--background transparent";
    let run = sandbox.ok(&format!(
        "shoot robot.glb -o out {LOSSLESS} {look} --count 1 --size 64x64 --clip-size 64 --clip-seconds 0.5"
    ));
    assert_eq!(run.out, "out/01.png\nout/clip.webp\n");
    let shots = sandbox.json("out/shots.json");
    let named = json!({"files": ["clip.webp"], "path": "clip.json", "size": [64, 64], "fps": 24, "frames": 12});
    assert_eq!(shots["clip"], named);
    assert_eq!(sandbox.json("out/clip.json")["frames"][0]["camera"], shots["shots"][0]["pictures"][0]["camera"]);

    let drawn = frames(&sandbox, "out/clip.webp");
    drawn.iter().for_each(|frame| _ = rows_in_frame(frame));
    let steps = Vec::from_iter((0..12).map(|frame| mean_error(&drawn[frame], &drawn[(frame + 1) % 12])));
    assert!(steps[11] > 1.0 && steps[..11].iter().any(|&step| step > 0.9 * steps[11]), "{steps:?}");

    sandbox
        .ok(&format!("render robot.glb --cameras out/shots.json -o again {look} --clip webp --compression lossless"));
    assert!(sandbox.read("again/clip.webp") == sandbox.read("out/clip.webp"));
    sandbox.fails("render robot.glb --cameras out/clip.json -o out --clip webp", 2, "holds shots");
    sandbox.ok(&format!("render robot.glb --cameras out/clip.json -o again {look} --shot 8"));
    let seen = |frame: &RgbaImage| Vec::from_iter(frame.pixels().map(|pixel| (pixel[3] > 0).then_some(*pixel)));
    assert!(seen(&sandbox.image("again/0007.png")) == seen(&drawn[7]));
}

#[test]
fn an_animation_is_played_when_asked_and_stays_in_frame() {
    let sandbox = Sandbox::new();
    let mut file = Gltf::default();
    let mut ball = MeshBuilder::default();
    ball.ball([0.0; 3], [1.0; 3], 0xc04040);
    let mesh = file.mesh(&ball.0, None);
    let node = file.root(json!({"mesh": mesh}));
    let [input, output] = [file.floats(&[0.0f32, 0.25, 0.5]), file.floats(&[[0.0f32; 3], [0.0, 4.0, 0.0], [0.0; 3]])];
    let channel = json!({"sampler": 0, "target": {"node": node, "path": "translation"}});
    file.push("animations", json!({"samplers": [{"input": input, "output": output}], "channels": [channel]}));
    sandbox.write("ball.glb", file.to_glb());

    let flags = format!(
        "{LOSSLESS} --background transparent --view 0,0 --size 48x48 --clip-size 48 --clip-seconds 1 --clip-fps 4"
    );
    let tops = |more: &str| {
        sandbox.ok(&format!("shoot ball.glb -o out {flags}{more}"));
        Vec::from_iter(frames(&sandbox, "out/clip.webp").iter().map(|frame| rows_in_frame(frame)[0]))
    };
    let still = tops("");
    assert!(still.iter().all(|top| top.abs_diff(still[0]) <= 1), "{still:?}");
    let played = tops(" --animate");
    assert!(played[0] > played[1] + 20 && played[2] == played[0] && played[3] == played[1], "{played:?}");
    sandbox.ok(
        "render ball.glb --cameras out/clip.json -o again --background transparent --clip webp --compression lossless",
    );
    assert!(sandbox.read("again/clip.webp") == sandbox.read("out/clip.webp"));
    assert!(sandbox.ok(&format!("shoot robot.glb -o out {flags} --animate")).err.contains("no animation"));
}

#[test]
fn a_fly_through_does_not_flicker_and_plays_in_a_browser() {
    let sandbox = Sandbox::new();
    let formats = if cfg!(feature = "mp4") { "webp,gif,mp4" } else { "webp,gif" };
    let clip = format!("--clip {formats} --clip-size 96x54 --clip-seconds 4 --clip-fps 12");
    sandbox.ok(&format!("shoot room.glb -o out --model geometry --budget 20 --count 3 --size 32x18 {clip}"));
    let path = sandbox.json("out/clip.json")["frames"].clone();
    let [webp, gif] = ["webp", "gif"].map(|format| frames(&sandbox, &format!("out/clip.{format}")));
    assert!(webp.len() == 48 && webp.iter().zip(&gif).all(|(webp, gif)| mean_error(webp, gif) < 6.0));
    assert!(mean_error(&webp[0], &webp[47]) > 10.0);
    let levels = Vec::from_iter(
        webp.iter().map(|frame| frame.iter().map(|&level| f64::from(level)).sum::<f64>() / frame.len() as f64),
    );
    for (frame, near) in
        levels.windows(3).enumerate().filter(|&(frame, _)| (1..3).all(|next| path[frame + next]["cut"].is_null()))
    {
        assert!((near[1] - near[0].midpoint(near[2])).abs() < 1.0, "{frame}: {levels:?}");
    }

    let seen = evaluate(
        &sandbox,
        "out/index.html",
        "Promise.all(all('p a[href^=clip]').filter(a => !a.href.endsWith('json')).map(async ({href: src}) => {
            if (!src.endsWith('mp4')) {
                const image = Object.assign(new Image(), {src});
                return image.decode().then(() => image.width);
            }
            const video = document.body.appendChild(Object.assign(document.createElement('video'), {src, muted: true}));
            video.playbackRate = 4;
            await video.play();
            await new Promise((ended, failed) => Object.assign(video, {onended: ended, onerror: failed}));
            return Math.abs(video.duration - 4) < 0.01 && video.videoWidth;
        }))",
    );
    assert_eq!(seen, json!(vec![96; formats.split(',').count()]));
}

#[test]
fn a_batch_adds_a_clip_from_the_cameras_that_it_has() {
    let sandbox = Sandbox::new();
    let result = |flags: &str| -> serde_json::Value {
        serde_json::from_str(&sandbox.ok(&format!("batch robot.glb -o out --model geometry {QUICK}{flags}")).out)
            .unwrap()
    };
    let folder = format!("out/{}", result("")["dir"].as_str().unwrap());
    let picture = sandbox.read(&format!("{folder}/01.png"));
    let clip = " --clip gif --clip-size 32 --clip-seconds 0.2";
    assert_eq!(result(clip)["clip_files"], json!(["clip.gif"]));
    std::fs::remove_file(sandbox.path(&format!("{folder}/clip.gif"))).unwrap();
    result(clip);
    assert!(
        frames(&sandbox, &format!("{folder}/clip.gif")).len() == 5
            && sandbox.read(&format!("{folder}/01.png")) == picture
    );
    assert!(result("")["clip_files"].is_null() && !sandbox.path(&format!("{folder}/clip.json")).exists());
}

#[test]
fn a_clip_that_cannot_be_made_is_refused_before_any_work() {
    let sandbox = Sandbox::new();
    let cases = [
        ("--clip-seconds 2", "give its format with --clip"),
        ("--clip gif --clip-seconds 0", "from 0.1 to 120"),
        ("--clip gif --clip-fps 60", "up to 50"),
        ("--clip gif --compression lossless", "gif cannot be lossless"),
        ("--clip webp --clip-size 4000x100", "up to 3840x2160"),
        ("--clip webp --clip-size 2000 --clip-seconds 60", "up to 200 frames"),
        #[cfg(feature = "mp4")]
        ("--clip mp4 --clip-size 101x100", "must be even"),
    ];
    for (flags, cause) in cases {
        sandbox.fails(&format!("shoot missing.glb -o out {flags}"), 2, cause);
    }
    sandbox.write("out/clip.gif", "mine");
    sandbox.fails("shoot robot.glb -o out --clip gif", 2, "clip.gif is in the way");
}
