//! Puts a board's runs in order, though its clock may be unset and a reflash restarts `run_seq`.

use std::collections::{BTreeMap, BTreeSet};

use super::RunState;
use crate::record::Stamp;

/// 2020. An earlier clock was never set: it starts at 1970, or at the day that systemd was built.
pub const EARLIEST_DATE_S: i64 = 1_577_836_800;

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub run_seq: u64,
    /// Seconds since 1970. None where the clock is known to be wrong.
    pub date_s: Option<i64>,
    /// A clock that the network did not set may be behind by any amount.
    is_synced: bool,
}

impl Moment {
    pub fn of(stamp: &Stamp) -> Self {
        let date_s = stamp.time.parse::<jiff::Timestamp>().ok().map(jiff::Timestamp::as_second);
        let date_s = date_s.filter(|&date_s| date_s >= EARLIEST_DATE_S);
        let is_synced = date_s.is_some() && stamp.boot.time_synced != Some(false);
        Self { run_seq: stamp.run_seq, date_s, is_synced }
    }
}

/// Board by board.
pub fn oldest_first<'a, T>(runs: impl IntoIterator<Item = &'a T>, state: fn(&T) -> &RunState) -> Vec<&'a T> {
    let mut boards = BTreeMap::<&str, Vec<&T>>::new();
    runs.into_iter().for_each(|run| boards.entry(state(run).board_key()).or_default().push(run));
    let of_board = |runs: Vec<&'a T>| {
        let mut moments: Vec<_> = runs.iter().map(|run| Moment::of(&state(run).stamp)).collect();
        in_order(&mut moments).0.into_iter().map(move |at| runs[at])
    };
    boards.into_values().flat_map(of_board).collect()
}

/// The indices of the runs, oldest first, and whether that took a guess. Dates that contradict it are removed.
///
/// The synced runs, by date, fall into stretches of rising `run_seq`: one for each installation. Any other run
/// joins the stretch that lacks its number and has the nearest one.
pub fn in_order(moments: &mut [Moment]) -> (Vec<usize>, bool) {
    let numbers: BTreeSet<u64> = moments.iter().map(|moment| moment.run_seq).collect();
    if numbers.len() < moments.len() && !moments.iter().any(|moment| moment.is_synced) {
        // A board that is off the network has only its own clock to tell its installations apart.
        moments.iter_mut().for_each(|moment| moment.is_synced = moment.date_s.is_some());
    }
    let mut order: Vec<usize> = (0..moments.len()).collect();
    order.sort_by_key(|&run| {
        let Moment { run_seq, date_s, is_synced } = moments[run];
        (!is_synced, date_s.filter(|_| is_synced), run_seq)
    });
    let (mut stretches, mut stretch_of) = (Vec::<BTreeSet<u64>>::new(), vec![0; moments.len()]);
    let mut is_guessed = false;
    for &run in &order {
        let Moment { run_seq, is_synced, .. } = moments[run];
        let stretch = if is_synced {
            stretches.len().checked_sub(1).filter(|&last| stretches[last].last() < Some(&run_seq))
        } else {
            let lacking = (0..stretches.len()).rev().filter(|&at| !stretches[at].contains(&run_seq));
            lacking.min_by_key(|&at| distance(&stretches[at], run_seq))
        };
        stretch_of[run] = stretch.unwrap_or(stretches.len());
        if stretch.is_none() {
            is_guessed |= !is_synced && !stretches.is_empty();
            stretches.push(BTreeSet::new());
        }
        stretches[stretch_of[run]].insert(run_seq);
    }
    order.sort_by_key(|&run| (stretch_of[run], moments[run].run_seq));
    remove_wrong_dates(moments, &order);
    (order, is_guessed)
}

fn distance(numbers: &BTreeSet<u64>, to: u64) -> Option<u64> {
    let nearest = numbers.range(..to).next_back().into_iter().chain(numbers.range(to..).next());
    nearest.map(|number| number.abs_diff(to)).min()
}

/// An unsynced date is kept only if it lies after the date before it, and before the next synced one.
fn remove_wrong_dates(moments: &mut [Moment], order: &[usize]) {
    let mut next_synced = None;
    for &run in order.iter().rev() {
        let moment = &mut moments[run];
        if moment.is_synced {
            next_synced = moment.date_s;
        }
        moment.date_s = moment.date_s.filter(|&date| next_synced.is_none_or(|next| date <= next));
    }
    let mut latest = None;
    for &run in order {
        let date_s = &mut moments[run].date_s;
        *date_s = date_s.filter(|_| *date_s >= latest);
        latest = date_s.or(latest);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const DAY_S: i64 = 86_400;

    fn moment(run_seq: u64, day: Option<i64>, is_synced: bool) -> Moment {
        Moment { run_seq, date_s: day.map(|day| EARLIEST_DATE_S + day * DAY_S), is_synced }
    }

    #[test]
    fn a_clock_that_restarts_at_one_date_orders_nothing() {
        let mut moments = [moment(3, Some(5), false), moment(2, Some(6), false), moment(1, Some(900), true)];
        assert_eq!(in_order(&mut moments), (vec![2, 1, 0], false));
        assert_eq!(moments.map(|moment| moment.date_s.is_some()), [false, false, true]);
    }

    #[test]
    fn a_reflash_off_the_network_goes_by_the_date_or_is_called_a_guess() {
        let mut dated = [moment(1, Some(9), false), moment(2, Some(2), false), moment(1, Some(1), false)];
        assert_eq!(in_order(&mut dated), (vec![2, 1, 0], false));
        assert!(in_order(&mut [1, 2, 1].map(|run_seq| moment(run_seq, None, false))).1);
    }

    proptest! {
        #![proptest_config(crate::testing::seeded(256))]

        /// A run in 1970 whose number is in both installations is told by the other one's date.
        #[test]
        fn runs_in_1970_find_their_place_across_a_reflash(
            in_1970 in prop::collection::vec(any::<bool>(), 30),
            shuffled in Just((0..30).collect::<Vec<usize>>()).prop_shuffle(),
        ) {
            let night = |night: usize| {
                let has_date = !in_1970[night] || night < 20 && night.is_multiple_of(2) || night < 10 || night == 20;
                moment(night as u64 % 20 + 1, has_date.then_some(night as i64), has_date)
            };
            let (order, is_guessed) = in_order(&mut shuffled.iter().copied().map(night).collect::<Vec<_>>());
            prop_assert!(order.iter().map(|&at| shuffled[at]).eq(0..30) && !is_guessed);
        }
    }
}
