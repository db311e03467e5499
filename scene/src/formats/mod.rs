//! The importers. Each turns one format into calls on the [`SceneBuilder`].

mod fbx;
mod gltf;
mod identify;
mod mtl;
mod obj;
mod ply;
mod stl;

use globset::GlobSet;

pub use identify::Format;

use crate::source::Resolver;
use crate::{Error, LoadOptions, SceneBuilder, Up, Warning};

/// What every importer works with.
pub struct Import<'a, 'b> {
    /// The file's name.
    name: &'a str,
    options: &'a LoadOptions,
    resolver: &'a mut Resolver<'b>,
    builder: &'a mut SceneBuilder,
    hidden: GlobSet,
    /// Whether each pattern to hide has matched a name.
    matched: Vec<bool>,
    /// Whether the file had an animation to pose the scene by.
    posed: bool,
    /// The folders of an OBJ file's material libraries, where their images may lie.
    library_folders: Vec<String>,
}

/// What a node's name says about it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Drawn,
    /// It is not drawn, and tells where visitors can go.
    Collider,
    Hidden,
}

impl<'a, 'b> Import<'a, 'b> {
    pub fn new(
        name: &'a str,
        options: &'a LoadOptions,
        hidden: GlobSet,
        resolver: &'a mut Resolver<'b>,
        builder: &'a mut SceneBuilder,
    ) -> Self {
        Self {
            name,
            options,
            resolver,
            builder,
            matched: vec![false; hidden.len()],
            hidden,
            posed: false,
            library_folders: Vec::new(),
        }
    }

    pub fn run(mut self, format: Format, content: Vec<u8>) -> Result<(), Error> {
        let text = || identify::without_mark(&content);
        match format {
            Format::Gltf => gltf::import(text().trim_ascii_start(), &mut self)?,
            Format::Fbx => fbx::import(&text(), &mut self)?,
            Format::Obj => obj::import(&text(), &mut self)?,
            Format::Ply => ply::import(text().trim_ascii_start(), &mut self)?,
            Format::BinaryStl => stl::import_binary(&content, self.builder)?,
            Format::TextStl => stl::import_text(&text(), self.builder)?,
        }
        let LoadOptions { up, hide, scene, variant, time, animation, .. } = self.options;
        match (up, format) {
            (Some(up), _) => self.builder.turn_upright(*up),
            (None, Format::Ply | Format::BinaryStl | Format::TextStl) => self.builder.guess_upright(Up::Z),
            (None, Format::Obj) => self.builder.guess_upright(Up::Y),
            (None, Format::Gltf | Format::Fbx) => {}
        }

        let unmatched = hide.iter().zip(&self.matched).filter(|pattern| !pattern.1);
        let mut unused: Vec<String> =
            unmatched.map(|(pattern, _)| format!("no node's name matches {pattern:?}")).collect();
        if (time.is_some() || animation.is_some()) && !self.posed {
            unused.push("the file has no animation to take a pose from".into());
        }
        if (scene.is_some() || variant.is_some()) && format != Format::Gltf {
            unused.push("only glTF files have scenes and variants to choose from".into());
        }
        unused.into_iter().for_each(|message| self.builder.warn(Warning::new("unused-option", message)));
        Ok(())
    }

    /// The names of colliders are those that Godot and Unreal Engine give that meaning.
    fn role(&mut self, name: &str) -> Role {
        let matches = self.hidden.matches(name);
        matches.iter().for_each(|&pattern| self.matched[pattern] = true);
        let stem = name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
        match () {
            _ if !matches.is_empty() => Role::Hidden,
            _ if ["-colonly", "-convcolonly"].iter().any(|suffix| stem.ends_with(suffix)) => Role::Collider,
            _ if ["UCX_", "UBX_"].iter().any(|prefix| name.starts_with(prefix)) => Role::Collider,
            // These two also start the names of a pistol and a camouflage, so they need their number.
            _ if ["USP_", "UCP_"].iter().any(|prefix| name.starts_with(prefix)) && stem[4..].ends_with('_') => {
                Role::Collider
            }
            _ => Role::Drawn,
        }
    }

    /// The index of the animation to take a pose from and the time in it, if a pose is wanted.
    fn pose<'n>(&mut self, names: impl Iterator<Item = &'n str>) -> Result<Option<(usize, f64)>, Error> {
        let LoadOptions { time, animation, .. } = self.options;
        let names = Vec::from_iter(names);
        self.posed = !names.is_empty() && (time.is_some() || animation.is_some());
        let index = || animation.as_deref().map_or(Ok(0), |wanted| choose("animation", wanted, &names));
        self.posed.then(|| Ok((index()?, time.unwrap_or(0.0)))).transpose()
    }
}

/// The index of the item that `wanted` gives by name or by number.
fn choose(what: &str, wanted: &str, names: &[&str]) -> Result<usize, Error> {
    let numbered = wanted.parse().ok().filter(|&index| index < names.len());
    let label = |(index, name): (usize, &&str)| if name.is_empty() { index.to_string() } else { name.to_string() };
    let missing = || Error::no_such(what, wanted, names.iter().enumerate().map(label));
    names.iter().position(|name| *name == wanted).or(numbered).ok_or_else(missing)
}
