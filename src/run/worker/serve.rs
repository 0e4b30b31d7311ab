//! The worker's side: opens the device, and runs the cases that it is asked for.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::protocol::{CaseName, Opening, Refusal, WorkerCommand, WorkerInfo, WorkerReply};
use crate::backend;
use crate::bench::{self, Case, Conditions, Device, Mark, Outcome, Prepared, WatchedBackend};
use crate::error::Exit;
use crate::gpu::counters::Counters;
use crate::gpu::{Gpu, NoGpu, NoNvrtc, TimedGpu};
use crate::plan::{DeviceChoice, Plan, WorkPlan};
use crate::process::link::Link;
use crate::process::monotonic_s;
use crate::record::{DeviceInfo, DeviceKind, Status};

struct OpenDevice {
    work: WorkPlan,
    device: Device,
    cases: Vec<Case>,
    counters: Option<Counters>,
    soaking: HashMap<usize, Prepared>,
}

/// Serves one supervisor until it hangs up. A failed send is ignored, because the next receive fails too.
pub fn serve() -> Result<()> {
    // The OOM killer doesn't see what a GPU's driver holds for us, and would pick one of the user's programs.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
    let mut link = Link::to_parent()?;
    let opening = match link.receive() {
        Some(WorkerCommand::Open(opening)) => opening,
        Some(WorkerCommand::List(backend)) => {
            let _ = link.send(&match backend::devices(backend) {
                Ok(devices) => WorkerReply::Listed(devices.iter().map(|it| it.facts().clone()).collect()),
                Err(error) => WorkerReply::Refused(refusal(&error)),
            });
            return Ok(());
        }
        _ => return Ok(()),
    };
    let mut device = match OpenDevice::open(*opening, &link) {
        Ok(device) => device,
        Err(error) => {
            let _ = link.send(&WorkerReply::Refused(refusal(&error)));
            return Ok(());
        }
    };
    let _ = link.send(&WorkerReply::Opened(Box::new(device.info())));
    while let Some(command) = link.receive() {
        let outcome = match command {
            WorkerCommand::Measure { case, conditions } => device.measure(case, &conditions, &mut link)?,
            WorkerCommand::Round { case, conditions, seconds } => device.round(case, &conditions, seconds)?,
            WorkerCommand::Release => {
                device.soaking.clear();
                Outcome::default()
            }
            WorkerCommand::CountCycles(cycles) => device.count_cycles(cycles, &mut link)?,
            WorkerCommand::List(_) | WorkerCommand::Open(_) | WorkerCommand::Continue => {
                bail!("the supervisor sent an unexpected command")
            }
        };
        let _ = link.send(&WorkerReply::Done(Box::new(outcome)));
    }
    Ok(())
}

fn timed_round(prepared: &mut Prepared, seconds: f64) -> Outcome {
    let (outcome, loaded_s) = super::awake::timed(|| prepared.round(seconds));
    Outcome { loaded_s, ..outcome }
}

fn refusal(error: &anyhow::Error) -> Refusal {
    let message = format!("{error:#}");
    match Exit::of(error) {
        Exit::BAD_INPUT => Refusal::BadInput(message),
        _ if error.is::<NoNvrtc>() => Refusal::Lacking(message),
        _ if error.is::<NoGpu>() => Refusal::NoGpu(message),
        _ => Refusal::Broken(message),
    }
}

impl OpenDevice {
    fn open(Opening { plan, kernel, is_first }: Opening, link: &Link) -> Result<Self> {
        let Plan { benchmarks, work, .. } = plan.clone();
        let gpu = match work.device.unwrap_or_default() {
            DeviceChoice::Cpu | DeviceChoice::Backend(..) => None,
            DeviceChoice::Auto => Some(Gpu::open(0)?),
            DeviceChoice::Gpu(ordinal) => Some(Gpu::open(ordinal)?),
        };
        let counters =
            gpu.zip(work.counters.as_ref()).map(|(gpu, names)| Counters::open(gpu.counter_target(), names));
        let counters = counters.transpose()?;
        let sender = link.sender().clone();
        let announce = Box::new(move |seconds| drop(sender.send(&WorkerReply::Waiting(seconds))));
        let device = match (gpu, work.device) {
            (Some(gpu), _) => Device::Gpu(Box::leak(Box::new(TimedGpu::new(gpu, announce)?))),
            (None, Some(DeviceChoice::Backend(name, number))) => {
                let device = backend::device(name, number)?;
                Device::Backend(Box::leak(Box::new(WatchedBackend { device, announce })))
            }
            (None, _) => Device::Cpu,
        };
        let mut cases = bench::cases(&benchmarks, &work, gpu.map(|gpu| &gpu.facts))?;
        cases.retain(|case| work.backend().is_none() || case.runs_on_backend() || !benchmarks.is_empty());
        if let Some((files, gpu)) = kernel.zip(gpu) {
            // The kernel takes the place of the default suite.
            cases.retain(|_| !benchmarks.is_empty());
            cases.extend(bench::user::cases(files, &plan, gpu, is_first)?);
        }
        Ok(Self { work, device, cases, counters, soaking: HashMap::new() })
    }

    fn info(&self) -> WorkerInfo {
        let gpu = self.device.gpu().map(|gpu| gpu.facts.clone());
        let (device, backend) = match self.device {
            Device::Gpu(gpu) => (gpu.facts.info(), None),
            Device::Cpu => (cpu_info(), None),
            Device::Backend(it) => (it.device.facts().info.clone(), Some(it.device.facts().clone())),
        };
        let name = |case: &Case| CaseName {
            bench: case.bench.into(),
            subject: case.subject.clone(),
            traits: case.traits,
            kernel: case.kernel.clone(),
            variant: case.variant.clone(),
        };
        WorkerInfo { device, gpu, backend, cases: self.cases.iter().map(name).collect() }
    }

    fn measure(&mut self, case: usize, conditions: &Conditions, link: &mut Link) -> Result<Outcome> {
        let link = RefCell::new(link);
        let mark = |mark| {
            let _ = link.borrow().send(&WorkerReply::Mark(mark));
            link.borrow_mut().receive::<WorkerCommand>();
        };
        Ok(match self.cases.get(case).context("no such case")?.prepare(self.device, &self.work, conditions) {
            Ok(mut prepared) => prepared.measure(&self.work, conditions, self.counters.as_mut(), &mark),
            Err(outcome) => *outcome,
        })
    }

    fn count_cycles(&self, cycles: u64, link: &mut Link) -> Result<Outcome> {
        let (gpu, mut counted_rates) =
            (self.device.gpu().context("there is no GPU")?, Vec::<(f64, f64)>::new());
        let watched = gpu.calibrate().and_then(|()| {
            gpu.watch_clock(cycles, |probes| {
                let (now_s, latest) = (monotonic_s(), counted_rates.last().map(|last| last.0));
                if latest.is_none() {
                    let _ = link.send(&WorkerReply::Mark(Mark::Begin));
                }
                let readings = probes.iter().map(|(ago_s, hz)| (now_s - ago_s, *hz));
                counted_rates.extend(readings.filter(|reading| Some(reading.0) > latest));
                !link.has_message(Duration::ZERO)
            })
        });
        if !counted_rates.is_empty() {
            link.receive::<WorkerCommand>();
        }
        Ok(match watched {
            Ok(()) => Outcome { status: Status::Ok, counted_rates, ..Outcome::default() },
            Err(error) => Outcome::failed(Status::Crashed, format!("{error:#}")),
        })
    }

    fn round(&mut self, case: usize, conditions: &Conditions, seconds: f64) -> Result<Outcome> {
        Ok(match self.soaking.entry(case) {
            Entry::Occupied(prepared) => timed_round(prepared.into_mut(), seconds),
            Entry::Vacant(place) => {
                match self.cases.get(case).context("no such case")?.prepare_for_soak(
                    self.device,
                    &self.work,
                    conditions,
                ) {
                    Ok(prepared) => timed_round(place.insert(prepared), seconds),
                    Err(outcome) => *outcome,
                }
            }
        })
    }
}

/// Arm's `cpuinfo` may name no model, and then the architecture has to do.
pub fn cpu_info() -> DeviceInfo {
    let cpuinfo = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model =
        cpuinfo.lines().find(|line| line.starts_with("model name")).and_then(|line| line.split_once(':'));
    let name = model.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).into();
    DeviceInfo { kind: DeviceKind::Cpu, name, ..DeviceInfo::default() }
}
