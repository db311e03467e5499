//! The memory that passes are built in.

use bumpalo::Bump;

use super::{Command, Placement};

/// Holds one pass at a time, and keeps its memory for the next.
pub struct PassArena {
    commands: Bump,
    /// The prefix sums that give each job its range of commands.
    pub(super) offsets: Vec<usize>,
    placements: Vec<Placement>,
    /// For sorting.
    scratch: Vec<Command>,
    overflowed: bool,
}

/// What one pass borrows from its arena.
pub(super) struct Allocation<'a> {
    /// All sentinels at first.
    pub commands: &'a mut [Command],
    pub offsets: &'a [usize],
    pub scratch: &'a mut Vec<Command>,
    pub placements: &'a mut Vec<Placement>,
}

impl PassArena {
    /// An arena with room for `commands` commands. A larger pass makes it grow.
    pub fn with_capacity(commands: usize) -> Self {
        let commands = Bump::with_capacity(commands * size_of::<Command>());
        Self { commands, offsets: Vec::new(), placements: Vec::new(), scratch: Vec::new(), overflowed: false }
    }

    /// Makes the one allocation of a pass of `count` commands.
    pub(super) fn allocate(&mut self, count: usize) -> Allocation<'_> {
        self.commands.reset();
        let room = self.commands.chunk_capacity() / size_of::<Command>();
        if count > room && !std::mem::replace(&mut self.overflowed, true) {
            tracing::info!(
                "a pass of {count} commands outgrew its arena of {room}; PassArena::with_capacity sets that"
            );
        }
        Allocation {
            commands: self.commands.alloc_slice_fill_copy(count, Command::SENTINEL),
            offsets: &self.offsets,
            scratch: &mut self.scratch,
            placements: &mut self.placements,
        }
    }
}

impl Default for PassArena {
    fn default() -> Self {
        Self::with_capacity(1 << 16)
    }
}
