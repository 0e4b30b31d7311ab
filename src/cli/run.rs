//! `jetbench run`: the suite, or the named benchmarks.

use anyhow::Result;

use super::live::Live;
use super::plan_args::PlanArgs;
use super::{Global, route};
use crate::error::Exit;
use crate::plan::SoakPlan;
use crate::record::{RunId, Task};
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
    let plan = args.plan.plan(SoakPlan::default())?;
    run::check(Task::Run, &plan)?;
    let job = Job { id: RunId::new(), task: Task::Run, plan, origin: run::this_person(), resume: false };
    route::submit(global, &args.route, job, &mut Live::new(global))
}
