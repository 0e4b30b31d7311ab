//! Exchanges with several hosts, each on a thread of its own, so that none waits for another.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};
use std::{io, iter, mem, thread};

use anyhow::Result;
use nix::sys::signal::Signal;

use super::news::News;
use super::{Hosts, outcome};
use crate::cli::remote::copies::LocalCopies;
use crate::cli::remote::ssh::{Control, Input, Ssh};
use crate::cli::remote::wire::{self, tag};
use crate::error::Exit;
use crate::process::signals::{self, Listener};
use crate::protocol::ExitMessage;
use crate::text;

/// For a login, and for each part of an answer that takes the board no work.
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
/// For a board to end its run and put its clocks back, which it does even if we have gone.
const CANCEL_LIMIT: Duration = Duration::from_secs(15);
const TICK: Duration = Duration::from_millis(100);

pub struct Request {
    /// An index into [`Hosts`].
    pub host: usize,
    pub opening: String,
    pub input: Input,
}

pub struct Answer {
    pub host: usize,
    pub end: ExitMessage,
    pub copies: Result<Vec<PathBuf>>,
}

enum Event {
    Frame(u8, Vec<u8>),
    Ended(ExitMessage),
}

struct Connection {
    host: usize,
    control: Arc<Control>,
    copies: LocalCopies,
    /// What has come of the last line of each.
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    last_heard: Instant,
    /// When it was told to stop, and the end that it then has.
    stopping: Option<(Instant, ExitMessage)>,
}

pub struct Connections<'a> {
    hosts: &'a Hosts,
    /// Whether the boards have work to do, during which they may be silent.
    is_work: bool,
    open: Vec<Connection>,
    events: Receiver<(usize, Event)>,
    signals: (Listener, Receiver<Signal>),
    /// The signal after which no board is waited for.
    last_signal: Option<Signal>,
    began: Instant,
    pub news: News<'a>,
}

impl<'a> Connections<'a> {
    pub fn open(hosts: &'a Hosts, requests: impl Iterator<Item = Request>, is_work: bool) -> Result<Self> {
        let ((to_us, events), (caught, signals)) = (mpsc::sync_channel(64), mpsc::channel());
        let signals = (Listener::new(signals::stop_signals())?, signals);
        let (news, began) = (News::new(hosts), Instant::now());
        let mut all =
            Self { hosts, is_work, open: Vec::new(), events, signals, last_signal: None, began, news };
        for request in requests {
            let (host, ssh) =
                (request.host, Ssh::start(&hosts.names[request.host], true, hosts.names.len() == 1)?);
            all.news.begin(host);
            all.open.push(Connection {
                host,
                control: Arc::clone(&ssh.control),
                copies: LocalCopies::new(hosts.state_dir.clone()),
                stdout: Vec::new(),
                stderr: Vec::new(),
                last_heard: began,
                stopping: None,
            });
            let to_us = to_us.clone();
            thread::spawn(move || exchange(ssh, request, &to_us));
        }
        // Ctrl-C is passed on from here, since the main thread may be blocked on stdout.
        let mut controls: Vec<_> = all.open.iter().map(|it| Arc::clone(&it.control)).collect();
        all.signals.0.for_each(move |signal| {
            if signal == Signal::SIGINT {
                controls.drain(..).for_each(|control| _ = control.interrupt());
            }
            let _ = caught.send(signal);
        })?;
        Ok(all)
    }

    /// The next host to end, or `None` when all have. Meanwhile `print` gets each whole line of stdout.
    pub fn next_answer(
        &mut self,
        print: &mut dyn FnMut(usize, &[u8]) -> io::Result<()>,
    ) -> Result<Option<Answer>> {
        while !self.open.is_empty() {
            let event = self.events.recv_timeout(TICK).ok();
            let event =
                event.and_then(|(host, it)| Some((self.open.iter().position(|it| it.host == host)?, it)));
            self.note_signals();
            match event {
                Some((at, Event::Frame(tag, payload))) => self.receive(at, tag, payload, print)?,
                Some((at, Event::Ended(end))) => return self.close(at, end, print).map(Some),
                None => {}
            }
            if let Some((at, end)) = (0..self.open.len()).find_map(|at| Some((at, self.overdue(at)?))) {
                self.open[at].control.hang_up();
                return self.close(at, end, print).map(Some);
            }
        }
        Ok(None)
    }

    /// Says how a host ended, and which are left.
    pub fn tell_of(&self, answer: &Answer) {
        let say = |text: String| self.news.say(answer.host, &text);
        match &answer.copies {
            Ok(paths) => paths.iter().for_each(|path| say(format!("note: local copy: {}", path.display()))),
            Err(error) => say(format!("note: warning: {error:#}")),
        }
        say(outcome(&answer.end));
        self.news.still_waiting_for(self.open.iter().map(|it| it.host));
    }

    fn note_signals(&mut self) {
        for signal in self.signals.1.try_iter() {
            if signal != Signal::SIGINT || self.open.iter().all(|it| it.stopping.is_some()) {
                self.last_signal = Some(signal);
            }
            for connection in &mut self.open {
                let end = ExitMessage::failed(Exit::signal(signal as i32), format!("stopped by {signal}"));
                connection.stopping = Some((Instant::now(), end));
            }
        }
    }

    /// Cancels a host's work when its time is up, and gives its end once it is no longer worth waiting for.
    fn overdue(&mut self, at: usize) -> Option<ExitMessage> {
        let (Hosts { names, timeout, .. }, connection) = (self.hosts, &mut self.open[at]);
        let (name, has_begun) = (&names[connection.host], connection.control.has_begun());
        let after = |what, time: Duration| {
            ExitMessage::failed(Exit::UNABLE, format!("{what} {}", text::duration(time.as_secs_f64())))
        };
        if let Some((since, end)) = &connection.stopping {
            if !has_begun || !self.is_work {
                return Some(end.clone());
            }
            let limit = CANCEL_LIMIT.min(timeout.unwrap_or(CANCEL_LIMIT));
            let why = end.error.as_deref().unwrap_or_default();
            let why = format!("{why}; its work may go on, which `jetbench --host {name} status` shows");
            return (self.last_signal.is_some() || since.elapsed() > limit)
                .then(|| ExitMessage::failed(end.exit, why));
        }
        if let Some(timeout) = *timeout {
            if self.began.elapsed() > timeout {
                connection.control.interrupt();
                connection.stopping =
                    Some((Instant::now(), after("not done within the --host-timeout of", timeout)));
            }
            return None;
        }
        // A lone host may be waiting for its password.
        let should_speak = names.len() > 1 && !(has_begun && self.is_work);
        if should_speak && connection.last_heard.elapsed() > SILENCE_LIMIT {
            connection.control.interrupt();
            return Some(after(
                "given up (--host-timeout sets another limit) after a silence of",
                SILENCE_LIMIT,
            ));
        }
        None
    }

    fn receive(
        &mut self,
        at: usize,
        tag: u8,
        payload: Vec<u8>,
        print: &mut dyn FnMut(usize, &[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let Connection { host, copies, stdout, stderr, last_heard, .. } = &mut self.open[at];
        *last_heard = Instant::now();
        match tag {
            tag::STDOUT => {
                let text = whole_lines(stdout, payload);
                let mut lines = text.split_inclusive(|&byte| byte == b'\n');
                return self.news.around(|| lines.try_for_each(|line| print(*host, line)));
            }
            tag::STDERR => self.news.pass_on(*host, &whole_lines(stderr, payload)),
            _ => copies.receive(tag, &payload),
        }
        if let Some(board) = copies.board_id() {
            self.news.found_board(*host, board);
        }
        Ok(())
    }

    fn close(
        &mut self,
        at: usize,
        end: ExitMessage,
        print: &mut dyn FnMut(usize, &[u8]) -> io::Result<()>,
    ) -> Result<Answer> {
        let Connection { host, copies, stdout, stderr, stopping, .. } = self.open.remove(at);
        self.news.pass_on(host, &stderr);
        self.news.end(host);
        if !stdout.is_empty() {
            self.news.around(|| print(host, &stdout))?;
        }
        // Our own interrupt explains a signal, and a time limit must not hide a verdict.
        let end = match stopping {
            Some((_, ours)) if ours.exit != end.exit && end.exit != Exit::VERDICT => ours,
            _ => end,
        };
        Ok(Answer { host, end, copies: copies.fetched() })
    }
}

impl Drop for Connections<'_> {
    fn drop(&mut self) {
        self.open.iter().for_each(|connection| connection.control.hang_up());
    }
}

fn exchange(mut ssh: Ssh, Request { host, opening, input }: Request, to_main: &SyncSender<(usize, Event)>) {
    let ((reading, has_read), messages, sender) = (mpsc::channel::<()>(), ssh.messages(), to_main.clone());
    thread::spawn(move || {
        let chunks = messages.into_iter().flat_map(|mut it| iter::from_fn(move || wire::read_chunk(&mut it)));
        chunks.for_each(|chunk| drop(sender.send((host, Event::Frame(tag::STDERR, chunk)))));
        drop(reading);
    });
    let ended =
        ssh.exchange(&opening, input, |tag, payload| Ok(to_main.send((host, Event::Frame(tag, payload)))?));
    // ssh's last words explain a failure. A master connection that it has left behind may keep the pipe open.
    let _ = has_read.recv_timeout(Duration::from_secs(1));
    let _ = to_main.send((host, Event::Ended(ended.unwrap_or_else(|error| Err(error).into()))));
}

/// Adds `more` to the line that is `pending`, and takes out the lines that are complete.
fn whole_lines(pending: &mut Vec<u8>, mut more: Vec<u8>) -> Vec<u8> {
    let rest = more.split_off(memchr::memrchr(b'\n', &more).map_or(0, |at| at + 1));
    if more.is_empty() {
        pending.extend(rest);
        return more;
    }
    [mem::replace(pending, rest), more].concat()
}
