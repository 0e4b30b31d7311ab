//! The old side of a comparison: one run, or several that show how like runs differ.

use std::collections::HashSet;

use super::side::{LoggedCase, Side};
use crate::analysis::order;

pub struct Baseline<'a> {
    /// The whole runs come last, and the newest of them at the very end.
    runs: Vec<&'a Side>,
}

impl<'a> Baseline<'a> {
    pub fn of(run: &'a Side) -> Self {
        Self { runs: vec![run] }
    }

    /// Picks from a board's runs those that `new` can be held against. A folder of logs also has other
    /// kinds of run, copies, and often `new` itself. None if there are no runs.
    pub fn for_run(new: &Side, mut runs: Vec<&'a Side>) -> Option<Self> {
        let mut prefer = |is_wanted: &dyn Fn(&Side) -> bool| {
            if runs.iter().any(|run| is_wanted(run)) {
                runs.retain(|run| is_wanted(run));
            }
        };
        prefer(&|run| !is_same_run(run, new));
        prefer(&|run| run.cases.iter().any(|case| new.case(&case.name).is_some()));
        prefer(&|run| run.power_cap() == new.power_cap());
        let mut runs = order::oldest_first(runs, |side| &side.run);
        runs.sort_by_key(|run| run.flaw().is_none());
        // Copies of a run need not be neighbours, since a repeated number is taken for a reflash.
        let is_first_copy = |&at: &usize| !runs[..at].iter().any(|earlier| is_same_run(earlier, runs[at]));
        let runs: Vec<_> = (0..runs.len()).filter(is_first_copy).map(|at| runs[at]).collect();
        (!runs.is_empty()).then_some(Self { runs })
    }

    /// The run whose conditions and verdict stand for all.
    pub fn newest(&self) -> &'a Side {
        self.runs[self.runs.len() - 1]
    }

    pub fn run_ids(&self) -> Vec<String> {
        self.runs.iter().map(|side| side.run.stamp.run.clone()).collect()
    }

    /// The names of the cases to compare, in a table's order: those that most old runs have, and the new run's.
    pub fn case_names<'n>(&self, new: &'n Side) -> Vec<&'n str>
    where
        'a: 'n,
    {
        let is_usual = |name: &&str| 2 * self.results(name).count() > self.runs.len();
        let old = self.runs.iter().rev().flat_map(|run| run.in_order()).map(|case| case.name.as_str());
        let mut seen = HashSet::new();
        let mut names: Vec<&str> = old.filter(|name| seen.insert(*name)).collect();
        names.retain(|name| new.case(name).is_some() || is_usual(name));
        names.extend(new.in_order().map(|case| case.name.as_str()).filter(|name| !seen.contains(name)));
        names
    }

    /// A case's results that were right and held their clock, the newest last. With none, its newest result.
    pub fn case(&self, name: &str) -> Vec<&'a LoggedCase> {
        let sound: Vec<&LoggedCase> = self.results(name).filter(|case| case.is_sound()).collect();
        if sound.is_empty() { self.results(name).last().into_iter().collect() } else { sound }
    }

    fn results(&self, name: &str) -> impl Iterator<Item = &'a LoggedCase> {
        self.runs.iter().filter_map(move |run| run.case(name))
    }
}

fn is_same_run(a: &Side, b: &Side) -> bool {
    let samples = |side| Side::in_order(side).map(|case| &case.log_rates);
    a.run.stamp.run == b.run.stamp.run && samples(a).eq(samples(b))
}
