//! What each scheme would send for the SSIM that ours reaches.

use belvedere::Error;
use belvedere::stream::parts::ClientOptions;

use super::path_run::{PathRun, VIDEO_QUANTISERS};
use super::report::{Figures, Row};

/// The published scheme's, about its usual one.
const QUANTISERS: [u8; 3] = [26, 32, 38];

/// One setting of a scheme, over all paths.
#[derive(Clone, Copy)]
pub struct Point {
    ssim: f64,
    /// Along the paths, and with joining too.
    bytes: [f64; 2],
}

impl Point {
    /// From each path's SSIM, bytes, and bytes to join.
    fn pooled(runs: impl ExactSizeIterator<Item = (f64, u64, u64)>) -> Self {
        let count = runs.len() as f64;
        let (ssim, bytes, joining) = runs.fold((0.0, 0, 0), |sum, run| (sum.0 + run.0, sum.1 + run.1, sum.2 + run.2));
        Self { ssim: ssim / count, bytes: [bytes as f64, (bytes + joining) as f64] }
    }

    pub fn of(rows: &[Row]) -> Self {
        Self::pooled(rows.iter().map(|row| (row.ssim_mean, row.bytes, row.join_bytes)))
    }
}

/// `published` runs that scheme, whose usual options are `options`. Its grid is made finer or coarser until it passes
/// our SSIM, with each of several quantisers.
pub fn at_equal_ssim(
    ours: Point,
    runs: &[PathRun],
    mut options: ClientOptions,
    mut published: impl FnMut(ClientOptions) -> Result<Point, Error>,
) -> Result<Figures, Error> {
    let mut points = Vec::new();
    let mut refines = None;
    loop {
        let rung = QUANTISERS.iter().map(|&quantiser| published(ClientOptions { quantiser, ..options }));
        let rung = rung.collect::<Result<Vec<_>, _>>()?;
        let is_worse = rung.iter().all(|point| point.ssim < ours.ssim);
        let cheapest = rung[rung.len() - 1].bytes[0];
        points.extend(rung);
        let has_room = if is_worse { cheapest < 4.0 * ours.bytes[0] && options.grid < 256 } else { options.grid > 1 };
        if *refines.get_or_insert(is_worse) != is_worse || !has_room {
            break;
        }
        options.grid = if is_worse { options.grid * 2 } else { options.grid / 2 };
    }
    let rung = |rung: usize| {
        Point::pooled(runs.iter().map(|run| &run.videos[rung]).map(|video| (video.ssim, video.bytes, video.join_bytes)))
    };
    let mut figures = Figures::from([("SSIM".into(), ours.ssim)]);
    for (name, points) in [("remote", (0..VIDEO_QUANTISERS.len()).map(rung).collect()), ("published", points)] {
        for (index, joining) in ["", ", with joining"].into_iter().enumerate() {
            let (bytes, bound) = needs(ours.ssim, &points, index);
            figures.insert(format!("split over {name}{joining}{bound}"), ours.bytes[index] / bytes.max(1.0));
        }
    }
    Ok(figures)
}

/// The fewest bytes for `ssim` between any two of `points`, and if that is only a bound on a ratio, which.
fn needs(ssim: f64, points: &[Point], index: usize) -> (f64, &'static str) {
    let (below, above): (Vec<&Point>, Vec<&Point>) = points.iter().partition(|point| point.ssim < ssim);
    let between = |low: &Point, high: &Point| {
        let [from, to] = [low, high].map(|point| point.bytes[index].max(1.0));
        to.min(from * (to / from).powf((ssim - low.ssim) / (high.ssim - low.ssim)))
    };
    let mixed = below.iter().flat_map(|low| above.iter().map(|high| between(low, high))).reduce(f64::min);
    let best = below.iter().max_by(|a, b| a.ssim.total_cmp(&b.ssim)).map(|point| (point.bytes[index], ", at most"));
    let cheapest = above.iter().map(|point| point.bytes[index]).fold(f64::INFINITY, f64::min);
    mixed.map(|bytes| (bytes, "")).or(best).unwrap_or((cheapest, ", at least"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_interpolated_on_the_cheapest_line_and_bounds_say_so() {
        let points =
            [(0.90, 100.0), (0.94, 400.0), (0.93, 9000.0)].map(|(ssim, bytes)| Point { ssim, bytes: [bytes; 2] });
        let found = [0.92, 0.99, 0.5].map(|ssim| needs(ssim, &points, 0)).map(|(bytes, bound)| (bytes.round(), bound));
        assert_eq!(found, [(200.0, ""), (400.0, ", at most"), (100.0, ", at least")]);
    }
}
