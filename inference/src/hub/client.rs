//! The hub's two requests: HEAD to learn about a file, and GET to fetch it.
//!
//! The hf-hub crate does not serve here. Its light versions ask with a ranged GET, to which mirrors answer without
//! the file's identity, and set no time limits; its current one needs an asynchronous runtime.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use ring::digest;
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use super::variable;
use crate::error::one_line;

const CONNECT_LIMIT: Duration = Duration::from_secs(10);
/// How long an answer may take, unless `HF_HUB_DOWNLOAD_TIMEOUT` gives more. A long download is resumed that often.
const ANSWER_SECONDS: u32 = 60;
const MOST_REDIRECTS: usize = 5;
const BUFFER: usize = 1 << 18;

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

impl From<ureq::Error> for Failure {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::StatusCode(401 | 403 | 404) => Self::Refused,
            ureq::Error::Io(error) => Self::Network(one_line(error)),
            other => Self::Network(one_line(other)),
        }
    }
}

/// A file on the hub.
pub struct Remote {
    pub commit: String,
    /// A hash of its contents: SHA-256 for large files.
    pub etag: String,
    pub size: u64,
    url: String,
}

impl Remote {
    /// Whether a file has the right size and, if that is known, the right checksum.
    pub fn matches(&self, path: &Path) -> io::Result<bool> {
        Ok(fs::metadata(path)?.len() == self.size && (self.etag.len() != 64 || sha256(path)? == self.etag))
    }
}

pub struct Client<'a> {
    agent: Agent,
    endpoint: &'a str,
}

impl<'a> Client<'a> {
    pub fn new(endpoint: &'a str) -> Self {
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok()).unwrap_or(0);
        let answer_limit = Duration::from_secs(ANSWER_SECONDS.max(seconds).into());
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is far quicker to build than aws-lc")]
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("belvedere/", env!("CARGO_PKG_VERSION")))
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_resolve(Some(CONNECT_LIMIT))
            .timeout_connect(Some(CONNECT_LIMIT))
            .timeout_recv_response(Some(answer_limit))
            .timeout_recv_body(Some(answer_limit));
        Self { agent: config.build().into(), endpoint: endpoint.trim_end_matches('/') }
    }

    pub fn describe(&self, model: &str, revision: &str, file: &str) -> Result<Remote, Failure> {
        let url_at = |revision: &str| format!("{}/{model}/resolve/{revision}/{file}", self.endpoint);
        let mut url = url_at(revision);
        for _ in 0..MOST_REDIRECTS {
            let answer = authorised(self.agent.head(&url)).config().max_redirects(0).build().call()?;
            let header = |name| answer.headers().get(name).and_then(|value| value.to_str().ok());
            // A redirect within the hub leads to the facts. One to a file server carries them itself.
            if let Some(path) = header("location").filter(|location| location.starts_with('/')) {
                let origin: Vec<_> = self.endpoint.splitn(4, '/').take(3).collect();
                url = origin.join("/") + path;
                continue;
            }
            // Both become file names.
            let name = |text: &str| {
                let text = text.trim_start_matches("W/").trim_matches('"');
                (!text.is_empty() && text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-'))
                    .then(|| text.to_owned())
            };
            let facts = || {
                let commit = name(header("x-repo-commit")?)?;
                let etag = name(header("x-linked-etag").or(header("etag"))?)?;
                let size = header("x-linked-size").or(header("content-length"))?.parse().ok()?;
                Some(Remote { url: url_at(&commit), commit, etag, size })
            };
            return facts().ok_or_else(|| Failure::Network("the server does not answer as a model hub does".into()));
        }
        Err(Failure::Network("too many redirects".into()))
    }

    /// Completes the file at `path`, keeping what an earlier run left there. It retries for as long as it gains ground.
    pub fn download(&self, remote: &Remote, path: &Path, progress: &mut dyn FnMut(u64)) -> Result<(), Failure> {
        let mut file = File::options().create(true).append(true).open(path)?;
        let mut done = file.metadata()?.len();
        while done < remote.size {
            let answer = authorised(self.agent.get(&remote.url)).header("range", format!("bytes={done}-")).call()?;
            let before = done;
            done = append(answer, &mut file, remote.size, progress)?;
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

fn authorised(request: RequestBuilder<WithoutBody>) -> RequestBuilder<WithoutBody> {
    match variable("HF_TOKEN") {
        Some(token) => request.header("authorization", format!("Bearer {token}")),
        None => request,
    }
}

/// Writes as much of an answer as arrives, up to `size` bytes in all, and returns the file's new length.
fn append(answer: Response<Body>, file: &mut File, size: u64, progress: &mut dyn FnMut(u64)) -> io::Result<u64> {
    if answer.status() != StatusCode::PARTIAL_CONTENT {
        file.set_len(0)?; // The server ignored the range, and starts again.
    }
    let (mut done, mut buffer) = (file.metadata()?.len(), vec![0; BUFFER]);
    let mut body = answer.into_body().into_reader().take(size - done);
    while let Ok(count @ 1..) = body.read(&mut buffer) {
        file.write_all(&buffer[..count])?;
        done += count as u64;
        progress(done);
    }
    Ok(done)
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut hash, mut buffer) = (digest::Context::new(&digest::SHA256), vec![0; BUFFER]);
    let mut file = File::open(path)?;
    while let count @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..count]);
    }
    Ok(hash.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}
