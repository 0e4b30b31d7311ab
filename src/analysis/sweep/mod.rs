//! Answers "which clock should I run at?" from the results of one run at several clocks.

#[cfg(test)]
mod tests;
mod words;

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::figures;
use super::runs::is_off_clock;
use crate::record::{ClockVerdict, Record, SideClock, Status};
pub use words::CLOCK_NAMES;

/// A clock is fast enough if its rate is at least this share of the best.
const NEARLY_BEST: f64 = 0.95;

/// A smaller rise over idle than this share of it is within a sensor's noise.
const LEAST_RISE: f64 = 0.02;

/// Gathers the points of one run's benchmarks.
#[derive(Default)]
pub struct Sweep {
    subjects: Vec<Subject>,
    index_of: HashMap<String, usize>,
}

struct Subject {
    run: String,
    bench: String,
    name: String,
    work_unit: Option<String>,
    points: BTreeMap<Clocks, Point>,
}

/// The clocks that were asked for; null where one was not pinned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Clocks {
    pub gpu_hz: Option<u64>,
    pub emc_hz: Option<u64>,
    pub cpu_hz: Option<u64>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Point {
    #[serde(flatten)]
    pub clocks: Clocks,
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
    /// The sensor could not tell this load from idle.
    #[serde(skip)]
    stayed_idle: bool,
}

/// What a sweep says about one benchmark.
#[derive(Clone, Debug, Serialize)]
pub struct Advice {
    pub run: String,
    pub bench: String,
    /// The case without its clocks.
    pub subject: String,
    pub work_unit: String,
    pub fastest: Option<Point>,
    pub most_efficient: Option<Point>,
    pub most_efficient_above_idle: Option<Point>,
    pub slowest_within_5_percent: Option<Point>,
    pub follows: Follows,
    /// From the lowest clocks up.
    pub points: Vec<Point>,
}

/// The percent of rate gained for each percent of clock; null for a clock that did not vary.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Follows {
    pub gpu: Option<f64>,
    pub emc: Option<f64>,
    pub cpu: Option<f64>,
}

impl Sweep {
    /// A later result for the same clocks replaces an earlier one, as when a run was resumed.
    pub fn push(&mut self, record: &Record) {
        let point = Point::of(record);
        if record.bench == "soak" || point.clocks.each() == [None; 3] {
            return;
        }
        let index = *self.index_of.entry(record.subject().into()).or_insert_with(|| {
            let (run, bench, name) =
                (record.stamp.run.clone(), record.bench.clone(), record.subject().into());
            self.subjects.push(Subject { run, bench, name, work_unit: None, points: BTreeMap::new() });
            self.subjects.len() - 1
        });
        let subject = &mut self.subjects[index];
        subject.work_unit = subject.work_unit.take().or_else(|| record.metrics.work_unit.clone());
        subject.points.insert(point.clocks, point);
    }

    /// For each benchmark that ran at more than one clock.
    pub fn advice(self) -> Vec<Advice> {
        self.subjects.into_iter().filter(|subject| subject.points.len() > 1).map(Advice::of).collect()
    }
}

impl Clocks {
    pub fn asked_of(record: &Record) -> Self {
        let (clock, asked) = (&record.clock, |side: &Option<SideClock>| side.as_ref()?.requested_hz);
        Self { gpu_hz: clock.requested_hz, emc_hz: asked(&clock.emc), cpu_hz: asked(&clock.cpu) }
    }

    /// GPU, memory, CPU.
    pub fn each(self) -> [Option<u64>; 3] {
        [self.gpu_hz, self.emc_hz, self.cpu_hz]
    }
}

impl Point {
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
            clocks: Clocks::asked_of(record),
            status: record.status,
            verdict: record.clock.verdict,
            counted: work_per_s.is_some() && !is_off_clock(record.clock.verdict),
            work_per_s,
            rail: rail.map(String::from),
            mean_w,
            above_idle_w,
            energy_per_work_j: mean_w.zip(work_per_s).map(|(watts, rate)| watts / rate),
            energy_per_work_above_idle_j: above_idle_w.zip(work_per_s).map(|(watts, rate)| watts / rate),
            temperature_c: figures::temperature_c(record),
            stayed_idle: mean_w.is_some() && idle_w.is_some() && above_idle_w.is_none(),
        }
    }
}

impl Advice {
    fn of(subject: Subject) -> Self {
        let mut points: Vec<Point> = subject.points.into_values().collect();
        // One rail's watts would beat the board's, where the total was lost at some points only.
        if points.iter().any(|point| point.mean_w.is_some() && point.rail.is_none()) {
            for point in points.iter_mut().filter(|point| point.rail.is_some()) {
                (point.rail, point.mean_w, point.energy_per_work_j) = (None, None, None);
            }
        }
        let counted = || points.iter().filter(|point| point.counted);
        let least = |cost: fn(&Point) -> Option<f64>| {
            let costs = counted().filter_map(|point| Some((cost(point)?, point)));
            costs.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point.clone())
        };
        let fastest = least(|point| point.work_per_s.map(|rate| -rate));
        let enough = fastest.as_ref().and_then(|point| point.work_per_s).map(|best| best * NEARLY_BEST);
        let [gpu, emc, cpu] = [0, 1, 2].map(|clock| elasticity(counted(), clock));
        Self {
            run: subject.run,
            bench: subject.bench,
            subject: subject.name,
            work_unit: subject.work_unit.unwrap_or_default(),
            fastest,
            most_efficient: least(|point| point.energy_per_work_j),
            most_efficient_above_idle: least(|point| point.energy_per_work_above_idle_j),
            slowest_within_5_percent: counted().find(|point| point.work_per_s >= enough).cloned(),
            follows: Follows { gpu, emc, cpu },
            points,
        }
    }

    /// The rail that stands in for the board's power, if one does.
    pub fn rail(&self) -> Option<&str> {
        self.points.iter().find_map(|point| point.rail.as_deref())
    }

    /// Which of the GPU, memory and CPU clock were swept.
    pub fn swept(&self) -> [bool; 3] {
        let differs =
            |clock: usize, pair: &[Point]| pair[0].clocks.each()[clock] != pair[1].clocks.each()[clock];
        [0, 1, 2].map(|clock| self.points.windows(2).any(|pair| differs(clock, pair)))
    }
}

/// The least-squares slope of log rate on the log of one clock. Only points that share their other
/// clocks are set against each other, so a hole in the grid doesn't credit one clock with another's gain.
fn elasticity<'a>(points: impl Iterator<Item = &'a Point>, clock: usize) -> Option<f64> {
    let mut lines: BTreeMap<_, Vec<(f64, f64)>> = BTreeMap::new();
    for point in points {
        let mut others = point.clocks.each();
        if let Some((hz, rate)) = others[clock].take().filter(|&hz| hz > 0).zip(point.work_per_s) {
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
