//! One client, on a thread of its own, so that none can hold up another.

use std::collections::HashMap;
use std::io::{self, BufReader, ErrorKind, Read};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use nix::unistd::Uid;

use super::access::Peer;
use super::{Service, lock, requests};
use crate::error::{Exit, bad_input};
use crate::process;
use crate::service::protocol::{self, Hello, Opening, Outcome, Reply, Request};

const MAX_CONNECTIONS: usize = 384;
const MAX_CONNECTIONS_PER_USER: usize = 128;
const TIME_TO_ASK: Duration = Duration::from_secs(5);
const TIME_TO_READ: Duration = Duration::from_secs(30);

/// Counts each user's open connections.
#[derive(Default)]
pub struct Census {
    open: Mutex<HashMap<Uid, usize>>,
    changed: Condvar,
}

impl Census {
    pub fn is_empty(&self) -> bool {
        lock(&self.open).is_empty()
    }

    pub fn wait_until_none(&self, limit: Duration) {
        drop(self.changed.wait_timeout_while(lock(&self.open), limit, |open| !open.is_empty()));
    }
}

/// A connection's place in the census.
struct Seat(Arc<Service>, Uid);

impl Seat {
    fn take(service: &Arc<Service>, uid: Uid) -> Option<Self> {
        let mut open = lock(&service.connections.open);
        let theirs = open.get(&uid).copied().unwrap_or(0);
        (theirs < MAX_CONNECTIONS_PER_USER && open.values().sum::<usize>() < MAX_CONNECTIONS).then(|| {
            open.insert(uid, theirs + 1);
            Self(Arc::clone(service), uid)
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let census = &self.0.connections;
        lock(&census.open).retain(|uid, count| {
            *count -= usize::from(*uid == self.1);
            *count > 0
        });
        census.changed.notify_all();
    }
}

/// What a client sends, with a time by which all of its request must be in.
pub struct Input<'a> {
    stream: &'a UnixStream,
    deadline: Option<Instant>,
}

impl Read for Input<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        if left == Some(Duration::ZERO) {
            return Err(ErrorKind::WouldBlock.into());
        }
        self.stream.set_read_timeout(left)?;
        self.stream.read(buffer)
    }
}

pub struct Connection<'a> {
    pub service: &'a Arc<Service>,
    pub peer: Peer,
    pub stream: &'a UnixStream,
    pub input: BufReader<Input<'a>>,
}

pub fn start(service: &Arc<Service>, stream: UnixStream) -> io::Result<()> {
    let peer = Peer::of(&stream)?;
    stream.set_write_timeout(Some(TIME_TO_READ))?;
    if process::send(&stream, &Reply::Hello(Hello::ours())).is_err() {
        return Ok(());
    }
    let Some(seat) = Seat::take(service, peer.uid) else {
        hang_up(&stream, Outcome::failed(Exit::UNABLE, "queue full: too many connections; try again later"));
        return Ok(());
    };
    let converse = move || {
        let Seat(service, _) = &seat;
        let input = BufReader::new(Input { stream: &stream, deadline: Some(Instant::now() + TIME_TO_ASK) });
        let answered = answer(Connection { service, peer, stream: &stream, input });
        hang_up(&stream, answered.unwrap_or_else(|error| Err(error).into()));
    };
    thread::Builder::new().spawn(converse).map(drop)
}

/// Sends the last word, if anyone is still listening.
pub fn hang_up(stream: &UnixStream, outcome: Outcome) {
    let _ = process::send(stream, &Reply::Exit(outcome));
    let _ = stream.shutdown(Shutdown::Both);
}

fn answer(mut connection: Connection) -> Result<Outcome> {
    connection.service.access.admit(connection.peer)?;
    let request = read_request(&mut connection.input)?;
    connection.input.get_mut().deadline = None;
    requests::answer(connection, request)
}

fn read_request(input: &mut BufReader<Input>) -> Result<Request> {
    /// A megabyte of JSON takes many more to parse, so one request is parsed at a time.
    static PARSING: Mutex<()> = Mutex::new(());

    let text =
        protocol::read_line(input, protocol::MAX_REQUEST_BYTES).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => anyhow!("no whole request within {} s", TIME_TO_ASK.as_secs()),
            _ => bad_input!("{error}"),
        })?;
    let text = text.unwrap_or_default();
    let malformed = |error| bad_input!("malformed request: {error}");
    let _turn = lock(&PARSING);
    serde_json::from_str::<Hello>(&text).map_err(malformed)?.check("this client", "the service")?;
    Ok(serde_json::from_str::<Opening<Request>>(&text).map_err(malformed)?.request)
}
