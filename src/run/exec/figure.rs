//! One thing that a program has said of its own work, by whichever way it said it.

use crate::plan::WorkAmount;
use crate::record::Latencies;
use crate::run::exec_messages::{MAX_LATENCY_NS, OwnKernel, OwnRate};

/// The metric that stands for the program's rate.
pub const RATE_METRIC: &str = "rate";

#[derive(Clone, Debug, PartialEq)]
pub enum ProgramFigure {
    /// In nanoseconds.
    Latency(u64),
    Work(Option<WorkAmount>),
    Metric(String, f64),
    Rate(OwnRate),
    Kernel(Box<OwnKernel>),
    /// The program's own summary of its latencies.
    Summary(Latencies),
    /// The stretch that the program timed lasted this many seconds, and has just ended.
    Timed(f64),
    /// The program checked its answers and found them wrong.
    Wrong(String),
    /// What could not be read, and where it stood.
    Ignored(String),
}

impl ProgramFigure {
    pub fn latency(number: &str, unit_ns: f64) -> Option<Self> {
        let ns = number.parse::<f64>().ok()? * unit_ns;
        (0.0..=MAX_LATENCY_NS as f64).contains(&ns).then(|| Self::Latency(ns.round() as u64))
    }

    pub fn work(number: &str) -> Option<Self> {
        let none = || (number.parse() == Ok(0.0)).then_some(None);
        number.parse().ok().map(Some).or_else(none).map(Self::Work)
    }

    pub fn metric(name: &str, number: &str) -> Option<Self> {
        let is_allowed = |value: &f64| value.is_finite() && (name != RATE_METRIC || *value > 0.0);
        number.parse().ok().filter(is_allowed).map(|value| Self::Metric(name.into(), value))
    }
}
