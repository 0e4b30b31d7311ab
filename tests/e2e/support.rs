//! A machine to run the binary on, and what a command printed there.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use nix::sys::signal::{SigHandler, Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use tempfile::TempDir;

pub const JETBENCH: &str = env!("CARGO_BIN_EXE_jetbench");
pub const BOARDS: [&str; 8] =
    ["nano", "nano-2gb", "tx2", "xavier-nx", "agx-xavier", "orin-nano", "agx-orin", "thor"];
/// Flags that make any benchmark's work small. It is quickest on `nano-2gb`, with no power monitor to wait for.
pub const SMALL: &str = "--time 10ms --size 64KiB --rows 100 --cols 70 --repeat 1";

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The script, with its stand-ins built once: asking make again would double the cost of a short command.
fn virtual_board() -> Command {
    static BUILT: OnceLock<Output> = OnceLock::new();
    let script = || Command::new(repository("tests/virtual-board"));
    Ran::from(BUILT.get_or_init(|| script().arg("--build").output().unwrap()).clone()).expect(0);
    let mut command = script();
    command.env("VIRTUAL_BOARD_PREBUILT", "1");
    command
}

/// A sysroot, state folder, socket and home of its own, kept from one command to the next.
pub struct Machine {
    dir: TempDir,
    /// The arguments of `tests/virtual-board`; none for a machine that is no Jetson.
    board: Vec<String>,
}

impl Machine {
    /// A virtual board, given as `tests/virtual-board` takes it: `"nano --fault throttle"`.
    pub fn board(spec: &str) -> Self {
        let machine =
            Self { dir: TempDir::new().unwrap(), board: spec.split_whitespace().map(String::from).collect() };
        finish(&mut machine.command("true")).expect(0);
        machine
    }

    /// No Jetson, and no GPU in sight.
    pub fn plain() -> Self {
        let machine = Self { dir: TempDir::new().unwrap(), board: Vec::new() };
        fs::create_dir(machine.sysroot()).unwrap();
        machine
    }

    /// A place for the test's own files.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    pub fn sysroot(&self) -> PathBuf {
        self.path("root")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.path("state")
    }

    /// Any program, on this machine. The child's pid is the program's own.
    pub fn command(&self, program: &str) -> Command {
        let mut command = if self.board.is_empty() {
            let mut command = Command::new(program);
            command.env("JETBENCH_SYSROOT", self.sysroot()).env("CUDA_VISIBLE_DEVICES", "");
            command
        } else {
            let mut command = virtual_board();
            command.args(&self.board).arg("--root").arg(self.sysroot()).args(["--", program]);
            command
        };
        command
            .env("JETBENCH_STATE_DIR", self.state_dir())
            .env("JETBENCH_SOCKET", self.path("socket"))
            .env("HOME", self.dir.path())
            // bash warns on stderr of a locale that isn't installed.
            .env("LC_ALL", "C")
            // OpenCL's drivers on this PC are not the machine's.
            .env("OCL_ICD_VENDORS", self.path("opencl-vendors"))
            .env_remove("XDG_STATE_HOME")
            .env_remove("SUDO_UID")
            .current_dir(self.dir.path())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // jetbench leaves an ignored signal ignored, and `nohup cargo test &` ignores these.
        let hear_signals = || {
            [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT].into_iter().try_for_each(|signal| {
                // SAFETY: no handler is installed.
                Ok(unsafe { nix::sys::signal::signal(signal, SigHandler::SigDfl) }.map(drop)?)
            })
        };
        // SAFETY: `signal` is async-signal-safe.
        unsafe { command.pre_exec(hear_signals) };
        command
    }

    /// `jetbench`, with arguments split as a shell would.
    pub fn jetbench(&self, args: &str) -> Command {
        let mut command = self.command(JETBENCH);
        command.args(shlex::split(args).unwrap());
        command
    }

    pub fn run(&self, args: &str) -> Ran {
        finish(&mut self.jetbench(args))
    }

    /// The results of a command that must end with `code`.
    pub fn results(&self, args: &str, code: i32) -> Vec<Value> {
        self.run(&format!("--format json {args}")).expect(code).json_lines()
    }

    /// A file of the board, as a program on it would read it.
    pub fn read(&self, path: &str) -> String {
        let ran = finish(self.command("cat").arg(self.sysroot().join(path.trim_start_matches('/'))));
        ran.expect(0).stdout.trim_end().into()
    }

    /// The lines of one of the board's own logs, such as `writes.log`.
    pub fn board_log(&self, name: &str) -> Vec<String> {
        let log = fs::read_to_string(self.sysroot().join(".virtual").join(name)).unwrap_or_default();
        log.lines().map(String::from).collect()
    }

    /// Every whole line of every log in the state folder.
    pub fn log_lines(&self) -> Vec<Value> {
        let logs = fs::read_dir(self.state_dir().join("runs")).into_iter().flatten();
        let mut lines: Vec<Value> = Vec::new();
        for log in logs {
            let text = fs::read_to_string(log.unwrap().path()).unwrap();
            lines.extend(text.split_inclusive('\n').filter(|line| line.ends_with('\n')).map(json));
        }
        lines.sort_by_key(|line| (line["run_seq"].as_u64(), line["seq"].as_u64()));
        lines
    }

    /// Leaves the only log as a power cut would, after so many results.
    pub fn cut_log(&self, results: usize) {
        let log = fs::read_dir(self.state_dir().join("runs")).unwrap().next().unwrap().unwrap().path();
        let kept: String =
            fs::read_to_string(&log).unwrap().split_inclusive('\n').take(1 + results).collect();
        fs::write(log, kept).unwrap();
    }
}

/// A command that has ended.
#[derive(Debug)]
pub struct Ran {
    /// None if a signal killed it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }
}

impl Ran {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stderr has each of these in it.
    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        for part in parts {
            assert!(self.stderr.contains(part), "no {part:?} in:\n{}", self.stderr);
        }
        self
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(json).collect()
    }
}

pub fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_else(|error| panic!("{error} in {text:?}"))
}

pub fn finish(command: &mut Command) -> Ran {
    command.output().unwrap().into()
}

pub fn signal(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

/// Waits for a condition, for as long as a loaded machine may need.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(300);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Asserts that a record's notes have each of these in them.
#[track_caller]
pub fn assert_noted(record: &Value, parts: &[&str]) {
    let notes = record["notes"].to_string();
    assert!(parts.iter().all(|part| notes.contains(part)), "{parts:?} are not all in {notes}");
}

#[track_caller]
pub fn assert_near(actual: &Value, expected: f64, tolerance: f64) {
    let close = actual.as_f64().is_some_and(|actual| (actual / expected - 1.0).abs() <= tolerance);
    assert!(close, "{actual} is not within {tolerance} of {expected}");
}
