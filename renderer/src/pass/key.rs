//! The 64-bit sort key.
//!
//! ```text
//!               |channel|stage|phase|
//! depth, opaque |   2   |  2  |  2  | variant 10 | mirrored 1 | material 16 | cluster 26 | depth 5 |
//! blended       |   2   |  2  |  2  | depth, far first 32                   | cluster 26           |
//! custom        |   2   |  2  |  2  | zero 26                               | order 32             |
//! sentinel      all ones
//! ```
//!
//! Opaque keys put the costliest change of state highest, and name the cluster above the depth, so that all placements
//! of a cluster are adjacent whatever their instance or view. The price is that opaque draws are only roughly front to
//! back. Blended keys put depth first: views interleave, and each keeps its own order.
//!
//! A value too large for its field wraps. That costs merging and never correctness, since the executor reads no state
//! from these fields.

const CHANNEL_SHIFT: u32 = 62;
const STAGE_SHIFT: u32 = 60;
const PHASE_SHIFT: u32 = 58;
const VARIANT_BITS: u32 = 10;
const MATERIAL_BITS: u32 = 16;
const CLUSTER_BITS: u32 = 26;
const DEPTH_BITS: u32 = 5;
const _: () = assert!(VARIANT_BITS + 1 + MATERIAL_BITS + CLUSTER_BITS + DEPTH_BITS == PHASE_SHIFT);
const _: () = assert!(32 + CLUSTER_BITS == PHASE_SHIFT);

/// The parts of a channel, in the order of drawing. Filament calls them passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stage {
    /// Writes depth alone.
    Depth,
    /// Writes colour and depth.
    Opaque,
    /// Blends colour, far to near.
    Blended,
}

/// The parts of a stage, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// Custom commands before the draws.
    Prolog,
    /// The draws.
    Draw,
    /// Custom commands after them.
    Epilog,
}

/// A command's place in the order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Key(pub u64);

/// Joins fields of the given widths, the first highest.
fn pack<const N: usize>(fields: [(u32, u32); N]) -> u64 {
    fields.into_iter().fold(0, |bits, (value, width)| bits << width | u64::from(value) & ((1 << width) - 1))
}

impl Key {
    /// Sorts after every command, and marks the end of the list.
    pub const SENTINEL: Self = Self(u64::MAX);

    fn new(channel: u8, stage: Stage, phase: Phase, rest: u64) -> Self {
        Self(
            u64::from(channel.min(3)) << CHANNEL_SHIFT
                | (stage as u64) << STAGE_SHIFT
                | (phase as u64) << PHASE_SHIFT
                | rest,
        )
    }

    /// The state half of a depth-only or opaque key, which [`Key::solid`] completes.
    #[inline]
    pub fn state(variant: u16, mirrored: bool, material: u32) -> u32 {
        pack([(variant.into(), VARIANT_BITS), (mirrored.into(), 1), (material, MATERIAL_BITS)]) as u32
    }

    /// A depth-only or opaque draw. `depth` is in render units, and is kept to the nearest power of two.
    #[inline]
    pub fn solid(channel: u8, stage: Stage, state: u32, cluster: u32, depth: f32) -> Self {
        let octave = (depth.max(0.0).to_bits() >> 23).clamp(103, 134) - 103;
        let rest = pack([(state, 32), (cluster, CLUSTER_BITS), (octave, DEPTH_BITS)]);
        Self::new(channel, stage, Phase::Draw, rest)
    }

    /// A blended draw.
    #[inline]
    pub fn blended(channel: u8, cluster: u32, depth: f32) -> Self {
        // The bits of a positive float sort as the float does.
        let far_first = !depth.max(f32::MIN_POSITIVE).to_bits();
        Self::new(channel, Stage::Blended, Phase::Draw, pack([(far_first, 32), (cluster, CLUSTER_BITS)]))
    }

    /// A custom command.
    pub fn custom(channel: u8, stage: Stage, phase: Phase, order: u32) -> Self {
        assert_ne!(phase, Phase::Draw, "a custom command is a prolog or an epilog");
        Self::new(channel, stage, phase, order.into())
    }

    /// The stage.
    pub fn stage(self) -> Stage {
        match self.0 >> STAGE_SHIFT & 3 {
            0 => Stage::Depth,
            1 => Stage::Opaque,
            _ => Stage::Blended,
        }
    }

    /// Whether it is a draw.
    #[inline]
    pub fn is_draw(self) -> bool {
        self.0 >> PHASE_SHIFT & 3 == Phase::Draw as u64
    }

    /// Whether both are in one section and have the same state or, if they blend, nearly the same depth.
    pub(super) fn same_state(self, other: Self) -> bool {
        self.0 >> (CLUSTER_BITS + DEPTH_BITS) == other.0 >> (CLUSTER_BITS + DEPTH_BITS)
    }

    /// Whether both have the same channel, stage and phase.
    pub(super) fn same_section(self, other: Self) -> bool {
        self.0 >> PHASE_SHIFT == other.0 >> PHASE_SHIFT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opaque(variant: u16, mirrored: bool, material: u32, cluster: u32, depth: f32) -> Key {
        Key::solid(1, Stage::Opaque, Key::state(variant, mirrored, material), cluster, depth)
    }

    #[test]
    fn keys_sort_as_documented() {
        let most = Key::state(u16::MAX, true, u32::MAX);
        let keys = [
            Key::custom(0, Stage::Blended, Phase::Epilog, u32::MAX),
            Key::custom(1, Stage::Depth, Phase::Prolog, 0),
            Key::solid(1, Stage::Depth, most, u32::MAX, f32::MAX),
            Key::custom(1, Stage::Opaque, Phase::Prolog, 3),
            Key::custom(1, Stage::Opaque, Phase::Prolog, 4),
            opaque(0, false, 0, 0, -1.0),
            opaque(0, false, 0, 0, 0.1),
            opaque(0, false, 0, 0, 1e9),
            opaque(0, false, 0, 1, 0.0),
            opaque(0, false, 0, (1 << 26) - 1, 1e9),
            opaque(0, false, 1, 0, 0.0),
            opaque(0, false, 65535, 0, 0.0),
            opaque(0, true, 0, 0, 0.0),
            opaque(1, false, 0, 0, 0.0),
            Key::custom(1, Stage::Opaque, Phase::Epilog, 0),
            Key::blended(1, 9, 100.0),
            Key::blended(1, 0, 1.000_001),
            Key::blended(1, 0, 1.0),
            Key::blended(1, 1, 1.0),
            Key::blended(1, 0, -1.0),
            Key::solid(2, Stage::Depth, 0, 0, 0.0),
            Key::custom(3, Stage::Blended, Phase::Epilog, u32::MAX),
            Key::SENTINEL,
        ];
        for (index, pair) in keys.windows(2).enumerate() {
            assert!(pair[0] < pair[1], "key {index} does not sort before the next");
        }
    }

    #[test]
    fn fields_lie_where_the_diagram_puts_them() {
        let key = Key::solid(2, Stage::Opaque, Key::state(3, true, 5), 7, 1.0);
        assert_eq!(key.0, 2 << 62 | 1 << 60 | 1 << 58 | 3 << 48 | 1 << 47 | 5 << 31 | 7 << 5 | 24);
        assert_eq!((key.stage(), key.is_draw()), (Stage::Opaque, true));
    }
}
