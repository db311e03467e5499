//! Line charts in a grid, as SVG.

use std::ops::Range;

use plotters::coord::Shift;
use plotters::coord::ranged1d::{AsRangedCoord, ValueFormatter};
use plotters::prelude::*;

pub const GREY: RGBColor = RGBColor(0x77, 0x77, 0x77);
pub const BLUE: RGBColor = RGBColor(0x1f, 0x6f, 0xb4);
pub const ORANGE: RGBColor = RGBColor(0xd9, 0x5f, 0x02);
pub const GREEN: RGBColor = RGBColor(0x1b, 0x9e, 0x77);
pub const PURPLE: RGBColor = RGBColor(0x75, 0x70, 0xb3);

const FONT: (&str, u32) = ("sans-serif", 15);
/// In pixels.
const LEGEND_ROW: u32 = 18;
const MARGIN: u32 = 10;
const AXIS_ROOM: u32 = 30;
const DASH: u32 = 4;

/// Charts of one size, in rows.
pub struct Figure {
    /// Lines of text above the charts, each in its colour.
    pub legend: Vec<(String, RGBColor)>,
    pub charts: Vec<Chart>,
    pub columns: usize,
    pub chart_size: [u32; 2],
}

pub struct Chart {
    pub title: String,
    pub x: Range<f64>,
    pub is_x_logarithmic: bool,
    pub y: Range<f64>,
    pub lines: Vec<Line>,
}

pub struct Line {
    pub points: Vec<(f64, f64)>,
    pub color: RGBColor,
    pub is_dashed: bool,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

impl Figure {
    pub fn to_svg(&self) -> String {
        let mut svg = String::new();
        self.draw(&mut svg).expect("writing to a string cannot fail");
        svg
    }

    fn draw(&self, svg: &mut String) -> Drawn {
        let rows = self.charts.len().div_ceil(self.columns);
        let legend_height = 2 * MARGIN + LEGEND_ROW * self.legend.len() as u32;
        let size = (self.chart_size[0] * self.columns as u32, legend_height + self.chart_size[1] * rows as u32);
        let page = SVGBackend::with_string(svg, size).into_drawing_area();
        page.fill(&WHITE)?;

        let (legend, charts) = page.split_vertically(legend_height);
        for ((text, color), row) in self.legend.iter().zip(0..) {
            let place = ((MARGIN + AXIS_ROOM) as i32, (MARGIN + LEGEND_ROW * row) as i32);
            legend.draw_text(text, &FONT.into_font().color(color), place)?;
        }

        for (chart, area) in self.charts.iter().zip(charts.split_evenly((rows, self.columns))) {
            match chart.is_x_logarithmic {
                true => chart.draw(&area, chart.x.clone().log_scale())?,
                false => chart.draw(&area, chart.x.clone())?,
            }
        }
        page.present()
    }
}

impl Chart {
    fn draw<X>(&self, area: &Area, x: X) -> Drawn
    where
        X: AsRangedCoord<Value = f64, CoordDescType: ValueFormatter<f64>>,
    {
        // XML has no way to write most control characters, or the last two of the first plane.
        let title = self.title.replace(|c: char| c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}'), "\u{fffd}");
        let mut chart = ChartBuilder::on(area)
            .caption(title, FONT)
            .margin(MARGIN)
            .set_left_and_bottom_label_area_size(AXIS_ROOM)
            .build_cartesian_2d(x, self.y.clone())?;
        chart
            .configure_mesh()
            .x_labels(8)
            .y_labels(6)
            .max_light_lines(0)
            .x_label_formatter(&|x| format!("{x:.0}"))
            .draw()?;

        for line in &self.lines {
            let points = line.points.iter().map(|&(x, y)| (x, y.min(self.y.end)));
            match line.is_dashed {
                true => chart.draw_series(DashedLineSeries::new(points, DASH, DASH, line.color.into()))?,
                false => chart.draw_series(LineSeries::new(points, line.color))?,
            };
        }
        Ok(())
    }
}
