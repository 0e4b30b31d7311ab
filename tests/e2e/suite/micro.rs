//! `reg`, `shm` and `glb`, by time and by iterations.

use super::{assert_all, column, number, quick_nano};
use crate::support::{assert_near, assert_noted};

#[test]
fn the_whole_grid_takes_the_time_asked() {
    let machine = quick_nano("");
    for shape in ["--grid 1 --block 128", "", "--grid 20 --block 1024"] {
        for seconds in [0.01, 1.0] {
            let flags = format!("--time {seconds} {shape} --repeat 1 --freq 614.4MHz");
            for result in machine.results(&format!("run reg shm glb {flags}"), 0) {
                assert_near(&result["metrics"]["time_s"], seconds, 0.005);
                assert_eq!(number(&result["params"]["cycles"]), seconds * 614.4e6);
            }
        }
    }
}

#[test]
fn time_grows_in_step_with_iterations() {
    let machine = quick_nano("");
    let run = |iterations: u64| {
        let flags = format!("--iterations {iterations} --grid 2 --block 96 --repeat 1");
        let results = machine.results(&format!("run reg shm glb {flags}"), 0);
        assert_all(&results, "/metrics/iterations", 2 * 96 * iterations);
        assert_all(&results, "/metrics/wrong_count", 0);
        results
    };
    for (short, long) in run(4001).iter().zip(run(16_004)) {
        assert_near(&long["metrics"]["time_s"], 4.0 * number(&short["metrics"]["time_s"]), 0.05);
    }
}

#[test]
fn ids_whose_squares_pass_32_bits_are_right() {
    let results = quick_nano("").results("run reg glb --grid 264 --block 1024 --iterations 3 --repeat 1", 0);
    assert_all(&results, "/status", "ok");
}

#[test]
fn a_grid_that_cannot_keep_the_time_says_so() {
    let results = quick_nano("").results("run reg --grid 100 --block 1024 --time 1us --repeat 1", 0);
    assert_noted(&results[0], &["longer than --time"]);
}

#[test]
fn long_work_does_not_trip_the_watchdog() {
    // The last is 400 million cycles at the lowest clock.
    for (faults, flags, seconds) in [
        ("", "--time 6s --freq 307.2MHz", 6.0),
        ("--fault throttle", "--time 6s --freq 307.2MHz", 24.0),
        ("", "--time 5.21s --freq min", 5.21),
    ] {
        let results = quick_nano(faults).results(&format!("run reg {flags} --repeat 1"), 0);
        assert_eq!(column(&results, "/status"), ["ok"]);
        assert_near(&results[0]["metrics"]["time_s"], seconds, 0.005);
    }
}

#[test]
fn many_iterations_are_carried_across_launches() {
    let flags = "--iterations 100000000 --grid 1 --block 1 --repeat 1";
    let results =
        quick_nano("--fault throttle --set gpu.watchdog_s=1.2").results(&format!("run glb {flags}"), 0);
    assert_all(&results, "/metrics/iterations", 100_000_000);
    assert!(number(&results[0]["metrics"]["time_s"]) > 1.2, "{}", results[0]);
}
