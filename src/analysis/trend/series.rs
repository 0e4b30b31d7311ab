//! The statistics of `trend`: what one figure did from run to run. Here lower is always worse.

use serde::Serialize;

use super::noise::Noise;
use super::segments::{self, SHORTEST_LEVEL, Segment};
use crate::stats::median;

/// A level before a step, and one after it.
pub const FEWEST_RUNS: usize = 2 * SHORTEST_LEVEL;
/// A rise sets the level to keep only once it has held for this many runs.
const RUNS_TO_SET_A_LEVEL: usize = 7;
/// A value is a stray if it is this many standard deviations from its neighbours.
const STRAY_DEVIATIONS: f64 = 4.0;
/// The same for a dip, which is measured from the best of its neighbours.
const DIP_DEVIATIONS: f64 = 6.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    Step,
    Drift,
    /// One run, or two in a row.
    BadRun,
}

/// From the gravest to the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    Lasting,
    /// The runs since are too few to tell.
    Open,
    Recovered,
    Improved,
}

#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub shape: Shape,
    pub state: State,
    pub size: f64,
    /// The indices of the last value before the change, of the first that shows it, and of its end.
    pub before: usize,
    pub first: usize,
    pub last: usize,
}

pub struct Fit {
    pub changes: Vec<Change>,
    pub first: f64,
    /// The level that a lasting fall began from, or else the first.
    pub from: f64,
    pub now: f64,
    /// How far the last few values could have fallen unnoticed.
    pub could_miss: f64,
    /// The part of that which is down to noise, and not to the threshold.
    pub noise_margin: f64,
    /// How many of the last values are strays, and whether they lie above the line.
    pub last_strays: (usize, bool),
}

/// One end of a segment.
#[derive(Clone, Copy)]
struct Level {
    index: usize,
    value: f64,
    variance: f64,
    is_established: bool,
}

impl Fit {
    /// `threshold` is the smallest change that counts, and `chance` that of finding one in a steady series.
    pub fn of(values: &[f64], noise: Noise, threshold: f64, chance: f64) -> Option<Self> {
        let count = Some(values.len()).filter(|&count| count >= FEWEST_RUNS)?;
        let errors = noise.errors(chance / count as f64)?;
        let margin = |variance: f64| (errors * noise.variance.deviation() * variance.sqrt()).max(threshold);
        let farthest = |deviations: f64| (deviations * noise.variance.deviation()).max(threshold);
        let cleaned = without_short_dips(values, farthest(DIP_DEVIATIONS));
        let cleaned = without_strays(&cleaned, farthest(STRAY_DEVIATIONS));
        let segments = segments::fit(&cleaned, noise.variance.deviation());
        let ends = |segment: &Segment| {
            let is_established = segment.start == 0 || segment.end - segment.start >= RUNS_TO_SET_A_LEVEL;
            let variance = segment.end_variance();
            [segment.start, segment.end - 1].map(|index| Level {
                index,
                value: segment.at(index),
                variance,
                is_established,
            })
        };
        let levels: Vec<Level> = segments.iter().flat_map(ends).collect();
        let now = *levels.last()?;
        let is_below =
            |low: &Level, high: &Level| high.value - low.value > margin(low.variance + high.variance);
        let fallen_from = levels.iter().filter(|level| level.is_established && is_below(&now, level));
        let fallen_from = fallen_from.max_by(|a, b| a.value.total_cmp(&b.value));
        let line: Vec<f64> =
            segments.iter().flat_map(|it| (it.start..it.end).map(|index| it.at(index))).collect();
        // Where the line last left the threshold around that level.
        let fall = fallen_from
            .and_then(|from| Some((from, line.iter().rposition(|&it| it >= from.value - threshold)? + 1)));

        let (mut changes, mut best) = (Vec::new(), levels[0]);
        for (at, (old, new)) in levels.iter().zip(&levels[1..]).enumerate() {
            best = if old.is_established && old.value > best.value { *old } else { best };
            let shape = if at % 2 == 0 { Shape::Drift } else { Shape::Step };
            let has_moved = |&index: &usize| (line[index] - old.value).abs() > threshold;
            let mut first = (old.index + 1..=new.index).find(has_moved).unwrap_or(new.index);
            let state = match fall {
                Some((_, start)) if is_below(new, old) && new.index >= start => {
                    first = if old.index < start { start } else { first };
                    State::Lasting
                }
                _ if is_below(new, old) && is_below(new, &best) => {
                    if now.value - new.value > threshold {
                        State::Recovered
                    } else {
                        State::Open
                    }
                }
                None if is_below(old, new) && is_below(&best, new) && is_below(&best, &now) => {
                    State::Improved
                }
                _ => continue,
            };
            changes.push(Change {
                shape,
                state,
                size: new.value - old.value,
                before: old.index,
                first,
                last: new.index,
            });
        }
        // Several small steps may add up to a fall.
        if let Some((from, first)) =
            fall.filter(|&(_, start)| !changes.iter().any(|change| change.first == start))
        {
            let later = changes.iter().find(|change| change.state == State::Lasting);
            let last = later.map_or(count - 1, |change| change.before);
            let size = line[last] - from.value;
            changes.push(Change {
                shape: Shape::Drift,
                state: State::Lasting,
                size,
                before: from.index,
                first,
                last,
            });
        }
        let strays = (0..count).filter(|&index| values[index] < cleaned[index]);
        changes.extend(strays.map(|first| Change {
            shape: Shape::BadRun,
            state: if first + SHORTEST_LEVEL > count { State::Open } else { State::Recovered },
            size: values[first] - line[first],
            before: first.saturating_sub(1),
            first,
            last: first,
        }));
        changes.sort_by_key(|change| change.first);

        let side = |index: usize| values[index].total_cmp(&cleaned[index]);
        let last_strays =
            (0..count).rev().take_while(|&index| side(index).is_ne() && side(index) == side(count - 1));
        let last_level = 1.0 / SHORTEST_LEVEL as f64;
        let noise_margin =
            errors * noise.variance.deviation() * (last_level + 1.0 / (count - SHORTEST_LEVEL) as f64).sqrt();
        Some(Self {
            from: fallen_from.unwrap_or(&levels[0]).value,
            now: now.value,
            noise_margin,
            // A real fall is measured up to two standard errors too small.
            could_miss: noise_margin.max(threshold) + 2.0 * noise.variance.deviation() * last_level.sqrt(),
            last_strays: (last_strays.count(), side(count - 1).is_gt()),
            first: levels[0].value,
            changes,
        })
    }
}

/// Fills in each dip that is not three values long, so that bad runs with good ones between make no level.
fn without_short_dips(values: &[f64], deepest: f64) -> Vec<f64> {
    let best = |three: &[f64]| three.iter().copied().fold(f64::MIN, f64::max);
    let filled = |(index, &value): (usize, &f64)| {
        let near =
            &values[index.saturating_sub(SHORTEST_LEVEL - 1)..values.len().min(index + SHORTEST_LEVEL)];
        let floor = near.windows(SHORTEST_LEVEL).map(best).fold(f64::MAX, f64::min);
        // Usual values beside a few lucky ones are no dip.
        let around = &values
            [index.saturating_sub(RUNS_TO_SET_A_LEVEL)..values.len().min(index + RUNS_TO_SET_A_LEVEL + 1)];
        let is_deep = |floor: &f64| floor - value > deepest;
        Some(floor)
            .filter(is_deep)
            .and_then(|floor| Some(floor.min(median(around)?)))
            .filter(is_deep)
            .unwrap_or(value)
    };
    values.iter().enumerate().map(filled).collect()
}

/// Replaces a value that is far from the median of the five around it. Three in a row move that median, and stay.
fn without_strays(values: &[f64], farthest: f64) -> Vec<f64> {
    const WINDOW: usize = 2 * SHORTEST_LEVEL - 1;
    let cleaned = |(index, &value): (usize, &f64)| {
        let start = index.saturating_sub(WINDOW / 2).min(values.len() - WINDOW);
        median(&values[start..start + WINDOW])
            .filter(|usual| (value - usual).abs() > farthest)
            .unwrap_or(value)
    };
    values.iter().enumerate().map(cleaned).collect()
}
