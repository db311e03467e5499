//! The server's routes.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, mpsc};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Json, Router};
use futures_util::{StreamExt, stream};
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::{Notify, OwnedSemaphorePermit, oneshot};

use super::memory_budget::{Client, MemoryBudget};
use super::wire::{Config, DEFAULT_TILE_SIZE, MAX_TILE_SIZE, RenderRequest, WorldBox};
use super::{atlas, browser_guard};
use crate::Format;
use crate::renderer::Background;
use crate::scene::{Bounds, Camera};

const MAX_CAMERAS: usize = 100 * atlas::TILES;
/// Too long and irregular to be found among the pixels.
const BOUNDARY: &str = "belvedere-7c1f4e9a-52d3-4b86-a0e7-3f98d6b215c4";

type Refusal = (StatusCode, String);

/// One atlas for the renderer's thread to draw.
pub struct AtlasRequest {
    /// With their aspects.
    pub cameras: Vec<(Camera, f64)>,
    pub tile_size: u32,
    pub reply: oneshot::Sender<Result<Vec<u8>, String>>,
}

pub struct ServerState {
    pub shutdown: Notify,
    requests: mpsc::Sender<AtlasRequest>,
    bounds: Bounds,
    names: Vec<String>,
    tile_size: AtomicU32,
    budget: Arc<MemoryBudget>,
}

impl ServerState {
    pub fn new(requests: mpsc::Sender<AtlasRequest>, bounds: Bounds, names: Vec<String>) -> Arc<Self> {
        Arc::new(Self {
            shutdown: Notify::new(),
            requests,
            bounds,
            names,
            tile_size: DEFAULT_TILE_SIZE.into(),
            budget: MemoryBudget::new(),
        })
    }

    /// An atlas, and the memory that it has been given.
    async fn draw(
        &self,
        client: &Client,
        cameras: Vec<(Camera, f64)>,
        tile_size: u32,
    ) -> Result<(Vec<u8>, Option<OwnedSemaphorePermit>), String> {
        let share = self.budget.reserve(client, atlas::bytes(tile_size)).await;
        let (reply, drawn) = oneshot::channel();
        let _ = self.requests.send(AtlasRequest { cameras, tile_size, reply });
        Ok((drawn.await.map_err(|_| "the renderer has stopped")??, share))
    }
}

pub fn router(shared: Arc<ServerState>) -> Router {
    let version = json!({"majorVersion": 1, "minorVersion": 1, "buildNumber": 0, "revisionNumber": 0});
    let info = Json(json!({"version": "1.1.0.0", "versionInfo": version, "platform": "LinuxPlayer"}));
    // Unity shows the nodes in its window. They are not parsed, since PanoTree writes infinities that JSON lacks.
    let ignore = post(async |_: Bytes| {});
    Router::new()
        .route("/info", get(info))
        .route("/config", post(configure))
        .route("/world/bbox", get(async |State(shared): State<Arc<ServerState>>| Json(WorldBox::from(shared.bounds))))
        .route("/world/render", post(render))
        .route("/world/renderpng", post(render_png))
        .route("/world/node", ignore.clone())
        .route("/world/node/reset", ignore)
        .route("/server/shutdown", post(async |State(shared): State<Arc<ServerState>>| shared.shutdown.notify_one()))
        .layer(DefaultBodyLimit::disable())
        .layer(middleware::from_fn_with_state(shared.clone(), admit))
        .with_state(shared)
}

/// Lets through the requests that are allowed, once they are whole.
async fn admit(State(shared): State<Arc<ServerState>>, request: Request, next: Next) -> Response {
    if let Some(refusal) = browser_guard::refusal(request.headers(), &shared.names) {
        return (StatusCode::FORBIDDEN, refusal).into_response();
    }
    let (head, body) = request.into_parts();
    match shared.budget.receive(body).await {
        Ok(body) => next.run(Request::from_parts(head, body.into())).await,
        Err(refusal) => ([(header::CONNECTION, "close")], refusal).into_response(),
    }
}

fn bad(message: impl ToString) -> Refusal {
    (StatusCode::BAD_REQUEST, message.to_string())
}

/// Whatever type the request claims, as Unity's server does.
fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refusal> {
    serde_json::from_slice(body).map_err(bad)
}

async fn configure(State(shared): State<Arc<ServerState>>, body: Bytes) -> Result<(), Refusal> {
    match parse::<Config>(&body)?.renderer_config.texture_size {
        size @ 1..=MAX_TILE_SIZE => {
            shared.tile_size.store(size, Ordering::Relaxed);
            Ok(())
        }
        _ => Err(bad(format!("textureSize must be from 1 to {MAX_TILE_SIZE}"))),
    }
}

fn cameras(body: &[u8]) -> Result<Vec<(Camera, f64)>, Refusal> {
    let cameras = parse::<RenderRequest>(body)?.camera_parameters;
    if cameras.len() > MAX_CAMERAS {
        return Err(bad(format!("a request may have up to {MAX_CAMERAS} cameras; send several")));
    }
    (cameras.iter().enumerate())
        .map(|(index, camera)| camera.resolve().map_err(|fault| bad(format!("camera {index}: {fault}"))))
        .collect()
}

/// Each atlas is sent as it is drawn, since the client gives up after five seconds of silence.
async fn render(
    State(shared): State<Arc<ServerState>>,
    Extension(client): Extension<Arc<Client>>,
    body: Bytes,
) -> Result<Response, Refusal> {
    let cameras = cameras(&body)?;
    let tile_size = shared.tile_size.load(Ordering::Relaxed);
    let head = |index: usize| {
        format!(
            "--{BOUNDARY}\r\nContent-Type: image/png\r\n\
             Content-Disposition: form-data; name=renderTexture{index}; filename=renderTexture{index}.png\r\n\r\n"
        )
    };
    let parts: Vec<_> =
        cameras.chunks(atlas::TILES).enumerate().map(|(index, part)| (head(index), part.to_vec())).collect();
    let end = format!("--{BOUNDARY}--\r\n");
    let length = parts.iter().map(|part| part.0.len() + atlas::bytes(tile_size) + 2).sum::<usize>() + end.len();
    let part = move |(head, cameras): (String, _)| {
        let shared = shared.clone();
        let client = client.clone();
        async move {
            let drawn = shared.draw(&client, cameras, tile_size).await;
            let atlas = drawn.map(|(atlas, share)| shared.budget.send(client, atlas, share));
            stream::iter([Ok(head.into()), atlas, Ok("\r\n".into())])
        }
    };
    let content = stream::iter(parts).then(part).flatten().chain(stream::iter([Ok(Bytes::from(end))]));
    let kind = format!("multipart/form-data; boundary=\"{BOUNDARY}\"");
    Ok(([(header::CONTENT_TYPE, kind), (header::CONTENT_LENGTH, length.to_string())], Body::from_stream(content))
        .into_response())
}

async fn render_png(
    State(shared): State<Arc<ServerState>>,
    Extension(client): Extension<Arc<Client>>,
    body: Bytes,
) -> Result<Response, Refusal> {
    let mut cameras = cameras(&body)?;
    let tile_size = shared.tile_size.load(Ordering::Relaxed);
    drop(body);
    if cameras.is_empty() {
        return Ok(StatusCode::NO_CONTENT.into_response());
    }
    cameras.truncate(atlas::TILES);
    let failed = |message: String| (StatusCode::INTERNAL_SERVER_ERROR, message);
    let (drawn, share) = shared.draw(&client, cameras, tile_size).await.map_err(failed)?;
    let encode = move || {
        let image = atlas::whole(&drawn, tile_size).to_rgba().expect("an atlas fills its size");
        Format::Png.encode(&image, image.dimensions().into(), Background::Environment)
    };
    let png = tokio::task::spawn_blocking(encode).await.map_err(|error| failed(error.to_string()))?;
    Ok(([(header::CONTENT_TYPE, "image/png")], shared.budget.send(client, png, share)).into_response())
}
