//! When a soak loads, rests and writes. Times are seconds under load, over all boots.

use std::time::Instant;

use crate::plan::SoakPlan;

/// The most work that one crash or wrong answer spoils.
const LONGEST_ROUND_S: f64 = 1.0;

/// All loads go by the same one, so that their pulses coincide.
#[derive(Clone, Copy)]
pub struct Schedule {
    origin: Instant,
    earlier_s: f64,
    pub duration_s: f64,
    pub interval_s: f64,
    pub pulse_s: Option<f64>,
}

impl Schedule {
    pub fn starting_now(plan: &SoakPlan, earlier_s: f64) -> Self {
        Self {
            origin: Instant::now(),
            earlier_s,
            duration_s: plan.duration().0,
            interval_s: plan.interval().0,
            pulse_s: plan.pulse.map(|pulse| pulse.0),
        }
    }

    pub fn now_s(&self) -> f64 {
        self.earlier_s + self.origin.elapsed().as_secs_f64()
    }

    pub fn interval_end_s(&self, at_s: f64) -> f64 {
        (at_s - at_s % self.interval_s + self.interval_s).min(self.duration_s)
    }

    /// What is left of the pause between two pulses, if `at_s` is in one.
    pub fn rest_s(&self, at_s: f64) -> Option<f64> {
        let pulse_s = self.pulse_s?;
        let left_s = 2.0 * pulse_s - at_s % (2.0 * pulse_s);
        (left_s <= pulse_s && at_s < self.duration_s).then(|| left_s.min(self.duration_s - at_s))
    }

    /// Short enough that each of the cases has a turn in each interval, and never past the end of either
    /// an interval or a pulse.
    pub fn round_s(&self, at_s: f64, cases: usize) -> f64 {
        let turn_s = self.interval_s.min(self.duration_s) / cases as f64;
        let pulse_left_s = self.pulse_s.map_or(f64::INFINITY, |pulse_s| pulse_s - at_s % (2.0 * pulse_s));
        LONGEST_ROUND_S.min(turn_s).min(pulse_left_s).min(self.interval_end_s(at_s) - at_s).max(0.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schedule(pulse_s: Option<f64>) -> Schedule {
        Schedule { origin: Instant::now(), earlier_s: 0.0, duration_s: 25.75, interval_s: 10.0, pulse_s }
    }

    #[test]
    fn rounds_end_with_their_interval_and_share_it() {
        let steady = schedule(None);
        assert_eq!([0.0, 9.75, 25.5, 26.0].map(|at_s| steady.round_s(at_s, 5)), [1.0, 0.25, 0.25, 0.0]);
        assert_eq!(steady.round_s(0.0, 40), 0.25);
        assert_eq!([0.0, 10.0, 21.0].map(|at_s| steady.interval_end_s(at_s)), [10.0, 20.0, 25.75]);
        assert_eq!(steady.rest_s(0.75), None);
    }

    #[test]
    fn a_pulse_is_on_and_off_for_equally_long() {
        let pulsed = schedule(Some(0.5));
        assert_eq!([0.0, 1.125].map(|at_s| pulsed.round_s(at_s, 5)), [0.5, 0.375]);
        assert_eq!(
            [0.25, 0.5, 1.75, 2.0, 25.625, 25.875].map(|at_s| pulsed.rest_s(at_s)),
            [None, Some(0.5), Some(0.25), None, Some(0.125), None]
        );
    }
}
