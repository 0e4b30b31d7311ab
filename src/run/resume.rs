//! Carries a run on in its own log, unless its results would then come from two different boards or settings.

use std::collections::HashSet;
use std::path::Path;

use anyhow::Result;

use super::Job;
use super::worker::CaseName;
use crate::analysis::RunState;
use crate::board::Board;
use crate::error::bad_input;
use crate::plan::Plan;
use crate::record::log::RunLog;
use crate::record::{BoardInfo, Event, EventKind, Point, RunId, Task, UserKernel, word};

/// Opens the log of a run to resume, and gives the job the task and plan that it holds.
pub fn reopen(job: &mut Job, state_dir: &Path, board: &Board) -> Result<(RunLog, RunState)> {
    let mut state = RunState::default();
    let log = RunLog::reopen(state_dir, &job.id, |line| state.add(line))?;
    let Some(start) = &state.start else {
        return Err(bad_input!("run {} has no start to resume from", job.id));
    };
    check_resumable(&job.id, start.task, job.task)?;
    check_same_board(&job.id, &start.board, &board.info())?;
    (job.task, job.plan) = (start.task, Plan::from_settings(start.plan.clone())?);
    super::check(job.task, &job.plan)?;
    check_same_kernel(job, &state)?;
    Ok((log, state))
}

/// An `exec` is carried on by `exec` alone, since only that has its command.
pub fn check_resumable(id: &RunId, logged: Task, asked: Task) -> Result<()> {
    match (logged, asked) {
        (Task::Run | Task::Soak, Task::Run | Task::Soak) => Ok(()),
        _ if logged == asked => Ok(()),
        (Task::Exec, _) => Err(bad_input!("run {id} is an exec: add `--resume {id}` to its command line")),
        (Task::Tune, _) => Err(bad_input!("run {id} is a tune: add `--resume {id}` to its command line")),
        _ => Err(bad_input!("run {id} can't be resumed by `{}`", word(asked))),
    }
}

fn check_same_kernel(job: &Job, state: &RunState) -> Result<()> {
    let hashes = |kernel: &UserKernel| (kernel.source_sha256.clone(), kernel.setup_sha256.clone());
    match (&job.plan.kernel.kernel, &job.kernel) {
        (Some(path), None) => {
            Err(bad_input!("--resume: run {} has a kernel: add --kernel {}", job.id, path.display()))
        }
        (None, Some(_)) => Err(bad_input!("--resume: run {} has no kernel: leave out --kernel", job.id)),
        (_, Some(files))
            if state.kernel.as_ref().is_some_and(|then| hashes(then) != hashes(&files.identity())) =>
        {
            Err(refusal(&job.id, "the kernel's source, file or data has changed"))
        }
        _ => Ok(()),
    }
}

fn check_same_board(id: &RunId, then: &BoardInfo, now: &BoardInfo) -> Result<()> {
    let facts = [
        ("the board's id", &then.id, &now.id),
        ("the board", &then.model, &now.model),
        ("L4T", &then.l4t, &now.l4t),
        ("the kernel", &then.kernel, &now.kernel),
        ("the power mode", &then.power_mode, &now.power_mode),
    ];
    let change = |(what, then, now): (&str, &Option<String>, &Option<String>)| {
        let (then, now) = then.as_ref().zip(now.as_ref()).filter(|(then, now)| then != now)?;
        Some(format!("{what} was {then} and is now {now}"))
    };
    let changes: Vec<String> = facts.into_iter().filter_map(change).collect();
    if changes.is_empty() { Ok(()) } else { Err(refusal(id, &changes.join(", and "))) }
}

/// Refuses a resume that would run other cases or clocks than its log holds. A new run holds none yet.
pub fn check_same_cases(state: &RunState, id: &RunId, names: &[CaseName], points: &[Point]) -> Result<()> {
    let cases: HashSet<String> =
        points.iter().flat_map(|point| names.iter().map(|name| name.at(point))).collect();
    if let Some(case) = state.start.iter().flat_map(|start| &start.cases).find(|case| !cases.contains(*case))
    {
        return Err(refusal(
            id,
            &format!("its case '{case}' can no longer be run, as the clocks or the device differ"),
        ));
    }
    // A tune's first point is the board as it was found.
    let mut pinned =
        state.cases.iter().filter(|case| state.tune.is_none() || case.point != state.cases[0].point);
    match pinned.find(|case| !points.contains(&case.point.with_variant(None))) {
        Some(case) => Err(refusal(id, &format!("'{}' no longer pins the clocks that it did", case.point))),
        None => Ok(()),
    }
}

fn refusal(id: &RunId, change: &str) -> anyhow::Error {
    bad_input!("--resume: run {id} can't carry on: {change}; put that back, or start a new run")
}

/// The service logs a reboot when it starts. Without the service, only the boot id shows one.
pub fn unlogged_reboot(state: &RunState, board: &Board) -> Option<Event> {
    let was_cut_by_reboot = state.end.is_none() && state.latest_boot_id != board.boot().boot_id;
    was_cut_by_reboot.then(|| Event::new(EventKind::Reboot, "the board rebooted in mid-run"))
}
