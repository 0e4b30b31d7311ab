//! A tune's part of a run's state: what each measurement showed, and the choice.

use std::collections::BTreeSet;

use crate::analysis::require::{LimitTally, PointStandings};
use crate::plan::Plan;
use crate::record::{AimAtPoint, LimitCheck, Point, Record, Status, TuneSummary};

const FITS_NO_RESULT: &str = "it fits no result";

#[derive(Clone, Debug, Default)]
pub struct TuneState {
    /// In order. The first is of the board as it was found, and the second of the top clocks.
    pub measurements: Vec<TuneMeasurement>,
    pub choice: Option<Point>,
    /// The aim's.
    pub unit: String,
    /// The latest measurement, while the results of its parts are still to come.
    pending: Option<TuneMeasurement>,
}

#[derive(Clone, Debug)]
pub struct TuneMeasurement {
    pub point: Point,
    pub status: Status,
    pub held_clocks: bool,
    /// Or why it has none.
    pub aim: Result<f64, String>,
    pub limits: Vec<LimitCheck>,
    /// For a chart with no limit to show.
    pub time_s: Option<f64>,
    /// Since the line before it, so with its warm-up, its repeats and any cooling.
    pub took_s: Option<f64>,
    pub(super) tally: LimitTally,
}

impl TuneMeasurement {
    pub fn meets_limits(&self) -> bool {
        self.limits.iter().all(LimitCheck::is_held)
    }

    /// Takes in one of its program's kernels. Where the aim or a limit fits several, the worst counts.
    fn include(&mut self, part: Self, maximize: bool) {
        self.aim = match (self.aim.clone(), part.aim) {
            (Ok(ours), Ok(theirs)) => Ok(if maximize { ours.min(theirs) } else { ours.max(theirs) }),
            (Err(why), theirs) if why == FITS_NO_RESULT => theirs,
            (ours, _) => ours,
        };
        self.tally.include(&part.tally);
        let standing = PointStandings::of([(&self.point, &self.tally)].into_iter()).best();
        self.limits = standing.into_iter().map(|summary| summary.worst).collect();
    }
}

impl TuneState {
    /// `is_complete` is false while results of the program's parts are still to come.
    pub(super) fn add(&mut self, record: &Record, plan: &Plan, took_s: Option<f64>, is_complete: bool) {
        // A point at which the program failed is known, and a resume doesn't try it again.
        if !record.is_final() && !matches!(record.status, Status::Crashed | Status::Hung) {
            return;
        }
        let aim = match plan.tune.aim().map(|aim| aim.measure(record)) {
            Some(Ok(found)) => {
                self.unit = found.unit;
                Ok(found.value)
            }
            Some(Err(absence)) => {
                Err(record.cause().map(String::from).or(absence.reason).unwrap_or(FITS_NO_RESULT.into()))
            }
            None => Err("this version can't read the run's plan".into()),
        };
        let mut measurement = TuneMeasurement {
            point: record.point.clone(),
            status: record.status,
            held_clocks: !record.clock.verdict.is_off(),
            aim,
            limits: record.limits.clone(),
            time_s: record.metrics.time_s,
            took_s,
            tally: LimitTally::of(record),
        };
        if record.traits.part {
            let Some(mut whole) = self.pending.take() else { return };
            whole.include(measurement, plan.tune.maximize.is_some());
            measurement = whole;
        }
        self.pending = Some(measurement);
        self.measurements.extend(self.pending.take_if(|_| is_complete));
    }

    /// Those that the search asked for.
    pub fn trials(&self) -> &[TuneMeasurement] {
        self.measurements.get(1..).unwrap_or_default()
    }

    /// Those whose limits speak for the run: the choice's, or else all that could have been chosen.
    pub(super) fn deciding(&self) -> impl Iterator<Item = &TuneMeasurement> {
        let is_deciding = |trial: &&TuneMeasurement| match &self.choice {
            Some(choice) => trial.point == *choice,
            None => trial.held_clocks && trial.aim.is_ok(),
        };
        self.trials().iter().filter(is_deciding)
    }

    /// For when no point came as far as its limits.
    pub(super) fn why_none(&self) -> String {
        let trials = self.trials();
        match trials.iter().find_map(|trial| Some((&trial.point, trial.aim.as_ref().err()?))) {
            _ if self.deciding().next().is_some() => "no point gave its figures a second time".into(),
            Some((point, why)) if trials.iter().all(|trial| trial.aim.is_err()) => {
                format!("no point gave a figure; at {point}: {why}")
            }
            _ => "no point that gave a figure held its clocks".into(),
        }
    }

    pub(super) fn summary(&self, plan: &Plan, points: usize) -> TuneSummary {
        let at = |point: &Point| aim_at(self.trials().iter().filter(|trial| trial.point == *point));
        TuneSummary {
            aim: plan.tune.aim().map(ToString::to_string).unwrap_or_default(),
            maximize: plan.tune.maximize.is_some(),
            unit: self.unit.clone(),
            tried: BTreeSet::from_iter(self.trials().iter().map(|trial| &trial.point)).len() as u64,
            points: points as u64,
            chosen: self.choice.as_ref().and_then(at),
            as_found: aim_at(self.measurements.iter().take(1)),
            top_clocks: self.trials().first().and_then(|top| at(&top.point)),
        }
    }
}

fn aim_at<'a>(measurements: impl Iterator<Item = &'a TuneMeasurement>) -> Option<AimAtPoint> {
    let measured: Vec<_> = measurements.filter(|it| it.aim.is_ok()).collect();
    let unmet = measured.iter().flat_map(|it| &it.limits).filter(|check| !check.is_held());
    Some(AimAtPoint {
        point: measured.first()?.point.clone(),
        value: measured.iter().flat_map(|it| &it.aim).sum::<f64>() / measured.len() as f64,
        measurements: measured.len() as u64,
        held_clocks: measured.iter().all(|it| it.held_clocks),
        unmet: BTreeSet::from_iter(unmet.map(|check| check.limit.clone())).into_iter().collect(),
    })
}
