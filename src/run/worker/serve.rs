//! The worker's side: opens the device, and runs the cases that it is asked for.

use std::cell::RefCell;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{BufRead, BufReader};
use std::os::unix::net::UnixStream;
use std::rc::Rc;

use anyhow::{Context, Result, bail};

use super::protocol::{CaseName, Offer, Refusal, Reply, Request};
use crate::bench::{self, Case, Conditions, Device, Outcome, Prepared, Rig};
use crate::error::Exit;
use crate::gpu::counters::Counters;
use crate::gpu::{Gpu, NoGpu, Stopwatch};
use crate::plan::{DeviceChoice, Plan, WorkPlan};
use crate::process::send;
use crate::record::{DeviceInfo, DeviceKind};

struct Link(RefCell<BufReader<UnixStream>>);

impl Link {
    /// If the supervisor is gone, the next `receive` says so.
    fn tell(&self, reply: Reply) {
        let _ = send(self.0.borrow().get_ref(), &reply);
    }

    fn receive(&self) -> Option<Request> {
        let mut line = String::new();
        self.0.borrow_mut().read_line(&mut line).ok()?;
        serde_json::from_str(&line).ok()
    }
}

struct Bench {
    work: WorkPlan,
    device: Device,
    cases: Vec<Case>,
    counters: Option<Counters>,
    soaking: HashMap<usize, Prepared>,
}

/// Serves one supervisor until it hangs up.
pub fn serve(link: UnixStream) -> Result<()> {
    let link = Rc::new(Link(BufReader::new(link).into()));
    let Some(Request::Open(plan)) = link.receive() else {
        bail!("a worker is started only by jetbench itself")
    };
    let mut bench = match Bench::open(*plan, &link) {
        Ok(bench) => bench,
        Err(error) => {
            link.tell(Reply::Refused(refusal(&error)));
            return Ok(());
        }
    };
    link.tell(Reply::Opened(bench.offer()));
    while let Some(request) = link.receive() {
        let outcome = match request {
            Request::Measure { case, conditions } => bench.measure(case, &conditions, &link)?,
            Request::Round { case, conditions, seconds } => bench.round(case, &conditions, seconds)?,
            Request::Open(_) | Request::GoOn => bail!("the supervisor spoke out of turn"),
        };
        link.tell(Reply::Done(Box::new(outcome)));
    }
    Ok(())
}

fn refusal(error: &anyhow::Error) -> Refusal {
    let message = format!("{error:#}");
    match Exit::of(error) {
        Exit::BAD_INPUT => Refusal::BadInput(message),
        _ if error.is::<NoGpu>() => Refusal::NoGpu(message),
        _ => Refusal::Broken(message),
    }
}

impl Bench {
    fn open(Plan { benchmarks, work, .. }: Plan, link: &Rc<Link>) -> Result<Self> {
        let gpu = match work.device.unwrap_or_default() {
            DeviceChoice::Cpu => None,
            DeviceChoice::Auto => Some(Gpu::open(0)?),
            DeviceChoice::Gpu(ordinal) => Some(Gpu::open(ordinal)?),
        };
        let counters =
            gpu.zip(work.counters.as_ref()).map(|(gpu, names)| Counters::open(gpu.counter_target(), names));
        let counters = counters.transpose()?;
        let device = match gpu {
            None => Device::Cpu,
            Some(gpu) => {
                let link = link.clone();
                let watch = Stopwatch::new(gpu, Box::new(move |seconds| link.tell(Reply::Waiting(seconds))))?;
                Device::Gpu(Box::leak(Box::new(Rig { gpu, watch })))
            }
        };
        let facts = gpu.map(|gpu| &gpu.facts);
        let cases = bench::select(&benchmarks)?
            .into_iter()
            .flat_map(|benchmark| benchmark.cases(&work, facts))
            .collect();
        Ok(Self { work, device, cases, counters, soaking: HashMap::new() })
    }

    fn offer(&self) -> Offer {
        let gpu = self.device.rig().map(|rig| rig.gpu.facts.clone());
        let name = |case: &Case| CaseName { bench: case.bench.into(), subject: case.subject.clone() };
        Offer {
            device: gpu.as_ref().map_or_else(cpu_info, |facts| facts.info()),
            gpu,
            cases: self.cases.iter().map(name).collect(),
        }
    }

    fn measure(&mut self, case: usize, conditions: &Conditions, link: &Link) -> Result<Outcome> {
        let mark = |mark| {
            link.tell(Reply::Mark(mark));
            link.receive();
        };
        Ok(match self.cases.get(case).context("no such case")?.prepare(self.device, &self.work, conditions) {
            Ok(mut prepared) => prepared.measure(&self.work, conditions, self.counters.as_mut(), &mark),
            Err(outcome) => *outcome,
        })
    }

    fn round(&mut self, case: usize, conditions: &Conditions, seconds: f64) -> Result<Outcome> {
        Ok(match self.soaking.entry(case) {
            Entry::Occupied(prepared) => prepared.into_mut().round(seconds),
            Entry::Vacant(place) => {
                match self.cases.get(case).context("no such case")?.prepare(
                    self.device,
                    &self.work,
                    conditions,
                ) {
                    Ok(prepared) => place.insert(prepared).round(seconds),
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
