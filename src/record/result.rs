//! A result: one case's figures, with everything needed to read them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Ecc, Extremes, LimitCheck, Metrics, Note, Point, Power, Stamp, Thermal, UserKernel};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Record {
    #[serde(flatten)]
    pub stamp: Stamp,
    #[serde(default)]
    pub agent: Agent,
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    #[serde(default)]
    pub board: BoardInfo,
    /// Null for `exec`, which opens no device.
    pub device: Option<DeviceInfo>,
    pub bench: String,
    /// What was asked: the key that pairs the results of two runs.
    pub case: String,
    /// The case without its point: what the results of a sweep have in common.
    #[serde(default)]
    pub subject: String,
    #[serde(default)]
    pub point: Point,
    #[serde(default)]
    pub traits: Traits,
    /// Only for a user's own kernel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kernel: Option<UserKernel>,
    /// What was used: shrunk sizes, tuned shapes, cycles.
    #[serde(default)]
    pub params: Map<String, Value>,
    pub status: Status,
    /// For a failure that the status doesn't fully tell: a program's own code, or 3 for a case that was skipped
    /// for want of something, such as memory.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<u8>,
    /// Where the status is not `ok`, the first one says why.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The kind of each note, such as `shrunk`. Scripts should go by these, since the sentences may change.
    #[serde(default)]
    pub note_kinds: Vec<String>,
    #[serde(default)]
    pub samples_s: Vec<f64>,
    /// The work of each sample, where it varies: a micro-kernel's time is fixed, and its work is not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples_work: Vec<f64>,
    #[serde(default)]
    pub metrics: Metrics,
    #[serde(default)]
    pub clock: Clock,
    /// Null without a sensor.
    pub power: Option<Power>,
    pub thermal: Option<Thermal>,
    /// Only where the GPU has such counters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ecc: Option<Ecc>,
    /// One for each limit of `--require`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub limits: Vec<LimitCheck>,
}

impl Record {
    pub fn short_case(&self) -> String {
        self.point.short_case(&self.subject)
    }

    /// `name` is a benchmark or a family.
    pub fn is_of(&self, name: &str) -> bool {
        self.bench.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// Whether it has a note of the same kind as this one.
    pub fn has_note(&self, like: &Note) -> bool {
        self.note_kinds.contains(&like.kind())
    }

    /// Whether its power reading still shows some of what ran before, and so proves nothing.
    pub fn power_lags(&self) -> bool {
        self.has_note(&Note::TooShortForPower { needed_s: 0.0 })
    }

    /// Whether it covers a stretch of a soak, and so has rounds in place of samples.
    pub fn is_interval(&self) -> bool {
        self.metrics.elapsed_s.is_some()
    }

    /// Whether a resume keeps it. A benchmark's crash is a finding about the board, so it is never tried again.
    pub fn is_final(&self) -> bool {
        match self.status {
            Status::Ok | Status::Wrong => true,
            Status::Crashed | Status::Hung => !self.traits.program,
            Status::Skipped | Status::Interrupted | Status::Unknown => false,
        }
    }

    pub fn extremes(&self) -> Extremes {
        Extremes {
            max_c: self.thermal.as_ref().and_then(|thermal| thermal.max_c),
            lowest_hz: self.clock.lowest_hz,
            min_input_v: self.power.as_ref().and_then(|power| power.min_input_v),
        }
    }

    /// Why it is not `ok`.
    pub fn cause(&self) -> Option<&str> {
        self.notes.first().filter(|_| self.status != Status::Ok).map(String::as_str)
    }
}

/// What analysis needs to know of a benchmark, so that it never goes by a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Traits {
    /// Its best result belongs in a run's summary.
    pub headline: bool,
    /// Its time is mostly the driver's and the scheduler's, so it follows the CPU's clock.
    pub host_bound: bool,
    /// It is a user's program, so jetbench did not check its answers.
    pub program: bool,
    /// Other programming models have the same kernel, which `bench` names after its dot.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub portable: bool,
    /// It is one kernel of a program. The result of the whole program comes before it, and has the power.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub part: bool,
    /// How many results of its parts follow it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parts: Option<u8>,
    /// The curve that its results are points of.
    pub curve: Option<Curve>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Curve {
    /// The rate against `params.flop_per_byte`.
    Roofline,
    /// The rate against `params.working_set_bytes`.
    Bandwidth,
    /// The latency against `params.working_set_bytes`.
    Latency,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Wrong,
    Skipped,
    Crashed,
    Hung,
    Interrupted,
    #[default]
    #[serde(other)]
    Unknown,
}

impl Status {
    pub fn is_unfinished(self) -> bool {
        matches!(self, Self::Interrupted | Self::Unknown)
    }

    /// A skipped case counts, since it gave no figure.
    pub fn has_failed(self) -> bool {
        self != Self::Ok && !self.is_unfinished()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Agent {
    pub version: String,
}

impl Agent {
    pub fn this() -> Self {
        Self { version: env!("CARGO_PKG_VERSION").into() }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BoardInfo {
    /// A hash of the module's serial number, since cloned cards share a host name.
    pub id: Option<String>,
    pub hostname: Option<String>,
    pub model: Option<String>,
    pub soc: Option<String>,
    pub l4t: Option<String>,
    pub kernel: Option<String>,
    pub power_mode: Option<String>,
    /// The GPU clock's real ceiling, jetbench's pins aside. It shows a power mode that failed to apply.
    pub gpu_max_hz: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DeviceInfo {
    pub kind: DeviceKind,
    pub name: String,
    pub compute_capability: Option<String>,
    pub sms: Option<u32>,
    pub l2_bytes: Option<u64>,
    /// The CUDA version of the driver; through OpenCL, `OpenCL (PLATFORM VERSION)`.
    pub driver: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DeviceKind {
    Gpu,
    Cpu,
    #[default]
    #[serde(other)]
    Unknown,
}

/// The GPU clock that was asked for, the one that was measured, and whether they agree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Clock {
    pub requested_hz: Option<u64>,
    /// The median over the samples.
    pub measured_hz: Option<u64>,
    /// The slowest reading.
    pub lowest_hz: Option<u64>,
    /// How far the counted median is from the request, as a share of it. Negative for a slower clock.
    pub offset: Option<f64>,
    pub source: Option<ClockSource>,
    pub verdict: ClockVerdict,
    pub cause: Option<ClockCause>,
    pub emc: Option<SideClock>,
    pub cpu: Option<SideClock>,
}

/// The memory or CPU clock, as sysfs showed it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SideClock {
    pub requested_hz: Option<u64>,
    pub measured_hz: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClockSource {
    /// The kernel counted its own cycles.
    Kernel,
    /// Short counting kernels ran around the samples.
    Probe,
    /// `cur_freq` was sampled.
    Sysfs,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClockVerdict {
    /// Counted cycles agree with the request in every sample.
    Held,
    /// Only sysfs says so.
    Set,
    /// Slower than the request.
    Throttled,
    /// Faster than the request, or another program changed the limits or the power mode.
    Disturbed,
    #[default]
    Unpinned,
    #[serde(other)]
    Unknown,
}

impl ClockVerdict {
    /// Whether the GPU ran at another clock than the one it was pinned to.
    pub fn is_off(self) -> bool {
        !matches!(self, Self::Held | Self::Set | Self::Unpinned)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClockCause {
    Heat,
    OverCurrent,
    LimitsChanged,
    PowerModeChanged,
    #[serde(other)]
    Unknown,
}
