//! USD. The openusd crate composes the stage, and this turns its prims into an assembly.
//!
//! That crate's stage stays on one thread, recurses deeply, and panics on some damaged files. So it runs on a thread of its
//! own, and asks this one for each layer.

mod crate_check;
mod gprims;
mod layer_check;
mod layers;
mod materials;
mod materialx;
mod mesh;
mod prims;
mod skeleton;
mod values;
mod variants;

use std::sync::mpsc;

use glam::{DAffine3, DVec3};
use openusd::sdf::Value;
use openusd::usd::Stage;

use self::layers::{LayerRequest, LayerServer, Layers};
use super::assembly::{Assembly, AssemblyNode};
use crate::load::LoadOptions;
use crate::load::import::ImportContext;
use crate::warning::code;
use crate::{Error, Up, Warning};

/// Only what is used is ever mapped.
const STACK_BYTES: usize = 256 << 20;
/// A stage that states no unit is in centimetres.
const DEFAULT_METRES_PER_UNIT: f64 = 0.01;

struct Composed {
    assembly: Assembly,
    root: usize,
    up: Up,
    variants: Vec<String>,
    /// Zero unless it is animated.
    seconds: f64,
    /// Why a layer did not parse, for each that did not.
    faults: Vec<String>,
    unreadable_material: Option<String>,
}

/// Returns the stage's up axis.
pub fn import(file: Vec<u8>, context: &mut ImportContext) -> Result<Up, Error> {
    let mut server = LayerServer::new(context.file_name, file)?;
    let root_layer = server.root();
    let options = context.options;
    let composed = std::thread::scope(|scope| {
        let (requests, asked) = mpsc::channel();
        let compose = move || compose(&requests, &root_layer, options);
        let composer =
            std::thread::Builder::new().name("USD".into()).stack_size(STACK_BYTES).spawn_scoped(scope, compose)?;
        asked.into_iter().for_each(|request| server.answer(request, context.resolver));
        composer.join().map_err(library_panicked)?
    });
    let mut missing = server.take_errors();
    if let Some(limit) = missing.iter().position(|error| matches!(error, Error::Limit { .. })) {
        return Err(missing.swap_remove(limit));
    }
    let Composed { assembly, root, up, variants, seconds, faults, unreadable_material } = composed?;

    missing.extend(faults.into_iter().map(Error::Damaged));
    if assembly.nodes.iter().all(|node| node.parts.is_empty()) && !missing.is_empty() {
        return Err(missing.swap_remove(0));
    }
    for error in missing {
        context.builder.warn(Warning::new(code::MISSING_PART, format!("drawn without a layer: {error}")));
    }
    if let Some(name) = unreadable_material {
        let message = format!(
            "drawn without MDL programs, such as that of the material \"{name:.200}\"; export with UsdPreviewSurface"
        );
        context.builder.warn(Warning::new(code::MISSING_MATERIAL, message));
    }
    context.builder.contents.variants = variants;
    if context.pose((seconds > 0.0).then_some("").into_iter())?.is_some() {
        context.time_animation(seconds);
    }
    assembly.place_with(root, context, |reference, resolver| server.image(reference, resolver))?;
    Ok(up)
}

fn describe(error: impl std::fmt::Display) -> Error {
    let cause = format!("{error:#}");
    Error::Damaged(format!("its USD does not parse: {:.300}", Vec::from_iter(cause.split_whitespace()).join(" ")))
}

fn library_panicked(_: Box<dyn std::any::Any + Send>) -> Error {
    Error::Damaged("a layer's tables do not agree with each other".into())
}

fn compose(requests: &mpsc::Sender<LayerRequest>, root_layer: &str, options: &LoadOptions) -> Result<Composed, Error> {
    let mut stage = Stage::builder().resolver(Layers::new(requests, None)).open(root_layer).map_err(describe)?;
    let mut walked = prims::walk(&stage, options.time)?;
    let variants = variants::list(&stage, &walked.varied);
    if let Some(wanted) = &options.variant {
        let layers = Layers::new(requests, Some(variants::selecting_layer(&variants, wanted)?));
        stage = Stage::builder().resolver(layers).session_layer(layers::SESSION).open(root_layer).map_err(describe)?;
        walked = prims::walk(&stage, options.time)?;
    }

    let metadata = |name: &str| stage.stage_metadata(name).ok().flatten();
    let unit = metadata("metersPerUnit").and_then(|unit| unit.cast::<f64>().ok()).filter(|unit| unit.is_normal());
    let scale = DAffine3::from_scale(DVec3::splat(unit.unwrap_or(DEFAULT_METRES_PER_UNIT)));
    let is_z_up = metadata("upAxis").and_then(|axis: Value| axis.cast::<String>().ok()).is_some_and(|axis| axis == "Z");
    let is_malformed = |error: &openusd::pcp::Error| {
        matches!(error, openusd::pcp::Error::MalformedLayer { .. } | openusd::pcp::Error::MalformedSublayer { .. })
    };
    let faults =
        stage.composition_errors().into_iter().filter(is_malformed).map(|error| format!("{:.300}", error.to_string()));
    Ok(Composed {
        root: walked.assembly.add_node(AssemblyNode::group("", scale, walked.tops))?,
        assembly: walked.assembly,
        unreadable_material: walked.unreadable_material,
        up: if is_z_up { Up::Z } else { Up::Y },
        variants: variants::names(&variants),
        seconds: (stage.end_time_code() - stage.start_time_code()) / stage.time_codes_per_second(),
        faults: faults.filter(|fault| !fault.contains(layers::UNAVAILABLE)).collect(),
    })
}
