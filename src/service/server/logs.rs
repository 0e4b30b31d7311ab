//! Looks after the service's logs: ends or resumes those that were cut off, and prunes old ones.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::syslog;
use crate::analysis::RunState;
use crate::board::Board;
use crate::error::Exit;
use crate::plan::{OnReboot, Plan};
use crate::record::log::RunLog;
use crate::record::store::{self, Store};
use crate::record::{EarlyEnd, End, EndReason, Event, EventKind, Line, RunId, Start, Task, Trigger};
use crate::run::Job;

const DEFAULT_MAX_REBOOTS: u64 = 3;

/// What took a run's supervisor away.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut<'a> {
    Reboot,
    /// The service stopped or died, and the board stayed up.
    Restart,
    Crash,
    /// A soak was to carry on, and could not, for this cause.
    NotResumed(&'a str),
}

pub enum Settled {
    /// It had ended by itself after all.
    EndedBefore,
    Ended,
    Resume(Box<Job>),
}

pub fn survives_reboots(job: &Job) -> bool {
    job.task == Task::Soak && job.plan.soak.on_reboot == Some(OnReboot::Resume)
}

/// The job that carries on the run that began with this line.
pub fn resumption(id: RunId, start: &Start) -> Result<Job> {
    let plan = Plan::from_settings(start.plan.clone())?;
    Ok(Job { id, task: start.task, plan, origin: start.origin.clone(), resume: true, kernel: None })
}

/// Writes into a run's log what happened to it.
pub fn settle(board: &Board, state_dir: &Path, id: &RunId, cut: Cut) -> Settled {
    if !store::log_path(state_dir, id).exists() {
        return Settled::Ended;
    }
    try_to_settle(board, state_dir, id, cut).unwrap_or_else(|error| {
        syslog::warn(format!("cannot end run {id}: {error:#}"));
        Settled::Ended
    })
}

fn try_to_settle(board: &Board, state_dir: &Path, id: &RunId, cut: Cut) -> Result<Settled> {
    let mut state = RunState::default();
    let mut log = RunLog::reopen(state_dir, id, |line| state.add(line))?;
    let Some(start) = &state.start else { return Ok(Settled::Ended) };
    let job = resumption(id.clone(), start)?;
    let resumable = survives_reboots(&job) && matches!(cut, Cut::Reboot | Cut::Restart);
    // An orderly shutdown cancels the run, and a soak that outlives reboots outlives those too.
    if let Some(end) = &state.end
        && !(resumable && end.reason == EndReason::Cancelled)
    {
        return Ok(Settled::EndedBefore);
    }

    let mut message = match cut {
        Cut::Reboot => "the board rebooted in mid-run".into(),
        Cut::Restart => "the service was killed in mid-run".into(),
        Cut::Crash => "the run's supervisor was killed".into(),
        Cut::NotResumed(why) => format!("the soak could not carry on: {why}"),
    };
    if cut == Cut::Reboot {
        let event = Event { stamp: log.stamp(board.boot()), ..Event::new(EventKind::Reboot, &message) };
        let line = Line::Event(Box::new(event));
        state.add(&line);
        log.append(&line)?;
    }
    if resumable {
        let reboots = state.soak.as_ref().map_or(0, |soak| soak.so_far.reboots);
        let allowed = job.plan.soak.max_reboots.map_or(DEFAULT_MAX_REBOOTS, |count| count.0);
        if reboots <= allowed {
            syslog::info(format!("{id} carries on, after {reboots} of at most {allowed} reboots"));
            return Ok(Settled::Resume(Box::new(job)));
        }
        message += &format!(", more often than --max-reboots {allowed} allows");
    }

    syslog::warn(format!("{id} ended: {message}"));
    let reason = if cut == Cut::Reboot { EndReason::Reboot } else { EndReason::Error };
    let end = state.end_with(&[EarlyEnd { reason, exit: Exit::UNABLE, message: message.clone() }]);
    let end = End { stamp: log.stamp(board.boot()), message: Some(message), ..end };
    log.append(&Line::End(Box::new(end)))?;
    Ok(Settled::Ended)
}

/// Deletes the oldest boot and timer runs until they fit the cap. The newest always stays.
pub fn prune(state_dir: &Path, cap_bytes: u64) -> Result<()> {
    let automatic = |start: &Start| matches!(start.origin.trigger, Trigger::Boot | Trigger::Timer);
    let mut runs = Store::new(Some(state_dir)).list()?;
    runs.retain(|run| run.start.as_ref().is_some_and(automatic));
    runs.sort_by_key(|run| run.run_seq);
    let mut bytes: u64 = runs.iter().map(|run| run.bytes).sum();
    runs.pop();
    for run in runs {
        if bytes <= cap_bytes {
            break;
        }
        fs::remove_file(&run.path).with_context(|| format!("cannot prune {}", run.path.display()))?;
        syslog::info(format!("{} pruned: boot and timer runs were past size_cap", run.id));
        bytes -= run.bytes;
    }
    Ok(())
}
