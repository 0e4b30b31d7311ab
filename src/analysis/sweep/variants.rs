//! Which variant of a user's kernel is best at each point of the board.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{PointResult, as_columns, least};
use crate::record::{Point, VARIANT};

#[derive(Clone, Debug, Serialize)]
pub struct BestVariants {
    #[serde(flatten, serialize_with = "as_columns")]
    pub at: Point,
    pub fastest: Option<String>,
    pub most_efficient: Option<String>,
}

impl BestVariants {
    pub fn of<'a>(points: impl Iterator<Item = &'a PointResult>) -> Vec<Self> {
        let mut by_clocks = BTreeMap::<Point, Vec<&PointResult>>::new();
        for point in points.filter(|point| point.at.label(VARIANT).is_some()) {
            by_clocks.entry(point.at.with_variant(None)).or_default().push(point);
        }
        let best = |(at, variants): (Point, Vec<&PointResult>)| {
            let name = |cost| Some(least(variants.iter().copied(), cost)?.at.label(VARIANT)?.to_owned());
            Self {
                at,
                fastest: name(|point| point.work_per_s.map(|rate| -rate)),
                most_efficient: name(|point| point.energy_per_work_j),
            }
        };
        by_clocks.into_iter().map(best).collect()
    }
}
