//! A tile's nearness, in steps. It is flat regions with sharp outlines, which a video codec would blur, and which this
//! codes in a quarter of a PNG's bytes.
//!
//! Each texel is asked whether it equals each of its neighbours in turn, given which other neighbours equal that one, as
//! in Ausbeck's piecewise-constant image model (2000).

use belvedere_renderer::Patch;

use super::range::{Coder, Odds, Reader, Writer};

const SIDE: usize = Patch::SIDE as usize;
/// Rows have two empty texels at each end, and two empty rows lie above the first.
const PITCH: usize = SIDE + 4;
/// How far back each neighbour lies. The first four are the candidates.
const NEIGHBOURS: [usize; 10] =
    [1, PITCH, PITCH - 1, PITCH + 1, 2, 2 * PITCH, PITCH - 2, PITCH + 2, 2 * PITCH - 1, 2 * PITCH + 1];

fn padded(index: usize) -> usize {
    (index / SIDE + 2) * PITCH + index % SIDE + 2
}

/// Writes or reads every one of `texels`, which are padded.
fn code(coder: &mut impl Coder, texels: &mut [u8]) {
    let prior = |context: usize| {
        Odds::new(if context & 3 == 3 { 0.9 } else { 0.3 + 0.05 * (context % 1024).count_ones() as f32 })
    };
    let mut equal: Vec<Odds> = (0..2048).map(prior).collect();
    let mut empty = [Odds::EVEN; 2];
    let mut negative = Odds::EVEN;
    let mut length = [Odds::EVEN; 8];
    let mut digit = [Odds::EVEN; 8];
    let mut last = 1_u8;
    for at in (0..SIDE * SIDE).map(padded) {
        let around = NEIGHBOURS.map(|back| texels[at - back]);
        let value = texels[at];
        let matches = |&index: &usize| {
            let context = around
                .iter()
                .rev()
                .fold(usize::from(index > 0), |bits, &other| bits << 1 | usize::from(other == around[index]));
            !around[..index].contains(&around[index]) && coder.code(&mut equal[context], value == around[index])
        };
        texels[at] = match (0..4).find(matches) {
            Some(index) => around[index],
            None if coder.code(&mut empty[usize::from(around[..4].contains(&0))], value == 0) => 0,
            None => {
                // A signed difference, in an Elias gamma code.
                let base = around.into_iter().find(|&other| other > 0).unwrap_or(last);
                let is_lower = coder.code(&mut negative, value < base);
                let size = u32::from(value.abs_diff(base)) + 1;
                let digits =
                    (0..8).take_while(|&count| coder.code(&mut length[count], size >> (count + 1) > 0)).count();
                let size = (0..digits)
                    .rev()
                    .fold(1, |read, place| read << 1 | u32::from(coder.code(&mut digit[place], size >> place & 1 > 0)));
                last = if is_lower { base.wrapping_sub((size - 1) as u8) } else { base.wrapping_add((size - 1) as u8) };
                last
            }
        };
    }
}

/// Rounds `nearness` to the middle of its `step`, but keeps zero apart.
pub fn encode(nearness: &[u8], step: u8) -> Vec<u8> {
    let mut texels = vec![0; PITCH * (SIDE + 2)];
    let mut writer = Writer::new();
    nearness.iter().enumerate().for_each(|(index, value)| texels[padded(index)] = value.div_ceil(step));
    code(&mut writer, &mut texels);
    [vec![step], writer.finish()].concat()
}

/// Damaged bytes give a wrong depth, and nothing worse.
pub fn decode(bytes: &[u8]) -> Option<Vec<u8>> {
    let (&step, bytes) = bytes.split_first()?;
    let mut texels = vec![0; PITCH * (SIDE + 2)];
    code(&mut Reader::new(bytes), &mut texels);
    let value = |index| {
        (u32::from(texels[padded(index)]) * u32::from(step)).saturating_sub(u32::from(step.saturating_sub(1) / 2))
    };
    Some((0..SIDE * SIDE).map(|index| value(index).min(255) as u8).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_and_shapes_come_back_within_half_a_step() {
        let mut rng = fastrand::Rng::with_seed(1);
        let noise: Vec<u8> = (0..SIDE * SIDE).map(|_| rng.u8(..)).collect();
        let hill =
            |index: usize| (200.0 - 1.5 * ((index % SIDE) as f32 - 100.0).hypot((index / SIDE) as f32 - 120.0)) as u8;
        for (nearness, most) in [(noise, 2 * SIDE * SIDE), ((0..SIDE * SIDE).map(hill).collect(), SIDE * SIDE / 4)] {
            for step in [1, 3, 9] {
                let bytes = encode(&nearness, step);
                let is_close = |(&a, b): (&u8, u8)| a.abs_diff(b) <= step / 2 && (a == 0) == (b == 0);
                assert!(
                    nearness.iter().zip(decode(&bytes).unwrap()).all(is_close) && bytes.len() < most,
                    "{step} {}",
                    bytes.len()
                );
                assert_eq!(decode(&bytes[..bytes.len() / 2]).unwrap().len(), nearness.len());
            }
        }
    }
}
