//! Lines against the frame number, as SVG.

use std::fmt::Write;

const PLOT: [f64; 2] = [840.0, 200.0];
const COLORS: [&str; 5] = ["#777", "#1f6fb4", "#d95f02", "#1b9e77", "#7570b3"];

/// One plot, with a line for each name.
pub struct Panel {
    pub title: &'static str,
    pub lines: Vec<Vec<f64>>,
    /// The value at the top.
    pub top: f64,
    /// A value to mark.
    pub mark: Option<f64>,
}

pub fn chart(names: &[&str], panels: &[Panel]) -> String {
    let [width, height] = PLOT;
    let pitch = PLOT[1] + 55.0;
    let legend: String = names
        .iter()
        .zip(COLORS)
        .map(|(name, color)| format!(r#"<tspan dx="18" fill="{color}">{name}</tspan>"#))
        .collect();
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} {}" font-family="sans-serif" font-size="13">
<rect width="100%" height="100%" fill="#fff"/><text x="27" y="18" font-weight="bold">{legend}</text>
"##,
        width + 70.0,
        pitch * panels.len() as f64 + 25.0
    );
    for (index, Panel { title, lines, top, mark }) in panels.iter().enumerate() {
        let frames = lines.iter().map(Vec::len).max().unwrap_or(0);
        let y = |value: f64| (1.0 - value / top).max(0.0) * height;
        let _ =
            write!(svg, r#"<g transform="translate(45 {})"><text y="-8">{title}</text>"#, pitch * index as f64 + 50.0);
        for value in [0.0, top / 2.0, *top] {
            let y = y(value);
            let digits = usize::from(*top < 10.0);
            let _ = write!(
                svg,
                r##"<path d="M0 {y}H{width}" stroke="#ddd"/><text x="-5" y="{y}" dy="4" text-anchor="end">{value:.digits$}</text>"##
            );
        }
        let _ = write!(svg, r#"<text x="{width}" y="{height}" dy="16" text-anchor="end">frame {frames}</text>"#);
        for (line, color) in lines.iter().zip(COLORS) {
            let point = |(frame, &value): (usize, &f64)| {
                format!("{:.1},{:.1} ", frame as f64 / frames as f64 * width, y(value))
            };
            let points: String = line.iter().enumerate().map(point).collect();
            let _ = write!(svg, r#"<polyline points="{points}" fill="none" stroke="{color}"/>"#);
        }
        mark.inspect(|&mark| {
            _ = write!(svg, r##"<path d="M0 {:.1}H{width}" stroke="#000" stroke-dasharray="5 4"/>"##, y(mark))
        });
        svg += "</g>\n";
    }
    svg + "</svg>\n"
}
