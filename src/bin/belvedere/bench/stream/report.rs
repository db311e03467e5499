//! The figures of `bench stream`.

use std::collections::BTreeMap;
use std::fmt;

use belvedere::stream::parts::StreamingMode;
use serde::Serialize;

/// One scheme on one path and one link.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    pub scheme: &'static str,
    pub speed: &'static str,
    pub link_mbps: u32,
    /// In each direction.
    pub delay_ms: u32,
    /// Against the local frame of the same moment: the mean, and what 99% of frames reach.
    pub ssim_mean: f64,
    pub ssim_p1: f64,
    /// In both directions, along the path, and before it.
    pub bytes: u64,
    pub join_bytes: u64,
    /// How much older than the present camera the picture is, on average.
    pub response_ms: f64,
    /// For each frame. The server's is with a cold cache.
    pub client_ms: f64,
    pub server_ms: f64,
    /// The most that one frame spent on decoding and on choosing tiles.
    pub longest_planning_ms: Option<f64>,
    /// The share of frames that drew more triangles than the budget.
    pub over_budget: Option<f64>,
    /// The share of frames that had every tile of a panorama that was close enough.
    pub hit_rate: Option<f64>,
    /// The share of tiles that were predicted from a neighbour's.
    pub predicted_share: Option<f64>,
}

/// One run of `bench stream`. It prints as a table.
#[derive(Clone, Debug, Serialize)]
pub struct StreamReport {
    pub(super) format: u32,
    pub(super) benchmark: String,
    pub(super) setting: BTreeMap<String, String>,
    pub(super) peak_memory_mib: Option<u64>,
    pub(super) results: Vec<Row>,
    /// By subject, figures with their units in their names.
    pub(super) details: BTreeMap<&'static str, Figures>,
}

pub type Figures = BTreeMap<String, f64>;

impl fmt::Display for StreamReport {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.setting.iter().try_for_each(|(key, value)| writeln!(out, "{key:<12} {value}"))?;
        write!(out, "\nscheme    speed   Mbit/s  ms   SSIM    99%       KB  response ms  client ms  server ms  hits")?;
        for Row {
            scheme,
            speed,
            link_mbps,
            delay_ms,
            ssim_mean,
            ssim_p1,
            bytes,
            response_ms,
            client_ms,
            server_ms,
            hit_rate,
            ..
        } in &self.results
        {
            write!(
                out,
                "\n{scheme:<9} {speed:<7} {link_mbps:>6} {delay_ms:>3} {ssim_mean:>6.3} {ssim_p1:>6.3} {:>8}",
                bytes / 1000
            )?;
            write!(out, " {response_ms:>12.0} {client_ms:>10.1} {server_ms:>10.1}")?;
            hit_rate.iter().try_for_each(|rate| write!(out, " {:>4.0}%", rate * 100.0))?;
        }
        for (subject, figures) in &self.details {
            write!(out, "\n\n{subject}")?;
            figures.iter().try_for_each(|(name, value)| write!(out, "\n  {name:<52} {value:>10.3}"))?;
        }
        Ok(())
    }
}

pub fn scheme_name(scheme: StreamingMode) -> &'static str {
    if scheme == StreamingMode::Split { "split" } else { "published" }
}
