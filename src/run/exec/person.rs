//! Whom the command runs as under sudo: the person who asked, with their groups and home.

use std::env;
use std::ffi::CString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Context, Result};
use nix::unistd::{Gid, Uid, User, getgrouplist, setgid, setgroups, setuid};

pub struct Person {
    pub uid: Uid,
    gid: Gid,
    groups: Vec<Gid>,
    /// None for a user whom the password file doesn't know.
    user: Option<User>,
}

impl Person {
    /// None unless this process is root on another user's behalf.
    pub fn behind_sudo() -> Result<Option<Self>> {
        let id = |name| {
            env::var(name).ok().and_then(|id| id.parse().ok()).with_context(|| format!("${name} is no id"))
        };
        if !Uid::current().is_root() || env::var_os("SUDO_UID").is_none_or(|uid| uid.is_empty() || uid == "0")
        {
            return Ok(None);
        }
        let uid = Uid::from_raw(id("SUDO_UID")?);
        let Some(user) = User::from_uid(uid).context("cannot look up who called sudo")? else {
            let gid = Gid::from_raw(id("SUDO_GID")?);
            return Ok(Some(Self { uid, gid, groups: vec![gid], user: None }));
        };
        let groups = getgrouplist(&CString::new(user.name.as_str())?, user.gid)
            .with_context(|| format!("cannot look up the groups of {}", user.name))?;
        Ok(Some(Self { uid, gid: user.gid, groups, user: Some(user) }))
    }

    pub fn take_over(&self, command: &mut Command) {
        match &self.user {
            Some(user) => command.env("HOME", &user.dir).env("USER", &user.name).env("LOGNAME", &user.name),
            None => command.env("HOME", "/").env_remove("USER").env_remove("LOGNAME"),
        };
        let (uid, gid, groups) = (self.uid, self.gid, self.groups.clone());
        // SAFETY: the three calls are async-signal-safe, and nothing is allocated.
        unsafe {
            command.pre_exec(move || {
                Ok(setgroups(&groups).and_then(|()| setgid(gid)).and_then(|()| setuid(uid))?)
            })
        };
    }
}
