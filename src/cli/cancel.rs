//! Not built yet.

use anyhow::Result;

use super::Global;
use crate::error::Exit;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn execute(_global: &Global, _args: Args) -> Result<Exit> {
    anyhow::bail!("not built yet")
}
