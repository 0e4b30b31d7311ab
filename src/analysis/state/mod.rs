//! The one reading of a log: a fold from its lines to the run's state, and from that to a verdict.
//!
//! A live run, `--resume`, the service, `runs`, `show`, `compare`, `report` and `check` all use it, so
//! they can't disagree about what happened.

mod soak;
mod span;
#[cfg(test)]
mod tests;
mod text;
mod tune;
mod verdict;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Map, Value};

use soak::SoakTotals;
pub use span::Span;
pub use tune::{TuneMeasurement, TuneState};

use super::figures;
use super::require::LimitTally;
use crate::plan::Plan;
use crate::record::read::stamp_of;
use crate::record::{
    BoardInfo, ClockVerdict, DeviceInfo, End, EventKind, Line, Point, Record, Stamp, Start, Status, Task,
    UserKernel,
};
use verdict::Failure;

const MAX_EVENTS_KEPT: usize = 20;

/// Its size follows the number of cases, not the length of the log.
#[derive(Clone, Debug, Default)]
pub struct RunState {
    /// Its place among the runs that were read together.
    pub index: usize,
    /// Of its first line.
    pub stamp: Stamp,
    pub latest_boot_id: Option<String>,
    latest_uptime_s: Option<f64>,
    /// None for results printed as JSON or CSV.
    pub start: Option<Start>,
    pub plan: Plan,
    /// The last line, if that is an end. [`RunState::verdict`] says how the run went.
    pub end: Option<End>,
    pub version: String,
    pub board: BoardInfo,
    pub device: Option<DeviceInfo>,
    pub labels: BTreeMap<String, String>,
    /// The command and its settings, if the run measured a user's program and not a checked benchmark.
    pub program: Option<Map<String, Value>>,
    /// Where that program's kernels have results: its programming model, precision and size.
    build: Option<String>,
    /// The case that is not finished until its parts are logged, and how many are still to come.
    awaited_parts: Option<(String, u8)>,
    pub kernel: Option<UserKernel>,

    /// These three leave out results that a resume has replaced.
    pub results: u64,
    /// How many results had each status other than `ok`.
    pub failures: BTreeMap<Status, u64>,
    /// How many results were throttled or disturbed.
    pub not_held: u64,
    /// What was seen to throttle them, in words.
    throttle_causes: BTreeSet<String>,
    /// In the order that they first ran.
    pub cases: Vec<CaseState>,
    case_index: HashMap<String, usize>,
    pub soak: Option<SoakTotals>,
    /// The time of its last sample, if it has a trace.
    pub traced_s: Option<f64>,
    pub tune: Option<TuneState>,

    pub gpu_hz: Span,
    pub emc_hz: Span,
    pub cpu_hz: Span,
    pub temperature_c: Span,
    pub power_w: Span,
    /// The messages of the first events, and the count of all.
    events: Vec<String>,
    event_count: u64,
    /// Whether its file had lines that had to be skipped.
    pub damaged: bool,
}

/// The result that stands for one case.
#[derive(Clone, Debug)]
pub struct CaseState {
    pub point: Point,
    pub status: Status,
    pub clock: ClockVerdict,
    is_final: bool,
    failure: Option<Failure>,
    limits: LimitTally,
}

impl RunState {
    pub fn new(index: usize, stamp: Stamp) -> Self {
        Self { index, stamp, ..Self::default() }
    }

    pub fn add(&mut self, line: &Line) {
        let Some(stamp) = stamp_of(line) else { return };
        self.latest_boot_id.clone_from(&stamp.boot.boot_id);
        let before_s = std::mem::replace(&mut self.latest_uptime_s, stamp.boot.uptime_s);
        // A resumed run carries on after an `end`.
        self.end = None;
        match line {
            Line::Start(start) => {
                (self.version, self.board) = (start.agent.version.clone(), start.board.clone());
                // A later version's plan may not parse. Its `end` line still gives its verdict.
                self.plan = Plan::from_settings(start.plan.clone()).unwrap_or_default();
                self.soak = (start.task == Task::Soak).then(SoakTotals::default);
                self.tune = (start.task == Task::Tune).then(TuneState::default);
                (self.stamp, self.start) = (stamp.clone(), Some(Start::clone(start)));
            }
            Line::Result(record) => {
                self.add_conditions(record);
                self.add_result(record);
                self.await_parts(record);
                let took_s = stamp.boot.uptime_s.zip(before_s).map(|(now, before)| now - before);
                let is_complete = self.awaited_parts.is_none();
                self.tune.iter_mut().for_each(|tune| tune.add(record, &self.plan, took_s, is_complete));
            }
            Line::Event(event) => {
                self.soak.iter_mut().for_each(|soak| soak.add_event(event));
                if let Some(tune) = self.tune.as_mut().filter(|_| event.event == EventKind::Chosen) {
                    tune.choice = Some(event.point.clone());
                    return;
                }
                self.event_count += 1;
                if self.events.len() < MAX_EVENTS_KEPT {
                    self.events.push(figures::event(event));
                }
            }
            Line::Sample(sample) => self.traced_s = Some(sample.at_s),
            Line::End(end) => {
                self.soak.iter_mut().for_each(|soak| soak.add_end(end));
                self.end = Some(End::clone(end));
            }
            Line::Unknown => {}
        }
    }

    fn add_conditions(&mut self, record: &Record) {
        let (clock, hertz) = (&record.clock, |hz: Option<u64>| hz.map(|hz| hz as f64));
        self.gpu_hz.add(hertz(clock.measured_hz));
        self.emc_hz.add(hertz(clock.emc.as_ref().and_then(|emc| emc.measured_hz)));
        self.cpu_hz.add(hertz(clock.cpu.as_ref().and_then(|cpu| cpu.measured_hz)));
        let cause = clock.cause.filter(|_| clock.verdict == ClockVerdict::Throttled);
        self.throttle_causes.extend(cause.map(|cause| crate::record::word(cause).replace('_', "-")));
        self.temperature_c.add(figures::temperature_c(record));
        self.power_w.add(record.power.as_ref().and_then(|power| power.mean_w));
        if self.results == 0 {
            (self.version, self.board) = (record.agent.version.clone(), record.board.clone());
            self.labels = record.labels.clone();
            self.program = record.traits.program.then(|| record.params.clone());
        }
        // A sweep of modes has no one mode, and its first result's is a matter of chance.
        if record.point.0.iter().any(|it| it.axis == "mode")
            && record.board.power_mode != self.board.power_mode
        {
            (self.board.power_mode, self.board.gpu_max_hz) = (None, None);
        }
        if record.traits.part && self.build.is_none() {
            self.build = text::build(record);
        }
        self.kernel = self.kernel.take().or_else(|| record.kernel.clone());
        self.device = self.device.take().or_else(|| record.device.clone());
    }

    fn add_result(&mut self, record: &Record) {
        if record.is_interval() {
            self.soak.get_or_insert_default().add_interval(record);
        }
        let mut case = CaseState {
            point: record.point.clone(),
            status: record.status,
            clock: record.clock.verdict,
            // A resume measures a program again if a power cut took some of its parts.
            is_final: record.is_final()
                && !record.traits.part
                && (record.traits.parts.is_none() || record.status != Status::Ok),
            // A search expects some of its points to fail.
            failure: Failure::of(record, self.plan.clocks.strict).filter(|_| self.tune.is_none()),
            limits: LimitTally::of(record),
        };
        self.count(&case, 1);
        let Some(&index) = self.case_index.get(&record.case) else {
            self.case_index.insert(record.case.clone(), self.cases.len());
            return self.cases.push(case);
        };
        let earlier = self.cases[index].clone();
        if earlier.is_final || record.is_interval() {
            case.failure = earlier.failure.or(case.failure);
            case.limits.include(&earlier.limits);
        } else {
            self.count(&earlier, -1);
        }
        self.cases[index] = case;
    }

    fn await_parts(&mut self, record: &Record) {
        self.awaited_parts = match self.awaited_parts.take().filter(|_| record.traits.part) {
            Some((case, ..=1)) => {
                self.cases[self.case_index[&case]].is_final = true;
                None
            }
            Some((case, left)) => Some((case, left - 1)),
            None => record.traits.parts.map(|parts| (record.case.clone(), parts)),
        };
    }

    fn count(&mut self, case: &CaseState, by: i64) {
        let change = |count: &mut u64| *count = count.saturating_add_signed(by);
        change(&mut self.results);
        if case.clock.is_off() {
            change(&mut self.not_held);
        }
        if case.status != Status::Ok {
            change(self.failures.entry(case.status).or_default());
            self.failures.retain(|_, count| *count > 0);
        }
    }

    /// Whether a resume leaves this case as it is.
    pub fn is_finished(&self, case: &str) -> bool {
        match &self.soak {
            Some(soak) => soak.so_far.elapsed_s >= self.plan.soak.duration().0,
            None => self.case_index.get(case).is_some_and(|&index| self.cases[index].is_final),
        }
    }

    /// What tells this run's board from others.
    pub fn board_key(&self) -> &str {
        self.board.id.as_deref().or(self.board.hostname.as_deref()).unwrap_or_default()
    }
}
