//! Commands that only read logs, over the runs of several hosts. Each run's name becomes a folder of the
//! hosts' logs, which those commands already take as a fleet.

use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use anyhow::Result;
use serde::Deserialize;

use super::connections::{Answer, Connections, Request};
use super::{Hosts, outcome, worst};
use crate::cli::command_line::CommandLine;
use crate::cli::remote::wire::RelayRequest;
use crate::cli::remote::{command_request, run_on_board};
use crate::error::{Exit, Signalled, bad_input};
use crate::process::signals;
use crate::protocol::ExitMessage;
use crate::record::RunId;

/// Every board has these, and any other name is that of one board's run.
const ON_EVERY_BOARD: [&str; 2] = ["latest", "previous"];

/// The logs that each host has sent.
type Logs = Vec<Vec<PathBuf>>;

struct Fetcher<'a> {
    hosts: &'a Hosts,
    /// By host. One that has failed is asked no more.
    ends: Vec<ExitMessage>,
}

/// With no operand, the command gets every run of every host.
pub fn analyse(
    hosts: &Hosts,
    mut words: CommandLine,
    work_here: impl FnOnce(&CommandLine) -> Result<Exit>,
) -> Result<Exit> {
    let mut fetcher = Fetcher { hosts, ends: vec![ExitMessage::OK; hosts.names.len()] };
    let (links, mut folders) = (tempfile::Builder::new().prefix("jetbench-").tempdir()?, Vec::new());
    if words.operands.is_empty() {
        folders.push((links.path().join("runs"), fetcher.history()?, true));
        words.operands.push(folders[0].0.clone().into());
    }
    for operand in words.operands_and_values_mut("baseline") {
        let Some(run) = run_on_board(operand) else { continue };
        let (folder, is_on_all) = (links.path().join(run.as_str()), ON_EVERY_BOARD.contains(&run.as_str()));
        if folders.iter().all(|(known, ..)| *known != folder) {
            let logs = fetcher.fetch(|_| vec![run.clone()], is_on_all)?;
            if !is_on_all && logs.iter().all(Vec::is_empty) {
                let exit = worst(hosts, &fetcher.ends);
                anyhow::ensure!(exit == Exit::OK, "no host that answered has a run '{run}'");
                return Err(bad_input!("none of the hosts has a run '{run}'; `runs` lists them"));
            }
            folders.push((folder.clone(), logs, is_on_all));
        }
        *operand = folder.into();
    }
    for (folder, logs, is_on_all) in &folders {
        fetcher.fill(folder, logs, *is_on_all)?;
    }
    if fetcher.ends.iter().all(|end| end.exit != Exit::OK) {
        return Ok(worst(hosts, &fetcher.ends));
    }
    let exit = work_here(&words);
    let failure = worst(hosts, &fetcher.ends);
    exit.map(|exit| failure.worse(exit))
}

impl Fetcher<'_> {
    /// A released board can only be asked for runs by name, so it is asked for their names first.
    fn history(&mut self) -> Result<Logs> {
        #[derive(Deserialize)]
        struct Listed {
            run: RunId,
        }
        let mut runs = vec![Vec::new(); self.ends.len()];
        let (list, _) = command_request(&mut CommandLine::parse(["runs", "--format=json"])?, None)?;
        let list = list.opening()?;
        self.ask(
            |_| Ok(list.clone()),
            true,
            |host, line| runs[host].extend(serde_json::from_slice(line).map(|it: Listed| it.run)),
        )?;
        self.fetch(|host| runs[host].clone(), true)
    }

    fn fetch(&mut self, runs: impl Fn(usize) -> Vec<RunId>, is_on_all: bool) -> Result<Logs> {
        self.ask(|host| RelayRequest::Fetch { runs: runs(host) }.opening(), is_on_all, |_, _| {})
    }

    /// Unless `is_on_all`, a board may answer that it has no such run.
    fn ask(
        &mut self,
        opening: impl Fn(usize) -> io::Result<String>,
        is_on_all: bool,
        mut read: impl FnMut(usize, &[u8]),
    ) -> Result<Logs> {
        let (mut logs, mut requests) = (vec![Vec::new(); self.ends.len()], Vec::new());
        for host in (0..self.ends.len()).filter(|&host| self.ends[host].exit == Exit::OK) {
            requests.push(Request { host, opening: opening(host)?, input: Box::new(io::empty()) });
        }
        let mut connections = Connections::open(self.hosts, requests.into_iter(), false)?;
        let mut read = |host, line: &[u8]| {
            read(host, line);
            Ok(())
        };
        while let Some(Answer { host, end, copies }) = connections.next_answer(&mut read)? {
            let lacks_run = end.error.as_ref().is_some_and(|_| end.exit == Exit::BAD_INPUT);
            match end.exit {
                Exit::OK => logs[host] = copies?,
                _ if lacks_run && !is_on_all => {}
                _ => {
                    connections.news.say(host, &outcome(&end));
                    self.ends[host] = end;
                }
            }
        }
        signals::received().map_or(Ok(logs), |signal| Err(Signalled(signal).into()))
    }

    /// A host that has failed leaves an empty log, which each command shows as a board with no verdict.
    fn fill(&self, folder: &Path, logs: &Logs, is_on_all: bool) -> io::Result<()> {
        fs::create_dir(folder)?;
        let mut linked = std::collections::HashSet::new();
        for ((name, end), logs) in self.hosts.names.iter().zip(&self.ends).zip(logs) {
            // A folder's hidden files are passed over.
            let name = name.replace('/', "_").trim_start_matches('.').to_owned();
            if is_on_all && (end.exit != Exit::OK || logs.is_empty()) {
                fs::write(folder.join(format!("{name}.jsonl")), "")?;
                continue;
            }
            for log in logs.iter().filter(|&log| linked.insert(log)) {
                let link = format!("{name}.{}", log.file_name().unwrap_or_default().display());
                symlink(path::absolute(log)?, folder.join(link))?;
            }
        }
        Ok(())
    }
}
