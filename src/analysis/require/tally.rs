//! Adds up the checks of many results: for a case, for a point, and for a run.

use std::collections::BTreeMap;

use crate::analysis::figures;
use crate::record::{LimitCheck, LimitSummary, LimitVerdict, Point, Record, VARIANT};

/// Enough to see a slip by.
const MAX_BENCHES_NAMED: usize = 40;

/// For each limit, the worst of some results.
#[derive(Clone, Debug, Default)]
pub struct LimitTally {
    limits: Vec<LimitSummary>,
    benches: Vec<String>,
}

/// Orders checks from the one with most room to the worst miss.
fn gravity(check: &LimitCheck) -> (LimitVerdict, f64) {
    let scale = if check.bound == 0.0 { 1.0 } else { check.bound.abs() };
    // Of checks with no value, one that says why is the better to show.
    (check.verdict, check.margin.map_or(f64::from(check.reason.is_some()), |margin| -margin / scale))
}

impl LimitTally {
    pub fn of(record: &Record) -> Self {
        let summary = |check: &LimitCheck| LimitSummary {
            worst: check.clone(),
            case: figures::case_name(record),
            results: u64::from(check.verdict != LimitVerdict::Inapplicable),
            missed: u64::from(check.verdict == LimitVerdict::Missed),
            points: 1,
        };
        let benches = record.limits.iter().take(1).map(|_| record.bench.clone()).collect();
        Self { limits: record.limits.iter().map(summary).collect(), benches }
    }

    /// All results of a run have the same limits, in the same order.
    pub fn include(&mut self, other: &Self) {
        for (ours, theirs) in self.limits.iter_mut().zip(&other.limits) {
            let (results, missed) = (ours.results + theirs.results, ours.missed + theirs.missed);
            if gravity(&theirs.worst) > gravity(&ours.worst) {
                ours.clone_from(theirs);
            }
            (ours.results, ours.missed) = (results, missed);
        }
        self.limits.extend(other.limits.iter().skip(self.limits.len()).cloned());
        for bench in &other.benches {
            if self.benches.len() < MAX_BENCHES_NAMED && !self.benches.contains(bench) {
                self.benches.push(bench.clone());
            }
        }
    }

    /// A limit that fits none of the results was not measured.
    fn closed(mut self) -> Vec<LimitSummary> {
        for summary in self.limits.iter_mut().filter(|summary| summary.results == 0) {
            let of_others = format!("it fits no result; what was measured: {}", self.benches.join(", "));
            summary.worst.verdict = LimitVerdict::Unmeasured;
            summary.worst.reason.get_or_insert(of_others);
            summary.case.clear();
        }
        self.limits
    }
}

/// How each point stands to each limit, over all that was measured there. It is empty for a run without limits.
pub struct PointStandings<'a>(pub BTreeMap<&'a Point, Vec<LimitSummary>>);

impl<'a> PointStandings<'a> {
    pub fn of(cases: impl Iterator<Item = (&'a Point, &'a LimitTally)>) -> Self {
        let mut points = BTreeMap::<&Point, LimitTally>::new();
        for (point, tally) in cases.filter(|(_, tally)| !tally.limits.is_empty()) {
            points.entry(point).or_default().include(tally);
        }
        // What else ran at a variant's clocks must keep its limits too, and can't pass without a variant.
        let variants: Vec<&Point> = points.keys().copied().filter(|it| it.label(VARIANT).is_some()).collect();
        let mut beside = BTreeMap::new();
        for variant in variants {
            let clocks = variant.with_variant(None);
            let others =
                beside.entry(clocks.clone()).or_insert_with(|| points.remove(&clocks).unwrap_or_default());
            points.entry(variant).or_default().include(others);
        }
        Self(points.into_iter().map(|(point, tally)| (point, tally.closed())).collect())
    }

    /// The limits at the point whose worst limit does best, which speaks for the run.
    pub fn best(self) -> Vec<LimitSummary> {
        let order =
            |a: &(LimitVerdict, f64), b: &(LimitVerdict, f64)| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1));
        let worst = |limits: &[LimitSummary]| {
            limits.iter().map(|summary| gravity(&summary.worst)).max_by(order).unwrap_or_default()
        };
        let points = self.0.len() as u64;
        let best = self.0.into_values().min_by(|a, b| order(&worst(a), &worst(b)));
        best.into_iter().flatten().map(|summary| LimitSummary { points, ..summary }).collect()
    }
}
