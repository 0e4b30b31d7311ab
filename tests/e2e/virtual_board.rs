//! The virtual boards are as strict as the kernels they imitate. No test here runs jetbench.

mod clocks;
mod faults;
mod header;
mod readings;
mod script;

use std::fs;

use crate::support::{Machine, Ran, finish};

/// Runs bash in the board's root. `$G` is the GPU's devfreq node; `put FILE VALUE` prints `ok` or
/// the error; `limits` prints the GPU's minimum, maximum and current clock in kHz.
fn bash(machine: &Machine, script: &str) -> Ran {
    const PRELUDE: &str = r#"
        cd "$JETBENCH_SYSROOT"; export LC_ALL=C
        G=sys/class/devfreq/$(sed -n 's/^gpu.node = //p' .virtual/settings)
        put() { local error; error=$({ echo "$2" >"$1"; } 2>&1) && echo ok || echo "${error##*: }"; }
        limits() { echo $(($(<$G/min_freq) / 1000)) $(($(<$G/max_freq) / 1000)) $(($(<$G/cur_freq) / 1000)); }
    "#;
    finish(machine.command("bash").args(["-c", &format!("{PRELUDE}\n{script}")]))
}

/// Runs the steps in turn, and checks the line that each one prints.
#[track_caller]
fn check(machine: &Machine, steps: &[(&str, &str)]) {
    let script: String = steps.iter().map(|(step, _)| format!("echo $({{ {step}; }} 2>&1)\n")).collect();
    let ran = bash(machine, &script).expect(0);
    assert_eq!(ran.stdout.lines().count(), steps.len(), "{ran:?}");
    for ((step, expected), printed) in steps.iter().zip(ran.stdout.lines()) {
        assert_eq!(printed, *expected, "from: {step}");
    }
}

fn log(machine: &Machine, name: &str) -> String {
    fs::read_to_string(machine.sysroot().join(".virtual").join(name)).unwrap()
}

/// Switches a fault on for the whole board, or off.
fn switch(machine: &Machine, fault: &str, on: bool) {
    let path = machine.sysroot().join(".virtual/faults").join(fault);
    if on { fs::write(path, "") } else { fs::remove_file(path) }.unwrap();
}

/// Runs `body` in a process on the board: this test binary, started again for the calling test.
/// Returns the board, for a look at its logs, in the first process only.
fn on_board(spec: &str, body: impl FnOnce()) -> Option<Machine> {
    if std::env::var_os("VIRTUAL_BOARD_ROOT").is_some() {
        body();
        return None;
    }
    let machine = Machine::board(spec);
    let program = std::env::current_exe().unwrap();
    let test = std::thread::current().name().unwrap().to_owned();
    let ran = finish(machine.command(program.to_str().unwrap()).args(["--exact", &test])).expect(0);
    assert!(ran.stdout.contains("1 passed"), "{ran:?}");
    Some(machine)
}
