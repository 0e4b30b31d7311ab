//! `jetbench relay`: the board's end of `--host`. It runs one command, or sends some logs.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Stdin, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::{Context, Result};
use nix::pty::{Winsize, openpty};
use nix::sys::signal::{SigHandler, SigSet, Signal, killpg, signal};
use nix::unistd::{Pid, dup2_stderr};

use super::mirror;
use super::wire::{self, Errand, Sender, Terminal, tag};
use super::words::Words;
use crate::cli::Global;
use crate::error::{Exit, bad_input};
use crate::process::this_program;
use crate::record::RunId;
use crate::record::read::Reader;
use crate::record::store::Store;
use crate::service::protocol::{self, Hello, Opening, Outcome};

/// These carry on when the connection drops. The others have no one left to work for.
const OUTLIVE_THE_CONNECTION: [&str; 4] = ["run", "soak", "check", "compat"];
/// Linux gives a program 2 MiB of arguments, and JSON spells a byte in up to four.
const MAX_ERRAND_BYTES: usize = 8 << 20;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn execute(global: &Global, _args: Args) -> Result<Exit> {
    serve(global, |_| Ok(()))
}

/// Carries out the errand on stdin, if `permit` has nothing against its command.
pub fn serve(global: &Global, permit: impl Fn(&Words) -> Result<()>) -> Result<Exit> {
    write!(io::stdout(), "{}{}", wire::GREETING, protocol::encode(&Hello::ours())?)?;
    let (mut input, sender) = (BufReader::new(io::stdin()), Sender::new(io::stdout()));
    let result = read_errand(&mut input).and_then(|errand| match errand {
        Errand::Fetch { runs } => send_logs(global, &runs, &sender),
        Errand::Command { words, terminal } => {
            let words = Words::parse(words)?;
            permit(&words)?;
            run(global, &words, terminal, input, &sender)
        }
    });
    sender.send(tag::EXIT, &serde_json::to_vec(&Outcome::from(result))?)?;
    Ok(Exit::OK)
}

/// This program, with these words, in the places that `global` names.
pub fn command(global: &Global, words: &Words) -> Command {
    let mut command = this_program();
    command.args(words.to_args()).env("JETBENCH_SYSROOT", &global.sysroot);
    command.envs(global.state_dir.iter().map(|path| ("JETBENCH_STATE_DIR", path)));
    command.envs(global.socket.iter().map(|path| ("JETBENCH_SOCKET", path)));
    command
}

fn read_errand(input: &mut impl BufRead) -> Result<Errand> {
    let text = protocol::read_line(input, MAX_ERRAND_BYTES)?.unwrap_or_default();
    let malformed = |error| bad_input!("`relay` takes its errand from `jetbench --host`: {error}");
    serde_json::from_str::<Hello>(&text).map_err(malformed)?.check("the client", "the board's")?;
    Ok(serde_json::from_str::<Opening<Errand>>(&text).map_err(malformed)?.request)
}

fn send_logs(global: &Global, runs: &[RunId], sender: &Sender) -> Result<Exit> {
    let store = Store::new(global.state_dir.as_deref());
    for run in runs {
        let stored = store.find_logged(run.as_str()).context("on the board")?;
        sender.send(tag::RUN, stored.id.as_str().as_bytes())?;
        let mut lines = Reader::open(&stored.path)?;
        for entry in lines.by_ref() {
            sender.send(tag::LINE, entry?.raw.as_bytes())?;
        }
        for damage in lines.damage() {
            sender.send(tag::STDERR, format!("on the board: {damage}\n").as_bytes())?;
        }
    }
    Ok(Exit::OK)
}

fn run(
    global: &Global,
    words: &Words,
    terminal: Option<Terminal>,
    input: BufReader<Stdin>,
    sender: &Sender,
) -> Result<Exit> {
    let (log_lines, log_pipe) = io::pipe()?;
    let mut command = command(global, words);
    // By name, so that it isn't inherited by whatever the command starts.
    command.env(mirror::VARIABLE, format!("/proc/{}/fd/{}", std::process::id(), log_pipe.as_raw_fd()));
    let outputs = connect_outputs(&mut command, terminal)?;
    let hear_interrupts = || {
        // SAFETY: no handler of ours is installed.
        unsafe { signal(Signal::SIGINT, SigHandler::SigDfl) }?;
        Ok(SigSet::from(Signal::SIGINT).thread_unblock()?)
    };
    // SAFETY: both calls are async-signal-safe.
    unsafe { command.pre_exec(hear_interrupts) };
    let mut child =
        command.stdin(Stdio::piped()).process_group(0).spawn().context("cannot start jetbench")?;
    // It holds the writing ends of the outputs, which would keep them from ending.
    drop(command);

    let (chunks, to_feed) = mpsc::sync_channel(wire::STDIN_WINDOW + 1);
    let (stdin, feeder) = (child.stdin.take(), sender.clone());
    thread::spawn(move || stdin.map(|stdin| feed(stdin, &to_feed, &feeder)));
    let (group, outlives) =
        (Pid::from_raw(child.id() as i32), OUTLIVE_THE_CONNECTION.contains(&words.verb()));
    thread::spawn(move || listen(input, &chunks, group, outlives));

    // Output is read to its end even when it can't be sent, so that the command never notices.
    let status = thread::scope(|scope| {
        for (tag, mut output) in outputs {
            scope.spawn(move || {
                std::iter::from_fn(|| wire::read_chunk(&mut output))
                    .for_each(|it| drop(sender.send(tag, &it)))
            });
        }
        scope.spawn(|| {
            let lines = BufReader::new(log_lines).split(b'\n').map_while(Result::ok);
            lines.for_each(|line| drop(sender.send(tag::LINE, &line)));
        });
        let status = child.wait();
        drop(log_pipe);
        status
    })?;
    Ok(status.signal().map_or(Exit(status.code().unwrap_or_default() as u8), Exit::signal))
}

/// Gives the command a terminal where the user has one, and pipes elsewhere.
fn connect_outputs(command: &mut Command, terminal: Option<Terminal>) -> io::Result<Vec<(u8, File)>> {
    let pipe = || io::pipe().map(|(reader, writer)| (OwnedFd::from(reader), OwnedFd::from(writer)));
    let pty = terminal.as_ref().and_then(|terminal| {
        command.env("TERM", &terminal.name);
        let size = Winsize { ws_row: terminal.rows, ws_col: terminal.columns, ws_xpixel: 0, ws_ypixel: 0 };
        let pty = openpty(&size, None).ok()?;
        // Unlike the originals, the clones are closed on exec.
        pty.master.try_clone().ok().zip(pty.slave.try_clone().ok())
    });
    let shared = pty.is_some() && terminal.is_some_and(|terminal| terminal.stdout_too);
    let (errors, stderr) = pty.map_or_else(pipe, Ok)?;
    let mut outputs = vec![(tag::STDERR, errors.into())];
    if shared {
        // One terminal for both keeps rows and the progress bar in their order.
        command.stdout(stderr.try_clone()?);
    } else {
        let (data, stdout) = pipe()?;
        command.stdout(stdout);
        outputs.push((tag::STDOUT, data.into()));
    }
    command.stderr(stderr);
    Ok(outputs)
}

fn feed(mut stdin: ChildStdin, chunks: &Receiver<Vec<u8>>, sender: &Sender) {
    let _ = chunks.iter().take_while(|chunk| !chunk.is_empty()).try_for_each(|chunk| {
        stdin.write_all(&chunk)?;
        sender.send(tag::MORE, &[])
    });
}

fn listen(mut input: impl Read, chunks: &mpsc::SyncSender<Vec<u8>>, group: Pid, outlives: bool) {
    while let Some((tag, payload)) = wire::receive(&mut input) {
        match tag {
            tag::STDIN => drop(chunks.send(payload)),
            tag::INTERRUPT => drop(killpg(group, Signal::SIGINT)),
            _ => {}
        }
    }
    if !outlives {
        let _ = killpg(group, Signal::SIGHUP);
    }
    // Whoever reads ssh's stderr should not have to wait for a run that has been left.
    let _ = File::options().write(true).open("/dev/null").map(dup2_stderr);
}
