//! The jobs in their order: the first is running, or is about to.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;

use super::ticket::{TIME_TO_STOP, Ticket};
use super::{journal, lock};
use crate::error::Exit;
use crate::record::{self, RunId};
use crate::run::Job;
use crate::service::protocol::{JobStatus, Outcome};

const MAX_WAITING: usize = 64;
const MAX_RECENT: usize = 16;

#[derive(Default)]
pub struct Queue {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    tickets: VecDeque<Arc<Ticket>>,
    recent: VecDeque<(JobStatus, Instant)>,
    closed: bool,
}

impl State {
    fn place(&self, ticket: &Arc<Ticket>) -> Option<usize> {
        self.tickets.iter().position(|other| Arc::ptr_eq(other, ticket))
    }
}

impl Queue {
    pub fn add(&self, job: Job, wait_limit: Option<Duration>) -> Result<Arc<Ticket>> {
        let mut state = lock(&self.state);
        ensure!(!state.closed, "the service is stopping: try again when it is back");
        ensure!(
            state.tickets.len() <= MAX_WAITING,
            "queue full: {MAX_WAITING} runs are waiting; see `jetbench status`, and try again later"
        );
        ensure!(state.tickets.iter().all(|it| it.job.id != job.id), "run {} is in the queue already", job.id);
        let asker = job.origin.user.as_deref().unwrap_or("a user with no name");
        let (task, trigger) = (record::word(job.task), record::word(job.origin.trigger));
        journal::info(format!("{} queued: {task} for {asker} ({trigger})", job.id));
        let ticket = Arc::new(Ticket::new(job, wait_limit));
        state.tickets.push_back(Arc::clone(&ticket));
        self.changed.notify_all();
        Ok(ticket)
    }

    /// Waits for a job to run, which stays first until it is finished. `None` once the queue is closed.
    pub fn first(&self) -> Option<Arc<Ticket>> {
        let idle = |state: &mut State| state.tickets.is_empty() && !state.closed;
        let state = self.changed.wait_while(lock(&self.state), idle).unwrap_or_else(PoisonError::into_inner);
        let ticket = Arc::clone(state.tickets.front()?);
        ticket.begin();
        Some(ticket)
    }

    pub fn finish(&self, ticket: &Arc<Ticket>, outcome: Outcome) {
        self.remove(&mut lock(&self.state), ticket, outcome);
    }

    fn remove(&self, state: &mut State, ticket: &Arc<Ticket>, outcome: Outcome) {
        let Some(place) = state.place(ticket) else { return };
        state.tickets.remove(place);
        let why = outcome.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
        let tell = if outcome.exit == Exit::OK { journal::info } else { journal::warn };
        tell(format!("{} ended with exit code {}{why}", ticket.job.id, outcome.exit.0));
        let (exit_code, error) = (Some(outcome.exit), outcome.error.clone());
        if state.recent.len() == MAX_RECENT {
            state.recent.pop_front();
        }
        state.recent.push_back((
            JobStatus { exit_code, error, doing: None, ..ticket.status("ended") },
            Instant::now(),
        ));
        ticket.feed.end(outcome);
        self.changed.notify_all();
    }

    /// Takes a waiting job out, or signals a running one.
    pub fn cancel(&self, ticket: &Arc<Ticket>, signal: Signal) {
        let mut state = lock(&self.state);
        if state.place(ticket) == Some(0) {
            ticket.stop(signal);
        } else {
            self.remove(&mut state, ticket, cancelled_early(signal));
        }
    }

    /// Waits for a job's turn, and takes it out if that doesn't come in time.
    pub fn limit_wait(&self, ticket: &Arc<Ticket>, limit: Duration) {
        let waiting = |state: &mut State| state.place(ticket).is_some_and(|place| place > 0);
        let waited = self.changed.wait_timeout_while(lock(&self.state), limit, waiting);
        let (mut state, waited) = waited.unwrap_or_else(PoisonError::into_inner);
        if waited.timed_out() {
            let limit = humantime::format_duration(limit);
            let why = format!("the board is busy: the run's turn did not come within --wait {limit}");
            self.remove(&mut state, ticket, Outcome::failed(Exit::UNABLE, why));
        }
    }

    /// Waits until a job has ended, and tells whether it did in time.
    pub fn wait_for_end(&self, ticket: &Arc<Ticket>) -> bool {
        let there = |state: &mut State| state.place(ticket).is_some();
        let waited = self.changed.wait_timeout_while(lock(&self.state), TIME_TO_STOP, there);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    /// Turns away the waiting jobs and stops the running one.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        while let Some(waiting) = state.tickets.get(1).cloned() {
            let outcome = Outcome::failed(Exit::UNABLE, "the service stopped before the run's turn came");
            self.remove(&mut state, &waiting, outcome);
        }
        if let Some(running) = state.tickets.front() {
            running.stop(Signal::SIGTERM);
        }
        self.changed.notify_all();
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.state).closed
    }

    pub fn tickets(&self) -> Vec<Arc<Ticket>> {
        lock(&self.state).tickets.iter().cloned().collect()
    }

    pub fn ahead_of(&self, ticket: &Arc<Ticket>) -> usize {
        lock(&self.state).place(ticket).unwrap_or(0)
    }

    /// The jobs in the queue, and the last that ended.
    pub fn status(&self) -> (Vec<JobStatus>, Vec<JobStatus>) {
        let state = lock(&self.state);
        let states = std::iter::once("running").chain(std::iter::repeat("queued"));
        let queue = state.tickets.iter().zip(states).map(|(ticket, state)| ticket.status(state));
        let recent =
            state.recent.iter().map(|(job, at)| JobStatus { for_s: at.elapsed().as_secs(), ..job.clone() });
        (queue.collect(), recent.collect())
    }

    /// How a job ended, if that was lately.
    pub fn outcome(&self, id: &RunId) -> Option<Outcome> {
        let state = lock(&self.state);
        let (job, _) = state.recent.iter().rfind(|(job, _)| &job.run == id)?;
        Some(Outcome { exit: job.exit_code?, error: job.error.clone() })
    }
}

pub fn cancelled_early(signal: Signal) -> Outcome {
    Outcome::failed(Exit::signal(signal as i32), "cancelled before it began")
}
