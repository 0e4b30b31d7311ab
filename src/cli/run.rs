//! `jetbench run`: the suite, or the named benchmarks.

use anyhow::Result;

use super::live::Live;
use super::plan_args::PlanArgs;
use super::{Global, route};
use crate::error::{Exit, bad_input};
use crate::plan::{Plan, SoakPlan};
use crate::record::Task;
use crate::record::store::Store;
use crate::run::{self, Job};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Finish a run that was cut off, with the settings that it had
    #[arg(long, value_name = "RUN")]
    pub resume: Option<String>,
    #[command(flatten)]
    pub plan: PlanArgs,
    #[command(flatten)]
    pub route: route::Args,
}

pub fn execute(global: &Global, args: Args) -> Result<Exit> {
    carry_out(global, Task::Run, &args, SoakPlan::default())
}

pub fn carry_out(global: &Global, task: Task, args: &Args, soak: SoakPlan) -> Result<Exit> {
    let plan = args.plan.plan(soak)?;
    run::check(task, &plan)?;
    let mut job = Job::new(task, plan);
    if let Some(run) = &args.resume {
        if job.plan != Plan::default() {
            return Err(bad_input!("--resume takes its settings from the run's log, so give no others"));
        }
        let stored = Store::new(global.state_dir.as_deref()).find_logged(run)?;
        job = Job { id: stored.id, resume: true, ..job };
    }
    Live::show(global, |live| route::submit(global, &args.route, job, live))
}
