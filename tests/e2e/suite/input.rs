//! Plans, and bad input, which is refused before anything is touched.

use std::fs::{self, File};

use serde_json::json;

use super::{assert_all, column, quick_nano};
use crate::support::{Machine, finish};

const PLAN: &str = r#"
benchmarks = ["glb", "stream.triad"]
freq = "307.2MHz"
size = 1025
time = "10ms"
repeat = 2
labels = { enclosure = "fanless" }
"#;

#[track_caller]
fn assert_refused(machine: &Machine, args: &str, parts: &[&str]) {
    assert_eq!(machine.run(&format!("run {args}")).expect(2).says(parts).stdout, "");
    assert_eq!(machine.board_log("writes.log"), [""; 0], "{args}");
    assert!(machine.log_lines().is_empty(), "{args}");
}

#[test]
fn a_plan_comes_from_a_file_or_stdin_and_flags_override_it() {
    let machine = quick_nano("");
    fs::write(machine.path("plan.toml"), PLAN).unwrap();
    let results = machine.results("run --plan plan.toml", 0);
    assert_eq!(column(&results, "/bench"), ["glb", "stream.triad"]);
    assert_all(&results, "/clock/requested_hz", 307_200_000);
    assert_eq!(results[1]["params"]["size"], 1025);
    assert_eq!(machine.log_lines()[0]["plan"]["repeat"], 2);

    let mut piped =
        machine.jetbench("run reg --plan - --iterations 9 --freq min --label site=lab --format json");
    piped.stdin(File::open(machine.path("plan.toml")).unwrap());
    let results = finish(&mut piped).expect(0).json_lines();
    assert_eq!(column(&results, "/bench"), ["reg"]);
    assert_all(&results, "/params/iterations", 9);
    assert_all(&results, "/clock/requested_hz", 76_800_000);
    assert_all(&results, "/labels", json!({"enclosure": "fanless", "site": "lab"}));
}

#[test]
fn a_bad_plan_is_refused_with_its_line() {
    let machine = quick_nano("");
    for (text, parts) in [
        ("size = 5\n\nferq = \"max\"\n", &["line 3", "'ferq'", "'freq'"][..]),
        ("repeat = 1\nsize = -4\n", &["line 2", "size", "allowed"]),
        ("freq = 307.2MHz\n", &["line 1", "quotes"]),
        ("benchmarks = [\"steam\"]\n", &["'steam'", "'stream'"]),
        ("duration = \"1h\"\n", &["duration", "soak"]),
    ] {
        fs::write(machine.path("plan.toml"), text).unwrap();
        assert_refused(&machine, "--plan plan.toml", parts);
    }
    assert_refused(&machine, "--plan missing.toml", &["missing.toml"]);
}

#[test]
fn an_unknown_benchmark_gets_the_nearest() {
    let machine = quick_nano("");
    assert_refused(&machine, "reg strem", &["'strem'", "'stream'", "allowed"]);
    assert_refused(&machine, "stream.traid", &["'stream.triad'"]);
}

#[test]
fn zero_negative_and_absurd_values_name_their_flag_and_what_is_allowed() {
    let machine = quick_nano("");
    for flag in
        ["--size", "--rows", "--cols", "--grid", "--block", "--threads", "--iterations", "--repeat", "--time"]
    {
        for value in ["0", "-1", "1e30", "nan", "12abc"] {
            assert_refused(&machine, &format!("{flag} {value}"), &[flag, "allowed"]);
        }
    }
    for (flag, value, allowed) in [
        ("--block", "1025", "1024"),
        ("--time", "2h", "1h"),
        ("--precision", "f16", "f32 or f64"),
        ("--memory", "unified", "managed"),
        ("--device", "tpu", "cpu"),
        ("--format", "xml", "csv"),
        ("--time", "1s --iterations 5", "--iterations"),
    ] {
        assert_refused(&machine, &format!("{flag} {value}"), &[flag, allowed]);
    }
}

#[test]
fn a_frequency_between_steps_gets_the_steps() {
    assert_refused(&quick_nano(""), "--freq 500MHz", &["--freq", "76.8", "460.8", "537.6", "921.6"]);
}
