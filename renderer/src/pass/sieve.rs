//! Finds on the host which of a pass's triangles can show, so that a software device draws no others.
//!
//! lavapipe sets up triangles on one thread, and runs the fragment shader on 16 pixels for each that touches any. In a
//! tile, most are hidden or fall between the samples, and a depth-only loop finds that out many times as fast.

use std::ops::Range;

use belvedere_scene::{Cluster, Scene, Topology};
use belvedere_shaders::constants::{FEATURE_BLEND, FEATURE_CUTOUT, FEATURE_DOUBLE_SIDED};
use glam::{BVec3, DMat4, DVec3, Mat4, Vec3};
use rayon::prelude::*;

use super::depth_test::{DepthTest, Sides};
use super::{Pass, Stage};
use crate::Variants;

/// What is left of one instance in one view, for a run of commands with one state.
pub struct Remnant {
    /// The first command of that run. Remnants are drawn in its order.
    run: u32,
    /// One of the commands, for its state.
    pub command: u32,
    pub placement: u32,
    /// Among the sifted indices. Lines and points are not sifted, and keep their cluster's.
    pub indices: Option<Range<u32>>,
}

/// A pass's draws, with their own indices.
#[derive(Default)]
pub struct Sifted {
    pub remnants: Vec<Remnant>,
    pub indices: Vec<u32>,
}

impl Pass<'_> {
    /// For a target of `size`. The pass has no custom commands, which might change the depth.
    pub(crate) fn sift(&self, scene: &Scene, variants: &Variants, size: [u32; 2]) -> Sifted {
        let _span = tracing::info_span!("sift triangles").entered();
        let mut by_view: Vec<Vec<Remnant>> = self.views.iter().map(|_| Vec::new()).collect();
        let mut run = 0;
        for (index, command) in (0..).zip(self.commands) {
            run = if command.key.same_state(self.commands[run as usize].key) { run } else { index };
            for placement in command.first..command.first + command.count {
                let remnant = Remnant { run, command: index, placement, indices: None };
                by_view[self.placements[placement as usize].view as usize].push(remnant);
            }
        }
        let sift = |test: &mut DepthTest, remnants| self.sift_view(scene, variants, size, test, remnants);
        let views: Vec<Sifted> =
            by_view.into_par_iter().with_max_len(1).map_init(|| DepthTest::new(size), sift).collect();

        let mut all = Sifted::default();
        for view in views {
            let moved = |Range { start, end }| start + all.indices.len() as u32..end + all.indices.len() as u32;
            let remnants = view.remnants.into_iter();
            all.remnants.extend(remnants.map(|remnant| Remnant { indices: remnant.indices.map(moved), ..remnant }));
            all.indices.extend(view.indices);
        }
        all.remnants.sort_by_key(|remnant| remnant.run);
        all
    }

    fn sift_view(
        &self,
        scene: &Scene,
        variants: &Variants,
        size: [u32; 2],
        test: &mut DepthTest,
        remnants: Vec<Remnant>,
    ) -> Sifted {
        let geometry = scene.geometry();
        let half = DVec3::new(size[0].into(), size[1].into(), 2.0) * 0.5;
        let pixel_from_clip = DMat4::from_translation((half - 0.5).with_z(0.0)) * DMat4::from_scale(half);
        let prepare = |remnant: Remnant| {
            let command = &self.commands[remnant.command as usize];
            let placement = self.placements[remnant.placement as usize];
            let view = &self.views[placement.view as usize];
            let cluster = &geometry.clusters[command.item as usize];
            let relative = view.relative_from(&scene.instances().transforms()[placement.instance as usize]);
            let project = (pixel_from_clip * view.clip_from_relative * relative).as_mat4();
            let variant = variants.of(cluster.mesh).0;
            let hides =
                command.key.stage() != Stage::Blended && variant.features & (FEATURE_BLEND | FEATURE_CUTOUT) == 0;
            let sides = match (variant.features & FEATURE_DOUBLE_SIDED != 0, command.mirrored) {
                _ if variant.topology != Topology::Triangles => None,
                (true, _) => Some(Sides::Both),
                (false, false) => Some(Sides::Front),
                (false, true) => Some(Sides::Back),
            };
            Piece { remnant, cluster, project, sides, hides }
        };
        let mut pieces: Vec<Piece> = remnants.into_iter().map(prepare).collect();
        // What hides goes first, from near to far.
        pieces.sort_by_cached_key(|piece| {
            (!piece.hides, (piece.project * piece.cluster.center.extend(1.0)).w.max(0.0).to_bits())
        });
        test.clear();
        let mut kept = Vec::new();
        pieces.retain_mut(|piece| piece.sift(scene, test, &mut kept));

        // The clusters of one instance become one draw, except where they blend and must keep their order.
        let instance = |remnant: &Remnant| self.placements[remnant.placement as usize].instance;
        let is_blended = |remnant: &Remnant| self.commands[remnant.command as usize].key.stage() == Stage::Blended;
        let mut remnants: Vec<Remnant> = pieces.into_iter().map(|piece| piece.remnant).collect();
        remnants.sort_unstable_by_key(|r| (r.run, if is_blended(r) { 0 } else { instance(r) }, r.placement));
        let mut sifted = Sifted::default();
        for remnant in remnants {
            let Some(Range { start: from, end: to }) = remnant.indices else {
                sifted.remnants.push(remnant);
                continue;
            };
            let (start, end) = (sifted.indices.len() as u32, sifted.indices.len() as u32 + to - from);
            sifted.indices.extend(&kept[from as usize..to as usize]);
            let alike = sifted
                .remnants
                .last_mut()
                .filter(|last| (last.run, instance(last)) == (remnant.run, instance(&remnant)));
            match alike.and_then(|last| last.indices.as_mut()) {
                Some(indices) => indices.end = end,
                None => sifted.remnants.push(Remnant { indices: Some(start..end), ..remnant }),
            }
        }
        sifted
    }
}

/// One cluster of one instance in one view.
struct Piece<'a> {
    remnant: Remnant,
    cluster: &'a Cluster,
    /// From its mesh's space to a [`super::depth_test::Corner`].
    project: Mat4,
    /// Lines and points have none, and are all kept.
    sides: Option<Sides>,
    hides: bool,
}

impl Piece<'_> {
    /// Appends the indices of what can show to `kept`, and says whether there were any.
    fn sift(&mut self, scene: &Scene, test: &mut DepthTest, kept: &mut Vec<u32>) -> bool {
        let geometry = scene.geometry();
        let Cluster { center, half_size, first_index, index_count, .. } = *self.cluster;
        let indices = &geometry.indices[first_index as usize..][..index_count as usize];
        let start = kept.len() as u32;
        let project = |point: Vec3| self.project * point.extend(1.0);
        let corner =
            |i: usize| center + Vec3::select(BVec3::new(i & 1 > 0, i & 2 > 0, i & 4 > 0), half_size, -half_size);
        match self.sides {
            None => return true,
            Some(sides) if test.may_show(&std::array::from_fn(|i| project(corner(i)))) => {
                for triangle in indices.as_chunks::<3>().0 {
                    let corners = triangle.map(|index| project(geometry.positions[index as usize]));
                    if test.draw(corners, sides, self.hides) {
                        kept.extend_from_slice(triangle);
                    }
                }
            }
            Some(_) => {}
        }
        self.remnant.indices = Some(start..kept.len() as u32);
        kept.len() as u32 > start
    }
}
