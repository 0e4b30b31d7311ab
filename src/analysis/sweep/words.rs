//! A sweep's advice as a table and as sentences.

use super::{Advice, Point};
use crate::analysis::figures;
use crate::record::{Status, word};

pub const CLOCK_NAMES: [&str; 3] = ["GPU", "memory", "CPU"];

const NEVER_ABOVE_IDLE: &str = "unknown: the power never rose above idle. Did the work reach the GPU?";

impl Advice {
    /// The header, and a row for each point. Columns with nothing in them are left out.
    pub fn table(&self) -> (Vec<&'static str>, Vec<Vec<String>>) {
        const FIGURES: [&str; 7] = ["rate", "power", "above idle", "energy", "above idle", "temp", "verdict"];
        let (unit, swept) = (&self.work_unit, self.swept());
        let cells = |point: &Point| -> Vec<Option<String>> {
            let clocks = point.clocks.each().into_iter().zip(swept);
            let clocks = clocks.map(|(hz, swept)| hz.filter(|_| swept).map(figures::megahertz));
            let state = if point.status == Status::Ok { word(point.verdict) } else { word(point.status) };
            let figures = [
                point.work_per_s.map(|rate| figures::rate(rate, unit)),
                point.mean_w.map(figures::watts),
                point.above_idle_w.map(figures::watts),
                point.energy_per_work_j.map(|joules| figures::energy(joules, unit)),
                point.energy_per_work_above_idle_j.map(|joules| figures::energy(joules, unit)),
                point.temperature_c.map(figures::celsius),
                Some(if point.counted { state } else { format!("{state}: left out") }),
            ];
            clocks.chain(figures).collect()
        };
        let rows: Vec<_> = self.points.iter().map(cells).collect();
        let titles = CLOCK_NAMES.into_iter().chain(FIGURES).enumerate();
        let (shown, header): (Vec<usize>, _) =
            titles.filter(|&(at, _)| rows.iter().any(|row| row[at].is_some())).unzip();
        let filled = |mut row: Vec<Option<String>>| {
            shown.iter().map(|&at| row[at].take().unwrap_or_default()).collect()
        };
        (header, rows.into_iter().map(filled).collect())
    }

    /// Each finding under its name.
    pub fn findings(&self) -> Vec<(&'static str, String)> {
        let Some(fastest) = &self.fastest else {
            return vec![("no advice", "no point was both right and held at its clock".into())];
        };
        let unit = &self.work_unit;
        let at = |point: &Point, figure: Option<String>| {
            let share = point.work_per_s.zip(fastest.work_per_s).filter(|_| point.clocks != fastest.clocks);
            let share =
                share.map(|(rate, best)| format!(", {} of the best rate", figures::percent(rate / best)));
            format!("{}: {}{}", self.clocks_of(point), figure.unwrap_or_default(), share.unwrap_or_default())
        };
        let with_rate = |point: &Point| at(point, point.work_per_s.map(|rate| figures::rate(rate, unit)));
        let with_energy = |point: &Point, joules: Option<f64>| {
            at(point, joules.map(|joules| figures::energy(joules, unit)))
        };
        let efficient = self.most_efficient.as_ref().map(|point| with_energy(point, point.energy_per_work_j));
        let above_idle = self.most_efficient_above_idle.as_ref();
        let findings = [
            ("fastest", Some(with_rate(fastest))),
            (
                "most efficient",
                efficient.or_else(|| Some("unknown: the board's power was not measured".into())),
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
        findings.into_iter().filter_map(|(name, finding)| Some((name, finding?))).collect()
    }

    /// `614.4 MHz`, or with their names where more than the GPU's clock was swept.
    pub fn clocks_of(&self, point: &Point) -> String {
        let swept = self.swept();
        let named = |clock: usize| {
            let hz = figures::megahertz(point.clocks.each()[clock].filter(|_| swept[clock])?);
            Some(if swept == [true, false, false] { hz } else { format!("{} {hz}", CLOCK_NAMES[clock]) })
        };
        (0..3).filter_map(named).collect::<Vec<_>>().join(", ")
    }

    fn stayed_idle(&self) -> bool {
        self.points.iter().filter(|point| point.counted).all(|point| point.stayed_idle)
    }

    fn gains(&self) -> Option<String> {
        let follows = [self.follows.gpu, self.follows.emc, self.follows.cpu].into_iter().zip(CLOCK_NAMES);
        let gain = |(slope, name): (Option<f64>, &str)| {
            Some(format!("{} for the {name} clock", figures::change(1.1f64.powf(slope?) - 1.0)))
        };
        Some(follows.filter_map(gain).collect::<Vec<_>>().join(", ")).filter(|gains| !gains.is_empty())
    }
}
