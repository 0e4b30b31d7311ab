//! What a supervisor and its worker say to each other, as lines of JSON. Both are the same binary.

use serde::{Deserialize, Serialize};

use crate::backend::BackendFacts;
use crate::bench::{Conditions, Mark, Outcome};
use crate::gpu::Facts;
use crate::plan::kernel::KernelFiles;
use crate::plan::{BackendName, Plan};
use crate::record::{DeviceInfo, Point, Traits, UserKernel};

#[derive(Serialize, Deserialize)]
pub enum WorkerCommand {
    /// Asks for a back end's devices, and is the only command of its worker.
    List(BackendName),
    /// Otherwise always the first.
    Open(Box<Opening>),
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
    /// Frees the memory of the cases that rounds have set up.
    Release,
    /// Counts so many cycles again and again. After its [`WorkerReply::Mark`] it goes on until `Continue`.
    CountCycles(u64),
    /// Answers [`WorkerReply::Mark`]: the sensors are ready.
    Continue,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Opening {
    pub plan: Plan,
    pub kernel: Option<KernelFiles>,
    /// False for a worker that replaces another.
    pub is_first: bool,
}

#[derive(Serialize, Deserialize)]
pub enum WorkerReply {
    Listed(Vec<BackendFacts>),
    Opened(Box<WorkerInfo>),
    Refused(Refusal),
    /// The GPU should answer within so many seconds. `None` once it has.
    Waiting(Option<f64>),
    Mark(Mark),
    Done(Box<Outcome>),
}

/// The device that a worker opened, and the plan's cases on it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkerInfo {
    pub device: DeviceInfo,
    /// Only for a GPU that CUDA drives.
    pub gpu: Option<Facts>,
    pub backend: Option<BackendFacts>,
    pub cases: Vec<CaseName>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CaseName {
    pub bench: String,
    /// A record's `case` without its clocks.
    pub subject: String,
    pub traits: Traits,
    pub kernel: Option<UserKernel>,
    pub variant: Option<String>,
}

impl CaseName {
    /// A record's `case`.
    pub fn at(&self, point: &Point) -> String {
        self.point(point).case(&self.subject)
    }

    /// A record's `point`: the board's, and the variant.
    pub fn point(&self, of_board: &Point) -> Point {
        of_board.with_variant(self.variant.as_deref())
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Refusal {
    NoGpu(String),
    BadInput(String),
    /// The device is usable, but something else that the plan needs is not there.
    Lacking(String),
    Broken(String),
}
