//! `soak burn`: one mix of tensor cores, floats and DRAM reads, chosen by the power that it draws.

use super::*;

const BURN: &str = "soak burn --grid 1 --size 256KiB --time 10ms";

fn load(machine: &Machine) -> Value {
    lines(machine, "kind", "result").pop().unwrap()["params"]["load"].take()
}

#[test]
fn each_mix_is_tried_and_the_heaviest_is_kept_and_recorded() {
    let machine = Machine::board("agx-xavier");
    let ran = machine.run(&format!("{BURN} --duration 0.5s --with-cpu --pulse 0.2s")).expect(0);
    let choice = ran.stderr.lines().find(|line| line.contains("draws the most")).unwrap();
    assert_eq!(choice.matches(" W").count(), 5, "{choice}");
    let result = lines(&machine, "kind", "result").pop().unwrap();
    let mix = result["params"]["mix"].as_str().unwrap();
    assert!(choice.contains(&format!("mix={mix} draws")), "{choice}");
    assert_eq!(load(&machine), json!([format!("burn size=256KiB grid=1 mix={mix}")]));
    let trials = result["params"]["trials_w"].as_object().unwrap();
    let kept_w = trials[load(&machine)[0].as_str().unwrap()].as_f64();
    assert!(trials.len() == 5 && trials.values().all(|watts| watts.as_f64() <= kept_w), "{trials:?}");
}

#[test]
fn a_board_with_no_power_sensor_gets_the_first_mix() {
    let machine = Machine::board("nano-2gb");
    machine.run(&format!("{BURN} --duration 0.3s")).expect(0).says(&["no power reading"]);
    assert_eq!(load(&machine), json!(["burn size=256KiB grid=1 mix=0:4:1"]));
}

#[test]
fn a_wrong_value_in_the_trial_of_a_mix_fails_the_soak() {
    let machine = Machine::board("nano --fault corrupt=1");
    machine.run(&format!("{BURN} --duration 0.3s")).expect(1);
    assert_eq!(last_line(&machine)["soak"]["failures"], json!(["1 silently wrong round"]));
}

#[test]
fn an_overheat_in_the_trials_ends_the_soak() {
    let machine = Machine::board("nano");
    let ran = machine.run(&format!("{BURN} --duration 1h --with-cpu --stop-temp 30C")).expect(1);
    assert!(!ran.stderr.contains("draws the most") && !ran.stdout.contains("soak for longer"), "{ran:?}");
    let end = last_line(&machine);
    assert!(end["reason"] == "overheat" && end["soak"]["max_c"].as_f64().unwrap() > 30.0, "{end}");
}

#[test]
fn the_gpu_is_idle_while_the_board_cools() {
    let machine = Machine::board("nano");
    let ran = machine.run(&format!("{BURN} --duration 0.2s --cool-to 20C --cool-timeout 4s")).expect(0);
    let reached = ran.stderr.split("still at ").nth(1).unwrap().split('C').next().unwrap();
    // An idle Nano settles at 41 °C, and a busy one at 60.
    assert!(reached.parse::<f64>().unwrap() < 46.0, "{}", ran.stderr);
}

#[test]
fn a_size_that_does_not_fit_is_refused_and_no_mix_without_reads_stands_in() {
    let machine = Machine::board("nano");
    machine.run("soak burn --size 100GiB --duration 0.3s").expect(3).says(&["--size", "fits"]);
}

#[test]
fn every_mix_is_right_on_each_kind_of_gpu() {
    for (board, mixes) in [("tx2", 4), ("xavier-nx --set cuda.max_ptx=65", 5), ("orin-nano", 5)] {
        let machine = Machine::board(&format!("{board} --fault sensors-denied"));
        let results = machine.results("run burn --grid 3 --block 96 --size 100003 --time 10ms --repeat 1", 0);
        assert_eq!(results.iter().filter(|result| result["status"] == "ok").count(), mixes, "{board}");
    }
}
