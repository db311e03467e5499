//! The JSON lines that pass between the supervisor and a worker.

use std::io::Write;

use serde::{Deserialize, Serialize};

use crate::ErrorKind;
use crate::batch::inputs::manifest::Asset;
use crate::batch::paths::JsonPath;
use crate::batch::results::record::Record;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// The first request.
    Start {
        device: Option<String>,
    },
    Shoot {
        asset: Box<Asset>,
        change: Change,
    },
}

/// What has changed since an asset's folder was written.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Change {
    /// Only what the pictures depend on, so the cameras that were found still hold.
    Look,
    /// Its shots.json, or a limit.
    Edit,
    /// The files or the search's settings. With the dimensions that the model had, if they are known.
    Scene(Option<[f64; 3]>),
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Ready,
    /// Comes before `Done`, so that it is known even if the worker then dies.
    SideFiles(Vec<JsonPath>),
    Done(Box<Record>),
    /// The worker cannot go on, through no fault of an asset.
    Stopped {
        kind: ErrorKind,
        message: String,
    },
}

impl Reply {
    /// Writes it on standard output, on a line of its own whatever a driver has printed there.
    pub fn send(&self) {
        let _ = writeln!(std::io::stdout(), "\n{}", serde_json::to_string(self).expect("a reply is plain data"));
    }
}
