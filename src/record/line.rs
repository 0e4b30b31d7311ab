//! The four kinds of line in a run's log.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Agent, BoardInfo, Record};

/// Rises only with a change that an older reader would misread.
pub const SCHEMA: u32 = 1;

/// One line of a jetbench log. Readers ignore fields and values that they don't know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Line {
    Start(Box<Start>),
    Result(Box<Record>),
    Event(Box<Event>),
    End(Box<End>),
    #[serde(other)]
    #[schemars(skip)]
    Unknown,
}

/// What every line carries.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Stamp {
    pub schema: u32,
    pub run: String,
    /// Counts the runs of one state folder. It orders them where the wall clock can't.
    #[serde(default)]
    pub run_seq: u64,
    /// Counts the lines of one run, from 0.
    #[serde(default)]
    pub seq: u64,
    /// The wall clock, in UTC.
    #[serde(default)]
    pub time: String,
    #[serde(flatten)]
    pub boot: Boot,
}

/// Places a line in time on a board whose wall clock can't be trusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Boot {
    /// Whether the wall clock had been set from the network.
    pub time_synced: Option<bool>,
    pub boot_id: Option<String>,
    pub uptime_s: Option<f64>,
}

/// Written before any load.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Start {
    #[serde(flatten)]
    pub stamp: Stamp,
    pub agent: Agent,
    pub board: BoardInfo,
    pub task: Task,
    pub origin: Origin,
    /// The settings, with the keys of a plan file.
    pub plan: Map<String, Value>,
    /// The `case` of each result to come, in order, where that is known beforehand.
    pub cases: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    #[default]
    Run,
    Soak,
    Exec,
    #[serde(other)]
    Unknown,
}

/// Who asked for a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Origin {
    pub trigger: Trigger,
    pub user: Option<String>,
    pub uid: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    #[default]
    Person,
    Boot,
    Timer,
    #[serde(other)]
    Unknown,
}

/// Something that happened in mid-run, written at once.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Event {
    #[serde(flatten)]
    pub stamp: Stamp,
    /// `wrong`, `crashed`, `hung`, `throttled`, `reboot`, `resumed` or `clock_jump`.
    pub event: String,
    pub case: Option<String>,
    pub message: String,
    /// A soak's time under load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_s: Option<f64>,
    /// How many threads or elements were wrong in a soak's round.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrong_count: Option<u64>,
    /// The first of the wrong threads or elements.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub mismatches: Vec<Mismatch>,
}

/// One wrong thread or element.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Mismatch {
    pub index: u64,
    /// In hexadecimal.
    pub expected_bits: String,
    pub actual_bits: String,
}

/// Written last. A log that doesn't end with one is an incomplete run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct End {
    #[serde(flatten)]
    pub stamp: Stamp,
    pub verdict: RunVerdict,
    pub reason: EndReason,
    pub exit_code: u8,
    pub message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub soak: Option<super::SoakSummary>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunVerdict {
    Pass,
    /// A verdict against the board.
    Fail,
    /// Not all of it could be done.
    Incomplete,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum EndReason {
    Done,
    Cancelled,
    Reboot,
    Overheat,
    DiskFull,
    /// Another program changed the power mode or the clock limits.
    Disturbed,
    Error,
    #[default]
    #[serde(other)]
    Unknown,
}
