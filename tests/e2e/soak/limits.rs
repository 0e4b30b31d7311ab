//! Heat, supply and clock, against their limits.

use super::*;

#[test]
fn throttling_fails_a_soak_unless_it_stays_above_min_clock() {
    let machine = Machine::board("nano --fault thermal-cap=460800000");
    let results = machine.results(BRIEF, 1);
    assert_eq!([&results[0]["clock"]["verdict"], &results[0]["clock"]["cause"]], ["throttled", "heat"]);
    let summary = last_line(&machine)["soak"].take();
    assert_eq!(summary["first_throttle_s"], lines(&machine, "event", "throttled")[0]["elapsed_s"]);
    assert_eq!(summary["rounds"]["throttled"], sum_of_rounds(&machine, "throttled"));
    assert_near(&summary["lowest_hz"], 460.8e6, 0.01);

    machine.run(&format!("{BRIEF} --min-clock 460.8MHz")).expect(0);
    machine.run(&format!("{BRIEF} --min-clock 500MHz")).expect(1).says(&["below --min-clock 500MHz"]);
    machine.run(&format!("{BRIEF} --freq keep --min-clock 500MHz")).expect(1);
    machine.run(&format!("{BRIEF} --freq keep")).expect(0).says(&["no round counts as throttled"]);
}

#[test]
fn an_interval_that_the_set_up_outlasts_still_has_a_counted_clock() {
    let results = Machine::board("nano").results("soak reg --time 2ms --duration 2s --interval 1ms", 0);
    assert_eq!(results[0]["clock"]["verdict"], "held");
}

#[test]
fn the_time_to_the_first_throttle_is_when_it_began() {
    let machine = Machine::board("nano");
    let soak = Going::start(&machine, &format!("{ENDLESS} reg"));
    wait_for_right_rounds(&machine, 3);
    let held_until_s = lines(&machine, "kind", "result").pop().unwrap()["metrics"]["elapsed_s"].as_f64();
    switch_on(&machine, "throttle", "");
    wait_until("it is throttled", || sum_of_rounds(&machine, "throttled") > 3);
    soak.end(&machine, Some(Signal::SIGINT)).expect(130).says(&["throttled to "]);
    assert!(last_line(&machine)["soak"]["first_throttle_s"].as_f64() > held_until_s);
    assert_eq!(lines(&machine, "event", "throttled").len(), 1);
}

#[test]
fn a_sagging_supply_and_a_hot_board_are_told_at_once_and_fail() {
    let machine = Machine::board("nano --fault sag=4.4");
    let soak = Going::start(&machine, &format!("{ENDLESS} reg --min-voltage 4.75V --max-temp 30C"));
    let said = || fs::read_to_string(machine.path("stderr")).unwrap();
    wait_until("both are told", || said().matches("the soak goes on, and will fail").count() == 2);
    soak.end(&machine, Some(Signal::SIGINT));
    let summary = last_line(&machine)["soak"].take();
    assert_near(&summary["min_input_v"], 4.4, 0.01);
    assert_eq!(summary["failures"].as_array().unwrap().len(), 2);

    machine.run(&format!("{BRIEF} --max-temp 30C")).expect(1).says(&["above --max-temp 30C"]);
    machine.run(&format!("{BRIEF} --max-temp 90C --min-voltage 4.3V")).expect(0);
}

#[test]
fn a_limit_that_no_sensor_can_check_is_exit_3_before_any_load() {
    for (machine, limit) in [
        (Machine::board("nano-2gb"), "--min-voltage 4.75V"),
        (Machine::board("nano --fault sensors-dead"), "--min-voltage 4.75V"),
        (Machine::plain(), "--max-temp 80C"),
        (Machine::plain(), "--stop-temp 80C"),
        (Machine::plain(), "--min-clock 500MHz"),
    ] {
        machine
            .run(&format!("{BRIEF} {limit}"))
            .expect(3)
            .says(&[limit.split(' ').next().unwrap(), "can't be checked"]);
        assert!(machine.log_lines().is_empty());
    }
}

#[test]
fn it_stops_below_the_shutdown_point_and_puts_the_clocks_back() {
    let machine = Machine::board("nano --fault overheat --set thermal.shutdown_c=60");
    let clocks = || machine.run("clocks --format json").expect(0).json_lines()[0]["gpu"]["min_hz"].take();
    let before = clocks();
    machine.run(&format!("{ENDLESS} reg")).expect(1).says(&["--stop-temp is 57C"]);
    let end = last_line(&machine);
    assert_eq!([&end["verdict"], &end["reason"]], ["fail", "overheat"]);
    assert!(end["soak"]["failures"].to_string().contains("--stop-temp"));
    assert_eq!(clocks(), before);
}

#[test]
fn each_zone_stops_it_by_its_own_shutdown_point() {
    // The GPU throttles at 97 C and would stop the soak at 99.5 C. AO-therm reads 103.5 C, and would at 107 C.
    let throttling = "nano --set thermal.idle_c=97.5 --set thermal.rise_c=0";
    let machine = Machine::board(throttling);
    machine.run(BRIEF).expect(1).says(&["the clock was throttled"]);
    assert_eq!(last_line(&machine)["reason"], "done");

    machine.run(&format!("{BRIEF} --stop-temp 100C")).expect(1).says(&["AO-therm at 103.5C", "is 100C"]);
    let machine = Machine::board(&format!("{throttling} --set thermal.ahead_c=9.5"));
    machine.run(BRIEF).expect(1).says(&["AO-therm at 107.0C", "--stop-temp is 107C"]);
}

#[test]
fn the_heat_is_watched_while_a_kernel_hangs() {
    let machine = Machine::board("nano --fault hang=always --set thermal.overheat_lag_s=0.2");
    let soak = Going::start(&machine, &format!("{ENDLESS} reg --hang-after 1h --stop-temp 70C"));
    wait_until("it hangs", || {
        machine.sysroot().join(".virtual/faults.log").metadata().is_ok_and(|log| log.len() > 0)
    });
    switch_on(&machine, "overheat", "");
    switch_on(&machine, "busy-gpu", "");
    wait_until("it has ended", || last_line(&machine)["reason"] == "overheat");
    soak.end(&machine, None).expect(1);
}
