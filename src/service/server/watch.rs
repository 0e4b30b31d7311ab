//! Sends a run to one client: what it missed from the log, and then the news as it comes.

use std::io::{BufReader, Write};
use std::net::Shutdown;
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::thread;

use anyhow::{Result, bail};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::signal::Signal;
use serde_json::Value;

use super::Service;
use super::connection::{Connection, Input, hang_up};
use super::feed::{Kind, Next};
use super::ticket::Ticket;
use crate::error::Exit;
use crate::record::read::{Reader, stamp_of};
use crate::record::store::log_path;
use crate::record::{Line, RunId, Task};
use crate::service::protocol::{self, FollowUp, Outcome};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Submitter,
    Watcher,
}

/// The part of a log that a client has been sent.
struct Replay<'a> {
    stream: &'a UnixStream,
    path: PathBuf,
    next_seq: u64,
    exit: Option<Exit>,
}

impl<'a> Replay<'a> {
    fn new(connection: &Connection<'a>, id: &RunId) -> Self {
        let path = log_path(&connection.service.site.state_dir, id);
        Self { stream: connection.stream, path, next_seq: 0, exit: None }
    }

    /// Sends the lines before `end` that haven't been sent.
    fn catch_up(&mut self, end: u64) -> Result<()> {
        if self.next_seq >= end || !self.path.exists() {
            return Ok(());
        }
        for entry in Reader::open(&self.path)? {
            let entry = entry?;
            let Some(seq) = stamp_of(&entry.line).map(|stamp| stamp.seq) else { continue };
            if seq >= end {
                break;
            } else if seq >= self.next_seq {
                self.stream.write_all(format!("{{\"line\":{}}}\n", entry.raw.trim()).as_bytes())?;
                self.next_seq = seq.saturating_add(1);
                self.exit = if let Line::End(end) = &entry.line { Some(Exit(end.exit_code)) } else { None };
            }
        }
        Ok(())
    }
}

pub fn replay_ended(connection: &Connection, id: &RunId) -> Result<Outcome> {
    let mut replay = Replay::new(connection, id);
    replay.catch_up(u64::MAX)?;
    match (connection.service.queue.outcome(id), replay.exit) {
        (Some(outcome), _) => Ok(outcome),
        (None, Some(exit)) => Ok(Ok(exit).into()),
        (None, None) => bail!("run {id} has no end: it was cut off, or is not this service's"),
    }
}

pub fn follow(connection: Connection, ticket: &Arc<Ticket>, role: Role) -> Result<Outcome> {
    let mut replay = Replay::new(&connection, &ticket.job.id);
    let Connection { service, stream, input, .. } = connection;
    let left = AtomicBool::new(false);
    thread::scope(|scope| {
        let listener = thread::Builder::new().spawn_scoped(scope, || {
            listen(service, input, ticket, role);
            wait_for_hang_up(stream);
            ticket.feed.leave(&left);
        });
        let sent = listener.map_err(Into::into).and_then(|_| send_news(&mut replay, ticket, role, &left));
        // Hanging up is what ends the listener.
        match &sent {
            Ok(outcome) => hang_up(stream, outcome.clone()),
            Err(_) => drop(stream.shutdown(Shutdown::Both)),
        }
        if sent.is_err() && role == Role::Submitter && ticket.job.task == Task::Exec {
            service.queue.cancel(ticket, Signal::SIGHUP);
        }
        sent
    })
}

fn send_news(replay: &mut Replay, ticket: &Ticket, role: Role, left: &AtomicBool) -> Result<Outcome> {
    let mut cursor = 0;
    loop {
        let item = match ticket.feed.next(&mut cursor, left) {
            Next::Item(item) => item,
            Next::Ended(outcome) => return replay.catch_up(u64::MAX).map(|()| outcome),
            Next::WatcherLeft => bail!("the client left"),
        };
        replay.catch_up(item.lines_before)?;
        match item.kind {
            Kind::Cue if role == Role::Watcher => continue,
            Kind::Line(seq) if seq < replay.next_seq => continue,
            Kind::Line(seq) => replay.next_seq = seq.saturating_add(1),
            Kind::Cue | Kind::Other => {}
        }
        replay.stream.write_all(item.text.as_bytes())?;
    }
}

/// Acts on a submitter's follow-ups until it has no more. A watcher's count for nothing.
fn listen(service: &Service, mut input: BufReader<Input>, ticket: &Arc<Ticket>, role: Role) {
    if role == Role::Watcher {
        return;
    }
    let is_exec = ticket.job.task == Task::Exec;
    while let Ok(Some(text)) = protocol::read_line(&mut input, protocol::MAX_FOLLOW_UP_BYTES) {
        match serde_json::from_str(&text) {
            Ok(FollowUp::Cancel {}) => service.queue.cancel(ticket, Signal::SIGINT),
            Ok(FollowUp::Report(report)) if is_exec && ticket.tell_supervisor(&report) => {}
            _ => break,
        }
    }
    if is_exec && ticket.is_waiting() {
        // Its client will run no command now, so there is nothing to wait for.
        service.queue.cancel(ticket, Signal::SIGINT);
    } else if is_exec {
        ticket.tell_supervisor(&Value::Null);
    }
}

/// A client may close its sending half and still read, as `nc` does.
fn wait_for_hang_up(stream: &UnixStream) {
    let mut events = [PollFd::new(stream.as_fd(), PollFlags::empty())];
    while poll(&mut events, PollTimeout::NONE) == Err(Errno::EINTR) {}
}
