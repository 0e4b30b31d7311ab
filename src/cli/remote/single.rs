//! One host, whose output and prompts pass straight to the user.

use std::ffi::OsString;
use std::io::{self, Write};
use std::sync::Arc;

use anyhow::{Context, Result};
use nix::sys::signal::Signal;

use super::copies::LocalCopies;
use super::ssh::{Input, Ssh};
use super::wire::{RelayRequest, tag};
use crate::cli::command_line::CommandLine;
use crate::error::Exit;
use crate::process::signals::Listener;

pub fn carry_out(host: &str, request: RelayRequest, input: Input, copies: &mut LocalCopies) -> Result<Exit> {
    // A fetch leaves nothing to cancel on the board, so Ctrl-C just ends it.
    let is_command = matches!(request, RelayRequest::Command { .. });
    let mut ctrl_c = is_command.then(|| Listener::new(Signal::SIGINT)).transpose()?;
    let opening = request.opening()?;
    let ssh = Ssh::start(host, is_command, true)?;
    if let Some(ctrl_c) = &mut ctrl_c {
        let (first, second) = (Arc::clone(&ssh.control), Arc::clone(&ssh.control));
        ctrl_c.pass_on_once(move || first.interrupt(), move || second.hang_up())?;
    }
    let receive = |tag, payload: Vec<u8>| {
        match tag {
            tag::STDOUT => io::stdout().write_all(&payload).and_then(|()| io::stdout().flush())?,
            tag::STDERR => drop(io::stderr().write_all(&payload)),
            _ => copies.receive(tag, &payload),
        }
        Ok(())
    };
    ssh.exchange(&opening, input, receive)?.into_result()
}

/// Fetches the board's runs that the command names, and names the copies instead. Local files stay as they are.
pub fn fetch_runs(host: &str, words: &mut CommandLine, mut copies: LocalCopies) -> Result<()> {
    let on_board = |word: &OsString| super::run_on_board(word);
    let runs: Vec<_> = words.operands_and_values_mut("baseline").filter_map(|word| on_board(word)).collect();
    carry_out(host, RelayRequest::Fetch { runs }, Box::new(io::empty()), &mut copies)?;
    let mut paths = copies.fetched()?.into_iter();
    for operand in words.operands_and_values_mut("baseline").filter(|operand| on_board(operand).is_some()) {
        *operand = paths.next().with_context(|| format!("{host} did not send {}", operand.display()))?.into();
    }
    Ok(())
}
