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

impl PassArena {
    /// An arena with room for `commands` commands. A larger pass makes it grow.
    pub fn with_capacity(commands: usize) -> Self {
        let commands = Bump::with_capacity(commands * size_of::<Command>());
        Self { commands, offsets: Vec::new(), placements: Vec::new(), scratch: Vec::new(), overflowed: false }
    }

    /// The pass's one allocation, filled with sentinels, and the arena's other parts.
    pub(super) fn allocate(
        &mut self,
        count: usize,
    ) -> (&mut [Command], &[usize], &mut Vec<Command>, &mut Vec<Placement>) {
        self.commands.reset();
        let room = self.commands.chunk_capacity() / size_of::<Command>();
        if count > room && !std::mem::replace(&mut self.overflowed, true) {
            tracing::info!(
                "a pass of {count} commands outgrew its arena of {room}; PassArena::with_capacity sets that"
            );
        }
        (
            self.commands.alloc_slice_fill_copy(count, Command::SENTINEL),
            &self.offsets,
            &mut self.scratch,
            &mut self.placements,
        )
    }
}

impl Default for PassArena {
    fn default() -> Self {
        Self::with_capacity(1 << 16)
    }
}
