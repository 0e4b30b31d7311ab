//! `exec`: the user's own program under a pin.

mod beside;
mod command;
mod endings;
mod figures;
mod kernels;
mod own_figures;
mod readers;
mod service;
mod stdin;
mod sweeps;
mod tune;
mod verdicts;

use std::fs;
use std::process::{Child, Command};

use crate::support::{Machine, Ran, wait_until};

const NANO_GPU: &str = "/sys/class/devfreq/57000000.gpu";
const UNPINNED: [&str; 2] = ["76800000", "921600000"];
const PINNED_RUN: &str = "--format json exec --freq 307.2MHz -- sh script";

/// Leaves three processes running: itself, a child, and an orphan in a session of its own.
const FAMILY: &str = r#"
    sleep 600 & echo $! > pids.new
    (setsid sleep 600 & echo $! >> pids.new)
    echo $$ >> pids.new; mv pids.new pids
    wait
"#;

fn with_script(machine: Machine, script: &str) -> Machine {
    fs::write(machine.path("script"), script).unwrap();
    machine
}

/// Starts a command whose script is [`FAMILY`], and waits until all of it runs.
fn start_family(machine: &Machine, command: &mut Command) -> Child {
    let child = command.spawn().unwrap();
    wait_until("the command runs", || machine.path("pids").exists());
    child
}

fn survivors(machine: &Machine) -> Vec<String> {
    let runs =
        |pid: &&str| fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
    fs::read_to_string(machine.path("pids")).unwrap().lines().filter(runs).map(String::from).collect()
}

fn ended(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

fn nano_limits(machine: &Machine) -> [String; 2] {
    ["min_freq", "max_freq"].map(|file| machine.read(&format!("{NANO_GPU}/{file}")))
}
