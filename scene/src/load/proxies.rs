//! Finds collision proxies and trigger volumes: geometry that a game uses and never draws.

use glam::DVec3;

use crate::heuristics::surface::{self, Density, Sampling};
use crate::tables::Tables;
use crate::{Bounds, RayQuery, TextureSlot};

/// Words that mark a proxy, in the name of a node or of a material.
const PROXY_WORDS: [&str; 12] = [
    "collider",
    "colliders",
    "collision",
    "collisions",
    "collisionmesh",
    "colmesh",
    "hitbox",
    "navmesh",
    "killzone",
    "nodraw",
    "playerclip",
    "invisible",
];
/// Words that take that back, as in `AntiCollisionLight` or `wall_with_collision`.
const DENYING_WORDS: [&str; 5] = ["anti", "no", "non", "with", "without"];
/// A word that marks one only in a level. Guns and game controllers have triggers too.
const VOLUME_WORD: &str = "trigger";
/// A box has no more triangles than this, and the trigger of a gun has.
const MAX_VOLUME_TRIANGLES: u32 = 12;

/// The points of an instance that are tested for lying on another surface.
const SAMPLING: Sampling = Sampling { points: 32, primitives: 256 };
/// A point does if it is within this share of the instance's radius.
const COINCIDENT_GAP: f64 = 0.0005;
/// An instance is coincident if this share of its points do.
const COINCIDENT_SHARE: f64 = 0.8;

/// The words of a name, in lower case, whether it is written like `wall_collider.001` or like `WallCollider`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for letter in name.chars() {
        spaced.extend((follows_lower_case && letter.is_uppercase()).then_some(' '));
        spaced.extend(letter.to_lowercase());
        follows_lower_case = letter.is_lowercase();
    }
    spaced.split(|letter: char| !letter.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_owned).collect()
}

/// Whether a node or a material of this name may be a proxy, given the `triangles` that it has.
pub fn is_proxy_name(name: &str, triangles: u32) -> bool {
    let words = words(name);
    let has = |wanted: &str| words.iter().any(|word| word == wanted);
    let is_marked = PROXY_WORDS.into_iter().any(has) || has("nav") && has("mesh");
    let is_denied = DENYING_WORDS.into_iter().any(has);
    !is_denied && (is_marked || has(VOLUME_WORD) && triangles <= MAX_VOLUME_TRIANGLES)
}

/// Whether nobody has painted an instance: it has no colour texture and no vertex colours.
pub fn is_unpainted(tables: &Tables, instance: usize) -> bool {
    let mesh = tables.mesh_of(instance);
    !mesh.has_colors && tables.materials[mesh.material as usize].texture(TextureSlot::BaseColor).is_none()
}

/// Whether nearly all of an instance, whose box is `bounds`, lies on the surfaces of `others`.
pub fn is_coincident(tables: &Tables, instance: usize, bounds: Bounds, others: &dyn RayQuery) -> bool {
    let gap = bounds.radius() * COINCIDENT_GAP;
    let points = surface::points(tables, &[instance], bounds.grown(gap), Density::Area, SAMPLING);
    let meets =
        |at: DVec3, side: DVec3| side != DVec3::ZERO && others.cast(at + side * gap, -side, 2.0 * gap).is_some();
    let coincident = points.iter().filter(|point| meets(point.position, point.normal)).count();
    coincident as f64 >= COINCIDENT_SHARE * SAMPLING.points as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_words_mark_a_proxy() {
        for name in ["wall_collider.001", "WallCollider", "COLLISION", "NavMesh", "Level-navmesh", "Trigger_Door"] {
            assert!(is_proxy_name(name, 12), "{name}");
        }
        for name in ["Column", "AntiCollisionLight", "grass_no_collision", "NoCollider", "Triggerfish"] {
            assert!(!is_proxy_name(name, 12), "{name}");
        }
        assert!(!is_proxy_name("Trigger", 80));
    }
}
