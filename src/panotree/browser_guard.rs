//! Keeps web pages out. Any page can make a browser send requests to loopback, and with a name of its own that it then
//! points there, it can read the replies too.

use std::net::IpAddr;

use axum::http::uri::Authority;
use axum::http::{HeaderMap, header};

/// Why a request is refused, if it is. `names` are those that clients may call this machine.
pub fn refusal(headers: &HeaderMap, names: &[String]) -> Option<&'static str> {
    let is_browser = headers.get(header::USER_AGENT).is_some_and(|agent| agent.as_bytes().starts_with(b"Mozilla/"));
    if is_browser || ["origin", "referer", "sec-fetch-site"].iter().any(|name| headers.contains_key(*name)) {
        return Some("requests from browsers are refused");
    }
    let is_ours = |authority: Authority| {
        let host = authority.host();
        host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || names.iter().map(String::as_str).chain(["localhost"]).any(|name| name.eq_ignore_ascii_case(host))
    };
    let is_known =
        headers.get(header::HOST).is_some_and(|host| Authority::try_from(host.as_bytes()).is_ok_and(is_ours));
    (!is_known).then_some("this host name is not allowed; use the server's address, or start it with --allow-host")
}
