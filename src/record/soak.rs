//! What a soak adds to its records and to its last line.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Rounds {
    pub right: u64,
    pub wrong: u64,
    pub crashed: u64,
    pub hung: u64,
    /// Rounds of the other kinds that also ran below the pinned clock.
    pub throttled: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SoakSummary {
    /// Time under load, over all boots.
    pub elapsed_s: f64,
    pub rounds: Rounds,
    pub reboots: u64,
    pub first_throttle_s: Option<f64>,
    /// The hottest zone's median over the last quarter of the soak, or its last ten minutes if that is less.
    pub steady_c: Option<f64>,
    pub steady_hz: Option<u64>,
    /// How fast the temperature still rose in that time. Null if it had settled.
    pub warming_c_per_s: Option<f64>,
    pub max_c: Option<f64>,
    pub lowest_hz: Option<u64>,
    pub min_input_v: Option<f64>,
    /// Why it failed, one sentence each. Empty for a pass.
    pub failures: Vec<String>,
}
