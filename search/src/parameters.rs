//! Every tuned number of the default search, in the order of its stages.
//!
//! Angles are in degrees. Pitch is above the horizon, and a field of view is vertical. Few files are in metres, so
//! lengths are multiples of the searched box's radius unless they say otherwise. A range is drawn from uniformly.

use std::ops::Range;

/// A linear map that gives 0 for one value and 1 for another, which may be the lower of the two.
#[derive(Clone, Copy)]
pub struct Ramp {
    pub zero_at: f64,
    pub one_at: f64,
}

impl Ramp {
    /// It runs on past both ends.
    pub fn at(self, value: f64) -> f64 {
        (value - self.zero_at) / (self.one_at - self.zero_at)
    }
}

/// The least Y of a normal on which a person could stand.
pub const WALKABLE_NORMAL_Y: f64 = 0.8;
/// A camera moves only if the way is free for this multiple of the move's length.
pub const MOVE_CLEARANCE: f64 = 1.3;
/// Back faces count only within this share of the way to the visible surface. Toon outlines lie just in front of it.
pub const BACK_FACE_REACH: f64 = 0.85;
/// A point this far outside a box still counts as inside it.
pub const BOUNDS_TOLERANCE: f64 = 0.01;
/// The share of the picture that a whole world spans, when it is framed from outside.
pub const WORLD_FILL: f64 = 0.92;

/// World or object.
pub mod scene_shape {
    /// Random points that are tested.
    pub const POINTS: u64 = 384;
    /// Rays from each, in the test for a room.
    pub const DIRECTIONS: usize = 48;
    /// The least Y of the normal of a room's floor.
    pub const FLOOR_NORMAL_Y: f64 = 0.9;
    /// A point is in a room if this share of its rays meet front faces.
    pub const ENCLOSED_SHARE: f64 = 0.6;
    /// The height from which silhouette edges are counted.
    pub const EYE_HEIGHT: f64 = 0.02;
    /// Rays in the level circle along which they are counted. More rays find more edges.
    pub const HEADINGS: usize = 48;
    /// Neighbouring rays cross a silhouette edge if their depths differ by this factor.
    pub const EDGE_DEPTH_RATIO: f64 = 1.4;

    /// An interior has at least this share of its points in rooms.
    pub const MIN_ROOM_SHARE: f64 = 0.1;
    /// An interior is lower than this, over the shorter side of its footprint.
    pub const MAX_INTERIOR_HEIGHT: f64 = 1.2;
    /// A taller scene is still an interior with this share of its points in rooms.
    pub const MIN_ROOM_SHARE_IF_TALL: f64 = 0.4;

    /// A landscape has at least this share of level ground.
    pub const MIN_GROUND_SHARE: f64 = 0.3;
    /// A landscape shows this many silhouette edges to someone who turns round on it.
    pub const MIN_SILHOUETTE_EDGES: f64 = 3.5;
    /// A landscape is lower than this, over the shorter side of its footprint.
    pub const MAX_LANDSCAPE_HEIGHT: f64 = 1.0;
}

/// What a grid of rays measures of a view. Shares are of the picture.
pub mod probe {
    /// Rays in a grid, whatever its aspect.
    pub const RAYS: usize = 112;
    /// A grid has at least this many cells along each side.
    pub const MIN_SIDE: usize = 4;
    /// One ray in this many is cast again, for the backs of faces.
    pub const BACK_FACE_STRIDE: usize = 3;
    /// A ray that hits nothing looks into the void if its Y is under this.
    pub const VOID_DIRECTION_Y: f64 = -0.1;

    /// The quantile of depths that stands for the background.
    pub const BACKGROUND_QUANTILE: f64 = 0.8;
    /// A surface that blocks the view is nearer than this share of the background's depth.
    pub const BLOCKER_DEPTH: f64 = 0.25;
    /// The Y of its normal is under this, so that the ground never blocks.
    pub const BLOCKER_NORMAL_Y: f64 = 0.7;
    /// A blocker's weight in the middle. A post there spoils a picture, while one at the side frames it.
    pub const BLOCKER_CENTER_WEIGHT: f64 = 1.6;
    /// The weight that a blocker loses over the picture's width. The weights average 1.
    pub const BLOCKER_WEIGHT_SLOPE: f64 = 2.4;

    /// The cosine between the normals of two coplanar cells is over this.
    pub const COPLANAR_COSINE: f32 = 0.9;
    /// The gap between the planes of two coplanar cells is under this share of the distance to the first.
    pub const COPLANAR_GAP: f32 = 0.015;
    /// One hit in this many is tried as the largest plane.
    pub const PLANE_SEED_STRIDE: usize = 5;

    /// In an overview, the subject touches at most this share of the border, whose cells reach well into the picture.
    pub const MAX_OVERVIEW_BORDER: f64 = 0.25;
    /// In an overview, the subject fills at least this share.
    pub const MIN_OVERVIEW_SUBJECT: f64 = 0.1;
}

/// Where things lie in a picture. Places run from -1 to 1.
pub mod layout {
    /// A surface is upright if the Y of its normal is within this of zero.
    pub const WALL_NORMAL_Y: f64 = 0.1;
    /// The quantiles of depth that stand for the nearest things and the furthest.
    pub const NEAR_QUANTILE: f64 = 0.1;
    pub const FAR_QUANTILE: f64 = 0.9;
    /// The limit on the logarithm of a ratio of depths.
    pub const MAX_LOG_DEPTH: f64 = 2.0;
    /// The places that stand for the middle of the picture.
    pub const MIDDLE_PLACES: [[f64; 2]; 6] =
        [[-0.25, -0.1], [0.0, -0.1], [0.25, -0.1], [-0.25, 0.1], [0.0, 0.1], [0.25, 0.1]];
    /// A detail outside the picture counts as cut off up to this place.
    pub const CUT_REACH: f64 = 1.6;
    /// A detail is hidden if it is this many times as far as what its cell's ray hit.
    pub const HIDDEN_DEPTH_RATIO: f64 = 1.3;
    /// That misses what is just behind a wall, so up to this many of the others get a ray of their own.
    pub const SIGHT_RAYS: usize = 16;
    /// Such a ray must get this share of the way to its detail.
    pub const SIGHT_REACH: f64 = 0.97;
}

/// The measures that the ranking was fitted to. Its weights must be fitted again if one of these changes.
pub mod composition {
    use super::{Ramp, Range};

    /// The rules' verdict counts as no less than this.
    pub const MIN_RULES: f64 = 0.02;
    /// A share of the detail points that is added where none would give no ratio.
    pub const FEW_DETAILS: f64 = 0.02;
    /// A picture that shows this share of the details may gain less by showing more.
    pub const MOST_DETAILS: f64 = 0.4;
    /// Added to the area over which the details spread, where a picture has an area of 4.
    pub const SMALL_SPREAD: f64 = 0.005;
    /// A picture with less coverage than this is mostly empty.
    pub const HALF_EMPTY: f64 = 0.45;
    /// A standing person's eye, as a share of the way from the floor to the ceiling.
    pub const EYE_LEVEL: f64 = 0.5;
    pub const NORMAL_FOV: f64 = 50.0;
    /// How far the highest summit is cut off, by its place in the picture.
    pub const SUMMIT_CUT: Ramp = Ramp { zero_at: 0.9, one_at: 1.1 };
    /// Limits on the distance to what is seen.
    pub const DISTANCE: Range<f64> = 0.02..4.0;
}

/// The space above the highest things in a picture, whose top is at the place 1.
pub mod headroom {
    /// A summit should lie no higher.
    pub const HIGHEST_SUMMIT: f64 = 0.9;
    /// One that lies higher than this is far out of the picture, and is left there.
    pub const MAX_CUT: f64 = 1.45;
    /// If more than this share of the summits lie too high, the picture is filled by its subject, and stays so.
    pub const MAX_CROWDED: f64 = 0.3;
    /// The widest that the lens becomes.
    pub const MAX_FOV: f64 = 72.0;
}

/// The views whose verticals are set upright.
pub mod lens_shift {
    use super::Range;

    /// The least share of the picture that upright surfaces fill.
    pub const MIN_WALLS: f64 = 0.2;
    /// The pitch, up or down. Less does not show, and more would stretch what is near.
    pub const PITCH: Range<f64> = 0.5..20.0;
}

/// The views of a world that can be shots at all. Shares are of the picture.
pub mod validity {
    /// The least geometry, unless the view is an overview.
    pub const MIN_COVERAGE: f64 = 0.3;
    /// The most void under the horizon, unless the view is an overview.
    pub const MAX_VOID: f64 = 0.5;
    /// The most that is seen from inside a solid, as a share of the coverage.
    pub const MAX_INSIDE: f64 = 0.15;
    /// The most that something near the lens may hide.
    pub const MAX_BLOCKED: f64 = 0.25;
}

/// The factors of a world view's prior. Each ramp takes the probe's measure of the same name.
pub mod world_prior {
    use super::Ramp;

    /// No factor falls under this, so that the others still rank views.
    pub const MIN_FACTOR: f64 = 0.02;

    /// For an overview.
    pub const OVERVIEW_SUBJECT: Ramp = Ramp { zero_at: 0.0, one_at: 0.42 };
    /// For an overview, over the share that its subject fills.
    pub const OVERVIEW_EDGE_DENSITY: Ramp = Ramp { zero_at: 0.0, one_at: 0.8 };

    /// For any other view: the share that geometry fills.
    pub const COVERAGE: Ramp = Ramp { zero_at: 0.05, one_at: 0.6 };
    /// For any other view: the share that is empty under the horizon.
    pub const VOID: Ramp = Ramp { zero_at: 1.0, one_at: 0.03 };
    /// For any other view: how often neighbouring rays meet different planes.
    pub const EDGE_DENSITY: Ramp = Ramp { zero_at: 0.0, one_at: 0.55 };

    /// A subject that touches at most this share of the border stands against the sky, and belongs in the middle.
    pub const MAX_FREE_STANDING_BORDER: f64 = 0.3;
    /// For such a subject: how far it lies from the middle.
    pub const OFF_CENTER: Ramp = Ramp { zero_at: 0.22, one_at: 0.04 };

    /// A room is seen upright.
    pub const INDOOR_PITCH: Ramp = Ramp { zero_at: -40.0, one_at: -12.0 };
    /// A room is not seen from its carpet. The height is a share of the way to the ceiling.
    pub const INDOOR_HEIGHT: Ramp = Ramp { zero_at: 0.0, one_at: 0.15 };

    /// The share that is seen from inside a solid.
    pub const INSIDE: Ramp = Ramp { zero_at: 0.2, one_at: 0.02 };
    /// The share that shows the backs of faces.
    pub const BACK_FACES: Ramp = Ramp { zero_at: 1.3, one_at: 0.1 };
    /// The share that something near the lens hides.
    pub const BLOCKED: Ramp = Ramp { zero_at: 0.3, one_at: 0.02 };
    /// The share that one plane takes.
    pub const LARGEST_PLANE: Ramp = Ramp { zero_at: 0.95, one_at: 0.35 };

    /// A view from this far loses nothing for being close.
    pub const WIDE_DISTANCE: f64 = 0.25;
    /// The same distance, if close-ups are wanted.
    pub const CLOSE_UP_DISTANCE: f64 = 0.05;
    /// The factor falls with the logarithm of the distance, to zero at this share of those.
    pub const TOO_CLOSE: f64 = 0.024;

    /// With a region, a view loses nothing if this share of what it sees lies there.
    pub const IN_REGION_SHARE: f64 = 0.8;
    /// A view's utility is its score times its prior to this power.
    pub const EXPONENT: f64 = 0.3;
}

/// Points that outline a subject whose vertices are not at hand.
pub mod outline {
    pub const RAYS: usize = 3000;
    /// How far back from a point in the box each ray starts. It is more than the box's diameter.
    pub const RAY_START: f64 = 2.1;
    /// A hit this far outside the box still counts.
    pub const TOLERANCE: f64 = 1e-3;
    /// With fewer hits than this, the box's corners outline an object.
    pub const MIN_POINTS: usize = 8;
    /// Without rays, this many random points stand in for the hits.
    pub const BOUNDS_ONLY_POINTS: usize = 100;
    /// Such points, and cameras without rays, keep this share of the box's height above its bottom.
    pub const MIN_HEIGHT: f64 = 0.03;
    /// A uniform draw to this power gives their height above that, so most are low.
    pub const HEIGHT_EXPONENT: i32 = 2;
}

/// Landmarks that are found by rays alone.
pub mod landmarks {
    /// Random places that rays start from.
    pub const ORIGINS: usize = 128;
    /// Pairs of rays from each.
    pub const PAIRS: usize = 48;
    /// The angle within a pair, in radians.
    pub const PAIR_ANGLE: f64 = 0.02;
    /// Two hits are on one plane if the cosine between their normals is over this.
    pub const ALIKE_COSINE: f64 = 0.95;
    /// With fewer detail points than this, none is used.
    pub const MIN_DETAIL_POINTS: usize = 48;
    pub const MAX_DETAIL_POINTS: usize = 256;
}

/// The size of a world's pool of cameras, and what it is made of.
pub mod pool {
    /// Cameras tried for each view of the budget.
    pub const TRIES_PER_VIEW: usize = 24;
    /// The least cameras that are tried, whatever the budget.
    pub const MIN_TRIES: usize = 1200;
    /// The most cameras that are tried.
    pub const MAX_TRIES: usize = 24_000;
    /// Cameras kept for each view of the budget.
    pub const KEPT_PER_VIEW: usize = 4;
    /// The kept cameras are drawn at random from the best one in this many, by their priors.
    pub const KEPT_ONE_IN: usize = 6;
    /// The same for close-ups: a thing that is asked for may be where rays see little to like.
    pub const CLOSE_UP_KEPT_ONE_IN: usize = 2;

    /// Without small tiles, the edge density from which a view's estimated tile prior is 1.
    pub const FULL_EDGE_DENSITY: f64 = 0.5;
    /// The least such estimate, since rays see nothing of a texture.
    pub const MIN_ESTIMATED_PRIOR: f64 = 0.05;

    /// In a sparse world few random places see anything, so one try in this many is a move from a good camera.
    pub const LOCAL_TRY_ONE_IN: usize = 3;
    /// Such a move starts from one of the best one in this many.
    pub const LOCAL_START_ONE_IN: usize = 4;
    /// The scale of such a move's jitter.
    pub const LOCAL_JITTER_SCALE: f64 = 2.5;

    /// The other tries draw a generator from a mixture. Its weights are out of this, and standing views get the rest.
    pub const TOTAL_WEIGHT: u32 = 20;
    pub const OVERVIEW_WEIGHT: u32 = 1;
    pub const AERIAL_WEIGHT: u32 = 5;
    /// Only with a region, which may hold no floor.
    pub const FLOATING_WEIGHT: u32 = 4;
    /// Only with spawn points.
    pub const SPAWN_WEIGHT: u32 = 5;
    /// The same without rays. It is drawn last, so with a region it gets only what the three before it leave.
    pub const BOUNDS_ONLY_SPAWN_WEIGHT: u32 = 11;
    const _: () = assert!(OVERVIEW_WEIGHT + AERIAL_WEIGHT + FLOATING_WEIGHT + SPAWN_WEIGHT <= TOTAL_WEIGHT);

    /// Where the scene has detail points, this share of the tries are aimed at them, and the mixture gets the rest.
    pub const AIMED_SHARE: f64 = 0.5;
    /// The share of those that frame a district. The others are from the edge of a room or a square.
    pub const DISTRICT_SHARE: f64 = 0.45;

    /// The file's own cameras that are looked at.
    pub const MAX_AUTHORED: usize = 256;
    /// The file's own cameras take at most one view in this many of the budget.
    pub const AUTHORED_ONE_IN: usize = 8;

    /// A ring of overviews is scored first. It takes one view in this many of the budget.
    pub const RING_ONE_IN: usize = 25;
    /// The most views in that ring.
    pub const MAX_RING_VIEWS: usize = 32;
    pub const RING_FIRST_YAW: f64 = 150.0;
    /// Taken in turn.
    pub const RING_PITCHES: [f64; 2] = [-16.0, -28.0];
    pub const RING_FOV: f64 = 38.0;
    /// A view of the ring is dropped unless its prior is over this.
    pub const RING_MIN_PRIOR: f64 = 0.1;
}

/// The generators of that mixture.
pub mod generators {
    use super::Range;

    /// The whole subject from outside. The elevation is the camera's, seen from the subject.
    pub const OVERVIEW_ELEVATION: Range<f64> = 8.0..38.0;
    pub const OVERVIEW_FOV: Range<f64> = 35.0..45.0;
    /// The share of the picture that the subject spans.
    pub const OVERVIEW_FILL: Range<f64> = 0.85..1.2;

    /// Part of it, from above.
    pub const AERIAL_ELEVATION: Range<f64> = 5.0..38.0;
    /// Log-uniform.
    pub const AERIAL_DISTANCE: Range<f64> = 0.12..1.2;
    pub const AERIAL_FOV: Range<f64> = 42.0..55.0;

    /// A district: this share of the detail points, which lie nearest to one of them. It is log-uniform, and may be
    /// all.
    pub const DISTRICT_SIZE: Range<f64> = 0.2..1.4;
    pub const DISTRICT_ELEVATION: Range<f64> = 6.0..40.0;
    pub const DISTRICT_FOV: Range<f64> = 35.0..50.0;
    pub const DISTRICT_FILL: Range<f64> = 0.8..1.15;

    /// From the edge of a room or a square, starting this far from a detail point at most.
    pub const EDGE_SCATTER: f64 = 0.25;
    /// The most that such a camera backs away.
    pub const EDGE_REACH: f64 = 0.6;
    /// The share of the way to the wall behind it that it goes.
    pub const EDGE_RETREAT: Range<f64> = 0.6..0.95;
    pub const EDGE_FOV: Range<f64> = 50.0..68.0;

    /// For all the views below, which are from within the world.
    pub const INSIDE_FOV: Range<f64> = 48.0..62.0;

    /// From anywhere in a region, up to this far from the subject.
    pub const FLOATING_MARGIN: f64 = 2.0;
    pub const FLOATING_PITCH: Range<f64> = -40.0..5.0;

    /// From near a spawn point. The distance is log-uniform.
    pub const SPAWN_DISTANCE: Range<f64> = 0.005..0.25;
    pub const SPAWN_ELEVATION: Range<f64> = 0.0..12.0;

    /// From a given point: one near a spawn point or, without rays, any.
    pub const LEVEL_PITCH: Range<f64> = -20.0..3.0;
    pub const LEVEL_TARGET_DISTANCE: f64 = 0.4;

    /// The most floors that a vertical ray passes through.
    pub const MAX_STOREYS: usize = 12;
    /// How far above the subject it starts.
    pub const FLOOR_RAY_START: f64 = 0.01;
    /// How far below each surface it goes on.
    pub const FLOOR_RAY_OFFSET: f64 = 1e-5;
    /// A floor needs more free space above it than this.
    pub const MIN_HEADROOM: f64 = 0.01;

    /// Standing under a ceiling. The height is a share of the headroom.
    pub const INDOOR_HEIGHT: Range<f64> = 0.25..0.7;
    pub const INDOOR_PITCH: Range<f64> = -18.0..3.0;

    /// Standing in the open. The height is log-uniform, and starts at a person's in a landscape.
    pub const OUTDOOR_MIN_HEIGHT: f64 = 0.006;
    /// The greatest such height over the least. It is a person's in a yard.
    pub const OUTDOOR_HEIGHT_RATIO: f64 = 50.0;
    pub const OUTDOOR_PITCH: Range<f64> = -8.0..6.0;
    /// How much further down the highest of those cameras looks.
    pub const OUTDOOR_TILT: f64 = 22.0;
}

/// The tree search over the pool. Weights are in standard deviations of the rewards.
pub mod tree_search {
    /// The share of the budget that it gets before refinement starts.
    pub const BUDGET_SHARE: f64 = 0.62;
    /// The weight of a cell's best reward against its mean.
    pub const BEST_WEIGHT: f64 = 0.5;
    /// The weight of the confidence term.
    pub const CONFIDENCE: f64 = 1.0;
    /// The weight of the smoothness term at the root.
    pub const SMOOTHNESS: f64 = 2.0;
    /// The factor by which the smoothness term falls with each level.
    pub const DECAY: f64 = 0.8;
    /// Keeps the search exploring while all rewards are equal.
    pub const MIN_VARIANCE: f64 = 1e-6;
}

/// Local refinement of a world's best views. Lengths are multiples of the depth that the starting view sees.
pub mod refinement {
    use super::Range;

    /// Views that are refined, beyond the number of shots.
    pub const EXTRA_VIEWS: usize = 2;
    /// A uniform draw to this power gives the rank of the view to refine, so the better ones get more moves.
    pub const RANK_EXPONENT: f64 = 1.8;
    /// Moves that rays test for each one that is proposed. The second half are all jitter.
    pub const ATTEMPTS: usize = 6;
    /// The first is taken whose prior is at least this share of its start's, or else the first that is valid.
    pub const ACCEPTED_PRIOR: f64 = 0.9;

    /// The chance of each kind of move. The rest are jitter.
    pub const APPROACH_CHANCE: f64 = 0.12;
    pub const CLOSE_UP_APPROACH_CHANCE: f64 = 0.45;
    pub const RETREAT_CHANCE: f64 = 0.15;

    /// Jitter's scale before any of the budget is spent, and before it is clamped.
    pub const SCALE_INTERCEPT: f64 = 1.9;
    /// What jitter's scale loses over the whole budget.
    pub const SCALE_SLOPE: f64 = 1.4;
    /// The limits on jitter's scale.
    pub const SCALE: Range<f64> = 0.5..1.0;

    /// The most that jitter changes. The scale applies to the first three.
    pub const JITTER_HORIZONTAL: f64 = 0.3;
    pub const JITTER_VERTICAL: f64 = 0.1;
    pub const JITTER_YAW: f64 = 16.0;
    pub const JITTER_PITCH: f64 = 7.0;

    pub const JITTER_FOV: f64 = 7.0;

    /// Where in the picture an approach aims, from -1 to 1.
    pub const APPROACH_X: Range<f64> = -0.8..0.8;
    pub const APPROACH_Y: Range<f64> = -0.6..0.6;
    /// The share of the way to that point that an approach goes.
    pub const APPROACH_SHARE: Range<f64> = 0.15..0.6;
    /// The most that an approach changes the lens.
    pub const APPROACH_FOV: f64 = 7.0;

    /// How far a retreat goes back.
    pub const RETREAT_DISTANCE: Range<f64> = 0.1..0.5;
    /// A retreat's rise, as a share of its distance.
    pub const RETREAT_RISE: Range<f64> = 0.0..0.4;

    /// Limits on the lens after any move. Others distort or flatten.
    pub const FOV: Range<f64> = 35.0..70.0;
    /// Limits on the pitch after any move. Steeper views lose the sense of standing somewhere.
    pub const PITCH: Range<f64> = -42.0..15.0;
}

/// The search round an object. Yaw and elevation are the camera's, seen from the object, and yaw starts at its front.
pub mod orbit {
    use super::Range;

    /// A long lens, as in product photography.
    pub const FOV: f64 = 30.0;
    /// The share of the picture that the object spans.
    pub const FILL: f64 = 0.86;

    /// The steepest view that a user's angle gives.
    pub const MAX_GIVEN_ELEVATION: f64 = 89.999;

    /// The share of the budget that the first sweep round the object takes.
    pub const SWEEP_SHARE: f64 = 0.7;

    /// A lone shot of a known front scores no view whose prior is under this share of the best. Its sweep then has this
    /// many views for each of the budget, and an ask looks for enough of them this many times.
    pub const HOPELESS_PRIOR: f64 = 0.75;
    pub const SELECTIVE_SWEEP_SHARE: f64 = 1.7;
    pub const SELECTION_ROUNDS: usize = 12;

    /// The golden angle, which leaves no large gap after any number of steps.
    pub const YAW_STEP: f64 = 137.508;
    pub const SWEEP_YAW_JITTER: f64 = 4.0;
    /// Taken in turn. Most objects look best from a little above; flat ones need a steeper view.
    pub const SWEEP_ELEVATIONS: [f64; 8] = [16.0, 22.0, 12.0, 38.0, 18.0, 10.0, 26.0, 55.0];
    /// The file's own cameras take at most one view in this many of the budget.
    pub const AUTHORED_ONE_IN: usize = 8;
    /// Limits on the views that the file's own cameras suggest.
    pub const AUTHORED_ELEVATION: Range<f64> = 0.0..70.0;

    /// The best views that are then refined.
    pub const REFINED_VIEWS: usize = 3;
    /// A uniform draw to this power gives the rank of the one to refine.
    pub const RANK_EXPONENT: i32 = 2;
    pub const YAW_JITTER: f64 = 28.0;
    pub const ELEVATION_JITTER: f64 = 14.0;
    /// Limits on a refined view.
    pub const ELEVATION: Range<f64> = 6.0..70.0;
}

/// The factors of an object view's prior.
pub mod object_prior {
    use super::Ramp;

    /// Views from the horizon up to this elevation lose nothing.
    pub const FREE_ELEVATION: f64 = 22.0;
    /// Views of a flat object lose nothing up to this much higher.
    pub const FLAT_EXTRA_ELEVATION: f64 = 35.0;
    /// The loss for each degree of elevation outside that range.
    pub const ELEVATION_PENALTY: f64 = 0.012;
    /// The most degrees that count towards that loss.
    pub const MAX_PENALISED_ELEVATION: f64 = 50.0;

    /// Views within this yaw of the front lose nothing.
    pub const FREE_YAW: f64 = 35.0;
    /// Those of a long object lose nothing up to this much further round.
    pub const LONG_EXTRA_YAW: f64 = 17.0;
    /// How long an object is, by its length from front to back over its width.
    pub const ELONGATION: Ramp = Ramp { zero_at: 1.0, one_at: 2.2 };
    /// After this much more yaw, a view counts as wholly from the rear.
    pub const YAW_FALLOFF: f64 = 110.0;
    /// The loss of a view from the rear.
    pub const REAR_PENALTY: f64 = 0.15;
    /// The loss of a view from the rear where the front is known.
    pub const KNOWN_REAR_PENALTY: f64 = 0.9;
    /// That loss is whole after this much more yaw.
    pub const KNOWN_YAW_FALLOFF: f64 = 40.0;

    /// One plane may take this share of the object's picture at no loss.
    pub const FREE_PLANE_SHARE: f64 = 0.7;
    /// The loss for each unit of share beyond that.
    pub const PLANE_PENALTY: f64 = 0.5;
    /// The least coverage that this share is taken of.
    pub const MIN_COVERAGE: f64 = 0.01;

    /// Added to the coverage, since rays miss thin things.
    pub const COVERAGE_BIAS: f64 = 0.02;
    /// A silhouette loses nothing from this area, in squared radii of the object.
    pub const FULL_SILHOUETTE: f64 = 0.3;
    /// A smaller silhouette keeps its share of that area to this power.
    pub const SILHOUETTE_EXPONENT: f64 = 0.25;
    /// A view loses nothing if the object's box shows this share of the largest area that it can.
    pub const FULL_BOX_AREA: f64 = 0.75;
    /// A view of less of the box keeps its share of that to this power.
    pub const BOX_AREA_EXPONENT: f64 = 0.5;
}

/// Picking shots that differ from one another. Each ramp runs from unlike, at 0, to a near-duplicate, at 1.
pub mod selection {
    use super::Ramp;

    /// Views considered for each shot, from the top of the scores.
    pub const TOP_PER_SHOT: usize = 40;
    /// Views considered for each shot, evenly from all the scores.
    pub const SPREAD_PER_SHOT: usize = 80;

    /// For a world, by what two probes both see.
    pub const OVERLAP: Ramp = Ramp { zero_at: 0.2, one_at: 0.62 };
    /// For a world, by the cosine between embeddings, which also catches places that were built alike.
    pub const EMBEDDING_COSINE: Ramp = Ramp { zero_at: 0.9, one_at: 0.985 };
    /// For an object, by the same. It catches the sides that look alike.
    pub const OBJECT_EMBEDDING_COSINE: Ramp = Ramp { zero_at: 0.955, one_at: 0.975 };
    /// For an object, by the angle between the views.
    pub const VIEW_ANGLE: Ramp = Ramp { zero_at: 70.0, one_at: 28.0 };

    /// In the overlap, a point is hidden if it is this many times as far as what the other camera sees there. The grid
    /// is too coarse for less.
    pub const HIDDEN_DEPTH_RATIO: f64 = 1.6;
    /// A point that is seen from directions this far apart adds nothing to it.
    pub const MAX_OVERLAP_ANGLE: f64 = 120.0;
    /// The weight of the lesser of two views' overlaps against their mean. It lets a close-up differ from the wide view
    /// that holds it.
    pub const LESSER_OVERLAP_WEIGHT: f64 = 0.5;

    /// The share of its utility that a view loses just short of being a near-duplicate.
    pub const REDUNDANCY_PENALTY: f64 = 0.5;
    /// After the first pick, the gain of an overview until there is one. The scorer prefers detail; a set needs one.
    pub const OVERVIEW_GAIN: f64 = 1.25;
    /// Puts a view that is not valid after all others.
    pub const INVALID_PENALTY: f64 = 100.0;
}

/// Framing, and composing a view again for another aspect.
pub mod framing {
    /// A camera stays this far in front of the nearest point, in radii of the points.
    pub const MIN_CLEARANCE: f64 = 0.1;
    /// Centring ends after this many steps.
    pub const CENTRING_STEPS: usize = 10;
    /// Centring also ends once a step is under this share of half the picture.
    pub const CENTRING_TOLERANCE: f64 = 1e-3;

    /// The widest that a lens becomes.
    pub const MAX_FOV: f64 = 85.0;
    /// The lenses that are tried, from 0, which keeps the picture's height, to 1, which keeps its width.
    pub const ZOOMS: [f64; 4] = [0.0, 0.25, 0.5, 0.75];
    /// The zoom that is preferred.
    pub const NEUTRAL_ZOOM: f64 = 0.5;
    /// The loss for each unit of zoom away from it.
    pub const ZOOM_PENALTY: f64 = 0.1;
    /// The places that are tried within the old picture, from -1 to 1.
    pub const PANS: [f64; 5] = [-0.8, -0.4, 0.0, 0.4, 0.8];
    /// The scorer chose the middle of the picture, so leaving it has to pay.
    pub const PAN_PENALTY: f64 = 0.3;
    /// Moves along the view, as shares of its depth. Each is tried only if those before it gave no valid view.
    pub const DOLLIES: [f64; 4] = [0.0, 0.15, -0.15, 0.3];
}

/// One turn round an object.
pub mod turntable {
    /// The share of the picture that the object spans at its widest, if the camera has to step back.
    pub const FILL: f64 = 0.94;
    /// The first shot's own camera is kept if the object stays within this share of its picture.
    pub const MAX_KEPT_FILL: f64 = 0.97;
    /// The directions in which the object's profile is measured, and the points of the ring that each corner sweeps.
    pub const PROFILE_STEPS: usize = 48;
    pub const RING_STEPS: usize = 120;
    /// A camera looks along its up axis if the sine between them is under this.
    pub const MIN_UP_SINE: f64 = 1e-6;
}

/// A flight from shot to shot. A *depth* is the distance to what a shot shows, so none of this depends on units.
pub mod fly_through {
    use super::Range;

    /// Every order of the shots is tried, so only this many are.
    pub const MAX_SHOTS: usize = 8;
    /// How long it is unless it is told, in seconds.
    pub const USUAL_SECONDS: Range<f64> = 4.0..12.0;
    /// It goes up to this much faster than an easy pace, to fit in one more shot.
    pub const MAX_HURRY: f64 = 1.25;

    /// Which shots are visited. The first is worth one.
    pub mod tour {
        /// Each shot is worth this share of the one before it.
        pub const RANK_DECAY: f64 = 0.95;
        /// What a cut, a leg of nothing but poor views, and a second each cost.
        pub const CUT_COST: f64 = 0.6;
        pub const POOR_COST: f64 = 1.0;
        pub const SECOND_COST: f64 = 0.01;
        /// How long a shot is shown that has a cut on both sides.
        pub const DRIFT_SECONDS: f64 = 2.5;
    }

    /// The move between two shots.
    pub mod leg {
        /// The steps that its way is divided into.
        pub const STEPS: usize = 96;
        /// An easy pace, in depths and in degrees a second.
        pub const SPEED: f64 = 0.7;
        pub const TURN_RATE: f64 = 42.0;
        /// The shortest that it takes, and the longest that it may.
        pub const MIN_SECONDS: f64 = 1.5;
        pub const MAX_SECONDS: f64 = 8.0;
        /// How far it keeps from surfaces, in depths.
        pub const CLEARANCE: f64 = 0.04;
        /// The humps of the curves that are tried: as shares of a glide's length, and in radians of an orbit.
        pub const LIFTS: [f64; 3] = [0.0, 0.2, 0.45];
        /// An orbit swings up until it looks down by this many degrees.
        pub const MAX_PITCH: f64 = 70.0;

        /// The views that it is judged by.
        pub const PROBES: usize = 10;
        /// A view is poor if it has under these shares of the shots' depth or coverage, or one plane takes this share.
        pub const MIN_DEPTH: f64 = 0.3;
        pub const MIN_COVERAGE: f64 = 0.5;
        pub const MAX_PLANE: f64 = 0.85;
        /// With more poor views than the first share, routes are tried too. With more than the second, it is no way.
        pub const GOOD_POOR_SHARE: f64 = 0.15;
        pub const MAX_POOR_SHARE: f64 = 0.5;
        /// A way of nothing but poor views is as bad as one that is this much longer.
        pub const POOR_SECONDS: f64 = 12.0;

        /// The routes that are tried, and how far they may stray, as a share of the distance between the shots.
        pub const ROUTES: u64 = 3;
        pub const ROUTE_REACH: f64 = 0.8;
        /// A camera that looks where it goes takes its bearing over this share of the route, both ahead and behind.
        pub const LOOKAHEAD: f64 = 0.25;

        /// A drift's speed in depths a second, and its greatest length in depths.
        pub const DRIFT_SPEED: f64 = 0.08;
        pub const MAX_DRIFT: f64 = 0.45;
        /// The shares of that length that are tried.
        pub const DRIFT_SHARES: [f64; 3] = [1.0, 0.5, 0.2];
        /// How far it moves in for each step to the side.
        pub const DRIFT_PUSH: f64 = 0.4;
    }

    /// A way round what is between two shots.
    pub mod route {
        /// A camera has room if this many rays from it are free for this many clearances.
        pub const ROOM_RAYS: usize = 26;
        pub const ROOM_CLEARANCES: f64 = 1.6;
        /// How often the clearance is halved to suit a camera that has less.
        pub const CLEARANCE_HALVINGS: i32 = 8;
        /// A route keeps this many clearances from surfaces if it can, and one over this at a corner.
        pub const ROOMY_CLEARANCES: f64 = 2.0;
        /// How far it may stray upward, as a share of how far sideways.
        pub const VERTICAL_REACH: f64 = 0.1;
        /// The longest step of a tree, as a share of the radius of the box that it grows in.
        pub const STEP: f64 = 0.25;
        /// The steps that are tried before there is taken to be no way.
        pub const TRIES: usize = 3000;
        pub const SHORTCUTS: usize = 40;
        /// How often corners are cut, and the shares of their sides that are tried.
        pub const ROUNDINGS: usize = 5;
        pub const CORNER_CUTS: [f64; 3] = [0.25, 0.12, 0.05];
    }
}
