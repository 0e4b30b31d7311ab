//! The figures of a result, in base units. Only an `ok` result has rates.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::{Latencies, Rounds};
use crate::stats;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Metrics {
    /// The median sample. Rates follow from it.
    pub time_s: Option<f64>,
    pub best_time_s: Option<f64>,
    /// The samples' scaled median absolute deviation, over their median.
    pub spread: Option<f64>,
    pub stopped_by: Option<StoppedBy>,
    /// One sample's work.
    #[serde(serialize_with = "whole_where_possible")]
    pub work: Option<f64>,
    /// `byte`, `iteration`, `flop`, `op`, `element`, `load`, `launch`, `run`, `item`, `query` or `token`.
    pub work_unit: Option<String>,
    /// The rate, whatever its unit.
    pub work_per_s: Option<f64>,
    /// The hardware's limit on `work_per_s` at the measured clocks, where that is known.
    pub limit_per_s: Option<f64>,
    pub share_of_limit: Option<f64>,
    /// For a Jetson's headline figures.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected: Option<Expected>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bandwidth_bytes_per_s: Option<f64>,
    /// Of a user's kernel, by the operations that its file declares.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operations_per_s: Option<f64>,
    /// For a user's kernel that declares its bytes and its operations.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub roof: Option<Roof>,
    /// Of all threads together, in one sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iterations: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub iterations_per_s: Option<f64>,
    /// As one thread sees it, waiting for its turn included.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles_per_iteration: Option<f64>,
    /// How many threads or elements were wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wrong_count: Option<u64>,
    /// The bit positions that failed in `memtest`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_bits: Vec<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub norm: Option<f64>,
    /// The time of the same work without overlap, over `time_s`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gain: Option<f64>,
    /// The time of one load or launch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_s: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency_cycles: Option<f64>,
    /// The steps of the median sample, from its start.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub phases: Vec<Phase>,
    /// Hardware counters for one sample; null where the device has no such counter.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counters: BTreeMap<String, Option<serde_json::Number>>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub warp_timers: BTreeMap<String, WarpTimer>,
    /// What a user's program reported of its latencies, over all measured runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latencies: Option<Latencies>,
    /// A user's program's own metrics: the median of the last value of each run.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub custom: BTreeMap<String, f64>,
    /// For a program that was measured under `--beside`'s load.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beside: Option<Beside>,
    /// For `switch`: the time between two readings of the clock. A sample may be too long by up to this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolution_s: Option<f64>,
    /// A soak's time under load, up to the end of this interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elapsed_s: Option<f64>,
    /// A soak's rounds in this interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rounds: Option<Rounds>,
}

impl Metrics {
    /// The figures that follow from the samples and from one sample's work.
    pub fn of_samples(samples_s: &[f64], work: f64, work_unit: &str) -> Self {
        let time_s = stats::median(samples_s);
        let work_per_s = time_s.map(|time| work / time).filter(|rate| rate.is_finite());
        Self {
            time_s,
            best_time_s: samples_s.iter().copied().reduce(f64::min),
            spread: stats::spread(samples_s),
            work: Some(work),
            work_unit: Some(work_unit.into()),
            work_per_s,
            bandwidth_bytes_per_s: work_per_s.filter(|_| work_unit == "byte"),
            iterations_per_s: work_per_s.filter(|_| work_unit == "iteration"),
            ..Self::default()
        }
    }

    pub fn set_limit(&mut self, limit_per_s: f64) {
        self.limit_per_s = Some(limit_per_s);
        self.share_of_limit = self.work_per_s.map(|rate| rate / limit_per_s);
    }
}

fn whole_where_possible<S: Serializer>(work: &Option<f64>, serializer: S) -> Result<S::Ok, S::Error> {
    match *work {
        Some(work) if work == (work as u64) as f64 => serializer.serialize_u64(work as u64),
        other => other.serialize(serializer),
    }
}

/// The hardware's two limits, at the measured clocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Roof {
    pub bytes_per_s: f64,
    pub operations_per_s: f64,
}

/// What a healthy module should reach. These rates are derived, not measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Expected {
    /// The benchmark, or the family whose best result it applies to.
    pub of: String,
    /// At the pinned clocks, or else at the power mode's caps.
    pub per_s: f64,
    /// With every SM on and the top clocks. Null where a lower clock was asked for.
    pub unrestricted_per_s: Option<f64>,
    /// Someone's measurement that the rates are scaled from. Null where they rest on the hardware's limit alone.
    pub published_per_s: Option<f64>,
    pub conditions: Option<String>,
    pub source: Option<String>,
}

/// How many times as slow a program was beside a load as alone, just before and at the same point.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Beside {
    /// The load's rounds meanwhile, each checked and right.
    pub rounds: u64,
    /// The rate alone, over this rate.
    pub slowdown: Option<f64>,
    /// This percentile of the latencies, over the one alone.
    pub p50_slowdown: Option<f64>,
    pub p99_slowdown: Option<f64>,
}

/// What ended the sampling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum StoppedBy {
    /// The spread fell under 0.5%.
    Spread,
    Deadline,
    Repeat,
    #[serde(other)]
    Unknown,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Phase {
    pub name: String,
    /// `cpu`, `copy` or `gpu`.
    pub lane: String,
    pub start_s: f64,
    pub end_s: f64,
}

/// One timed section of a kernel, over the warps of its first block.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct WarpTimer {
    pub calls: u64,
    /// With the timer's own cost taken off.
    pub cycles_per_call: f64,
    pub warps: u32,
}
