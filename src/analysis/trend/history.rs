//! Each board's runs, cut down as they are read to the few figures that a trend needs.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;

use crate::analysis::compare::fleet::kind_of;
use crate::analysis::compare::{Conditions, KnownConditions, LoggedCase, Side};
use crate::analysis::order::{self, Moment};
use crate::record::{BoardInfo, ClockVerdict, DeviceInfo, RunVerdict, Status};
use crate::stats::median;

/// One file may hold years of runs, with those of a few boards interleaved.
const MOST_OPEN_RUNS: usize = 128;

#[derive(Default)]
pub struct History {
    pub(super) boards: BTreeMap<String, BoardHistory>,
    /// What had to be skipped, and what a reader must know of the figures.
    pub notes: Vec<String>,
    /// Each may be all that a broken board left.
    pub(super) empty_logs: Vec<PathBuf>,
    known: KnownConditions,
}

#[derive(Default)]
pub struct BoardHistory {
    pub runs: Vec<Run>,
    pub cases: Vec<CaseHistory>,
    /// Whether runs with no date had to be placed by a guess.
    pub order_is_guessed: bool,
    run_index: HashMap<(String, u64), usize>,
    case_index: HashMap<String, usize>,
}

pub struct Run {
    pub id: String,
    pub moment: Moment,
    pub identity: Rc<Identity>,
    pub conditions: Conditions,
    /// Why it did not pass, or can't vouch for its board.
    pub problem: Option<String>,
    /// Whether that is a verdict against the board.
    pub failed: bool,
    /// Of a run's copies, the one that has most of its start, end and results stands for it.
    completeness: (bool, bool, u64),
}

#[derive(Debug, PartialEq)]
pub struct Identity {
    pub name: String,
    pub kind: String,
    pub board: BoardInfo,
    pub device: Option<DeviceInfo>,
}

#[derive(Default)]
pub struct CaseHistory {
    pub name: String,
    pub short_name: String,
    pub headline: Option<String>,
    /// A program's work may be counted by another unit from some run on.
    pub work_units: Vec<String>,
    pub results: Vec<CaseResult>,
}

/// A fleet's year has millions of these, so they are small. What was not measured is NaN.
#[derive(Clone, Copy)]
pub struct CaseResult {
    /// An index into the board's runs.
    pub run: u32,
    pub log_rate: f32,
    pub log_energy: f32,
    pub hottest_c: f32,
    pub work_unit: u16,
    pub status: Status,
    pub clock: ClockVerdict,
    is_final: bool,
}

impl History {
    pub fn read(files: &[PathBuf]) -> Result<Self> {
        let (mut history, mut notes) = (Self::default(), Vec::new());
        for file in files {
            if Side::read_each(file, MOST_OPEN_RUNS, &mut notes, |side| history.add(&side))? == 0 {
                history.empty_logs.push(file.clone());
            }
        }
        history.notes.append(&mut notes);
        Ok(history)
    }

    pub fn add(&mut self, side: &Side) {
        let run = &side.run;
        // A tune expects some of its points to fail, and `monitor`'s readings have no result.
        if run.tune.is_some() || (run.start.is_none() && run.results == 0) {
            return;
        }
        let is_new = |caveat: &&str| !self.notes.iter().any(|note| note == caveat);
        self.notes.extend(run.caveat().filter(is_new).map(String::from));
        let board = self.boards.entry(run.board_key().into()).or_default();
        let before = board.runs.first().and_then(|first| first.identity.board.hostname.as_ref());
        if let Some((one, other)) =
            before.zip(run.board.hostname.as_ref()).filter(|(one, other)| one != other)
        {
            let note = format!("{one} and {other} have one serial number, so they count as one board");
            self.notes.extend((!self.notes.contains(&note)).then_some(note));
        }
        board.add(side, &mut self.known);
    }
}

impl BoardHistory {
    fn add(&mut self, side: &Side, known: &mut KnownConditions) {
        let mut run = Run::of(side, known);
        if let Some(last) = self.runs.last().filter(|last| last.identity == run.identity) {
            run.identity = last.identity.clone();
        }
        let index = *self.run_index.entry((run.id.clone(), run.moment.run_seq)).or_insert(self.runs.len());
        match self.runs.get_mut(index) {
            Some(copy) if copy.completeness >= run.completeness => {}
            Some(copy) => *copy = run,
            None => self.runs.push(run),
        }
        for case in side.in_order() {
            let at = *self.case_index.entry(case.name.clone()).or_insert(self.cases.len());
            if at == self.cases.len() {
                self.cases.push(CaseHistory::of(case));
            }
            self.cases[at].add(index, case);
        }
    }

    /// Puts the runs and each case's results in order, and drops copies of results.
    pub fn sort(&mut self) {
        let mut moments: Vec<Moment> = self.runs.iter().map(|run| run.moment).collect();
        let (order, is_guessed) = order::in_order(&mut moments);
        let mut place = vec![0; order.len()];
        order.iter().enumerate().for_each(|(at, &run)| place[run] = at as u32);
        for case in &mut self.cases {
            case.results.iter_mut().for_each(|result| result.run = place[result.run as usize]);
            case.results.sort_by_key(|result| (result.run, !result.is_final, result.status == Status::Ok));
            case.results.dedup_by_key(|result| result.run);
        }
        let mut runs: Vec<_> = self.runs.drain(..).map(Some).collect();
        self.runs =
            order.iter().filter_map(|&at| Some(Run { moment: moments[at], ..runs[at].take()? })).collect();
        self.order_is_guessed = is_guessed;
    }

    /// Drops the sorted runs up to the last one that is dated before `start_s`. The latest run stays, without
    /// its results, since it says when the board was last seen.
    pub fn drop_before(&mut self, start_s: i64) {
        let is_old = |run: &Run| run.moment.date_s.is_some_and(|date_s| date_s < start_s);
        let dropped = self.runs.iter().rposition(is_old).map_or(0, |last| last + 1);
        for case in &mut self.cases {
            case.results.retain(|result| result.run as usize >= dropped);
            case.results.iter_mut().for_each(|result| result.run -= dropped as u32);
        }
        self.cases.retain(|case| !case.results.is_empty());
        self.runs.drain(..dropped.min(self.runs.len() - 1));
    }
}

impl Run {
    fn of(side: &Side, known: &mut KnownConditions) -> Self {
        let (run, end) = (&side.run, side.run.verdict());
        let failed = end.verdict == RunVerdict::Fail;
        let why = || end.message.clone().unwrap_or_else(|| "no reason was logged".into());
        let problem = match end.verdict {
            RunVerdict::Fail | RunVerdict::ProgramFailed => Some(format!("failed: {}", why())),
            // Results saved without their log never say what a soak was held to.
            verdict if verdict == RunVerdict::Pass || run.start.is_none() => side.flaw(),
            _ => side.flaw().or_else(|| Some(format!("is incomplete: {}", why()))),
        };
        let (board, device) = (run.board.clone(), run.device.clone());
        Self {
            id: run.stamp.run.clone(),
            moment: Moment::of(&run.stamp),
            identity: Rc::new(Identity { name: side.board_name(), kind: kind_of(side), board, device }),
            conditions: Conditions::of(run).shared_with(known),
            problem,
            failed,
            completeness: (run.start.is_some(), run.end.is_some(), run.results),
        }
    }
}

impl CaseHistory {
    fn of(case: &LoggedCase) -> Self {
        let (name, short_name) = (case.name.clone(), case.short_name.clone());
        Self { name, short_name, headline: case.headline.clone(), ..Self::default() }
    }

    fn add(&mut self, run: usize, case: &LoggedCase) {
        let known = self.work_units.iter().position(|unit| *unit == case.work_unit);
        let work_unit = known.unwrap_or(self.work_units.len());
        self.work_units.extend(known.is_none().then(|| case.work_unit.clone()));
        // Throttling is how a clogged fan shows, but a clock that another program set says nothing of the board.
        let counts = case.status == Status::Ok && case.verdict != ClockVerdict::Disturbed;
        let figure = |value: Option<f64>| value.filter(|_| counts).map_or(f32::NAN, |value| value as f32);
        self.results.push(CaseResult {
            run: run as u32,
            log_rate: figure(median(&case.log_rates)),
            log_energy: figure(case.energy_j.map(f64::ln)),
            hottest_c: case.hottest_c.map_or(f32::NAN, |degrees| degrees as f32),
            work_unit: work_unit as u16,
            status: case.status,
            clock: case.verdict,
            is_final: case.is_final,
        });
    }
}
