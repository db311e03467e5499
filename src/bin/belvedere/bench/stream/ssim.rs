//! Structural similarity (Wang, Bovik, Sheikh and Simoncelli, 2004), on luma, with scikit-image's 7x7 window.

const WINDOW: usize = 7;

/// A frame's Rec. 601 luma.
#[derive(Clone)]
pub struct Luma {
    values: Vec<u8>,
    width: usize,
}

impl Luma {
    /// From rows of RGBA8.
    pub fn new(pixels: &[u8], width: u32) -> Self {
        let luma =
            |&[r, g, b, _]: &[u8; 4]| ((77 * u32::from(r) + 150 * u32::from(g) + 29 * u32::from(b) + 128) >> 8) as u8;
        Self { values: pixels.as_chunks().0.iter().map(luma).collect(), width: width as usize }
    }

    pub fn difference(&self, other: &Self) -> u64 {
        self.values.iter().zip(&other.values).map(|(a, b)| u64::from(a.abs_diff(*b))).sum()
    }

    /// The mean over every whole window.
    pub fn ssim(&self, other: &Self) -> f64 {
        const COUNT: f32 = (WINDOW * WINDOW) as f32;
        let (width, height) = (self.width, self.values.len() / self.width);
        let moments = |index: usize| {
            let (a, b) = (i32::from(self.values[index]), i32::from(other.values[index]));
            glam::IVec4::new(a, b, a * a + b * b, a * b)
        };
        // Each column's sums over the window's rows.
        let mut columns = vec![glam::IVec4::ZERO; width];
        let mut total = 0.0;
        for y in 0..height {
            for (x, column) in columns.iter_mut().enumerate() {
                *column += moments(y * width + x)
                    - y.checked_sub(WINDOW).map_or(glam::IVec4::ZERO, |y| moments(y * width + x));
            }
            let mut sum: glam::IVec4 = columns[..WINDOW - 1].iter().sum();
            for window in columns.windows(WINDOW).filter(|_| y + 1 >= WINDOW) {
                let [a, b, squares, products] = (sum + window[WINDOW - 1]).to_array();
                sum += window[WINDOW - 1] - window[0];
                let scatter = |sum: i32, means: i32| (sum * COUNT as i32 - means) as f32 / (COUNT * (COUNT - 1.0));
                let variances = scatter(squares, a * a + b * b);
                let covariance = scatter(products, a * b);
                let a = a as f32 / COUNT;
                let b = b as f32 / COUNT;
                let c1 = 2.55 * 2.55;
                let c2 = 7.65 * 7.65;
                total +=
                    f64::from((2.0 * a * b + c1) * (2.0 * covariance + c2) / ((a * a + b * b + c1) * (variances + c2)));
            }
        }
        total / ((width + 1 - WINDOW) * (height + 1 - WINDOW)) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_scikit_image() {
        let image = |value: fn(usize, usize) -> usize| Luma {
            values: (0..24 * 16).map(|i| (value(i % 24, i / 24) % 256) as u8).collect(),
            width: 24,
        };
        let (a, b) = (image(|x, y| x * x + 7 * y), image(|x, y| x * x + 5 * y + x * y % 23));
        // skimage.metrics.structural_similarity(a, b), with both as uint8.
        assert!((a.ssim(&b) - 0.816760).abs() < 1e-5, "{}", a.ssim(&b));
        assert!((a.ssim(&a) - 1.0).abs() < 1e-6);
    }
}
