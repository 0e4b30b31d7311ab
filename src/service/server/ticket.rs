//! One job, from its submission until its last watcher has left.

use std::io::{self, Write};
use std::process::{Child, ChildStdin, ExitStatus};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::feed::Feed;
use super::lock;
use crate::run::Job;
use crate::service::protocol::{JobStatus, MAX_FOLLOW_UP_BYTES};

/// A run that is cancelled again after this long is killed. Its guardian puts the clocks back.
pub const TIME_TO_STOP: Duration = Duration::from_secs(15);

pub struct Ticket {
    pub job: Job,
    pub feed: Feed,
    submitted: Instant,
    /// From `--wait`.
    wait_limit: Option<Duration>,
    orders: Mutex<Orders>,
    progress: Mutex<Progress>,
}

/// The way to the supervisor's stdin.
enum Orders {
    /// Kept until there is a supervisor.
    Early(String),
    Open(ChildStdin),
    Closed,
}

struct Progress {
    since: Instant,
    doing: Option<String>,
    supervisor: Option<Pid>,
    stop: Option<(Signal, Instant)>,
}

impl Ticket {
    pub fn new(job: Job, wait_limit: Option<Duration>) -> Self {
        let (submitted, orders) = (Instant::now(), Mutex::new(Orders::Early(String::new())));
        let progress = Mutex::new(Progress { since: submitted, doing: None, supervisor: None, stop: None });
        Self { job, feed: Feed::default(), submitted, wait_limit, orders, progress }
    }

    /// Its turn has come.
    pub fn begin(&self) {
        lock(&self.progress).since = Instant::now();
    }

    /// True until it has a supervisor.
    pub fn is_waiting(&self) -> bool {
        matches!(*lock(&self.orders), Orders::Early(_))
    }

    pub fn is_overdue(&self) -> bool {
        self.wait_limit.is_some_and(|limit| self.submitted.elapsed() >= limit)
    }

    pub fn set_doing(&self, doing: String) {
        lock(&self.progress).doing = Some(doing);
    }

    /// Gives a new supervisor its order, and whatever came for it while the job was waiting.
    pub fn adopt(&self, supervisor: &mut Child, order: &str) {
        let mut orders = lock(&self.orders);
        if let (Orders::Early(early), Some(mut stdin)) = (&*orders, supervisor.stdin.take()) {
            // If this fails the supervisor has died, which its exit status tells better.
            let _ = stdin.write_all([order, early].concat().as_bytes());
            *orders = Orders::Open(stdin);
        }
        let (mut progress, pid) = (lock(&self.progress), Pid::from_raw(supervisor.id() as i32));
        progress.supervisor = Some(pid);
        if let Some((signal, _)) = progress.stop {
            let _ = kill(pid, signal);
        }
    }

    /// Forgets the supervisor's pid before it can be given to another process.
    pub fn reap(&self, mut supervisor: Child) -> io::Result<ExitStatus> {
        lock(&self.progress).supervisor = None;
        let status = supervisor.wait();
        *lock(&self.orders) = Orders::Closed;
        status
    }

    /// False if the supervisor can take no more.
    pub fn tell_supervisor(&self, report: &Value) -> bool {
        let line = format!("{report}\n");
        match &mut *lock(&self.orders) {
            Orders::Early(early) => {
                early.push_str(&line);
                early.len() <= MAX_FOLLOW_UP_BYTES
            }
            Orders::Open(stdin) => stdin.write_all(line.as_bytes()).is_ok(),
            Orders::Closed => false,
        }
    }

    pub fn stop(&self, signal: Signal) {
        let mut progress = lock(&self.progress);
        let (_, first_asked) = *progress.stop.get_or_insert((signal, Instant::now()));
        if let Some(pid) = progress.supervisor {
            let _ = kill(pid, if first_asked.elapsed() > TIME_TO_STOP { Signal::SIGKILL } else { signal });
        }
    }

    /// The signal that the job was first asked to stop with.
    pub fn stop_signal(&self) -> Option<Signal> {
        lock(&self.progress).stop.map(|(signal, _)| signal)
    }

    pub fn status(&self, state: &str) -> JobStatus {
        let progress = lock(&self.progress);
        JobStatus {
            run: self.job.id.clone(),
            state: state.into(),
            task: self.job.task,
            origin: self.job.origin.clone(),
            for_s: progress.since.elapsed().as_secs(),
            doing: progress.doing.clone(),
            exit_code: None,
            error: None,
        }
    }
}
