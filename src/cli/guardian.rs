//! `jetbench guardian`: started by a run, to restore the clocks if the run dies.

use anyhow::Result;

use super::Global;
use crate::board::{Board, pins};
use crate::error::Exit;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn execute(global: &Global, _args: Args) -> Result<Exit> {
    pins::stand_guard(&Board::without_family(&global.sysroot)?)?;
    Ok(Exit::OK)
}
