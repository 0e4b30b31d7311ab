//! `jetbench soak`: a checked load for minutes or days, with a verdict.

use anyhow::Result;

use super::{Global, run};
use crate::error::Exit;
use crate::plan::SoakPlan;
use crate::record::Task;

#[derive(Debug, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    soak: SoakPlan,
    #[command(flatten, next_help_heading = None)]
    run: run::Args,
}

pub fn execute(global: &Global, args: Args) -> Result<Exit> {
    run::carry_out(global, Task::Soak, &args.run, args.soak)
}
