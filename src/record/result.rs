//! A result: one case's figures, with everything needed to read them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Metrics, Power, Stamp, Thermal};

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
    /// What was used: shrunk sizes, tuned shapes, cycles.
    #[serde(default)]
    pub params: Map<String, Value>,
    pub status: Status,
    /// Where the status is not `ok`, the first one says why.
    #[serde(default)]
    pub notes: Vec<String>,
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
}

impl Record {
    /// The case without its clocks: what the points of a sweep have in common.
    pub fn subject(&self) -> &str {
        self.case.rsplit_once(" gpu=").map_or(&self.case, |(subject, _)| subject)
    }

    /// Why it is not `ok`.
    pub fn cause(&self) -> Option<&str> {
        self.notes.first().filter(|_| self.status != Status::Ok).map(String::as_str)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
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
    /// The CUDA version of the driver.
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
