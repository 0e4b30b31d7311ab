//! One side of a comparison: a board's run, with the sampled rates of each case.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::analysis::{RunState, figures};
use crate::record::{ClockVerdict, DeviceKind, LatencyBin, Point, Record, RunVerdict, Status};
use crate::stats::median;

/// How far two like runs of a host-bound benchmark may differ when the CPU's clock is not pinned.
const HOST_DRIFT: f64 = 0.35;
/// The resolution of CUDA's events. A kernel of a few microseconds moves by a part of it from run to run.
const EVENT_DRIFT_S: f64 = 0.5e-6;

#[derive(Default)]
pub struct Side {
    pub run: RunState,
    /// Where it was picked as its board's newest run.
    pub folder: Option<PathBuf>,
    /// A log with no run in it, which may be all that a broken board left.
    empty_log: Option<PathBuf>,
    /// In the order that they ran.
    pub cases: Vec<LoggedCase>,
    index_of: HashMap<String, usize>,
    subjects: HashMap<String, usize>,
}

pub struct LoggedCase {
    pub name: String,
    pub short_name: String,
    /// Its place in a table: by benchmark, and then by clock.
    place: (usize, Point),
    pub status: Status,
    pub is_final: bool,
    /// It is one kernel of a program.
    pub is_part: bool,
    /// The cause of a failure.
    pub note: Option<String>,
    pub verdict: ClockVerdict,
    pub gpu_hz: Option<u64>,
    pub work_unit: String,
    /// The size that was used, which may have been shrunk to fit.
    pub size: Option<u64>,
    /// The work of one launch of a user's kernel, which is only what its file says.
    pub declared_work: Option<f64>,
    pub log_rates: Vec<f64>,
    /// How far like runs may differ for reasons that the samples of one run don't show.
    pub drift: f64,
    /// A program's latencies and metrics, which are shown and not tested.
    pub figures: Vec<(String, f64)>,
    /// Only for a tail.
    pub histogram: Vec<LatencyBin>,
    /// For one unit of work.
    pub energy_j: Option<f64>,
    /// Of any zone.
    pub hottest_c: Option<f64>,
    /// For a headline figure: the name that it shares with the other cases of its benchmark.
    pub headline: Option<String>,
}

/// The work unit of a program's tail, whose rate is 1 / p99.
const TAIL_UNIT: &str = "p99";

pub fn rate_in_words(rate: f64, work_unit: &str) -> String {
    if work_unit == TAIL_UNIT { figures::seconds(rate.recip()) } else { figures::rate(rate, work_unit) }
}

impl LoggedCase {
    /// The two amounts, if a kernel's file now declares another for the same size. Its rate then moves by that alone.
    pub fn redeclared(&self, new: &Self) -> Option<(f64, f64)> {
        self.declared_work.zip(new.declared_work).filter(|(then, now)| then != now && self.size == new.size)
    }

    fn of(record: &Record, subject: usize) -> Self {
        let latencies = record.metrics.latencies.iter().flat_map(|latencies| latencies.named());
        let latencies = latencies
            .filter(|(name, _)| *name != TAIL_UNIT)
            .map(|(name, seconds)| (format!("{name}_s"), seconds));
        Self {
            name: record.case.clone(),
            short_name: record.short_case(),
            place: (subject, record.point.clone()),
            status: record.status,
            is_final: record.is_final(),
            is_part: record.traits.part,
            note: record.cause().map(String::from),
            verdict: record.clock.verdict,
            gpu_hz: record.clock.measured_hz,
            work_unit: record.metrics.work_unit.clone().unwrap_or_default(),
            declared_work: record.kernel.as_ref().and(record.metrics.work),
            size: record.params.get("size").and_then(serde_json::Value::as_u64),
            log_rates: log_rates(record),
            drift: drift(record),
            figures: latencies.chain(record.metrics.custom.clone()).collect(),
            histogram: Vec::new(),
            energy_j: figures::power_w(record)
                .zip(record.metrics.work_per_s)
                .map(|((watts, _), rate)| watts / rate),
            hottest_c: record.thermal.as_ref().and_then(|thermal| thermal.max_c.or(thermal.gpu_c)),
            headline: (record.traits.headline)
                .then(|| if record.traits.program { &record.subject } else { &record.bench }.clone()),
        }
    }

    /// A program's p99 is a case of its own, since a tail can grow while the rate stays.
    fn tail_of(record: &Record, subject: usize) -> Option<Self> {
        let (latencies, case) = (record.metrics.latencies.as_ref()?, Self::of(record, subject));
        let pooled = [latencies.p99_s.filter(|&p99_s| p99_s > 0.0)?];
        let samples_s =
            if latencies.samples_p99_s.is_empty() { &pooled[..] } else { &latencies.samples_p99_s };
        Some(Self {
            name: format!("{} {TAIL_UNIT}", case.name),
            short_name: format!("{} {TAIL_UNIT}", case.short_name),
            work_unit: TAIL_UNIT.into(),
            log_rates: samples_s.iter().map(|p99_s| -p99_s.ln()).filter(|log| log.is_finite()).collect(),
            figures: Vec::new(),
            histogram: latencies.histogram.clone(),
            energy_j: None,
            hottest_c: None,
            headline: None,
            ..case
        })
    }

    /// The median rate.
    pub fn rate(&self) -> Option<f64> {
        median(&self.log_rates).map(f64::exp)
    }

    /// Whether it was right and held its clock, so that its rate can be trusted.
    pub fn is_sound(&self) -> bool {
        self.status == Status::Ok && !self.verdict.is_off()
    }

    /// Takes in another result of the same case. A failure or a lost clock in either marks both.
    fn pool(&mut self, mut other: Self) {
        if self.status == Status::Interrupted {
            *self = other;
        } else if other.status != Status::Interrupted {
            if self.status == Status::Ok {
                (self.status, self.note) = (other.status, other.note);
            }
            if other.verdict.is_off() {
                self.verdict = other.verdict;
            }
            self.log_rates.append(&mut other.log_rates);
            self.energy_j = other.energy_j.or(self.energy_j);
            self.hottest_c = self.hottest_c.into_iter().chain(other.hottest_c).reduce(f64::max);
            // One run's distribution doesn't speak for several.
            self.histogram.clear();
        }
    }
}

fn log_rates(record: &Record) -> Vec<f64> {
    let metrics = &record.metrics;
    let rates: Vec<f64> = match record.samples_s.as_slice() {
        _ if record.status != Status::Ok => Vec::new(),
        [] => metrics.work_per_s.into_iter().collect(),
        times if times.len() == record.samples_work.len() => {
            record.samples_work.iter().zip(times).map(|(work, time)| work / time).collect()
        }
        times => times.iter().map(|time| metrics.work.unwrap_or(1.0) / time).collect(),
    };
    rates.into_iter().map(f64::ln).filter(|log| log.is_finite()).collect()
}

fn drift(record: &Record) -> f64 {
    let on_gpu = record.device.as_ref().is_some_and(|device| device.kind == DeviceKind::Gpu);
    let cpu_pinned = record.clock.cpu.as_ref().is_some_and(|cpu| cpu.requested_hz.is_some());

    let of_host = if record.traits.host_bound && !cpu_pinned { HOST_DRIFT } else { 0.0 };
    let of_events = record.metrics.time_s.filter(|&time| time > 0.0).map_or(0.0, |time| EVENT_DRIFT_S / time);
    if on_gpu { of_host + of_events } else { 0.0 }
}

impl Side {
    pub fn of_empty_log(file: PathBuf) -> Self {
        Self { empty_log: Some(file), ..Self::default() }
    }

    pub fn push(&mut self, record: &Record) {
        let next = self.subjects.len();
        let subject = *self.subjects.entry(record.subject.clone()).or_insert(next);
        let case = LoggedCase::of(record, subject);
        match self.index_of.get(&case.name).map(|&index| &mut self.cases[index]) {
            // A resume tried the case again.
            Some(earlier) if !earlier.is_final && !record.is_interval() => *earlier = case,
            _ => self.add(case),
        }
        if let Some(tail) = LoggedCase::tail_of(record, subject) {
            self.add(tail);
        }
    }

    /// The cases, with the shuffle of a sweep undone.
    pub fn in_order(&self) -> impl Iterator<Item = &LoggedCase> {
        let mut cases: Vec<&LoggedCase> = self.cases.iter().collect();
        cases.sort_by_key(|case| &case.place);
        cases.into_iter()
    }

    pub(super) fn add(&mut self, case: LoggedCase) {
        match self.index_of.get(&case.name) {
            Some(&index) => self.cases[index].pool(case),
            None => {
                self.index_of.insert(case.name.clone(), self.cases.len());
                self.cases.push(case);
            }
        }
    }

    pub fn case(&self, name: &str) -> Option<&LoggedCase> {
        self.index_of.get(name).map(|&index| &self.cases[index])
    }

    /// The power mode, and the GPU's top clock in it.
    pub fn power_cap(&self) -> (Option<&str>, Option<u64>) {
        (self.run.board.power_mode.as_deref(), self.run.board.gpu_max_hz)
    }

    /// Whether it only stands in for the partner that the other side lacks.
    pub fn is_absent(&self) -> bool {
        self.run.stamp.run.is_empty() && self.empty_log.is_none()
    }

    /// Why the run can't vouch for its board, if it can't.
    pub fn flaw(&self) -> Option<String> {
        if self.empty_log.is_some() {
            return Some("is missing from its log".into());
        }
        let incomplete = self.run.cut_short().map(|why| format!("is incomplete: {why}"));
        // Results saved without their log never say what a soak was held to.
        let soak = self.run.start.as_ref().and_then(|_| self.run.verdict().soak);
        let unchecked = soak.and_then(|soak| Some(format!("is incomplete: {}", soak.unchecked.first()?)));
        incomplete.or(unchecked).or_else(|| self.run.damaged.then(|| "has damaged lines".into()))
    }

    /// Why the run failed, where no case's status or clock shows it: a soak may break a limit with every
    /// round right.
    pub fn failure(&self) -> Option<String> {
        let (run, end) = (&self.run, self.run.verdict());
        let shows_in_a_case =
            run.soak.is_none() && (run.not_held > 0 || run.failures.contains_key(&Status::Wrong));
        (end.verdict == RunVerdict::Fail && !shows_in_a_case)
            .then(|| end.message.unwrap_or_else(|| "no reason was logged".into()))
    }

    /// The host name, with the start of the id that tells cloned cards apart.
    pub fn board_name(&self) -> String {
        if let Some(log) = &self.empty_log {
            return log.display().to_string();
        }
        let board = &self.run.board;
        let id = board.id.as_ref().map(|id| id.chars().take(8).collect::<String>());
        match (&board.hostname, id) {
            (Some(host), Some(id)) => format!("{host} ({id})"),
            (host, id) => host.clone().or(id).unwrap_or_else(|| "a board with no name".into()),
        }
    }
}
