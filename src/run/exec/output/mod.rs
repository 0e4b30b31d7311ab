//! Passes the command's stdout and stderr on as they come, and reads its figures from them.
//!
//! Each stream has a thread, so that a reader who is slow to take the output can't hold up a timeout or a signal.

mod babelstream;
mod babelstream_header;
mod llama_bench;
mod reader;
mod scanner;
#[cfg(test)]
mod tests;
mod trtexec;

use std::fs::File;
use std::io::{self, ErrorKind, IsTerminal, PipeReader, PipeWriter, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use nix::libc;
use nix::pty::{Winsize, openpty};
use nix::sys::termios::{SetArg, cfmakeraw, tcgetattr, tcsetattr};

use super::figure::ProgramFigure;
use super::line_buffer::PIPE_BYTES;
use super::listener::ProgramListener;
use crate::plan::ProgramPlan;
use crate::process::link::wait_for_input;
use scanner::Scanner;

/// More than a pipe can hold. A process that outlives the command may write for ever.
const MOST_BYTES_AFTER_EXIT: usize = 1 << 20;
const CHECK_STOP_EVERY: Duration = Duration::from_millis(100);

pub struct ProgramOutput {
    /// Closing it tells the threads that the command has ended.
    running: PipeWriter,
    scanners: Receiver<Scanner>,
}

impl ProgramOutput {
    /// None if the plan reads no output. The command then writes straight to ours.
    pub fn attach(
        command: &mut Command,
        plan: &ProgramPlan,
        listener: &Arc<ProgramListener>,
    ) -> io::Result<Option<Self>> {
        if plan.parse.is_none() && plan.capture.is_empty() {
            return Ok(None);
        }
        let ((ended, running), (done, scanners)) = (io::pipe()?, mpsc::channel());
        let start = |ours: BorrowedFd, scanner| {
            let (source, theirs) = if ours.is_terminal() { terminal_like(ours)? } else { pipe()? };
            let (sink, listener) = (ours.try_clone_to_owned()?.into(), Arc::downgrade(listener));
            let mut stream = OutputStream { source: source.into(), sink, listener };
            let (ended, done) = (ended.try_clone()?, done.clone());
            thread::Builder::new().spawn(move || {
                let (scanner, is_open) = stream.follow(scanner, &ended);
                let _ = done.send(scanner);
                drop(done);
                is_open.then(|| io::copy(&mut stream.source, &mut stream.sink))
            })?;
            io::Result::Ok(theirs)
        };
        let arguments = Vec::from_iter(command.get_args().map(|word| word.to_string_lossy())).join(" ");
        command.stdout(start(io::stdout().as_fd(), Scanner::of_stdout(plan).with_arguments(&arguments))?);
        command.stderr(start(io::stderr().as_fd(), Scanner::of_stderr(plan))?);
        Ok(Some(Self { running, scanners }))
    }

    /// Waits for the rest of the output. Returns what was looked for and not found, if anything.
    pub fn finish(self, mut must_stop: impl FnMut() -> bool) -> Option<String> {
        drop(self.running);
        let mut scanners = Vec::new();
        loop {
            match self.scanners.recv_timeout(CHECK_STOP_EVERY) {
                Ok(scanner) => scanners.push(scanner),
                Err(RecvTimeoutError::Disconnected) => return Scanner::missing(&scanners),
                Err(RecvTimeoutError::Timeout) if must_stop() => {
                    return Some("the run was stopped before all of its output was read".into());
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }
}

struct OutputStream {
    source: File,
    sink: File,
    listener: Weak<ProgramListener>,
}

impl OutputStream {
    /// Goes on until the command has ended and all that it wrote is read. Also tells whether more may come.
    fn follow(&mut self, mut scanner: Scanner, ended: &PipeReader) -> (Scanner, bool) {
        let (mut buffer, mut after_exit, mut has_failed) = (vec![0; PIPE_BYTES], 0, false);
        let is_open = loop {
            let [_, has_ended] = wait_for_input([self.source.as_fd(), ended.as_fd()], None);
            if has_ended && (after_exit > MOST_BYTES_AFTER_EXIT || !self.has_input()) {
                break true;
            }
            // A terminal ends with an error, and a pipe with no bytes.
            let Ok(length @ 1..) = self.source.read(&mut buffer) else { break false };
            after_exit += if has_ended { length } else { 0 };
            self.report(scanner.feed(&buffer[..length]));
            match self.sink.write_all(&buffer[..length]) {
                // Closing our end gives the command the SIGPIPE that it would have had without us.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => break false,
                Err(error) if !std::mem::replace(&mut has_failed, true) => {
                    self.report(vec![ProgramFigure::Ignored(format!(
                        "a failure to pass the output on: {error}"
                    ))]);
                }
                _ => {}
            }
        };
        self.report(scanner.feed(b"\n"));
        (scanner, is_open)
    }

    fn has_input(&self) -> bool {
        wait_for_input([self.source.as_fd()], Some(Duration::ZERO)) == [true]
    }

    fn report(&self, figures: Vec<ProgramFigure>) {
        if let Some(listener) = self.listener.upgrade().filter(|_| !figures.is_empty()) {
            listener.add(figures.into_iter());
        }
    }
}

fn pipe() -> io::Result<(OwnedFd, OwnedFd)> {
    io::pipe().map(|(ours, theirs)| (ours.into(), theirs.into()))
}

/// Programs hold their output back when it goes to a pipe, so in place of a terminal they get another.
fn terminal_like(terminal: BorrowedFd) -> io::Result<(OwnedFd, OwnedFd)> {
    let mut size = Winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
    // SAFETY: this ioctl writes one `winsize`, and is given one.
    unsafe { libc::ioctl(terminal.as_raw_fd(), libc::TIOCGWINSZ, &raw mut size) };
    let pair = openpty(&size, None)?;
    let mut settings = tcgetattr(&pair.slave)?;
    cfmakeraw(&mut settings);
    tcsetattr(&pair.slave, SetArg::TCSANOW, &settings)?;
    // Unlike the originals, the copies are closed in the command.
    Ok((pair.master.try_clone()?, pair.slave.try_clone()?))
}
