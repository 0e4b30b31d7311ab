//! The verdicts of `compare` on single cases.

mod error_rates;
pub mod samples;
mod tails;

use proptest::prelude::*;

use super::*;
use crate::record::{Clock, ClockVerdict, DeviceInfo, DeviceKind, Metrics, Record, Status, Traits};

const STEADY: [f64; 5] = [1.0, 1.001, 0.999, 1.002, 0.998];

fn record(case: &str, samples_s: &[f64]) -> Record {
    Record {
        bench: case.into(),
        case: case.into(),
        status: Status::Ok,
        samples_s: samples_s.into(),
        metrics: Metrics::of_samples(samples_s, 1e9, "byte"),
        clock: Clock { verdict: ClockVerdict::Held, ..Clock::default() },
        ..Record::default()
    }
}

fn taking(case: &str, seconds: f64) -> Record {
    record(case, &STEADY.map(|time| time * seconds))
}

fn side(records: &[Record]) -> Side {
    let mut side = Side::default();
    records.iter().for_each(|record| side.push(record));
    side
}

fn compare(old: Side, new: Side) -> Comparison {
    Comparison::by_board(&[old], &[new], 0.02).remove(0)
}

/// The verdict on one pair, and the exit code beside 17 cases that stay the same.
fn judged(old: Record, new: Record) -> (Verdict, u8) {
    let suite = |first| {
        let others = (1..18).map(|index| taking(&format!("other{index}"), 1.0));
        side(&[first].into_iter().chain(others).collect::<Vec<_>>())
    };
    let comparison = compare(suite(old), suite(new));
    (comparison.cases[0].verdict, comparison.exit_code.0)
}

#[test]
fn a_change_counts_from_the_threshold_up() {
    assert_eq!(judged(taking("a", 1.0), taking("a", 1.03)), (Verdict::Slower, 1));
    assert_eq!(judged(taking("a", 1.0), taking("a", 1.015)), (Verdict::Same, 0));
    assert_eq!(judged(taking("a", 1.0), taking("a", 0.9)), (Verdict::Faster, 0));
}

#[test]
fn rates_are_compared_and_not_times() {
    let timed =
        |work: f64| Record { samples_work: STEADY.map(|x| x * work).into(), ..record("reg", &[0.1; 5]) };
    assert_eq!(judged(timed(100.0), timed(90.0)), (Verdict::Slower, 1));
    let mut shrunk = taking("a", 0.5);
    shrunk.metrics.work = Some(0.5e9);
    assert_eq!(judged(shrunk, taking("a", 1.0)), (Verdict::Same, 0));
}

#[test]
fn two_samples_are_too_few() {
    let (old, new) = (record("a", &[1.0, 1.0]), record("a", &[2.0, 2.0]));
    assert_eq!(
        compare(side(std::slice::from_ref(&old)), side(std::slice::from_ref(&new))).exit_code,
        Exit::UNSURE
    );
    assert_eq!(judged(old.clone(), new.clone()), (Verdict::Unsure, 4));
    assert_eq!(judged(new, old), (Verdict::Unsure, 0));
}

#[test]
fn a_clock_that_was_not_held_is_never_a_regression() {
    for verdict in [ClockVerdict::Throttled, ClockVerdict::Disturbed] {
        let off = |seconds| Record { clock: Clock { verdict, ..Clock::default() }, ..taking("a", seconds) };
        assert_eq!(judged(taking("a", 1.0), off(2.0)), (Verdict::Unsure, 4));
        assert_eq!(judged(off(0.5), taking("a", 1.0)), (Verdict::Unsure, 4));
    }
}

#[test]
fn an_unpinned_clock_explains_only_as_much_as_it_fell() {
    let at = |mhz: u64, seconds| Record {
        clock: Clock { measured_hz: Some(mhz * 1_000_000), ..Clock::default() },
        ..taking("a", seconds)
    };
    assert_eq!(judged(at(1980, 1.0), at(1800, 1.1)), (Verdict::Unsure, 0));
    assert_eq!(judged(at(1980, 1.0), at(1485, 4.0 / 3.0)), (Verdict::Unsure, 4));
    assert_eq!(judged(at(1980, 1.0), at(1800, 1.2)), (Verdict::Slower, 1));
    assert_eq!(judged(at(1800, 1.0), at(1980, 1.05)), (Verdict::Slower, 1));

    let mut capped = side(&[at(614, 1.5)]);
    capped.run.board.power_mode = Some("5W".into());
    let comparison = compare(side(&[at(700, 1.3)]), capped);
    assert_eq!((comparison.cases[0].verdict, comparison.exit_code), (Verdict::Unsure, Exit::UNSURE));

    let beyond = compare(side(&[at(921, 1.0)]), side(&[at(614, 1.6)])).cases.remove(0);
    assert!(beyond.verdict == Verdict::Slower && beyond.margin < beyond.change.map(f64::abs), "{beyond:?}");
}

#[test]
fn a_case_timed_on_a_free_running_host_gets_more_room() {
    let launch = |seconds| Record {
        device: Some(DeviceInfo { kind: DeviceKind::Gpu, ..DeviceInfo::default() }),
        traits: Traits { host_bound: true, ..Traits::default() },
        ..taking("launch", seconds)
    };
    assert_eq!(judged(launch(1.0), launch(1.1)), (Verdict::Unsure, 0));
    assert_eq!(judged(launch(1.0), launch(1.34)), (Verdict::Unsure, 4));
    assert_eq!(judged(launch(1.0), launch(2.5)), (Verdict::Slower, 1));
}

#[test]
fn a_fraction_of_a_microsecond_on_a_gpu_is_no_regression() {
    let on_gpu = |seconds| Record {
        device: Some(DeviceInfo { kind: DeviceKind::Gpu, ..DeviceInfo::default() }),
        ..taking("norm.kernel", seconds)
    };
    assert_eq!(judged(on_gpu(7.0e-6), on_gpu(7.3e-6)), (Verdict::Unsure, 0));
    assert_eq!(judged(on_gpu(7.0e-3), on_gpu(7.3e-3)), (Verdict::Slower, 1));
}

#[test]
fn only_a_new_failure_is_a_regression() {
    let with = |status| Record { status, ..taking("a", 1.0) };
    for status in [Status::Wrong, Status::Crashed, Status::Hung, Status::Skipped] {
        assert_eq!(judged(with(Status::Ok), with(status)), (Verdict::Broken, 1));
        assert_eq!(judged(with(status), with(status)), (Verdict::Unsure, 0));
        assert_eq!(judged(with(status), with(Status::Ok)), (Verdict::Fixed, 0));
    }
    assert_eq!(judged(with(Status::Ok), with(Status::Interrupted)), (Verdict::Unsure, 4));
}

#[test]
fn a_case_without_a_partner_is_listed_and_a_regression_still_wins() {
    let old = || side(&[taking("a", 1.0), taking("b", 1.0)]);
    let comparison = compare(old(), side(&[taking("a", 1.0), taking("c", 1.0)]));
    assert_eq!(comparison.summary, "Can't tell: 1 missing, 1 added, 1 same.");
    assert_eq!(comparison.exit_code, Exit::UNSURE);
    assert_eq!(compare(old(), side(&[taking("a", 2.0)])).exit_code, Exit::VERDICT);
}

#[test]
fn a_resumed_case_replaces_its_interrupted_try() {
    let resumed = side(&[Record { status: Status::Interrupted, ..taking("a", 1.0) }, taking("a", 1.0)]);
    assert_eq!(compare(side(&[taking("a", 1.0)]), resumed).exit_code, Exit::OK);
}

#[test]
fn a_resumed_exec_replaces_its_failed_try_and_nothing_else_does() {
    for (name, verdict) in [("exec", Verdict::Same), ("soak", Verdict::Broken)] {
        let traits = Traits { program: name == "exec", ..Traits::default() };
        let resumed =
            side(&[Record { status: Status::Crashed, traits, ..taking(name, 1.0) }, taking(name, 1.0)]);
        assert_eq!(compare(side(&[taking(name, 1.0)]), resumed).cases[0].verdict, verdict);
    }
}

#[test]
fn one_case_cannot_show_drift_so_a_small_fall_is_left_open() {
    let alone = |seconds| compare(side(&[taking("a", 1.0)]), side(&[taking("a", seconds)])).exit_code.0;
    assert_eq!([1.015, 1.025, 1.05].map(alone), [0, 4, 1]);
    let steady = [1.0, 1.001, 0.999, 1.0005, 1.0002].map(|seconds| side(&[taking("a", seconds)]));
    assert_eq!(
        Comparison::by_board(&steady, &[side(&[taking("a", 1.025)])], 0.02)[0].exit_code,
        Exit::VERDICT
    );
}

#[test]
fn a_rate_that_vanished_or_changed_its_unit_never_passes() {
    let no_work = Record { samples_work: vec![0.0; 5], ..taking("a", 1.0) };
    assert_eq!(judged(taking("a", 1.0), no_work), (Verdict::Unsure, 4));
    let mut by_the_run = taking("a", 2.0);
    by_the_run.metrics.work_unit = Some("run".into());
    assert_eq!(judged(taking("a", 1.0), by_the_run), (Verdict::Unsure, 4));
}

#[test]
fn a_fall_of_most_samples_but_not_the_fastest_is_left_open() {
    let mostly_slow = [[1.0; 30].as_slice(), &[1.15; 70]].concat();
    assert_eq!(judged(record("a", &[1.0; 100]), record("a", &mostly_slow)), (Verdict::Unsure, 4));
}

#[test]
fn only_a_newer_jetbench_may_add_cases() {
    let exit = |old_version: &str, new_version: &str| {
        let throttled = Clock { verdict: ClockVerdict::Throttled, ..Clock::default() };
        let mut old = side(&[taking("a", 1.0)]);
        let mut new = side(&[taking("a", 1.0), Record { clock: throttled, ..taking("b", 1.0) }]);
        (old.run.version, new.run.version) = (old_version.into(), new_version.into());
        let comparison = compare(old, new);
        assert_eq!(comparison.cases[1].verdict, Verdict::Added);
        comparison.exit_code.0
    };
    assert_eq!([exit("0.1.0", "0.2.0"), exit("0.9.0", "0.10.0")], [0, 0]);
    assert_eq!([exit("0.2.0", "0.2.0"), exit("0.2.0", "0.1.0")], [4, 4]);
}

proptest! {
    #![proptest_config(crate::testing::seeded(256))]

    #[test]
    fn swapping_the_runs_swaps_the_verdict(
        old in prop::collection::vec(1.0..1.1f64, 1..20),
        new in prop::collection::vec(1.0..1.1f64, 1..20),
        scale in 0.5..2.0f64,
    ) {
        let (old, new) = (record("a", &old), record("a", &new.iter().map(|time| time * scale).collect::<Vec<_>>()));
        let verdicts = (judged(old.clone(), new.clone()).0, judged(new, old).0);
        prop_assert!(!matches!(verdicts, (Verdict::Slower, Verdict::Slower | Verdict::Same) | (Verdict::Faster, Verdict::Faster)));
    }

    #[test]
    fn no_samples_make_a_run_slower_than_itself(samples in prop::collection::vec(any::<f64>(), 0..20)) {
        let (verdict, exit) = judged(record("a", &samples), record("a", &samples));
        prop_assert!(matches!(verdict, Verdict::Same | Verdict::Unsure) && exit == 0);
    }
}
