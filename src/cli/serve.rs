//! `jetbench serve`: the service.

use anyhow::Result;

use super::Global;
use crate::error::Exit;
use crate::record::store;
use crate::service;

#[derive(Debug, clap::Args)]
pub struct Args {}

pub fn execute(global: &Global, _args: Args) -> Result<Exit> {
    let state_dir = global.state_dir.clone().map_or_else(store::default_state_dir, Ok)?;
    let socket = global.socket.clone().unwrap_or_else(|| service::socket_to_serve(&global.sysroot));
    service::serve(&socket, &global.sysroot, state_dir)?;
    Ok(Exit::OK)
}
