//! Works through the queue, with one supervisor process for each job.

use std::fs;
use std::io::{self, BufReader};
use std::os::unix::fs::lchown;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Stdio};
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::feed::Kind;
use super::logs::{self, Cut};
use super::queue::cancelled_early;
use super::ticket::Ticket;
use super::{Service, boot, journal};
use crate::board::{Board, pins};
use crate::error::Exit;
use crate::process::this_program;
use crate::record::Trigger;
use crate::run::{Account, Update};
use crate::service::protocol::{self, Outcome};
use crate::service::supervisor::Order;

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// As much of a supervisor's message as the service needs. Clients get its text untouched.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Heard {
    Line { seq: u64 },
    Progress { done: u64, total: u64, doing: String },
    Cue(IgnoredAny),
    Exit(Outcome),
}

pub fn work_through_queue(service: &Service) {
    while let Some(ticket) = service.queue.first() {
        let job = &ticket.job;
        let is_boot_run = job.origin.trigger == Trigger::Boot && !job.resume;
        if is_boot_run {
            boot::wait_for_idle_gpu(&service.board, service.settings.boot_wait.duration(), &ticket);
        }
        wait_for_free_board(&service.board, &ticket);
        if is_boot_run && !is_service_stopping(&ticket) {
            warn_if_failed(service.ledger.change(|entries| entries.boot_run_is_due = false));
        }
        let outcome = match ticket.stop_signal() {
            Some(signal) => cancelled_early(signal),
            None => carry_out(service, &ticket).unwrap_or_else(|error| Err(error).into()),
        };
        strike_from_ledger(service, &ticket, &outcome);
        if job.origin.trigger != Trigger::Person {
            warn_if_failed(logs::prune(&service.site.state_dir, service.settings.size_cap.elements(1)));
        }
        service.queue.finish(&ticket, outcome);
    }
}

fn is_service_stopping(ticket: &Ticket) -> bool {
    ticket.stop_signal() == Some(Signal::SIGTERM)
}

/// A soak that the next start is to carry on stays in it.
fn strike_from_ledger(service: &Service, ticket: &Ticket, outcome: &Outcome) {
    let job = &ticket.job;
    if logs::survives_reboots(job) {
        if is_service_stopping(ticket) {
            return;
        }
        if job.resume
            && let Some(why) = &outcome.error
        {
            logs::settle(&service.board, &service.site.state_dir, &job.id, Cut::NotResumed(why));
        }
    }
    warn_if_failed(service.ledger.change(|entries| entries.unfinished = None));
}

/// Waits out a run that was made without the service. Past `--wait`, the supervisor says who has the board.
fn wait_for_free_board(board: &Board, ticket: &Ticket) {
    let mut told = None;
    while let Some(holder) = pins::holder(board)
        && ticket.stop_signal().is_none()
        && !ticket.is_overdue()
    {
        let doing = format!("waiting for the board: {holder} holds it");
        if told.as_ref() != Some(&holder)
            && let Ok(note) = protocol::encode(&Update::Note(doing.clone()))
        {
            ticket.feed.push(Kind::Other, &note);
        }
        told = Some(holder);
        ticket.set_doing(doing);
        sleep(LOOK_EVERY);
    }
}

fn warn_if_failed(result: Result<()>) {
    if let Err(error) = result {
        journal::warn(format!("{error:#}"));
    }
}

fn carry_out(service: &Service, ticket: &Ticket) -> Result<Outcome> {
    let id = &ticket.job.id;
    service.ledger.change(|entries| entries.unfinished = Some(id.clone()))?;
    ticket.set_doing("starting".into());
    let mut supervisor = start_supervisor(service, ticket).context("cannot start the run's supervisor")?;
    journal::info(format!("{id} started"));
    let outcome = supervisor.stdout.take().and_then(|updates| pass_on_updates(updates, ticket));
    let status = ticket.reap(supervisor)?;
    Ok(outcome.unwrap_or_else(|| {
        logs::settle(&service.board, &service.site.state_dir, id, Cut::Crash);
        match ticket.stop_signal() {
            // The signal came before the supervisor was ready for it.
            Some(signal) if status.signal() == Some(signal as i32) => cancelled_early(signal),
            _ => Outcome::failed(Exit::UNABLE, format!("the run's supervisor died ({status})")),
        }
    }))
}

fn start_supervisor(service: &Service, ticket: &Ticket) -> io::Result<Child> {
    let mut command = this_program();
    // In a group of its own it gets our one signal, and not also the terminal's.
    command.arg("supervise").stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0);
    for name in ["NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"] {
        command.env_remove(name);
    }
    let mut site = service.site.clone();
    if let Some(account) = &mut site.worker_account {
        account.groups = service.board.gpu_groups();
        match jit_cache(&site.state_dir, account) {
            Ok(folder) => drop(command.env("CUDA_CACHE_PATH", folder)),
            Err(error) => journal::warn(format!("no cache for compiled kernels: {error}")),
        }
    }
    let order = Order { job: ticket.job.clone(), site, exec_limit: service.settings.exec_limit.duration() };
    let mut supervisor = command.spawn()?;
    ticket.adopt(&mut supervisor, &protocol::encode(&order)?);
    Ok(supervisor)
}

/// A Cortex-A57 compiles PTX slowly, and the workers have no home folder to keep the result in.
fn jit_cache(state_dir: &Path, account: &Account) -> io::Result<PathBuf> {
    let folder = std::path::absolute(state_dir.join("cuda-cache"))?;
    fs::create_dir_all(&folder)?;
    lchown(&folder, Some(account.uid), Some(account.gid))?;
    Ok(folder)
}

/// `None` if the supervisor went without a last word.
fn pass_on_updates(updates: ChildStdout, ticket: &Ticket) -> Option<Outcome> {
    let mut updates = BufReader::new(updates);
    loop {
        let text = protocol::read_line(&mut updates, protocol::MAX_REPLY_BYTES).ok()??;
        let kind = match serde_json::from_str(&text) {
            Ok(Heard::Exit(outcome)) => return Some(outcome),
            Ok(Heard::Line { seq }) => Kind::Line(seq),
            Ok(Heard::Cue(_)) => Kind::Cue,
            Ok(Heard::Progress { done, total, doing }) => {
                ticket.set_doing(format!("{doing} ({done} of {total} done)"));
                Kind::Other
            }
            Err(_) if serde_json::from_str::<IgnoredAny>(&text).is_ok() => Kind::Other,
            // A library printed this, or the supervisor died in mid-line.
            Err(_) => continue,
        };
        ticket.feed.push(kind, &text);
    }
}
