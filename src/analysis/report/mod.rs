//! Writes runs up as one HTML page that needs no network and no script.

mod chart;
mod chart_axis;
mod curves;
mod envelope;
mod fleet;
mod html;
mod latencies;
mod marks;
mod models;
mod soak;
mod summary;
mod sweeps;
mod tables;
mod timeline;
mod trace;
mod trends;
mod tunes;
mod verdict;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;

use super::RunState;
use super::runs::Runs;
use super::sweep::{Advice, Sweep};
use super::trend::{DEFAULT_THRESHOLD, History, Trend};
use crate::record::{Line, Record};

/// What the page needs of each result. The results themselves are not kept.
#[derive(Default)]
pub struct Report {
    pub runs: Runs,
    /// Each benchmark's advice, with the index of its run.
    advice: Vec<(usize, Advice)>,
    curves: curves::Curves,
    latencies: latencies::LatencyCharts,
    models: models::Models,
    timelines: timeline::Timelines,
    soaks: soak::Soaks,
    traces: trace::Traces,
    results: tables::Results,
    best: summary::BestResults,
    /// Where there are several runs, in files that can be read again.
    trend: Option<Trend>,
}

impl Report {
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        let (mut report, mut runs, mut sweeps) =
            (Self::default(), Runs::default(), BTreeMap::<usize, Sweep>::new());
        for file in files {
            runs.read_lines(file, |run, line, _| {
                match line {
                    // A limit on a curve has a say in which points are advised.
                    Line::Result(record)
                        if (report.add(run.index, record) || !record.limits.is_empty())
                            && run.tune.is_none() =>
                    {
                        sweeps.entry(run.index).or_default().push(record)
                    }
                    Line::Sample(sample) => report.traces.add(run.index, sample),
                    _ => {}
                }
                Ok(())
            })?;
            // An empty file may be all that a broken board left.
            runs.damage.append(&mut runs.empty_files);
        }
        report.traces.finish();
        let advice =
            |(run, sweep): (usize, Sweep)| sweep.advice().into_iter().map(move |advice| (run, advice));
        let advice = sweeps.into_iter().flat_map(advice).filter(|(_, advice)| advice.traits.curve.is_none());
        if runs.runs.len() > 1 && files.iter().all(|file| file.is_file()) {
            report.trend = Some(Trend::of(
                History::read(files)?,
                DEFAULT_THRESHOLD,
                None,
                jiff::Timestamp::now().as_second(),
            ));
        }
        Ok(Self { runs, advice: advice.collect(), ..report })
    }

    /// Whether it has several runs, but came from a pipe.
    pub fn lacks_trends(&self) -> bool {
        self.runs.runs.len() > 1 && self.trend.is_none()
    }

    /// Returns whether the result can be a point of a sweep: those of curves and soaks cannot.
    fn add(&mut self, run: usize, record: &Record) -> bool {
        self.best.add(run, record);
        self.timelines.add(run, record);
        self.latencies.add(run, record);
        self.models.add(run, record);
        if self.soaks.add(run, record) {
            return false;
        }
        let on_curve = self.curves.add(run, record);
        self.results.add(run, record, on_curve);
        !on_curve
    }

    pub fn html(&self) -> Result<String> {
        let runs: &[RunState] = &self.runs.runs;
        let boards = self.trend.as_ref().map_or(&[][..], |trend| &trend.boards);
        let history = self.trend.as_ref().filter(|_| boards.iter().any(trends::has_history));
        let mut sections = [
            ("fleet", "The fleet", fleet::html(boards)),
            ("trend", "Over time", trends::html(boards)?),
            ("summary", "Summary", summary::html(&self.runs, &self.best, &self.advice)),
            ("tune", "The search", tunes::html(runs)?),
            ("models", "Programming models", self.models.html(runs.len())),
            ("limits", "The hardware's limits", self.curves.html(runs.len())?),
            ("latency", "Latency", self.latencies.html(runs.len())?),
            ("clocks", "Against the clock", sweeps::html(&self.advice, runs.len())?),
            ("soak", "Soak", self.soaks.html(runs)?),
            ("trace", "Trace", self.traces.html(runs.len())?),
            ("timeline", "Timeline", self.timelines.html(runs.len())?),
            ("results", "Results", self.results.html(runs.len())),
            ("conditions", "Conditions", tables::conditions(runs)),
        ];
        // In a long history, what each run did is detail.
        let is_long = history.is_some() && runs.len() > verdict::MAX_RUNS_SHOWN;
        for (_, _, body) in sections[2..].iter_mut().filter(|(.., body)| is_long && !body.0.is_empty()) {
            *body = maud::html! { details { summary { "run by run" } (body) } };
        }
        Ok(html::page(
            &summary::title(runs),
            maud::html! {
                @if let Some(trend) = history { (trends::verdict(trend)) }
                @if is_long { (verdict::in_one_line(runs)) } @else { (verdict::html(runs)) }
            },
            &sections,
            &verdict::what_was_checked(runs),
        )
        .into_string())
    }
}
