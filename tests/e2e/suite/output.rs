//! Tables, CSV and `list`. Data alone goes to stdout.

use std::collections::HashMap;

use super::{column, quick_nano};
use crate::support::{Machine, Ran, SMALL};

/// Fails on rows of unequal width.
fn strict_csv(ran: &Ran) -> Vec<HashMap<String, String>> {
    csv::Reader::from_reader(ran.stdout.as_bytes()).deserialize().collect::<Result<_, _>>().unwrap()
}

#[test]
fn the_table_has_each_rate_with_its_share_and_its_clock() {
    let ran =
        quick_nano("").run("run stream.triad fma.f32 --size 100000 --repeat 1 --freq 614.4MHz").expect(0);
    assert!(ran.stdout.contains("virtual") && !ran.stdout.contains("[1/2]"), "{ran:?}");
    for (case, unit) in [("stream.triad", "B/s"), ("fma.f32", "FLOP/s")] {
        let row = ran.stdout.lines().find(|line| line.starts_with(case)).unwrap();
        assert!([" ok ", unit, "%", "614.4 MHz", "held"].iter().all(|part| row.contains(part)), "{row}");
    }
}

#[test]
fn csv_has_one_header_and_rows_of_one_width_whatever_the_mix() {
    let machine = quick_nano("--fault crash");
    let names = "reg stream.dot norm.pipeline launch";
    let label = "a, \"b\"";
    let args = format!("run {names} {SMALL} --warp-timers --counters --label 'note={label}' --format csv");
    let rows = strict_csv(&machine.run(&args).expect(3));
    let cells = |key: &str| rows.iter().map(|row| row[key].as_str()).collect::<Vec<_>>();
    assert_eq!(cells("bench").join(" "), names);
    assert_eq!(cells("status"), ["crashed", "ok", "ok", "ok"]);
    assert_eq!(cells("labels.note"), [label; 4]);
    assert_eq!(cells("clock.requested_hz"), ["921600000"; 4]);
    assert_eq!(cells("metrics.time_s")[0], "");

    for command in ["show latest", "runs", "list", "list --counters", "clocks", "compat stream --list"] {
        assert!(
            !strict_csv(&machine.run(&format!("{command} --format csv")).expect(0)).is_empty(),
            "{command}"
        );
    }
}

#[test]
fn list_names_the_benchmarks_and_devices() {
    for (machine, devices) in [(quick_nano(""), &["0", "cpu"][..]), (Machine::plain(), &["cpu"])] {
        let (benchmarks, rest): (Vec<_>, Vec<_>) =
            machine.results("list", 0).into_iter().partition(|row| row["kind"] == "benchmark");
        assert_eq!(column(&rest, "/name"), devices);
        let flags = |name: &str| {
            let row = benchmarks.iter().find(|row| row["name"] == name).unwrap();
            [&row["in_suite"], &row["on_cpu"]].map(|flag| flag.as_bool().unwrap())
        };
        assert_eq!(["reg", "shm", "stream.nstream"].map(flags), [[true, true], [true, false], [false, true]]);
        assert!(machine.run("list").expect(0).stdout.contains("stream.triad"));
    }
}
