//! An inspection as a page of text. Names are quoted, so that none can send codes to a terminal.

use std::fmt::{self, Display, Formatter};

use glam::DVec3;

use super::{InspectedNode, Inspection};
use crate::scene::{Camera, LeftOut};
use crate::{Basis, Decision, Mode};

/// Deeper nodes are indented no further.
const MAX_INDENT: usize = 24;
/// Significant digits of a length.
const DIGITS: i32 = 4;

impl Display for Inspection {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        let mut row = |name: &str, value: String| writeln!(out, "{name:<11} {value}");
        if let Some(entry) = &self.entry {
            row("entry", format!("{entry:?}"))?;
        }
        row("triangles", self.triangles.to_string())?;
        if self.splats > 0 {
            row("splats", self.splats.to_string())?;
        }
        row("size", format!("{} (width, height, depth)", lengths(self.dimensions, " x ")))?;
        row("subject", format!("from {} to {}", lengths(self.subject[0], ","), lengths(self.subject[1], ",")))?;
        row("mode", explained(if self.mode.value == Mode::World { "world" } else { "object" }, &self.mode))?;
        row("up", explained(self.up.value.name(), &self.up))?;
        if let Some(front) = &self.front {
            row("front", explained(front.value.name(), front))?;
        }
        row("lights", self.lights.to_string())?;

        let quoted = |names: &[String]| names.iter().map(|name| format!("{name:?}")).collect();
        list(out, "scenes", quoted(&self.scenes))?;
        list(out, "animations", quoted(&self.animations))?;
        list(out, "variants", quoted(&self.variants))?;
        list(out, "cameras", self.cameras.iter().map(camera).collect())?;

        writeln!(out, "\nnodes ({})", self.nodes.len())?;
        let mut roots = Vec::new();
        let mut children = vec![Vec::new(); self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            node.parent.map_or(&mut roots, |parent| &mut children[parent]).push(index);
        }
        let mut stack: Vec<(usize, usize)> = roots.into_iter().map(|root| (root, 1)).collect();
        while let Some((index, depth)) = stack.pop() {
            writeln!(out, "{}{}", "  ".repeat(depth.min(MAX_INDENT)), describe(&self.nodes[index]))?;
            stack.extend(children[index].iter().map(|&child| (child, depth + 1)));
        }
        Ok(())
    }
}

/// With the number by which a flag can choose each item.
fn list(out: &mut Formatter, title: &str, items: Vec<String>) -> fmt::Result {
    if !items.is_empty() {
        writeln!(out, "\n{title} ({})", items.len())?;
    }
    items.iter().enumerate().try_for_each(|(number, item)| writeln!(out, "  {number}  {item}"))
}

fn explained<T>(value: &str, decision: &Decision<T>) -> String {
    let percent = |share: Option<f64>| (share.unwrap_or_default() * 100.0).floor();
    let sure = percent(decision.confidence);
    match (decision.basis, decision.by_shape) {
        (Basis::Given, _) => format!("{value}, as given"),
        (Basis::Format, _) => format!("{value}, as the file's format says"),
        (Basis::Shape, _) => format!("{value}, {sure}% sure, from its shape, units and format"),
        (Basis::Views, None) => format!("{value}, {sure}% sure, from views from outside"),
        (Basis::Views, shape) => {
            format!(
                "{value}, {sure}% sure, from views from outside; its shape, units and format alone give {}%",
                percent(shape)
            )
        }
    }
}

fn camera(Camera { position, target, fov, .. }: &Camera) -> String {
    format!("from {} towards {}, with a field of view of {fov:.0}", lengths(*position, ","), lengths(*target, ","))
}

fn describe(node: &InspectedNode) -> String {
    let geometry = node.dimensions.map(|size| format!("{} triangles, {}", node.triangles, lengths(size, " x ")));
    let role = match node.left_out {
        Some(LeftOut::Hidden) => Some("hidden"),
        Some(LeftOut::ProxyName) => Some("left out, since it is named as a collision proxy or a trigger"),
        Some(LeftOut::ProxyMaterial) => Some("left out, since its material is named as a collision proxy's"),
        Some(LeftOut::Coincident) => Some("left out, since it has no material and lies on other surfaces"),
        None => node.backdrop.then_some("a backdrop, which is drawn but not framed"),
    };
    let parts = [Some(format!("{:?}", node.name)), geometry, role.map(str::to_owned)];
    Vec::from_iter(parts.into_iter().flatten()).join("  ")
}

/// Each to the precision that suits the largest.
fn lengths(vector: DVec3, separator: &str) -> String {
    let magnitude = vector.abs().max_element().log10().floor().clamp(-30.0, 30.0) as i32;
    let decimals = if vector == DVec3::ZERO { 0 } else { (DIGITS - 1 - magnitude).max(0) as usize };
    vector.to_array().map(|length| format!("{length:.decimals$}")).join(separator)
}
