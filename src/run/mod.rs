//! Carries out a plan: the supervisor holds the board and the log, and a worker holds the GPU.

pub mod account;
mod card;
mod clock_verdict;
mod cooling;
pub mod doctor;
pub mod exec;
pub mod exec_messages;
mod expected;
mod gpu_access;
mod job;
mod load;
mod log_writer;
mod other_load;
mod peak_rates;
mod result;
mod resume;
mod session;
mod soak;
mod steady_clock;
mod steps;
mod stop;
mod suite;
mod switch;
mod tracer;
pub mod worker;

use anyhow::{Context, Result};

pub use job::{Job, Observer, RunEnvironment, Update};
use load::{Load, Step};
pub use resume::check_resumable;
use session::Session;
pub use stop::StopFlag;

use crate::bench;
use crate::error::{Exit, Signalled, bad_input};
use crate::gpu::counters;
use crate::plan::Plan;
use crate::process::signals;
use crate::record::{self, Task};

/// Refuses a plan that is wrong on any board. It touches nothing.
pub fn check(task: Task, plan: &Plan) -> Result<()> {
    plan.validate()?;
    bench::check_size(&bench::select(&plan.benchmarks)?, plan.work.size)?;
    worker::check_backend(plan)?;
    switch::refuse_as_a_load(&plan.program.beside).context("--beside")?;
    counters::check(plan.work.counters.as_deref().unwrap_or_default())?;
    let soak_only = Plan { soak: plan.soak.clone(), ..Plan::default() };
    let exec_only = Plan { program: plan.program.clone(), ..Plan::default() };
    let tune_only = Plan { tune: plan.tune.clone(), ..Plan::default() };
    for (owner, part) in [(Task::Soak, soak_only), (Task::Exec, exec_only), (Task::Tune, tune_only)] {
        let is_own = task == owner || (owner == Task::Exec && task.has_program());
        if let Some(key) = part.settings().keys().next().filter(|_| !is_own) {
            return Err(bad_input!("the plan sets '{key}', which is for `jetbench {}`", record::word(owner)));
        }
    }
    if task == Task::Soak { soak::check(plan) } else { Ok(()) }
}

/// Runs a job to its end. A signal ends it early, with the board put back and the log closed.
pub fn supervise(job: Job, environment: &RunEnvironment, observer: &mut dyn Observer) -> Result<Exit> {
    // A signal that comes while the run starts shows as a failure of whichever step it cut short.
    start_and_run(job, environment, observer)
        .map_err(|error| signals::received().map_or(error, |signal| Signalled(signal).into()))
}

fn start_and_run(job: Job, environment: &RunEnvironment, observer: &mut dyn Observer) -> Result<Exit> {
    let is_exec = job.task.has_program();
    let stop = StopFlag::on_signals(environment.exec_limit.filter(|_| is_exec))?;
    let reports = is_exec.then(|| observer.take_program_reports().context("no one runs the exec's command"));
    let program = reports.map(|reports| exec::ProgramExchange::open(reports?, &stop)).transpose()?;
    // The task of a run that is resumed is known only once its log is open.
    let mut session = Session::open(job, environment, observer, stop)?;
    let load = start_load(&mut session, program)?;
    session.run(load)
}

fn start_load(session: &mut Session, program: Option<exec::ProgramExchange>) -> Result<Box<dyn Load>> {
    let program_load =
        |session: &mut Session| exec::ProgramLoad::new(session, program.context("there is no command")?);
    Ok(match session.job.task {
        Task::Run => Box::new(suite::SuiteLoad::start(session)?),
        Task::Soak => Box::new(soak::SoakLoad::start(session)?),
        Task::Exec => Box::new(program_load(session)?),
        Task::Tune => {
            let program = program_load(session)?;
            Box::new(exec::TuneLoad::new(session, program)?)
        }
        Task::Unknown => return Err(bad_input!("this version of jetbench doesn't know the run's task")),
    })
}
