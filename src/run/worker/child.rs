//! One worker process, and the wait for its replies.

use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::unistd::{self, Gid, Uid};

use super::protocol::{Reply, Request};
use crate::process::{send, this_program};
use crate::run::{Account, Stop};

const POLL: Duration = Duration::from_millis(50);
/// A process that is stuck inside the driver may never be reaped, and must not hold the run up.
const TIME_TO_END: Duration = Duration::from_secs(2);

pub struct WorkerProcess {
    child: Child,
    link: BufReader<UnixStream>,
    is_idle: bool,
}

/// Why no reply came.
pub enum Silence {
    Died(String),
    Late,
    Stopped,
}

impl WorkerProcess {
    pub fn start(account: Option<&Account>) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(POLL))?;
        let mut command = this_program();
        // Its own group keeps Ctrl-C for the supervisor to handle. Whatever a driver prints is no data.
        command.arg("worker").stdin(OwnedFd::from(theirs)).stdout(io::stderr()).process_group(0);
        let ids = account.map(|account| {
            let groups: Vec<Gid> = account.groups.iter().copied().map(Gid::from_raw).collect();
            (groups, Gid::from_raw(account.gid), Uid::from_raw(account.uid))
        });
        let set_up = move || {
            if let Some((groups, gid, uid)) = &ids {
                unistd::setgroups(groups)?;
                unistd::setgid(*gid)?;
                unistd::setuid(*uid)?;
            }
            // Last, since a change of user clears it.
            Ok(prctl::set_pdeathsig(Signal::SIGKILL)?)
        };
        // SAFETY: these are bare system calls, which neither allocate nor lock.
        unsafe { command.pre_exec(set_up) };
        Ok(Self {
            child: command.spawn().context("cannot start a worker")?,
            link: BufReader::new(ours),
            is_idle: true,
        })
    }

    /// If the worker has died, the next `receive` says how.
    pub fn ask(&mut self, request: &Request) {
        self.is_idle = false;
        let _ = send(self.link.get_ref(), request);
    }

    pub fn receive(&mut self, patience: Option<Duration>, stop: &Stop) -> Result<Reply, Silence> {
        let (start, mut line) = (Instant::now(), Vec::new());
        while stop.signal().is_none() {
            match self.link.read_until(b'\n', &mut line) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    if patience.is_some_and(|patience| start.elapsed() > patience) {
                        return Err(Silence::Late);
                    }
                }
                _ => {
                    let reply =
                        serde_json::from_slice(&line).map_err(|_| Silence::Died(self.how_it_ended()))?;
                    self.is_idle = matches!(reply, Reply::Opened(_) | Reply::Refused(_) | Reply::Done(_));
                    return Ok(reply);
                }
            }
        }
        Err(Silence::Stopped)
    }

    fn how_it_ended(&mut self) -> String {
        match self.wait_briefly() {
            Some(status) => format!("the worker ended with {status}"),
            None => "the worker's reply made no sense".into(),
        }
    }

    fn wait_briefly(&mut self) -> Option<std::process::ExitStatus> {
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
    /// An idle worker may end by itself, so that a profiler inside it can write its report.
    fn drop(&mut self) {
        let _ = self.link.get_ref().shutdown(std::net::Shutdown::Both);
        if !self.is_idle || self.wait_briefly().is_none() {
            let _ = self.child.kill();
            self.wait_briefly();
        }
    }
}
