//! What keeps a comparison with no regression from passing.

use std::collections::BTreeMap;

use super::pair::Pair;
use super::side::{LoggedCase, Side};
use super::verdict::{Doubt, Verdict};
use crate::analysis::figures::count;

/// Sentences about the two runs. `partners` holds the old and new result of each case.
pub fn about_runs(old: &Side, new: &Side, partners: &[[Option<&LoggedCase>; 2]]) -> Vec<String> {
    // The suite grows, and an older jetbench can't have run what a newer one added.
    let suite_grew = version(new) > version(old);
    // Nor did it always log a program's kernels apart.
    let had_parts = old.cases.iter().any(|case| case.is_part);
    let is_new = |case: &LoggedCase| suite_grew || (case.is_part && !had_parts);
    let partners = || partners.iter().filter(|[old, new]| old.is_some() || !new.is_some_and(is_new));
    let mut doubts = Vec::new();
    for (at, (name, side)) in [("old", old), ("new", new)].into_iter().enumerate() {
        doubts.extend(side.flaw().map(|flaw| format!("The {name} run {flaw}.")));
        let mut counted = |what: &str, applies: fn(Option<&LoggedCase>) -> bool| {
            let cases = partners().filter(|both| applies(both[at])).count() as u64;
            doubts.extend((cases > 0).then(|| format!("The {name} run {what} {}.", count(cases, "case"))));
        };
        counted("lacks", |case| case.is_none());
        counted("did not hold its clock in", |case| case.is_some_and(|case| case.verdict.is_off()));
        counted("did not finish", |case| case.is_some_and(|case| case.status.is_unfinished()));
    }
    let (before, now) = (&old.run, &new.run);
    let folders_differ = old.folder.as_ref().zip(new.folder.as_ref()).is_some_and(|(old, new)| old != new);
    if folders_differ && (&before.stamp.run, before.board_key()) == (&now.stamp.run, now.board_key()) {
        doubts.push("The board's newest run is the same one in both folders.".into());
    }
    doubts
}

/// Sentences about the cases' rates.
pub fn about_rates(pairs: &[Pair], cap_changed: bool, threshold: f64) -> Vec<String> {
    let mut counts = BTreeMap::<Doubt, u64>::new();
    pairs.iter().filter_map(|pair| pair.doubt).for_each(|doubt| *counts.entry(doubt).or_default() += 1);
    let mut doubts: Vec<_> =
        counts.iter().map(|(doubt, &cases)| doubt.sentence(&count(cases, "case"))).collect();
    let tested = || pairs.iter().filter(|pair| pair.margin.is_some());
    let fell =
        tested().filter(|pair| pair.verdict == Verdict::Unsure && pair.change < Some(-threshold)).count();
    if cap_changed && fell > 0 {
        let cases = count(fell as u64, "case");
        doubts.push(format!("The rate fell in {cases} while the power mode or the GPU's top clock changed."));
    }
    if tested().next().is_none() {
        doubts.push("No case could be compared.".into());
    }
    doubts
}

/// The numbers of the version of jetbench that made the run.
fn version(side: &Side) -> Vec<u64> {
    side.run.version.split(['.', '-', '+']).map_while(|part| part.parse().ok()).collect()
}
