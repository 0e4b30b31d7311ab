//! The user's end of one connection: starts `ssh`, and passes input, output and Ctrl-C along.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, OnceLock};
use std::thread;

use anyhow::{Context, Result, anyhow, ensure};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::wire::{self, FrameSender, tag};
use crate::process::lines;
use crate::process::signals::{self, InChild};
use crate::protocol::{ExitMessage, Hello};

const MAX_GREETING_BYTES: usize = 1 << 20;
const SSH_FAILED: i32 = 255;
const COMMAND_NOT_FOUND: i32 = 127;

/// What the board's command reads as its stdin.
pub type Input = Box<dyn Read + Send>;

/// Stops ssh when dropped. The board then sees a dropped connection.
pub struct Ssh {
    host: String,
    child: Child,
    may_prompt: bool,
    pub control: Arc<Control>,
}

/// Stops an exchange from another thread.
pub struct Control {
    ssh: Pid,
    /// Settled by whichever comes first: the board's greeting, or an interrupt.
    has_begun: OnceLock<bool>,
    to_board: OnceLock<FrameSender>,
}

impl Control {
    pub fn has_begun(&self) -> bool {
        self.has_begun.get() == Some(&true)
    }

    /// Passes Ctrl-C on. False if the request has not been sent, which it now never will be.
    pub fn interrupt(self: &Arc<Self>) -> bool {
        let (has_begun, control) = (*self.has_begun.get_or_init(|| false), Arc::clone(self));
        if has_begun {
            // A board that has stopped reading would block the caller.
            thread::spawn(move || control.to_board.wait().send(tag::INTERRUPT, &[]));
        }
        has_begun
    }

    pub fn hang_up(&self) {
        let _ = kill(self.ssh, Signal::SIGTERM);
    }
}

impl Drop for Ssh {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.control.hang_up();
        }
    }
}

impl Ssh {
    /// Unless it `may_prompt`, ssh leaves the terminal alone, and [`Ssh::messages`] has what it says.
    pub fn start(host: &str, outlives_ctrl_c: bool, may_prompt: bool) -> Result<Self> {
        let mut ssh = Command::new("ssh");
        // Without keep-alives, ssh would wait for hours for a board that has lost its power.
        ssh.args(["-T", "-o", "ServerAliveInterval=15"]);
        if !may_prompt {
            ssh.args(["-o", "BatchMode=yes"]).stderr(Stdio::piped());
        }
        // The terminal sends Ctrl-C to ssh too, which has to live to pass it on. It can't leave our
        // process group instead, because it may need the terminal for a password.
        if outlives_ctrl_c {
            signals::set_in_child(&mut ssh, [Signal::SIGINT], InChild::Ignored);
        }
        ssh.args(["--", host, "jetbench relay"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let child = ssh.spawn().context("--host needs `ssh` on PATH")?;
        let ssh = Pid::from_raw(child.id() as i32);
        let control = Arc::new(Control { ssh, has_begun: OnceLock::new(), to_board: OnceLock::new() });
        Ok(Self { host: host.into(), child, may_prompt, control })
    }

    pub fn messages(&mut self) -> Option<ChildStderr> {
        self.child.stderr.take()
    }

    /// Sends the opening line and the input, and hands each frame of the answer to `receive`.
    pub fn exchange(
        mut self,
        opening: &str,
        input: Input,
        mut receive: impl FnMut(u8, Vec<u8>) -> Result<()>,
    ) -> Result<ExitMessage> {
        let pipes = self.child.stdin.take().zip(self.child.stdout.take());
        let (mut to_board, from_board) = pipes.context("ssh has no pipes")?;
        let mut from_board = BufReader::new(from_board);
        let Some(hello) = read_greeting(&mut from_board, &mut receive) else {
            return Err(self.why_no_greeting());
        };
        let host = &self.host;
        hello.check(host, "this machine's")?;
        ensure!(*self.control.has_begun.get_or_init(|| true), "nothing was started on {host}");
        // A connection that has dropped shows below, as the end of the board's output.
        let _ = to_board.write_all(opening.as_bytes());
        let sender = self.control.to_board.get_or_init(|| FrameSender::new(to_board)).clone();
        let (more, room) = mpsc::channel();
        thread::spawn(move || send_input(input, &sender, &room));

        let exit = loop {
            match wire::receive(&mut from_board) {
                None => break None,
                Some((tag::EXIT, payload)) => break serde_json::from_slice(&payload).ok(),
                Some((tag::MORE, _)) => drop(more.send(())),
                Some((tag, payload)) => receive(tag, payload)?,
            }
        };
        let exit = exit.with_context(|| {
            let hint = format!("; if a run had begun, `jetbench --host {host} watch` picks it up again");
            format!("lost the connection to {host}{hint}")
        })?;
        self.child.wait()?;
        Ok(exit)
    }

    fn why_no_greeting(&mut self) -> anyhow::Error {
        let host = &self.host;
        match self.child.wait().map(|status| status.code()) {
            Err(error) => error.into(),
            Ok(Some(SSH_FAILED) | None) if self.may_prompt => {
                anyhow!("ssh could not reach or log in to {host}")
            }
            Ok(Some(SSH_FAILED) | None) => anyhow!(
                "ssh could not reach or log in to {host}; \
                 with several hosts it can't ask for a password or about a new host key"
            ),
            Ok(Some(COMMAND_NOT_FOUND)) => anyhow!("{host} has no jetbench on its PATH: install it there"),
            Ok(Some(code)) => anyhow!("jetbench did not start on {host} (exit code {code})"),
        }
    }
}

/// What a login script prints counts as stderr, so that stdout holds data alone.
fn read_greeting(
    from_board: &mut impl BufRead,
    receive: &mut impl FnMut(u8, Vec<u8>) -> Result<()>,
) -> Option<Hello> {
    loop {
        let line = lines::read(from_board, MAX_GREETING_BYTES).ok()??;
        match line.split_once(wire::GREETING) {
            Some((_, hello)) => return serde_json::from_str(hello).ok(),
            None => receive(tag::STDERR, line.into()).ok()?,
        }
    }
}

fn send_input(mut input: Input, sender: &FrameSender, room: &Receiver<()>) {
    let mut room = std::iter::repeat_n((), wire::STDIN_WINDOW).chain(room);
    while let Some(chunk) = room.next().and_then(|()| wire::read_chunk(&mut input)) {
        if sender.send(tag::STDIN, &chunk).is_err() {
            return;
        }
    }
    let _ = sender.send(tag::STDIN, &[]);
}
