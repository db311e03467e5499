//! The hub's two requests: HEAD to learn about a file, and GET to fetch it.
//!
//! The hf-hub crate does not serve here. Its light versions ask with a ranged GET, to which mirrors respond without
//! the file's identity, and set no timeouts; its current one needs an asynchronous runtime.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ureq::config::RedirectAuthHeaders;
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use super::checksum;
use super::settings::Hub;
use crate::error::one_line;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REDIRECTS: usize = 5;
const BUFFER_BYTES: usize = 1 << 18;
/// The retry policy of Hugging Face's own client. Its backoff doubles up to eight times the first.
const RETRYABLE_STATUSES: [u16; 6] = [408, 429, 500, 502, 503, 504];
const MAX_RETRIES: u32 = 5;
const MAX_DOUBLINGS: u32 = 3;
/// A connection that keeps breaking is seldom the hub's doing.
const MAX_RETRIES_WHEN_DROPPED: u32 = 2;
/// The hub counts requests over five minutes. A server that asks for a longer wait is given up on.
const MAX_WAIT: Duration = Duration::from_secs(301);

pub enum Failure {
    /// The hub has no such file, or will not give it.
    Refused,
    Network(String),
    Disk(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Disk(error)
    }
}

/// A file on the hub.
pub struct RemoteFile {
    pub commit: String,
    /// A hash of its contents: SHA-256 for large files.
    pub etag: String,
    pub size: u64,
    url: String,
}

impl RemoteFile {
    /// Whether a file has the right size and, if that is known, the right checksum.
    pub fn matches(&self, path: &Path) -> io::Result<bool> {
        Ok(fs::metadata(path)?.len() == self.size && checksum::matches(path, &self.etag)?)
    }
}

pub struct Client<'a> {
    agent: Agent,
    hub: &'a Hub,
}

impl<'a> Client<'a> {
    pub fn new(hub: &'a Hub) -> Self {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is far quicker to build than aws-lc")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("belvedere/", env!("CARGO_PKG_VERSION")))
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_recv_response(Some(hub.response_timeout))
            .timeout_recv_body(Some(hub.response_timeout))
            .http_status_as_error(false);
        Self { agent: config.build().into(), hub }
    }

    /// Sends a request with the token, and again while the server is busy or drops it.
    fn call(&self, request: impl Fn() -> RequestBuilder<WithoutBody>) -> Result<Response<Body>, Failure> {
        let mut retries = 0;
        loop {
            let authorised = match &self.hub.token {
                Some(token) => request().header("authorization", format!("Bearer {token}")),
                None => request(),
            };
            let backoff = self.hub.initial_backoff * (1 << retries.min(MAX_DOUBLINGS));
            let wait = match authorised.call() {
                Ok(response) => {
                    let status = response.status().as_u16();
                    let wait = requested_wait(&response).unwrap_or_default().max(backoff);
                    match status {
                        ..=399 => return Ok(response),
                        401 | 403 | 404 => return Err(Failure::Refused),
                        _ if RETRYABLE_STATUSES.contains(&status) && retries < MAX_RETRIES && wait <= MAX_WAIT => wait,
                        _ => return Err(Failure::Network(format!("the server answers {}", response.status()))),
                    }
                }
                Err(error) if is_dropped(&error) && retries < MAX_RETRIES_WHEN_DROPPED => backoff,
                Err(ureq::Error::Io(error)) => return Err(Failure::Network(one_line(error))),
                Err(error) => return Err(Failure::Network(one_line(error))),
            };
            std::thread::sleep(wait);
            retries += 1;
        }
    }

    pub fn describe(&self, model: &str, revision: &str, file: &str) -> Result<RemoteFile, Failure> {
        let url_at = |revision: &str| format!("{}/{model}/resolve/{revision}/{file}", self.hub.endpoint);
        let mut url = url_at(revision);
        for _ in 0..MAX_REDIRECTS {
            let response = self.call(|| self.agent.head(&url).config().max_redirects(0).build())?;
            let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            // A redirect within the hub leads to the metadata. One to a file server carries them itself.
            if let Some(path) = header("location").filter(|location| location.starts_with('/')) {
                let origin: Vec<_> = self.hub.endpoint.splitn(4, '/').take(3).collect();
                url = origin.join("/") + path;
                continue;
            }
            // Both become file names.
            let name = |text: &str| {
                let text = text.trim_start_matches("W/").trim_matches('"');
                (!text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-'))
                    .then(|| text.to_owned())
            };
            let metadata = || {
                let commit = name(header("x-repo-commit")?)?;
                let etag = name(header("x-linked-etag").or(header("etag"))?)?;
                let size = header("x-linked-size").or(header("content-length"))?.parse().ok()?;
                Some(RemoteFile { url: url_at(&commit), commit, etag, size })
            };
            return metadata().ok_or_else(|| Failure::Network("the server does not answer as a model hub does".into()));
        }
        Err(Failure::Network("too many redirects".into()))
    }

    /// Completes the file at `path`, keeping what an earlier run left there. It retries for as long as it makes
    /// progress.
    pub fn download(&self, remote: &RemoteFile, path: &Path, progress: &mut dyn FnMut(u64)) -> Result<(), Failure> {
        let mut file = File::options().create(true).append(true).open(path)?;
        let mut done = file.metadata()?.len();
        while done < remote.size {
            let response = self.call(|| self.agent.get(&remote.url).header("range", format!("bytes={done}-")))?;
            let before = done;
            done = append(response, &mut file, remote.size, progress)?;
            if done <= before {
                return Err(Failure::Network(format!("the transfer stopped at {done} of {} bytes", remote.size)));
            }
        }
        if !remote.matches(path)? {
            fs::remove_file(path)?;
            return Err(Failure::Network("the file that arrived does not match its checksum".into()));
        }
        Ok(file.sync_all()?)
    }
}

/// How long a busy server asks to be given before a retry: by the hub's `RateLimit: "resolvers";r=0;t=55`, or by
/// `Retry-After`.
fn requested_wait(response: &Response<Body>) -> Option<Duration> {
    let header = |name| response.headers().get(name)?.to_str().ok();
    let parameter = |name| header("ratelimit")?.split([';', ',']).find_map(|part| part.trim().strip_prefix(name));
    let seconds = parameter("t=").filter(|_| parameter("r=") == Some("0")).or(header("retry-after"))?;
    seconds.trim().parse().ok().map(Duration::from_secs)
}

fn is_dropped(error: &ureq::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    let ureq::Error::Io(error) = error else { return false };
    matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof)
}

/// Writes as much of a response as arrives, up to `size` bytes in all, and returns the file's new length.
fn append(response: Response<Body>, file: &mut File, size: u64, progress: &mut dyn FnMut(u64)) -> io::Result<u64> {
    if response.status() != StatusCode::PARTIAL_CONTENT {
        file.set_len(0)?; // The server ignored the range, and starts again.
    }
    let mut done = file.metadata()?.len();
    let mut buffer = vec![0; BUFFER_BYTES];
    let mut body = response.into_body().into_reader().take(size - done);
    while let Ok(count @ 1..) = body.read(&mut buffer) {
        file.write_all(&buffer[..count])?;
        done += count as u64;
        progress(done);
    }
    Ok(done)
}
