//! The user's end of `--host`: starts `ssh`, and passes input, output and Ctrl-C along.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, OnceLock};
use std::thread;

use anyhow::{Context, Result, anyhow};
use nix::sys::signal::{SigHandler, SigSet, Signal, kill, signal};
use nix::unistd::Pid;
use signal_hook::consts::SIGINT;
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::copies::Copies;
use super::wire::{self, Errand, Sender, tag};
use crate::error::Exit;
use crate::service::protocol::{self, Hello, Opening, Outcome};

const SSH_FAILED: i32 = 255;
const COMMAND_NOT_FOUND: i32 = 127;

/// Stops ssh when we stop listening, which the board takes for a dropped connection.
struct Ssh(Child);

impl Drop for Ssh {
    fn drop(&mut self) {
        if matches!(self.0.try_wait(), Ok(None)) {
            let _ = kill(Pid::from_raw(self.0.id() as i32), Signal::SIGTERM);
        }
    }
}

pub fn carry_out(
    host: &str,
    errand: Errand,
    input: Box<dyn Read + Send>,
    copies: &mut Copies,
) -> Result<Exit> {
    // A fetch leaves nothing to cancel on the board, so Ctrl-C keeps its usual meaning, then and afterwards.
    let interrupts = matches!(errand, Errand::Command { .. }).then(|| Signals::new([SIGINT])).transpose()?;
    let opening = protocol::encode(&Opening { hello: Hello::ours(), request: errand })?;
    let mut ssh = start_ssh(host, interrupts.is_some()).context("--host needs `ssh` on PATH")?;
    let (mut to_board, from_board) =
        ssh.0.stdin.take().zip(ssh.0.stdout.take()).context("ssh has no pipes")?;
    let mut from_board = BufReader::new(from_board);
    let (connected, pid) = (Arc::new(OnceLock::new()), Pid::from_raw(ssh.0.id() as i32));
    let stop_listening = interrupts.as_ref().map(Signals::handle);
    if let Some(interrupts) = interrupts {
        let connected = Arc::clone(&connected);
        thread::spawn(move || pass_on_interrupts(interrupts, &connected, pid));
    }

    let Some(hello) = read_greeting(&mut from_board) else {
        return Err(match ssh.0.wait()?.code() {
            Some(SSH_FAILED) | None => anyhow!("ssh could not reach or log in to {host}"),
            Some(COMMAND_NOT_FOUND) => anyhow!("{host} has no jetbench on its PATH: install it there"),
            Some(code) => anyhow!("jetbench did not start on {host} (exit code {code})"),
        });
    };
    hello.check(host, "this machine's")?;
    // A connection that has dropped shows below, as the end of the board's output.
    let _ = to_board.write_all(opening.as_bytes());
    let sender = connected.get_or_init(|| Sender::new(to_board)).clone();
    let (more, room) = mpsc::channel();
    thread::spawn(move || send_input(input, &sender, &room));

    let outcome = receive_output(&mut from_board, &more, copies)?.with_context(|| {
        let hint = format!("; if a run had begun, `jetbench --host {host} watch` picks it up again");
        format!("lost the connection to {host}{hint}")
    })?;
    ssh.0.wait()?;
    if let Some(handle) = stop_listening {
        handle.close();
    }
    outcome.into_result()
}

fn start_ssh(host: &str, outlives_ctrl_c: bool) -> io::Result<Ssh> {
    let mut ssh = Command::new("ssh");
    // Without keep-alives, ssh would wait for hours for a board that has lost its power.
    ssh.args(["-T", "-o", "ServerAliveInterval=15", "--", host, "jetbench relay"]);
    // The terminal sends Ctrl-C to ssh too, which has to live to pass it on. It can't leave our
    // process group instead, because it may need the terminal for a password.
    let deafen = || {
        // SAFETY: no handler of ours is installed.
        unsafe { signal(Signal::SIGINT, SigHandler::SigIgn) }?;
        // An ssh that shares a `ControlMaster`'s connection catches the signal even if it is ignored.
        Ok(SigSet::from(Signal::SIGINT).thread_block()?)
    };
    if outlives_ctrl_c {
        // SAFETY: both calls are async-signal-safe.
        unsafe { ssh.pre_exec(deafen) };
    }
    ssh.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map(Ssh)
}

/// The first Ctrl-C goes to the board and waits for it. The second, or one before the login, doesn't wait.
fn pass_on_interrupts(mut interrupts: Signals, connected: &OnceLock<Sender>, ssh: Pid) {
    for (earlier, number) in interrupts.forever().enumerate() {
        let passed_on =
            earlier == 0 && connected.get().is_some_and(|it| it.send(tag::INTERRUPT, &[]).is_ok());
        if !passed_on {
            let _ = kill(ssh, Signal::SIGTERM);
            let _ = emulate_default_handler(number);
        }
    }
}

/// What a login script prints goes to stderr, so that stdout holds data alone.
fn read_greeting(from_board: &mut impl BufRead) -> Option<Hello> {
    loop {
        let line = protocol::read_line(from_board, protocol::MAX_REQUEST_BYTES).ok()??;
        match line.split_once(wire::GREETING) {
            Some((_, hello)) => return serde_json::from_str(hello).ok(),
            None => drop(io::stderr().write_all(line.as_bytes())),
        }
    }
}

fn send_input(mut input: Box<dyn Read + Send>, sender: &Sender, room: &Receiver<()>) {
    let mut room = std::iter::repeat_n((), wire::STDIN_WINDOW).chain(room);
    while let Some(chunk) = room.next().and_then(|()| wire::read_chunk(&mut input)) {
        if sender.send(tag::STDIN, &chunk).is_err() {
            return;
        }
    }
    let _ = sender.send(tag::STDIN, &[]);
}

/// `None` if the connection dropped before the command ended.
fn receive_output(
    from_board: &mut impl Read,
    more: &mpsc::Sender<()>,
    copies: &mut Copies,
) -> Result<Option<Outcome>> {
    while let Some((tag, payload)) = wire::receive(from_board) {
        match tag {
            tag::STDOUT => io::stdout().write_all(&payload).and_then(|()| io::stdout().flush())?,
            tag::STDERR => drop(io::stderr().write_all(&payload)),
            tag::MORE => drop(more.send(())),
            tag::RUN => copies.expect(&payload),
            tag::LINE => copies.add(&payload),
            tag::EXIT => return Ok(serde_json::from_slice(&payload).ok()),
            _ => {}
        }
    }
    Ok(None)
}
