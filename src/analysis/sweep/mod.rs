//! Answers "which clock should I run at?" from the results of one run at several clocks.

#[cfg(test)]
mod tests;
mod text;
mod variants;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde::{Serialize, Serializer};

use super::figures;
use super::require::{LimitTally, PointStandings};
use crate::axes;
use crate::record::{ClockVerdict, Latencies, LimitSummary, Point, Record, Setting, Status, Traits, VARIANT};
pub use text::{axis_noun, setting_in_words};
use variants::BestVariants;

/// A clock is fast enough if its rate is at least this share of the best.
const NEARLY_BEST: f64 = 0.95;

/// A smaller rise over idle than this share of it is within a sensor's noise.
const LEAST_RISE: f64 = 0.02;

/// Below this slope the rate counts as independent of a clock: doubling the clock gains less than 4%.
const LEAST_SLOPE: f64 = 0.05;

/// Gathers the points of one run's benchmarks.
#[derive(Default)]
pub struct Sweep {
    subjects: Vec<SweptCase>,
    index_of: HashMap<String, usize>,
}

struct SweptCase {
    run: String,
    bench: String,
    name: String,
    traits: Traits,
    work_unit: Option<String>,
    points: BTreeMap<Point, PointResult>,
}

/// What one benchmark did at one point.
#[derive(Clone, Debug, Serialize)]
pub struct PointResult {
    #[serde(flatten, serialize_with = "as_columns")]
    pub at: Point,
    pub status: Status,
    pub verdict: ClockVerdict,
    /// False for a point that failed or whose clock was not held: the advice leaves it out.
    pub counted: bool,
    pub work_per_s: Option<f64>,
    /// The one rail that the watts and joules are of; null where they are the whole board's.
    pub rail: Option<String>,
    pub mean_w: Option<f64>,
    pub above_idle_w: Option<f64>,
    pub energy_per_work_j: Option<f64>,
    pub energy_per_work_above_idle_j: Option<f64>,
    pub temperature_c: Option<f64>,
    /// Without their distribution.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latencies: Option<Latencies>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub custom: BTreeMap<String, f64>,
    /// Whether every limit held at this point, for all benchmarks. Absent for a run without limits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meets_limits: Option<bool>,
    /// The limits that did not hold at this point.
    #[serde(skip)]
    unmet: Vec<LimitSummary>,
    /// Of this result alone.
    #[serde(skip)]
    limits: LimitTally,
    /// The sensor could not tell this load from idle.
    #[serde(skip)]
    stayed_idle: bool,
}

/// `gpu_hz` and so on for the clocks, null where one was not pinned, and any other axis under its own name.
fn as_columns<S: Serializer>(point: &Point, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(point.0.iter().map(|setting| match is_clock(setting) {
        true => (format!("{}_hz", setting.axis), serde_json::json!(setting.hz)),
        false => (setting.axis.clone(), setting.label.as_str().into()),
    }))
}

fn is_clock(setting: &Setting) -> bool {
    axes::by_key(&setting.axis).is_some_and(|axis| axis.is_clock())
}

/// What a sweep says about one benchmark.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub run: String,
    pub bench: String,
    /// The case without its clocks.
    pub subject: String,
    #[serde(skip)]
    pub traits: Traits,
    pub work_unit: String,
    pub fastest: Option<PointResult>,
    pub most_efficient: Option<PointResult>,
    pub most_efficient_above_idle: Option<PointResult>,
    pub slowest_within_5_percent: Option<PointResult>,
    /// The lowest clocks that meet the limits, if the run had any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slowest_within_limits: Option<PointResult>,
    /// For a user's kernel with variants: the best at each point of the board.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub best_variants: Vec<BestVariants>,
    pub follows: ClockSensitivity,
    /// Why the advice may mislead.
    pub warning: Option<&'static str>,
    /// From the lowest clocks up.
    pub points: Vec<PointResult>,
}

/// By clock, the percent of rate gained for each percent of that clock; null for one that did not vary.
pub type ClockSensitivity = serde_json::Map<String, serde_json::Value>;

impl Sweep {
    /// A later result for the same clocks replaces an earlier one, as when a run was resumed.
    pub fn push(&mut self, record: &Record) {
        if record.is_interval() {
            return;
        }
        let index = *self.index_of.entry(record.subject.clone()).or_insert_with(|| {
            self.subjects.push(SweptCase {
                run: record.stamp.run.clone(),
                bench: record.bench.clone(),
                name: record.subject.clone(),
                traits: record.traits,
                work_unit: None,
                points: BTreeMap::new(),
            });
            self.subjects.len() - 1
        });
        let subject = &mut self.subjects[index];
        subject.work_unit = subject.work_unit.take().or_else(|| record.metrics.work_unit.clone());
        subject.points.insert(record.point.clone(), PointResult::of(record));
    }

    /// For each benchmark that ran at more than one clock.
    pub fn advice(mut self) -> Vec<Advice> {
        self.mark_limits();
        self.subjects.into_iter().filter(|subject| subject.points.len() > 1).map(Advice::of).collect()
    }

    fn mark_limits(&mut self) {
        let results = self.subjects.iter().flat_map(|subject| subject.points.values());
        let standings = PointStandings::of(results.map(|result| (&result.at, &result.limits))).0.into_iter();
        let standings: BTreeMap<Point, _> =
            standings.map(|(point, limits)| (point.clone(), limits)).collect();
        for result in self.subjects.iter_mut().flat_map(|subject| subject.points.values_mut()) {
            let Some(limits) = standings.get(&result.at) else { continue };
            result.unmet = limits.iter().filter(|limit| !limit.worst.is_held()).cloned().collect();
            result.meets_limits = Some(result.unmet.is_empty());
        }
    }
}

impl PointResult {
    fn of(record: &Record) -> Self {
        let work_per_s = record.metrics.work_per_s.filter(|&rate| rate > 0.0 && record.status == Status::Ok);
        let power = figures::power_w(record).filter(|&(watts, _)| watts > 0.0);
        let (mean_w, rail) = (power.map(|(watts, _)| watts), power.and_then(|(_, rail)| rail));
        let idle_w = record.power.as_ref().and_then(|power| power.idle_w).filter(|_| rail.is_none());
        // A load that the sensor can't tell from idle would otherwise be the most efficient of all.
        let above_idle_w = mean_w
            .zip(idle_w)
            .and_then(|(mean, idle)| Some(mean - idle).filter(|&rise| rise > idle.abs() * LEAST_RISE));
        Self {
            at: record.point.clone(),
            status: record.status,
            verdict: record.clock.verdict,
            counted: work_per_s.is_some() && !record.clock.verdict.is_off(),
            work_per_s,
            rail: rail.map(String::from),
            mean_w,
            above_idle_w,
            energy_per_work_j: mean_w.zip(work_per_s).map(|(watts, rate)| watts / rate),
            energy_per_work_above_idle_j: above_idle_w.zip(work_per_s).map(|(watts, rate)| watts / rate),
            temperature_c: figures::temperature_c(record),
            latencies: record.metrics.latencies.clone().map(Latencies::without_distribution),
            custom: record.metrics.custom.clone(),
            meets_limits: None,
            unmet: Vec::new(),
            limits: LimitTally::of(record),
            stayed_idle: mean_w.is_some() && idle_w.is_some() && above_idle_w.is_none(),
        }
    }
}

impl Advice {
    fn of(subject: SweptCase) -> Self {
        let mut points: Vec<PointResult> = subject.points.into_values().collect();
        // If any point has the whole board's power, one rail's figures at the others can't be compared with it.
        if points.iter().any(|point| point.mean_w.is_some() && point.rail.is_none()) {
            for point in points.iter_mut().filter(|point| point.rail.is_some()) {
                (point.rail, point.mean_w, point.energy_per_work_j) = (None, None, None);
            }
        }
        let counted = || points.iter().filter(|point| point.counted);
        let allowed = || counted().filter(|point| point.meets_limits != Some(false));
        let least = |cost| least(allowed(), cost).cloned();
        let fastest = least(|point| point.work_per_s.map(|rate| -rate));
        let enough = fastest.as_ref().and_then(|point| point.work_per_s).map(|best| best * NEARLY_BEST);
        // A clock that is left to its governor may go to the top.
        let lowest_first = |point: &&PointResult| -> Vec<u64> {
            point.at.0.iter().filter(|it| is_clock(it)).map(|it| it.hz.unwrap_or(u64::MAX)).collect()
        };
        // Of the variants at the lowest clocks, the fastest.
        let lowest_first = |point: &&PointResult| {
            (lowest_first(point), Reverse(point.at.label(VARIANT).and(point.work_per_s).map(f64::to_bits)))
        };
        let clocks = points[0].at.0.iter().enumerate().filter(|(_, setting)| is_clock(setting));
        let follows: ClockSensitivity = clocks
            .map(|(axis, setting)| (setting.axis.clone(), elasticity(counted(), axis).into()))
            .collect();
        let steepest = follows.values().filter_map(|slope| slope.as_f64()).map(f64::abs).reduce(f64::max);
        let ignores_clocks = subject.traits.program
            && subject.work_unit.as_deref() == Some("run")
            && steepest.is_some_and(|slope| slope < LEAST_SLOPE);
        Self {
            run: subject.run,
            bench: subject.bench,
            subject: subject.name,
            traits: subject.traits,
            warning: ignores_clocks.then_some(text::IGNORES_CLOCKS),
            work_unit: subject.work_unit.unwrap_or_default(),
            fastest,
            most_efficient: least(|point| point.energy_per_work_j),
            most_efficient_above_idle: least(|point| point.energy_per_work_above_idle_j),
            slowest_within_5_percent: allowed()
                .filter(|point| point.work_per_s >= enough)
                .min_by_key(lowest_first)
                .cloned(),
            slowest_within_limits: allowed()
                .filter(|point| point.meets_limits.is_some())
                .min_by_key(lowest_first)
                .cloned(),
            best_variants: BestVariants::of(allowed()),
            follows,
            points,
        }
    }

    /// The rail that stands in for the board's power, if one does.
    pub fn rail(&self) -> Option<&str> {
        self.points.iter().find_map(|point| point.rail.as_deref())
    }

    /// The places, in each point, of the axes that were swept.
    pub fn swept(&self) -> Vec<usize> {
        let first = &self.points[0].at.0;
        let varies =
            |&axis: &usize| self.points.iter().any(|point| point.at.0.get(axis) != Some(&first[axis]));
        (0..first.len()).filter(varies).collect()
    }
}

fn least<'a>(
    points: impl Iterator<Item = &'a PointResult>,
    cost: fn(&PointResult) -> Option<f64>,
) -> Option<&'a PointResult> {
    let costs = points.filter_map(|point| Some((cost(point)?, point)));
    costs.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point)
}

/// The least-squares slope of log rate on the log of one clock. Only points that share their other
/// clocks are set against each other, so a hole in the grid doesn't credit one clock with another's gain.
fn elasticity<'a>(points: impl Iterator<Item = &'a PointResult>, axis: usize) -> Option<f64> {
    let mut lines: BTreeMap<_, Vec<(f64, f64)>> = BTreeMap::new();
    for point in points {
        let mut others = point.at.0.clone();
        if let Some((hz, rate)) = others
            .get_mut(axis)
            .and_then(|setting| std::mem::take(setting).hz)
            .filter(|&hz| hz > 0)
            .zip(point.work_per_s)
        {
            lines.entry(others).or_default().push(((hz as f64).ln(), rate.ln()));
        }
    }
    let (mut covariance, mut variance) = (0.0, 0.0);
    for line in lines.values() {
        let mean = line.iter().map(|(x, _)| x).sum::<f64>() / line.len() as f64;
        covariance += line.iter().map(|(x, y)| (x - mean) * (y - line[0].1)).sum::<f64>();
        variance += line.iter().map(|(x, _)| (x - mean).powi(2)).sum::<f64>();
    }
    (variance > 0.0).then(|| covariance / variance)
}
