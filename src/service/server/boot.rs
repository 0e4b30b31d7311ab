//! Start-up: settles the run that was cut off, and queues this boot's run.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use nix::unistd::Uid;

use super::logs::{self, Cut, Settled};
use super::queue::Queue;
use super::queued_job::QueuedJob;
use super::saved_state::SavedState;
use super::{access, syslog};
use crate::board::Board;
use crate::plan::{Plan, SoakPlan};
use crate::record::{RunId, Task, Trigger};
use crate::run::{self, Job};
use crate::service::messages::BootRun;

/// A desktop that is starting draws in bursts, so one quiet reading proves nothing.
const IDLE_TIME: Duration = Duration::from_secs(5);
const LOOK_EVERY: Duration = Duration::from_millis(100);

pub fn start_up(board: &Board, state_dir: &Path, saved: &SavedState, queue: &Queue) -> BootRun {
    let (before, boot_id) = (saved.values(), board.boot().boot_id);
    let new_boot = boot_id.is_none() || boot_id != before.boot_id;
    let cut = if new_boot { Cut::Reboot } else { Cut::Restart };
    let settled =
        before.unfinished.as_ref().map_or(Settled::EndedBefore, |id| logs::settle(board, state_dir, id, cut));
    let boot_run_was_cut =
        before.unfinished == before.boot_run.run && !matches!(settled, Settled::EndedBefore);
    let resumed = if let Settled::Resume(job) = settled { Some(*job) } else { None };

    let (mut boot_run, mut boot_job) = match (new_boot, before.unfinished) {
        (false, _) if !before.boot_run_is_due => (before.boot_run, None),
        (true, Some(id)) if boot_run_was_cut => (held_back(id), None),
        _ => plan_boot_run(board),
    };
    let saving = saved.change(|values| {
        values.boot_id = boot_id;
        values.boot_run = boot_run.clone();
        values.boot_run_is_due = boot_job.is_some();
        values.unfinished = resumed.as_ref().map(|job| job.id.clone());
    });
    // Unless the state is saved, a boot run that takes the board down would start again at each boot.
    if let Err(error) = saving
        && boot_job.take().is_some()
    {
        boot_run = without_run("failed", format!("{error:#}"));
    }
    let tell =
        if ["none", "started"].contains(&boot_run.state.as_str()) { syslog::info } else { syslog::warn };
    tell(format!("boot run: {}", boot_run.message));
    for job in resumed.into_iter().chain(boot_job) {
        if let Err(error) = queue.add(job) {
            syslog::warn(format!("{error:#}"));
        }
    }
    boot_run
}

fn held_back(cut_off: RunId) -> BootRun {
    let message = format!(
        "held back for this boot, because a reboot cut off the last one ({cut_off}); check the power supply"
    );
    BootRun { state: "held_back".into(), run: Some(cut_off), message }
}

fn without_run(state: &str, message: String) -> BootRun {
    BootRun { state: state.into(), run: None, message }
}

fn plan_boot_run(board: &Board) -> (BootRun, Option<Job>) {
    let path = board.path("/etc/jetbench/boot.toml");
    if !path.exists() {
        return (without_run("none", format!("none, as there is no {}", path.display())), None);
    }
    match boot_job(&path) {
        Ok(job) => {
            let message = format!("started as {}", job.id);
            (BootRun { state: "started".into(), run: Some(job.id.clone()), message }, Some(job))
        }
        Err(error) => (without_run("failed", format!("not started: {error:#}")), None),
    }
}

fn boot_job(path: &Path) -> Result<Job> {
    let plan = Plan::read(path)?;
    let task = if plan.soak == SoakPlan::default() { Task::Run } else { Task::Soak };
    run::check(task, &plan)?;
    ensure!(
        plan.kernel.kernel.is_none(),
        "the service opens no kernel: have a timer call `jetbench run --kernel`"
    );
    let origin = access::origin(Uid::effective(), Trigger::Boot);
    Ok(Job { id: RunId::new(), task, plan, origin, resume: false, kernel: None })
}

/// Returns when the GPU has been idle for a while, at the limit, or when the job is cancelled.
pub fn wait_for_idle_gpu(board: &Board, limit: Duration, queued: &QueuedJob) {
    queued.set_doing("waiting for the GPU to fall idle".into());
    let began = Instant::now();
    let mut last_busy = began;
    // A GPU that hasn't been woken yet has no load to read, and the desktop may be about to wake it.
    while board.is_jetson() && last_busy.elapsed() < IDLE_TIME && queued.stop_signal().is_none() {
        if board.gpu_load().is_some_and(|load| load > Board::IDLE_GPU_LOAD) {
            last_busy = Instant::now();
        }
        if began.elapsed() > limit {
            if last_busy > began {
                syslog::warn("the GPU did not fall idle within boot_wait: the boot run starts anyway");
            }
            return;
        }
        sleep(LOOK_EVERY);
    }
}
