//! `check`, and the sentence that it ends in.

use super::*;

/// The least memory that doctor takes keeps the arrays of the suite small.
const NANO: &str = "nano-2gb --set memory.available_bytes=34e6";

fn sentence(ran: &Ran) -> &str {
    ran.stdout.lines().last().unwrap()
}

#[test]
fn a_sound_board_is_healthy_beside_its_published_figures() {
    let machine = Machine::board(NANO);
    let ran = machine.run("check --duration 1s --label owner=me").expect(0);
    assert!(sentence(&ran).starts_with("This board is healthy: "), "{}", ran.stdout);
    for part in
        ["20.92 GB/s", "231.0 GFLOP/s", "clpeak", "steady clock", "virtual device", "rates are not judged"]
    {
        assert!(ran.stdout.contains(part), "no {part} in:\n{}", ran.stdout);
    }
    let starts = lines(&machine, "kind", "start");
    assert_eq!(starts.iter().map(|start| &start["task"]).collect::<Vec<_>>(), ["run", "soak"]);
    assert!(lines(&machine, "kind", "result").iter().all(|result| result["labels"]["owner"] == "me"));
}

#[test]
fn a_board_that_overheats_in_the_soak_is_not_healthy() {
    let machine = Machine::board(NANO);
    let check = Going::start(&machine, "check --duration 1h --format json");
    wait_until("the soak has begun", || !lines(&machine, "task", "soak").is_empty());
    switch_on(&machine, "overheat", "");
    let report = check.end(&machine, None).expect(1).json_lines().remove(0);
    assert_eq!((&report["healthy"], &report["soak_run"]), (&json!(false), &last_line(&machine)["run"]));
    let stream = &report["peaks"][0];
    assert_eq!((&stream["published_per_s"], &stream["share_of_published"]), (&json!(20.92e9), &Value::Null));
    let sentence = report["sentence"].as_str().unwrap();
    assert!(
        sentence.contains("not healthy: the soak failed") && sentence.contains("--stop-temp"),
        "{sentence}"
    );
}

#[test]
fn a_failure_in_doctor_ends_it_at_once() {
    for (fault, code, start) in [
        ("corrupt", 1, "This board is not healthy: "),
        ("crash=always", 1, "This board is not healthy: doctor's kernel was crashed"),
        ("broken-driver", 3, "This board could not be checked: "),
    ] {
        let machine = Machine::board(&format!("nano --fault {fault}"));
        let ran = machine.run("check").expect(code);
        assert!(sentence(&ran).starts_with(start), "{}", ran.stdout);
        assert!(machine.log_lines().is_empty());
    }
    Machine::plain().run("check --detach").expect(2);
}

#[test]
fn an_interrupted_check_takes_no_further_step() {
    let machine = Machine::board(NANO);
    let check = Going::start(&machine, "check");
    wait_until("the suite has begun", || !machine.log_lines().is_empty());
    let ran = check.end(&machine, Some(Signal::SIGINT)).expect(130);
    assert_eq!(sentence(&ran), "This board could not be checked: stopped by SIGINT.");
    assert_eq!(lines(&machine, "kind", "start").len(), 1);
}
