//! `--meter` and `--marker-pin`, against register-level stand-ins.

use std::{fs, thread};

use serde_json::Value;

use super::{KNOWN_LOAD, measured, notes_with, switching_on};
use crate::support::{BOARDS, Machine, assert_near};

/// The words of each line that a stand-in has logged.
fn logged(machine: &Machine, name: &str) -> Vec<Vec<String>> {
    let text = fs::read_to_string(machine.sysroot().join(".virtual").join(name)).unwrap_or_default();
    text.lines().map(|line| line.split_whitespace().map(String::from).collect()).collect()
}

fn metered(board: &str, chip: &str) -> Machine {
    Machine::board(&format!("{board} {KNOWN_LOAD} --set i2c.meters={chip},1,0x44,0.01"))
}

#[track_caller]
fn assert_refused(machine: &Machine, flag: &str, code: i32, words: &[&str]) {
    machine.run(&format!("exec {flag} -- touch ran")).expect(code).says(words);
    assert!(!machine.path("ran").exists());
    assert!(logged(machine, "i2c.log").is_empty() && logged(machine, "gpio.log").is_empty());
    assert!(logged(machine, "writes.log").is_empty());
}

#[test]
fn either_meter_gives_a_nano_2gb_its_power_and_gets_its_settings_back() {
    for (chip, ours, at_power_on) in [("ina219", "0x3e7f", "0x399f"), ("ina226", "0x46a7", "0x4127")] {
        let machine = metered("nano-2gb", chip);
        let record = measured(&machine, &format!("--meter {chip}@1:0x44,shunt=0.01 -- sleep 1"));
        let power = &record["power"];
        assert_near(&power["energy_j"], 5.0 * power["interval_s"].as_f64().unwrap(), 0.02);
        assert_near(&power["min_input_v"], 5.0, 0.02);
        assert_eq!(notes_with(&record, "power"), 0, "{record}");
        assert_eq!(
            logged(&machine, "i2c.log"),
            [["1", "0x44", "0x00", ours], ["1", "0x44", "0x00", at_power_on]]
        );
    }
}

#[test]
fn a_meter_is_the_total_beside_the_boards_own_rails() {
    // With half of the true shunt, the meter can be told from the board's own monitor.
    for (board, rail, rail_w) in [("nano", "POM_5V_IN", 5.0), ("agx-orin", "VDD_GPU_SOC", 3.0)] {
        let record = measured(&metered(board, "ina226"), "--meter ina226@1:0x44,shunt=0.005 -- sleep 0.3");
        assert_near(&record["power"]["mean_w"], 10.0, 0.02);
        assert_near(&record["power"]["rails"][rail]["mean_w"], rail_w, 0.02);
        assert_eq!(notes_with(&record, "no total"), 0);
    }
}

#[test]
fn nothing_is_written_to_a_device_that_is_not_the_named_chip() {
    for (fitted, named) in
        [("foreign", "ina219"), ("foreign", "ina226"), ("ina219", "ina226"), ("ina226", "ina219")]
    {
        let flag = format!("--meter {named}@1:0x44,shunt=0.01");
        assert_refused(&metered("nano-2gb", fitted), &flag, 3, &["does not read like", "untouched"]);
    }
}

#[test]
fn the_boards_own_monitor_is_never_taken_for_a_meter() {
    let machine = Machine::board("orin-nano");
    assert_refused(&machine, "--meter ina226@1:0x40,shunt=0.01", 3, &["a kernel driver owns 0x40"]);
    // In a container without that part of sysfs, the kernel still knows.
    fs::remove_file(machine.sysroot().join("sys/bus/i2c/devices/1-0040")).unwrap();
    assert_refused(&machine, "--meter ina226@1:0x40,shunt=0.01", 3, &["a kernel driver owns 0x40"]);
}

#[test]
fn a_meter_that_cannot_be_reached_says_what_to_check() {
    let machine = metered("nano-2gb", "ina219");
    assert_refused(&machine, "--meter ina219@1:0x50,shunt=0.01", 2, &["0x40 to 0x4F"]);
    assert_refused(&machine, "--meter ina219@1:0x45,shunt=0.01", 3, &["nothing answers at 0x45", "wiring"]);
    assert_refused(
        &machine,
        "--meter ina219@9:0x44,shunt=0.01",
        3,
        &["/dev/i2c-9", "pins 3 and 5 are bus 1"],
    );
    let denied = metered("nano-2gb --fault header-denied", "ina219");
    assert_refused(&denied, "--meter ina219@1:0x44,shunt=0.01", 3, &["group i2c"]);
}

#[test]
fn a_meter_that_blocks_from_the_start_is_given_up() {
    let machine = metered("nano-2gb --fault sensors-blocking", "ina219");
    assert_refused(&machine, "--meter ina219@1:0x44,shunt=0.01", 3, &["no answer"]);
}

#[test]
fn a_meter_that_fails_in_mid_run_costs_a_note() {
    for fault in ["sensors-dead", "sensors-blocking"] {
        let args = format!("--meter ina219@1:0x44,shunt=0.01 -- {}", switching_on(fault, ""));
        let record = measured(&metered("nano-2gb", "ina219"), &args);
        assert_eq!(notes_with(&record, "power readings are missing for meter"), 1, "{record}");
        assert_ne!(record["power"]["mean_w"], Value::from(0.0));
    }
}

/// The levels that the pin went through.
fn levels(machine: &Machine) -> Vec<String> {
    let mut levels: Vec<_> = logged(machine, "gpio.log").into_iter().map(|line| line[3].clone()).collect();
    levels.dedup();
    levels
}

#[test]
fn the_marker_is_high_for_each_measured_run_on_every_board() {
    let check = |board: &str| {
        let machine = Machine::board(board);
        measured(&machine, "--marker-pin 7 --warmup 1 --repeat 2 -- true");
        assert_eq!(levels(&machine), ["0", "1", "0", "1", "0", "released"], "{board}");
        logged(&machine, "gpio.log")[0][1..3].join(" ")
    };
    let lines = thread::scope(|scope| {
        BOARDS.map(|board| scope.spawn(move || check(board))).map(|check| check.join().unwrap())
    });
    assert_eq!(
        [&lines[0], &lines[3], &lines[5]],
        ["tegra-gpio 216", "tegra194-gpio 118", "tegra234-gpio 144"]
    );
}

#[test]
fn the_marker_follows_begin_and_end() {
    let machine = Machine::board("nano");
    let script = r#"
        level() { tail -n 1 root/.virtual/gpio.log | cut -d ' ' -f 4; }
        await() { until [ "$(level)" = "$1" ]; do sleep 0.01; done; }
        echo begin > "$JETBENCH_EVENTS"; await 1
        echo end > "$JETBENCH_EVENTS"; await 0
        echo begin > "$JETBENCH_EVENTS"; await 1
    "#;
    fs::write(machine.path("script"), script).unwrap();
    measured(
        &machine,
        "--marker-pin 12 --warmup 1 --timeout 100s -- sh -c '[ -e warm ] && exec sh script; : > warm; echo begin > $JETBENCH_EVENTS'",
    );
    assert_eq!(levels(&machine), ["0", "1", "0", "1", "0", "released"]);
}

#[test]
fn a_pin_that_cannot_be_driven_is_refused() {
    assert_refused(&Machine::board("nano"), "--marker-pin 6", 2, &["--marker-pin 6", "allowed: 7, 11, 12"]);
    assert_refused(&Machine::board("nano"), "--marker-pin 41", 2, &["1 to 40"]);
    assert_refused(&Machine::board("nano --set gpio.used_lines=216"), "--marker-pin 7", 3, &["in use"]);
    assert_refused(&Machine::board("orin-nano --fault header-denied"), "--marker-pin 7", 3, &["group gpio"]);
    assert_refused(&Machine::plain(), "--marker-pin 7", 3, &["header is unknown"]);
}
