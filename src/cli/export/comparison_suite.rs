//! What `compare` found as JUnit suites: a test for each case of a board, or for each board of a fleet.

use super::board_name;
use super::junit::{Outcome, Suite, Test};
use crate::analysis::compare::differences_in_words;
use crate::analysis::compare::fleet::{Fleet, Outlier};
use crate::analysis::compare::{Comparison, Pair, Side, Verdict};
use crate::analysis::figures;
use crate::record::word;

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Broken | Verdict::Slower => Self::Failure,
            Verdict::Missing | Verdict::Added | Verdict::Unsure => Self::Error,
            Verdict::Fixed | Verdict::Faster | Verdict::Same => Self::Pass,
        }
    }
}

/// A comparison knows a board only by its name, and the sides know whether it is virtual.
fn marked(name: &str, sides: &[&Side]) -> String {
    let side = sides.iter().find(|side| side.board_name() == name && !side.run.stamp.run.is_empty());
    side.map_or(name.into(), |side| board_name(&side.run.board, side.run.device.as_ref()))
}

/// Such as `unsure (-5.0%): the reason`.
fn finding(verdict: Verdict, change: Option<f64>, reason: &Option<String>) -> String {
    let change = change.map(|change| format!(" ({})", figures::change(change))).unwrap_or_default();
    let reason = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
    format!("{}{change}{reason}", word(verdict))
}

pub fn comparison_suite(comparison: &Comparison, sides: &[&Side]) -> Suite {
    let Comparison { board, summary, doubts, differences, .. } = comparison;
    let changed =
        (!differences.is_empty()).then(|| format!("Changed: {}.", differences_in_words(differences)));
    let summary = [std::slice::from_ref(summary), doubts, changed.as_slice()].concat().join("\n");
    let mut suite = Suite::new(format!("{} compare", marked(board, sides)), comparison.exit_code, summary);
    let runs = [("old run", &comparison.old_run), ("new run", &comparison.new_run)];
    suite.properties = runs.map(|(name, run)| (name.into(), run.clone())).into();
    suite.properties.extend(comparison.differences.iter().map(|one| {
        let [old, new] = [&one.old, &one.new].map(|value| value.as_deref().unwrap_or("none"));
        (one.what.clone(), format!("{old}, then {new}"))
    }));
    suite.tests = comparison.cases.iter().map(test_of_pair).collect();
    suite
}

fn test_of_pair(pair: &Pair) -> Test {
    let doubt = pair.doubt.map_or(Outcome::Pass, |_| Outcome::Error);
    let rates = ["old", "new"].into_iter().zip(pair.rates()).filter(|(_, rate)| !rate.is_empty());
    let rates: String = rates.map(|(side, rate)| format!("; {side} {rate}")).collect();
    Test::new(
        &pair.case,
        doubt.max(pair.verdict.into()),
        finding(pair.verdict, pair.change, &pair.reason) + &rates,
    )
}

pub fn fleet_suite(fleet: &Fleet, sides: &[&Side]) -> Suite {
    let mut suite = Suite::new("fleet compare", fleet.exit_code, &fleet.summary);
    for (kind, board) in
        fleet.kinds.iter().flat_map(|kind| kind.boards.iter().map(move |board| (kind, board)))
    {
        let (least, standing) = match kind.compared {
            true => (Outcome::Pass, "compared with its kind"),
            false => (Outcome::Error, "too few of its kind to compare"),
        };
        let found = || fleet.findings.iter().filter(|found| found.board == *board && found.kind == kind.kind);
        let in_words = |found: &Outlier| {
            let line =
                format!("{} {}", found.short_case, finding(found.verdict, found.change, &found.reason));
            line.trim_start().to_owned()
        };
        let lines: Vec<_> = found().map(in_words).chain([format!("{standing}: {}", kind.kind)]).collect();
        let outcome = found().map(|found| found.verdict.into()).fold(least, Outcome::max);
        suite.tests.push(Test::new(marked(board, sides), outcome, lines.join("\n")));
    }
    suite
}
