//! `jetbench soak`: a checked load for minutes or days, with a verdict.

use anyhow::Result;

use super::{Global, run};
use crate::error::Exit;
use crate::plan::SoakPlan;
use crate::record::Task;

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(mut_args(as_a_soak_takes_it))]
pub struct Args {
    #[command(flatten)]
    soak: SoakPlan,
    #[command(flatten, next_help_heading = None)]
    run: run::Args,
}

/// The flags are `run`'s, but a soak has no sweep and keeps no samples.
fn as_a_soak_takes_it(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "benchmarks" => arg.help("The load. Left out: fma.f32, reg, shm, glb and stream.nstream, in turn"),
        "freq" => {
            arg.help("GPU clock: max, min, keep or a value (614.4MHz). Left out: max where it can be pinned")
        }
        "cool_to" => arg.help("Before the load, wait until the board has cooled to this, such as 45C"),
        "cool_timeout" => arg.help("Longest wait for --cool-to [default: 5m]"),
        "seed" | "repeat" | "counters" | "warp_timers" => arg.hide(true),
        _ => arg,
    }
}

pub fn execute(global: &Global, args: Args) -> Result<Exit> {
    run::carry_out(global, Task::Soak, &args.run, args.soak)
}
