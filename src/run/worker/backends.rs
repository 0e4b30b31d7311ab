//! What the supervisor knows of back ends: which plans they can take, and which devices they have.

use std::time::Duration;

use anyhow::{Result, bail};

use super::child::{NoReply, WorkerProcess};
use super::protocol::{Refusal, WorkerCommand, WorkerReply};
use crate::backend::BackendFacts;
use crate::bench::{self, Benchmark, Case};
use crate::error::bad_input;
use crate::plan::{BackendName, Memory, Plan, WorkPlan};
use crate::run::StopFlag;

const LONGEST_LISTING: Duration = Duration::from_secs(60);

/// Refuses what only CUDA can do, if the plan's device is a back end's.
pub fn check_backend(plan: &Plan) -> Result<()> {
    let work = &plan.work;
    let Some(backend) = work.backend() else { return Ok(()) };
    let is_ported = |it: &Benchmark| it.cases(&WorkPlan::default(), None).iter().any(Case::runs_on_backend);
    let named = if plan.benchmarks.is_empty() { Vec::new() } else { bench::select(&plan.benchmarks)? };
    if let Some(other) = named.into_iter().find(|benchmark| !is_ported(benchmark)) {
        let allowed: Vec<_> = bench::all().filter(|it| is_ported(it)).map(|it| it.name).collect();
        return Err(bad_input!(
            "{} doesn't run on --device {backend} (allowed: stream, {})",
            other.name,
            allowed.join(", ")
        ));
    }
    let refusals = [
        (work.counters.is_some(), "--counters needs CUDA"),
        (work.warp_timers, "--warp-timers needs CUDA"),
        (work.memory.is_some_and(|memory| memory != Memory::Auto), "--memory chooses among CUDA's kinds"),
        (plan.soak.min_clock.is_some(), "--min-clock needs the cycles that a CUDA kernel counts"),
        (work.threads.is_some() && !plan.soak.with_cpu, "--threads sets jetbench's own threads"),
    ];
    match refusals.into_iter().find(|(is_given, _)| *is_given) {
        Some((_, why)) => Err(bad_input!("{why}, so it doesn't go with --device {backend}")),
        None => Ok(()),
    }
}

/// A worker is asked, since a driver may crash, or start threads and catch signals, as soon as it is loaded.
pub fn backend_devices(backend: BackendName) -> Result<Vec<BackendFacts>> {
    let mut process = WorkerProcess::start(None, false)?;
    process.send(&WorkerCommand::List(backend));
    match process.receive(Some(LONGEST_LISTING), &StopFlag::default()) {
        Ok(WorkerReply::Listed(devices)) => Ok(devices),
        Ok(WorkerReply::Refused(Refusal::Broken(cause))) => bail!(cause),
        Err(NoReply::Died(how)) => bail!("{how} while it loaded the drivers"),
        _ => bail!("the drivers did not answer"),
    }
}
