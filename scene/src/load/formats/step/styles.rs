//! The colours that a STEP file gives its faces, bodies and representations.

use glam::{Vec3, Vec4};
use rustc_hash::FxHashMap;

use super::exchange::{Exchange, Value};
use crate::load::formats::colors::from_srgb;

/// From a styled item to its colour.
const MAX_DEPTH: usize = 12;
const NAMED_COLORS: [(&str, Vec3); 8] = [
    ("black", Vec3::ZERO),
    ("red", Vec3::X),
    ("green", Vec3::Y),
    ("blue", Vec3::Z),
    ("yellow", Vec3::new(1.0, 1.0, 0.0)),
    ("magenta", Vec3::new(1.0, 0.0, 1.0)),
    ("cyan", Vec3::new(0.0, 1.0, 1.0)),
    ("white", Vec3::ONE),
];

#[derive(Default)]
struct Style {
    color: Option<Vec3>,
    transparency: f32,
}

/// Linear, by the id of what is styled.
pub fn colors(exchange: &Exchange) -> FxHashMap<u64, Vec4> {
    let mut colors = FxHashMap::default();
    for styled in exchange.all("STYLED_ITEM") {
        let [styles, item, ..] = styled.fields("STYLED_ITEM", 1) else { continue };
        let mut style = Style::default();
        gather(exchange, styles, 0, &mut style);
        let Some((id, color)) = item.id().zip(style.color) else { continue };
        if styled.is("OVER_RIDING_STYLED_ITEM") || !colors.contains_key(&id) {
            colors.insert(id, from_srgb(color.extend(1.0 - style.transparency).saturate()));
        }
    }
    colors
}

/// Follows a chain of styles of surfaces. The first colour counts.
fn gather(exchange: &Exchange, value: &Value, depth: usize, style: &mut Style) {
    value.list().iter().for_each(|item| gather(exchange, item, depth, style));
    let Some(entity) = exchange.get(value).filter(|_| depth < MAX_DEPTH) else { return };
    let number = |index: usize| entity.field(index).number().unwrap_or(0.0) as f32;
    match entity.kind() {
        "COLOUR_RGB" => style.color = style.color.or(Some(Vec3::from([1, 2, 3].map(number)))),
        "DRAUGHTING_PRE_DEFINED_COLOUR" => {
            let named =
                NAMED_COLORS.iter().find(|(name, _)| entity.field(0).text().eq_ignore_ascii_case(name.as_bytes()));
            style.color = style.color.or(named.map(|named| named.1));
        }
        "SURFACE_STYLE_TRANSPARENT" => style.transparency = number(0),
        "SURFACE_STYLE_BOUNDARY" | "SURFACE_STYLE_PARAMETER_LINE" => {}
        kind if ["PRESENTATION_STYLE", "SURFACE_S", "FILL_AREA_STYLE"].iter().any(|start| kind.starts_with(start)) => {
            entity.all_fields().iter().for_each(|field| gather(exchange, field, depth + 1, style));
        }
        _ => {}
    }
}
