//! What each request does.

use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use nix::sys::signal::Signal;

use super::access::{self, Peer};
use super::follow::{self, Role};
use super::open_connections::CountedConnection;
use super::queued_job::QueuedJob;
use super::{Service, lock, logs, syslog};
use crate::axes::{Coverage, PointGrid};
use crate::board::pins;
use crate::error::bad_input;
use crate::plan::Plan;
use crate::plan::kernel::KernelFiles;
use crate::process::lines::MAX_MESSAGE_BYTES;
use crate::process::link::Link;
use crate::protocol::{ExitMessage, VERSION};
use crate::record::store::Store;
use crate::record::{RunId, Task, Trigger};
use crate::run::exec::launcher;
use crate::run::{self, Job};
use crate::service::messages::{Reply, Request, ServiceStatus, Submission};

const TIME_TO_SEND_KERNEL: Duration = Duration::from_secs(30);

pub fn answer(service: &Arc<Service>, peer: Peer, link: &mut Link, request: Request) -> Result<ExitMessage> {
    match request {
        Request::Submit(submission) => submit(service, peer, link, submission),
        Request::Status => status(service, link),
        Request::Watch { run } => watch(service, peer, link, run),
        Request::Cancel { run } => cancel(service, peer, link, run),
        Request::Unknown => Err(bad_input!("unknown request (allowed: submit, status, watch, cancel)")),
    }
}

fn submit(
    service: &Arc<Service>,
    peer: Peer,
    link: &mut Link,
    submission: Submission,
) -> Result<ExitMessage> {
    let Submission { task, detach, wait, .. } = submission;
    if task.has_program() && detach {
        return Err(bad_input!("an exec needs its client, so it can't detach"));
    }
    let kernel = submission.kernel_follows.then(|| receive_kernel(link)).transpose()?;
    let job = match &submission.resume {
        Some(run) => resumed_job(service, peer, run, task)?,
        None => new_job(service, peer, submission)?,
    };
    let _follower = (!detach).then(|| admit_follower(service, peer)).transpose()?;
    let queued = service.queue.add(Job { kernel, ..job })?;
    // Counted first, since a short --wait may withdraw the job at once.
    let ahead = service.queue.ahead_of(&queued);
    if let Some(limit) = wait {
        let (service, queued) = (Arc::clone(service), Arc::clone(&queued));
        thread::Builder::new().spawn(move || service.queue.limit_wait(&queued, limit.duration()))?;
    }
    // If the client has left already, `follow` notices, and ends its `exec`.
    let _ = link.send(&Reply::Accepted { run: queued.job.id.clone(), ahead });
    if detach { Ok(ExitMessage::OK) } else { follow::follow(service, link, &queued, Role::Submitter) }
}

/// The files are only passed on: it is the user's own worker that reads them.
fn receive_kernel(link: &mut Link) -> Result<KernelFiles> {
    /// They may be large, so one client sends at a time.
    static RECEIVING: Mutex<()> = Mutex::new(());

    let (_turn, usual) = (lock(&RECEIVING), std::mem::replace(&mut link.max_bytes, MAX_MESSAGE_BYTES));
    let files = link.has_message(TIME_TO_SEND_KERNEL).then(|| link.receive()).flatten();
    link.max_bytes = usual;
    files.ok_or_else(|| bad_input!("the kernel's files did not follow the request"))
}

/// Counts a client that will wait for a run's end. It refuses one that the run itself would have to wait for.
fn admit_follower(service: &Service, peer: Peer) -> Result<CountedConnection> {
    let runs_exec = service.queue.jobs().first().is_some_and(|first| first.job.task.has_program());
    ensure!(
        !(launcher::is_ancestor_of(peer.pid) && (runs_exec || pins::holder(&service.board).is_some())),
        "the board is busy: this command runs under `jetbench exec`, which holds the board until it ends, so \
         it would wait for ever. Run it without exec, or queue a run for afterwards with --detach"
    );
    service.followers.add(peer.uid)
}

fn new_job(service: &Service, peer: Peer, Submission { task, trigger, plan, .. }: Submission) -> Result<Job> {
    match (task, trigger) {
        (Task::Unknown, _) => return Err(bad_input!("unknown task (allowed: run, soak, exec, tune)")),
        (_, Trigger::Person) => {}
        // Timer runs count against `size_cap`, so a user could get older ones pruned with them.
        (_, Trigger::Timer) => ensure!(peer.is_admin(), "only root may ask for a timer run"),
        _ => return Err(bad_input!("unknown trigger (allowed: person, timer)")),
    }
    let plan = Plan::from_settings(plan)?;
    run::check(task, &plan)?;
    PointGrid::check(&service.board, &plan.axes, Coverage::of(task))?;
    Ok(Job {
        id: RunId::new(),
        task,
        plan,
        origin: access::origin(peer.uid, trigger),
        resume: false,
        kernel: None,
    })
}

fn resumed_job(service: &Service, peer: Peer, run: &RunId, task: Task) -> Result<Job> {
    let stored = store(service)
        .find_logged(run.as_str())
        .context("the service has no such run (one that was made without it is resumed with --no-service)")?;
    let start = stored.start.ok_or_else(|| bad_input!("run {} has no start line", stored.id))?;
    peer.check_may("resume", stored.id.as_str(), &start.origin)?;
    run::check_resumable(&stored.id, start.task, task)?;
    let job = logs::resumption(stored.id, &start)?;
    run::check(job.task, &job.plan)?;
    Ok(job)
}

fn status(service: &Service, link: &Link) -> Result<ExitMessage> {
    let ((queue, recent), boot_run) = (service.queue.status(), service.boot_run.clone());
    link.send(&Reply::Status(ServiceStatus { version: VERSION.into(), boot_run, queue, recent }))?;
    Ok(ExitMessage::OK)
}

fn watch(service: &Service, peer: Peer, link: &mut Link, run: Option<RunId>) -> Result<ExitMessage> {
    let (id, queued) = find(service, peer, run)?;
    let _follower = queued.as_ref().map(|_| admit_follower(service, peer)).transpose()?;
    let ahead = queued.as_ref().map_or(0, |queued| service.queue.ahead_of(queued));
    link.send(&Reply::Accepted { run: id.clone(), ahead })?;
    match queued {
        Some(queued) => follow::follow(service, link, &queued, Role::Watcher),
        None => follow::replay_ended(service, link, &id),
    }
}

fn cancel(service: &Service, peer: Peer, link: &Link, run: Option<RunId>) -> Result<ExitMessage> {
    ensure!(run.is_some() || !service.queue.jobs().is_empty(), "nothing to cancel: the queue is empty");
    let (id, queued) = find(service, peer, run)?;
    let Some(queued) = queued else { bail!("nothing to cancel: run {id} has ended") };
    peer.check_may("cancel", id.as_str(), &queued.job.origin)?;
    syslog::info(format!("{id} cancelled by uid {}", peer.uid));
    service.queue.cancel(&queued, Signal::SIGINT);
    link.send(&Reply::Accepted { run: id.clone(), ahead: 0 })?;
    ensure!(service.queue.wait_for_end(&queued), "run {id} has not stopped yet: cancel it again to kill it");
    Ok(ExitMessage::OK)
}

fn store(service: &Service) -> Store {
    Store::new(Some(&service.environment.state_dir))
}

/// The run that a client means, and its job unless that has ended. With no name it is the client's first
/// in the queue, else the running one, else the latest.
fn find(service: &Service, peer: Peer, run: Option<RunId>) -> Result<(RunId, Option<Arc<QueuedJob>>)> {
    let jobs = service.queue.jobs();
    let recent: Vec<_> = service.queue.status().1.into_iter().map(|job| job.run).collect();
    let named = run.as_ref().map(RunId::as_str);
    let id = match named {
        None | Some("latest") => {
            let own = jobs.iter().find(|queued| queued.job.origin.uid == Some(peer.uid.as_raw()));
            let queued = if named.is_none() { own.or(jobs.first()) } else { jobs.last() };
            queued.map(|queued| &queued.job.id).or(recent.last())
        }
        Some(prefix) => RunId::find(prefix, jobs.iter().map(|queued| &queued.job.id).chain(&recent))?,
    };
    let id = match id {
        Some(id) => id.clone(),
        None => store(service).find_logged(named.unwrap_or("latest"))?.id,
    };
    let queued = jobs.into_iter().find(|queued| queued.job.id == id);
    Ok((id, queued))
}
