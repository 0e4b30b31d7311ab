//! Finds a quantity in a result, or says why it is not there.

use crate::analysis::figures::symbol;
use crate::plan::{Dimension, Quantity};
use crate::record::{Record, Rounds, Status, metric_unit, word};

pub struct Measured {
    name: String,
    pub value: f64,
    pub unit: String,
    /// None for a metric whose name shows no unit.
    pub dimension: Option<Dimension>,
}

pub struct Absence {
    /// The result should have had the quantity, so a limit on it can't pass.
    pub is_gap: bool,
    /// None for the result of another benchmark.
    pub reason: Option<String>,
}

/// All that a limit can name. Where two names are the same, the first counts.
fn all_of(record: &Record) -> Vec<Measured> {
    let (metrics, mut all) = (&record.metrics, Vec::new());
    let mut add = |name: &str, value: Option<f64>, unit: &str, dimension| {
        all.extend(value.map(|value| Measured { name: name.into(), value, unit: unit.into(), dimension }));
    };
    let work = symbol(metrics.work_unit.as_deref().unwrap_or_default());
    let power = record.power.as_ref().filter(|_| !record.power_lags());
    add("time", metrics.time_s, "s", Some(Dimension::Time));
    add("rate", metrics.work_per_s, &format!("{work}/s"), Some(Dimension::Rate));
    add("share", metrics.share_of_limit, "share", Some(Dimension::Share));
    add("latency", metrics.latency_s, "s", Some(Dimension::Time));
    for (name, seconds) in metrics.latencies.iter().flat_map(|latencies| latencies.named()) {
        add(name, Some(seconds), "s", Some(Dimension::Time));
    }
    add("power", power.and_then(|it| it.mean_w), "W", Some(Dimension::Power));
    add("energy", power.and_then(|it| it.energy_per_work_j), &format!("J/{work}"), Some(Dimension::Energy));
    add("temp", record.extremes().max_c, "C", Some(Dimension::Temperature));
    for (name, rail) in power.iter().flat_map(|power| &power.rails) {
        add(name, rail.mean_w, "W", Some(Dimension::Power));
    }
    for (name, &value) in &metrics.custom {
        let dimension =
            metric_unit(name).map(|unit| if unit == "s" { Dimension::Time } else { Dimension::Rate });
        add(name, Some(value), metric_unit(name).unwrap_or_default(), dimension);
    }
    all
}

impl Quantity {
    /// In its base unit.
    pub fn measure(&self, record: &Record) -> Result<Measured, Absence> {
        let is_left_out =
            record.status == Status::Skipped && record.exit_code.is_none() && self.bench.is_none();
        // A quantity with no name in front is the whole program's.
        let is_left_out = is_left_out || (record.traits.part && self.bench.is_none());
        if is_left_out || self.bench.as_ref().is_some_and(|bench| !is_named(record, bench)) {
            return Err(Absence { is_gap: false, reason: None });
        }
        // A soak's faults have a verdict of their own, and its sensors were read all the same.
        if record.status != Status::Ok && !record.is_interval() {
            return Err(Absence {
                is_gap: true,
                reason: Some(format!("the result is {}", word(record.status))),
            });
        }
        let mut all = all_of(record);
        let exact = all.iter().position(|found| found.name == self.name);
        match exact.or_else(|| all.iter().position(|found| found.name.eq_ignore_ascii_case(&self.name))) {
            Some(at) => Ok(all.swap_remove(at)),
            None => {
                let names = all.iter().map(|found| found.name.clone()).reduce(|all, name| all + ", " + &name);
                let names = names.unwrap_or("nothing".into());
                let reason = format!("{}; what was measured: {names}", self.why_absent(record));
                Err(Absence {
                    is_gap: self.is_asked_of(record) || self.lacks_its_sensor(record),
                    reason: Some(reason),
                })
            }
        }
    }

    /// A limit on a whole suite passes over the benchmarks that have no such figure, and a soak's over idle intervals.
    pub(super) fn is_asked_of(&self, record: &Record) -> bool {
        (self.bench.is_some() || record.traits.program) && !record.is_interval()
    }

    fn is_of_power(&self, record: &Record) -> bool {
        let is_rail = |name: &String| name.eq_ignore_ascii_case(&self.name);
        match self.dimension {
            Some(dimension) => matches!(dimension, Dimension::Power | Dimension::Energy),
            None => record.power.as_ref().is_none_or(|power| power.rails.keys().any(is_rail)),
        }
    }

    fn lacks_its_sensor(&self, record: &Record) -> bool {
        // The points of a curve and a soak's last interval don't wait for the power sensor.
        let is_brief = record.traits.curve.is_some() || (record.is_interval() && record.power_lags());
        let lacks_only_a_rate =
            self.dimension == Some(Dimension::Energy) && record.metrics.work_per_s.is_none();
        let is_sensed = self.dimension == Some(Dimension::Temperature)
            || (self.is_of_power(record) && !is_brief && !lacks_only_a_rate);
        is_sensed && record.metrics.rounds != Some(Rounds::default())
    }

    fn why_absent(&self, record: &Record) -> String {
        let name = &self.name;
        let percentile = crate::record::Latencies::PERCENTILES.into_iter().find(|(known, _)| known == name);
        match percentile.zip(record.metrics.latencies.as_ref()) {
            Some(((_, needed), latencies)) if latencies.count < needed => {
                format!("{name} needs {needed} latencies, and there were {}", latencies.count)
            }
            _ if record.traits.part
                && matches!(self.dimension, Some(Dimension::Power | Dimension::Energy)) =>
            {
                format!("only the whole program has {name}, so put no kernel in front of it")
            }
            _ if self.is_of_power(record) && record.power_lags() => {
                "it was too short for the power sensor".into()
            }
            _ => format!("there is no {name}"),
        }
    }
}

/// By its benchmark or family, by the start of its case, by an `exec`'s name, or by a soak's only load.
fn is_named(record: &Record, name: &str) -> bool {
    let only_load = record.params.get("load").and_then(|load| match load.as_array()?.as_slice() {
        [only] if record.is_interval() => only.as_str(),
        _ => None,
    });
    let own_name = record.subject.strip_prefix("exec ");
    let starts = |subject: &str| {
        subject
            .to_lowercase()
            .strip_prefix(name)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '.']))
    };
    // A name that the program goes by means the whole of it.
    let program = record.subject.strip_prefix(&record.bench).filter(|_| record.traits.part);
    if program.is_some_and(|program| starts(program.trim_start())) {
        return false;
    }
    record.is_of(name)
        || [Some(record.subject.as_str()), own_name, only_load].into_iter().flatten().any(starts)
}
