//! `jetbench exec` and `tune`: the user's own program, under the same pins and stamps.

use anyhow::Result;

use super::live::LiveOutput;
use super::route;
use crate::cli::args::ExecArgs;
use crate::cli::{Format, Global};
use crate::error::{Exit, bad_input};
use crate::plan::{Plan, ProgramPlan, TunePlan, WorkPlan};
use crate::process::signals;
use crate::record::store::Store;
use crate::record::{Task, word};
use crate::run::exec::ProgramRunner;
use crate::run::exec::launcher::Program;
use crate::run::{self, Job};

pub fn execute(global: &Global, args: ExecArgs, tune: Option<TunePlan>) -> Result<Exit> {
    let task = if tune.is_some() { Task::Tune } else { Task::Exec };
    if args.route.detach {
        return Err(bad_input!("--detach: {} runs your command itself, so it has to stay", word(task)));
    }
    let work = WorkPlan { repeat: args.repeat, ..WorkPlan::default() };
    let (labels, require) = (args.labels.labels(), args.require.all());
    let flags = Plan {
        axes: args.axes,
        clocks: args.clocks,
        work,
        program: args.program,
        trace: args.trace,
        tune: tune.unwrap_or_default(),
        require,
        labels,
        ..Plan::default()
    };
    let plan = args.plan.as_deref().map(Plan::read).transpose()?.unwrap_or_default().overridden_by(flags)?;
    run::check(task, &plan)?;
    refuse_benchmark_settings(&plan)?;

    let program = Program { command: args.command, plan: plan.program.clone() };
    let job = match &args.resume {
        Some(run) => resumption(global, run, task, plan)?,
        None => Job::new(task, plan),
    };
    LiveOutput::show(global, |live| {
        let mut runner = ProgramRunner::start(&program, global.format != Format::Table, live)?;
        let ended = route::submit(global, &args.route, job, &mut runner);
        signals::received().map_or(ended, |signal| Ok(Exit::signal(signal as i32)))
    })
}

fn refuse_benchmark_settings(plan: &Plan) -> Result<()> {
    let work = WorkPlan { repeat: None, ..plan.work.clone() };
    match (Plan { benchmarks: plan.benchmarks.clone(), work, kernel: plan.kernel.clone(), ..Plan::default() })
        .settings()
        .keys()
        .next()
    {
        Some(key) => Err(bad_input!("the plan sets '{key}', which is for `jetbench run`")),
        None => Ok(()),
    }
}

/// The log's plan is the one that counts, so a flag that differs from it is refused and not ignored.
fn resumption(global: &Global, run: &str, task: Task, plan: Plan) -> Result<Job> {
    let stored = Store::new(global.state_dir.as_deref()).find_logged(run)?;
    let Some(start) = stored.start.filter(|start| start.task == task) else {
        return Err(bad_input!("--resume: run {} is no {}", stored.id, word(task)));
    };
    let differs = |(key, value): &(String, _)| start.plan.get(key) != Some(value);
    // --timeout may change. The supervisor compares the program's other settings with the logged results.
    let compared = Plan {
        program: ProgramPlan { beside: plan.program.beside.clone(), ..ProgramPlan::default() },
        ..plan.clone()
    };
    if let Some((key, _)) = compared.settings().into_iter().find(differs) {
        return Err(bad_input!("--resume: '{key}' is not as it was in run {}; leave it out", stored.id));
    }
    Ok(Job { id: stored.id, resume: true, ..Job::new(task, plan) })
}
