//! SIGKILL of a run, with or without its guardian, leaves nothing pinned.

use std::time::Instant;

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, getsid};

use super::*;
use crate::support::signal;

pub fn guardian(machine: &Machine) -> Pid {
    find_guardian(machine).expect("a guardian")
}

fn find_guardian(machine: &Machine) -> Option<Pid> {
    let wanted = format!("guardian\0--sysroot\0{}\0", machine.sysroot().display());
    let pids =
        fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    let is_ours = |pid: &i32| {
        fs::read_to_string(format!("/proc/{pid}/cmdline")).is_ok_and(|line| line.ends_with(&wanted))
    };
    pids.into_iter().find(is_ours).map(Pid::from_raw)
}

fn wait_for_the_guardian(machine: &Machine) {
    wait_until("the guardian has restored the clocks", || !journal(machine).exists());
}

/// Leaves the clocks pinned at 307.2 MHz, with no process of ours alive.
pub fn kill_everything(machine: &Machine) {
    let child = hold(machine, "--freq 307.2MHz");
    kill(guardian(machine), Signal::SIGKILL).unwrap();
    signal(&child, Signal::SIGKILL);
    let_go(child);
    assert_eq!(gpu_limits(machine), [307_200_000; 2]);
}

#[test]
fn the_guardian_restores_after_sigkill_of_run() {
    let machine = Machine::board(PACED);
    let before = settings(&machine);
    let child = start_run(&machine, "--time 1h --freq 307.2MHz");
    let guardian = guardian(&machine);
    assert_eq!(getsid(Some(guardian)), Ok(guardian));
    for stream in [1, 2] {
        assert_eq!(
            fs::read_link(format!("/proc/{guardian}/fd/{stream}")).unwrap(),
            PathBuf::from("/dev/null")
        );
    }
    signal(&child, Signal::SIGKILL);
    let_go(child);
    wait_for_the_guardian(&machine);
    assert_eq!(settings(&machine), before);
    machine.run(BRIEF_RUN).expect(0);
}

#[test]
fn after_sigkill_of_exec_its_command_holds_neither_pin_nor_lock() {
    let machine = Machine::board("nano-2gb");
    let before = settings(&machine);
    let mut child = hold(&machine, "--freq 307.2MHz");
    let _keeps_the_command_waiting = child.stdin.take();
    child.kill().unwrap();
    child.wait().unwrap();
    wait_for_the_guardian(&machine);
    assert_eq!(settings(&machine), before);
    machine.run(BRIEF_RUN).expect(0);
}

#[test]
fn a_run_need_not_wait_for_a_slow_guardian() {
    let machine = Machine::board("nano-2gb");
    let before = settings(&machine);
    let mut killed = hold(&machine, "--freq 307.2MHz");
    let slow = guardian(&machine);
    kill(slow, Signal::SIGSTOP).unwrap();
    killed.kill().unwrap();
    killed.wait().unwrap();
    let next = hold(&machine, "--freq 460.8MHz");
    kill(slow, Signal::SIGCONT).unwrap();
    assert_eq!(gpu_limits(&machine), [460_800_000; 2]);
    assert_eq!(let_go(next).expect(0).json_lines()[0]["clock"]["verdict"], "set");
    assert_eq!(settings(&machine), before);
}

#[test]
fn when_every_process_is_killed_the_next_command_restores() {
    let keeping = format!("{BRIEF_RUN} --freq keep");
    for next in [BRIEF_RUN, &keeping, "exec -- true", "clocks restore", "clocks restore --left-over"] {
        let machine = Machine::board("nano-2gb");
        // Without the power mode's cap to go by, only the journal knows what `max` is.
        fs::remove_file(on_disk(&machine, "/etc/nvpmodel.conf")).unwrap();
        let before = settings(&machine);
        kill_everything(&machine);
        machine.run("clocks").expect(0).says(&["a run that died"]);
        let pinned =
            machine.results(next, 0).first().and_then(|first| first["clock"]["requested_hz"].as_u64());
        assert!(pinned.is_none_or(|hz| hz == 921_600_000), "{next}: {pinned:?}");
        assert_eq!(settings(&machine), before, "{next}");
    }
}

#[test]
fn two_hundred_kills_leave_nothing_pinned_and_no_record_unreadable() {
    let machine = Machine::board("nano-2gb");
    let before = settings(&machine);
    let commands = [format!("{BRIEF_RUN} --freq min,max"), "exec --freq min,max -- true".into()];
    let mut random = fastrand::Rng::with_seed(4);
    let mut cut_while_pinned = 0;
    for round in 0..200 {
        let (start, earlier_writes) = (Instant::now(), writes_size(&machine));
        let mut child = machine
            .jetbench(&commands[round % 2])
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        // Moments are counted in the run's own writes, so that they spread alike on any machine.
        let (mark, pause) = (earlier_writes + random.u64(0..1100), random.f64());
        while writes_size(&machine) < mark && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        std::thread::sleep(start.elapsed().mul_f64(pause.powi(4) / 4.0));
        cut_while_pinned += usize::from(journal(&machine).exists());
        // One time in five, every process dies at once.
        let is_guardian_killed = round % 5 == 0
            && find_guardian(&machine).is_some_and(|guardian| kill(guardian, Signal::SIGKILL).is_ok());
        child.kill().unwrap();
        assert!(matches!(child.wait().unwrap().code(), None | Some(0)), "round {round}");
        if is_guardian_killed {
            machine.run("clocks restore").expect(0);
        }
        wait_for_the_guardian(&machine);
        assert_eq!(settings(&machine), before, "round {round}");
    }
    assert!(cut_while_pinned > 50, "only {cut_while_pinned} kills met a pin");
    assert!(machine.log_lines().iter().any(|line| line["kind"] == "result"));
    assert_eq!(machine.run("runs").expect(0).stderr, "");
    machine.run(BRIEF_RUN).expect(0);
}

fn writes_size(machine: &Machine) -> u64 {
    fs::metadata(on_disk(machine, ".virtual/writes.log")).map_or(0, |log| log.len())
}
