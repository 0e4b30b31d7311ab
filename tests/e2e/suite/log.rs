//! The log holds every result, through a full disk and a wall clock that jumps.

use std::fs;

use super::{assert_all, assert_restored, column, number, quick_nano};
use crate::support::{Machine, SMALL};

#[test]
fn the_log_holds_what_was_printed_between_a_start_and_an_end() {
    let machine = quick_nano("");
    let printed = machine.results(&format!("run reg square {SMALL}"), 0);
    let lines = machine.log_lines();
    assert_eq!(column(&lines, "/kind"), ["start", "result", "result", "end"]);
    assert_eq!(lines[1..3], printed);
    assert_eq!(lines[0]["cases"].as_array().unwrap(), &column(&printed, "/case"));
    assert!(lines.iter().zip(0u64..).all(|(line, seq)| line["seq"] == seq && line["schema"] == 1));
    assert_eq!((&lines[3]["verdict"], &lines[3]["reason"]), (&"pass".into(), &"done".into()));
    assert!(machine.state_dir().join(format!("runs/{}.jsonl", column(&lines, "/run")[0])).is_file());
    assert_eq!(machine.results("show latest", 0), printed);
}

#[test]
fn a_wall_clock_that_falls_to_1970_loses_nothing() {
    let machine = quick_nano("--fault clock-jump");
    let runs = [(); 3].map(|()| machine.results(&format!("run reg launch {SMALL}"), 0));
    let lines = machine.log_lines();
    assert!(column(&lines, "/time").iter().any(|time| time.starts_with("1970")));
    assert!(column(&lines, "/event").contains(&"clock_jump"));
    assert!(lines.is_sorted_by(|a, b| number(&a["uptime_s"]) <= number(&b["uptime_s"])));
    assert_all(&lines, "/boot_id", machine.read("/proc/sys/kernel/random/boot_id"));
    for (results, run_seq) in runs.iter().zip(1..) {
        assert_all(results, "/run_seq", run_seq);
        assert!(
            results.iter().all(|result| lines.contains(result) && number(&result["metrics"]["time_s"]) > 0.0)
        );
    }
    assert_eq!(machine.results("show latest", 0), runs[2]);
}

#[test]
fn runs_that_start_in_the_same_second_keep_their_own_logs() {
    let machine = quick_nano("--fault clock-jump=stuck");
    let runs = [(); 2].map(|()| machine.results(&format!("run launch {SMALL}"), 0));
    assert_eq!(machine.results("runs", 0).len(), 2);
    assert_eq!(machine.results("show latest", 0), runs[1]);
}

#[track_caller]
fn assert_stopped_before_measuring(machine: &Machine, args: &str, parts: &[&str]) {
    assert_eq!(machine.run(&format!("run reg --format json {args}")).expect(3).says(parts).stdout, "");
    assert_eq!(machine.board_log("writes.log"), [""; 0]);
}

#[test]
fn a_log_that_cannot_be_written_stops_the_run_before_it_measures() {
    let machine = quick_nano("");
    fs::write(machine.path("a-file"), "").unwrap();
    assert_stopped_before_measuring(&machine, "--state-dir a-file/state", &["a-file/state"]);
    assert_stopped_before_measuring(&quick_nano("--fault disk-full"), "", &["No space left"]);
}

#[test]
fn a_record_that_a_full_disk_refuses_is_still_printed() {
    // Room for the start and about one result.
    let machine = quick_nano("--fault disk-full=3000");
    let ran = machine.run(&format!("run reg shm glb square launch {SMALL} --format json")).expect(3);
    let printed = ran.says(&["No space left"]).json_lines();
    let logged: Vec<_> = machine.log_lines().into_iter().filter(|line| line["kind"] == "result").collect();
    assert_all(&printed, "/status", "ok");
    assert!(printed.len() < 5, "the run went on");
    assert_eq!(logged, printed[..printed.len() - 1]);
    assert_restored(&machine);
}
