//! `jetbench run` and `jetbench soak`.

use anyhow::{Context, Result, ensure};

use super::live::LiveOutput;
use super::{route, ssh_gate};
use crate::cli::args::RunArgs;
use crate::cli::{Global, print};
use crate::error::{Exit, bad_input};
use crate::plan::kernel::KernelFiles;
use crate::plan::{Plan, SoakPlan};
use crate::record::Task;
use crate::record::store::Store;
use crate::run::{self, Job};

pub fn execute(global: &Global, task: Task, args: &RunArgs, soak: SoakPlan) -> Result<Exit> {
    let plan = args.plan.plan(soak)?;
    run::check(task, &plan)?;
    let mut job = Job { kernel: kernel_files(&plan, args.plan.kernel_on_stdin)?, ..Job::new(task, plan) };
    if let Some(run) = &args.resume {
        if job.plan != (Plan { kernel: job.plan.kernel.clone(), ..Plan::default() }) {
            return Err(bad_input!("--resume takes its settings from the run's log, so give no others"));
        }
        let stored = Store::new(global.state_dir.as_deref()).find_logged(run)?;
        job = Job { id: stored.id, resume: true, ..job };
    } else if let Some(files) = &job.kernel {
        files.spec(&job.plan)?;
    }
    job.kernel.iter().for_each(|files| print::note(&format!("building {files:?}")));
    LiveOutput::show(global, |live| route::submit(global, &args.route, job, live))
}

fn kernel_files(plan: &Plan, is_on_stdin: bool) -> Result<Option<KernelFiles>> {
    let Some(path) = &plan.kernel.kernel else { return Ok(None) };
    ensure!(!ssh_gate::is_behind_gate(), "this key may not run a kernel, in a plan or by --kernel");
    match is_on_stdin {
        true => serde_json::from_reader(std::io::stdin().lock()).context("the kernel's files did not arrive"),
        false => KernelFiles::read(path).map(Some),
    }
}
