//! The result of one case, before the supervisor adds the board's readings to it.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{NumberType, WrongValues};
use crate::backend::Unable;
use crate::error::BadInput;
use crate::gpu::{ClockReadings, DriverError, PtxError};
use crate::record::{ClockSource, Metrics, Mismatch, Note, Status};
use crate::stats;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub status: Status,
    /// It was skipped for lack of something, such as memory, and not because it doesn't apply.
    pub unable: bool,
    pub params: Map<String, Value>,
    pub notes: Vec<Note>,
    pub samples_s: Vec<f64>,
    pub samples_work: Vec<f64>,
    pub metrics: Metrics,
    pub limit: Option<Limit>,
    /// The type of its operations, if the result is to have the whole roofline beside it.
    pub roofline: Option<NumberType>,
    /// None where no cycles were counted.
    pub clock: Option<MeasuredClock>,
    pub mismatches: Vec<Mismatch>,
    /// How long a soak's round kept the load going.
    pub loaded_s: f64,
    /// For `switch`: when each count of the GPU's cycles ended, and the rate that it showed.
    pub counted_rates: Vec<(f64, f64)>,
}

/// Why a case is skipped.
#[derive(Debug, thiserror::Error)]
pub enum Skip {
    #[error("{0}")]
    NotApplicable(String),
    #[error("{0}")]
    TooLarge(String),
}

/// Which of the hardware's limits bounds a rate.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Limit {
    Bandwidth,
    MultiplyAdds(NumberType),
    /// The lower of the two, for so many operations a byte.
    Roof(NumberType, f64),
    /// The same, for a rate in bytes.
    RoofInBytes(NumberType, f64),
    Tensor(TensorType),
}

/// The type of a tensor core's operands. Its sums have 32 bits, except in `F16F16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TensorType {
    F16,
    F16F16,
    Bf16,
    Tf32,
    I8,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct MeasuredClock {
    pub median_hz: f64,
    pub lowest_hz: f64,
    pub highest_hz: f64,
    /// The lowest reading that the next one did not confirm. It counts only if the board shows a cause.
    pub stray_hz: Option<f64>,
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
            stray_hz: readings.stray_hz.into_iter().reduce(f64::min),
            source,
        })
    }
}

impl Outcome {
    pub fn failed(status: Status, why: impl Into<String>) -> Self {
        Self { status, notes: vec![Note::Cause(why.into())], ..Self::default() }
    }

    /// Why it is not `ok`.
    pub fn cause(&self) -> String {
        self.notes.iter().rfind(|note| matches!(note, Note::Cause(_))).map(Note::sentence).unwrap_or_default()
    }

    /// The process that ran it can't be trusted with another case.
    pub fn poisons_worker(&self) -> bool {
        matches!(self.status, Status::Crashed | Status::Hung | Status::Interrupted)
    }

    pub(super) fn set_wrong(&mut self, wrong: WrongValues) {
        self.status = Status::Wrong;
        self.notes.push(Note::Cause(wrong.to_string()));
        self.metrics =
            Metrics { wrong_count: Some(wrong.count), failed_bits: wrong.positions(), ..Metrics::default() };
        self.mismatches = wrong.first;
    }

    pub(super) fn set_error(&mut self, error: &anyhow::Error) {
        let code = error.downcast_ref::<DriverError>().map(|error| error.code);
        let skip = error.downcast_ref::<Skip>();
        let refused = error.is::<PtxError>()
            || error.is::<BadInput>()
            || error.is::<Unable>()
            || code == Some(DriverError::OUT_OF_MEMORY);
        self.unable = refused || matches!(skip, Some(Skip::TooLarge(_)));
        self.status = match code {
            _ if refused || skip.is_some() => Status::Skipped,
            Some(DriverError::LAUNCH_TIMEOUT) => Status::Hung,
            _ => Status::Crashed,
        };
        self.notes.push(Note::Cause(format!("{error:#}")));
        self.metrics = Metrics::default();
        self.samples_s.clear();
        self.samples_work.clear();
    }
}
