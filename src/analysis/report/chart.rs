//! Draws lines as inline SVG, at a size whose text is still legible on a phone.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use maud::{Markup, PreEscaped, html};
use plotters::coord::Shift;
use plotters::prelude::*;

use super::chart_axis::{AxisSpec, ChartAxis};
use super::html::{self, log_text};
use super::marks::Mark;

const SIZE: (u32, u32) = (380, 260);
const MAX_SERIES: usize = 24;
/// With more points than this a line has no dots.
const MAX_DOTS: usize = 64;

pub struct Chart {
    pub title: String,
    /// Tells the reader how to read the chart.
    pub caption: &'static str,
    pub x: AxisSpec,
    pub y: AxisSpec,
    pub series: Vec<Series>,
}

#[derive(Clone, Default)]
pub struct Series {
    pub name: String,
    /// An index into the palette.
    pub colour: usize,
    /// Limits and secondary figures are dashed.
    pub dashed: bool,
    /// Noisy lines that cross each other are thin, and have no dots.
    pub thin: bool,
    pub points: Vec<(f64, f64)>,
    pub marks: BTreeMap<Mark, Vec<(f64, f64)>>,
}

/// What charts with one horizontal axis have in common.
#[derive(Default)]
pub struct Backdrop {
    /// The axis covers these values too.
    pub x: Vec<f64>,
    /// Shaded stretches of it.
    pub bands: Vec<(f64, f64)>,
}

impl Series {
    pub fn mark(&mut self, mark: Mark, point: (f64, f64)) {
        self.marks.entry(mark).or_default().push(point);
    }

    /// A point whose clock was not held is marked, and left off the line.
    pub fn push(&mut self, point: (f64, f64), is_off_clock: bool) {
        if is_off_clock { self.mark(Mark::OffClock, point) } else { self.points.push(point) }
    }
}

impl Chart {
    /// The chart with its caption and legend. It is empty where there is nothing to draw.
    pub fn figure(self) -> Result<Markup> {
        self.figure_over(&Backdrop::default())
    }

    pub fn figure_over(mut self, backdrop: &Backdrop) -> Result<Markup> {
        for series in &mut self.series {
            for points in series.marks.values_mut().chain([&mut series.points]) {
                points.retain(|&(x, y)| self.x.can_show(x) && self.y.can_show(y));
                points.sort_by(|a, b| a.0.total_cmp(&b.0));
                thin(points);
            }
            series.marks.retain(|_, points| !points.is_empty());
        }
        self.series.retain(|series| !series.points.is_empty() || !series.marks.is_empty());
        if self.series.is_empty() {
            return Ok(Markup::default());
        }
        let left_out = html::left_out(self.series.len().saturating_sub(MAX_SERIES), "lines");
        self.series.truncate(MAX_SERIES);
        let drawing = svg(SIZE, &self.title, |area| self.draw(area, backdrop))?;
        Ok(figure(
            html! { (log_text(&self.title)) },
            self.caption,
            html! { (drawing) (self.legend()) (left_out) },
        ))
    }

    fn draw(&self, area: &DrawingArea<SVGBackend, Shift>, backdrop: &Backdrop) -> Result<()> {
        let all = || {
            self.series.iter().flat_map(|series| series.points.iter().chain(series.marks.values().flatten()))
        };
        let (x, y) = (
            ChartAxis::fit(
                &self.x,
                all().map(|point| point.0).chain(backdrop.x.iter().copied().filter(|&x| self.x.can_show(x))),
            ),
            ChartAxis::fit(&self.y, all().map(|point| point.1)),
        );
        let (x_title, y_title) = (x.title(), y.title());
        let mut chart = frame(area, 60).build_cartesian_2d(x, y)?;
        let (across, down) = chart.plotting_area().get_pixel_range();
        for &(start, end) in
            backdrop.bands.iter().filter(|band| self.x.can_show(band.0) && self.x.can_show(band.1))
        {
            let [left, right] =
                [start, end].map(|x| chart.backend_coord(&(x, 1.0)).0.clamp(across.start, across.end));
            area.draw(&Rectangle::new([(left, down.start), (right.max(left + 1), down.end)], BAND.filled()))?;
        }
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(x_title)
            .y_desc(y_title)
            .label_style(text_style())
            .axis_style(AXIS_LINE)
            .bold_line_style(GRID_LINE)
            .draw()?;
        for series in &self.series {
            let (colour, points) = (rgb(series.colour), series.points.iter().copied());
            if series.dashed {
                chart.draw_series(DashedLineSeries::new(points, 5, 4, colour.mix(0.7).stroke_width(1)))?;
                continue;
            }
            chart.draw_series(LineSeries::new(
                points.clone(),
                colour.stroke_width(if series.thin { 1 } else { 2 }),
            ))?;
            if !series.thin && series.points.len() <= MAX_DOTS {
                chart.draw_series(points.map(|point| Circle::new(point, 3, colour.filled())))?;
            }
        }
        for (mark, points) in self.series.iter().flat_map(|series| &series.marks) {
            points.iter().try_for_each(|point| mark.draw(area, chart.backend_coord(point)))?;
        }
        Ok(())
    }

    fn legend(&self) -> Markup {
        let marks: BTreeSet<Mark> =
            self.series.iter().flat_map(|series| series.marks.keys().copied()).collect();
        html! { p.legend {
            @for series in self.series.iter().filter(|series| !series.name.is_empty()) {
                (legend_key(&series.name, series.colour, series.dashed))
            }
            @for mark in marks { (mark.legend_key()) }
        } }
    }
}

pub fn legend_key(name: &str, colour: usize, dashed: bool) -> Markup {
    html! { span { i.dashed[dashed] style={ "color:" (html::css_colour(colour)) } {} (log_text(name)) } }
}

/// Keeps the lowest and highest point of each pixel or two, so that a dip in three days still shows.
fn thin(points: &mut Vec<(f64, f64)>) {
    const STRETCHES: usize = 160;
    if points.len() <= 2 * STRETCHES {
        return;
    }
    let extremes = |stretch: &[(f64, f64)]| {
        let by_height = |a: &(f64, f64), b: &(f64, f64)| a.1.total_cmp(&b.1);
        let both = [stretch.iter().copied().min_by(by_height), stretch.iter().copied().max_by(by_height)];
        let mut both: Vec<_> = both.into_iter().flatten().collect();
        both.sort_by(|a, b| a.0.total_cmp(&b.0));
        both
    };
    *points = points.chunks(points.len().div_ceil(STRETCHES)).flat_map(extremes).collect();
}

pub fn power_caption(has_rail: bool) -> &'static str {
    if has_rail { "The GPU's rail, where a board has no total." } else { "The whole board's." }
}

const BAND: RGBColor = RGBColor(0xfb, 0xf3, 0xdc);
pub const AXIS_LINE: RGBColor = RGBColor(0x9a, 0xa4, 0xb1);
pub const GRID_LINE: RGBColor = RGBColor(0xe9, 0xed, 0xf1);

pub fn rgb(colour: usize) -> RGBColor {
    let [_, red, green, blue] = html::colour(colour).to_be_bytes();
    RGBColor(red, green, blue)
}

pub fn text_style() -> TextStyle<'static> {
    ("sans-serif", 16).into_font().color(&RGBColor(0x45, 0x50, 0x5f))
}

/// The margins of a chart whose vertical axis needs `left` pixels for its labels.
pub fn frame<'a, 'b>(
    area: &'a DrawingArea<SVGBackend<'b>, Shift>,
    left: u32,
) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let mut builder = ChartBuilder::on(area);
    builder
        .margin_left(4)
        .margin_top(10)
        .margin_right(18)
        .margin_bottom(4)
        .x_label_area_size(42)
        .y_label_area_size(left);
    builder
}

/// Returns what `draw` drew as an `svg` element. plotters escapes the text in it.
pub fn svg(
    size: (u32, u32),
    label: &str,
    draw: impl FnOnce(&DrawingArea<SVGBackend, Shift>) -> Result<()>,
) -> Result<Markup> {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        draw(&area)?;
        area.present()?;
    }
    // plotters' own `svg` tag has no label for screen readers, so only its content is kept.
    let shapes = svg.split_once('>').unwrap_or_default().1.trim_end().trim_end_matches("</svg>");
    let (width, height) = size;
    Ok(html! {
        svg role="img" aria-label=(log_text(label)) width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) } {
            (PreEscaped(shapes.replace(" opacity=\"1\"", "")))
        }
    })
}

pub fn figure(title: Markup, caption: &str, body: Markup) -> Markup {
    html! { figure { figcaption { b { (title) } p { (caption) } } (body) } }
}

#[cfg(test)]
mod tests {
    #[test]
    fn thinning_keeps_a_single_dip() {
        let mut points: Vec<_> =
            (0..30_000).map(|x| (f64::from(x), if x == 12_345 { 1.0 } else { 9.0 })).collect();
        super::thin(&mut points);
        assert!(points.len() <= 320 && points.contains(&(12_345.0, 1.0)));
    }
}
