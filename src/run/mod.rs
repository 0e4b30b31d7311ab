//! Carries out a plan: the supervisor holds the board and the log, and a worker holds the GPU.

pub mod doctor;
pub mod exec;
mod job;

use anyhow::Result;

pub use job::{Account, Job, Observer, Site, Update, this_person};

use crate::error::Exit;
use crate::plan::Plan;
use crate::record::Task;

/// Refuses a plan that is wrong on any board. It touches nothing.
pub fn check(_task: Task, plan: &Plan) -> Result<()> {
    plan.validate()
}

/// Runs a job to its end. A signal ends it early, with the board put back and the log closed.
pub fn supervise(_job: Job, _site: &Site, _observer: &mut dyn Observer) -> Result<Exit> {
    anyhow::bail!("not built yet")
}
