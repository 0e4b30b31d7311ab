//! The record: clocks, samples, work, and the lines of `$JETBENCH_EVENTS`.

use std::{fs, thread};

use serde_json::{Value, json};

use super::{NANO_GPU, UNPINNED, nano_limits, with_script};
use crate::support::{BOARDS, Machine, assert_near};

fn seconds(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
fn every_board_is_pinned_without_cuda_and_the_verdict_is_set() {
    let check = |board: &str| {
        let record = &Machine::board(&format!("{board} --set libraries="))
            .results("exec --freq min -- sleep 0.3", 0)[0];
        assert_eq!((&record["bench"], &record["device"]), (&"exec".into(), &Value::Null));
        assert_eq!(record["case"], "exec sleep 0.3 gpu=min emc=max cpu=max");
        let clock = &record["clock"];
        assert_eq!(
            (&clock["source"], &clock["verdict"]),
            (&"sysfs".into(), &"set".into()),
            "{board}: {clock}"
        );
        assert!(clock["measured_hz"].is_u64() && clock["measured_hz"] == clock["requested_hz"]);
    };
    thread::scope(|scope| BOARDS.map(|board| scope.spawn(move || check(board))).map(drop));
}

#[test]
fn a_machine_that_is_no_jetson_still_times_the_command() {
    let record = &Machine::plain().results("exec --label fan=off -- sleep 0.2", 0)[0];
    assert!(seconds(&record["metrics"]["time_s"]) >= 0.2);
    assert_eq!((&record["metrics"]["work"], &record["metrics"]["work_unit"]), (&1.into(), &"run".into()));
    assert_eq!((&record["clock"]["verdict"], &record["power"]), (&"unpinned".into(), &Value::Null));
    assert_eq!(
        (&record["labels"], &record["params"]["command"]),
        (&json!({"fan": "off"}), &"sleep 0.2".into())
    );
}

#[test]
fn the_command_runs_once_under_each_clock() {
    let machine = with_script(Machine::board("nano"), &format!("cat root{NANO_GPU}/cur_freq >> seen"));
    let results = machine.results("exec --name infer --freq 153.6MHz,460.8MHz,max -- sh script", 0);
    let asked: Vec<_> = results.iter().map(|record| record["clock"]["requested_hz"].to_string()).collect();
    assert_eq!(fs::read_to_string(machine.path("seen")).unwrap().lines().collect::<Vec<_>>(), asked);
    let cases: Vec<_> = results.iter().map(|record| record["case"].clone()).collect();
    assert!(cases.len() == 3 && cases.contains(&"exec infer gpu=460.8MHz emc=max cpu=max".into()));
    assert_eq!(machine.log_lines()[0]["cases"], json!(cases));
    assert_eq!(nano_limits(&machine), UNPINNED);
}

#[test]
fn warm_up_runs_are_not_samples_and_work_gives_rates() {
    let machine = Machine::board("nano --set power.constant_w=5,2,1");
    let record =
        &machine.results("exec --warmup 2 --repeat 3 --work 500 -- sh -c 'echo >> runs; sleep 0.2'", 0)[0];
    assert_eq!(fs::read_to_string(machine.path("runs")).unwrap().len(), 5);
    assert_eq!(record["samples_s"].as_array().unwrap().len(), 3);
    let time_s = seconds(&record["metrics"]["time_s"]);
    assert_near(&record["metrics"]["work_per_s"], 500.0 / time_s, 1e-9);
    assert_near(&record["power"]["energy_per_work_j"], 5.0 * time_s / 500.0, 0.02);
}

#[test]
fn loading_before_begin_and_leaving_after_end_count_for_nothing() {
    let script = r#"
        cd root/.virtual/faults
        : > busy-gpu; sleep 1.5; rm busy-gpu; sleep 0.5
        echo begin > "$JETBENCH_EVENTS"; sleep 1; printf 'end\nwork 30\nwork 10\n' >> "$JETBENCH_EVENTS"
        sleep 0.5; : > busy-gpu; sleep 1; rm busy-gpu
    "#;
    let started = std::time::Instant::now();
    let record = &with_script(Machine::board("nano"), script).results("exec --work 1 -- sh script", 0)[0];
    let at_most_s = started.elapsed().as_secs_f64() - 2.5;
    for time in [&record["metrics"]["time_s"], &record["power"]["interval_s"]] {
        assert!((0.3..at_most_s).contains(&seconds(time)), "{record}");
    }
    assert_near(&record["power"]["mean_w"], seconds(&record["power"]["idle_w"]), 0.02);
    assert_eq!((&record["metrics"]["work"], &record["metrics"]["work_unit"]), (&40.into(), &"item".into()));
}

#[test]
fn work_that_varies_is_kept_for_each_sample() {
    let machine =
        with_script(Machine::plain(), r#"echo >> runs; echo work $(wc -l < runs) > "$JETBENCH_EVENTS""#);
    assert_eq!(machine.results("exec --repeat 3 -- sh script", 0)[0]["samples_work"], json!([1.0, 2.0, 3.0]));
}

#[test]
fn garbage_in_the_events_file_costs_a_note() {
    let script = r#"printf 'work lots\033[2J\n' > "$JETBENCH_EVENTS"; head -c 5000000 /dev/urandom > "$JETBENCH_EVENTS""#;
    let ran = with_script(Machine::plain(), script).run("exec --repeat 2 -- sh script").expect(0);
    let shown = ran.stdout + &ran.stderr;
    assert!(shown.matches("ignored 'work lots").count() == 1 && !shown.contains('\x1b'), "{shown}");
}

#[test]
fn a_stretch_with_no_time_gives_no_rate() {
    let machine = with_script(Machine::plain(), r#"printf 'begin\nend\n' > "$JETBENCH_EVENTS""#);
    let record = &machine.results("exec -- sh script", 3)[0];
    assert!(record["metrics"]["work_per_s"].is_null() && record["notes"].to_string().contains("flush"));
}

#[test]
fn strict_fails_a_throttled_clock() {
    let machine = Machine::board("nano --fault thermal-cap");
    assert_eq!(machine.results("exec -- sleep 0.2", 0)[0]["clock"]["verdict"], "throttled");
    machine.results("exec --strict -- sleep 0.2", 1);
    Machine::board("nano").results("exec --strict -- sleep 0.2", 0);
}

#[test]
fn runs_that_differ_in_writing_begin_cost_a_note() {
    let machine = with_script(
        Machine::plain(),
        r#"rm odd || { : > odd; echo begin > "$JETBENCH_EVENTS"; sleep 0.3; }"#,
    );
    assert!(
        machine.results("exec --repeat 2 -- sh script", 0)[0]["notes"].to_string().contains("others didn't")
    );
}

#[test]
fn a_garbled_clock_is_absent_and_its_file_is_named() {
    let machine = Machine::board("nano");
    fs::write(machine.path(&format!("root{NANO_GPU}/cur_freq")), "fast").unwrap();
    let record = &machine.results("exec --freq keep -- true", 0)[0];
    assert!(
        record["clock"]["measured_hz"].is_null() && record["notes"].to_string().contains("cur_freq"),
        "{record}"
    );
}
