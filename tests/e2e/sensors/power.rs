//! The board's own power monitors.

use std::thread;

use serde_json::{Value, json};

use super::{KNOWN_LOAD, measured, notes_with, switching_on};
use crate::support::{Machine, assert_near};

/// The board, its total rail if it has one, its supply, and its GPU's rail with what that covers and draws.
type Monitored = (&'static str, Option<&'static str>, f64, &'static str, &'static [&'static str], f64);

const MONITORED: [Monitored; 7] = [
    ("nano", Some("POM_5V_IN"), 5.0, "POM_5V_GPU", &["gpu"], 2.0),
    ("tx2", Some("VDD_IN"), 19.0, "VDD_SYS_GPU", &["gpu"], 2.0),
    ("xavier-nx", Some("VDD_IN"), 5.0, "VDD_CPU_GPU_CV", &["cpu", "gpu", "cv"], 3.0),
    ("agx-xavier", None, 19.0, "GPU", &["gpu"], 2.0),
    ("orin-nano", Some("VDD_IN"), 5.0, "VDD_CPU_GPU_CV", &["cpu", "gpu", "cv"], 3.0),
    ("agx-orin", None, 19.0, "VDD_GPU_SOC", &["gpu", "soc"], 3.0),
    ("thor", Some("VIN"), 28.0, "VDD_GPU", &["gpu"], 2.0),
];

fn check_known_load((board, total, supply_v, gpu_rail, covers, gpu_w): Monitored) {
    let record = measured(&Machine::board(&format!("{board} {KNOWN_LOAD}")), "-- sleep 2");
    let power = &record["power"];
    let seconds = power["interval_s"].as_f64().unwrap();
    assert!(seconds > 1.0, "{board}: {power}");
    assert_near(&power["rails"][gpu_rail]["energy_j"], gpu_w * seconds, 0.02);
    assert_eq!(power["rails"][gpu_rail]["covers"], json!(covers), "{board}");
    assert_near(&power["min_input_v"], supply_v, 0.02);
    assert!(power["rails"].get("NC").is_none() && notes_with(&record, "power readings") == 0, "{record}");
    if let Some(total) = total {
        assert_near(&power["energy_j"], 5.0 * seconds, 0.02);
        assert_near(&power["energy_per_work_j"], 5.0 * record["metrics"]["time_s"].as_f64().unwrap(), 0.02);
        assert_near(&power["idle_w"], 5.0, 0.02);
        assert_eq!(power["rails"][total]["mean_w"], power["mean_w"]);
    } else {
        assert_eq!((&power["mean_w"], &power["energy_j"]), (&Value::Null, &Value::Null), "{board}");
        assert_eq!(notes_with(&record, "no total power"), 1);
    }
}

#[test]
fn energy_is_within_two_percent_of_a_known_load_on_every_board_with_a_monitor() {
    thread::scope(|scope| MONITORED.map(|board| scope.spawn(move || check_known_load(board))).map(drop));
}

#[test]
fn a_missing_denied_dead_or_blocking_monitor_costs_one_note_that_says_which() {
    let check = |board: &str, reason: &str| {
        let record = measured(&Machine::board(board), "-- sleep 0.3");
        assert_eq!(record["power"], Value::Null, "{board}");
        assert_eq!((notes_with(&record, "power"), notes_with(&record, reason)), (1, 1), "{board}: {record}");
        assert!(record["thermal"]["gpu_c"].is_f64());
    };
    check("nano-2gb", "no power monitor");
    thread::scope(|scope| {
        for board in ["nano", "orin-nano", "thor"] {
            scope.spawn(move || {
                check(&format!("{board} --fault sensors-denied"), "denied");
                check(&format!("{board} --fault sensors-dead"), "Input/output error");
                check(&format!("{board} --fault sensors-blocking"), "no answer");
            });
        }
    });
}

#[test]
fn a_monitor_that_fails_in_mid_run_leaves_no_low_mean() {
    for fault in ["sensors-dead", "sensors-blocking"] {
        let machine = Machine::board(&format!("nano {KNOWN_LOAD}"));
        let record = measured(&machine, &format!("-- {}", switching_on(fault, "")));
        assert_eq!(notes_with(&record, "power readings are missing for POM_5V_IN"), 1, "{record}");
        let mean_w = &record["power"]["mean_w"];
        assert!(mean_w.is_null() || (mean_w.as_f64().unwrap() - 5.0).abs() < 0.01, "{record}");
    }
}

#[test]
fn a_load_too_short_for_its_sensor_says_so() {
    let machine = Machine::board(&format!("orin-nano {KNOWN_LOAD}"));
    let short = measured(&machine, "-- true");
    assert_near(&short["power"]["mean_w"], 5.0, 0.02);
    let was_short = short["power"]["interval_s"].as_f64().unwrap() < 0.7;
    assert_eq!(notes_with(&short, "too short for the power sensor"), usize::from(was_short));
    assert_eq!(notes_with(&measured(&machine, "-- sleep 2"), "too short"), 0);
}

#[test]
fn a_lagging_sensor_still_gives_the_power_of_a_load_that_starts_with_the_window() {
    let mean_w = |lag_s: f64| {
        let machine = Machine::board(&format!("orin-nano --set power.sensor_lag_s={lag_s}"));
        let record = measured(&machine, "-- sh -c ': > root/.virtual/faults/busy-gpu; sleep 3'");
        assert!(
            record["power"]["mean_w"].as_f64() > record["power"]["idle_w"].as_f64().map(|idle| 2.0 * idle)
        );
        record["power"]["mean_w"].clone()
    };
    assert_near(&mean_w(0.27), mean_w(0.0).as_f64().unwrap(), 0.02);
}

#[test]
fn the_lowest_input_voltage_is_that_of_the_sag() {
    let machine = Machine::board("nano --fault sag=4.4");
    let record = measured(&machine, &format!("-- {}", switching_on("busy-gpu", "")));
    assert_near(&record["power"]["min_input_v"], 4.4, 0.001);
}
