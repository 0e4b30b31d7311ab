//! A sweep's advice as a table and as sentences.

use std::collections::BTreeSet;

use super::{Advice, PointResult};
use crate::analysis::figures;
use crate::axes::{self, Axis, GPU};
use crate::record::{LimitVerdict, Point, Setting, Status, VARIANT, word};

pub const IGNORES_CLOCKS: &str = "the command's time does not follow the clock. If it runs for a set time, it did \
less work at the lower clocks, and this advice is wrong: have it write `work N` to $JETBENCH_EVENTS, or use --parse or --capture";
const NEVER_ABOVE_IDLE: &str = "unknown: the power never rose above idle. Did the work reach the GPU?";

fn axis_title(key: &str) -> &str {
    axes::by_key(key).map_or(key, |axis| axis.names().title)
}

pub fn axis_noun(key: &str) -> &str {
    axes::by_key(key).map_or(key, |axis| axis.names().noun)
}

fn value_in_words(setting: &Setting) -> String {
    setting.hz.map_or_else(|| setting.label.clone(), figures::megahertz)
}

/// `memory 1600 MHz`.
pub fn setting_in_words(setting: &Setting) -> String {
    format!("{} {}", axis_title(&setting.axis), value_in_words(setting))
}

impl PointResult {
    fn limits_in_words(&self) -> Option<String> {
        let unmet = self.unmet.iter().map(|limit| match limit.worst.verdict {
            LimitVerdict::Missed => format!("misses {}", limit.worst.limit),
            _ => format!("can't check {}", limit.worst.limit),
        });
        Some(if self.meets_limits? { "met".into() } else { unmet.collect::<Vec<_>>().join(", ") })
    }
}

impl Advice {
    /// The header, and a row for each point. Columns with nothing in them are left out.
    pub fn table(&self) -> (Vec<&str>, Vec<Vec<String>>) {
        const FIGURES: [&str; 8] =
            ["rate", "p50", "p99", "power", "above idle", "energy", "above idle", "temp"];
        /// More would not fit a terminal. Each result has them all.
        const MAX_METRICS_SHOWN: usize = 4;
        let (unit, swept) = (&self.work_unit, self.swept());
        let metrics: BTreeSet<&str> =
            self.points.iter().flat_map(|point| point.custom.keys()).map(String::as_str).collect();
        let metrics =
            || metrics.iter().copied().filter(|name| !FIGURES.contains(name)).take(MAX_METRICS_SHOWN);
        let cells = |point: &PointResult| -> Vec<Option<String>> {
            let settings = swept.iter().map(|&axis| point.at.0.get(axis).map(value_in_words));
            let state = if point.status == Status::Ok { word(point.verdict) } else { word(point.status) };
            let figures = [
                point.work_per_s.map(|rate| figures::rate(rate, unit)),
                point.latencies.as_ref().and_then(|it| it.p50_s).map(figures::seconds),
                point.latencies.as_ref().and_then(|it| it.p99_s).map(figures::seconds),
                point.mean_w.map(figures::watts),
                point.above_idle_w.map(figures::watts),
                point.energy_per_work_j.map(|joules| figures::energy(joules, unit)),
                point.energy_per_work_above_idle_j.map(|joules| figures::energy(joules, unit)),
                point.temperature_c.map(figures::celsius),
            ];
            let own = metrics().map(|name| point.custom.get(name).map(|&value| figures::metric(name, value)));
            let verdict = Some(if point.counted { state } else { format!("{state}: left out") });
            settings.chain(figures).chain(own).chain([verdict, point.limits_in_words()]).collect()
        };
        let titles = swept.iter().map(|&axis| axis_title(&self.points[0].at.0[axis].axis));
        let titles = titles.chain(FIGURES).chain(metrics()).chain(["verdict", "limits"]);
        figures::without_empty_columns(titles, self.points.iter().map(cells).collect())
    }

    /// Each finding under its name.
    pub fn findings(&self) -> Vec<(&'static str, String)> {
        let Some(fastest) = &self.fastest else {
            let why = match self.points[0].meets_limits {
                Some(_) => "no point met the limits while it held its clock",
                None => "no point was both right and held at its clock",
            };
            return vec![("no advice", why.into())];
        };
        let unit = &self.work_unit;
        let at = |point: &PointResult, figure: Option<String>| {
            let share = point.work_per_s.zip(fastest.work_per_s).filter(|_| point.at != fastest.at);
            let share =
                share.map(|(rate, best)| format!(", {} of the best rate", figures::percent(rate / best)));
            format!(
                "{}: {}{}",
                self.point_in_words(point),
                figure.unwrap_or_default(),
                share.unwrap_or_default()
            )
        };
        let with_rate =
            |point: &PointResult| at(point, point.work_per_s.map(|rate| figures::rate(rate, unit)));
        let with_energy = |point: &PointResult, joules: Option<f64>| {
            at(point, joules.map(|joules| figures::energy(joules, unit)))
        };
        let efficient = self.most_efficient.as_ref().map(|point| with_energy(point, point.energy_per_work_j));
        let above_idle = self.most_efficient_above_idle.as_ref();
        let findings = [
            ("warning", self.warning.map(String::from)),
            ("within the limits", self.within_limits()),
            ("slowest within the limits", self.slowest_within_limits.as_ref().map(with_rate)),
            ("fastest", Some(with_rate(fastest))),
            (
                "most efficient",
                efficient.or_else(|| {
                    (!self.traits.part).then(|| "unknown: the board's power was not measured".into())
                }),
            ),
            (
                "most efficient above idle",
                above_idle
                    .map(|point| with_energy(point, point.energy_per_work_above_idle_j))
                    .or_else(|| self.stayed_idle().then(|| NEVER_ABOVE_IDLE.into())),
            ),
            ("slowest within 5% of the best", self.slowest_within_5_percent.as_ref().map(with_rate)),
            ("10% more clock gives", self.gains()),
            (
                "power is that of",
                self.rail().map(|rail| format!("{rail} alone: this board reports no total")),
            ),
        ];
        // Among variants at one clock, none runs at a slower clock than another.
        let varies_only_variants = self.swept().iter().all(|&axis| self.points[0].at.0[axis].axis == VARIANT);
        let findings =
            findings.into_iter().filter(|(name, _)| !(varies_only_variants && name.starts_with("slowest")));
        let mut findings: Vec<_> = findings.filter_map(|(name, finding)| Some((name, finding?))).collect();
        for best in self.best_variants.iter().filter(|_| !varies_only_variants) {
            let efficient = best.most_efficient.as_ref().map(|name| format!("; most efficient {name}"));
            let (at, fastest) =
                (self.settings_in_words(&best.at), best.fastest.as_deref().unwrap_or_default());
            findings.push((
                "best variant at",
                format!("{at}: fastest {fastest}{}", efficient.unwrap_or_default()),
            ));
        }
        findings
    }

    /// `614.4 MHz`, or with their names where more than the GPU's clock was swept.
    pub fn point_in_words(&self, point: &PointResult) -> String {
        self.settings_in_words(&point.at)
    }

    fn settings_in_words(&self, point: &Point) -> String {
        match self.swept().into_iter().filter_map(|axis| point.0.get(axis)).collect::<Vec<_>>().as_slice() {
            [only] if only.axis == GPU.names().key => value_in_words(only),
            settings => settings.iter().copied().map(setting_in_words).collect::<Vec<_>>().join(", "),
        }
    }

    fn within_limits(&self) -> Option<String> {
        self.points[0].meets_limits?;
        let meeting = self.points.iter().filter(|point| point.meets_limits == Some(true)).count();
        Some(format!("{meeting} of {} points; the advice is among those", self.points.len()))
    }

    fn stayed_idle(&self) -> bool {
        self.points.iter().filter(|point| point.counted).all(|point| point.stayed_idle)
    }

    fn gains(&self) -> Option<String> {
        let gain = |(axis, slope): (&String, &serde_json::Value)| {
            Some(format!(
                "{} for the {}",
                figures::change(1.1f64.powf(slope.as_f64()?) - 1.0),
                axis_noun(axis)
            ))
        };
        Some(self.follows.iter().filter_map(gain).collect::<Vec<_>>().join(", "))
            .filter(|gains| !gains.is_empty())
    }
}
