//! `jetbench supervise`: what the service starts for each job.

use anyhow::Result;

use super::Global;
use crate::error::Exit;
use crate::service::supervisor;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn execute(_global: &Global, _args: Args) -> Result<Exit> {
    supervisor::carry_out_order()
}
