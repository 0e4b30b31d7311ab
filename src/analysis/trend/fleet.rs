//! A fleet at a glance: how each board's headline figures stand against those of its kind.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::board::BoardTrend;
use super::verdict::Verdict;
use crate::analysis::compare::{FEWEST_BOARDS, fence, rate_in_words};
use crate::analysis::figures;
use crate::stats::median;

/// How many cases stand in on a board that ran no headline benchmark.
const FIRST_CASES: usize = 3;

#[derive(Default, Serialize)]
pub struct Standing {
    /// By benchmark.
    pub headlines: BTreeMap<String, Headline>,
    /// Whether a headline figure is further below its kind's than the boards' scatter explains.
    pub below_its_kind: bool,
}

/// The present rate of a benchmark's fastest case.
#[derive(Serialize)]
pub struct Headline {
    pub case: String,
    pub per_s: f64,
    pub work_unit: String,
    /// The relative difference from the kind's median. Null with too few boards of the kind.
    pub against_kind: Option<f64>,
    #[serde(skip)]
    pub is_low: bool,
}

impl Headline {
    pub fn rate_in_words(&self) -> String {
        rate_in_words(self.per_s, &self.work_unit)
    }

    pub fn against_kind_in_words(&self) -> Option<String> {
        self.against_kind.map(figures::change)
    }
}

/// Gives each board its standing, and puts the worst first.
pub fn rank(boards: &mut [BoardTrend], threshold: f64) {
    let mut peers = HashMap::<(String, String, String), Vec<f64>>::new();
    for board in &*boards {
        for (case, rate) in board.cases.iter().filter_map(|case| Some((case, case.rate.as_ref()?))) {
            let key = (board.summary.kind.clone(), case.case.clone(), case.work_unit.clone());
            peers.entry(key).or_default().push(rate.now.ln());
        }
    }
    peers.retain(|_, rates| rates.len() >= FEWEST_BOARDS);
    let usual: HashMap<_, _> =
        peers.into_iter().map(|(key, rates)| (key, (median(&rates), fence(&rates)))).collect();
    for board in &mut *boards {
        let mut headlines = headlines(board);
        for headline in headlines.values_mut() {
            let key = (board.summary.kind.clone(), headline.case.clone(), headline.work_unit.clone());
            let Some(&(Some(centre), fence)) = usual.get(&key) else { continue };
            let shift = headline.per_s.ln() - centre;
            (headline.against_kind, headline.is_low) =
                (Some(shift.exp_m1()), shift < -fence && shift.exp_m1() < -threshold);
        }
        let below_its_kind = headlines.values().any(|headline| headline.is_low);
        board.summary.standing = Standing { headlines, below_its_kind };
    }
    let place = |board: &BoardTrend| {
        let Standing { headlines, below_its_kind } = &board.summary.standing;
        let verdict = board.summary.verdict;
        let lowest = headlines.values().filter_map(|headline| headline.against_kind).fold(0.0, f64::min);
        // A board that has always been slow comes after those in trouble, and before all others.
        (verdict.min(Verdict::Unjudged), !below_its_kind, verdict, (lowest * 1e6) as i64)
    };
    boards.sort_by_cached_key(place);
}

fn headlines(board: &BoardTrend) -> BTreeMap<String, Headline> {
    let cases = || board.cases.iter().filter(|case| case.verdict != Verdict::Stopped);
    let mut named: Vec<_> = cases().filter_map(|case| Some((case.headline.as_ref()?, case))).collect();
    if named.is_empty() {
        named.extend(cases().take(FIRST_CASES).map(|case| (&case.short_case, case)));
    }
    let mut best = BTreeMap::<String, Headline>::new();
    for (name, case) in named {
        let Some(per_s) = case.rate.as_ref().map(|rate| rate.now) else { continue };
        if best.get(name).is_none_or(|known| known.per_s < per_s) {
            let (case, work_unit) = (case.case.clone(), case.work_unit.clone());
            best.insert(name.clone(), Headline { case, per_s, work_unit, against_kind: None, is_low: false });
        }
    }
    best
}

/// The columns of the table: the benchmarks that most boards have.
pub fn headline_names(boards: &[BoardTrend]) -> Vec<&str> {
    const MOST_COLUMNS: usize = 8;
    let mut counts = BTreeMap::<&str, usize>::new();
    for name in boards.iter().flat_map(|board| board.summary.standing.headlines.keys()) {
        *counts.entry(name).or_default() += 1;
    }
    let mut names: Vec<&str> = counts.keys().copied().collect();
    names.sort_by_key(|name| std::cmp::Reverse(counts[name]));
    names.truncate(MOST_COLUMNS);
    names
}
