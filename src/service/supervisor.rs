//! The process that the service starts for each job: an order on stdin, updates on stdout.

use std::io::{self, BufReader, Stdin};
use std::sync::mpsc::{self, SyncSender};
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

use super::protocol::{self, Reply};
use crate::error::Exit;
use crate::process;
use crate::record::Task;
use crate::run::exec::Report;
use crate::run::{self, Job, Observer, Site, Update};

const REPORTS_IN_FLIGHT: usize = 1024;

/// The first line of stdin. Each later one is an `exec`'s report, or `null` after the last of them.
#[derive(Debug, Serialize, Deserialize)]
pub struct Order {
    pub job: Job,
    pub site: Site,
    pub exec_limit: Duration,
}

struct ToService;

impl Observer for ToService {
    fn update(&mut self, update: &Update) -> io::Result<()> {
        process::send(io::stdout(), update)
    }
}

pub fn carry_out_order() -> Result<Exit> {
    let mut input = BufReader::new(io::stdin());
    let order = protocol::read_line(&mut input, protocol::MAX_REPLY_BYTES)?.unwrap_or_default();
    let Order { job, site, exec_limit } =
        serde_json::from_str(&order).context("`supervise` takes its order from the service")?;
    let (sender, reports) = mpsc::sync_channel(REPORTS_IN_FLIGHT);
    std::thread::spawn(move || listen(input, sender));
    let result = match job.task {
        Task::Exec => run::exec::record(job, &site, &mut ToService, reports, Some(exec_limit)),
        _ => run::supervise(job, &site, &mut ToService),
    };
    process::send(io::stdout(), &Reply::Exit(result.into()))?;
    Ok(Exit::OK)
}

/// Passes reports on, and ends the run if the service dies.
fn listen(mut input: BufReader<Stdin>, sender: SyncSender<Report>) {
    let mut sender = Some(sender);
    while let Ok(Some(line)) = protocol::read_line(&mut input, protocol::MAX_REQUEST_BYTES) {
        let report: Option<Report> = serde_json::from_str(&line).unwrap_or_default();
        sender = sender.filter(|sender| report.is_some_and(|report| sender.send(report).is_ok()));
    }
    let _ = kill(Pid::this(), Signal::SIGTERM);
}
