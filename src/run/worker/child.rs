//! One worker process, and the wait for its replies.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::awake::AwakeTimer;
use super::protocol::{WorkerCommand, WorkerReply};
use crate::gpu::Nvrtc;
use crate::process::link::Link;
use crate::process::this_program;
use crate::run::StopFlag;
use crate::run::account::{self, Account};

const CHECK_STOP_EVERY: Duration = Duration::from_millis(50);
/// A process that is stuck inside the driver may never be reaped, and must not hold the run up.
const TIME_TO_END: Duration = Duration::from_secs(2);

pub struct WorkerProcess {
    child: Child,
    link: Link,
    is_idle: bool,
}

/// Why no reply came.
pub enum NoReply {
    Died(String),
    TimedOut,
    Stopped,
}

impl WorkerProcess {
    pub fn start(account: Option<&Account>, compiles: bool) -> Result<Self> {
        let mut command = this_program();
        // In its own process group it gets no Ctrl-C, which is the supervisor's to handle. What a driver
        // prints goes to stderr, because our stdout holds data.
        command.arg("worker").stdin(Stdio::null()).stdout(io::stderr()).process_group(0);
        command.envs(compiles.then(Nvrtc::library_path).flatten().map(|path| ("LD_LIBRARY_PATH", path)));
        account::confine(&mut command, account);
        let (child, link) = Link::spawn(&mut command).context("cannot start a worker")?;
        Ok(Self { child, link, is_idle: true })
    }

    /// If the worker has died, the next `receive` says how.
    pub fn send(&mut self, command: &WorkerCommand) {
        self.is_idle = false;
        let _ = self.link.send(command);
    }

    pub fn receive(&mut self, timeout: Option<Duration>, stop: &StopFlag) -> Result<WorkerReply, NoReply> {
        use WorkerReply::{Done, Listed, Opened, Refused};
        // A run that was suspended with its worker must not take that for a hang.
        let mut waited = AwakeTimer::start();
        while stop.signal().is_none() {
            if self.link.has_message(CHECK_STOP_EVERY) {
                let reply = self.link.receive().ok_or_else(|| NoReply::Died(self.how_it_ended()))?;
                self.is_idle = matches!(reply, Listed(_) | Opened(_) | Refused(_) | Done(_));
                return Ok(reply);
            } else if timeout.is_some_and(|timeout| waited.tick() > timeout) {
                return Err(NoReply::TimedOut);
            }
        }
        Err(NoReply::Stopped)
    }

    fn how_it_ended(&mut self) -> String {
        match self.wait_briefly() {
            Some(status) => format!("the worker ended with {status}"),
            None => "the worker's reply made no sense".into(),
        }
    }

    fn wait_briefly(&mut self) -> Option<ExitStatus> {
        let start = Instant::now();
        while start.elapsed() < TIME_TO_END {
            if let Some(status) = self.child.try_wait().ok()? {
                return Some(status);
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        None
    }
}

impl Drop for WorkerProcess {
    /// An idle worker gets time to end by itself, so that a profiler inside it can write its report.
    fn drop(&mut self) {
        self.link.sender().hang_up();
        if !self.is_idle || self.wait_briefly().is_none() {
            let _ = self.child.kill();
            self.wait_briefly();
        }
    }
}
