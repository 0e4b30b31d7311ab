//! Thermal zones, and the causes of a throttle.

use std::thread;

use serde_json::Value;

use super::{measured, notes_with, switching_on};
use crate::support::{BOARDS, Machine, assert_near};

#[test]
fn fake_and_dead_zones_count_for_nothing_on_any_board() {
    let check = |board| {
        let record = measured(&Machine::board(board), "-- true");
        assert_near(&record["thermal"]["gpu_c"], 35.0, 0.1);
        assert_near(&record["thermal"]["max_c"], if board.starts_with("nano") { 41.0 } else { 36.0 }, 0.1);
    };
    thread::scope(|scope| BOARDS.map(|board| scope.spawn(move || check(board))).map(drop));
}

#[test]
fn a_dead_gpu_zone_is_absent_and_the_others_report() {
    for how in ["EAGAIN", "ENODATA", "empty", "-256000"] {
        let record = measured(&Machine::board(&format!("orin-nano --fault gpu-zone-dead={how}")), "-- true");
        assert_eq!(record["thermal"]["gpu_c"], Value::Null, "{how}");
        assert_near(&record["thermal"]["max_c"], 36.0, 0.1);
        assert_eq!(notes_with(&record, "temperatures are missing for gpu-thermal"), 1, "{record}");
    }
}

#[test]
fn zones_that_block_cost_a_note_and_leave_the_power() {
    let record = measured(&Machine::board("nano --fault zones-blocking"), "-- true");
    assert_eq!((&record["thermal"], notes_with(&record, "no answer")), (&Value::Null, 1));
    assert!(record["power"]["mean_w"].as_f64() > Some(1.0));
}

#[test]
fn the_temperature_is_the_highest_of_the_window() {
    let machine = Machine::board("nano --fault overheat=80 --set thermal.overheat_lag_s=0");
    // On the slowest host, a zone's first reading comes after 5 s.
    let command = "cd root/.virtual/faults; : > busy-gpu; sleep 6; rm busy-gpu; sleep 0.5";
    assert_near(&measured(&machine, &format!("-- sh -c '{command}'"))["thermal"]["gpu_c"], 80.0, 0.01);
}

#[test]
fn a_thermal_cap_is_blamed_on_heat_under_both_kernels() {
    for (board, cap_hz) in [("nano", 460_800_000), ("orin-nano", 510_000_000)] {
        let machine = Machine::board(&format!("{board} --fault busy-gpu"));
        let record = measured(&machine, &format!("-- {}", switching_on("thermal-cap", &cap_hz.to_string())));
        let clock = &record["clock"];
        assert_eq!((&clock["verdict"], &clock["cause"]), (&"throttled".into(), &"heat".into()), "{record}");
        assert_eq!(clock["lowest_hz"], cap_hz);
    }
}

#[test]
fn over_current_is_named_although_sysfs_hides_the_slowdown() {
    let machine = Machine::board("orin-nano");
    assert_eq!(measured(&machine, "-- sleep 0.2")["clock"]["cause"], Value::Null);
    let clock = &measured(&machine, &format!("-- {}", switching_on("over-current", "")))["clock"];
    assert_eq!((&clock["verdict"], &clock["cause"]), (&"throttled".into(), &"over_current".into()));
}

#[test]
fn a_dead_zone_is_tried_again() {
    let machine = Machine::board("orin-nano");
    std::fs::write(machine.sysroot().join(".virtual/faults/gpu-zone-dead"), "").unwrap();
    let record = measured(&machine, "-- sh -c 'sleep 1; rm root/.virtual/faults/gpu-zone-dead'");
    assert_near(&record["thermal"]["gpu_c"], 35.0, 0.1);
}
