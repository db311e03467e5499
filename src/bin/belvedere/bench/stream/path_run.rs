//! One path with its local frames, which every scheme is compared with.

use std::time::{Duration, Instant};

use belvedere::Error;
use belvedere::internals::PATH_RATE;
use belvedere::renderer::pass::Cut;
use belvedere::scene::Camera;
use belvedere::stream::parts::{ClientOptions, ServerRenderer, VideoDecoder, VideoEncoder};
use rayon::prelude::*;

use super::frames::{FrameCapture, over_budget};
use super::link::{Channel, Link};
use super::report::{Row, scheme_name};
use super::simulated_client::SimulatedClient;
use super::ssim::Luma;
use crate::bench::timing::percentile;

/// In metres a second.
pub const SPEEDS: [(&str, f64); 2] = [("walking", 1.4), ("running", 4.0)];
/// The quantisers that whole frames are encoded with.
pub const VIDEO_QUANTISERS: [u8; 6] = [16, 22, 28, 34, 40, 46];
/// One frame in this many is drawn and compared. The client and the link run through all.
const STRIDE: usize = 4;
/// Frames that the client stands still for before the path begins.
const JOIN: usize = 30;
/// The most frames that a picture is taken to lag by.
const MAX_LAG_FRAMES: usize = 10;

/// Whole frames as one H.264 stream.
pub struct Video {
    pictures: Vec<Vec<u8>>,
    /// Each frame against the local one of its own camera, however late it would be shown.
    pub ssim: f64,
    pub bytes: u64,
    pub join_bytes: u64,
    encoding: Duration,
}

pub struct PathRun {
    pub speed: &'static str,
    pub cameras: Vec<Camera>,
    local: Vec<Luma>,
    /// For all frames.
    drawing: Duration,
    /// For each quantiser of the ladder.
    pub videos: Vec<Video>,
}

/// How the frames that a scheme showed compare with the local ones.
#[derive(Default)]
struct Comparisons {
    ssims: Vec<f64>,
    lags: Vec<usize>,
}

/// The camera and the pixels of a run's worst frame.
pub type Worst = (Camera, Vec<u8>);

impl PathRun {
    pub fn new(capture: &mut FrameCapture, speed: &'static str, cameras: Vec<Camera>) -> Result<Self, Error> {
        let scene = capture.scene;
        let size = capture.size;
        let mut local = Vec::new();
        let mut drawing = Duration::ZERO;
        let start = |quantiser| {
            let video = Video { pictures: Vec::new(), ssim: 0.0, bytes: 0, join_bytes: 0, encoding: Duration::ZERO };
            Ok((video, VideoEncoder::new(quantiser)?, VideoDecoder::new()?))
        };
        let mut coders = VIDEO_QUANTISERS.into_iter().map(start).collect::<Result<Vec<_>, Error>>()?;
        // This makes the pipelines.
        cameras.iter().step_by(10).try_for_each(|camera| capture.draw(scene, camera, None).map(drop))?;
        for (frame, camera) in cameras.iter().enumerate() {
            let (pixels, time) = capture.draw(scene, camera, None)?;
            let luma = Luma::new(pixels, size[0]);
            coders.par_iter_mut().try_for_each(|(video, encoder, decoder)| {
                let start = Instant::now();
                let picture = encoder.encode(pixels, size)?;
                video.encoding += start.elapsed();
                let shown = decoder.decode(&picture, size)?;
                if frame % STRIDE == 0 {
                    video.ssim += Luma::new(&shown, size[0]).ssim(&luma) / cameras.len().div_ceil(STRIDE) as f64;
                }
                // The first picture is the cost of joining.
                *if frame > 0 { &mut video.bytes } else { &mut video.join_bytes } += picture.len() as u64;
                video.pictures.push(picture);
                Ok::<_, Error>(())
            })?;
            drawing += time;
            local.push(luma);
        }
        Ok(Self { speed, cameras, local, drawing, videos: coders.into_iter().map(|coder| coder.0).collect() })
    }

    fn each(&self, total: Duration) -> f64 {
        total.as_secs_f64() * 1e3 / self.cameras.len() as f64
    }

    /// Compares what is `shown` in a frame. Its lag is the age of the local frame that it is most like.
    fn compare(&self, comparisons: &mut Comparisons, frame: usize, shown: &Luma) {
        let lag = || (0..=frame.min(MAX_LAG_FRAMES)).min_by_key(|lag| shown.difference(&self.local[frame - lag]));
        let (ssim, lag) = rayon::join(|| shown.ssim(&self.local[frame]), lag);
        comparisons.ssims.push(ssim);
        comparisons.lags.extend(lag);
    }

    fn row(&self, scheme: &'static str, link: Link, Comparisons { ssims, lags }: Comparisons) -> Row {
        Row {
            scheme,
            speed: self.speed,
            link_mbps: link.mbps,
            delay_ms: link.delay_ms,
            ssim_mean: ssims.iter().sum::<f64>() / ssims.len() as f64,
            ssim_p1: percentile(ssims, 0.01),
            response_ms: lags.iter().sum::<usize>() as f64 / lags.len() as f64 * 1e3 / PATH_RATE,
            ..Row::default()
        }
    }

    /// The local frames are the reference, so only their cost is of interest.
    pub fn local(&self, link: Link) -> Row {
        let mut comparisons = Comparisons::default();
        (0..self.local.len())
            .step_by(10 * STRIDE)
            .for_each(|frame| self.compare(&mut comparisons, frame, &self.local[frame]));
        Row { client_ms: self.each(self.drawing), ..self.row("local", link, comparisons) }
    }

    /// The server gets each camera and sends its frame, and the client shows the latest that has come.
    pub fn remote(&self, link: Link, size: [u32; 2]) -> Result<Row, Error> {
        let video = self.videos.iter().rfind(|video| video.ssim >= 0.95).unwrap_or(&self.videos[0]);
        let mut up = Channel::new(link);
        let mut down = Channel::new(link);
        let mut comparisons = Comparisons::default();
        let mut decoder = VideoDecoder::new()?;
        let mut shown = decoder.decode(&video.pictures[0], size)?;
        let mut decoding = Duration::ZERO;
        let mut under_way = std::collections::VecDeque::new();
        for (frame, picture) in video.pictures.iter().enumerate().skip(1) {
            let time = frame as f64 / PATH_RATE;
            under_way.push_back((down.send(up.send(time, size_of::<Camera>()), picture.len()), picture));
            // A frame is shown at the end of its period, as a local one is.
            let start = Instant::now();
            while let Some((_, picture)) = under_way.pop_front_if(|picture| picture.0 <= time + 1.0 / PATH_RATE) {
                shown = decoder.decode(picture, size)?;
            }
            decoding += start.elapsed();
            if frame % STRIDE == 0 {
                self.compare(&mut comparisons, frame, &Luma::new(&shown, size[0]));
            }
        }
        Ok(Row {
            bytes: up.bytes + down.bytes,
            join_bytes: video.join_bytes,
            client_ms: self.each(decoding),
            server_ms: self.each(self.drawing + video.encoding),
            ..self.row("remote", link, comparisons)
        })
    }

    /// A client with an empty cache joins, and follows the path.
    pub fn split(
        &self,
        capture: &mut FrameCapture,
        server: &mut ServerRenderer,
        options: ClientOptions,
        link: Link,
    ) -> Result<(Row, Worst), Error> {
        let scene = capture.scene;
        let size = capture.size;
        let mut simulated = SimulatedClient::new(capture.scene, options, link);
        for frame in 0..JOIN {
            simulated.step(server, (frame as f64 - JOIN as f64) / PATH_RATE, &self.cameras[0], size)?;
        }
        capture.draw(scene, &self.cameras[0], Some(&simulated.client.far()))?;
        let join_bytes = simulated.bytes();
        let joining = simulated.time;
        let joined = simulated.tiles;
        let mut comparisons = Comparisons::default();
        let mut hits = 0;
        let mut drawing = Duration::ZERO;
        let mut worst = (self.cameras[0], Vec::new());
        let mut views = Vec::new();
        let mut longest = Duration::ZERO;
        for (frame, camera) in self.cameras.iter().enumerate() {
            let before = simulated.time;
            simulated.step(server, frame as f64 / PATH_RATE, camera, size)?;
            longest = longest.max(simulated.time - before);
            views.push((*camera, Cut::Near(simulated.client.far().near)));
            hits += usize::from(simulated.client.is_hit());
            if frame % STRIDE == 0 {
                let (pixels, time) = capture.draw(scene, camera, Some(&simulated.client.far()))?;
                drawing += time;
                self.compare(&mut comparisons, frame, &Luma::new(pixels, size[0]));
                if comparisons.ssims.iter().all(|ssim| Some(ssim) >= comparisons.ssims.last()) {
                    worst = (*camera, pixels.into());
                }
            }
        }
        let stats = server.stats();
        let client_ms =
            drawing.as_secs_f64() * 1e3 / comparisons.ssims.len() as f64 + self.each(simulated.time - joining);
        let row = Row {
            bytes: simulated.bytes() - join_bytes,
            join_bytes,
            client_ms,
            server_ms: self.each(stats.time.mul_f64((simulated.tiles - joined) as f64 / stats.rendered.max(1) as f64)),
            longest_planning_ms: Some(longest.as_secs_f64() * 1e3),
            over_budget: Some(over_budget(scene, size, &views, options.triangles)),
            hit_rate: Some(hits as f64 / self.cameras.len() as f64),
            predicted_share: Some(simulated.predicted as f64 / simulated.tiles.max(1) as f64),
            ..self.row(scheme_name(options.mode), link, comparisons)
        };
        Ok((row, worst))
    }
}
