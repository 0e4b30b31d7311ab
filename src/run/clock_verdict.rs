//! Whether the clock that a case saw is the one that was asked for.

use super::steady_clock::LASTING_FALL;
use crate::axes::{CPU, EMC, GPU};
use crate::bench::MeasuredClock;
use crate::record::{Clock, ClockCause, ClockSource, ClockVerdict, Point, SideClock};
use crate::sensors::Readings;

/// Counted cycles decide. Sysfs, which shows only what was programmed, stands in where none were counted.
pub fn judge(
    point: &Point,
    counted: Option<MeasuredClock>,
    readings: &Readings,
    interference: Option<ClockCause>,
    tolerance: f64,
) -> Clock {
    let mut measured = counted.or_else(|| shown_by_sysfs(readings));
    if let (Some(measured), Some(_)) = (&mut measured, readings.throttle_cause) {
        measured.lowest_hz = measured.lowest_hz.min(measured.stray_hz.unwrap_or(f64::INFINITY));
    }
    let (verdict, cause) = match (GPU.hz(point).map(|hz| hz as f64), measured) {
        _ if interference.is_some() => (ClockVerdict::Disturbed, interference),
        (None, _) => (ClockVerdict::Unpinned, None),
        (Some(hz), Some(measured)) if is_slow(hz, measured.lowest_hz, readings.lowest_gpu_hz, tolerance) => {
            (ClockVerdict::Throttled, readings.throttle_cause)
        }
        (Some(hz), Some(measured)) if measured.highest_hz > hz * (1.0 + tolerance) => {
            (ClockVerdict::Disturbed, None)
        }
        _ if counted.is_some() => (ClockVerdict::Held, None),
        // That throttle divides the clock in hardware, so sysfs still shows the request.
        _ if readings.had_over_current => (ClockVerdict::Throttled, Some(ClockCause::OverCurrent)),
        _ => (ClockVerdict::Set, None),
    };
    let side = |requested_hz: Option<u64>, measured_hz: Option<u64>| {
        requested_hz.or(measured_hz).map(|_| SideClock { requested_hz, measured_hz })
    };
    Clock {
        requested_hz: GPU.hz(point),
        measured_hz: measured.map(|measured| measured.median_hz.round() as u64),
        lowest_hz: measured.map(|measured| measured.lowest_hz.round() as u64),
        offset: counted.zip(GPU.hz(point)).map(|(counted, hz)| counted.median_hz / hz as f64 - 1.0),
        source: measured.map(|measured| measured.source),
        verdict,
        cause,
        emc: side(EMC.hz(point), readings.clocks.emc_hz),
        cpu: side(CPU.hz(point), readings.clocks.cpu_hz),
    }
}

/// For work on a device that is not the board's GPU, whose pin and readings then say nothing of its clock.
pub fn of_another_device(Clock { emc, cpu, .. }: Clock, interference: Option<ClockCause>) -> Clock {
    let verdict = interference.map_or(ClockVerdict::Unpinned, |_| ClockVerdict::Disturbed);
    Clock { verdict, cause: interference, emc, cpu, ..Clock::default() }
}

/// A smaller fall counts where sysfs shows it too, since the programmed rate has no offset.
fn is_slow(requested_hz: f64, lowest_hz: f64, programmed_hz: Option<u64>, tolerance: f64) -> bool {
    let is_under = |hz: f64, share: f64| hz < requested_hz * (1.0 - share);
    let is_on_lower_step =
        programmed_hz.is_some_and(|hz| is_under(lowest_hz.max(hz as f64), LASTING_FALL * tolerance));
    is_on_lower_step || is_under(lowest_hz, tolerance)
}

fn shown_by_sysfs(readings: &Readings) -> Option<MeasuredClock> {
    Some(MeasuredClock {
        median_hz: readings.clocks.gpu_hz? as f64,
        lowest_hz: readings.lowest_gpu_hz? as f64,
        highest_hz: readings.highest_gpu_hz? as f64,
        stray_hz: None,
        source: ClockSource::Sysfs,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Setting;

    fn verdict(requested_hz: Option<u64>, counted: Option<(f64, f64)>) -> ClockVerdict {
        let point = Point(vec![Setting { hz: requested_hz, ..Setting::kept("gpu") }]);
        let counted = counted.map(|(lowest_hz, highest_hz)| MeasuredClock {
            median_hz: highest_hz,
            lowest_hz,
            highest_hz,
            stray_hz: None,
            source: ClockSource::Kernel,
        });
        judge(&point, counted, &Readings::default(), None, 0.01).verdict
    }

    #[test]
    fn a_stray_reading_counts_only_with_a_cause() {
        let point = Point(vec![Setting { hz: Some(1000), ..Setting::kept("gpu") }]);
        let (hz, stray_hz, source) = (1000.0, Some(600.0), ClockSource::Probe);
        let clock = MeasuredClock { median_hz: hz, lowest_hz: hz, highest_hz: hz, stray_hz, source };
        let verdict = |throttle_cause| {
            judge(&point, Some(clock), &Readings { throttle_cause, ..Readings::default() }, None, 0.01)
                .verdict
        };
        assert_eq!(verdict(None), ClockVerdict::Held);
        assert_eq!(verdict(Some(ClockCause::OverCurrent)), ClockVerdict::Throttled);
    }

    #[test]
    fn a_step_down_that_sysfs_shows_counts_within_the_tolerance() {
        assert!(is_slow(624.75e6, 612e6, Some(612_000_000), 0.027));
        assert!(!is_slow(624.75e6, 612e6, Some(624_750_000), 0.027));
        assert!(!is_slow(624.75e6, 624e6, Some(306_000_000), 0.027));
    }

    #[test]
    fn the_request_is_the_measure_and_one_bad_sample_counts() {
        assert_eq!(verdict(Some(76_800_000), Some((76.5e6, 77e6))), ClockVerdict::Held);
        assert_eq!(verdict(Some(921_600_000), Some((900e6, 921.6e6))), ClockVerdict::Throttled);
        assert_eq!(verdict(Some(307_200_000), Some((307.2e6, 384e6))), ClockVerdict::Disturbed);
        assert_eq!(verdict(Some(307_200_000), None), ClockVerdict::Set);
        assert_eq!(verdict(None, Some((1e9, 2e9))), ClockVerdict::Unpinned);
    }
}
