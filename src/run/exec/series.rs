//! The runs of the command at one clock, and the figures that they come to.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::figure::RATE_METRIC;
use super::kernels::KernelSeries;
use super::latencies::{LatencyCounts, LatencyTally};
use crate::bench::Outcome;
use crate::error::Exit;
use crate::plan::WorkAmount;
use crate::record::{MAX_METRICS, Metrics, Note, Status, StoppedBy, is_metric_name, word};
use crate::run::exec_messages::{Ending, FinishedRun, OwnRate, RateUnit};
use crate::stats;

/// The reports may come from another user's process, so what they add to the log is bounded.
const MAX_NOTES: usize = 8;
const MAX_NOTE_CHARS: usize = 500;

#[derive(Default)]
pub struct RunSeries {
    samples_s: Vec<f64>,
    /// None for a run that named no work.
    work: Vec<Option<WorkAmount>>,
    /// Of the runs that gave their own.
    rates: Vec<OwnRate>,
    latencies: LatencyTally,
    /// Each metric's value in each run that gave it.
    custom: BTreeMap<String, Vec<f64>>,
    pub kernels: KernelSeries,
    ignored: u64,
    first_ignored: Option<String>,
    notes: Vec<String>,
    /// What cut the series short.
    pub failure: Option<RunFailure>,
}

#[derive(Clone)]
pub struct RunFailure {
    pub status: Status,
    pub exit: Exit,
    pub why: String,
}

impl RunSeries {
    /// `measured` is false for a warm-up run. `work` is what counts if the command wrote none.
    pub fn add(
        &mut self,
        finish: FinishedRun,
        latencies: &LatencyCounts,
        measured: bool,
        work: Option<WorkAmount>,
    ) {
        if let Some((status, exit, why)) = failure(&finish, measured) {
            self.fail(status, exit, &why);
        } else if measured {
            self.add_sample(&finish, latencies, work);
        }
        if measured || self.failure.is_some() {
            self.kernels.add_run(&finish.own.kernels, self.failure.is_none());
            self.ignored = self.ignored.saturating_add(finish.own.ignored);
            self.first_ignored =
                self.first_ignored.take().or(finish.own.first_ignored.as_deref().map(bounded));
        }
        for note in finish.notes.iter().map(|note| bounded(note)) {
            if self.notes.len() < MAX_NOTES && !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
    }

    fn add_sample(&mut self, finish: &FinishedRun, latencies: &LatencyCounts, work: Option<WorkAmount>) {
        let (own, time_s) = (&finish.own, finish.time_ns as f64 / 1e9);
        let named_rate = || {
            own.metrics
                .get(RATE_METRIC)
                .and_then(|&per_s| OwnRate::new(per_s, per_s * time_s, RateUnit::Item))
        };
        let rate =
            own.rate.and_then(|rate| OwnRate::new(rate.per_s, rate.work, rate.unit)).or_else(named_rate);
        // A program that counts no work has done one item for each latency.
        let timed_items = Some(WorkAmount(latencies.count() as f64)).filter(|items| items.0 > 0.0);
        self.samples_s.push(rate.map_or(time_s, |rate| rate.work / rate.per_s));
        self.work.push(rate.map(|rate| WorkAmount(rate.work)).or(finish.work).or(work).or(timed_items));
        self.rates.extend(rate);
        self.latencies.add_run(latencies, own.latencies.clone());
        for (name, &value) in own.metrics.iter().filter(|(name, _)| is_metric_name(name)) {
            if self.custom.len() < MAX_METRICS || self.custom.contains_key(name) {
                self.custom.entry(name.clone()).or_default().push(value);
            }
        }
    }

    pub fn fail(&mut self, status: Status, exit: Exit, why: &str) {
        self.failure = Some(RunFailure { status, exit, why: bounded(why) });
    }

    pub fn outcome(self, params: Map<String, Value>) -> Outcome {
        Outcome {
            status: self.failure.as_ref().map_or(Status::Ok, |failure| failure.status),
            params,
            samples_work: self.samples_work(),
            metrics: self.metrics(),
            samples_s: self.samples_s,
            notes: self
                .notes
                .into_iter()
                .map(Note::Program)
                .chain(self.first_ignored.map(|first| Note::Ignored { count: self.ignored, first }))
                .chain(self.failure.map(|failure| Note::Cause(failure.why)))
                .collect(),
            ..Outcome::default()
        }
    }

    /// Each sample's work and its unit. Items are counted only if every run counted them.
    fn amounts(&self) -> (Vec<f64>, &'static str) {
        let items: Option<Vec<f64>> = self.work.iter().map(|work| work.map(|work| work.0)).collect();
        items.map_or_else(|| (vec![1.0; self.work.len()], "run"), |items| (items, "item"))
    }

    /// Empty unless the work varied.
    fn samples_work(&self) -> Vec<f64> {
        let (amounts, _) = self.amounts();
        if amounts.iter().all(|&amount| amount == amounts[0]) { Vec::new() } else { amounts }
    }

    fn metrics(&self) -> Metrics {
        let (amounts, unit) = self.amounts();
        let Some(work) = stats::median(&amounts).filter(|_| self.failure.is_none()) else {
            return Metrics::default();
        };
        let mut metrics = Metrics::of_samples(&self.samples_s, work, unit);
        if self.rates.len() == self.samples_s.len() {
            metrics.work_unit = Some(word(self.rates[0].unit));
            metrics.work_per_s = stats::median(&self.rates.iter().map(|rate| rate.per_s).collect::<Vec<_>>());
            metrics.bandwidth_bytes_per_s =
                metrics.work_per_s.filter(|_| self.rates[0].unit == RateUnit::Byte);
        }
        let custom =
            self.custom.iter().filter_map(|(name, values)| Some((name.clone(), stats::median(values)?)));
        Metrics {
            stopped_by: Some(StoppedBy::Repeat),
            latencies: self.latencies.latencies(),
            custom: custom.collect(),
            ..metrics
        }
    }
}

fn failure(finish: &FinishedRun, measured: bool) -> Option<(Status, Exit, String)> {
    let by_signal = |signal: i32| Exit::signal(signal.clamp(1, 127));
    Some(match &finish.ending {
        Ending::Exited { code: 0 } if finish.time_ns > 0 || !measured => return None,
        Ending::Exited { code: 0 } => {
            (Status::Skipped, Exit::UNABLE, "no time passed between `begin` and `end`".into())
        }
        &Ending::Exited { code } => {
            (Status::Crashed, Exit(code), format!("the command exited with code {code}"))
        }
        &Ending::Killed { signal } => {
            (Status::Crashed, by_signal(signal), format!("the command was killed by {}", name(signal)))
        }
        Ending::TimedOut => {
            (Status::Hung, Exit::UNABLE, "the command ran past --timeout, and was ended".into())
        }
        &Ending::Stopped { signal } => {
            (Status::Interrupted, by_signal(signal), format!("the command was stopped by {}", name(signal)))
        }
        Ending::NotStarted { message } | Ending::NothingFound { message } => {
            (Status::Skipped, Exit::UNABLE, message.clone())
        }
        Ending::Wrong { code, message } => {
            (Status::Wrong, Exit((*code).max(1)), format!("the command's own check failed: {message}"))
        }
    })
}

fn name(signal: i32) -> String {
    nix::sys::signal::Signal::try_from(signal)
        .map_or_else(|_| format!("signal {signal}"), |signal| signal.to_string())
}

pub(super) fn bounded(text: &str) -> String {
    text.chars().take(MAX_NOTE_CHARS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(code: u8, seconds: u64, work: Option<f64>) -> FinishedRun {
        FinishedRun {
            ending: Ending::Exited { code },
            time_ns: seconds * 1_000_000_000,
            work: work.map(WorkAmount),
            notes: Vec::new(),
            own: Box::default(),
        }
    }

    #[test]
    fn the_commands_own_count_wins_over_the_flag() {
        let mut series = RunSeries::default();
        series.add(run(0, 50, None), &LatencyCounts::default(), false, Some(WorkAmount(10.0)));
        series.add(run(0, 2, Some(8.0)), &LatencyCounts::default(), true, Some(WorkAmount(10.0)));
        assert_eq!((series.metrics().work_per_s, series.samples_work()), (Some(4.0), Vec::new()));
    }

    #[test]
    fn a_failure_keeps_the_samples_and_takes_the_rate() {
        let mut series = RunSeries::default();
        series.add(run(0, 2, None), &LatencyCounts::default(), true, None);
        series.add(run(9, 1, None), &LatencyCounts::default(), true, None);
        assert_eq!((series.metrics(), series.failure.unwrap().exit), (Metrics::default(), Exit(9)));
        assert_eq!(series.samples_s, [2.0]);
    }

    #[test]
    fn a_client_cannot_fill_the_log_or_overflow_an_exit_code() {
        let notes = (0..100).map(|index| format!("{index}{}", "x".repeat(10_000))).collect();
        let mut series = RunSeries::default();
        series.add(
            FinishedRun { notes, ..FinishedRun::without_a_run(Ending::Killed { signal: i32::MAX }) },
            &LatencyCounts::default(),
            true,
            None,
        );
        assert!(series.notes.concat().len() <= MAX_NOTES * MAX_NOTE_CHARS);
        assert_eq!(series.failure.unwrap().exit, Exit(255));
    }
}
