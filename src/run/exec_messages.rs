//! What the two halves of `exec` say to each other. Through the service, these cross its socket.

use std::collections::BTreeMap;
use std::ffi::OsString;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::error::bad_input;
use crate::plan::{Capture, KnownProgram, MAX_WARMUP, ProgramPlan, WorkAmount};
use crate::record::{Latencies, Point};

/// About eleven days.
pub const MAX_LATENCY_NS: u64 = 1_000_000_000_000_000;

pub const MAX_KERNELS: usize = 16;

const MAX_NAME_BYTES: usize = 200;
const MAX_COMMAND_BYTES: usize = 1000;
/// A longer command line is cut to make a name.
const DEFAULT_NAME_BYTES: usize = 48;

/// From the supervisor to the launcher.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Instruction {
    /// Where the next runs are measured.
    Point(Point),
    /// The timeout of the next runs, unless the user gave one.
    HungAfter { seconds: u64 },
    /// The clocks are set: run the command once.
    Run,
    /// End the command and its children, with this signal first.
    Stop { signal: i32 },
}

/// From the launcher to the supervisor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProgramReport {
    /// The first report, and the only one that answers no instruction.
    #[serde(rename = "request")]
    Info(ProgramInfo),
    Started,
    /// The command wrote `begin`.
    Began,
    /// The command wrote `end`.
    Ended,
    /// Latencies that the command has just reported, in nanoseconds.
    Latencies(Vec<u64>),
    /// The command's output says that the stretch that it timed has just ended. A later one replaces it.
    Timed {
        length_s: f64,
    },
    Finished(FinishedRun),
}

/// What is to be measured. Its texts are for the record alone: the supervisor runs nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProgramInfo {
    pub name: String,
    pub command: String,
    pub warmup: u64,
    pub work: Option<WorkAmount>,
    pub parse: Option<KnownProgram>,
    #[serde(default, deserialize_with = "crate::plan::captures")]
    pub capture: Vec<Capture>,
    /// False for a 0.1.0 client, which doesn't know [`Instruction::Point`].
    #[serde(default)]
    pub takes_points: bool,
}

impl ProgramInfo {
    pub fn new(command: &[OsString], plan: &ProgramPlan) -> Self {
        let words: Vec<_> = command.iter().map(|word| word.to_string_lossy()).collect();
        // Only a NUL can't be quoted, and no argument can hold one.
        let line = shlex::try_join(words.iter().map(|word| &**word)).unwrap_or_default();
        Self {
            name: plan.name.clone().unwrap_or_else(|| shortened(&line, DEFAULT_NAME_BYTES)),
            command: shortened(&line, MAX_COMMAND_BYTES),
            warmup: plan.warmup.map_or(0, |warmup| warmup.0),
            work: plan.work,
            parse: plan.parse,
            capture: plan.capture.clone(),
            takes_points: true,
        }
    }

    /// A record's `params`.
    pub fn params(&self, repeat: u64) -> Map<String, Value> {
        let mut params = Map::from_iter([
            ("command".into(), self.command.as_str().into()),
            ("warmup".into(), self.warmup.into()),
            ("repeat".into(), repeat.into()),
            ("work".into(), self.work.map(|work| work.0).into()),
        ]);
        params.extend(self.parse.map(|program| ("parse".into(), program.to_string().into())));
        if !self.capture.is_empty() {
            params.insert("capture".into(), self.capture.iter().map(Capture::to_string).collect());
        }
        params
    }

    pub fn validate(&self) -> Result<()> {
        if self.name.trim().is_empty() || self.name.len() > MAX_NAME_BYTES {
            return Err(bad_input!("--name: a name has 1 to {MAX_NAME_BYTES} bytes, and is not all spaces"));
        }
        if self.command.len() > MAX_COMMAND_BYTES || self.warmup > MAX_WARMUP {
            return Err(bad_input!(
                "a request has at most {MAX_COMMAND_BYTES} bytes of command and {MAX_WARMUP} warm-up runs"
            ));
        }
        Ok(())
    }
}

/// A text that has to be cut ends in a hash of the whole, so that different commands stay different cases.
fn shortened(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.into();
    }
    let hash = Sha256::digest(text);
    let tail = format!("...{:08x}", u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]));
    let cut = (0..=max_bytes - tail.len()).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    format!("{}{tail}", &text[..cut])
}

/// One run of the command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FinishedRun {
    pub ending: Ending,
    /// From start to exit, or the sum of its stretches from `begin` to `end`.
    pub time_ns: u64,
    /// The sum of its `work` lines.
    pub work: Option<WorkAmount>,
    pub notes: Vec<String>,
    #[serde(default)]
    pub own: Box<OwnFigures>,
}

/// What the command said of one run, besides its work and its single latencies.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OwnFigures {
    pub rate: Option<OwnRate>,
    pub latencies: Option<Latencies>,
    /// The last value of each.
    pub metrics: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kernels: Vec<OwnKernel>,
    /// How many lines or values could not be read, and the first in words.
    pub ignored: u64,
    pub first_ignored: Option<String>,
}

/// A kernel that the program timed apart from its others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnKernel {
    pub name: String,
    /// Its work is the bytes of one repetition.
    pub rate: OwnRate,
    pub setup: KernelSetup,
}

/// The `params` of a kernel's result. What the program did not print is null.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelSetup {
    pub model: Option<String>,
    pub version: Option<String>,
    pub device: Option<String>,
    pub memory: Option<String>,
    pub precision: Option<String>,
    /// The elements in each array.
    pub size: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub size_is_rounded: bool,
    pub statistic: Statistic,
}

/// Which time of its repetitions a rate follows from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Statistic {
    #[default]
    Best,
    Mean,
}

/// A rate by the program's own clock, and the work that it was timed over.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct OwnRate {
    pub per_s: f64,
    pub work: f64,
    pub unit: RateUnit,
}

impl OwnRate {
    /// None unless both numbers are above zero and within reason.
    pub fn new(per_s: f64, work: f64, unit: RateUnit) -> Option<Self> {
        [per_s, work].iter().all(|number| (1e-9..=1e30).contains(number)).then_some(Self {
            per_s,
            work,
            unit,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RateUnit {
    Item,
    Query,
    Token,
    Byte,
}

impl FinishedRun {
    pub fn without_a_run(ending: Ending) -> Self {
        Self { ending, time_ns: 0, work: None, notes: Vec::new(), own: Box::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited {
        code: u8,
    },
    /// By a signal that didn't come through us.
    Killed {
        signal: i32,
    },
    TimedOut,
    /// We ended it, because of this signal.
    Stopped {
        signal: i32,
    },
    NotStarted {
        message: String,
    },
    /// It exited with 0, but its output lacks what was to be read from it.
    NothingFound {
        message: String,
    },
    /// It exited after saying that its own check of its answers failed.
    Wrong {
        code: u8,
        message: String,
    },
}

#[cfg(test)]
mod tests {
    use super::*;

    fn info(command: &[&str]) -> ProgramInfo {
        ProgramInfo::new(&command.iter().map(OsString::from).collect::<Vec<_>>(), &ProgramPlan::default())
    }

    #[test]
    fn a_command_names_its_own_case() {
        assert_eq!(info(&["./infer", "a b"]).name, "./infer 'a b'");
        let long = "ü".repeat(5000);
        let (one, other) = (info(&["./infer", &long, "1"]), info(&["./infer", &long, "2"]));
        assert_ne!(one.name, other.name);
        assert!(one.name.starts_with("./infer") && one.name.len() <= DEFAULT_NAME_BYTES);
        one.validate().unwrap();
    }
}
