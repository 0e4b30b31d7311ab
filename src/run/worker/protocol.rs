//! What a supervisor and its worker say to each other, as lines of JSON. Both are the same binary.

use serde::{Deserialize, Serialize};

use crate::bench::{Conditions, Mark, Outcome};
use crate::board::ClockPoint;
use crate::gpu::Facts;
use crate::plan::Plan;
use crate::record::DeviceInfo;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Always the first.
    Open(Box<Plan>),
    Measure {
        case: usize,
        conditions: Conditions,
    },
    /// Keeps the case set up, for its next round.
    Round {
        case: usize,
        conditions: Conditions,
        seconds: f64,
    },
    /// The answer to a mark.
    GoOn,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Opened(Offer),
    Refused(Refusal),
    /// How long the GPU may now take, or that it has answered.
    Waiting(Option<f64>),
    Mark(Mark),
    Done(Box<Outcome>),
}

/// A worker's device, and the cases that the plan comes to there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Offer {
    pub device: DeviceInfo,
    pub gpu: Option<Facts>,
    pub cases: Vec<CaseName>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaseName {
    pub bench: String,
    /// A record's `case`, but for the clocks.
    pub subject: String,
}

impl CaseName {
    /// A record's `case`.
    pub fn at(&self, point: &ClockPoint) -> String {
        format!("{} {point}", self.subject)
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Refusal {
    NoGpu(String),
    BadInput(String),
    Broken(String),
}
