//! Carries out a plan: the supervisor holds the board and the log, and a worker holds the GPU.

pub mod doctor;
pub mod exec;
mod job;
mod limits;
mod scribe;
mod session;
pub mod soak;
mod stop;
mod suite;
mod verdict;
pub mod worker;

use anyhow::Result;

pub use job::{Account, Job, Observer, Site, Update};
pub use session::{Session, check_resumable};
pub use stop::{Halt, Stop, is_ignored};

use crate::bench;
use crate::error::{Exit, bad_input};
use crate::gpu::counters;
use crate::plan::Plan;
use crate::record::Task;

/// Refuses a plan that is wrong on any board. It touches nothing.
pub fn check(task: Task, plan: &Plan) -> Result<()> {
    plan.validate()?;
    bench::select(&plan.benchmarks)?;
    counters::check(plan.work.counters.as_deref().unwrap_or_default())?;
    if task == Task::Soak {
        return soak::check(plan);
    }
    let soak_settings = Plan { soak: plan.soak.clone(), ..Plan::default() }.settings();
    match soak_settings.keys().next() {
        Some(key) => Err(bad_input!("the plan sets '{key}', which is for `jetbench soak`")),
        None => Ok(()),
    }
}

/// Runs a job to its end. A signal ends it early, with the board put back and the log closed.
pub fn supervise(job: Job, site: &Site, observer: &mut dyn Observer) -> Result<Exit> {
    // The task of a run that is resumed is known only once its log is open.
    let session = Session::open(job, site, observer)?;
    if session.job.task == Task::Soak { soak::run(session, site) } else { suite::run(session) }
}
