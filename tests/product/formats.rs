//! The formats and sizes of pictures, and `thumbnail`.

use image::{ImageDecoder, ImageReader};
use serde_json::json;

use crate::browser::evaluate;
use crate::common::*;

const ONE: &str = "--model geometry --count 1";

#[test]
fn lossy_formats_are_small_tagged_and_look_the_same_in_a_browser() {
    let sandbox = Sandbox::new();
    let extensions = [
        "png",
        "webp",
        "jpg",
        #[cfg(feature = "avif")]
        "avif",
    ];
    let formats = extensions.join(",");
    sandbox.ok(&format!("shoot room.glb -o room {ONE} --budget 8 --format {formats}"));
    sandbox.ok(&format!("shoot robot.glb -o robot {ONE} --size 161x161 --format {formats} --background transparent"));
    let bytes = |extension: &str| sandbox.read(&format!("room/01.{extension}"));
    assert!(bytes("webp").len() * 6 < bytes("png").len());

    let has = |extension: &str, tag: &[u8]| bytes(extension).windows(tag.len()).any(|bytes| bytes == tag);
    assert!(has("png", b"sRGB"));
    // BT.709's primaries, and sRGB's curve.
    assert!(!cfg!(feature = "avif") || has("avif", b"colrnclx\0\x01\0\x0d"));
    for extension in ["webp", "jpg"] {
        let mut decoder =
            ImageReader::open(sandbox.path(&format!("room/01.{extension}"))).unwrap().into_decoder().unwrap();
        let profile = moxcms::ColorProfile::new_from_slice(&decoder.icc_profile().unwrap().unwrap()).unwrap();
        assert!((profile.red_colorant.x - 0.436).abs() < 0.001);
    }

    let files =
        Vec::from_iter(["room", "robot"].iter().flat_map(|name| extensions.map(|end| format!("../{name}/01.{end}"))));
    let errors = evaluate(
        &sandbox,
        "room/index.html",
        &format!(
            "Promise.all({}.map(async file => {{
                const pixels = async src => {{
                    const image = Object.assign(new Image(), {{src}});
                    await image.decode();
                    const context = new OffscreenCanvas(image.width, image.height).getContext('2d');
                    context.fillStyle = file.endsWith('jpg') ? 'white' : 'green';
                    context.fillRect(0, 0, image.width, image.height);
                    context.drawImage(image, 0, 0);
                    return context.getImageData(0, 0, image.width, image.height).data;
                }};
                const [own, exact] = [await pixels(file), await pixels(file.replace(/\\w+$/, 'png'))];
                return own.reduce((sum, level, index) => sum + Math.abs(level - exact[index]), 0) / own.length;
            }}))",
            json!(files)
        ),
    );
    assert!(errors.as_array().unwrap().iter().all(|error| error.as_f64().unwrap() < 2.0), "{errors}");
}

#[test]
fn compression_trades_size_for_error_and_lossless_loses_nothing() {
    let sandbox = Sandbox::new();
    sandbox.ok(&format!("shoot robot.glb -o out {ONE} --size 96x96"));
    let exact = sandbox.image("out/01.png");
    let [low, high, lossless] = ["10", "95", "lossless"].map(|compression| {
        sandbox.ok(&format!(
            "render robot.glb --cameras out/shots.json -o again --format webp --compression {compression}"
        ));
        (sandbox.read("again/0000.webp").len(), mean_error(&sandbox.image("again/0000.webp"), &exact))
    });
    assert!(low.0 < high.0 && low.1 > high.1 && high.1 > 0.0 && lossless.1 == 0.0, "{low:?} {high:?} {lossless:?}");
    sandbox.fails("shoot robot.glb -o out --format jpeg --compression lossless", 2, "jpg cannot be lossless");
    sandbox.fails("shoot robot.glb -o out --compression 0", 2, "from 1");
}

#[test]
fn sizes_of_one_shape_are_drawn_once_and_look_as_if_each_had_been() {
    let sandbox = Sandbox::new();
    let sizes = "--size 64x64 --size 60x30 --size 128x128 --format png --format webp";
    let run = sandbox.ok(&format!("shoot robot.glb -o out {ONE} {sizes} --background transparent"));
    assert!(run.err.contains("2 of 2 pictures"), "{}", run.err);
    let names = ["01", "01-60x30", "01-128x128"].map(|name| format!("out/{name}.png\nout/{name}.webp\n"));
    assert_eq!(run.out, names.concat());

    sandbox.ok("render robot.glb --cameras out/shots.json -o again --background transparent");
    let mut pictures = ["out/01.png", "again/0000.png"].map(|name| sandbox.image(name));
    for pixel in pictures.iter_mut().flat_map(|picture| picture.pixels_mut()) {
        let alpha = u32::from(pixel[3]);
        pixel.0[..3].iter_mut().for_each(|level| *level = (u32::from(*level) * alpha / 255) as u8);
    }
    assert!(mean_error(&pictures[0], &pictures[1]) < 2.0, "{}", mean_error(&pictures[0], &pictures[1]));
}

#[test]
fn a_thumbnail_goes_to_standard_output_in_any_look_and_format() {
    let sandbox = Sandbox::new();
    let piped = |flags: &str| {
        let output = sandbox.command(&format!("thumbnail robot.glb - --size {flags}")).output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
        (image::guess_format(&output.stdout).unwrap(), image::load_from_memory(&output.stdout).unwrap().into_rgba8())
    };
    let (format, picture) = piped("32");
    assert_eq!((format, picture.dimensions(), picture[(0, 0)][3]), (image::ImageFormat::Png, (32, 32), 0));
    let (format, picture) = piped("40x30 --format webp --compression lossless --background #102030 --up y");
    assert_eq!(
        (format, picture.dimensions(), picture[(0, 0)].0),
        (image::ImageFormat::WebP, (40, 30), [16, 32, 48, 255])
    );
    assert!(!sandbox.path("-").exists());

    sandbox.ok("thumbnail robot.glb a.JPG --size 16");
    assert_eq!(image::guess_format(&sandbox.read("a.JPG")).unwrap(), image::ImageFormat::Jpeg);
    sandbox.fails("thumbnail robot.glb a.png --format webp", 2, "another format");
    sandbox.fails("thumbnail robot.glb a.tiff", 2, "another format");
}
