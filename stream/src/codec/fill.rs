//! Push-pull inpainting: gives the empty texels of a tile the colour of their surroundings, which costs few bits and
//! leaves no fringe.

/// Replaces the texels of a square, whose side is a power of two, that have zero alpha.
pub fn fill_gaps(texels: &mut [[u8; 4]]) {
    let side = texels.len().isqrt();
    if side == 1 || texels.iter().all(|texel| texel[3] > 0) {
        return;
    }
    let mean = |index: usize| {
        let corner = index / (side / 2) * 2 * side + index % (side / 2) * 2;
        let present =
            [0, 1, side, side + 1].map(|offset| texels[corner + offset]).into_iter().filter(|texel| texel[3] > 0);
        let (sum, count) = present.fold(([0; 4], 0), |(sum, count): ([u32; 4], u32), texel| {
            (std::array::from_fn(|channel| sum[channel] + u32::from(texel[channel])), count + 1)
        });
        sum.map(|sum| sum.checked_div(count).unwrap_or(0) as u8)
    };
    let mut halved: Vec<_> = (0..texels.len() / 4).map(mean).collect();
    fill_gaps(&mut halved);
    for (index, texel) in texels.iter_mut().enumerate().filter(|(_, texel)| texel[3] == 0) {
        *texel = halved[index / side / 2 * (side / 2) + index % side / 2];
    }
}
