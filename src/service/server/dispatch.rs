//! Works through the queue, with one supervisor process for each job.

use std::fs;
use std::io;
use std::os::unix::fs::lchown;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::thread::sleep;
use std::time::Duration;

use anyhow::{Context, Result};
use nix::sys::signal::Signal;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::logs::{self, Cut};
use super::queue::cancelled_early;
use super::queued_job::QueuedJob;
use super::update_buffer::UpdateKind;
use super::{Service, boot, syslog, textfile};
use crate::board::pins;
use crate::error::Exit;
use crate::process::link::Link;
use crate::process::signals::{self, InChild};
use crate::process::{lines, this_program};
use crate::protocol::ExitMessage;
use crate::record::Trigger;
use crate::run::Update;
use crate::run::account::Account;

const LOOK_EVERY: Duration = Duration::from_millis(200);

/// As much of a supervisor's message as the service needs. Clients get its text untouched.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum SupervisorMessage {
    Line {
        seq: u64,
    },
    Progress {
        done: u64,
        total: u64,
        doing: String,
    },
    #[serde(rename = "cue")]
    Instruction(IgnoredAny),
    Exit(ExitMessage),
}

pub fn work_through_queue(service: &Service) {
    textfile::update(service);
    while let Some(queued) = service.queue.first() {
        let job = &queued.job;
        let is_boot_run = job.origin.trigger == Trigger::Boot && !job.resume;
        if is_boot_run {
            boot::wait_for_idle_gpu(&service.board, service.settings.boot_wait.duration(), &queued);
        }
        wait_for_free_board(service, &queued);
        if is_boot_run && !is_service_stopping(&queued) {
            warn_if_failed(service.saved.change(|values| values.boot_run_is_due = false));
        }
        let exit = match queued.stop_signal() {
            Some(signal) => cancelled_early(signal),
            None => carry_out(service, &queued).unwrap_or_else(|error| Err(error).into()),
        };
        forget_unfinished(service, &queued, &exit);
        if job.origin.trigger != Trigger::Person {
            warn_if_failed(logs::prune(
                &service.environment.state_dir,
                service.settings.size_cap.elements(1),
            ));
        }
        // Long logs could hold up a shutdown, and the next start writes the file anyway.
        if !is_service_stopping(&queued) {
            textfile::update(service);
        }
        service.queue.finish(&queued, exit);
    }
}

fn is_service_stopping(queued: &QueuedJob) -> bool {
    queued.stop_signal() == Some(Signal::SIGTERM)
}

/// Takes an ended job out of the saved state, unless it is a soak that the service's next start resumes.
fn forget_unfinished(service: &Service, queued: &QueuedJob, exit: &ExitMessage) {
    let job = &queued.job;
    if logs::survives_reboots(job) {
        if is_service_stopping(queued) {
            return;
        }
        if job.resume
            && let Some(why) = &exit.error
        {
            logs::settle(&service.board, &service.environment.state_dir, &job.id, Cut::NotResumed(why));
        }
    }
    warn_if_failed(service.saved.change(|values| values.unfinished = None));
}

/// Waits for the end of a run that was made without the service.
fn wait_for_free_board(service: &Service, queued: &Arc<QueuedJob>) {
    let mut told = None;
    while queued.stop_signal().is_none() {
        let holder = pins::holder(&service.board);
        service.queue.set_board_holder(queued, holder.clone());
        let Some(holder) = holder else { return };
        let doing = format!("waiting for the board: {holder} holds it");
        if told.as_ref() != Some(&holder)
            && let Ok(note) = lines::encode(&Update::Note(doing.clone()))
        {
            queued.updates.push(UpdateKind::Other, &note);
        }
        told = Some(holder);
        queued.set_doing(doing);
        sleep(LOOK_EVERY);
    }
}

fn warn_if_failed(result: Result<()>) {
    if let Err(error) = result {
        syslog::warn(format!("{error:#}"));
    }
}

fn carry_out(service: &Service, queued: &QueuedJob) -> Result<ExitMessage> {
    let id = &queued.job.id;
    service.saved.change(|values| values.unfinished = Some(id.clone()))?;
    queued.set_doing("starting".into());
    let (supervisor, mut link) =
        start_supervisor(service, queued).context("cannot start the run's supervisor")?;
    syslog::info(format!("{id} started"));
    let exit = pass_on_updates(&mut link, queued);
    link.sender().hang_up();
    let status = queued.reap(supervisor)?;
    Ok(exit.unwrap_or_else(|| {
        logs::settle(&service.board, &service.environment.state_dir, id, Cut::Crash);
        ExitMessage::failed(Exit::UNABLE, format!("the run's supervisor died ({status})"))
    }))
}

fn start_supervisor(service: &Service, queued: &QueuedJob) -> io::Result<(Child, Link)> {
    let mut command = this_program();
    // In its own process group it gets only the signal that we send, and not the terminal's as well.
    command.arg("supervise").stdin(Stdio::null()).stdout(Stdio::null()).process_group(0);
    // A cancel that comes while it starts must neither kill it nor get lost.
    signals::set_in_child(&mut command, &signals::stop_signals(), InChild::Deferred);
    for name in ["NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"] {
        command.env_remove(name);
    }
    let mut environment = service.environment.clone();
    if let Some(account) = &mut environment.worker_account {
        account.groups = service.board.gpu_groups();
        match jit_cache(&environment.state_dir, account) {
            // OpenCL's drivers use the second, and PoCL has no device without a cache.
            Ok(folder) => drop(command.env("CUDA_CACHE_PATH", &folder).env("XDG_CACHE_HOME", &folder)),
            Err(error) => syslog::warn(format!("no cache for compiled kernels: {error}")),
        }
    }
    let (supervisor, link) = Link::spawn(&mut command)?;
    // If this fails the supervisor has died, which its exit status tells better.
    let _ = link.send(&(&queued.job, environment));
    queued.attach(&supervisor, link.sender());
    Ok((supervisor, link))
}

/// Makes a folder for compiled kernels: a Cortex-A57 compiles PTX slowly, and the workers have no home.
fn jit_cache(state_dir: &Path, account: &Account) -> io::Result<PathBuf> {
    let folder = std::path::absolute(state_dir.join("cuda-cache"))?;
    fs::create_dir_all(&folder)?;
    lchown(&folder, Some(account.uid), Some(account.gid))?;
    Ok(folder)
}

/// Returns the supervisor's exit message, or `None` if it died without one.
fn pass_on_updates(link: &mut Link, queued: &QueuedJob) -> Option<ExitMessage> {
    loop {
        let text = link.receive_line().ok()?.filter(|text| text.ends_with('\n'))?;
        let kind = match serde_json::from_str(&text) {
            Ok(SupervisorMessage::Exit(exit)) => return Some(exit),
            Ok(SupervisorMessage::Line { seq }) => UpdateKind::Line(seq),
            Ok(SupervisorMessage::Instruction(_)) => UpdateKind::Instruction,
            Ok(SupervisorMessage::Progress { done, total, doing }) => {
                queued.set_doing(format!("{doing} ({done} of {total} done)"));
                UpdateKind::Other
            }
            Err(_) => UpdateKind::Other,
        };
        queued.updates.push(kind, &text);
    }
}
