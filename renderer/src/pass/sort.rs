//! A radix sort of commands by key, from the lowest digit up. Few of a key's bits differ within one pass, and digits
//! are placed only where they do.

use std::sync::atomic::{AtomicPtr, Ordering};

use rayon::prelude::*;

use super::Command;

const DIGIT_BITS: u32 = 11;
/// The work is bound by memory, so more threads than this gain little.
const MAX_PARTS: usize = 4;
/// Fewer commands than this are not worth another thread.
const MIN_PART_LEN: usize = 16_384;

/// Equal keys keep their order. `scratch` grows to the size of `commands`.
pub fn sort(commands: &mut [Command], scratch: &mut Vec<Command>) {
    let Some(first) = commands.first().copied() else { return };
    let differences = commands.par_iter().with_min_len(MIN_PART_LEN).map(|command| command.key.0 ^ first.key.0);
    let mut differing = differences.reduce(|| 0, |a, b| a | b);
    scratch.resize(scratch.len().max(commands.len()), first);
    let length = commands.len();
    let mut is_in_scratch = false;
    let (mut from, mut to) = (commands, &mut scratch[..length]);
    while differing != 0 {
        let shift = differing.trailing_zeros();
        differing &= !(((1 << DIGIT_BITS) - 1) << shift);
        distribute(from, to, shift);
        std::mem::swap(&mut from, &mut to);
        is_in_scratch = !is_in_scratch;
    }
    if is_in_scratch {
        to.copy_from_slice(from);
    }
}

/// Copies `from` into `to` in the order of the digit at `shift`.
fn distribute(from: &[Command], to: &mut [Command], shift: u32) {
    assert_eq!(from.len(), to.len());
    let digit = |command: &Command| (command.key.0 >> shift) as usize % (1 << DIGIT_BITS);
    let part = from.len().div_ceil(rayon::current_num_threads().min(MAX_PARTS)).max(MIN_PART_LEN);
    let mut places = [[0_u32; 1 << DIGIT_BITS]; MAX_PARTS];
    let places = &mut places[..from.len().div_ceil(part)];
    from.par_chunks(part).zip(&mut *places).for_each(|(commands, counts)| {
        commands.iter().for_each(|command| counts[digit(command)] += 1);
    });
    let mut start = 0;
    for digit in 0..1 << DIGIT_BITS {
        places.iter_mut().for_each(|places| start += std::mem::replace(&mut places[digit], start));
    }
    let to = AtomicPtr::new(to.as_mut_ptr());
    from.par_chunks(part).zip(places).for_each(|(commands, places)| {
        let to = to.load(Ordering::Relaxed);
        for command in commands {
            let place = &mut places[digit(command)];
            // SAFETY: the prefix sum gave each part and digit a range of `to` of its own, as long as its count.
            unsafe { to.add(*place as usize).write(*command) };
            *place += 1;
        }
    });
}

#[cfg(test)]
mod tests {
    use super::super::Key;
    use super::*;

    #[test]
    fn it_agrees_with_a_stable_comparison_sort() {
        for mask in [0, 0xff, 0xf00f_0000_0000, 1 << 63 | 0x3f_ffff, u64::MAX] {
            let command = |item: u32| Command {
                key: Key(u64::from(item).wrapping_mul(0x9e37_79b9_7f4a_7c15) & mask),
                item,
                ..Command::SENTINEL
            };
            let mut commands: Vec<Command> = (0..50_000).map(command).collect();
            let mut expected = commands.clone();
            expected.sort_by_key(|command| command.key);
            sort(&mut commands, &mut Vec::new());
            assert!(commands == expected, "{mask:x}");
        }
    }
}
