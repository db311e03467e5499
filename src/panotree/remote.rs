//! Searches a world that a PanoTree server holds.

use std::convert::Infallible;
use std::fmt::Display;
use std::path::Path;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use futures_util::{FutureExt, stream};
use image::RgbaImage;
use serde::Serialize;
use ureq::http::{Response, Uri, header};
use ureq::{Agent, Body};

use super::atlas;
use super::bounds_only::BoundsOnly;
use super::wire::{Config, DEFAULT_TILE_SIZE, MAX_TILE_SIZE, RenderRequest, RendererConfig, WireCamera, WorldBox};
use crate::input::pixels;
use crate::output::names::SHOOT_COMMAND;
use crate::pictures::draw::{Drawn, PictureRequest};
use crate::scene::{Bounds, Camera, LoadOptions};
use crate::shoot::job::{ShootJob, largest};
use crate::shoot::output_builder::OutputBuilder;
use crate::{
    Channels, Director, Error, LookOptions, Mode, Model, Pixels, Progress, Scorer, SearchResult, ShootOptions, Shots,
    Stage,
};

/// Unity's server starts its JSON with these bytes.
const UNITY_PREAMBLE: &[u8] = b"\xef\xbb\xbf";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const REPLY_TIMEOUT: Duration = Duration::from_secs(300);

/// [`crate::shoot`] for the world of the PanoTree server at `url`, which draws the pictures too. They may have up to
/// 2048 pixels a side. The server is left with tiles of 224 pixels, as it starts.
pub fn shoot_remote(
    url: &str,
    folder: &Path,
    options: &ShootOptions,
    progress: &mut dyn FnMut(Progress),
) -> Result<Shots, Error> {
    let job = ShootJob { scene: Path::new(url), folder, options, start: Instant::now(), is_in_batch: false };
    let mode = options.given().mode.unwrap_or(Mode::World);
    options.check()?;
    if options.clip.is_wanted() || options.front.is_some() {
        return Err(Error::Usage("a remote server shows no geometry, which --clip and --front need; drop them".into()));
    }
    if options.load != LoadOptions::default() || options.look != LookOptions::default() {
        return Err(Error::Usage(
            "a remote server loads and lights its own world; drop the flags for loading and look".into(),
        ));
    }
    if job.sizes(mode).iter().flat_map(|size| size.pixels()).any(|side| side > MAX_TILE_SIZE) {
        return Err(Error::Usage(format!("a remote server's pictures may have up to {MAX_TILE_SIZE} pixels a side")));
    }
    let mut remote = Remote::new(url)?;
    let bounds = remote.bounds()?;
    let mut folder = job.open_folder()?;
    let model = Model::locate(options.model_name(), progress)?;
    let scorer = Scorer::standalone(&options.machine, &model, &mode.prompts(&options.search.prompts))?;
    let stage = Stage { aspect: job.first_size(mode).aspect(), mode: Some(mode), ..Stage::new(bounds) };
    let result = search(&mut remote, &scorer, stage, &job, progress)?;

    let mut builder = OutputBuilder::new(&job, mode, &[], &result);
    for group in job.size_groups(mode) {
        let size = largest(&group);
        let views = result.recomposed(&BoundsOnly(bounds), group[0].aspect());
        let [width, height] = size.pixels();
        for (first, views) in (0..).step_by(atlas::TILES).zip(views.chunks(atlas::TILES)) {
            progress(builder.progress(0));
            options.search.stop.check()?;
            let cameras: Vec<Camera> = views.iter().map(|view| view.camera).collect();
            let pictures = remote.render(&cameras, size.aspect(), width.max(height))?;
            for (shot, (view, picture)) in (first..).zip(views.iter().zip(pictures)) {
                let drawn =
                    Drawn { pixels: pixels::stretch(picture, size.pixels()), exposure: view.exposure, sun: None };
                builder.add(shot, &PictureRequest::new(view, size.aspect()), job.encode(mode, &group, &drawn));
            }
        }
    }
    progress(builder.progress(0));
    let output = builder.finish(&BoundsOnly(bounds), format!("the PanoTree server at {}", remote.base), &[]);
    folder.replace(SHOOT_COMMAND, &output.files)?;
    Ok(output.shots)
}

fn search(
    remote: &mut Remote,
    scorer: &Scorer,
    stage: Stage,
    job: &ShootJob,
    progress: &mut dyn FnMut(Progress),
) -> Result<SearchResult, Error> {
    let ShootOptions { search, time_limit, .. } = job.options;
    let aspect = stage.aspect;
    let tile_size = scorer.tile_size();
    // Every camera is answered, however slow the scorer or the server.
    let mut director = Director::start(scorer, Stage { patience: Duration::MAX, ..stage }, search.clone(), 0)?;
    loop {
        let mut has_scored = false;
        let mut report = |report: Progress| {
            has_scored |= matches!(report, Progress::Searching { done: 1.., .. });
            progress(report);
        };
        if let Some(result) = director.step(Duration::from_millis(5), None, &mut report) {
            return result;
        }
        if has_scored && time_limit.is_some_and(|limit| job.start.elapsed() >= limit) {
            director.finish();
        }
        let proposals = director.ask(atlas::TILES);
        if !proposals.is_empty() {
            let cameras: Vec<Camera> = proposals.iter().map(|proposal| proposal.camera).collect();
            for (proposal, tile) in proposals.iter().zip(remote.render(&cameras, aspect, tile_size)?) {
                let pixels =
                    Pixels { bytes: &tile, size: [tile_size; 2], channels: Channels::Rgba, ..Pixels::default() };
                director.tell(proposal.id, Some(pixels))?;
            }
        }
    }
}

struct Remote {
    agent: Agent,
    /// With no slash at its end.
    base: String,
    /// The size that we last gave it.
    tile_size: Option<u32>,
}

impl Remote {
    fn new(url: &str) -> Result<Self, Error> {
        let is_plain = |uri: Uri| {
            uri.scheme_str() == Some("http")
                && uri.query().is_none()
                && uri.authority().is_some_and(|host| !host.as_str().contains('@'))
        };
        if !url.parse().is_ok_and(is_plain) {
            return Err(Error::Usage(
                "give the server as a plain http URL with no password, such as http://localhost:8080".into(),
            ));
        }
        // The pictures of a private world go through no proxy, and to no other host.
        let config =
            Agent::config_builder().proxy(None).max_redirects(0).max_idle_connections(0).http_status_as_error(false);
        let config = config.timeout_connect(Some(CONNECT_TIMEOUT)).timeout_global(Some(REPLY_TIMEOUT));
        Ok(Self { agent: config.build().into(), base: url.trim_end_matches('/').into(), tile_size: None })
    }

    fn bounds(&self) -> Result<Bounds, Error> {
        let (_, body) = self.read(self.agent.get(format!("{}/world/bbox", self.base)).call(), 1 << 16)?;
        let bounds: WorldBox = serde_json::from_slice(body.strip_prefix(UNITY_PREAMBLE).unwrap_or(&body))
            .map_err(|error| self.foreign(error))?;
        let empty = || Error::input(Path::new(&self.base), "its world has no bounds; load a world that has colliders");
        Some(Bounds::from(bounds)).filter(|bounds| bounds.radius().is_normal()).ok_or_else(empty)
    }

    /// Up to 36 tiles.
    fn render(&mut self, cameras: &[Camera], aspect: f64, tile_size: u32) -> Result<Vec<RgbaImage>, Error> {
        self.configure(tile_size)?;
        let request =
            RenderRequest { camera_parameters: cameras.iter().map(|camera| WireCamera::new(camera, aspect)).collect() };
        let (kind, body) = self.post("world/render", &request, atlas::bytes(tile_size) + (1 << 16))?;
        let boundary = multer::parse_boundary(kind).map_err(|error| self.foreign(error))?;
        let mut parts = multer::Multipart::new(stream::iter([Ok::<_, Infallible>(Bytes::from(body))]), boundary);
        let first = async { parts.next_field().await.ok()??.bytes().await.ok() }.now_or_never().flatten();
        let whole = first.filter(|part| part.len() == atlas::bytes(tile_size));
        let whole = whole.ok_or_else(|| self.foreign(format!("it sent no atlas of {tile_size}-pixel tiles")))?;
        (0..cameras.len()).map(|index| atlas::tile(&whole, index, tile_size).to_rgba()).collect()
    }

    fn configure(&mut self, texture_size: u32) -> Result<(), Error> {
        if self.tile_size.replace(texture_size) != Some(texture_size) {
            self.post("config", &Config { renderer_config: RendererConfig { texture_size } }, 1 << 16)?;
        }
        Ok(())
    }

    fn post(&self, route: &str, request: &impl Serialize, max_bytes: usize) -> Result<(String, Vec<u8>), Error> {
        let body = serde_json::to_vec(request).expect("a request is plain data");
        self.read(
            self.agent.post(format!("{}/{route}", self.base)).content_type("application/json").send(&body[..]),
            max_bytes,
        )
    }

    /// A reply's type, and its body of up to `max_bytes`.
    fn read(&self, reply: Result<Response<Body>, ureq::Error>, max_bytes: usize) -> Result<(String, Vec<u8>), Error> {
        let failed = |error| match error {
            ureq::Error::BodyExceedsLimit(_) => self.foreign("its reply is too long"),
            other => {
                Error::Network(format!("{} does not answer ({other}); check that its server is running", self.base))
            }
        };
        let mut reply = reply.map_err(failed)?;
        let body = reply.body_mut().with_config().limit(max_bytes as u64).read_to_vec().map_err(failed)?;
        if reply.status() != 200 {
            let text: String = String::from_utf8_lossy(&body).chars().take(200).collect();
            return Err(self.foreign(format!("{} {}", reply.status(), text.replace(char::is_control, " ")).trim_end()));
        }
        let kind = reply.headers().get(header::CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        Ok((kind.unwrap_or_default().into(), body))
    }

    fn foreign(&self, cause: impl Display) -> Error {
        Error::Network(format!(
            "{} does not answer as PanoTree's server does ({cause}); check the URL and its log",
            self.base
        ))
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if self.tile_size.is_some() {
            let _ = self.configure(DEFAULT_TILE_SIZE);
        }
    }
}
