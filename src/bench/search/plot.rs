//! The curves as SVG, with a panel for each scene.

use std::fmt::Write;

use super::{Contest, Curve};

const COLUMNS: usize = 5;
/// A panel's size, and that of the plot in it.
const PANEL: [f64; 2] = [230.0, 190.0];
const PLOT: [f64; 2] = [185.0, 140.0];
const COLORS: [&str; 3] = ["#d95f02", "#1f6fb4", "#777"];

pub fn plot(contests: &[Contest]) -> String {
    let width = PANEL[0] * contests.len().clamp(3, COLUMNS) as f64;
    let height = PANEL[1] * contests.len().div_ceil(COLUMNS) as f64 + 35.0;
    let [default, panotree, random] = COLORS;
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11">
<rect width="100%" height="100%" fill="#fff"/>
<text x="35" y="18" font-size="13">Score against inferences: <tspan fill="{default}">default</tspan>, <tspan fill="{panotree}">panotree</tspan>, <tspan fill="{random}">random</tspan>. Solid is the best view, dashed the mean of six different ones.</text>
"##
    );
    for (index, contest) in contests.iter().enumerate() {
        let left = (index % COLUMNS) as f64 * PANEL[0] + 35.0;
        let top = (index / COLUMNS) as f64 * PANEL[1] + 55.0;
        let _ = writeln!(svg, r#"<g transform="translate({left} {top})">{}</g>"#, panel(contest));
    }
    svg + "</svg>\n"
}

fn panel(contest: &Contest) -> String {
    let kinds = [&contest.default[..], std::slice::from_ref(&contest.panotree), std::slice::from_ref(&contest.random)];
    let most = kinds.into_iter().flatten().map(|curve| curve.best.len()).max().unwrap_or(0).max(10);
    let x = |spent: usize| (spent as f64).ln() / (most as f64).ln() * PLOT[0];
    let y = |score: f64| (1.0 - score) * PLOT[1];
    // XML has no way to write most control characters, or the last two of the first plane.
    let name = contest.name.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}");
    let mut svg = format!(r#"<text y="-6" font-weight="bold">{}</text>"#, html_escape::encode_text(&name));
    for score in [0.0, 0.5, 1.0] {
        let y = y(score);
        let end = PLOT[0];
        let _ = write!(
            svg,
            r##"<path d="M0 {y}H{end}" stroke="#ddd"/><text x="-4" y="{y}" dy="4" text-anchor="end">{score}</text>"##
        );
    }
    for spent in (0..=most.ilog10()).map(|power| 10_usize.pow(power)) {
        let x = x(spent);
        let end = PLOT[1];
        let _ = write!(
            svg,
            r##"<path d="M{x:.0} 0V{end}" stroke="#ddd"/><text x="{x:.0}" y="{end}" dy="14" text-anchor="middle">{spent}</text>"##
        );
    }
    for (curves, color) in kinds.into_iter().zip(COLORS) {
        for Curve { best, top_six } in curves {
            let rises = (1..).zip(best.iter().copied()).filter(|&(spent, score)| spent == 1 || score > best[spent - 2]);
            let last = best.last().map(|&score| (best.len(), score));
            for (points, dashes) in [(rises.chain(last).collect(), "none"), (top_six.clone(), "3 2")] {
                let steps: String =
                    points.iter().map(|&(spent, score)| format!("H{:.1}V{:.1}", x(spent), y(score))).collect();
                let start = points.first().map_or(0.0, |point| x(point.0));
                let _ = write!(
                    svg,
                    r#"<path d="M{start:.1} {}{steps}" fill="none" stroke="{color}" stroke-dasharray="{dashes}"/>"#,
                    PLOT[1]
                );
            }
        }
    }
    svg
}
