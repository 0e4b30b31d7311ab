//! Sends a job to the service when it answers, and else carries it out here.

use anyhow::Result;

use super::Global;
use crate::board::sensors::Instruments;
use crate::error::Exit;
use crate::run::{self, Job, Observer};

#[derive(Debug, Default, clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    pub instruments: Instruments,
}

pub fn submit(global: &Global, args: &Args, job: Job, observer: &mut dyn Observer) -> Result<Exit> {
    run::supervise(job, &global.site(args.instruments.clone())?, observer)
}
