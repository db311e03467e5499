//! The pass: a sorted, merged and immutable list of commands for many views, modelled on Filament's RenderPass.
//!
//! A [`PassBuilder`] culls and fills, a [`Pass`] is the result, and the executor turns a range of it into Vulkan calls.
//! Building touches no GPU object.

mod arena;
mod builder;
mod depth_rasterizer;
mod draw_buffers;
mod executor;
mod frustum_culling;
mod key;
mod occlusion_culling;
mod sort;
mod stages;

use ash::vk;
use belvedere_scene::Scene;

use crate::View;

pub use arena::PassArena;
pub use builder::PassBuilder;

pub(crate) use draw_buffers::DrawBuffers;
pub use executor::DrawStats;
pub(crate) use executor::Target;
pub use key::{Key, Phase, Stage};

pub use crate::view::cut::Cut;

/// A draw of one cluster for `count` placements, or a custom command.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Command {
    /// Its place in the order.
    pub key: Key,
    /// The cluster to draw, or the index of the custom command.
    pub item: u32,
    /// The first of its [`Pass::placements`]. Until the commands are merged, its instance.
    pub first: u32,
    /// How many placements it has.
    pub count: u32,
    /// The view of its first placement.
    pub view: u16,
    /// Its instances are mirrored, so their front faces run clockwise.
    pub mirrored: bool,
}

// Sorting moves whole commands, so their size is the pass's speed.
const _: () = assert!(size_of::<Command>() == 24);

impl Command {
    const SENTINEL: Self = Self { key: Key::SENTINEL, item: 0, first: 0, count: 0, view: 0, mirrored: false };
}

/// One instance in one view.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "both are indices")]
pub struct Placement {
    pub instance: u32,
    pub view: u32,
}

/// The application's own Vulkan commands, recorded inside the pass.
#[derive(Clone, Copy)]
pub struct CustomCommand<'a> {
    /// From 0 to 3.
    pub channel: u8,
    /// The stage that it belongs to.
    pub stage: Stage,
    /// [`Phase::Prolog`] or [`Phase::Epilog`]: before or after that stage's draws.
    pub phase: Phase,
    /// Among commands with the same channel, stage and phase, lower comes first.
    pub order: u32,
    /// Called while rendering is active. It may bind anything: the executor binds its own state again.
    pub record: &'a (dyn Fn(vk::CommandBuffer) + Sync),
}

/// A built pass. It borrows its arena, so nothing can change it.
pub struct Pass<'a> {
    commands: &'a [Command],
    placements: &'a [Placement],
    views: &'a [View],
    custom: &'a [CustomCommand<'a>],
}

impl Pass<'_> {
    /// The commands in the order of execution.
    pub fn commands(&self) -> &[Command] {
        self.commands
    }

    /// What the draws place, in the order of drawing.
    pub fn placements(&self) -> &[Placement] {
        self.placements
    }

    /// How many triangles, lines and points it draws of `scene`.
    pub fn primitives(&self, scene: &Scene) -> usize {
        let count = |command: &Command| {
            let cluster = &scene.geometry().clusters[command.item as usize];
            let corners = scene.geometry().meshes[cluster.mesh as usize].topology.corners();
            cluster.index_count as usize / corners * command.count as usize
        };
        self.commands.iter().filter(|command| command.key.is_draw()).map(count).sum()
    }

    /// How many draw calls it makes.
    pub fn draw_count(&self) -> usize {
        self.commands.len() - self.custom.len()
    }
}
