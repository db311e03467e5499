//! The measures of a world view's composition that the ranking was fitted to.

use crate::linear::Term;
use crate::parameters::composition::*;
use crate::probe::layout::Layout;
use crate::sampling::yaw_and_pitch;
use crate::{ViewProbe, fitted};

/// The kinds of view, each of which has weights of its own.
#[derive(Clone, Copy, PartialEq)]
enum Setting {
    Overview,
    Indoors,
    Outdoors,
}

impl Setting {
    fn of(probe: &ViewProbe) -> Self {
        match probe.indoor_height {
            _ if probe.is_overview() => Self::Overview,
            Some(_) => Self::Indoors,
            None => Self::Outdoors,
        }
    }
}

/// The weights of a view's [`measures`].
pub fn weights(probe: &ViewProbe) -> &'static [Term] {
    match Setting::of(probe) {
        Setting::Overview => fitted::OVERVIEW,
        Setting::Indoors => fitted::INDOORS,
        Setting::Outdoors => fitted::OUTDOORS,
    }
}

/// For a subject of this `radius`. `rules` is what the rules of composition make of the view, from 0 to 1.
///
/// Each measure is bounded, so that no view can gain much by being unlike all that were labelled.
pub fn measures(probe: &ViewProbe, radius: f64, rules: f64) -> Vec<Term> {
    let Layout { floor, ceiling, walls, top_edge, bottom_edge, foreground, background, opening, ref details, skyline } =
        probe.layout;
    let setting = Setting::of(probe);

    let pitch = yaw_and_pitch(probe.camera.forward()).1.to_radians();
    let lens = (probe.camera.fov / NORMAL_FOV).ln();
    let distance = (probe.distance / radius).clamp(DISTANCE.start, DISTANCE.end).ln();
    let cut = |share: f64| share / (share + details.seen + FEW_DETAILS);

    vec![
        ("constant", 1.0),
        ("rules", rules.max(MIN_RULES).ln()),
        ("overview", f64::from(setting == Setting::Overview)),
        ("indoors", f64::from(setting == Setting::Indoors)),
        ("indoor height", probe.indoor_height.map_or(0.0, |height| (height - EYE_LEVEL).abs())),
        // How much of the scene it shows, and where.
        ("details seen", (details.seen + FEW_DETAILS).ln()),
        ("most details seen", (details.seen - MOST_DETAILS).max(0.0)),
        ("details framed", details.framed),
        ("details hidden", (details.framed - details.seen) / (details.framed + FEW_DETAILS)),
        ("details cut above", cut(details.cut_above)),
        ("details cut below", cut(details.cut_below)),
        ("details cut aside", cut(details.cut_aside)),
        ("details to one side", details.middle.x.abs()),
        ("details high or low", details.middle.y.abs()),
        ("details' width", details.spread.x),
        ("details' height", details.spread.y),
        ("details' area", (details.spread.element_product() + SMALL_SPREAD).ln()),
        // What fills the picture.
        ("coverage", probe.coverage),
        ("subject", probe.subject),
        ("emptiness", (HALF_EMPTY - probe.coverage).max(0.0)),
        ("void", probe.void),
        ("floor", floor),
        ("ceiling", ceiling),
        ("walls", walls),
        ("edges", probe.edge_density),
        ("largest plane", probe.largest_plane),
        ("border", probe.border),
        ("top edge", top_edge),
        ("skyline cut", (top_edge * (1.0 - top_edge)).sqrt()),
        ("summit cut", SUMMIT_CUT.at(skyline.top).clamp(0.0, 1.0)),
        ("summits crowded", skyline.crowded),
        ("bottom edge", bottom_edge),
        // Faults.
        ("blocked", probe.blocked.sqrt()),
        ("back faces", probe.back_faces),
        ("inside", probe.inside.sqrt()),
        // Depth.
        ("distance", distance),
        ("distance beyond", distance.max(0.0)),
        ("foreground", foreground),
        ("background", background),
        ("opening", opening),
        // The camera.
        ("pitch", pitch),
        ("pitch squared", pitch * pitch),
        ("lens", lens),
        ("lens squared", lens * lens),
    ]
}
