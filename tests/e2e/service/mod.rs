//! The service, its socket, `--host` and the SSH gate. A script stands in for `ssh`.

mod access;
mod boot;
mod choice;
mod flags;
mod gate;
mod hosts;
mod kernel;
mod protocol;
mod queue;
mod soak;
pub mod ssh;
mod stopping;
mod trace;
mod units;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command};

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::support::{self, Machine, Ran, signal, wait_until};

const QUICK: &str = "stream.copy --size 1024 --repeat 1";
const QUICK_PLAN: &str = "benchmarks = ['stream.copy']\nsize = 1024\nrepeat = 1\n";
/// On [`stuck_board`] its first launch never returns, and waiting for it costs no CPU.
const STUCK: &str = "stream.copy --size 1024 --hang-after 1h --freq 307.2MHz";
const MAX_FREQ: &str = "/sys/class/devfreq/57000000.gpu/max_freq";

fn quick_settings() -> Value {
    json!({"benchmarks": ["stream.copy"], "size": 1024, "repeat": 1})
}

fn stuck_board() -> Machine {
    Machine::board("nano-2gb --fault hang=always")
}

fn wait_for_pin(machine: &Machine) {
    wait_until("the clock is pinned", || machine.read(MAX_FREQ) == "307200000");
}

fn wait_for_hang(machine: &Machine) {
    let faults = machine.sysroot().join(".virtual/faults.log");
    wait_until("a launch hangs", || fs::read_to_string(&faults).is_ok_and(|log| log.contains("hang")));
}

fn write_file(path: &Path, text: &str, mode: u32) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

pub fn configure(machine: &Machine, name: &str, text: &str) {
    write_file(&machine.sysroot().join("etc/jetbench").join(name), text, 0o644);
}

/// A running `jetbench serve`, whose messages go to the machine's file `journal`.
pub struct Service(Child);

impl Service {
    pub fn start(machine: &Machine) -> Self {
        Self::start_as(machine, machine.jetbench("serve"))
    }

    fn start_as(machine: &Machine, mut command: Command) -> Self {
        let mut service =
            Self(command.stderr(File::create(machine.path("journal")).unwrap()).spawn().unwrap());
        wait_until("the service listens", || {
            assert!(service.0.try_wait().unwrap().is_none(), "{}", journal(machine));
            journal(machine).contains("listening on")
        });
        service
    }

    pub fn stop(mut self) {
        signal(&self.0, Signal::SIGTERM);
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        if self.0.try_wait().unwrap().is_none() {
            signal(&self.0, Signal::SIGTERM);
            self.0.wait().unwrap();
        }
    }
}

fn journal(machine: &Machine) -> String {
    fs::read_to_string(machine.path("journal")).unwrap()
}

/// A client that speaks the protocol by hand.
struct Wire(BufReader<UnixStream>);

impl Wire {
    fn connect(machine: &Machine) -> Self {
        let mut wire = Self(BufReader::new(UnixStream::connect(machine.path("socket")).unwrap()));
        assert_eq!(wire.receive().unwrap()["hello"]["protocol"], 1);
        wire
    }

    fn ask(machine: &Machine, mut request: Value) -> Self {
        request["protocol"] = json!(1);
        let mut wire = Self::connect(machine);
        wire.send(&format!("{request}\n"));
        wire
    }

    /// Keeps the queue waiting until it is dropped: an `exec` whose command never comes.
    fn hold_queue(machine: &Machine) -> Self {
        let mut wire = Self::ask(machine, json!({"request": "submit", "task": "exec"}));
        assert!(wire.receive().unwrap()["accepted"].is_object());
        wire
    }

    /// The service may hang up before it has read everything.
    fn send(&mut self, text: &str) {
        let _ = self.0.get_mut().write_all(text.as_bytes());
    }

    fn receive(&mut self) -> Option<Value> {
        let mut line = String::new();
        (self.0.read_line(&mut line).ok()? > 0).then(|| support::json(&line))
    }

    fn rest(mut self) -> Vec<Value> {
        std::iter::from_fn(|| self.receive()).collect()
    }

    fn exit(self) -> Value {
        self.rest().pop().unwrap()["exit"].take()
    }
}

fn status(machine: &Machine) -> Value {
    Wire::ask(machine, json!({"request": "status"})).receive().unwrap()["status"].take()
}

fn queue_length(machine: &Machine) -> usize {
    status(machine)["queue"].as_array().unwrap().len()
}

fn detach(machine: &Machine, command: &str) -> String {
    machine.run(&format!("{command} --detach")).expect(0).stdout.trim().into()
}

fn lines_of_kind(machine: &Machine, kind: &str) -> Vec<Value> {
    machine.log_lines().into_iter().filter(|line| line["kind"] == kind).collect()
}

fn ended(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

/// The processes that this one has started.
fn children(pid: u32) -> Vec<u32> {
    let pids =
        fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
    pids.filter(|&child| process_field(child, "PPid") == Some(pid.to_string())).collect()
}

fn process_field(pid: u32, name: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(name)?.strip_prefix(':')?.trim().into()))
}

fn kill(pid: u32, signal: Signal) {
    nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid as i32), signal).unwrap();
}
