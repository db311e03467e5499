//! Occlusion culling: finds on the host which of a pass's triangles can show, so that a software device draws no
//! others.
//!
//! lavapipe sets up triangles on one thread, and runs the fragment shader on 16 pixels for each that touches any. In a
//! tile, most are hidden or fall between the samples, and a depth-only loop finds that out many times as fast.

use std::ops::Range;

use belvedere_scene::{Cluster, Scene, Topology};
use belvedere_shaders::constants::{FEATURE_ALPHA_BLEND, FEATURE_CUTOUT, FEATURE_DOUBLE_SIDED};
use glam::{BVec3, DMat4, DVec3, Mat4, Vec3};
use rayon::prelude::*;

use super::depth_rasterizer::{DepthRasterizer, Sides};
use super::{Pass, Stage};
use crate::Variants;

/// What is left of one instance in one view, for a run of commands with one state.
pub struct VisibleDraw {
    /// The first command of that run. Draws are made in its order.
    run: u32,
    /// One of the commands, for its state.
    pub command: u32,
    pub placement: u32,
    /// Among the visible indices. Lines and points are never culled, and keep their cluster's.
    pub indices: Option<Range<u32>>,
}

/// A pass's draws, with their own indices.
#[derive(Default)]
pub struct VisibleDraws {
    pub draws: Vec<VisibleDraw>,
    pub indices: Vec<u32>,
}

impl Pass<'_> {
    /// For a target of `size`. The pass has no custom commands, which might change the depth.
    pub(crate) fn cull_occluded(&self, scene: &Scene, variants: &Variants, size: [u32; 2]) -> VisibleDraws {
        let _span = tracing::info_span!("occlusion culling").entered();
        let mut by_view: Vec<Vec<VisibleDraw>> = self.views.iter().map(|_| Vec::new()).collect();
        let mut run = 0;
        for (index, command) in (0..).zip(self.commands) {
            run = if command.key.same_state(self.commands[run as usize].key) { run } else { index };
            for placement in command.first..command.first + command.count {
                let draw = VisibleDraw { run, command: index, placement, indices: None };
                by_view[self.placements[placement as usize].view as usize].push(draw);
            }
        }
        let cull_occluded =
            |rasterizer: &mut DepthRasterizer, draws| self.cull_view(scene, variants, size, rasterizer, draws);
        let views: Vec<VisibleDraws> =
            by_view.into_par_iter().with_max_len(1).map_init(|| DepthRasterizer::new(size), cull_occluded).collect();

        let mut all = VisibleDraws::default();
        for view in views {
            let moved = |Range { start, end }| start + all.indices.len() as u32..end + all.indices.len() as u32;
            let draws = view.draws.into_iter();
            all.draws.extend(draws.map(|draw| VisibleDraw { indices: draw.indices.map(moved), ..draw }));
            all.indices.extend(view.indices);
        }
        all.draws.sort_by_key(|draw| draw.run);
        all
    }

    fn cull_view(
        &self,
        scene: &Scene,
        variants: &Variants,
        size: [u32; 2],
        rasterizer: &mut DepthRasterizer,
        draws: Vec<VisibleDraw>,
    ) -> VisibleDraws {
        let geometry = scene.geometry();
        let half = DVec3::new(size[0].into(), size[1].into(), 2.0) * 0.5;
        let pixel_from_clip = DMat4::from_translation((half - 0.5).with_z(0.0)) * DMat4::from_scale(half);
        let prepare = |draw: VisibleDraw| {
            let command = &self.commands[draw.command as usize];
            let placement = self.placements[draw.placement as usize];
            let view = &self.views[placement.view as usize];
            let cluster = &geometry.clusters[command.item as usize];
            let relative = view.relative_from(&scene.instances().transforms()[placement.instance as usize]);
            let project = (pixel_from_clip * view.clip_from_relative * relative).as_mat4();
            let variant = variants.of(cluster.mesh);
            let is_occluder =
                command.key.stage() != Stage::Blended && variant.features & (FEATURE_ALPHA_BLEND | FEATURE_CUTOUT) == 0;
            let sides = match (variant.features & FEATURE_DOUBLE_SIDED != 0, command.mirrored) {
                _ if variant.topology != Topology::Triangles => None,
                (true, _) => Some(Sides::Both),
                (false, false) => Some(Sides::Front),
                (false, true) => Some(Sides::Back),
            };
            PlacedCluster { draw, cluster, project, sides, is_occluder }
        };
        let mut clusters: Vec<PlacedCluster> = draws.into_iter().map(prepare).collect();
        // What hides goes first, from near to far.
        clusters.sort_by_cached_key(|placed| {
            (!placed.is_occluder, (placed.project * placed.cluster.center.extend(1.0)).w.max(0.0).to_bits())
        });
        rasterizer.clear();
        let mut kept = Vec::new();
        clusters.retain_mut(|placed| placed.cull_occluded(scene, rasterizer, &mut kept));

        // The clusters of one instance become one draw, except where they blend and must keep their order.
        let instance = |draw: &VisibleDraw| self.placements[draw.placement as usize].instance;
        let is_blended = |draw: &VisibleDraw| self.commands[draw.command as usize].key.stage() == Stage::Blended;
        let mut draws: Vec<VisibleDraw> = clusters.into_iter().map(|placed| placed.draw).collect();
        draws
            .sort_unstable_by_key(|draw| (draw.run, if is_blended(draw) { 0 } else { instance(draw) }, draw.placement));
        let mut visible = VisibleDraws::default();
        for draw in draws {
            let Some(Range { start: from, end: to }) = draw.indices else {
                visible.draws.push(draw);
                continue;
            };
            let start = visible.indices.len() as u32;
            let end = start + to - from;
            visible.indices.extend(&kept[from as usize..to as usize]);
            let alike =
                visible.draws.last_mut().filter(|last| (last.run, instance(last)) == (draw.run, instance(&draw)));
            match alike.and_then(|last| last.indices.as_mut()) {
                Some(indices) => indices.end = end,
                None => visible.draws.push(VisibleDraw { indices: Some(start..end), ..draw }),
            }
        }
        visible
    }
}

/// One cluster of one instance in one view.
struct PlacedCluster<'a> {
    draw: VisibleDraw,
    cluster: &'a Cluster,
    /// From its mesh's space to a [`super::depth_rasterizer::Corner`].
    project: Mat4,
    /// Lines and points have none, and are all kept.
    sides: Option<Sides>,
    is_occluder: bool,
}

impl PlacedCluster<'_> {
    /// Appends the indices of what can show to `kept`, and says whether there were any.
    fn cull_occluded(&mut self, scene: &Scene, rasterizer: &mut DepthRasterizer, kept: &mut Vec<u32>) -> bool {
        let geometry = scene.geometry();
        let Cluster { center, half_size, first_index, index_count, .. } = *self.cluster;
        let indices = &geometry.indices[first_index as usize..][..index_count as usize];
        let start = kept.len() as u32;
        let project = |point: Vec3| self.project * point.extend(1.0);
        let corner =
            |i: usize| center + Vec3::select(BVec3::new(i & 1 > 0, i & 2 > 0, i & 4 > 0), half_size, -half_size);
        match self.sides {
            None => return true,
            Some(sides) if rasterizer.may_show(&std::array::from_fn(|i| project(corner(i)))) => {
                for triangle in indices.as_chunks::<3>().0 {
                    let corners = triangle.map(|index| project(geometry.positions[index as usize]));
                    if rasterizer.draw(corners, sides, self.is_occluder) {
                        kept.extend_from_slice(triangle);
                    }
                }
            }
            Some(_) => {}
        }
        self.draw.indices = Some(start..kept.len() as u32);
        kept.len() as u32 > start
    }
}
