//! A step, drift or bad run of one case, and the sentences that sum up a board's.

use std::collections::BTreeMap;

use serde::Serialize;

use super::case::CaseTrend;
use super::course::{Quantity, Scores};
use super::history::Run;
use super::series::{Change, Shape, State};
use crate::analysis::Span;
use crate::analysis::compare::{Difference, differences_in_words};
use crate::analysis::figures::count;
use crate::record::word;

#[derive(Serialize)]
pub struct Finding {
    pub quantity: Quantity,
    pub shape: Shape,
    pub state: State,
    /// Relative, or in degrees.
    pub change: f64,
    /// The first run that shows it.
    pub run: String,
    /// Null where the board's clock was not set.
    pub time: Option<String>,
    /// The run before a step, or the one that a drift started from.
    pub earlier_run: String,
    /// Between that run and the first of a step, or the last of a drift.
    pub differences: Vec<Difference>,
    /// The run's place among its board's.
    #[serde(skip)]
    pub index: usize,
}

impl Finding {
    pub fn of(change: &Change, scores: &Scores, runs: &[Run]) -> Self {
        let [before, index, last] =
            [change.before, change.first, change.last].map(|at| scores.points[at].0 as usize);
        let (earlier, run) = (&runs[before], &runs[index]);
        Self {
            quantity: scores.quantity,
            shape: change.shape,
            state: change.state,
            change: scores.quantity.change(change.size),
            run: run.id.clone(),
            time: run.time(),
            earlier_run: earlier.id.clone(),
            differences: earlier.conditions.differences(&runs[last].conditions),
            index,
        }
    }

    pub fn run_in_words(&self) -> String {
        run_in_words(&self.run, self.time.as_deref())
    }
}

impl Run {
    pub fn time(&self) -> Option<String> {
        Some(jiff::Timestamp::from_second(self.moment.date_s?).ok()?.to_string())
    }
}

/// The day of a time stamp.
pub fn day(time: &str) -> &str {
    time.split('T').next().unwrap_or(time)
}

pub fn run_in_words(id: &str, time: Option<&str>) -> String {
    format!("run {id} ({})", time.map_or("clock not set", day))
}

/// One sentence for what several cases did at once, the gravest and then the newest first.
pub fn sentences(cases: &[CaseTrend]) -> Vec<(State, String)> {
    let mut groups = BTreeMap::<_, Vec<(&str, &Finding)>>::new();
    for case in cases {
        // A board that is throttled is cooler, and may use less energy, which is no improvement.
        let fall = case.first_worse(Quantity::Rate);
        let is_side_effect =
            |it: &&Finding| it.state == State::Improved && fall.is_some_and(|fall| fall.index == it.index);
        for finding in case.findings.iter().filter(|it| !is_side_effect(it)) {
            // Each case crosses the threshold of a common drift on a night of its own.
            let place = (finding.shape != Shape::Drift).then_some(std::cmp::Reverse(finding.index));
            let key = (finding.shape == Shape::BadRun, finding.state, finding.quantity, place);
            groups.entry(key).or_default().push((&case.short_case, finding));
        }
    }
    groups.values().filter_map(|group| Some((group.first()?.1.state, sentence(group)?))).collect()
}

fn sentence(group: &[(&str, &Finding)]) -> Option<String> {
    const MOST_NAMED: usize = 3;
    let first = group.iter().map(|(_, finding)| finding).min_by_key(|finding| finding.index)?;
    let mut names: Vec<&str> = group.iter().map(|(name, _)| *name).collect();
    names.dedup();
    let others = names.len().saturating_sub(MOST_NAMED) as u64;
    names.truncate(MOST_NAMED);
    let others = if others > 0 { format!(" and {}", count(others, "more case")) } else { String::new() };
    let mut sizes = Span::default();
    group.iter().for_each(|(_, finding)| sizes.add(Some(finding.change)));
    let size = sizes.in_words(|change| first.quantity.change_in_words(change))?;
    let what = match (first.shape, first.state) {
        (Shape::BadRun, _) => "Bad run".into(),
        (shape, State::Lasting) => format!("Lasting {}", word(shape)),
        (shape, State::Recovered) => format!("Recovered {}", word(shape)),
        (shape, State::Open) => format!("Unconfirmed {}", word(shape)),
        (_, State::Improved) => "Improvement".into(),
    };
    let (when, since) = match first.shape {
        Shape::BadRun => ("in", "there"),
        Shape::Step => ("first in", "there"),
        Shape::Drift => ("first past the threshold in", "meanwhile"),
    };
    let changed = match differences_in_words(&first.differences) {
        changed if changed.is_empty() => format!("No condition changed {since}."),
        changed => format!("Changed {since}: {changed}."),
    };
    let (quantity, names, run) = (word(first.quantity), names.join(", "), first.run_in_words());
    Some(format!("{what}: {quantity} {size} for {names}{others}, {when} {run}. {changed}"))
}
