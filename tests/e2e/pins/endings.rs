//! However a run ends, the files read as before.

use nix::sys::signal::{Signal, kill};

use super::kills::guardian;
use super::*;
use crate::support::signal;

#[test]
fn each_signal_restores_before_the_command_ends() {
    for sent in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let machine = Machine::board(PACED);
        let before = settings(&machine);
        let child = start_run(&machine, "--time 1h --freq 307.2MHz");
        assert_ne!(settings(&machine), before);
        // As systemd and killall do, to every process.
        kill(guardian(&machine), sent).unwrap();
        signal(&child, sent);
        let_go(child).expect(128 + sent as i32);
        assert!(!journal(&machine).exists());
        assert_eq!(settings(&machine), before, "{sent}");
    }
}

#[test]
fn a_closed_stdout_restores() {
    let machine = Machine::board("nano-2gb");
    let before = settings(&machine);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = finish(machine.jetbench(&format!("--format json {BRIEF_RUN} --freq all")).stdout(writer));
    ran.expect(128 + Signal::SIGPIPE as i32);
    assert!(!writes(&machine).is_empty());
    assert_eq!(settings(&machine), before);
}

#[test]
fn a_full_disk_and_each_way_that_a_worker_fails_restore() {
    for (fault, flags) in [
        ("--fault disk-full=4000", "--freq all"),
        ("--fault crash", "--freq min,max"),
        ("--fault segfault", "--freq min,max"),
        ("--fault hang", "--hang-after 1s"),
        ("--fault zero-timer", ""),
        ("--set gpu.watchdog_s=0.001", ""),
    ] {
        let machine = Machine::board(&format!("nano-2gb {fault}"));
        let before = settings(&machine);
        machine.run(&format!("{BRIEF_RUN} {flags}")).expect(3);
        assert!(!writes(&machine).is_empty(), "{fault}");
        assert_eq!(settings(&machine), before, "{fault}");
    }
}

#[test]
fn a_write_that_fails_at_each_step_in_turn_changes_nothing() {
    for (board, pinning_writes) in [("nano", 7), ("agx-orin", 12), ("orin-nano", 9)] {
        let machine = Machine::board(&format!("{board} {NO_SENSOR}"));
        let before = settings(&machine);
        let failing = |nth: usize, args: &str| {
            let mut command =
                machine.command(crate::support::repository("tests/virtual-board").to_str().unwrap());
            command.args([board, "--fault", &format!("fail-write={nth}"), "--root"]).arg(machine.sysroot());
            finish(command.args(["--", crate::support::JETBENCH]).args(args.split(' ')))
        };
        for nth in 1..=pinning_writes {
            failing(nth, "exec --freq min -- touch ran").expect(3).says(&["cannot write", "/sys/"]);
            assert!(!machine.path("ran").exists());
            assert_eq!(settings(&machine), before, "{board}, write {nth}");
        }
        // The next write is the first of the undo, which tries again.
        failing(pinning_writes + 1, "exec --freq min -- true").expect(0);
        assert_eq!(settings(&machine), before, "{board}");
    }
}

#[test]
fn an_undo_that_keeps_failing_says_so_and_can_be_finished_later() {
    let machine = Machine::board("nano-2gb");
    let before = settings(&machine);
    let child = hold(&machine, "--freq 307.2MHz");
    let guardian = guardian(&machine);
    set_fault(&machine, "fail-write", Some("1+"));
    let_go(child).expect(3).says(&["still pinned", "clocks restore"]);
    wait_until("the guardian has given up", || fs::read_link(format!("/proc/{guardian}/exe")).is_err());
    set_fault(&machine, "fail-write", None);
    machine.run("clocks restore").expect(0);
    assert_eq!(settings(&machine), before);
}
