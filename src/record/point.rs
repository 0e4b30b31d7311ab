//! A point: the value of each axis, such as the GPU clock, at which a case was measured.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::Hertz;

/// Points of one run sort by their first axis, then by their second, and so on.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Point(pub Vec<Setting>);

/// One value of one axis.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Setting {
    /// `mode`, `governor`, `gpu`, `emc`, `cpu` or `variant`.
    pub axis: String,
    /// The pinned frequency, for the CPU its first cluster's. Null where no clock is pinned.
    pub hz: Option<u64>,
    /// As it was asked for: `max`, `min`, `keep` or a value. For a mode or a governor, the board's name for it.
    pub label: String,
}

/// The label of an axis that is left alone.
pub const KEEP: &str = "keep";

/// The axis of a user's kernel. Its labels name the values from the kernel's lists, as in `block=128 TILE=4`.
pub const VARIANT: &str = "variant";

impl Setting {
    pub fn kept(axis: &str) -> Self {
        Self { axis: axis.into(), hz: None, label: KEEP.into() }
    }

    /// Of an axis whose values are names.
    pub fn named(axis: &str, name: &str) -> Self {
        Self { axis: axis.into(), hz: None, label: name.into() }
    }

    pub fn is_kept(&self) -> bool {
        self.label == KEEP
    }

    fn is_usual(&self) -> bool {
        self.is_kept() || self.label == "max"
    }
}

impl Point {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether every axis is left alone or at its maximum.
    pub fn is_usual(&self) -> bool {
        self.0.iter().all(Setting::is_usual)
    }

    pub fn hz(&self, axis: &str) -> Option<u64> {
        self.0.iter().find(|setting| setting.axis == axis)?.hz
    }

    /// What an axis is set to. None where it is left alone.
    pub fn label(&self, axis: &str) -> Option<&str> {
        Some(&self.0.iter().find(|setting| setting.axis == axis && !setting.is_kept())?.label)
    }

    pub fn with_variant(&self, variant: Option<&str>) -> Self {
        let of_board = self.0.iter().filter(|setting| setting.axis != VARIANT).cloned();
        Self(of_board.chain(variant.map(|variant| Setting::named(VARIANT, variant))).collect())
    }

    /// The `case` of a subject at this point.
    pub fn case(&self, subject: &str) -> String {
        self.name_with(subject, |_| true)
    }

    /// For people: the case without the axes that have their usual value.
    pub fn short_case(&self, subject: &str) -> String {
        self.name_with(subject, |setting| !setting.is_usual())
    }

    fn name_with(&self, subject: &str, is_shown: fn(&&Setting) -> bool) -> String {
        let shown = self.0.iter().filter(is_shown);
        shown.fold(subject.into(), |name, setting| match setting.axis.as_str() {
            VARIANT => format!("{name} {}", setting.label),
            axis => format!("{name} {axis}={}", setting.label),
        })
    }
}

impl fmt::Display for Point {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.case("").trim_start())
    }
}

/// The point that `tune` chose. An axis that is left alone is null.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ChosenPoint {
    pub gpu_hz: Option<u64>,
    pub emc_hz: Option<u64>,
    /// The first cluster's.
    pub cpu_hz: Option<u64>,
    /// The power mode's name.
    pub mode: Option<String>,
    pub governor: Option<String>,
}

impl From<&Point> for ChosenPoint {
    fn from(point: &Point) -> Self {
        let [gpu_hz, emc_hz, cpu_hz] = ["gpu", "emc", "cpu"].map(|axis| point.hz(axis));
        let [mode, governor] = ["mode", "governor"].map(|axis| point.label(axis).map(String::from));
        Self { gpu_hz, emc_hz, cpu_hz, mode, governor }
    }
}

impl fmt::Display for ChosenPoint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let clock = |hz: Option<u64>| hz.map(|hz| Hertz(hz).to_string());
        let values = [
            ("mode", self.mode.clone()),
            ("governor", self.governor.clone()),
            ("gpu", clock(self.gpu_hz)),
            ("emc", clock(self.emc_hz)),
            ("cpu", clock(self.cpu_hz)),
        ];
        let set = values.iter().filter_map(|(axis, value)| Some(Setting::named(axis, value.as_ref()?)));
        Point(set.collect()).fmt(formatter)
    }
}
