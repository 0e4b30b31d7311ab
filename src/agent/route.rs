//! Sends a job to the service when it answers, and else carries it out here.

use std::path::PathBuf;
use std::sync::mpsc::Receiver;
use std::thread;

use anyhow::{Result, ensure};
use nix::sys::signal::Signal;
use serde_json::json;

use super::log_forwarder::LogForwarder;
use crate::board::Instruments;
use crate::cli::args::RouteArgs;
use crate::cli::{Format, Global, print};
use crate::error::{Exit, bad_input};
use crate::plan::OnReboot;
use crate::process::link::LinkSender;
use crate::process::signals::{self, Listener};
use crate::record::{RunId, Trigger};
use crate::run::exec_messages::ProgramReport;
use crate::run::{self, Job, Observer, RunEnvironment, Update};
use crate::service;
use crate::service::client::Client;
use crate::service::messages::{FollowUp, Request, Submission};

pub fn socket(global: &Global) -> PathBuf {
    global.socket.clone().unwrap_or_else(|| service::socket_to_ask(&global.sysroot))
}

/// For a run that this process carries out itself.
pub fn environment(global: &Global, instruments: Instruments) -> Result<RunEnvironment> {
    let (sysroot, state_dir) = (global.sysroot.clone(), global.own_state_dir()?);
    Ok(RunEnvironment { sysroot, state_dir, instruments, worker_account: None, exec_limit: None })
}

pub fn submit(global: &Global, args: &RouteArgs, mut job: Job, observer: &mut dyn Observer) -> Result<Exit> {
    if args.trigger.is_some() {
        job.origin.trigger = Trigger::Timer;
    }
    let Some(mut client) = service_for(global, args, &job)? else {
        let environment = environment(global, args.instruments.clone())?;
        let mut observer = LogForwarder::of_job(&job, &environment, observer);
        return run::supervise(job, &environment, &mut observer);
    };
    let request = submission(args, &job, &client.version);
    client.kernel = job.kernel;
    if args.detach {
        return print_detached(global.format, &client.begin(request)?.0);
    }
    // Ctrl-C is caught before the run exists, so that none can end this client and leave the run going.
    let mut ctrl_c = Listener::new(Signal::SIGINT)?;
    begin(&mut client, request, observer)?;
    let (sender, takes_latencies) = (client.sender(), client.version != "0.1.0");
    match observer.take_program_reports() {
        Some(reports) => drop(thread::spawn(move || pass_on_reports(&reports, &sender, takes_latencies))),
        None => {
            ctrl_c.pass_on_once(move || sender.send(&FollowUp::Cancel { signal: None }).is_ok(), || ())?
        }
    }
    follow(client, observer)
}

/// A signal ends the command first, and so its reports. Only then does it cancel the run.
fn pass_on_reports(reports: &Receiver<ProgramReport>, service: &LinkSender, takes_latencies: bool) {
    let is_known = |report: &ProgramReport| takes_latencies || !matches!(report, ProgramReport::Latencies(_));
    let _ =
        reports.iter().filter(is_known).try_for_each(|report| service.send(&FollowUp::Report(json!(report))));
    if let Some(signal) = signals::received() {
        let _ = service.send(&FollowUp::Cancel { signal: Some(signal as i32) });
    }
    service.stop_sending();
}

/// The service, if the job is to go there.
fn service_for(global: &Global, args: &RouteArgs, job: &Job) -> Result<Option<Client>> {
    let socket = socket(global);
    let client = if args.no_service { None } else { Client::connect(&socket)? };
    if client.is_some() && args.instruments != Instruments::default() {
        return Err(bad_input!(
            "--meter, --marker-pin: the service takes these only from /etc/jetbench/service.toml; \
             set them there, or add --no-service"
        ));
    }
    let resumes = job.plan.soak.on_reboot == Some(OnReboot::Resume) && !job.resume;
    for (flag, given) in [("--detach", args.detach), ("--on-reboot resume", resumes)] {
        ensure!(
            client.is_some() || !given,
            "{flag} needs the service, and none is in use at {}: `sudo systemctl start jetbench`",
            socket.display()
        );
    }
    Ok(client)
}

fn submission(args: &RouteArgs, job: &Job, service_version: &str) -> Request {
    let mut plan = job.plan.settings();
    // A 0.1.0 service refuses exec's keys in a plan, and takes them from the first report.
    if service_version == "0.1.0" {
        plan.retain(|key, _| !["name", "warmup", "timeout", "work"].contains(&key.as_str()));
    }
    Request::Submit(Submission {
        task: job.task,
        plan,
        resume: job.resume.then(|| job.id.clone()),
        trigger: job.origin.trigger,
        detach: args.detach,
        wait: args.wait,
        kernel_follows: job.kernel.is_some(),
    })
}

fn print_detached(format: Format, id: &RunId) -> Result<Exit> {
    print::news(&format!("run {id}"));
    print::note(&format!("it is queued: follow it with `jetbench watch {id}`"));
    match format {
        Format::Table | Format::Markdown => print::line(Format::Table, id.as_str())?,
        _ => print::rows(format, [json!({ "run": id })])?,
    }
    Ok(Exit::OK)
}

/// Makes a request about a run, and tells the observer its id and what it waits for.
pub fn begin(client: &mut Client, request: Request, observer: &mut dyn Observer) -> Result<()> {
    let (id, ahead) = client.begin(request)?;
    observer.accepted(&id);
    if let Some(note) = client.version_note() {
        observer.update(&Update::Note(note))?;
    }
    if ahead > 0 {
        observer.update(&Update::Note(format!("waiting in the queue, with {ahead} ahead")))?;
    }
    Ok(())
}

pub fn follow(client: Client, observer: &mut dyn Observer) -> Result<Exit> {
    let mut forwarder = LogForwarder::new(observer);
    client.follow(|update, text| forwarder.update_as_sent(update, text))
}
