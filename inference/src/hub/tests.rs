//! Downloads and the cache, against a mock hub on the loopback interface.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;
use std::time::{Duration, SystemTime};

use super::snapshot::DEFAULT_REVISION;
use super::*;
use crate::ErrorKind;

const TIMM_CONFIG: &str = r#"{"architecture": "vit_tiny_patch16_224"}"#;
/// Of the text `weights`.
const WEIGHTS_SHA256: &str = "9a129038d9a00aed0cf6a7ea059ca50a813449061ab87848cf1a13eafdf33b2c";

/// The hub's response to a request, for its one model, `owner/model`. The config is behind a redirect within the hub.
/// The weights are on a file server, which drops every connection after three bytes.
fn response(address: &str, head: &[String], weights: &str) -> String {
    let start = head.iter().find_map(|line| line.strip_prefix("range: bytes=")?.trim_end_matches('-').parse().ok());
    let (status, headers, length, body) = match head[0].split(' ').nth(1).unwrap() {
        "/owner/model/resolve/main/config.json" | "/owner/model/resolve/c0ffee/config.json" => {
            (307, "location: /small".to_owned(), 0, "")
        }
        "/small" => (200, "x-repo-commit: c0ffee\r\netag: W/\"abc\"".to_owned(), TIMM_CONFIG.len(), TIMM_CONFIG),
        "/owner/model/resolve/c0ffee/model.safetensors" => {
            let metadata = format!("x-repo-commit: c0ffee\r\nx-linked-etag: \"{WEIGHTS_SHA256}\"\r\nx-linked-size: 7");
            (302, format!("{metadata}\r\nlocation: {address}/large"), 0, "")
        }
        "/large" => {
            let rest = &weights[start.unwrap_or(0)..];
            (206, "accept-ranges: bytes".to_owned(), rest.len(), &rest[..rest.len().min(3)])
        }
        _ => (404, "x-error-code: RepoNotFound".to_owned(), 0, ""),
    };
    let body = if head[0].starts_with("HEAD") { "" } else { body };
    format!("HTTP/1.1 {status} -\r\nconnection: close\r\n{headers}\r\ncontent-length: {length}\r\n\r\n{body}")
}

/// Starts a hub. Returns its address, and the head of each request.
fn serve(weights: &'static str) -> (String, mpsc::Receiver<String>) {
    serve_after(&[], weights)
}

/// Its first answers have the statuses and headers in `failures`.
fn serve_after(failures: &'static [&'static str], weights: &'static str) -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let (log, requests) = mpsc::channel();
    let own = address.clone();
    std::thread::spawn(move || {
        for (index, mut stream) in listener.incoming().flatten().enumerate() {
            let lines = BufReader::new(&stream).lines().map_while(|line| line.ok().filter(|line| !line.is_empty()));
            let head: Vec<_> = lines.collect();
            log.send(head.join("\n")).ok();
            let failure = failures.get(index).filter(|failure| !failure.is_empty());
            let failure =
                failure.map(|head| format!("HTTP/1.1 {head}\r\nconnection: close\r\ncontent-length: 0\r\n\r\n"));
            stream.write_all(failure.unwrap_or_else(|| response(&own, &head, weights)).as_bytes()).ok();
        }
    });
    (address, requests)
}

fn hub(cache: &Path, endpoint: &str) -> Hub {
    let usual = Hub::from_variables(|_| None, Some(cache.into())).unwrap();
    Hub { cache: cache.to_owned(), endpoint: endpoint.to_owned(), initial_backoff: Duration::from_millis(1), ..usual }
}

#[test]
fn a_busy_hub_is_asked_again_but_not_for_ever() {
    let cache = tempfile::tempdir().unwrap();
    let fetch = |failures: &'static [&'static str]| {
        let (address, requests) = serve_after(failures, "weights");
        let fetched = hub(&cache.path().join(address.replace('/', "")), &address).snapshot("owner/model", &mut |_| {});
        (fetched.map_err(|error| error.to_string()), requests.try_iter().count())
    };
    // "" stands for a normal response, so the last failure meets the download itself.
    assert!(fetch(&["429 -\r\nretry-after: 0", "503 -", "", "", "502 -"]).0.is_ok());
    assert!(matches!(fetch(&["503 -"; 9]), (Err(cause), 6) if cause.contains("503")));
    assert!(
        matches!(fetch(&["429 -\r\nratelimit: \"resolvers\";r=0;t=9000"]), (Err(cause), 1) if cause.contains("429"))
    );
    assert!(matches!(fetch(&["400 -"]), (Err(_), 1)));
}

#[test]
fn folders_and_the_token_are_found_as_the_hubs_own_client_finds_them() {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir(home.path().join("hf")).unwrap();
    fs::write(home.path().join("hf/token"), "hf_saved\n").unwrap();
    let with = |variables: &[(&str, &str)]| {
        let lookup = |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.to_owned());
        Hub::from_variables(lookup, Some(home.path().into())).unwrap()
    };
    let in_home = ("HF_HOME", "~/hf");
    assert_eq!(with(&[in_home]).cache, home.path().join("hf/hub"));
    assert_eq!(with(&[("HF_HUB_CACHE", "${DATA}/hub"), ("DATA", "/data")]).cache, Path::new("/data/hub"));
    assert_eq!(with(&[in_home, ("HF_TOKEN", "hf_given")]).token.as_deref(), Some("hf_given"));
    assert_eq!(with(&[("HF_TOKEN_PATH", "~/hf/token")]).token.as_deref(), Some("hf_saved"));
    assert_eq!([with(&[]).token, with(&[in_home, ("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")]).token], [None, None]);

    let (address, requests) = serve("weights");
    with(&[in_home, ("HF_ENDPOINT", &address)]).snapshot("owner/model", &mut |_| {}).unwrap();
    assert!(requests.recv().unwrap().contains("authorization: Bearer hf_saved"));
}

#[test]
fn a_cached_file_that_is_corrupt_is_fetched_again_or_refused() {
    let cache = tempfile::tempdir().unwrap();
    let (address, _requests) = serve("weights");
    let folder = hub(cache.path(), &address).snapshot("owner/model", &mut |_| {}).unwrap();
    let mut corrupt = File::create(folder.join(WEIGHTS)).unwrap();
    corrupt.write_all(b"weig\0\0\0").and_then(|()| corrupt.set_modified(SystemTime::UNIX_EPOCH)).unwrap();

    let offline = Hub { offline: true, ..hub(cache.path(), &address) }.snapshot("owner/model", &mut |_| {});
    for error in [offline.unwrap_err(), ModelFiles::local(folder.to_str().unwrap()).unwrap_err()] {
        assert!(error.to_string().contains("published checksum"), "{error}");
    }
    hub(cache.path(), &address).snapshot("owner/model", &mut |_| {}).unwrap();
    assert_eq!(fs::read(folder.join(WEIGHTS)).unwrap(), b"weights");
}

#[test]
fn resumes_with_progress_and_then_leaves_the_network_alone() {
    let cache = tempfile::tempdir().unwrap();
    let (address, requests) = serve("weights");
    let hub = hub(cache.path(), &address);
    let mut last = None;
    let folder = hub.snapshot("owner/model", &mut |d| last = Some((d.file.to_owned(), d.done, d.total))).unwrap();
    assert_eq!(folder, cache.path().join("models--owner--model/snapshots/c0ffee"));
    assert_eq!(std::fs::read(folder.join(WEIGHTS)).unwrap(), b"weights");
    assert_eq!(last, Some((WEIGHTS.to_owned(), 7, 7)));

    // The config takes a HEAD and a GET, each redirected once. The weights take a HEAD, and three redirected GETs.
    assert_eq!(requests.try_iter().count(), 4 + 1 + 3 * 2);
    assert_eq!(hub.snapshot("owner/model", &mut |_| {}).unwrap(), folder);
    assert_eq!(requests.try_iter().count(), 0);
}

#[test]
fn the_default_model_is_pinned_and_a_missing_one_is_named() {
    let cache = tempfile::tempdir().unwrap();
    let (address, requests) = serve("weights");
    let error = hub(cache.path(), &address).snapshot(DEFAULT_MODEL, &mut |_| {}).unwrap_err();
    assert!(matches!(error, Error::NotOnHub { .. }), "{error}");
    assert!(requests.recv().unwrap().contains(DEFAULT_REVISION));
}

#[test]
fn a_deleted_file_is_fetched_again() {
    let cache = tempfile::tempdir().unwrap();
    let (address, _requests) = serve("weights");
    let hub = hub(cache.path(), &address);
    let weights = hub.snapshot("owner/model", &mut |_| {}).unwrap().join(WEIGHTS);
    // The error for a damaged file names the link, and advises deleting it.
    fs::write(&weights, "bad").unwrap();
    for path in [weights.clone(), weights.canonicalize().unwrap()] {
        fs::remove_file(path).unwrap();
        hub.snapshot("owner/model", &mut |_| {}).unwrap();
        assert_eq!(fs::read(&weights).unwrap(), b"weights");
    }
}

#[test]
fn a_corrupt_or_short_transfer_never_enters_the_cache() {
    for (weights, cause) in [("weighty", "checksum"), ("weig", "stopped at 4 of 7")] {
        let cache = tempfile::tempdir().unwrap();
        let (address, _requests) = serve(weights);
        let error = hub(cache.path(), &address).snapshot("owner/model", &mut |_| {}).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
        assert!(!cache.path().join("models--owner--model/blobs").join(WEIGHTS_SHA256).exists());
    }
}

#[test]
fn offline_mode_makes_no_request() {
    let cache = tempfile::tempdir().unwrap();
    let (address, requests) = serve("weights");
    let error = Hub { offline: true, ..hub(cache.path(), &address) }.snapshot("owner/model", &mut |_| {}).unwrap_err();
    assert!(matches!(error, Error::Offline { .. }), "{error}");
    assert_eq!(requests.try_iter().count(), 0);
}

#[test]
fn a_dropped_connection_is_the_machines_fault() {
    let cache = tempfile::tempdir().unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let error = hub(cache.path(), &address).snapshot("owner/model", &mut |_| {}).unwrap_err();
    assert!(matches!(error, Error::Network { .. }), "{error}");
    assert_eq!((error.kind(), error.to_string().lines().count()), (ErrorKind::Machine, 1));
}

#[test]
fn an_unusable_cache_folder_is_named() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let (address, _requests) = serve("weights");
    let error = hub(file.path(), &address).snapshot("owner/model", &mut |_| {}).unwrap_err();
    assert!(matches!(error, Error::Cache { .. }), "{error}");
}

#[test]
fn a_path_that_is_no_folder_is_not_sent_to_the_hub() {
    for text in ["", "siglip", "./models/x", "/no/such", "../x", "a/b/c", "a b/c"] {
        assert!(!is_hub_id(text), "{text}");
    }
    assert_eq!(ModelFiles::locate("src/lib.rs", &mut |_| {}).unwrap().path(), Path::new("src/lib.rs"));
    assert!(is_hub_id("timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"));
}
