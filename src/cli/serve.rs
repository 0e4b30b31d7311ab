//! `jetbench serve`: the service.

use anyhow::Result;

use super::{Global, route};
use crate::error::Exit;
use crate::record::store;
use crate::service;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn execute(global: &Global, _args: Args) -> Result<Exit> {
    let state_dir = global.state_dir.clone().map_or_else(store::default_state_dir, Ok)?;
    service::serve(&route::socket(global), &global.sysroot, state_dir)?;
    Ok(Exit::OK)
}
