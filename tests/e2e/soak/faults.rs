//! Injected faults, each counted once.

use super::*;

fn injected(machine: &Machine) -> usize {
    fs::read_to_string(machine.sysroot().join(".virtual/faults.log")).unwrap_or_default().lines().count()
}

/// The summary of a soak that has gone on past so many faults.
fn soak_past(machine: &Machine, args: &str, faults: usize) -> Value {
    let soak = Going::start(machine, args);
    wait_until("all faults have struck", || injected(machine) == faults);
    wait_until("all faults are logged", || lines(machine, "kind", "event").len() >= faults);
    wait_for_right_rounds(machine, 6);
    assert!(soak.end(machine, Some(Signal::SIGINT)).expect(130).stdout.contains("The soak FAILED"));
    last_line(machine)["soak"].take()
}

#[test]
fn each_injected_fault_is_counted_once_and_the_load_goes_on() {
    let machine = Machine::board(
        "nano --fault corrupt=3,4,9,21 --fault crash=5,14 --fault segfault=17 --fault hang=10",
    );
    let summary = soak_past(&machine, &format!("{ENDLESS} reg --hang-after 5s"), 8);
    let right = sum_of_rounds(&machine, "right");
    assert_eq!(
        summary["rounds"],
        json!({"right": right, "wrong": 4, "crashed": 3, "hung": 1, "throttled": 0})
    );
    assert_eq!(["wrong", "crashed", "hung"].map(|kind| sum_of_rounds(&machine, kind)), [4, 3, 1]);
    assert_eq!(summary["failures"], json!(["4 silently wrong rounds", "3 crashed rounds", "1 hung round"]));

    let events = lines(&machine, "kind", "event");
    let kinds: Vec<_> = events.iter().map(|event| event["event"].as_str().unwrap()).collect();
    assert_eq!(kinds, ["wrong", "wrong", "crashed", "wrong", "hung", "crashed", "crashed", "wrong"]);
    let (wrong, thread) = (&events[0], &events[0]["mismatches"][0]);
    assert!(wrong["case"].as_str().unwrap().starts_with("reg ") && wrong["wrong_count"] == 1, "{wrong}");
    assert!(thread["index"].is_u64() && thread["expected_bits"] != thread["actual_bits"], "{wrong}");
    for result in lines(&machine, "kind", "result").iter().filter(|result| result["status"] != "ok") {
        assert_eq!(result["metrics"]["work_per_s"], Value::Null);
    }
}

#[test]
fn no_later_launch_of_the_default_load_hides_a_wrong_one() {
    for bench in ["fma.f32", "shm", "glb", "stream.nstream --size 4096 --block 128"] {
        let machine = Machine::board("nano --fault corrupt=100");
        let summary = soak_past(&machine, &format!("{ENDLESS} {bench} --grid 1"), 1);
        assert_eq!(summary["rounds"]["wrong"], 1, "{bench}");
    }
}

#[test]
fn a_wrong_trial_launch_in_the_set_up_counts_too() {
    for bench in ["fma.f32", "reg --iterations 100", "stream.nstream --size 4096 --block 128"] {
        let machine = Machine::board("nano --fault corrupt=1");
        machine.run(&format!("soak --duration 0.3s {bench} --grid 1")).expect(1);
        assert_eq!(last_line(&machine)["soak"]["failures"], json!(["1 silently wrong round"]), "{bench}");
    }
}

#[test]
fn a_gpu_that_always_crashes_fails_the_soak_without_flooding_its_log() {
    let machine = Machine::board("nano --fault crash=always");
    machine.run(BRIEF).expect(1).says(&["crashed after", "719"]);
    let end = last_line(&machine);
    assert_eq!([&end["verdict"], &end["reason"]], ["fail", "done"]);
    assert_eq!(end["soak"]["rounds"]["crashed"], injected(&machine));
    assert!(injected(&machine) <= 4);
}

#[test]
fn a_fault_outlives_the_power_cut_that_takes_its_interval() {
    let machine = Machine::board("nano --fault corrupt=2");
    let soak = Going::start(&machine, "soak reg --time 2ms --duration 1h --interval 1h");
    wait_until("the fault is logged", || !lines(&machine, "event", "wrong").is_empty());
    soak.end(&machine, Some(Signal::SIGKILL));
    wait_until("the board is free", || machine.run("clocks restore").code == Some(0));
    assert!(lines(&machine, "kind", "result").is_empty());

    switch_on(&machine, "new-boot-id", "");
    let soak = Going::start(&machine, "soak --resume latest");
    wait_until("the reboot is logged", || !lines(&machine, "event", "reboot").is_empty());
    soak.end(&machine, Some(Signal::SIGTERM)).expect(143);
    let summary = last_line(&machine)["soak"].take();
    assert_eq!(summary["failures"], json!(["1 silently wrong round", "1 reboot"]));
    assert!(summary["elapsed_s"].as_f64() >= lines(&machine, "event", "wrong")[0]["elapsed_s"].as_f64());
}
