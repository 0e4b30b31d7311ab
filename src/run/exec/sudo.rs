//! Under sudo, the command runs as the user who called sudo, with their groups and home.

use std::env;
use std::process::Command;

use anyhow::{Context, Result};
use nix::unistd::{Uid, User};

use crate::run::account::{Account, is_under_sudo};

/// Gives the command that user's environment, and returns their account. `None` without sudo.
pub fn hand_to_caller(command: &mut Command) -> Result<Option<Account>> {
    if !is_under_sudo() {
        return Ok(None);
    }
    let id = |name| {
        env::var(name).ok().and_then(|id| id.parse().ok()).with_context(|| format!("${name} is no id"))
    };
    let uid = id("SUDO_UID")?;
    let Some(user) = User::from_uid(Uid::from_raw(uid)).context("cannot look up who called sudo")? else {
        command.env("HOME", "/").env_remove("USER").env_remove("LOGNAME");
        let gid = id("SUDO_GID")?;
        return Ok(Some(Account { uid, gid, groups: vec![gid] }));
    };
    command.env("HOME", &user.dir).env("USER", &user.name).env("LOGNAME", &user.name);
    Account::of(&user).map(Some)
}
