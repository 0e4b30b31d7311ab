//! The jobs in their order: the first is running, or is about to.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;

use super::queued_job::{QueuedJob, TIME_TO_STOP};
use super::{lock, syslog};
use crate::error::Exit;
use crate::protocol::ExitMessage;
use crate::record::{self, RunId};
use crate::run::Job;
use crate::service::messages::JobStatus;

const MAX_WAITING: usize = 64;
const MAX_KERNEL_BYTES: usize = 64 << 20;
const MAX_RECENT: usize = 16;

#[derive(Default)]
pub struct Queue {
    state: Mutex<QueueState>,
    changed: Condvar,
}

#[derive(Default)]
struct QueueState {
    jobs: VecDeque<Arc<QueuedJob>>,
    recent: VecDeque<(JobStatus, Instant)>,
    closed: bool,
    first_job: FirstJob,
}

/// How far the first job in the queue has come.
#[derive(Default, PartialEq)]
enum FirstJob {
    #[default]
    Starting,
    /// A run that was made without the service has the board. This names it.
    BoardHeldBy(String),
    Running,
}

impl QueueState {
    fn place(&self, queued: &Arc<QueuedJob>) -> Option<usize> {
        self.jobs.iter().position(|other| Arc::ptr_eq(other, queued))
    }
}

impl Queue {
    pub fn add(&self, job: Job) -> Result<Arc<QueuedJob>> {
        let mut state = lock(&self.state);
        ensure!(!state.closed, "the service is stopping: try again when it is back");
        ensure!(
            state.jobs.len() <= MAX_WAITING,
            "queue full: {MAX_WAITING} runs are waiting; see `jetbench status`, and try again later"
        );
        ensure!(state.jobs.iter().all(|it| it.job.id != job.id), "run {} is in the queue already", job.id);
        let jobs = state.jobs.iter().map(|queued| &queued.job).chain([&job]);
        ensure!(
            jobs.filter_map(|job| Some(job.kernel.as_ref()?.bytes())).sum::<usize>() <= MAX_KERNEL_BYTES,
            "queue full: its kernels' files would pass 64 MiB; see `jetbench status`, and try again later"
        );
        let asker = job.origin.user.as_deref().unwrap_or("a user with no name");
        let (task, trigger) = (record::word(job.task), record::word(job.origin.trigger));
        syslog::info(format!("{} queued: {task} for {asker} ({trigger})", job.id));
        let queued = Arc::new(QueuedJob::new(job));
        state.jobs.push_back(Arc::clone(&queued));
        self.changed.notify_all();
        Ok(queued)
    }

    /// Waits for a job to run, which stays first until it is finished. `None` once the queue is closed.
    pub fn first(&self) -> Option<Arc<QueuedJob>> {
        let idle = |state: &mut QueueState| state.jobs.is_empty() && !state.closed;
        let state = self.changed.wait_while(lock(&self.state), idle).unwrap_or_else(PoisonError::into_inner);
        let queued = Arc::clone(state.jobs.front()?);
        queued.begin();
        Some(queued)
    }

    /// Notes who keeps the first job from the board. With no one, the job counts as running.
    pub fn set_board_holder(&self, queued: &Arc<QueuedJob>, holder: Option<String>) {
        let mut state = lock(&self.state);
        if state.place(queued) == Some(0) {
            state.first_job = holder.map_or(FirstJob::Running, FirstJob::BoardHeldBy);
            self.changed.notify_all();
        }
    }

    pub fn finish(&self, queued: &Arc<QueuedJob>, exit: ExitMessage) {
        self.remove(&mut lock(&self.state), queued, exit);
    }

    fn remove(&self, state: &mut QueueState, queued: &Arc<QueuedJob>, ended: ExitMessage) {
        let Some(place) = state.place(queued) else { return };
        state.jobs.remove(place);
        if place == 0 {
            state.first_job = FirstJob::Starting;
        }
        let why = ended.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
        let tell = if ended.exit == Exit::OK { syslog::info } else { syslog::warn };
        tell(format!("{} ended with exit code {}{why}", queued.job.id, ended.exit.0));
        let (exit_code, error) = (Some(ended.exit), ended.error.clone());
        if state.recent.len() == MAX_RECENT {
            state.recent.pop_front();
        }
        state.recent.push_back((
            JobStatus { exit_code, error, doing: None, ..queued.status("ended") },
            Instant::now(),
        ));
        queued.updates.end(ended);
        self.changed.notify_all();
    }

    /// Takes a waiting job out, or signals a running one.
    pub fn cancel(&self, queued: &Arc<QueuedJob>, signal: Signal) {
        let mut state = lock(&self.state);
        if state.place(queued) == Some(0) {
            queued.stop(signal);
        } else {
            self.remove(&mut state, queued, cancelled_early(signal));
        }
    }

    /// Applies `--wait`: takes the job out if the queue, or another run on the board, delays it that long.
    pub fn limit_wait(&self, queued: &Arc<QueuedJob>, limit: Duration) {
        let is_waiting = |state: &mut QueueState| {
            state.place(queued).is_some_and(|place| place > 0 || state.first_job != FirstJob::Running)
        };
        // A job that has nothing in its way may still start, however short its limit.
        let is_starting =
            |state: &mut QueueState| state.place(queued) == Some(0) && state.first_job == FirstJob::Starting;
        let waited = self.changed.wait_timeout_while(lock(&self.state), limit, is_waiting);
        let waited = self.changed.wait_while(waited.unwrap_or_else(PoisonError::into_inner).0, is_starting);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        if is_waiting(&mut state) {
            let cause = match &state.first_job {
                FirstJob::BoardHeldBy(holder) => format!("{holder} holds it, and "),
                _ => String::new(),
            };
            let limit = humantime::format_duration(limit);
            let why = format!("the board is busy: {cause}the run's turn did not come within --wait {limit}");
            queued.stop(Signal::SIGINT);
            self.remove(&mut state, queued, ExitMessage::failed(Exit::UNABLE, why));
        }
    }

    /// Waits until a job has ended, and tells whether it did in time.
    pub fn wait_for_end(&self, queued: &Arc<QueuedJob>) -> bool {
        let there = |state: &mut QueueState| state.place(queued).is_some();
        let waited = self.changed.wait_timeout_while(lock(&self.state), TIME_TO_STOP, there);
        !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out()
    }

    /// Ends the waiting jobs and stops the running one.
    pub fn close(&self) {
        let mut state = lock(&self.state);
        state.closed = true;
        while let Some(waiting) = state.jobs.get(1).cloned() {
            let exit = ExitMessage::failed(Exit::UNABLE, "the service stopped before the run's turn came");
            self.remove(&mut state, &waiting, exit);
        }
        if let Some(running) = state.jobs.front() {
            running.stop(Signal::SIGTERM);
        }
        self.changed.notify_all();
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.state).closed
    }

    pub fn jobs(&self) -> Vec<Arc<QueuedJob>> {
        lock(&self.state).jobs.iter().cloned().collect()
    }

    pub fn ahead_of(&self, queued: &Arc<QueuedJob>) -> usize {
        lock(&self.state).place(queued).unwrap_or(0)
    }

    /// The jobs in the queue, and the last that ended.
    pub fn status(&self) -> (Vec<JobStatus>, Vec<JobStatus>) {
        let state = lock(&self.state);
        let states = std::iter::once("running").chain(std::iter::repeat("queued"));
        let queue = state.jobs.iter().zip(states).map(|(queued, state)| queued.status(state));
        let recent =
            state.recent.iter().map(|(job, at)| JobStatus { for_s: at.elapsed().as_secs(), ..job.clone() });
        (queue.collect(), recent.collect())
    }

    /// How a job ended, if that was lately.
    pub fn exit_of(&self, id: &RunId) -> Option<ExitMessage> {
        let state = lock(&self.state);
        let (job, _) = state.recent.iter().rfind(|(job, _)| &job.run == id)?;
        Some(ExitMessage { exit: job.exit_code?, error: job.error.clone() })
    }
}

pub fn cancelled_early(signal: Signal) -> ExitMessage {
    ExitMessage::failed(Exit::signal(signal as i32), "cancelled before it began")
}
