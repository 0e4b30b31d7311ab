//! The verdict on one case of two runs.

use std::collections::BTreeMap;

use serde::Serialize;

use super::judge::Judge;
use super::method::{Contrast, Variance};
use super::side::{LoggedCase, rate_in_words};
use super::tail;
use super::verdict::{Doubt, Verdict};
use crate::record::{ClockVerdict, Status, word};
use crate::stats::median;

const MIN_SAMPLES: usize = 3;

#[derive(Debug, Default, Serialize)]
pub struct Pair {
    pub case: String,
    #[serde(skip)]
    pub short_case: String,
    pub verdict: Verdict,
    /// The relative change of the rate: -0.05 is 5% slower.
    pub change: Option<f64>,
    /// The change, in the same direction, that noise and drift could explain. None if it was not tested.
    pub margin: Option<f64>,
    pub work_unit: Option<String>,
    pub old_per_s: Option<f64>,
    pub new_per_s: Option<f64>,
    pub reason: Option<String>,
    /// A program's other latencies and its metrics, by name. They are not tested.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub figures: BTreeMap<String, OldAndNew>,
    #[serde(skip)]
    pub could_miss: Option<f64>,
    #[serde(skip)]
    pub doubt: Option<Doubt>,
}

#[derive(Debug, Default, Serialize)]
pub struct OldAndNew {
    pub old: Option<f64>,
    pub new: Option<f64>,
}

/// How a case's samples differ. If they can't be tested: its verdict, and the reason.
pub type Testable = Result<Contrast, (Verdict, String)>;

/// `history` is the case's result in each old run, the newest last.
pub fn contrast(history: &[&LoggedCase], new: Option<&LoggedCase>) -> Testable {
    let broken = |new: &LoggedCase| {
        let note = new.note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
        Err((Verdict::Broken, format!("newly {}{note}", word(new.status))))
    };
    let unsure = |reason: String| Err((Verdict::Unsure, reason));
    let (old, new) = match (history.last().copied(), new) {
        (Some(old), Some(new)) => (old, new),
        (None, Some(new)) if new.status.has_failed() && new.status != Status::Skipped => return broken(new),
        (None, _) => return Err((Verdict::Added, "only in the new run".into())),
        (_, None) => return Err((Verdict::Missing, "only in the old run".into())),
    };
    match (old.status, new.status) {
        (Status::Ok, Status::Ok) => {}
        (before, now) if before == now => return unsure(format!("{} in both runs", word(now))),
        (_, now) if now.has_failed() => return broken(new),
        (before, Status::Ok) if before.has_failed() => {
            return Err((Verdict::Fixed, format!("was {}", word(before))));
        }
        (before, now) => return unsure(format!("was {}, is {}", word(before), word(now))),
    }
    if let Some((name, case)) =
        [("new", new), ("old", old)].into_iter().find(|(_, case)| case.verdict.is_off())
    {
        return unsure(format!("{} in the {name} run", word(case.verdict)));
    }
    if old.work_unit != new.work_unit {
        return unsure(format!("work was counted by the {}, now by the {}", old.work_unit, new.work_unit));
    }
    if let Some((then, now)) = old.redeclared(new) {
        return unsure(format!("its file declared {then} for a launch's work, and now {now}"));
    }
    let too_few = || (Verdict::Unsure, format!("fewer than {MIN_SAMPLES} samples: use --repeat"));
    let pooled: Vec<f64> = history.iter().flat_map(|case| &case.log_rates).copied().collect();
    // Where several old runs show the scatter, one sample of each run is enough.
    if pooled.len().min(new.log_rates.len()) < MIN_SAMPLES && history.len() < MIN_SAMPLES {
        return Err(too_few());
    }
    let between_runs = Variance::of(&log_medians(history));
    Contrast::of(&pooled, &new.log_rates, between_runs, old.drift.max(new.drift)).ok_or_else(too_few)
}

fn log_medians(cases: &[&LoggedCase]) -> Vec<f64> {
    cases.iter().filter_map(|case| median(&case.log_rates)).collect()
}

impl Pair {
    pub fn of(history: &[&LoggedCase], new: Option<&LoggedCase>, testable: Testable, judge: &Judge) -> Self {
        let old = history.last().copied();
        let (old_per_s, new_per_s) =
            (median(&log_medians(history)).map(f64::exp), new.and_then(LoggedCase::rate));
        let cases = || new.into_iter().chain(old);
        let same_unit = old
            .zip(new)
            .is_some_and(|(old, new)| old.work_unit == new.work_unit && old.redeclared(new).is_none());
        let mut pair = Self {
            case: cases().next().map(|case| case.name.clone()).unwrap_or_default(),
            short_case: cases().next().map(|case| case.short_name.clone()).unwrap_or_default(),
            change: old_per_s.zip(new_per_s).filter(|_| same_unit).map(|(old, new)| new / old - 1.0),
            work_unit: cases().map(|case| case.work_unit.clone()).find(|unit| !unit.is_empty()),
            old_per_s,
            new_per_s,
            ..Self::default()
        };
        for (name, value) in old.iter().flat_map(|case| &case.figures) {
            pair.figures.entry(name.clone()).or_default().old = Some(*value);
        }
        for (name, value) in new.iter().flat_map(|case| &case.figures) {
            pair.figures.entry(name.clone()).or_default().new = Some(*value);
        }
        match (testable, old.zip(new)) {
            (Ok(contrast), Some((old, new))) => pair.test(&contrast, old, new, judge),
            (Err((verdict, reason)), _) => {
                (pair.verdict, pair.reason) = (verdict, Some(reason));
                let ran_well = new.is_some_and(|new| new.status == Status::Ok);
                pair.doubt = match pair.change {
                    Some(change) if change < -judge.threshold || judge.is_gross(change) => {
                        Some(Doubt::Untested)
                    }
                    None if old_per_s.is_some() && ran_well => Some(Doubt::NoRate),
                    _ => None,
                };
            }
            (Ok(_), None) => {}
        }
        pair
    }

    /// For a tail with too few runs to test by: goes by the latencies themselves.
    pub fn test_tail(
        &mut self,
        history: &[&LoggedCase],
        new: Option<&LoggedCase>,
        judge: &Judge,
        chance: f64,
    ) {
        let Some((new, change)) = new.zip(self.change).filter(|_| self.margin.is_none()) else { return };
        let Some(judged) = tail::judge(history, new, change, judge.threshold, chance) else { return };
        (self.verdict, self.reason, self.margin) =
            (judged.verdict, judged.reason.map(String::from), Some(judged.margin));
        self.doubt = (self.verdict == Verdict::Unsure && judge.is_gross(change)).then_some(Doubt::GrossTail);
        self.could_miss = Some(judged.margin.max(judge.threshold).min(judge.gross_fall()));
    }

    /// A row for a run that newly failed as a whole.
    pub fn of_failed_run(why: &str) -> Self {
        let (case, reason) = ("the whole run".to_owned(), Some(format!("newly failed: {why}")));
        Self { short_case: case.clone(), case, verdict: Verdict::Broken, reason, ..Self::default() }
    }

    fn test(&mut self, contrast: &Contrast, old: &LoggedCase, new: &LoggedCase, judge: &Judge) {
        let judged = judge.judge(contrast, self.change.unwrap_or(0.0), free_clock_shift(old, new));
        let resized = old.size.zip(new.size).filter(|(old, new)| old != new);
        self.reason =
            judged.reason.map(String::from).or(resized.map(|(old, new)| format!("size was {old}, is {new}")));
        (self.verdict, self.doubt) = (judged.verdict, judged.doubt);
        self.change = Some(contrast.shift.exp_m1());
        (self.margin, self.could_miss) = (Some(judged.margin), Some(judged.could_miss));
    }

    /// The rates in words, old and new.
    pub fn rates(&self) -> [String; 2] {
        let unit = self.work_unit.as_deref().unwrap_or_default();
        [self.old_per_s, self.new_per_s]
            .map(|rate| rate.map(|rate| rate_in_words(rate, unit)).unwrap_or_default())
    }
}

/// How far the GPU's clock moved where no one pinned it, as a log ratio.
fn free_clock_shift(old: &LoggedCase, new: &LoggedCase) -> f64 {
    let unpinned = old.verdict == ClockVerdict::Unpinned || new.verdict == ClockVerdict::Unpinned;
    match old.gpu_hz.zip(new.gpu_hz) {
        Some((old @ 1.., new @ 1..)) if unpinned => (new as f64 / old as f64).ln(),
        _ => 0.0,
    }
}
