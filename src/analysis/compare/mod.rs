//! Answers "did the update make it slower?" by pairing the cases of two runs.

mod baseline;
mod differences;
mod doubts;
pub mod fleet;
mod judge;
mod load;
mod method;
mod pair;
mod peers;
mod side;
mod tail;
#[cfg(test)]
pub(super) mod tests;
mod verdict;

use serde::Serialize;

use super::figures::{self, count, percent};
use crate::error::Exit;
use crate::stats::median;
use baseline::Baseline;
pub use differences::{Conditions, Difference, KnownConditions, differences_in_words};
pub use judge::GROSS_FALL;
use judge::Judge;
use method::{Contrast, METHOD, Method};
pub use method::{FALSE_ALARM, Variance, fence};
pub use pair::Pair;
pub use peers::FEWEST_BOARDS;
pub use side::{LoggedCase, Side, rate_in_words};
pub use verdict::Verdict;

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub exit_code: Exit,
    /// The outcome in words. A pass also says what it could have missed.
    pub summary: String,
    pub old_run: String,
    pub new_run: String,
    pub board: String,
    pub method: &'static str,
    pub threshold: f64,
    /// What keeps the comparison from vouching for the new run.
    pub doubts: Vec<String>,
    pub differences: Vec<Difference>,
    pub cases: Vec<Pair>,
    /// The ids of all the old runs that were used. `old_run` is the newest of them.
    pub baseline_runs: Vec<String>,
    /// The largest relative fall of a tested case that could have passed.
    pub could_miss: Option<f64>,
}

impl Comparison {
    /// One comparison for each board. `old` may hold several runs of a board, which become its baseline.
    /// If it holds only one board, that is the baseline of all the new ones.
    /// `threshold` is the smallest relative change that counts.
    pub fn by_board(old: &[Side], new: &[Side], threshold: f64) -> Vec<Self> {
        let nothing = Side::default();
        let same_board = |a: &Side, b: &Side| a.run.board_key() == b.run.board_key();
        let is_one_board = old.iter().all(|side| same_board(side, &old[0])) && !new.is_empty();
        let baseline = |of: &Side| {
            let runs = old.iter().filter(|side| is_one_board || same_board(side, of));
            Baseline::for_run(of, runs.collect())
        };
        let mut pairs = Vec::new();
        if is_one_board {
            pairs.extend(new.iter().filter_map(|side| Some((baseline(side)?, side))));
        } else {
            for (at, first) in old.iter().enumerate() {
                if !old[..at].iter().any(|earlier| same_board(earlier, first)) {
                    let twin = new.iter().find(|side| same_board(side, first));
                    pairs.push(
                        twin.and_then(|twin| Some((baseline(twin)?, twin)))
                            .unwrap_or((Baseline::of(first), &nothing)),
                    );
                }
            }
        }
        pairs.extend(
            new.iter().filter(|side| baseline(side).is_none()).map(|side| (Baseline::of(&nothing), side)),
        );
        if pairs.is_empty() {
            pairs.push((Baseline::of(&nothing), &nothing));
        }
        // Any board's false alarm fails the command, so the boards share the chance of one.
        let false_alarm = FALSE_ALARM / pairs.len() as f64;
        pairs.iter().map(|(old, new)| Self::of(old, new, threshold, false_alarm)).collect()
    }

    fn of(baseline: &Baseline, new: &Side, threshold: f64, false_alarm: f64) -> Self {
        let old = baseline.newest();
        let results: Vec<_> =
            baseline.case_names(new).into_iter().map(|name| (baseline.case(name), new.case(name))).collect();
        let contrasts: Vec<_> = results.iter().map(|(history, new)| pair::contrast(history, *new)).collect();
        let testable: Vec<Contrast> = contrasts.iter().flatten().copied().collect();
        let judge = Judge { method: Method::fit(&testable, false_alarm), threshold };
        let pairs = results.iter().zip(contrasts);
        let mut cases: Vec<Pair> =
            pairs.map(|((history, new), test)| Pair::of(history, *new, test, &judge)).collect();

        let tails = new.cases.iter().filter(|case| !case.histogram.is_empty()).count();
        for (pair, (history, new)) in cases.iter_mut().zip(&results) {
            pair.test_tail(history, *new, &judge, false_alarm / tails.max(1) as f64);
        }

        let partners: Vec<_> = results.iter().map(|(history, new)| [history.last().copied(), *new]).collect();
        let mut doubts = doubts::about_runs(old, new, &partners);
        doubts.extend(doubts::about_rates(&cases, old.power_cap() != new.power_cap(), threshold));
        match (old.failure(), new.failure()) {
            (None, Some(why)) => cases.push(Pair::of_failed_run(&why)),
            (Some(_), Some(why)) => doubts.push(format!("Both runs failed. The new one: {why}.")),
            (_, None) => {}
        }
        let (exit_code, summary) =
            if cases.iter().any(|case| matches!(case.verdict, Verdict::Slower | Verdict::Broken)) {
                (Exit::VERDICT, format!("Regression: {}.", tally(&cases)))
            } else if doubts.is_empty() {
                (Exit::OK, format!("No regression: {}. {}", tally(&cases), what_could_be_missed(&cases)))
            } else {
                (Exit::UNSURE, format!("Can't tell: {}.", tally(&cases)))
            };
        Self {
            exit_code,
            summary,
            old_run: old.run.stamp.run.clone(),
            new_run: new.run.stamp.run.clone(),
            board: if new.is_absent() { old.board_name() } else { new.board_name() },
            method: METHOD,
            threshold,
            doubts,
            differences: Conditions::of(&old.run).differences(&Conditions::of(&new.run)),
            baseline_runs: baseline.run_ids(),
            could_miss: cases.iter().filter_map(|case| case.could_miss).reduce(f64::max),
            cases,
        }
    }
}

fn what_could_be_missed(cases: &[Pair]) -> String {
    let tested = || cases.iter().filter_map(|case| Some((case.could_miss?, &case.short_case)));
    let Some((largest, name)) = tested().max_by(|a, b| a.0.total_cmp(&b.0)) else { return String::new() };
    let usual = median(&tested().map(|(fall, _)| fall).collect::<Vec<_>>()).unwrap_or(largest);
    let mut text = format!("It could have missed a fall of {}", percent(largest));
    if largest > 1.25 * usual {
        text += &format!(" in {name}, and of {} in the median case", percent(usual));
    }
    let untested =
        cases.iter().filter(|case| case.verdict == Verdict::Unsure && case.margin.is_none()).count();
    if untested > 0 {
        text += &format!("; {} could not be tested", count(untested as u64, "case"));
    }
    text + "."
}

fn tally(cases: &[Pair]) -> String {
    if cases.is_empty() {
        return "neither run has a result".into();
    }
    figures::tally(cases.iter().map(|case| case.verdict))
}
