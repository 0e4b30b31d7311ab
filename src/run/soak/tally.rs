//! Sums a soak up from the lines of its log, so that one that is resumed counts as one that never stopped.

use std::collections::VecDeque;
use std::path::Path;

use anyhow::Result;

use super::limits;
use crate::board::Board;
use crate::plan::SoakPlan;
use crate::record::read::Reader;
use crate::record::{Event, Line, Record, SoakSummary};
use crate::run::Session;
use crate::stats;

/// The steady figures are the medians of this last share of the soak, or of this time if that is shorter.
const STEADY_SHARE: f64 = 0.25;
const STEADY_S: f64 = 600.0;
const MOST_RECENT: usize = 2048;
/// From one half of that stretch to the other. Tegra's thermometers go in steps of half a degree.
const LEAST_WARMING_C: f64 = 0.75;

#[derive(Default)]
pub struct Tally {
    /// Without its steady figures and failures.
    pub summary: SoakSummary,
    /// How many intervals had no reading of each.
    pub without_temperature: u64,
    pub without_voltage: u64,
    recent: VecDeque<Reading>,
}

struct Reading {
    at_s: f64,
    celsius: Option<f64>,
    hz: Option<f64>,
}

/// The summary of a soak whose supervisor is gone.
pub fn summarise(plan: &SoakPlan, log: &Path, board: &Board) -> Result<SoakSummary> {
    let summary = Tally::of(log, |_| ())?.steadied();
    Ok(SoakSummary { failures: limits::failures(plan, &summary, board.clock_tolerance()), ..summary })
}

fn extreme<T: Copy>(so_far: &mut Option<T>, reading: Option<T>, pick: fn(T, T) -> T) {
    *so_far = so_far.iter().copied().chain(reading).reduce(pick);
}

impl Tally {
    /// `see` is shown each result.
    pub fn of(log: &Path, mut see: impl FnMut(&Record)) -> Result<Self> {
        let mut tally = Self::default();
        for entry in Reader::open(log)? {
            match entry?.line {
                Line::Result(record) => {
                    see(&record);
                    tally.add_record(&record);
                }
                Line::Event(event) => tally.add_event(&event),
                _ => {}
            }
        }
        Ok(tally)
    }

    pub fn log_event(&mut self, session: &mut Session, event: Event) -> Result<()> {
        self.add_event(&event);
        session.event(event)
    }

    pub fn log_record(&mut self, session: &mut Session, record: Record) -> Result<()> {
        self.add_record(&record);
        session.log(record)
    }

    /// Faults are counted from their events, which outlive a power cut that takes their interval.
    fn add_event(&mut self, event: &Event) {
        let summary = &mut self.summary;
        summary.elapsed_s = summary.elapsed_s.max(event.elapsed_s.unwrap_or(0.0));
        match event.event.as_str() {
            "wrong" => summary.rounds.wrong += 1,
            "crashed" => summary.rounds.crashed += 1,
            "hung" => summary.rounds.hung += 1,
            "reboot" => summary.reboots += 1,
            "throttled" => extreme(&mut summary.first_throttle_s, event.elapsed_s, f64::min),
            _ => {}
        }
    }

    fn add_record(&mut self, record: &Record) {
        let (Some(at_s), Some(rounds)) = (record.metrics.elapsed_s, record.metrics.rounds) else { return };
        let celsius = record.thermal.as_ref().and_then(|thermal| thermal.max_c);
        let volts = record.power.as_ref().and_then(|power| power.min_input_v);
        self.without_temperature += u64::from(celsius.is_none());
        self.without_voltage += u64::from(volts.is_none());

        let summary = &mut self.summary;
        summary.elapsed_s = summary.elapsed_s.max(at_s);
        summary.rounds.right += rounds.right;
        summary.rounds.throttled += rounds.throttled;
        extreme(&mut summary.max_c, celsius, f64::max);
        extreme(&mut summary.min_input_v, volts, f64::min);
        extreme(&mut summary.lowest_hz, record.clock.lowest_hz, u64::min);
        self.add_reading(at_s, celsius, record.clock.measured_hz.map(|hz| hz as f64));
    }

    /// For the steady figures. Readings between records make them independent of `--interval`.
    pub fn add_reading(&mut self, at_s: f64, celsius: Option<f64>, hz: Option<f64>) {
        self.recent.push_back(Reading { at_s, celsius, hz });
        let since_s = at_s - STEADY_S.min(STEADY_SHARE * at_s);
        while self.recent.len() > MOST_RECENT || (self.recent.len() > 2 && self.recent[0].at_s < since_s) {
            self.recent.pop_front();
        }
    }

    /// The summary, with the figures of the last stretch.
    pub fn steadied(&self) -> SoakSummary {
        let recent: Vec<&Reading> = self.recent.iter().collect();
        let median = |readings: &[&Reading], figure: fn(&&Reading) -> Option<f64>| {
            stats::median(&readings.iter().filter_map(figure).collect::<Vec<_>>())
        };
        let (early, late) = recent.split_at(recent.len() / 2);
        let rise = |figure| Some(median(late, figure)? - median(early, figure)?);
        let rise_c = rise(|reading| reading.celsius).filter(|&rise_c| rise_c >= LEAST_WARMING_C);
        let over_s = rise(|reading| Some(reading.at_s)).filter(|&over_s| over_s > 0.0);
        SoakSummary {
            steady_c: median(&recent, |reading| reading.celsius),
            steady_hz: median(&recent, |reading| reading.hz).map(|hz| hz.round() as u64),
            warming_c_per_s: rise_c.zip(over_s).map(|(rise_c, over_s)| rise_c / over_s),
            ..self.summary.clone()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{Metrics, Rounds, Thermal};

    fn after(intervals: u32, celsius: fn(f64) -> f64) -> Tally {
        let mut tally = Tally::default();
        for at_s in (1..=intervals).map(|interval| f64::from(interval) * 10.0) {
            let rounds = Some(Rounds { right: 10, ..Rounds::default() });
            tally.add_record(&Record {
                metrics: Metrics { elapsed_s: Some(at_s), rounds, ..Metrics::default() },
                thermal: Some(Thermal { gpu_c: None, max_c: Some(celsius(at_s)) }),
                ..Record::default()
            });
        }
        tally
    }

    #[test]
    fn a_case_that_is_still_warming_is_told_from_one_that_has_settled() {
        let curve = |at_s: f64| 80.0 - 45.0 * (-at_s / 900.0).exp();
        let early = after(120, curve).steadied();
        assert!(early.warming_c_per_s.is_some_and(|rate| (0.014..0.017).contains(&rate)), "{early:?}");
        let late = after(720, curve).steadied();
        assert_eq!((late.warming_c_per_s, late.steady_c.map(f64::round)), (None, Some(80.0)));
    }

    #[test]
    fn three_days_take_no_more_room_than_an_hour() {
        let days = after(25_920, |_| 60.0);
        assert_eq!(days.recent.len(), after(360, |_| 60.0).recent.len());
        assert_eq!(days.summary.rounds.right, 259_200);
    }
}
