//! What became of one case: a result before it is stamped with its conditions.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Faults, Unfit};
use crate::error::{BadInput, Exit};
use crate::gpu::{ClockReadings, Fault, Unloadable};
use crate::record::{ClockSource, Metrics, Mismatch, Status};
use crate::stats;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    /// It was skipped for want of something, not because it doesn't apply.
    pub unable: bool,
    pub params: Map<String, Value>,
    pub notes: Vec<String>,
    pub samples_s: Vec<f64>,
    pub samples_work: Vec<f64>,
    pub metrics: Metrics,
    pub limit: Option<Limit>,
    /// None where no cycles were counted.
    pub clock: Option<MeasuredClock>,
    pub mismatches: Vec<Mismatch>,
}

/// Which of the hardware's limits bounds a rate.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Limit {
    Bandwidth,
    MultiplyAdds(Number),
    /// The lower of the two, for so many operations a byte.
    Roof(Number, f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Number {
    F16x2,
    F32,
    F64,
    I32,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct MeasuredClock {
    pub median_hz: f64,
    pub lowest_hz: f64,
    pub highest_hz: f64,
    pub source: ClockSource,
}

impl MeasuredClock {
    pub(super) fn of(readings: ClockReadings) -> Option<Self> {
        let (hz, source) = if readings.by_kernel_hz.is_empty() {
            (readings.by_probe_hz, ClockSource::Probe)
        } else {
            (readings.by_kernel_hz, ClockSource::Kernel)
        };
        let extreme = |pick: fn(f64, f64) -> f64| hz.iter().copied().reduce(pick);
        Some(Self {
            median_hz: stats::median(&hz)?,
            lowest_hz: extreme(f64::min)?,
            highest_hz: extreme(f64::max)?,
            source,
        })
    }
}

impl Outcome {
    pub fn failed(status: Status, why: impl Into<String>) -> Self {
        Self { status, notes: vec![why.into()], ..Self::default() }
    }

    pub fn exit(&self) -> Exit {
        match self.status {
            Status::Ok => Exit::OK,
            Status::Skipped if !self.unable => Exit::OK,
            Status::Wrong => Exit::VERDICT,
            _ => Exit::UNABLE,
        }
    }

    /// The process that ran it can't be trusted with another case.
    pub fn poisons_worker(&self) -> bool {
        matches!(self.status, Status::Crashed | Status::Hung | Status::Interrupted)
    }

    pub(super) fn set_wrong(&mut self, faults: Faults) {
        self.status = Status::Wrong;
        self.notes.push(faults.to_string());
        self.metrics = Metrics { wrong_count: Some(faults.count), ..Metrics::default() };
        self.mismatches = faults.first;
    }

    pub(super) fn set_error(&mut self, error: &anyhow::Error) {
        let code = error.downcast_ref::<Fault>().map(|fault| fault.code);
        let unfit = error.downcast_ref::<Unfit>();
        let refused =
            error.is::<Unloadable>() || error.is::<BadInput>() || code == Some(Fault::OUT_OF_MEMORY);
        self.unable = refused || matches!(unfit, Some(Unfit::TooLarge(_)));
        self.status = match code {
            _ if refused || unfit.is_some() => Status::Skipped,
            Some(Fault::LAUNCH_TIMEOUT) => Status::Hung,
            _ => Status::Crashed,
        };
        self.notes.push(format!("{error:#}"));
        self.metrics = Metrics::default();
        self.samples_s.clear();
        self.samples_work.clear();
    }
}
