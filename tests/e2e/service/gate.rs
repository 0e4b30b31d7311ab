//! The forced command of a CI key.

use super::ssh::{AWKWARD, Desk, press_ctrl_c};
use super::*;
use crate::support::finish;

fn through_gate(board: &Machine, command: &str) -> Command {
    let mut gate = board.jetbench("ssh-gate");
    gate.env("SSH_ORIGINAL_COMMAND", command);
    gate
}

#[test]
fn the_key_triggers_and_reads_runs() {
    let board = Machine::plain();
    let _service = Service::start(&board);
    fs::write(board.path("plan"), QUICK_PLAN).unwrap();
    let label = shlex::try_quote(AWKWARD).unwrap();
    let command =
        format!("/usr/bin/jetbench run --plan - --format json --label odd={label} --label bare=$(id)");
    let ran = finish(through_gate(&board, &command).stdin(File::open(board.path("plan")).unwrap())).expect(0);
    assert_eq!(ran.json_lines()[0]["labels"], json!({"odd": AWKWARD, "bare": "$(id)"}));
    for command in ["status", "runs -n 1", "watch", "show latest", "list", "--version", "run --help"] {
        assert!(
            !finish(&mut through_gate(&board, &format!("jetbench {command}"))).expect(0).stdout.is_empty()
        );
    }
    assert!(!board.path("ran").exists());
}

#[test]
fn the_key_can_do_nothing_else() {
    let board = Machine::plain();
    fs::write(board.path("secret"), QUICK_PLAN).unwrap();
    for (command, code, problem) in [
        ("", 3, "no shell"),
        ("touch ran", 3, "no shell"),
        ("jetbench runs; touch ran", 2, "runs;"),
        ("jetbench run 'unclosed", 2, "quote"),
        ("jetbench exec -- touch ran", 3, "may not use `exec`"),
        ("jetbench clocks pin max", 3, "may not use `clocks`"),
        ("jetbench doctor --capture ran", 3, "may not use `doctor`"),
        ("jetbench report latest -o ran", 3, "may not use `report`"),
        ("jetbench serve", 3, "may not use `serve`"),
        ("jetbench supervise", 3, "may not use `supervise`"),
        ("jetbench run --plan secret", 3, "no path"),
        ("jetbench run --plan - --plan=secret", 3, "no path"),
        ("jetbench run --resume ./secret", 3, "no path"),
        ("jetbench show ./secret", 3, "no path"),
        ("jetbench trend ./secret", 3, "no path"),
        ("jetbench trend --since 60d --fleet", 2, "no runs are logged"),
        ("jetbench show secret", 2, "no run 'secret'"),
        ("jetbench --state-dir ran run", 3, "--state-dir"),
        ("jetbench run --sysroot ran", 3, "--sysroot"),
        ("jetbench status --socket ran", 3, "--socket"),
        ("jetbench run --host elsewhere.invalid", 3, "--host"),
        ("jetbench run --marker-pin 7", 3, "--marker-pin"),
        ("jetbench run --no-service", 3, "--no-service"),
        ("jetbench run --trigger timer", 3, "--trigger"),
    ] {
        // Were the guard to fail, there must be no ssh to find.
        finish(through_gate(&board, command).env("PATH", board.path("empty"))).expect(code).says(&[problem]);
    }
    assert!(!board.path("ran").exists() && board.log_lines().is_empty());
}

#[test]
fn host_works_through_the_gate_within_the_same_limits() {
    let board = stuck_board();
    let _service = Service::start(&board);
    let desk = Desk::new(&board, Some("jetbench ssh-gate"));
    fs::write(desk.0.path("plan.toml"), QUICK_PLAN).unwrap();
    desk.run("run --plan plan.toml --device cpu --state-dir copies").expect(0);
    assert_eq!(fs::read_dir(desk.0.path("copies/runs")).unwrap().count(), 1);
    assert!(desk.run("show").expect(0).stdout.contains("stream.copy"));

    let client = desk.jetbench(&format!("run {STUCK}")).spawn().unwrap();
    wait_for_pin(&board);
    press_ctrl_c(&client);
    ended(client).expect(130);
    desk.run("exec -- touch ran").expect(3).says(&["may not use `exec`"]);
    desk.run("run --sysroot ran").expect(3).says(&["--sysroot"]);
    assert!(!board.path("ran").exists());
}
