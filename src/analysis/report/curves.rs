//! The roofline, cache and latency curves, which have one result for each point.

use std::collections::BTreeMap;

use anyhow::Result;
use maud::Markup;

use super::chart::{Chart, Series};
use super::chart_axis::{AxisSpec, Scale};
use super::html;

use crate::record::{Curve, Point, Record, Status};

/// A line's run, its point (to sort the lines by), and its name.
type LineKey = (usize, Point, String);

#[derive(Default)]
pub struct Curves(BTreeMap<Curve, BTreeMap<LineKey, CurvePoints>>);

#[derive(Default)]
struct CurvePoints {
    measured: Series,
    limit: Vec<(f64, f64)>,
    /// In place of the name in its key.
    name: Option<String>,
}

impl Curves {
    /// Returns whether the result became a point of a curve.
    pub fn add(&mut self, run: usize, record: &Record) -> bool {
        let (metrics, param) =
            (&record.metrics, |name| record.params.get(name).and_then(serde_json::Value::as_f64));
        self.add_kernel(run, record);
        let (Some(kind), Status::Ok) = (record.traits.curve, record.status) else { return false };
        let (x, y) = match kind {
            Curve::Roofline => (param("flop_per_byte"), metrics.work_per_s),
            Curve::Bandwidth => (param("working_set_bytes"), metrics.work_per_s),
            Curve::Latency => (param("working_set_bytes"), metrics.latency_s),
            Curve::Unknown => return false,
        };
        let Some(point) = x.zip(y) else { return false };
        let variant = record.bench.split_once('.').map_or("", |(_family, variant)| variant);
        let key = (run, record.point.clone(), record.point.short_case(variant));
        let line = self.0.entry(kind).or_default().entry(key).or_default();
        line.measured.push(point, record.clock.verdict.is_off());
        line.limit
            .extend(metrics.limit_per_s.filter(|_| kind == Curve::Roofline).map(|limit| (point.0, limit)));
        true
    }

    /// A user's kernel is one point under a roof of its own: its fastest result, of any variant and clock.
    fn add_kernel(&mut self, run: usize, record: &Record) -> Option<()> {
        let (roof, rate) = (record.metrics.roof?, record.metrics.operations_per_s?);
        let intensity =
            rate / record.metrics.bandwidth_bytes_per_s.filter(|_| !record.clock.verdict.is_off())?;
        let key = (run, Point::default(), record.subject.clone());
        let line = self.0.entry(Curve::Roofline).or_default().entry(key).or_default();
        if line.measured.points.iter().all(|&(_, best)| rate > best) {
            let knee = roof.operations_per_s / roof.bytes_per_s;
            let corners = [intensity.min(knee) / 4.0, knee, intensity.max(knee) * 4.0];
            line.limit = corners.map(|x| (x, roof.operations_per_s.min(x * roof.bytes_per_s))).into();
            (line.measured.points, line.name) = (vec![(intensity, rate)], Some(record.short_case()));
        }
        Some(())
    }

    pub fn html(&self, runs: usize) -> Result<Markup> {
        let figures = self.0.iter().map(|(&kind, lines)| chart(kind, series(lines, runs)).figure());
        Ok(html::grid(figures.collect::<Result<Vec<_>>>()?))
    }
}

fn series(lines: &BTreeMap<LineKey, CurvePoints>, runs: usize) -> Vec<Series> {
    let colours = html::line_colours(&lines.keys().map(|key| key.0).collect::<Vec<_>>());
    let mut all = Vec::new();
    for (index, ((run, _, detail), line)) in lines.iter().enumerate() {
        let colour = colours[index];
        let name = Some(html::series_name(*run, runs, line.name.as_ref().unwrap_or(detail)))
            .filter(|name| !name.is_empty());
        all.push(Series { name: name.unwrap_or_else(|| "measured".into()), colour, ..line.measured.clone() });
        let name = if index + 1 == lines.len() { "the hardware's limit".into() } else { String::new() };
        all.push(Series { name, colour, dashed: true, points: line.limit.clone(), ..Series::default() });
    }
    all
}

fn chart(kind: Curve, series: Vec<Series>) -> Chart {
    let working_set = AxisSpec::new("working set", "bytes", Scale::Bytes);
    let (title, caption, x, y) = match kind {
        Curve::Roofline => (
            "Roofline",
            "Left of the knee, memory is the limit.",
            AxisSpec::new("arithmetic intensity", "FLOP/B", Scale::Log2),
            AxisSpec::new("rate", "FLOP/s", Scale::Log),
        ),
        Curve::Bandwidth | Curve::Unknown => (
            "Cache bandwidth",
            "Each plateau is one level of memory.",
            working_set,
            AxisSpec::new("bandwidth", "B/s", Scale::FromZero),
        ),
        Curve::Latency => (
            "Load latency",
            "Each step up is a cache outgrown.",
            working_set,
            AxisSpec::new("latency", "s", Scale::FromZero),
        ),
    };
    Chart { title: title.into(), caption, x, y, series }
}
