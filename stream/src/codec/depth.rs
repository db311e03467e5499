//! A tile's quantised inverse depth. It is flat regions with sharp outlines, which a video codec would blur, and which
//! this codes in a quarter of a PNG's bytes.
//!
//! Each texel is asked whether it equals each of its neighbours in turn, given which other neighbours equal that one,
//! as in Ausbeck's piecewise-constant image model (2000).

use belvedere_renderer::CubeTile;

use super::arithmetic::{BitModel, Coder, Decoder, Encoder};

const SIDE: usize = CubeTile::SIDE as usize;
/// Rows have two empty texels at each end, and two empty rows lie above the first.
const PITCH: usize = SIDE + 4;
/// How far back each neighbour lies. The first four are the candidates.
const NEIGHBOURS: [usize; 10] =
    [1, PITCH, PITCH - 1, PITCH + 1, 2, 2 * PITCH, PITCH - 2, PITCH + 2, 2 * PITCH - 1, 2 * PITCH + 1];

fn padded(index: usize) -> usize {
    (index / SIDE + 2) * PITCH + index % SIDE + 2
}

/// The models of a signed difference in an Elias gamma code.
struct DifferenceModel {
    negative: BitModel,
    length: [BitModel; 8],
    digit: [BitModel; 8],
}

impl DifferenceModel {
    const EVEN: Self = Self { negative: BitModel::EVEN, length: [BitModel::EVEN; 8], digit: [BitModel::EVEN; 8] };

    /// Writes or reads `value` by its difference from `base`.
    fn code(&mut self, coder: &mut impl Coder, base: u8, value: u8) -> u8 {
        let is_negative = coder.code(&mut self.negative, value < base);
        let number = u32::from(value.abs_diff(base)) + 1;
        let digits = (0..8).take_while(|&count| coder.code(&mut self.length[count], number >> (count + 1) > 0)).count();
        let mut coded = 1_u32;
        for place in (0..digits).rev() {
            coded = coded << 1 | u32::from(coder.code(&mut self.digit[place], number >> place & 1 > 0));
        }
        let difference = (coded - 1) as u8;
        if is_negative { base.wrapping_sub(difference) } else { base.wrapping_add(difference) }
    }
}

/// Writes or reads every one of `texels`, which are padded.
fn code(coder: &mut impl Coder, texels: &mut [u8]) {
    // A context has a bit for each neighbour that equals the candidate, and one for a candidate other than the first.
    let prior = |context: usize| {
        BitModel::new(if context & 3 == 3 { 0.9 } else { 0.3 + 0.05 * (context % 1024).count_ones() as f32 })
    };
    let mut equal: Vec<BitModel> = (0..2048).map(prior).collect();
    let mut empty = [BitModel::EVEN; 2];
    let mut difference = DifferenceModel::EVEN;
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
                let base = around.into_iter().find(|&other| other > 0).unwrap_or(last);
                last = difference.code(coder, base, value);
                last
            }
        };
    }
}

/// Rounds each of `inverse_depths` to the middle of its `step`, but keeps zero apart.
pub fn encode(inverse_depths: &[u8], step: u8) -> Vec<u8> {
    let mut texels = vec![0; PITCH * (SIDE + 2)];
    let mut encoder = Encoder::new();
    inverse_depths.iter().enumerate().for_each(|(index, value)| texels[padded(index)] = value.div_ceil(step));
    code(&mut encoder, &mut texels);
    [vec![step], encoder.finish()].concat()
}

/// Damaged bytes give a wrong depth, and nothing worse.
pub fn decode(bytes: &[u8]) -> Option<Vec<u8>> {
    let (&step, bytes) = bytes.split_first()?;
    let mut texels = vec![0; PITCH * (SIDE + 2)];
    code(&mut Decoder::new(bytes), &mut texels);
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
        for (inverse_depths, max_bytes) in
            [(noise, 2 * SIDE * SIDE), ((0..SIDE * SIDE).map(hill).collect(), SIDE * SIDE / 4)]
        {
            for step in [1, 3, 9] {
                let bytes = encode(&inverse_depths, step);
                let is_close = |(&a, b): (&u8, u8)| a.abs_diff(b) <= step / 2 && (a == 0) == (b == 0);
                assert!(
                    inverse_depths.iter().zip(decode(&bytes).unwrap()).all(is_close) && bytes.len() < max_bytes,
                    "{step} {}",
                    bytes.len()
                );
                assert_eq!(decode(&bytes[..bytes.len() / 2]).unwrap().len(), inverse_depths.len());
            }
        }
    }
}
