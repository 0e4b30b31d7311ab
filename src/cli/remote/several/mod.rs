//! Several hosts at once. Each gets the request that it would get alone, and the answers are joined here.

mod connections;
mod documents;
mod fetch;
mod news;
mod output;
mod shared_stdin;

use std::io::Cursor;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::ssh::Input;
use crate::cli::command_line::CommandLine;
use crate::cli::{Format, Global, print};
use crate::error::{Exit, bad_input};
use crate::input::Seconds;
use crate::protocol::ExitMessage;
use connections::{Connections, Request};
pub use fetch::analyse;
use output::Output;
use shared_stdin::SharedStdin;

pub struct Hosts {
    names: Vec<String>,
    timeout: Option<Duration>,
    state_dir: PathBuf,
}

impl Hosts {
    pub fn new(names: Vec<String>, global: &Global) -> Result<Self> {
        Ok(Self {
            names,
            timeout: global.host_timeout.map(Seconds::duration),
            state_dir: global.own_state_dir()?,
        })
    }

    /// The host, if it is the only one and has no time limit to be watched for.
    pub fn single(&self) -> Option<&str> {
        (self.names.len() == 1 && self.timeout.is_none()).then(|| self.names[0].as_str())
    }
}

/// Runs a command on every host.
pub fn carry_out(hosts: &Hosts, mut words: CommandLine, format: Format) -> Result<Exit> {
    if format == Format::Perfetto {
        return Err(bad_input!("--format perfetto takes one --host; --format json takes several"));
    }
    let (request, stdin) = super::command_request(&mut words, None)?;
    let (opening, shared) = (request.opening()?, stdin.is_none().then(SharedStdin::new).transpose()?);
    let request = |host| {
        let input: Input = match &shared {
            Some(shared) => Box::new(shared.reader()),
            None => Box::new(Cursor::new(stdin.clone().unwrap_or_default())),
        };
        Request { host, opening: opening.clone(), input }
    };
    let mut output = Output::new(hosts, format, words.verb());
    let mut connections = Connections::open(hosts, (0..hosts.names.len()).map(request), true)?;
    let mut ends = vec![ExitMessage::OK; hosts.names.len()];
    while let Some(answer) = connections.next_answer(&mut |host, line| output.line(host, line))? {
        connections.news.around(|| output.end(answer.host, &answer.end))?;
        connections.tell_of(&answer);
        ends[answer.host] = answer.end;
    }
    drop(connections);
    output.finish(&ends)?;
    let exit = worst(hosts, &ends);
    let unsent = shared.and_then(|shared| shared.problem());
    unsent.iter().for_each(|problem| print::news(&format!("error: stdin was cut short: {problem}")));
    Ok(unsent.map_or(exit, |_| exit.worse(Exit::UNABLE)))
}

/// Names the hosts that failed, and gives the code that speaks for all, whatever their order.
fn worst(hosts: &Hosts, ends: &[ExitMessage]) -> Exit {
    let failed = hosts.names.iter().zip(ends).filter(|(_, end)| end.exit != Exit::OK);
    let names: Vec<_> = failed.map(|(name, end)| format!("{name} (exit code {})", end.exit.0)).collect();
    if !names.is_empty() {
        print::news(&format!("{} of {} did not succeed: {}", names.len(), ends.len(), names.join(", ")));
    }
    let mut exits: Vec<_> = ends.iter().map(|end| end.exit).collect();
    exits.sort_by_key(|exit| std::cmp::Reverse(exit.0));
    exits.into_iter().fold(Exit::OK, Exit::worse)
}

/// `done`, or the exit code and its cause.
fn outcome(end: &ExitMessage) -> String {
    match (end.exit, &end.error) {
        (Exit::OK, _) => "done".into(),
        (Exit(code), Some(error)) => format!("exit code {code}: {error}"),
        (Exit(code), None) => format!("exit code {code}"),
    }
}
