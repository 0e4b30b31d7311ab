//! Not built yet.

use anyhow::Result;

use super::{Command, Global};
use crate::error::Exit;

pub fn execute(_host: &str, _global: &Global, _command: Command) -> Result<Exit> {
    anyhow::bail!("not built yet")
}
