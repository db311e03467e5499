//! Splits a .glb or .gltf file into its document and its binary chunk.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::json_limits;
use super::nodes::Parents;
use super::schema::{Document, describe};
use crate::Error;

pub struct Container<'a> {
    pub document: Document,
    pub parents: Parents,
    /// A GLB's binary chunk.
    pub binary: Option<&'a [u8]>,
}

/// The document is counted, and its tree of nodes checked, before the whole of it is kept.
pub fn parse(file: &[u8]) -> Result<Container<'_>, Error> {
    let (json, binary) = if file.starts_with(b"glTF") { chunks(file)? } else { (file, None) };
    // Some exporters pad the JSON chunk with zeros, and some write names in a legacy encoding.
    let json = with_plain_integers(json);
    let json = String::from_utf8_lossy(&json);
    let json = json.trim_end_matches(['\0', ' ', '\r', '\n']);
    json_limits::check(json)?;

    let parsed = serde_json::from_str::<Header>(json).map_err(describe)?;
    let Some(asset) = parsed.asset else {
        return Err(Error::NotAModel { found: "JSON with no \"asset\"", fix: "name the model's file" });
    };
    let version = asset.version.map_or("null", |version| version.get().trim_matches('"'));
    if !version.starts_with('2') {
        return Err(Error::Unsupported(format!("glTF version {version:?}")));
    }

    let min_version = asset.min_version.map(|version| version.get().trim_matches('"'));
    if let Some(version) = min_version.filter(|version| version.trim().parse().is_ok_and(|version: f64| version > 2.0))
    {
        return Err(Error::Unsupported(format!("at least glTF version {version:?}, by its minVersion")));
    }

    let Outline { nodes } = serde_json::from_str(json).map_err(describe)?;
    let parents = Parents::new(nodes.into_iter().map(|node| node.children))?;
    Ok(Container { document: serde_json::from_str(json).map_err(describe)?, parents, binary })
}

/// `json` with spaces for the ".0" that some exporters give integers.
fn with_plain_integers(json: &[u8]) -> Cow<'_, [u8]> {
    let mut json = Cow::Borrowed(json);
    let mut next = 0;
    let mut is_in_string = false;
    while let Some(found) = json.get(next..).and_then(|rest| memchr::memchr3(b'"', b'\\', b'.', rest)) {
        let at = next + found;
        next = at + 1;
        match json[at] {
            b'"' => is_in_string = !is_in_string,
            b'\\' => next += 1,
            _ if is_in_string => {}
            _ => {
                next += json[next..].iter().take_while(|&&byte| byte == b'0').count();
                if !json.get(next).is_some_and(u8::is_ascii_alphanumeric) {
                    json.to_mut()[at..next].fill(b' ');
                }
            }
        }
    }
    json
}

/// Read before the rest, since other versions of glTF do not fit the schema.
#[derive(Deserialize)]
struct Header<'a> {
    #[serde(borrow)]
    asset: Option<Asset<'a>>,
}

#[derive(Deserialize)]
struct Asset<'a> {
    #[serde(borrow)]
    version: Option<&'a RawValue>,
    #[serde(borrow, rename = "minVersion")]
    min_version: Option<&'a RawValue>,
}

/// Only the tree of nodes.
#[derive(Deserialize)]
struct Outline {
    #[serde(default)]
    nodes: Vec<Branch>,
}

#[derive(Deserialize)]
struct Branch {
    #[serde(default)]
    children: Vec<usize>,
}

/// A GLB's JSON chunk, and its binary chunk if it has one.
fn chunks(file: &[u8]) -> Result<(&[u8], Option<&[u8]>), Error> {
    let part = |what: &str, start: usize, length: usize| {
        let truncated =
            || Error::Truncated { what: what.into(), expected: (start + length) as u64, actual: file.len() as u64 };
        file.get(start..start + length).ok_or_else(truncated)
    };
    let word =
        |at: usize| part("the GLB header", at, 4).map(|bytes| bytemuck::pod_read_unaligned::<u32>(bytes) as usize);
    if word(4)? != 2 {
        return Err(Error::Unsupported(format!("glTF version \"{}.0\"", word(4)?)));
    }
    let length = part("the GLB", 0, word(8)?)?.len();
    let json = part("the JSON chunk", 20, word(12)?)?;
    let next = 20 + json.len();
    let has_binary = next + 8 <= length && &file[next + 4..next + 8] == b"BIN\0";
    Ok((json, if has_binary { Some(part("the binary chunk", next + 8, word(next)?)?) } else { None }))
}
