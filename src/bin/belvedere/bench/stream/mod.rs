//! Split rendering against three other schemes, on the same paths over shaped links.

mod frames;
mod link;
mod path_run;
mod report;
mod simulated_client;
mod ssim;
mod studies;
mod traffic;

use std::path::Path;

use belvedere::internals::{OutputFolder, PATH_RATE, scene_exposure};
use belvedere::renderer::pass::Cut;
use belvedere::renderer::{Background, Frames};
use belvedere::search::Walk;
use belvedere::stream::parts::{ClientOptions, ServerRenderer, StreamingMode};
use belvedere::{Error, Format, Size, Viewfinder};

use self::frames::FrameCapture;
use self::link::LINKS;
use self::path_run::{PathRun, SPEEDS};
use self::report::{StreamReport, scheme_name};
use self::traffic::Point;
use super::Report;
use super::timing::percentile;

/// About what a standalone headset draws for each eye at its full rate, with room for its pixels.
const MAX_TRIANGLES: usize = 100_000;
const SERVER_MEMORY: usize = 1 << 30;

/// How much of [`stream`] to run.
#[derive(Clone, Copy, Debug)]
pub struct StreamWorkload {
    /// The length of each path.
    pub seconds: u32,
    /// The frames' size.
    pub size: Size,
    /// The client's budget. By default, half the triangles of the heaviest local frame, up to 100,000.
    pub triangles: Option<usize>,
}

/// Runs the real client and server on a virtual clock, and says each `step` that it begins. With a `folder`, it writes
/// the worst frame of each scheme that splits, over the local one.
pub fn stream(
    viewfinder: &Viewfinder,
    workload: StreamWorkload,
    folder: Option<&Path>,
    step: &mut dyn FnMut(&str),
) -> Result<StreamReport, Error> {
    let scene = viewfinder.scene;
    let size = workload.size.pixels();
    let frames = workload.seconds as usize * PATH_RATE as usize;
    if size.iter().any(|side| side % 2 == 1 || *side < 16) || size[0] > 3840 || size[1] > 2160 {
        return Err(Error::Usage("H.264 needs a size with even sides, from 16x16 to 3840x2160".into()));
    }
    let mut folder = folder.map(|folder| OutputFolder::open(folder, [])).transpose()?;
    let walk =
        Walk::new(scene).ok_or_else(|| Error::Usage("the scene has no floor to walk on; name a world".into()))?;
    let exposure = scene_exposure(viewfinder)?;
    let server = || ServerRenderer::new(&viewfinder.renderer, scene, exposure, SERVER_MEMORY);
    let mut capture =
        FrameCapture { frames: Frames::new(&viewfinder.renderer, scene, size, 1, None)?, scene, size, exposure };
    let mut runs = Vec::new();
    let mut results = Vec::new();
    for (seed, (speed, metres)) in (0..).zip(SPEEDS) {
        step(&format!("local and remote, {speed}"));
        let run = PathRun::new(&mut capture, speed, walk.path(seed, metres, frames, PATH_RATE))?;
        for link in LINKS {
            results.extend([run.local(link), run.remote(link, size)?]);
        }
        runs.push(run);
    }
    let views: Vec<_> = runs.iter().flat_map(|run| &run.cameras).map(|&camera| (camera, Cut::Whole)).collect();
    let heaviest = percentile(frames::triangles(scene, size, &views), 1.0) as usize;
    let triangles = workload.triangles.unwrap_or((heaviest / 2).min(MAX_TRIANGLES));

    let mut ours = Vec::new();
    for scheme in [StreamingMode::Published, StreamingMode::Split] {
        let mut server = server()?;
        let options = ClientOptions::new(scheme, triangles);
        for run in &runs {
            step(&format!("{}, {}", scheme_name(scheme), run.speed));
            for link in LINKS {
                let (row, (camera, worst)) = run.split(&mut capture, &mut server, options, link)?;
                if let Some(folder) = folder.as_mut().filter(|_| link == LINKS[0]) {
                    let pixels = [&worst, capture.draw(scene, &camera, None)?.0].concat();
                    let png = Format::Png.encode(&pixels, [size[0], 2 * size[1]], Background::Environment);
                    folder.write("bench", &format!("{}-{}.png", scheme_name(scheme), run.speed), &png)?;
                }
                ours.extend(((scheme, link) == (StreamingMode::Split, LINKS[0])).then(|| row.clone()));
                results.push(row);
            }
        }
    }
    results.sort_by_key(|row| ["local", "remote", "published", "split"].iter().position(|&name| name == row.scheme));

    step("traffic at equal SSIM");
    let mut cache = server()?;
    let published = |options| {
        let rows = runs.iter().map(|run| Ok(run.split(&mut capture, &mut cache, options, LINKS[0])?.0));
        Ok(Point::of(&rows.collect::<Result<Vec<_>, Error>>()?))
    };
    let equal = traffic::at_equal_ssim(
        Point::of(&ours),
        &runs,
        ClientOptions::new(StreamingMode::Published, triangles),
        published,
    )?;
    drop(cache);

    step("the cutoff, eight clients and moving objects");
    let options = ClientOptions::new(StreamingMode::Split, triangles);
    let details = [
        ("traffic at equal SSIM", equal),
        ("cutoff", studies::cutoff(scene, &walk, options, size)),
        ("predictor's error", studies::predictor(&runs, walk.metre)),
        (
            "sharing",
            studies::sharing(&capture, [server()?, server()?], &walk, options, 12 * workload.seconds as usize)?,
        ),
        ("moving objects", studies::moving(&mut capture, &mut server()?, options, &runs[0].cameras[0], walk.metre)?),
    ];
    let own = [
        ("clock", "virtual: the link takes time and the server none, as from a warm cache".into()),
        (
            "paths",
            format!(
                "{} s at {PATH_RATE} frames/s and {}; a metre is {:.3} units",
                workload.seconds, workload.size, walk.metre
            ),
        ),
        ("client", format!("{triangles} triangles a frame, of up to {heaviest} in a local one")),
    ];
    let Report { format, benchmark, setting, peak_memory_mib, .. } =
        Report::new("stream", &[super::render::setting(viewfinder), own.into()].concat(), Vec::new());
    Ok(StreamReport { format, benchmark, setting, peak_memory_mib, results, details: details.into_iter().collect() })
}
