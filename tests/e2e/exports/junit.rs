//! A report agrees with the exit code, and has an error wherever there is no verdict.

use nix::sys::signal::Signal;

use super::*;
use crate::service::Service;
use crate::service::ssh::Desk;
use crate::support::signal;

/// How each test of the one document went, in order.
pub fn outcomes(document: &str) -> Vec<&str> {
    assert_eq!(document.matches("<?xml").count(), 1, "{document}");
    assert!(document.starts_with("<?xml") && document.ends_with("</testsuites>\n"), "{document}");
    let tests = document.split("<testcase ").skip(1);
    let tags = tests.map(|test| test.split(['<', '>']).nth(2).unwrap().split(' ').next().unwrap());
    tags.map(|tag| if tag == "system-out" { "pass" } else { tag }).collect()
}

#[track_caller]
fn assert_report(machine: &Machine, command: &str, code: i32, expected: &[&str]) -> String {
    let document = machine.run(&format!("--format junit {command}")).expect(code).stdout;
    assert_eq!(outcomes(&document), expected, "{document}");
    document
}

#[test]
fn a_run_and_its_log_give_the_same_report() {
    for (fault, flags, code, expected) in [
        ("", "--trace", 0, &["pass", "pass"][..]),
        ("--fault corrupt", "", 1, &["failure", "failure"]),
        ("--fault crash", "", 3, &["error", "error"]),
        ("--fault throttle", "--strict", 1, &["failure", "failure"]),
        ("", "--require 'time<1ns'", 1, &["pass", "failure", "failure"]),
        ("", "--require 'power<10W'", 3, &["pass", "error", "error"]),
    ] {
        let machine = Machine::board(&format!("nano-2gb {fault}"));
        let live = assert_report(&machine, &format!("run {QUICK} {flags}"), code, expected);
        assert_eq!(assert_report(&machine, "show", code, expected), live);
        assert!(live.contains("[virtual] run"), "{live}");
    }
}

#[test]
fn a_soak_is_one_test_and_a_later_interval_hides_no_wrong_one() {
    let soak = "soak reg --duration 3s --interval 1s";
    assert_report(&Machine::board("nano-2gb"), soak, 0, &["pass", "pass"]);
    let machine = Machine::board("nano-2gb --fault corrupt");
    let wrong = machine.results(soak, 1).remove(0);
    let mut later = wrong.clone();
    later["status"] = "ok".into();
    fs::write(machine.path("soak.jsonl"), format!("{wrong}\n{later}\n")).unwrap();
    assert_report(&machine, "show soak.jsonl", 1, &["failure", "failure"]);
}

#[test]
fn a_log_that_is_cut_off_damaged_or_empty_is_an_error_and_a_resume_makes_it_whole() {
    let machine = Machine::board("nano-2gb");
    let run = machine.results(&format!("run {QUICK} --freq min,max"), 0).remove(0);
    let log = machine.state_dir().join(format!("runs/{}.jsonl", run["run"].as_str().unwrap()));
    let text = fs::read_to_string(&log).unwrap();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    for (kept, expected) in [
        (String::new(), &["error"][..]),
        ([lines[0], "{\"kind\": \"res\n", &lines[1..].concat()].concat(), &["pass", "pass", "error"]),
        (lines[..2].concat(), &["pass", "error", "error"]),
    ] {
        fs::write(&log, kept).unwrap();
        assert_report(&machine, "show", 3, expected);
    }
    assert_report(&machine, "run --resume latest", 0, &["pass"; 3]);
}

#[test]
fn a_run_that_is_interrupted_or_cannot_start_is_an_error() {
    let machine = Machine::board("nano-2gb --fault hang=always");
    let run = machine.jetbench(&format!("run {QUICK} --hang-after 1h --format junit")).spawn().unwrap();
    wait_until("a launch hangs", || !machine.board_log("faults.log").is_empty());
    signal(&run, Signal::SIGINT);
    assert_eq!(outcomes(&Ran::from(run.wait_with_output().unwrap()).expect(130).stdout), ["error", "error"]);
    for (command, code) in [("run nothing", 2), ("watch", 3), ("exec -- ./nothing", 2), ("compare a b", 2)] {
        assert_report(&machine, command, code, &["error"]);
    }
    assert_report(&Machine::board("nano-2gb --fault no-device"), &format!("run {QUICK}"), 3, &["error"]);
}

#[test]
fn the_service_and_a_host_give_one_report() {
    let board = Machine::board("nano-2gb");
    let _service = Service::start(&board);
    let desk = Desk::new(&board, Some("jetbench ssh-gate"));
    let ran = desk.run(&format!("run {QUICK} --format junit")).expect(0);
    assert_eq!(assert_report(&board, "watch", 0, &["pass", "pass"]), ran.stdout);
    assert_eq!(outcomes(&desk.run("run nothing --format junit").expect(2).stdout), ["error"]);
    assert_eq!(outcomes(&desk.run("exec --format junit -- true").expect(3).stdout), ["error"]);
}

#[test]
fn a_point_that_a_search_rejects_does_not_fail_the_report() {
    let machine = Machine::board("nano-2gb");
    let program = "sh -c 'echo noise; test \"$JETBENCH_GPU_HZ\" != 76800000'";
    let command =
        format!("--format junit tune --freq min,max --emc max --cpu max --minimize time -- {program}");
    let document = machine.run(&command).expect(0).stdout;
    let mut found = outcomes(&document);
    found.sort();
    found.dedup();
    assert_eq!(found, ["pass", "skipped"], "{document}");
}

#[test]
fn compare_shows_what_it_cannot_tell_as_an_error() {
    let machine = Machine::board("nano-2gb");
    for flags in ["--freq min", "--freq max"] {
        machine.run(&format!("run {QUICK} {flags}")).expect(0);
    }
    assert_report(&machine, "compare previous latest", 4, &["error"; 3]);
    assert_report(&machine, "compare state", 4, &["error"; 2]);
    let both = assert_report(&machine, "show previous latest", 0, &["pass"; 4]);
    assert!(both.contains("[virtual] run #2"), "{both}");
}

#[test]
fn check_reports_each_step_that_it_took_and_its_sentence() {
    let check = |fault: &str, code| {
        let machine = Machine::board(&format!("nano-2gb --set memory.available_bytes=34e6 {fault}"));
        machine.run("check --duration 1s --format junit").expect(code).stdout
    };
    let sound = check("", 0);
    assert!(outcomes(&sound).iter().all(|outcome| ["pass", "skipped"].contains(outcome)), "{sound}");
    assert!(["doctor", "run", "soak", "check"].iter().all(|step| sound.contains(&format!("] {step}\""))));
    assert_eq!(outcomes(&check("--fault corrupt", 1)).last(), Some(&"failure"));
    assert_eq!(outcomes(&check("--fault no-jit", 3)).last(), Some(&"error"));
}
