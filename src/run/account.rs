//! Whom a child process runs as.

use std::ffi::CString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use nix::sys::prctl;
use nix::sys::signal::Signal;
use nix::unistd::{Gid, Uid, User, getgrouplist, setgid, setgroups, setuid};
use serde::{Deserialize, Serialize};

use crate::record::Origin;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    pub uid: u32,
    pub gid: u32,
    pub groups: Vec<u32>,
}

impl Account {
    /// The user, with all the groups that a login would give.
    pub fn of(user: &User) -> Result<Self> {
        let groups = getgrouplist(&CString::new(user.name.as_str())?, user.gid)
            .with_context(|| format!("cannot look up the groups of {}", user.name))?;
        let groups = groups.into_iter().map(Gid::as_raw).collect();
        Ok(Self { uid: user.uid.as_raw(), gid: user.gid.as_raw(), groups })
    }

    /// Whom a user's own code must run as. None where this process is theirs already.
    pub fn of_asker(origin: &Origin) -> Result<Option<Self>> {
        let uid = Uid::from_raw(origin.uid.context("it is not known who asked for this run")?);
        if uid == Uid::effective() {
            return Ok(None);
        }
        ensure!(
            Uid::effective().is_root(),
            "this service is another user's, and can't run a kernel as you: add --no-service"
        );
        Self::of(
            &User::from_uid(uid)?
                .with_context(|| format!("uid {uid} has no account to run the kernel as"))?,
        )
        .map(Some)
    }
}

pub fn is_under_sudo() -> bool {
    Uid::current().is_root() && std::env::var_os("SUDO_UID").is_some_and(|uid| !uid.is_empty() && uid != "0")
}

/// Makes the child run as `account`, if there is one, and die with the thread that starts it.
pub fn confine(command: &mut Command, account: Option<&Account>) {
    let ids = account.map(|Account { uid, gid, groups }| {
        (*uid, *gid, groups.iter().copied().map(Gid::from_raw).collect::<Vec<_>>())
    });
    let set_up = move || {
        if let Some((uid, gid, groups)) = &ids {
            setgroups(groups)?;
            setgid((*gid).into())?;
            setuid((*uid).into())?;
        }
        // The parent-death signal is set last, because a change of user clears it.
        Ok(prctl::set_pdeathsig(Signal::SIGKILL)?)
    };
    // SAFETY: these are bare system calls, which neither allocate nor lock.
    unsafe { command.pre_exec(set_up) };
}
