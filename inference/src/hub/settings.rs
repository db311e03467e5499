//! The environment variables and the saved token that Hugging Face's own clients read, with the same precedence.

use std::path::{self, PathBuf};
use std::time::Duration;
use std::{env, fs};

use crate::error::{Error, Result};

/// How long a response may take, unless `HF_HUB_DOWNLOAD_TIMEOUT` gives more. A long download is resumed that often.
const MIN_RESPONSE_TIMEOUT_SECONDS: u32 = 60;
const INITIAL_BACKOFF: Duration = Duration::from_secs(1);

/// Where hub files come from and where they are kept.
pub struct Hub {
    pub cache: PathBuf,
    pub endpoint: String,
    pub token: Option<String>,
    pub offline: bool,
    pub response_timeout: Duration,
    /// The wait before the first retry.
    pub initial_backoff: Duration,
}

impl Hub {
    pub fn from_env() -> Result<Self> {
        Self::from_variables(|name| env::var(name).ok(), env::home_dir())
    }

    pub fn from_variables(lookup: impl Fn(&str) -> Option<String>, user_home: Option<PathBuf>) -> Result<Self> {
        let variable = |name: &str| lookup(name).filter(|value| !value.is_empty());
        let is_set = |name: &str| {
            variable(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()))
        };
        // Service files and Dockerfiles leave `~` and `$HOME` as they are.
        let path = |name: &str| {
            let home = || user_home.as_ref()?.to_str();
            Some(PathBuf::from(&*shellexpand::full_with_context_no_errors(&variable(name)?, home, variable)))
        };
        let home = path("HF_HOME")
            .or_else(|| Some(path("XDG_CACHE_HOME")?.join("huggingface")))
            .or_else(|| Some(user_home.as_ref()?.join(".cache/huggingface")));
        let cache = path("HF_HUB_CACHE")
            .or_else(|| path("HUGGINGFACE_HUB_CACHE"))
            .or_else(|| Some(home.as_ref()?.join("hub")))
            .and_then(|cache| path::absolute(cache).ok())
            .ok_or_else(|| Error::Cache { folder: "~/.cache".into(), cause: "there is no home folder".into() })?;

        let saved_token = || fs::read_to_string(path("HF_TOKEN_PATH").or_else(|| Some(home?.join("token")))?).ok();
        let token = variable("HF_TOKEN").or_else(|| variable("HUGGING_FACE_HUB_TOKEN")).or_else(saved_token);
        let token = token.map(|token| token.trim().to_owned());
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok()).unwrap_or(0);
        Ok(Self {
            cache,
            endpoint: variable("HF_ENDPOINT")
                .as_deref()
                .unwrap_or("https://huggingface.co")
                .trim_end_matches('/')
                .into(),
            token: token.filter(|token| !token.is_empty() && !is_set("HF_HUB_DISABLE_IMPLICIT_TOKEN")),
            offline: is_set("HF_HUB_OFFLINE") || is_set("TRANSFORMERS_OFFLINE"),
            response_timeout: Duration::from_secs(MIN_RESPONSE_TIMEOUT_SECONDS.max(seconds).into()),
            initial_backoff: INITIAL_BACKOFF,
        })
    }
}
