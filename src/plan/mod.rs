//! What to run. Flags, plan files and socket messages all become one [`Plan`], by the same parsers.

mod capture;
mod clock;
mod file;
pub mod kernel;
mod labels;
mod names;
mod program;
mod require;
mod soak;
#[cfg(test)]
mod tests;
mod trace;
mod tune;
mod work;

use std::collections::BTreeMap;

use anyhow::Result;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use capture::{Capture, list as captures};
pub use clock::ClockPlan;

pub use labels::{Label, Labels};
pub use program::{KnownProgram, MAX_WARMUP, ProgramPlan, WorkAmount};
pub use require::{Dimension, Quantity, Requirement, Requirements};
pub use soak::{OnReboot, SoakPlan};
pub use trace::{TraceInterval, TracePlan};
pub use tune::TunePlan;
pub use work::{BackendName, DeviceChoice, Extent, MAX_SAMPLES, Memory, Precision, Repeat, Timing, WorkPlan};

use crate::axes::Choices;
use crate::error::bad_input;
use crate::input::Seconds;
use crate::text::did_you_mean;

const MAX_NAMES: usize = 256;
const MAX_TIME: Seconds = Seconds(3600.0);

/// The settings of a run, a soak, an exec or a tune. Every key is optional, and is named like its flag.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Plan {
    /// Benchmarks (`stream`) or single cases (`stream.triad`). Left out: the default suite
    #[serde(alias = "bench", deserialize_with = "names::list")]
    pub benchmarks: Vec<String>,
    #[serde(flatten)]
    pub axes: Choices,
    #[serde(flatten)]
    pub clocks: ClockPlan,
    #[serde(flatten)]
    pub work: WorkPlan,
    #[serde(flatten)]
    pub kernel: kernel::KernelPlan,
    #[serde(flatten)]
    pub trace: TracePlan,
    #[serde(flatten)]
    pub soak: SoakPlan,
    #[serde(flatten)]
    pub program: ProgramPlan,
    #[serde(flatten)]
    pub tune: TunePlan,
    /// Limits that the results must keep, such as `p99<33ms`
    pub require: Requirements,
    /// The user's own tags, kept in each record
    #[serde(alias = "label", deserialize_with = "labels::deserialize")]
    pub labels: Labels,
    /// Keys that this version doesn't know. [`Plan::validate`] refuses them.
    #[serde(flatten)]
    #[schemars(skip)]
    pub unknown: BTreeMap<String, Value>,
}

impl Plan {
    /// Checks what no single setting's parser can. Benchmark names are `run::check`'s to judge.
    pub fn validate(&self) -> Result<()> {
        self.refuse_unknown_keys()?;
        labels::validate(&self.labels)?;
        self.tune.validate()?;
        if self.kernel.kernel.is_some()
            && !matches!(self.work.device, None | Some(DeviceChoice::Auto | DeviceChoice::Gpu(_)))
        {
            return Err(bad_input!("--kernel is CUDA, so --device must be a GPU"));
        }
        if self.kernel.kernel.is_some() && self.soak.on_reboot == Some(OnReboot::Resume) {
            return Err(bad_input!(
                "--on-reboot resume: the service doesn't keep a kernel's files over a reboot"
            ));
        }
        if self.kernel.unchecked && self.kernel.kernel.is_none() {
            return Err(bad_input!("--unchecked goes with --kernel"));
        }
        if self
            .benchmarks
            .len()
            .max(self.program.beside.len())
            .max(self.work.counters.as_ref().map_or(0, Vec::len))
            > MAX_NAMES
        {
            return Err(bad_input!("a plan names at most {MAX_NAMES} benchmarks, and as many counters"));
        }
        if self.work.time.is_some() && self.work.iterations.is_some() {
            return Err(bad_input!("--time and --iterations both set a micro-kernel's length: give one"));
        }
        if self.work.time.is_some_and(|time| time > MAX_TIME) {
            return Err(bad_input!(
                "--time: at most 1h is allowed; for a longer load use `jetbench soak --duration`"
            ));
        }
        Ok(())
    }

    fn refuse_unknown_keys(&self) -> Result<()> {
        let Some(key) = self.unknown.keys().next() else { return Ok(()) };
        let known = Self::default().all_keys();
        let known: Vec<_> = known.keys().map(String::as_str).collect();
        Err(bad_input!(
            "unknown key '{key}'{} (allowed: {})",
            did_you_mean(key, known.clone()),
            known.join(", ")
        ))
    }

    fn all_keys(&self) -> Map<String, Value> {
        match serde_json::to_value(self) {
            Ok(Value::Object(keys)) => keys,
            _ => unreachable!("a plan is a struct of strings and numbers"),
        }
    }

    /// The keys that are set, for logs and socket messages. Leaving the others out lets an older
    /// service take a newer client's plan, unless it really uses something new.
    pub fn settings(&self) -> Map<String, Value> {
        let unset = Self::default().all_keys();
        self.all_keys().into_iter().filter(|(key, value)| unset.get(key) != Some(value)).collect()
    }

    pub fn from_settings(settings: Map<String, Value>) -> Result<Self> {
        serde_json::from_value(Value::Object(settings)).map_err(|error| bad_input!("plan: {error}"))
    }

    /// This plan with whatever `flags` sets put over it. Labels add up.
    pub fn overridden_by(mut self, mut flags: Self) -> Result<Self> {
        if flags.work.time.is_some() || flags.work.iterations.is_some() {
            (self.work.time, self.work.iterations) = (None, None);
        }
        if flags.tune.aim().is_some() {
            (self.tune.minimize, self.tune.maximize) = (None, None);
        }
        self.labels.append(&mut flags.labels);
        let mut settings = self.settings();
        settings.extend(flags.settings());
        Self::from_settings(settings)
    }
}
