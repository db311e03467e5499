//! What every importer works with, and the load options that apply to several formats.

use globset::GlobSet;

use super::detect::format::Format;
use super::leave_out::MaterialClues;
use super::options::{LoadOptions, patterns};
use super::proxies::is_proxy_name;
use super::source::Resolver;
use crate::warning::code;
use crate::{Error, LeftOut, Node, SceneBuilder, Warning};

pub struct ImportContext<'a, 'b> {
    pub file_name: &'a str,
    pub options: &'a LoadOptions,
    pub resolver: &'a mut Resolver<'b>,
    pub builder: &'a mut SceneBuilder,
    /// The folders of an OBJ file's material libraries, where their images may lie.
    pub library_folders: Vec<String>,
    material_clues: MaterialClues,
    show_patterns: GlobSet,
    hide_patterns: GlobSet,
    /// Whether each of those has matched a name.
    matched: Vec<bool>,
    /// Whether the file had an animation to pose the scene by.
    is_posed: bool,
}

/// What a node's name says about it. A child takes the later of its own and its parent's.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeRole {
    Drawn,
    /// It is not drawn, and tells where visitors can go.
    Collider,
    /// The file hides it. Its camera still counts, since a camera is never seen anyway.
    Invisible,
    /// The user hides it.
    Hidden,
}

/// A moment of an animation.
pub struct Pose {
    /// An index into the file's animations.
    pub animation: usize,
    /// In seconds.
    pub time: f64,
}

impl<'a, 'b> ImportContext<'a, 'b> {
    pub fn new(
        file_name: &'a str,
        options: &'a LoadOptions,
        resolver: &'a mut Resolver<'b>,
        builder: &'a mut SceneBuilder,
    ) -> Result<Self, Error> {
        let hide_patterns = patterns(&options.hide)?;
        let matched = vec![false; hide_patterns.len()];
        Ok(Self {
            file_name,
            options,
            resolver,
            builder,
            library_folders: Vec::new(),
            material_clues: MaterialClues::default(),
            show_patterns: patterns(&options.show)?,
            hide_patterns,
            matched,
            is_posed: false,
        })
    }

    pub fn node_role(&mut self, name: &str) -> NodeRole {
        let matches = self.hide_patterns.matches(name);
        matches.iter().for_each(|&pattern| self.matched[pattern] = true);
        if !matches.is_empty() {
            NodeRole::Hidden
        } else if is_collider_name(name) && !self.show_patterns.is_match(name) {
            NodeRole::Collider
        } else {
            NodeRole::Drawn
        }
    }

    /// Lists a node, whose instances are those that have been added since the node before it. Returns its index.
    pub fn list_node(&mut self, name: &str, parent: Option<usize>, role: NodeRole) -> usize {
        let end = self.builder.instance_count();
        let nodes = &mut self.builder.contents.nodes;
        let left_out = match role {
            NodeRole::Drawn => None,
            NodeRole::Collider => Some(LeftOut::ProxyName),
            NodeRole::Invisible | NodeRole::Hidden => Some(LeftOut::Hidden),
        };
        let instances = nodes.last().map_or(0, |last| last.instances.end)..end;
        nodes.push(Node { name: name.into(), parent, instances, left_out });
        nodes.len() - 1
    }

    /// Notes the `name` of the material with this `index` in the builder.
    pub fn name_material(&mut self, index: u32, name: &str) {
        self.material_clues.proxies.extend(is_proxy_name(name, u32::MAX).then_some(index));
    }

    /// The pose that the options ask for, if any, among the animations with these `names`.
    pub fn pose<'n>(&mut self, names: impl Iterator<Item = &'n str>) -> Result<Option<Pose>, Error> {
        let LoadOptions { time, animation, .. } = self.options;
        let names = Vec::from_iter(names);
        self.builder.contents.animations = names.iter().map(|&name| name.into()).collect();
        self.is_posed = !names.is_empty() && (time.is_some() || animation.is_some());
        if !self.is_posed {
            return Ok(None);
        }
        let animation = animation.as_deref().map_or(Ok(0), |wanted| choose("animation", wanted, &names))?;
        Ok(Some(Pose { animation, time: time.unwrap_or(0.0) }))
    }

    /// Notes how long the animation of that pose lasts.
    pub fn time_animation(&mut self, seconds: f64) {
        self.builder.contents.animation_seconds = Some(seconds).filter(|seconds| seconds.is_normal() && *seconds > 0.0);
    }

    /// Ends an import, with a warning for each option that had no effect.
    pub fn finish(self, format: Format) -> MaterialClues {
        let LoadOptions { hide, scene, variant, time, animation, .. } = self.options;
        let mut warn = |message: &str| self.builder.warn(Warning::new(code::UNUSED_OPTION, message));
        for (pattern, _) in hide.iter().zip(&self.matched).filter(|(_, matched)| !**matched) {
            warn(&format!("no node's name matches {pattern:?}"));
        }
        if (time.is_some() || animation.is_some()) && !self.is_posed {
            warn("the file has no animation to take a pose from");
        }
        if scene.is_some() && !matches!(format, Format::Gltf | Format::ThreeMf) {
            warn("only glTF and 3MF files have scenes or plates to choose from");
        }
        if variant.is_some() && !matches!(format, Format::Gltf | Format::Usd) {
            warn("only glTF and USD files have variants to choose from");
        }
        MaterialClues { unnamed: self.builder.unnamed_material(), ..self.material_clues }
    }
}

/// By the naming conventions of Godot and Unreal Engine.
fn is_collider_name(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c == '.' || c.is_ascii_digit());
    let starts_with = |prefixes: [&str; 2]| prefixes.iter().any(|prefix| name.starts_with(prefix));
    ["-colonly", "-convcolonly"].iter().any(|suffix| stem.ends_with(suffix))
        || starts_with(["UCX_", "UBX_"])
        // These two also start the names of a pistol and a camouflage, so they need their number.
        || starts_with(["USP_", "UCP_"]) && stem[4..].ends_with('_')
}

/// The index of the item that `wanted` gives by name or by number.
pub fn choose(what: &str, wanted: &str, names: &[&str]) -> Result<usize, Error> {
    let numbered = wanted.parse().ok().filter(|&index| index < names.len());
    let label = |(index, name): (usize, &&str)| if name.is_empty() { index.to_string() } else { name.to_string() };
    let missing = || Error::no_such(what, wanted, names.iter().enumerate().map(label));
    names.iter().position(|name| *name == wanted).or(numbered).ok_or_else(missing)
}
