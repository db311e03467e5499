//! Wavefront OBJ. ufbx reads it into the same form as FBX; this finds its material libraries.

use super::identify::without_mark;
use super::{Import, fbx};
use crate::{Error, Warning};

/// A file names one or two. Each costs a search of the folder.
const MOST_LIBRARIES: usize = 64;

pub fn import(file: &[u8], import: &mut Import) -> Result<(), Error> {
    let statements = |keyword: &'static [u8]| {
        let lines = file.split(|&byte| byte == b'\n').filter_map(move |line| line.trim_ascii().strip_prefix(keyword));
        lines.filter(|rest| rest.first().is_some_and(u8::is_ascii_whitespace))
    };
    let mut materials = Vec::new();
    for names in statements(b"mtllib").take(MOST_LIBRARIES).map(String::from_utf8_lossy) {
        // The line holds one name with spaces, or several names. Failing both, the pair may have been renamed.
        let (whole, sibling) =
            (import.resolver.read(names.trim()), std::path::Path::new(import.name).with_extension("mtl"));
        let mut found: Vec<_> = match &whole {
            Ok(bytes) => vec![bytes.clone()],
            Err(_) => {
                names.split_whitespace().take(MOST_LIBRARIES).flat_map(|name| import.resolver.read(name)).collect()
            }
        };
        let folder = names.trim().rsplit_once(['/', '\\']).filter(|_| whole.is_ok());
        import.library_folders.extend(folder.map(|(folder, _)| folder.to_owned()));
        if found.is_empty() {
            found.extend(import.resolver.read(&sibling.to_string_lossy()));
        }
        if let (Err(error), true) = (whole, found.is_empty()) {
            import.builder.warn(Warning::new("missing-material", format!("drawn without its materials: {error}")));
        }
        found.iter().for_each(|bytes| materials.extend(without_mark(bytes).iter().chain(b"\n")));
    }

    // Exporters end every line. Only a file that is short enough to have been typed may stop within one.
    if file.len() > 16 << 10
        && file
            .rsplit(|&byte| byte == b'\n')
            .next()
            .is_some_and(|last| last.starts_with(b"f ") || last.starts_with(b"v"))
    {
        import
            .builder
            .warn(Warning::new("may-be-truncated", "the file stops in the middle of a line, so it may be truncated"));
    }

    // A scan may list only vertices, and mean them as points.
    let is_bare = [b"f", b"l", b"p"].iter().all(|keyword| statements(*keyword).next().is_none());
    let points = || (1..=statements(b"v").count()).flat_map(|index| format!("\np {index}").into_bytes());
    let completed: Option<Vec<u8>> = is_bare.then(|| file.iter().copied().chain(points()).collect());
    let options =
        ufbx::LoadOpts { file_format: ufbx::FileFormat::Obj, obj_mtl_data: materials.into(), ..Default::default() };
    let scene = fbx::parse(completed.as_deref().unwrap_or(file), options)?;
    fbx::add(&scene, import)
}

/// The file name in the arguments of a `map_` statement. ufbx keeps only its last word if there are options before it.
pub fn without_options(arguments: &str) -> &str {
    let (mut rest, mut in_option) = (arguments.trim(), false);
    while let Some((word, after)) = rest.split_once(char::is_whitespace) {
        let is_value = word.parse::<f64>().is_ok() || word.len() == 1 || ["on", "off"].contains(&word);
        in_option = word.starts_with('-') || in_option && is_value;
        if !in_option {
            break;
        }
        rest = after.trim_start();
    }
    rest
}
