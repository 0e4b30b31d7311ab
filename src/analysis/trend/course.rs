//! The course of a case's rate, energy or temperature, in the figure's own unit.

use serde::Serialize;

use super::history::{CaseHistory, CaseResult};
use super::noise::Noise;
use super::series::Fit;
use crate::analysis::figures;

/// A room's temperature moves by less than this without anything being wrong.
const LEAST_WARMING_C: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Quantity {
    Rate,
    /// For one unit of work.
    Energy,
    /// Of the hottest zone.
    Temperature,
}

pub const QUANTITIES: [Quantity; 3] = [Quantity::Rate, Quantity::Energy, Quantity::Temperature];

/// A score is a figure on a scale where noise adds, and lower is worse.
impl Quantity {
    fn score(self, result: &CaseResult) -> f32 {
        match self {
            Self::Rate => result.log_rate,
            Self::Energy => -result.log_energy,
            Self::Temperature => -result.hottest_c,
        }
    }

    pub fn figure(self, score: f64) -> f64 {
        match self {
            Self::Rate => score.exp(),
            Self::Energy => (-score).exp(),
            Self::Temperature => -score,
        }
    }

    /// What a difference of scores is: a relative change, or degrees.
    pub fn change(self, difference: f64) -> f64 {
        self.figure(difference) - self.figure(0.0)
    }

    pub fn change_in_words(self, change: f64) -> String {
        if self == Self::Temperature { format!("{change:+.1}°C") } else { figures::change(change) }
    }

    /// The difference of scores that counts, given the relative change that does.
    pub fn threshold(self, relative: f64) -> f64 {
        if self == Self::Temperature { LEAST_WARMING_C } else { -(-relative).ln_1p() }
    }

    /// Equal readings show a sensor's resolution, not the absence of noise.
    fn least_deviation(self) -> f64 {
        if self == Self::Temperature { 0.25 } else { 5e-4 }
    }
}

/// The runs that measured a quantity of a case.
pub struct Scores {
    pub quantity: Quantity,
    /// The index of each run, and its score.
    pub points: Vec<(u32, f32)>,
    pub noise: Noise,
}

impl Scores {
    pub fn of(case: &CaseHistory, quantity: Quantity) -> Self {
        let unit = case.work_unit();
        let results =
            case.results.iter().filter(|it| quantity == Quantity::Temperature || Some(it.work_unit) == unit);
        let points = results.map(|result| (result.run, quantity.score(result)));
        let points: Vec<_> = points.filter(|point| point.1.is_finite()).collect();
        let values: Vec<f64> = points.iter().map(|point| point.1.into()).collect();
        Self { quantity, points, noise: Noise::of(&values, quantity.least_deviation()) }
    }

    pub fn values(&self) -> Vec<f64> {
        self.points.iter().map(|point| point.1.into()).collect()
    }
}

impl CaseHistory {
    /// That of the latest rate. Rates in another unit can't be held against it.
    pub fn work_unit(&self) -> Option<u16> {
        self.results.iter().rfind(|result| result.log_rate.is_finite()).map(|result| result.work_unit)
    }
}

#[derive(Serialize)]
pub struct Course {
    pub runs: usize,
    /// The level that a lasting fall began from, or else the first. Null with too few runs.
    pub from: Option<f64>,
    /// The present level, which one bad run doesn't move. With too few runs, the latest figure.
    pub now: f64,
    /// Between the two: relative, or in degrees. Zero where no change could be told from noise.
    pub change: Option<f64>,
    #[serde(skip)]
    scores: Scores,
    /// The first level.
    #[serde(skip)]
    pub first: Option<f64>,
}

impl Course {
    pub fn of(mut scores: Scores, fit: Option<&Fit>) -> Option<Self> {
        let (quantity, latest) = (scores.quantity, scores.points.last()?.1);
        scores.points.shrink_to_fit();
        Some(Self {
            runs: scores.points.len(),
            from: fit.map(|fit| quantity.figure(fit.from)),
            now: quantity.figure(fit.map_or(latest.into(), |fit| fit.now)),
            change: fit.map(|fit| quantity.change(fit.now - fit.from)),
            scores,
            first: fit.map(|fit| quantity.figure(fit.first)),
        })
    }

    /// The index of each run among its board's, and its figure.
    pub fn points(&self) -> impl Iterator<Item = (usize, f64)> {
        self.scores
            .points
            .iter()
            .map(|&(run, score)| (run as usize, self.scores.quantity.figure(score.into())))
    }

    /// At most `width` bars, each for the worst of its runs, so that one bad night in a year still shows.
    pub fn sparkline(&self, width: usize) -> String {
        const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
        let (quantity, scores) = (self.scores.quantity, self.scores.values());
        let bars = width.min(scores.len());
        let worst = |bar: usize| {
            let runs = &scores[bar * scores.len() / bars..(bar + 1) * scores.len() / bars];
            runs.iter().copied().fold(f64::INFINITY, f64::min)
                * if quantity == Quantity::Rate { 1.0 } else { -1.0 }
        };
        let (low, high) =
            (0..bars).map(worst).fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(it), high.max(it)));
        // A narrower scale would make noise look like a trend.
        let range = (high - low).max(if quantity == Quantity::Temperature { 16.0 } else { 0.12 });
        let height = |bar| ((worst(bar) - f64::midpoint(low, high)) / range * 7.0 + 3.9) as usize;
        (0..bars).map(|bar| BARS[height(bar).min(7)]).collect()
    }
}
