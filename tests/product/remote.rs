//! `belvedere shoot --remote`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;

use crate::common::*;
use crate::serve::Served;

#[test]
fn its_pictures_are_what_its_cameras_see_in_the_scene() {
    let sandbox = Sandbox::new();
    let server = Served::start(&sandbox, "room.glb");
    let flags = "--model geometry --count 2 --budget 40 --size 96x96 --size 96x48";
    let mut command = sandbox.command(&format!("shoot --remote {}/ -o out {flags}", server.url));
    // It needs no Vulkan.
    Run::of(command.envs(["VK_ICD_FILENAMES", "VK_DRIVER_FILES"].map(|name| (name, "absent")))).ok();
    let files = [".belvedere", "01-96x48.png", "01.png", "02-96x48.png", "02.png", "index.html", "shots.json"];
    assert_eq!(
        (sandbox.list("out"), &sandbox.json("out/shots.json")["views"]["scored"]),
        (files.map(String::from).into(), &40.into())
    );
    let reply = server.send("world/renderpng", &[], Some(r#"{"cameraParameters": [{"position": {}}]}"#));
    assert_eq!(image::load_from_memory(&reply.2).unwrap().width(), 6 * 224);
    server.stop();

    let shots = sandbox.json("out/shots.json");
    sandbox.write("cameras.json", format!("[{}]", shots["shots"][0]["pictures"][0]["camera"]));
    sandbox.ok("render room.glb --cameras cameras.json -o local --quality tile --tile-size 96 --size 96x96");
    assert!(mean_error(&sandbox.image("out/01.png"), &sandbox.image("local/0000.png")) < 0.5);
}

/// Answers every request to a route with the same reply, until the process ends.
fn mock(reply: impl Fn(&str) -> (&'static str, Vec<u8>) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten().map(BufReader::new) {
            let head: Vec<String> =
                stream.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            stream.read_exact(&mut vec![0; length.unwrap_or(0)]).unwrap();
            let (start, body) = reply(head[0].split(' ').nth(1).unwrap());
            let _ = stream
                .get_mut()
                .write_all(&[format!("HTTP/1.1 {start}\r\nConnection: close\r\n\r\n").as_bytes(), &body].concat());
        }
    });
    url
}

/// As Unity's server writes them on a machine with a decimal comma.
const BOUNDS: &str = "\u{feff}{\"bbox\":{\"min\":{\"x\":\"100,5\",\"y\":\"0\",\"z\":\"-1E-05\"},\"max\":{\"x\":\"110\",\"y\":\"3\",\"z\":\"10\"}}}";

fn unity(atlas_bytes: usize) -> String {
    mock(move |route| match route {
        "/world/bbox" => ("200 OK", BOUNDS.into()),
        "/world/render" => {
            let head = "--a-b\r\nContent-Type: image/png\r\nContent-Disposition: form-data; name=renderTexture0; \
                        filename=renderTexture0.png; filename*=utf-8''renderTexture0.png\r\n\r\n";
            let noise = Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(atlas_bytes));
            (
                "200 OK\r\nContent-Type: multipart/form-data;boundary=\"a-b\"",
                [head.as_bytes(), &noise, b"\r\n--a-b--\r\n"].concat(),
            )
        }
        _ => ("200 OK", Vec::new()),
    })
}

#[test]
fn unitys_own_dialect_is_read_and_anything_else_is_named() {
    let sandbox = Sandbox::new();
    let shoot = |url: &str| {
        format!("shoot --remote {url} -o out --model geometry --count 1 --budget 2 --size 56x56 --strategy random")
    };
    sandbox.fails(&shoot(&unity(1000)), 3, "no atlas");
    sandbox.fails(&shoot(&unity(1 << 20)), 3, "too long");
    sandbox.fails(&shoot(&mock(|_| ("200 OK", "<html>".into()))), 3, "does not answer as PanoTree's server");
    sandbox.fails(&shoot(&mock(|_| ("500 Oops", "no\nworld".into()))), 3, "500 Internal Server Error no world");
    sandbox.fails(&shoot(&unity(0).replace("//", "//me:secret@")), 2, "plain http");
    sandbox.fails(&(shoot(&unity(0)) + " --tonemap aces"), 2, "lights its own");
    assert!(!sandbox.path("out").exists());

    sandbox.ok(&shoot(&unity(108 * 56 * 56)));
    let x = sandbox.json("out/shots.json")["shots"][0]["pictures"][0]["camera"]["position"][0].as_f64().unwrap();
    assert!((-110.0..-100.5).contains(&x), "{x}");
}
