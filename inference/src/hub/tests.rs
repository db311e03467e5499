use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use super::*;
use crate::ErrorKind;

const TIMM_CONFIG: &str = r#"{"architecture": "vit_tiny_patch16_224"}"#;

/// Serves one model, `owner/model`, as the hub would. Returns its address and the paths asked for.
fn serve() -> (String, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let (log, requests) = mpsc::channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> =
                BufReader::new(&stream).lines().map_while(|l| l.ok().filter(|l| !l.is_empty())).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            log.send(path.to_owned()).ok();
            let (status, body) = match path {
                "/owner/model/resolve/main/config.json" => (200, TIMM_CONFIG),
                "/owner/model/resolve/c0ffee/model.safetensors" => (200, "weights"),
                _ => (404, ""),
            };
            let size = body.len();
            let reply = format!(
                "HTTP/1.1 {status} -\r\nconnection: close\r\nx-repo-commit: c0ffee\r\netag: e{size}\r\n\
                 content-range: bytes 0-0/{size}\r\ncontent-length: {size}\r\n\r\n{body}"
            );
            stream.write_all(reply.as_bytes()).ok();
        }
    });
    (address, requests)
}

fn hub(cache: &Path, endpoint: &str) -> Hub {
    Hub { cache: cache.to_owned(), endpoint: Some(endpoint.to_owned()), offline: false }
}

#[test]
fn downloads_with_progress_and_then_leaves_the_network_alone() {
    let (cache, (address, requests)) = (tempfile::tempdir().unwrap(), serve());
    let hub = hub(cache.path(), &address);
    let mut last = None;
    let folder = hub.snapshot("owner/model", &mut |d| last = Some((d.file.to_owned(), d.done, d.total))).unwrap();
    assert_eq!(folder, cache.path().join("models--owner--model/snapshots/c0ffee"));
    assert_eq!(std::fs::read(folder.join(WEIGHTS)).unwrap(), b"weights");
    assert_eq!(last, Some((WEIGHTS.to_owned(), 7, 7)));

    assert!(requests.try_iter().count() > 0);
    assert_eq!(hub.snapshot("owner/model", &mut |_| {}).unwrap(), folder);
    assert_eq!(requests.try_iter().count(), 0);
}

#[test]
fn the_default_model_is_pinned_and_a_missing_one_is_named() {
    let (cache, (address, requests)) = (tempfile::tempdir().unwrap(), serve());
    let error = hub(cache.path(), &address).snapshot(DEFAULT_MODEL, &mut |_| {}).unwrap_err();
    assert!(matches!(error, Error::NotOnHub { .. }), "{error}");
    assert!(requests.recv().unwrap().contains(DEFAULT_REVISION));
}

#[test]
fn offline_mode_makes_no_request() {
    let (cache, (address, requests)) = (tempfile::tempdir().unwrap(), serve());
    let error = Hub { offline: true, ..hub(cache.path(), &address) }.snapshot("owner/model", &mut |_| {}).unwrap_err();
    assert!(matches!(error, Error::Offline { .. }), "{error}");
    assert_eq!(requests.try_iter().count(), 0);
}

#[test]
fn a_dropped_connection_is_the_machines_fault() {
    let (cache, listener) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || listener.incoming().for_each(drop));
    let error = hub(cache.path(), &address).snapshot("owner/model", &mut |_| {}).unwrap_err();
    assert!(matches!(error, Error::Network { .. }), "{error}");
    assert_eq!((error.kind(), error.to_string().lines().count()), (ErrorKind::Machine, 1));
}

#[test]
fn an_unusable_cache_folder_is_named() {
    let (file, (address, _requests)) = (tempfile::NamedTempFile::new().unwrap(), serve());
    let error = hub(file.path(), &address).snapshot("owner/model", &mut |_| {}).unwrap_err();
    assert!(matches!(error, Error::Cache { .. }), "{error}");
}

#[test]
fn a_path_that_is_no_folder_is_not_sent_to_the_hub() {
    for text in ["", "siglip", "./models/x", "/no/such", "../x", "a/b/c", "a b/c", "src/lib.rs"] {
        assert!(!is_hub_id(text), "{text}");
    }
    assert!(is_hub_id("timm/vit_tiny_patch16_224.augreg_in21k_ft_in1k"));
}
