//! Builds a pass: count, prefix sum, one allocation, parallel fill, sort, trim, merge, trim.

use belvedere_scene::{Scene, Topology, visibility};
use rayon::prelude::*;

use super::arena::Allocation;
use super::frustum_culling::Frustum;
use super::sort::sort;
use super::{Command, CustomCommand, Key, Pass, PassArena, Placement, Stage};
use crate::view::cut::{Containment, Cut};
use crate::{Variants, View};

/// A job is one view and this many instances: enough to outweigh scheduling, few enough to share out a single view.
const INSTANCES_PER_JOB: usize = 512;

/// Says what a pass draws.
#[derive(Clone, Copy)]
pub struct PassBuilder<'a> {
    scene: &'a Scene,
    variants: &'a Variants,
    views: &'a [View],
    custom: &'a [CustomCommand<'a>],
    stages: &'a [Stage],
    mask: u8,
    instancing: bool,
    triangles: bool,
    refraction: bool,
}

impl<'a> PassBuilder<'a> {
    /// A colour pass over all that cameras see, with view `i` drawn into layer `i`.
    pub fn new(scene: &'a Scene, variants: &'a Variants, views: &'a [View]) -> Self {
        assert!(views.len() <= 1 << 16, "a command numbers its view in 16 bits");
        let stages = &[Stage::Opaque, Stage::Blended];
        Self {
            scene,
            variants,
            views,
            custom: &[],
            stages,
            mask: visibility::CAMERA,
            instancing: true,
            triangles: true,
            refraction: false,
        }
    }

    /// The stages that get draws: [`Stage::Depth`] alone for a shadow map, or all three for a depth prepass.
    pub fn stages(self, stages: &'a [Stage]) -> Self {
        Self { stages, ..self }
    }

    /// Draws only the instances whose visibility mask shares a bit with `mask`.
    pub fn visibility(self, mask: u8) -> Self {
        Self { mask, ..self }
    }

    /// Adds the application's commands.
    pub fn custom(self, custom: &'a [CustomCommand<'a>]) -> Self {
        Self { custom, ..self }
    }

    /// Whether runs of one cluster become instanced draws. They do by default.
    pub fn instancing(self, instancing: bool) -> Self {
        Self { instancing, ..self }
    }

    /// Whether triangles are drawn, or only lines and points. They are by default.
    pub fn triangles(self, triangles: bool) -> Self {
        Self { triangles, ..self }
    }

    /// Whether glass that refracts is drawn as an opaque surface, as it is in a final picture.
    pub(crate) fn refraction(self, refraction: bool) -> Self {
        Self { refraction, ..self }
    }

    /// Builds the pass in `arena`. Once that has held a pass as large, this allocates nothing.
    pub fn build(self, arena: &'a mut PassArena) -> Pass<'a> {
        let _span = tracing::info_span!("build pass").entered();
        // Culling runs twice, to count and to fill. That is cheaper than storing its result for every pair of view
        // and cluster.
        arena.offsets.clear();
        arena.offsets.resize(self.views.len() * self.jobs_per_view() + 1, 0);
        arena.offsets[1..].par_iter_mut().enumerate().for_each(|(job, count)| self.generate(job, |_| *count += 1));
        let mut draws = 0;
        for offset in &mut arena.offsets {
            draws += *offset;
            *offset = draws;
        }

        let Allocation { commands, offsets, scratch, placements } = arena.allocate(draws + self.custom.len() + 1);
        self.fill(0, offsets, &mut commands[..draws]);
        for (item, (command, custom)) in (0..).zip(commands[draws..].iter_mut().zip(self.custom)) {
            let key = Key::custom(custom.channel, custom.stage, custom.phase, custom.order);
            *command = Command { key, item, ..Command::SENTINEL };
        }

        // Ties stay in the order of view and instance, so a tile is drawn in the same order whatever batch it is in.
        // The sentinel is last already, and would make every bit of the keys differ.
        sort(&mut commands[..draws + self.custom.len()], scratch);
        let sorted = length(commands);
        let merged = self.merge(&mut commands[..sorted], placements);
        commands[merged] = Command::SENTINEL;
        Pass { commands: &commands[..merged], placements, views: self.views, custom: self.custom }
    }

    fn jobs_per_view(&self) -> usize {
        self.scene.instances().len().div_ceil(INSTANCES_PER_JOB)
    }

    /// Gives each job its own range of `commands`. `offsets` starts at `first_job` and ends after the last.
    fn fill(&self, first_job: usize, offsets: &[usize], commands: &mut [Command]) {
        match offsets.len() - 1 {
            _ if commands.is_empty() => {}
            1 => {
                let mut slots = commands.iter_mut();
                self.generate(first_job, |command| *slots.next().expect("both walks find the same commands") = command);
            }
            jobs => {
                let half = jobs / 2;
                let (low, high) = commands.split_at_mut(offsets[half] - offsets[0]);
                rayon::join(
                    || self.fill(first_job, &offsets[..=half], low),
                    || self.fill(first_job + half, &offsets[half..], high),
                );
            }
        }
    }

    /// Emits one job's commands: one for each stage of each visible cluster.
    fn generate(&self, job: usize, mut emit: impl FnMut(Command)) {
        let view = job / self.jobs_per_view();
        let start = job % self.jobs_per_view() * INSTANCES_PER_JOB;
        let geometry = self.scene.geometry();
        let instances = self.scene.instances();
        let frustum = Frustum::new(&self.views[view]);
        for instance in start..instances.len().min(start + INSTANCES_PER_JOB) {
            if instances.masks()[instance] & self.mask == 0 || !frustum.may_see(self.scene.instance_bounds()[instance])
            {
                continue;
            }
            let mesh_index = instances.meshes()[instance];
            let transform = &instances.transforms()[instance];
            let mesh = &geometry.meshes[mesh_index as usize];
            let variant = self.variants.of(mesh_index);
            let number = self.variants.number_of(mesh_index);
            let Some(root) = mesh.root_cluster.filter(|_| self.triangles || mesh.topology != Topology::Triangles)
            else {
                continue;
            };
            let cut = &self.views[view].cut;
            let material = &self.scene.materials()[mesh.material as usize];
            let containment = match cut {
                Cut::Whole => Containment::Inside,
                Cut::Near(_) if Cut::is_always_near(instances.masks()[instance], material) => Containment::Inside,
                Cut::Far(_) if Cut::is_always_near(instances.masks()[instance], material) => Containment::Outside,
                _ => cut.containment(self.scene.instance_bounds()[instance]),
            };
            if containment == Containment::Outside {
                continue;
            }
            let channel = instances.channels()[instance];
            let mirrored = transform.matrix3.determinant() < 0.0;
            let state = Key::state(number, mirrored, mesh.material);
            let mut draw = |cluster, depth| {
                for &stage in self.stages.iter().filter(|&&stage| variant.is_in(stage, self.refraction)) {
                    let key = match stage {
                        Stage::Blended => Key::blended(channel, cluster, depth),
                        _ => Key::solid(channel, stage, state, cluster, depth),
                    };
                    emit(Command { key, item: cluster, first: instance as u32, count: 1, view: view as u16, mirrored });
                }
            };
            // Most instances of a large scene are one cluster, whose box has just been tested.
            match geometry.clusters[root as usize].child_count {
                _ if containment == Containment::Partial => {
                    frustum.in_mesh(transform).select_cut(&geometry.clusters, root, (cut, transform), &mut draw)
                }
                0 => draw(root, frustum.depth(self.scene.instance_bounds()[instance].center())),
                _ => frustum.in_mesh(transform).select(&geometry.clusters, root, &mut draw),
            }
        }
    }

    /// Lists every draw's placement, and folds each run of one cluster into its first command. Instances of a draw
    /// are rasterised in order, so this also holds for blended ones. Returns how many commands remain.
    fn merge(&self, commands: &mut [Command], placements: &mut Vec<Placement>) -> usize {
        placements.clear();
        let mut kept = 0;
        for index in 0..commands.len() {
            let mut command = commands[index];
            if command.key.is_draw() {
                placements.push(Placement { instance: command.first, view: command.view.into() });
                command.first = placements.len() as u32 - 1;
                if let Some(run) = commands[..kept].last_mut()
                    && self.instancing
                    && run.key.same_section(command.key)
                    && (run.item, run.mirrored) == (command.item, command.mirrored)
                {
                    run.count += 1;
                    continue;
                }
            }
            commands[kept] = command;
            kept += 1;
        }
        kept
    }
}

/// How many sorted commands come before the first sentinel.
fn length(commands: &[Command]) -> usize {
    commands.partition_point(|command| command.key != Key::SENTINEL)
}
