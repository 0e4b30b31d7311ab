//! Tries short kernels by the very path that a run takes: supervisor, pins, worker and verdict.

use std::fs::{self, DirBuilder};
use std::io;
use std::os::unix::fs::DirBuilderExt;

use anyhow::{Context, Result};

use super::{Finding, Health};
use crate::error::{Exit, Signalled};
use crate::plan::Plan;
use crate::record::{ClockVerdict, DeviceKind, Line, Record, Status, Task, spaced_words, word};
use crate::run::{Job, Observer, RunEnvironment, Update, supervise};
use crate::text::si;

const KERNEL: &str = "benchmarks = 'reg'\ntime = '20ms'\nrepeat = 3\n";
const COUNTERS: &str = "benchmarks = 'square'\nsize = 4096\nrepeat = 1\nfreq = 'keep'\ncounters = []\n";

/// What a run told its observer.
#[derive(Default)]
struct TrialLines {
    records: Vec<Record>,

    /// Why it ended early.
    failure: Option<String>,
    signal: Option<Exit>,
}

impl Observer for TrialLines {
    fn update(&mut self, update: &Update) -> io::Result<()> {
        match update {
            Update::Line(Line::Result(record)) => self.records.push((**record).clone()),
            Update::Line(Line::End(end)) => self.failure = end.message.clone(),

            _ => {}
        }
        Ok(())
    }
}

/// `top_hz` is the step that a run pins by default, if it can pin.
pub fn try_kernels(environment: &RunEnvironment, top_hz: Option<u64>) -> Vec<Finding> {
    // A governor goes to the top under load by itself, so only the bottom step proves a pin.
    let freq = top_hz.map_or("keep".into(), |hz| format!("min,{hz}"));
    let heard = run(environment, &format!("{KERNEL}freq = '{freq}'"));
    let mut findings = vec![kernel(&heard)];
    if findings[0].status == Health::Ok {
        findings.push(clock(&heard.records));
        findings.push(counters(&run(environment, COUNTERS)));
    }
    findings
}

fn run(environment: &RunEnvironment, plan: &str) -> TrialLines {
    let mut heard = TrialLines::default();
    match run_in_scratch_folder(environment, plan, &mut heard) {
        Ok(exit) => heard.signal = Some(exit).filter(|exit| exit.0 > 128),
        Err(error) if error.is::<Signalled>() => heard.signal = Some(Exit::of(&error)),
        Err(error) => heard.failure = Some(format!("{error:#}")),
    }
    heard
}

/// A trial's log is thrown away: it is no result, and must not become the `latest` run.
fn run_in_scratch_folder(environment: &RunEnvironment, plan: &str, heard: &mut TrialLines) -> Result<Exit> {
    let job = Job::new(Task::Run, Plan::from_toml(plan)?);
    let state_dir = std::env::temp_dir().join(format!("jetbench-doctor-{}", job.id));
    DirBuilder::new()
        .mode(0o700)
        .create(&state_dir)
        .with_context(|| format!("not tried: cannot make {} (TMPDIR moves it)", state_dir.display()))?;
    let exit = supervise(job, &RunEnvironment { state_dir: state_dir.clone(), ..environment.clone() }, heard);
    fs::remove_dir_all(&state_dir).with_context(|| format!("cannot remove {}", state_dir.display()))?;
    exit
}

fn kernel(heard: &TrialLines) -> Finding {
    if let Some(exit) = heard.signal {
        return Finding { exit, ..Finding::new("kernel", Health::Fail, "interrupted") };
    }
    if let Some(failed) = heard.records.iter().find(|record| record.status != Status::Ok) {
        let finding = Finding::new(
            "kernel",
            Health::Fail,
            format!("{}: {}", word(failed.status), failed.notes.join("; ")),
        );
        return Finding {
            exit: if failed.status == Status::Wrong { Exit::VERDICT } else { Exit::UNABLE },
            is_gpu_fault: matches!(failed.status, Status::Wrong | Status::Crashed | Status::Hung),
            ..finding
        };
    }
    match (heard.records.first().and_then(|record| record.device.as_ref()), &heard.failure) {
        (Some(device), None) if device.kind == DeviceKind::Gpu => {
            let driver = device.driver.as_deref().unwrap_or("?");
            Finding::new(
                "kernel",
                Health::Ok,
                format!("right answers from {}, with CUDA {driver}", device.name),
            )
        }
        (Some(_), None) => {
            Finding::new("kernel", Health::Warn, "there is no GPU, so benchmarks run on the CPU")
        }
        (_, failure) => {
            let cause = failure.as_deref().unwrap_or("it gave no result");
            Finding::new("kernel", Health::Fail, cause.trim_end_matches("; `jetbench doctor` may know why"))
        }
    }
}

fn clock(records: &[Record]) -> Finding {
    let hertz = |hz: Option<u64>| hz.map_or("nothing".into(), |hz| si(hz as f64, "Hz"));
    let describe = |Record { clock, .. }: &Record| {
        let cause = clock.cause.map(|cause| format!(", by {}", spaced_words(cause))).unwrap_or_default();
        let asked = clock.requested_hz.map(|hz| format!("asked {}, ", hertz(Some(hz)))).unwrap_or_default();
        format!("{asked}counted {} ({}{cause})", hertz(clock.measured_hz), word(clock.verdict))
    };
    let mut records: Vec<_> = records.iter().collect();
    records.sort_by_key(|record| record.clock.requested_hz);
    let detail = records.iter().copied().map(describe).collect::<Vec<_>>().join("; ");
    if records
        .iter()
        .all(|record| matches!(record.clock.verdict, ClockVerdict::Held | ClockVerdict::Unpinned))
    {
        return Finding::new("clock", Health::Ok, detail);
    }
    Finding::new("clock", Health::Warn, detail).fix(
        "check the cooling and the supply; if they are sound, report it with `jetbench doctor --capture DIR`",
    )
}

fn counters(heard: &TrialLines) -> Finding {
    if let Some(exit) = heard.signal {
        return Finding { exit, ..Finding::new("counters", Health::Fail, "interrupted") };
    }
    if heard.records.iter().flat_map(|record| record.metrics.counters.values()).any(Option::is_some) {
        return Finding::new("counters", Health::Ok, "CUPTI reads the GPU's counters");
    }
    let notes = heard.records.iter().flat_map(|record| record.note_kinds.iter().zip(&record.notes));
    let why = notes
        .filter(|(kind, _)| ["no_counters", "missing_counter"].contains(&kind.as_str()))
        .map(|(_, note)| note)
        .chain(&heard.failure)
        .next();
    Finding::new("counters", Health::Warn, why.map_or("--counters gave no figures", String::as_str))
}
