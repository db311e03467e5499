//! `belvedere serve`, from the protocol's description alone.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::Duration;

use belvedere::glam::Vec3;
use belvedere_samples::{Gltf, MeshBuilder};
use image::RgbImage;
use serde_json::{Value, json};

use crate::common::*;

const RED: [u8; 3] = [255, 0, 0];
const GREEN: [u8; 3] = [0, 255, 0];
const BLUE: [u8; 3] = [0, 0, 255];
const YELLOW: [u8; 3] = [255, 255, 0];
const WHITE: [u8; 3] = [255; 3];
const GREY: [u8; 3] = [0x33; 3];

pub struct Served {
    child: Child,
    pub url: String,
}

impl Served {
    pub fn start(sandbox: &Sandbox, words: &str) -> Self {
        let mut command = sandbox.command(&format!("serve --listen 127.0.0.1:0 {words}"));
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut url = String::new();
        BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut url).unwrap();
        Self { child, url: url.trim().into() }
    }

    /// The status, the content type and the body. Without a `body` it is a GET.
    pub fn send(&self, route: &str, headers: &[(&str, &str)], body: Option<&str>) -> (u16, String, Vec<u8>) {
        let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
        let request = ureq::http::Request::builder().method(if body.is_some() { "POST" } else { "GET" });
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        let mut reply =
            agent.run(request.uri(format!("{}/{route}", self.url)).body(body.unwrap_or("")).unwrap()).unwrap();
        let kind = reply.headers().get("content-type").map_or("", |kind| kind.to_str().unwrap()).into();
        (reply.status().as_u16(), kind, reply.body_mut().with_config().read_to_vec().unwrap())
    }

    fn post(&self, route: &str, body: impl ToString) -> (u16, String, Vec<u8>) {
        self.send(route, &[], Some(&body.to_string()))
    }

    /// A connection that has sent the head of a request with a body of this `length`.
    fn begin(&self, route: &str, length: usize) -> TcpStream {
        let mut socket = TcpStream::connect(&self.url["http://".len()..]).unwrap();
        // These only end a test that has failed.
        socket.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        socket.set_write_timeout(Some(Duration::from_secs(120))).unwrap();
        write!(socket, "POST /{route} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n").unwrap();
        socket
    }

    fn peak_mib(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap() >> 10
    }

    /// Requires a clean exit, which means that the validation layers had nothing to say.
    pub fn stop(mut self) {
        assert_eq!(self.post("server/shutdown", "").0, 200);
        assert!(self.child.wait().unwrap().success());
    }

    /// Each atlas, upright.
    fn render(&self, cameras: &[Value], side: u32) -> Vec<RgbImage> {
        let (status, kind, body) = self.post("world/render", json!({"cameraParameters": cameras}));
        let boundary = kind.strip_prefix("multipart/form-data; boundary=").unwrap().trim_matches('"');
        let mut rest = &body[..];
        let mut atlases = Vec::new();
        while rest != format!("--{boundary}--\r\n").as_bytes() {
            let (head, content) = rest.split_at(rest.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap() + 4);
            let head = str::from_utf8(head).unwrap();
            let (pixels, after) = content.split_at(108 * side.pow(2) as usize);
            assert!(head.starts_with(&format!("--{boundary}\r\n")) && head.contains("image/png"));
            assert!(status == 200 && head.contains(&format!("name=renderTexture{};", atlases.len())));
            atlases
                .push(image::imageops::flip_vertical(&RgbImage::from_raw(6 * side, 6 * side, pixels.into()).unwrap()));
            rest = after.strip_prefix(b"\r\n").unwrap();
        }
        atlases
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

/// Unlit blocks, each given by its centre in Unity's axes.
fn compass() -> Sandbox {
    let sandbox = Sandbox::new();
    let mut file = Gltf::default();
    let mut blocks = MeshBuilder::default();
    let places = [
        (RED, [[4.0, 0.0, 10.0], [4.0, 10.0, 0.0], [4.0, -10.0, 0.0]]),
        (GREEN, [[0.0, 4.0, 10.0], [0.0, 10.0, 4.0], [0.0, -10.0, 4.0]]),
    ];
    let middles = [(BLUE, [0.0, 0.0, 10.0]), (YELLOW, [0.0, 10.0, 0.0]), (WHITE, [14.0, 0.0, 0.0])];
    for ([r, g, b], place) in places.into_iter().flat_map(|(color, all)| all.map(|one| (color, one))).chain(middles) {
        let base = Vec3::from(place) * Vec3::new(-1.0, 1.0, 1.0) - Vec3::Y;
        blocks.block(base.into(), [2.0; 3], u32::from_be_bytes([0, r, g, b]));
    }
    let unlit = file.push("materials", json!({"extensions": {"KHR_materials_unlit": {}}}));
    let mesh = file.mesh(&blocks.0, Some(unlit));
    file.root(json!({"mesh": mesh}));
    sandbox.write("compass.glb", file.to_glb());
    sandbox
}

fn toward([x, y, z]: [f64; 3]) -> Value {
    let origin = json!({"x": 0, "y": 0, "z": 0});
    json!({"position": origin, "direction": {"x": x, "y": y, "z": z}, "quaternion": null, "fieldOfView": 60, "aspect": 0})
}

/// The middle, right, top, left and bottom of tile `index`.
fn cross(atlas: &RgbImage, index: u32) -> [[u8; 3]; 5] {
    let side = atlas.width() / 6;
    let at = |[x, y]: [u32; 2]| atlas[(index % 6 * side + x * side / 100, index / 6 * side + y * side / 100)].0;
    [[50, 50], [85, 50], [50, 15], [15, 50], [50, 85]].map(at)
}

#[test]
fn views_have_unitys_handedness_and_fill_the_atlas_in_order() {
    let sandbox = compass();
    let server = Served::start(&sandbox, "compass.glb --background #333333");
    let bounds: Value = serde_json::from_slice(&server.send("world/bbox", &[], None).2).unwrap();
    assert_eq!(
        bounds,
        json!({"bbox": {"min": {"x": -1.0, "y": -11.0, "z": -1.0}, "max": {"x": 15.0, "y": 11.0, "z": 11.0}}})
    );

    let changed = |key: &str, value: Value| {
        let mut camera = toward([0.0, 0.0, 1.0]);
        camera[key] = value;
        camera
    };
    let half = 0.5_f64.sqrt();
    let views = [
        (toward([0.0, 0.0, 1.0]), [BLUE, RED, GREEN, GREY, GREY]),
        (toward([0.0, 1.0, 0.0]), [YELLOW, RED, GREY, GREY, GREEN]),
        (toward([0.0, -1.0, 0.0]), [GREY, RED, GREEN, GREY, GREY]),
        (toward([3.0, 0.0, 0.0]), [WHITE, GREY, GREY, GREY, GREY]),
        // A quarter turn about +Y faces +X, and one about +Z puts +Y on the right.
        (changed("quaternion", json!({"x": 0, "y": half, "z": 0, "w": half})), [WHITE, GREY, GREY, GREY, GREY]),
        (changed("quaternion", json!({"x": 0, "y": 0, "z": half, "w": half})), [BLUE, GREEN, GREY, GREY, RED]),
        (changed("quaternion", json!({"x": 0, "y": 0, "z": 0, "w": 0})), [BLUE, RED, GREEN, GREY, GREY]),
        (changed("aspect", 2.into()), [BLUE, GREY, GREEN, GREY, GREY]),
        (changed("fieldOfView", 5.into()), [BLUE; 5]),
    ];
    let atlases = server.render(&[views[0].0.clone()], 224);
    assert_eq!((cross(&atlases[0], 0), cross(&atlases[0], 1)), (views[0].1, [[0; 3]; 5]));

    assert_eq!(server.post("config", json!({"rendererConfig": {"textureSize": 40}})).0, 200);
    let cameras = Vec::from_iter(views.iter().map(|view| view.0.clone()).cycle().take(44));
    let atlases = server.render(&cameras, 40);
    assert_eq!(atlases.len(), 2);
    (0..44).for_each(|index| assert_eq!(cross(&atlases[index / 36], index as u32 % 36), views[index % 9].1, "{index}"));

    let (_, kind, png) = server.post("world/renderpng", json!({"cameraParameters": cameras}));
    assert!(kind == "image/png" && image::load_from_memory(&png).unwrap().into_rgb8() == atlases[0]);
    assert_eq!(server.post("world/renderpng", json!({"cameraParameters": []})).0, 204);
    assert!(server.render(&[], 40).is_empty());
    server.stop();
}

#[test]
fn pages_and_oversized_requests_are_refused_and_it_keeps_serving() {
    let sandbox = compass();
    let server = Served::start(&sandbox, "compass.glb --allow-host renderer");
    let marks = [
        ("origin", "null"),
        ("referer", "http://a.example/"),
        ("sec-fetch-site", "cross-site"),
        ("user-agent", "Mozilla/5.0"),
    ];
    for mark in marks.into_iter().chain([("host", "a.example:8080"), ("host", "127.0.0.1.example")]) {
        assert_eq!(
            [server.send("world/bbox", &[mark], None).0, server.send("server/shutdown", &[mark], Some("")).0],
            [403; 2]
        );
    }
    for host in ["localhost:1", "Renderer:8080", "[::1]:8080"] {
        let info: Value = serde_json::from_slice(&server.send("info", &[("host", host)], None).2).unwrap();
        assert_eq!([&info["version"], &info["platform"]], ["1.1.0.0", "LinuxPlayer"]);
    }

    let mut wide = toward([0.0; 3]);
    wide["fieldOfView"] = 180.into();
    let refusals = [
        ("config", json!({"rendererConfig": {"textureSize": 2049}}).to_string(), 400, "2048"),
        ("world/render", json!({"cameraParameters": vec![toward([1.0; 3]); 3601]}).to_string(), 400, "3600"),
        ("world/render", json!({"cameraParameters": [wide]}).to_string(), 400, "fov"),
        ("world/render", "{".into(), 400, "EOF"),
        ("world/node", " ".repeat((16 << 20) + 1), 413, "limit"),
        ("world/node", r#"{"nodes": [{"branchId": 36893488147419103232, "b": Infinity}]}"#.into(), 200, ""),
        ("world/node/reset", String::new(), 200, ""),
    ];
    for (route, body, status, cause) in refusals {
        let reply = server.post(route, body);
        assert!(reply.0 == status && String::from_utf8_lossy(&reply.2).contains(cause), "{route}: {reply:?}");
    }
    sandbox.fails(&format!("serve compass.glb --listen {}", &server.url[7..]), 3, "cannot listen");
    assert!(sandbox.ok("serve --help").out.contains("[default: 127.0.0.1:8080]"));
    server.stop();
}

#[test]
fn unfinished_requests_are_dropped_and_hold_little_memory() {
    let sandbox = compass();
    let server = Served::start(&sandbox, "compass.glb");
    let body = vec![b' '; (16 << 20) - 1];
    let before = server.peak_mib();
    let is_dropped = |mut socket: TcpStream| match socket.read_to_end(&mut Vec::new()) {
        Ok(_) => true,
        Err(error) => error.kind() == std::io::ErrorKind::ConnectionReset,
    };
    let silent = TcpStream::connect(&server.url["http://".len()..]).unwrap();
    std::thread::scope(|scope| {
        for _ in 0..20 {
            let mut socket = server.begin("world/render", body.len() + 1);
            let body = &body;
            scope.spawn(move || {
                // The server may hang up first.
                let _ = socket.write_all(body);
                assert!(is_dropped(socket));
            });
        }
        assert_eq!(server.render(&[toward([0.0, 0.0, 1.0])], 224).len(), 1);
    });
    assert!(is_dropped(silent) && server.peak_mib() < before + 200, "{before} MiB, then {}", server.peak_mib());
    server.stop();
}

#[test]
fn slow_readers_starve_no_other_client() {
    let sandbox = compass();
    let server = Served::start(&sandbox, "compass.glb");
    let request = json!({"cameraParameters": vec![toward([0.0, 0.0, 1.0]); 360]}).to_string();
    // At the larger size their atlases fill the server's memory, so that one of them must go.
    for side in [224, 720] {
        server.post("config", json!({"rendererConfig": {"textureSize": side}}));
        let mut readers = [(); 4].map(|()| server.begin("world/render", request.len()));
        readers.iter_mut().for_each(|reader| reader.write_all(request.as_bytes()).unwrap());
        // Once a reader has more than the heads, its first atlas is in memory.
        readers.iter_mut().for_each(|reader| reader.read_exact(&mut [0; 1000]).unwrap());
        std::thread::scope(|scope| {
            let fifth = scope.spawn(|| server.render(&[toward([0.0, 0.0, 1.0])], side).len());
            let is_served = (0..1200).any(|_| {
                readers.iter_mut().for_each(|reader| drop(reader.read(&mut [0; 16_000])));
                std::thread::sleep(Duration::from_millis(50));
                fifth.is_finished()
            });
            drop(readers);
            assert!(is_served && fifth.join().unwrap() == 1);
        });
    }
    server.stop();
}
