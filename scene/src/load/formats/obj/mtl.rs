//! An OBJ file's material libraries: finds them, and matches their materials to the names that it uses.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use crate::load::import::ImportContext;
use crate::load::source::{decode_name, fold_name};
use crate::load::text::{Values, plain_text, statement, without_commas};
use crate::warning::code;
use crate::{Error, Warning, limits};

/// A file names one or two. Each costs a search of the folder.
pub const MAX_LIBRARIES: usize = 64;
/// What exporters call the material of faces that have none.
const NO_MATERIAL: [&str; 4] = ["", "none", "(null)", "default"];

/// The text of all the `libraries`, with a definition for each of the names in `used` that they have in any letter
/// case. Whatever is missing gets a warning.
pub fn gather(libraries: &[&[u8]], used: &BTreeSet<&[u8]>, context: &mut ImportContext) -> Result<Vec<u8>, Error> {
    let (mut text, all_found) = read(libraries, !used.is_empty(), context)?;
    let definitions = definitions(&text)?;
    let folded = |name: &[u8]| fold_name(&Vec::from_iter(String::from_utf8_lossy(name).split_whitespace()).join(" "));
    let exact: HashSet<&[u8]> = definitions.iter().map(|definition| definition.name).collect();
    let by_folded_name: HashMap<String, &[u8]> =
        definitions.iter().rev().map(|&Definition { name, body }| (folded(name), body)).collect();

    let mut aliases = Vec::new();
    for &name in used.iter().filter(|name| !exact.contains(*name)) {
        match by_folded_name.get(&folded(name)) {
            Some(body) => {
                limits::LIBRARY_BYTES.check((text.len() + aliases.len() + body.len()) as u64)?;
                aliases.extend([b"\nnewmtl ", name, b"\n", body].concat());
            }
            // A missing library has its own warning.
            None if !all_found || NO_MATERIAL.contains(&folded(name).as_str()) => {}
            None => {
                let cause = match (libraries.is_empty(), definitions.is_empty()) {
                    (true, true) => "the file names no material library",
                    (false, true) => "its library is empty, or is not an MTL file",
                    (_, false) => "its library does not define it",
                };
                let message = format!("drawn without the material \"{:.300}\": {cause}", String::from_utf8_lossy(name));
                context.builder.warn(Warning::new(code::MISSING_MATERIAL, message));
            }
        }
    }
    text.extend(aliases);
    Ok(text)
}

/// Their text, and whether each was found.
fn read(libraries: &[&[u8]], uses_materials: bool, context: &mut ImportContext) -> Result<(Vec<u8>, bool), Error> {
    let sibling = Path::new(context.file_name).with_extension("mtl").to_string_lossy().into_owned();
    let mut text = Vec::new();
    let mut all_found = true;
    let mut add = |library: &[u8]| {
        limits::LIBRARY_BYTES.check((text.len() + library.len()) as u64)?;
        text.extend(without_commas(plain_text(library), values)?.iter().chain(b"\n"));
        Ok::<_, Error>(())
    };
    if libraries.is_empty() && uses_materials {
        context.resolver.read(&sibling).map_or(Ok(()), |library| add(&library))?;
    }
    for names in libraries.iter().map(|names| decode_name(names)) {
        // The line holds one name with spaces, or several names. Failing both, the pair may have been renamed.
        let error = match context.resolver.read(&names) {
            Ok(library) => {
                context.library_folders.extend(names.rsplit_once(['/', '\\']).map(|(folder, _)| folder.to_owned()));
                add(&library)?;
                continue;
            }
            Err(error) => error,
        };
        let mut found: Vec<_> =
            names.split_whitespace().take(MAX_LIBRARIES).flat_map(|name| context.resolver.read(name)).collect();
        if found.is_empty() {
            found.extend(context.resolver.read(&sibling));
        }
        if found.is_empty() {
            all_found = false;
            context.builder.warn(Warning::new(code::MISSING_MATERIAL, format!("drawn without its materials: {error}")));
        }
        found.iter().try_for_each(|library| add(library))?;
    }
    Ok((text, all_found))
}

/// A material in a library.
struct Definition<'a> {
    name: &'a [u8],
    /// The lines after its `newmtl`.
    body: &'a [u8],
}

fn definitions(text: &[u8]) -> Result<Vec<Definition<'_>>, Error> {
    let mut headers = Vec::new();
    let mut offset = 0;
    for line in text.split_inclusive(|&byte| byte == b'\n') {
        if let (b"newmtl", name) = statement(line) {
            headers.push((name, offset..offset + line.len()));
            limits::MATERIALS.check(headers.len() as u64)?;
        }
        offset += line.len();
    }
    let ends = headers.iter().skip(1).map(|(_, next_line)| next_line.start).chain([text.len()]);
    Ok(headers.iter().zip(ends).map(|((name, line), end)| Definition { name, body: &text[line.end..end] }).collect())
}

fn values(keyword: &[u8]) -> Option<Values> {
    match keyword {
        b"Ka" | b"Kd" | b"Ks" | b"Ke" | b"Tf" => Some(Values::Numbers(3)),
        b"d" | b"Tr" | b"Ns" | b"Ni" | b"Pr" | b"Pm" => Some(Values::Numbers(1)),
        _ => keyword.starts_with(b"map_").then_some(Values::Options),
    }
}
