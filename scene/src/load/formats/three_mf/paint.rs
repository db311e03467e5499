//! A face that a slicer's user has painted with several filaments.
//!
//! Its attribute is a tree, in hexadecimal digits from the last to the first. A digit's low two bits count the sides that
//! are halved. If any are, its high bits say which corner comes first, and the pieces follow from the last to the first.
//! If none is, they give the filament, where 3 means that further digits add to it.

use glam::DVec3;

/// Pieces of a tree that is deeper than this would be far smaller than any nozzle.
const MAX_DEPTH: usize = 40;

/// Calls `piece` with each piece of a `triangle` and its filament, which is 0 where it is not painted.
pub fn split(triangle: [DVec3; 3], attribute: &str, piece: &mut impl FnMut([DVec3; 3], usize)) {
    let mut digits = attribute.chars().rev().filter_map(|digit| digit.to_digit(16)).map(|digit| digit as usize);
    descend(triangle, &mut digits, 0, piece);
}

fn descend(
    mut triangle: [DVec3; 3],
    digits: &mut impl Iterator<Item = usize>,
    depth: usize,
    piece: &mut impl FnMut([DVec3; 3], usize),
) {
    let digit = digits.next().filter(|_| depth < MAX_DEPTH).unwrap_or(0);
    let halved_sides = digit & 3;
    if halved_sides == 0 {
        return piece(triangle, filament(digit >> 2, digits));
    }
    triangle.rotate_left((digit >> 2) % 3);
    let [a, b, c] = triangle;
    let [ab, bc, ca] = [a.midpoint(b), b.midpoint(c), c.midpoint(a)];
    let pieces: &[[DVec3; 3]] = match halved_sides {
        1 => &[[a, b, bc], [bc, c, a]],
        2 => &[[a, ab, ca], [ab, b, ca], [b, c, ca]],
        _ => &[[a, ab, ca], [ab, b, bc], [bc, c, ca], [ab, bc, ca]],
    };
    pieces.iter().rev().for_each(|&smaller| descend(smaller, digits, depth + 1, piece));
}

fn filament(mut number: usize, digits: &mut impl Iterator<Item = usize>) -> usize {
    let mut goes_on = number == 3;
    while goes_on {
        let digit = digits.next().unwrap_or(0);
        number += digit;
        goes_on = digit == 15;
    }
    number
}
