//! Lists a stage's variants, and selects one.

use std::collections::BTreeSet;
use std::fmt::Write;

use openusd::sdf::Path;
use openusd::usd::{Prim, Stage};

use crate::Error;
use crate::load::import::choose;

pub struct Variant {
    prim: Path,
    set: String,
    name: String,
}

impl Variant {
    fn label(&self) -> String {
        format!("{}={}", self.set, self.name)
    }
}

pub fn has_sets(prim: &Prim) -> bool {
    let has_field = |(layer, path): &(String, Path)| {
        let field = |layer: &openusd::sdf::Layer| {
            layer.data().try_field(path, "variantSetChildren").is_ok_and(|sets| sets.is_some())
        };
        prim.stage().layer(layer).is_some_and(|layer| field(&layer))
    };
    prim.prim_stack().unwrap_or_default().iter().any(has_field)
}

/// Those of these `prims`.
pub fn list(stage: &Stage, prims: &[Path]) -> Vec<Variant> {
    let mut variants = Vec::new();
    for prim in prims {
        for (layer, path) in stage.prim(prim.clone()).prim_stack().unwrap_or_default() {
            let names = |path: &Path, field: &str| -> Option<Vec<String>> {
                stage.layer(&layer)?.data().try_field(path, field).ok()??.into_owned().cast().ok()
            };
            for set in names(&path, "variantSetChildren").unwrap_or_default() {
                let choices = names(&path.append_variant_selection(&set, ""), "variantChildren").unwrap_or_default();
                variants.extend(choices.into_iter().map(|name| Variant { prim: prim.clone(), set: set.clone(), name }));
            }
        }
    }
    variants
}

/// Each `set=name` once.
pub fn names(variants: &[Variant]) -> Vec<String> {
    let mut seen = BTreeSet::new();
    variants.iter().map(Variant::label).filter(|label| seen.insert(label.clone())).collect()
}

/// The text of a layer that selects the `wanted` variant on every prim that has it: by `set=name`, its name or its
/// number.
pub fn selecting_layer(variants: &[Variant], wanted: &str) -> Result<String, Error> {
    let labels = names(variants);
    let label = match variants.iter().find(|variant| variant.name == wanted) {
        Some(named) => named.label(),
        None => labels[choose("variant", wanted, &Vec::from_iter(labels.iter().map(String::as_str)))?].clone(),
    };
    let mut selected: Vec<(Vec<&str>, &Variant)> = variants
        .iter()
        .filter(|variant| variant.label() == label)
        .map(|variant| (variant.prim.as_str().split('/').skip(1).collect(), variant))
        .collect();
    selected.sort_by(|a, b| a.0.cmp(&b.0));

    let mut text = String::from("#usda 1.0\n");
    let mut open: &[&str] = &[];
    for (names, Variant { set, name: choice, .. }) in &selected {
        let shared = open.iter().zip(names).take_while(|(a, b)| a == b).count();
        text += &"}\n".repeat(open.len() - shared);
        for (depth, name) in names.iter().enumerate().skip(shared) {
            let selection = format!("(\nvariants = {{\nstring {set} = {choice:?}\n}}\n)");
            let _ = writeln!(text, "over {name:?} {}\n{{", if depth + 1 == names.len() { &selection } else { "" });
        }
        open = names;
    }
    Ok(text + &"}\n".repeat(open.len()))
}
