//! The process that starts, times and ends the command.
//!
//! The command stays in jetbench's process group, so the terminal, pipes and job control treat it as if
//! it ran alone. The keeper adopts its orphans, and outlives a killed jetbench for long enough to end them.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::os::fd::{AsFd, FromRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use nix::errno::Errno;
use nix::libc;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::prctl;
use nix::sys::signal::{SigHandler, SigSet, SigmaskHow, Signal, signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;

use super::marks::{EventsPipe, Marks};
use super::messages::{Cue, Ending, Finish, Report};
use super::person::Person;
use super::tree::{Warning, end_descendants};
use crate::process::send;
use crate::run::stop::is_ignored;

struct Keeper<'a> {
    link: BufReader<UnixStream>,
    signals: SignalFd,
    /// What the command gets: the mask that this process was started with.
    original_mask: SigSet,
    command: &'a [OsString],
    timeout: Option<Duration>,
}

/// Runs the command once for each cue that comes over `link`, until that closes.
pub fn keep(link: RawFd, command: &[OsString], timeout: Option<Duration>) -> Result<()> {
    // SAFETY: this sets a flag, so that the command won't inherit the link, and fails unless it is open.
    Errno::result(unsafe { libc::fcntl(link, libc::F_SETFD, libc::FD_CLOEXEC) })
        .context("--keeper is internal")?;
    // SAFETY: the descriptor is open, and was left to this process for this use alone.
    let link = unsafe { UnixStream::from_raw_fd(link) };
    // An emulator may refuse. Then only processes that have lost their parent can escape.
    let _ = prctl::set_child_subreaper(true);
    let (signals, original_mask) = catch_signals().context("cannot watch for signals")?;
    let mut keeper = Keeper { link: BufReader::new(link), signals, original_mask, command, timeout };
    while keeper.next_cue() == Some(Cue::Run) {
        let finish = keeper.run_once().unwrap_or_else(|error| {
            Finish::without_a_run(Ending::NotStarted { message: format!("{error:#}") })
        });
        keeper.report(&Report::Finished(finish));
    }
    Ok(())
}

impl Keeper<'_> {
    /// None once jetbench is gone.
    fn next_cue(&mut self) -> Option<Cue> {
        let mut line = String::new();
        self.link.read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }

    /// A link that is broken shows at the next read.
    fn report(&self, report: &Report) {
        let _ = send(self.link.get_ref(), report);
    }

    fn run_once(&mut self) -> Result<Finish> {
        if let Some(signal) = self.pending_signal() {
            return Ok(Finish::without_a_run(Ending::Stopped { signal: signal as i32 }));
        }
        let person = Person::behind_sudo()?;
        let mut events = EventsPipe::create(person.as_ref().map(|person| person.uid.as_raw()))?;
        let mut command = self.prepare(person.as_ref())?;
        command.env("JETBENCH_EVENTS", events.path());

        self.report(&Report::Started);
        let started = Instant::now();
        let child = command.spawn().map_err(|error| not_started(&command, &error))?;
        let (pid, deadline) =
            (Pid::from_raw(child.id() as i32), self.timeout.map(|timeout| started + timeout));
        let mut marks = Marks::new(started);
        loop {
            let cued = self.wait(&events, deadline);
            let now = Instant::now();
            let ending = self.ending(pid, cued, deadline.is_some_and(|deadline| now >= deadline));
            marks.feed(events.take(), now).iter().for_each(|report| self.report(report));
            if let Some(ending) = ending {
                return Ok(marks.finish(ending, now));
            }
        }
    }

    fn prepare(&self, person: Option<&Person>) -> Result<Command> {
        let (program, arguments) = self.command.split_first().context("there is no command")?;
        let mut command = Command::new(program);
        command.args(arguments);
        if let Some(person) = person {
            person.take_over(&mut command);
        }
        let mask = self.original_mask;
        // The death signal is for a keeper that is killed too. It comes last, since a change of user clears it.
        let set_up =
            move || Ok(mask.thread_set_mask().and_then(|()| prctl::set_pdeathsig(Signal::SIGKILL))?);
        // SAFETY: both calls are async-signal-safe, and nothing is allocated.
        unsafe { command.pre_exec(set_up) };
        Ok(command)
    }

    /// Sleeps until something happens. True if that includes a cue, or the end of the link.
    fn wait(&self, events: &EventsPipe, deadline: Option<Instant>) -> bool {
        if !self.link.buffer().is_empty() {
            return true;
        }
        let timeout = deadline.map_or(PollTimeout::NONE, |deadline| {
            let left = deadline.saturating_duration_since(Instant::now()) + Duration::from_millis(1);
            PollTimeout::try_from(left).unwrap_or(PollTimeout::MAX)
        });
        let sources = [self.link.get_ref().as_fd(), self.signals.as_fd(), events.as_fd()];
        let mut sources = sources.map(|source| PollFd::new(source, PollFlags::POLLIN));
        poll(&mut sources, timeout).is_ok() && sources[0].any() == Some(true)
    }

    /// How the run has ended, if it has. Unless the command ended by itself, nothing of it is left.
    fn ending(&mut self, pid: Pid, cued: bool, late: bool) -> Option<Ending> {
        let signalled = self.pending_signal();
        let exited = reap(pid);
        let stopped = |signal| Ending::Stopped { signal: signal as i32 };
        // Ctrl-C may have reached the command, and ended it, between those two looks.
        let (warning, ending) =
            if let Some(signal) = signalled.or_else(|| exited.as_ref().and_then(|_| self.pending_signal())) {
                (Warning::SignalOutsiders(signal), stopped(signal))
            } else if exited.is_some() {
                return exited;
            } else if cued {
                match self.next_cue() {
                    Some(Cue::Stop { signal }) => {
                        let signal = Signal::try_from(signal).unwrap_or(Signal::SIGTERM);
                        (Warning::Signal(signal), stopped(signal))
                    }
                    Some(Cue::Run) | None => (Warning::None, stopped(Signal::SIGKILL)),
                }
            } else if late {
                (Warning::Signal(Signal::SIGTERM), Ending::TimedOut)
            } else {
                return None;
            };
        end_descendants(warning);
        reap(pid);
        Some(ending)
    }

    /// A signal that asks us to stop, if one has come.
    fn pending_signal(&self) -> Option<Signal> {
        let pending = std::iter::from_fn(|| self.signals.read_signal().ok().flatten());
        pending
            .filter_map(|info| Signal::try_from(info.ssi_signo as i32).ok())
            .find(|&signal| signal != Signal::SIGCHLD)
    }
}

/// The runner has found the program already, so what is missing is the interpreter or loader that it names.
fn not_started(command: &Command, error: &io::Error) -> anyhow::Error {
    let hint = match error.kind() {
        ErrorKind::NotFound => "; if it is a script, its #! line names no program, or ends in CRLF",
        _ => "",
    };
    anyhow!("cannot run {}: {error}{hint}", command.get_program().display())
}

/// Collects every child that has ended, adopted ones too, and tells how `command` ended if it is among them.
fn reap(command: Pid) -> Option<Ending> {
    let mut ending = None;
    loop {
        let mut status = 0;
        // nix's wrapper loses the status of a child that a real-time signal has killed.
        // SAFETY: `status` is a valid place for the result.
        match unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG) } {
            ..=0 => return ending,
            pid if pid != command.as_raw() => {}
            _ if libc::WIFEXITED(status) => {
                ending = Some(Ending::Exited { code: libc::WEXITSTATUS(status) as u8 })
            }
            _ => ending = Some(Ending::Killed { signal: libc::WTERMSIG(status) }),
        }
    }
}

/// The signals that end a run. One that this process was told to ignore, as by nohup, stays ignored.
pub fn stop_signals() -> SigSet {
    let signals = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGQUIT];
    signals.into_iter().filter(|&signal| !is_ignored(signal)).collect()
}

/// Turns signals into something to poll. Also returns the mask from before.
fn catch_signals() -> Result<(SignalFd, SigSet), Errno> {
    // SAFETY: the default disposition is no handler. If SIGCHLD were ignored, exit codes would be lost.
    unsafe { signal(Signal::SIGCHLD, SigHandler::SigDfl) }?;
    let caught = stop_signals() | Signal::SIGCHLD;
    let original_mask = caught.thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
    Ok((SignalFd::with_flags(&caught, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?, original_mask))
}
