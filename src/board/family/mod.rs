//! What sysfs can't tell about a family of Jetsons: the contents of one file of `board/`.

mod files;
#[cfg(test)]
mod tests;

use std::fmt::Display;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, de};

pub use files::{USER_FOLDER, find};

use crate::plan::{Count, Hertz, Seconds, Typed};

/// How far a measured clock may be from the request and still count as held.
pub const DEFAULT_CLOCK_TOLERANCE: f64 = 0.01;

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Family {
    #[serde(deserialize_with = "typed")]
    pub name: String,
    /// Parts of the device tree's `compatible` strings, any of which marks this family.
    #[serde(deserialize_with = "words")]
    pub compatible: Vec<String>,
    /// The built-in file that supplies the sections which this one leaves out.
    based_on: Option<String>,
    #[serde(default = "default_tolerance", deserialize_with = "share")]
    pub clock_tolerance: f64,
    pub memory: Option<MemoryBus>,
    #[serde(default)]
    pub lanes: Lanes,
    #[serde(default)]
    pub power: PowerSensor,
    #[serde(default)]
    pub thermal: Zones,
    #[serde(default)]
    pub header: Header,
    #[serde(default)]
    pub published: Vec<Published>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MemoryBus {
    pub bus_bits: Count<8, 8192>,
    pub top_clock: Hertz,
    #[serde(default)]
    source: String,
}

/// How many multiply-adds of each type an SM starts in one cycle, where that is known.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lanes {
    #[serde(deserialize_with = "lanes")]
    pub f16x2: Option<u32>,
    #[serde(deserialize_with = "lanes")]
    pub f32: Option<u32>,
    #[serde(deserialize_with = "lanes")]
    pub f64: Option<u32>,
    #[serde(deserialize_with = "lanes")]
    pub i32: Option<u32>,
    source: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PowerSensor {
    /// How long a load must run before the sensor shows it.
    pub settling: Seconds,
    /// How long it must then be sampled.
    pub window: Seconds,
    pub rails: Vec<RailData>,
    source: String,
}

/// What to assume of an unknown board: the slowest sensor that we know of.
impl Default for PowerSensor {
    fn default() -> Self {
        Self { settling: Seconds(0.7), window: Seconds(0.3), rails: Vec::new(), source: String::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RailData {
    #[serde(deserialize_with = "typed")]
    pub name: String,
    /// What the rail feeds. The total needs none.
    #[serde(default, deserialize_with = "words")]
    pub covers: Vec<String>,
    /// It feeds the whole board, the other rails included.
    #[serde(default, deserialize_with = "flag")]
    pub total: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Zones {
    /// The `type` of each thermal zone that is no thermometer.
    #[serde(deserialize_with = "words")]
    pub fake_zones: Vec<String>,
    source: String,
}

/// The developer kit's 40-pin header.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Header {
    pub i2c_buses: Vec<Count<0, 255>>,
    /// A pin may be on several, since kernels name and number the chips differently.
    pub chips: Vec<GpioChip>,
    source: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GpioChip {
    pub label: String,
    /// Each header pin with its line on this chip.
    pub pins: Vec<(Count<1, 40>, Count<0, 65535>)>,
}

impl Header {
    /// The label of each chip that may carry a pin, with the pin's line on it.
    pub fn lines(&self, pin: u32) -> impl Iterator<Item = (&str, u32)> {
        self.chips.iter().filter_map(move |chip| {
            let (_, line) = chip.pins.iter().find(|(number, _)| number.0 == u64::from(pin))?;
            Some((chip.label.as_str(), line.0 as u32))
        })
    }

    /// The pins that can be driven, in order.
    pub fn pins(&self) -> Vec<u32> {
        (1..=40).filter(|&pin| self.lines(pin).next().is_some()).collect()
    }
}

/// A figure that someone else measured on this family, at its top clocks.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Published {
    /// Our benchmark (`stream`) or case (`fma.f32`) that it compares with.
    pub bench: String,
    /// Units of work in a second.
    #[serde(deserialize_with = "positive")]
    pub rate: f64,
    /// As a record's `work_unit`.
    pub unit: String,
    #[serde(default)]
    pub conditions: String,
    pub source: String,
}

fn default_tolerance() -> f64 {
    DEFAULT_CLOCK_TOLERANCE
}

fn typed<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(deserializer: D) -> Result<T, D::Error> {
    Typed::deserialize(deserializer)?.0.trim().parse().map_err(de::Error::custom)
}

fn words<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a name, or a list of names")]
    enum Words {
        Many(Vec<Typed>),
        One(Typed),
    }
    let words = match Words::deserialize(deserializer)? {
        Words::Many(words) => words,
        Words::One(word) => vec![word],
    };
    Ok(words.iter().map(|word| word.0.trim().to_owned()).filter(|word| !word.is_empty()).collect())
}

fn flag<'de, D: Deserializer<'de>>(deserializer: D) -> Result<bool, D::Error> {
    typed::<_, String>(deserializer)?.to_lowercase().parse().map_err(de::Error::custom)
}

fn lanes<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    Ok(Some(Count::<1, 4096>::deserialize(deserializer)?.0 as u32))
}

fn positive<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let number = typed::<_, String>(deserializer)?.parse::<f64>().ok();
    let number = number.filter(|number| number.is_finite() && *number > 0.0);
    number.ok_or_else(|| de::Error::custom("allowed: a number above zero, such as 20.9e9"))
}

fn share<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let text: String = typed(deserializer)?;
    let share = match text.strip_suffix('%') {
        Some(percent) => percent.trim().parse().map(|percent: f64| percent / 100.0),
        None => text.parse(),
    };
    let share = share.ok().filter(|share| *share > 0.0 && *share <= 0.25);
    share.ok_or_else(|| de::Error::custom("allowed: a share up to 25%, such as \"2%\" or 0.02"))
}
