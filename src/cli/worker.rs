//! `jetbench worker`: what a supervisor starts, with their link as its standard input.

use std::os::fd::AsFd;

use anyhow::Result;

use crate::error::Exit;
use crate::run::worker;

pub fn execute() -> Result<Exit> {
    worker::serve(std::io::stdin().as_fd().try_clone_to_owned()?.into())?;
    Ok(Exit::OK)
}
