//! `--host`: a command carried out on boards, each over a connection of the user's own `ssh`.
//!
//! The board's login shell only ever sees the words `jetbench relay`. The arguments travel as data
//! on its stdin, so they need no quoting, whichever shell that is.

mod copies;
mod several;
mod single;
mod ssh;
pub mod wire;

use std::ffi::OsStr;
use std::io::{self, Cursor};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command_line::CommandLine;
use super::export::junit;
use super::global::Global;
use super::repeated_flags;
use crate::error::{Exit, bad_input};
use crate::input::read_text;
use crate::plan::Plan;
use crate::plan::kernel::KernelFiles;
use crate::record::RunId;
use copies::LocalCopies;
use several::Hosts;
use ssh::Input;
use wire::{RelayRequest, Terminal};

/// `work_here` carries out a command that only reads logs, once its words name the local copies.
pub fn execute(global: &Global, work_here: impl FnOnce(&CommandLine) -> Result<Exit>) -> Result<Exit> {
    let hosts = Hosts::new(host_names()?, global)?;
    let mut words = CommandLine::parse(std::env::args_os().skip(1))?;
    words.remove("host");
    words.remove("host-timeout");
    let mut copies = LocalCopies::new(global.own_state_dir()?);
    match words.verb() {
        "trend" if words.operands.is_empty() => several::analyse(&hosts, words, work_here),
        "show" | "compare" | "report" | "trend" => {
            if words.operands.is_empty() {
                words.operands.push("latest".into());
            }
            let Some(host) = hosts.single() else { return several::analyse(&hosts, words, work_here) };
            single::fetch_runs(host, &mut words, copies)?;
            work_here(&words)
        }
        verb @ ("serve" | "ssh-gate" | "relay" | "manual" | "supervise" | "guardian" | "worker"
        | "launcher") => Err(bad_input!("--host: `{verb}` is run on the board itself")),
        _ => {
            let Some(host) = hosts.single() else { return several::carry_out(&hosts, words, global.format) };
            let (request, stdin) = command_request(&mut words, Terminal::ours())?;
            let input: Input = match stdin {
                Some(text) => Box::new(Cursor::new(text)),
                None => Box::new(io::stdin()),
            };
            let exit = single::carry_out(host, request, input, &mut copies);
            copies.print_paths();
            exit.inspect(|_| junit::leave_to_another())
        }
    }
}

/// In the order given, and each once.
fn host_names() -> Result<Vec<String>> {
    let mut hosts = Vec::new();
    for host in repeated_flags::values_of("--host", std::env::args_os().skip(1)) {
        if host.is_empty() || host.starts_with('-') || host.contains("@-") || !host.chars().all(is_plain) {
            return Err(bad_input!(
                "--host '{host}': allowed: BOARD or USER@BOARD, not starting with '-'; \
                 each board takes a --host of its own, and ports and keys go in ~/.ssh/config"
            ));
        }
        if !hosts.contains(&host) {
            hosts.push(host);
        }
    }
    Ok(hosts)
}

/// ssh may put a host's name into a `ProxyCommand`, where a shell reads it.
fn is_plain(c: char) -> bool {
    c.is_alphanumeric() || "@.-_:/%+[]".contains(c)
}

/// An id or `latest` is the board's, and anything else is a local path.
fn run_on_board(operand: &OsStr) -> Option<RunId> {
    operand.to_str()?.parse().ok()
}

/// The request, and the text of the command's stdin; `None` where that is the user's own.
fn command_request(
    words: &mut CommandLine,
    terminal: Option<Terminal>,
) -> Result<(RelayRequest, Option<String>)> {
    // --state-dir is the place of the local copy. The board logs where it always does.
    words.remove("state-dir");
    let (plan, planned_kernel) = take_plan(words)?.unzip();
    // The plan travels on the command's stdin, unless the user's program or a kernel's files need that.
    let (stdin, plan) = if ["exec", "tune"].contains(&words.verb()) {
        (None, plan)
    } else if let Some(files) = take_kernel(words, planned_kernel.flatten())? {
        (Some(files), plan)
    } else {
        (Some(plan.unwrap_or_default()), None)
    };
    Ok((RelayRequest::Command { words: words.to_args(), terminal, plan }, stdin))
}

/// Reads and checks the local file that `--plan` names, and makes the flag `--plan -`. Gives its text, and its kernel.
fn take_plan(words: &mut CommandLine) -> Result<Option<(String, Option<PathBuf>)>> {
    let Some(path) = words.values_mut("plan").next() else { return Ok(None) };
    let text = read_text(Path::new(path))?;
    let plan = Plan::from_file(Path::new(path), &text)?;
    *path = "-".into();
    Ok(Some((text, plan.kernel.kernel)))
}

/// Reads the local files of the kernel that the flag or else the plan names, and tells the board to expect them.
fn take_kernel(words: &mut CommandLine, planned: Option<PathBuf>) -> Result<Option<String>> {
    let Some(path) = words.values_mut("kernel").last().map(|path| PathBuf::from(&path)).or(planned) else {
        return Ok(None);
    };
    let files = serde_json::to_string(&KernelFiles::read(&path)?)?;
    words.set("kernel", Some(path.into()));
    words.set("kernel-on-stdin", None);
    Ok(Some(files))
}
