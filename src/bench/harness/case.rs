//! A case: one benchmark at one point of its parameters, and how to set it up on either device.

use std::fmt::Display;
use std::rc::Rc;

use anyhow::bail;

use super::{Conditions, Made, Outcome, Prepared, Rig, Setup, Unfit};
use crate::gpu::Facts;
use crate::plan::{Memory, WorkPlan};

#[derive(Clone, Copy)]
pub enum Device {
    Gpu(&'static Rig),
    Cpu,
}

impl Device {
    pub fn rig(self) -> Option<&'static Rig> {
        match self {
            Self::Gpu(rig) => Some(rig),
            Self::Cpu => None,
        }
    }
}

type OnGpu = Rc<dyn Fn(&mut Setup, &'static Rig) -> Made>;
type OnCpu = Rc<dyn Fn(&mut Setup) -> Made>;

#[derive(Clone)]
pub struct Case {
    pub bench: &'static str,
    /// What was asked, but for the clocks: the start of a record's `case`.
    pub subject: String,
    /// One of many points of a curve, which doesn't wait for the power sensor.
    pub is_brief: bool,
    on_gpu: Option<OnGpu>,
    on_cpu: Option<OnCpu>,
}

impl Case {
    pub(in crate::bench) fn new(bench: &'static str) -> Self {
        Self { bench, subject: bench.into(), is_brief: false, on_gpu: None, on_cpu: None }
    }

    pub(in crate::bench) fn with(mut self, word: impl Display) -> Self {
        self.subject = format!("{} {word}", self.subject);
        self
    }

    /// Adds a setting to the name if it was given, so that only like cases are compared.
    pub(in crate::bench) fn asked(self, key: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(format_args!("{key}={value}")),
            None => self,
        }
    }

    pub(in crate::bench) fn asked_shape(self, work: &WorkPlan) -> Self {
        self.asked("grid", work.grid).asked("block", work.block)
    }

    /// A point of a curve.
    pub(in crate::bench) fn at(&self, key: &str, value: impl Display) -> Self {
        Self { is_brief: true, ..self.clone() }.asked(key, Some(value))
    }

    pub(in crate::bench) fn on_gpu(
        self,
        set_up: impl Fn(&mut Setup, &'static Rig) -> Made + 'static,
    ) -> Self {
        Self { on_gpu: Some(Rc::new(set_up)), ..self }
    }

    pub(in crate::bench) fn on_cpu(self, set_up: impl Fn(&mut Setup) -> Made + 'static) -> Self {
        Self { on_cpu: Some(Rc::new(set_up)), ..self }
    }

    /// Adds to the name where the case runs, unless that is the usual place.
    pub(in crate::bench) fn placed(self, work: &WorkPlan, gpu: Option<&Facts>) -> Self {
        if gpu.is_none() {
            return self.with("device=cpu").asked("threads", work.threads);
        }
        let memory =
            work.memory.filter(|&memory| memory != Memory::Auto && !self.subject.contains(" memory="));
        self.asked("memory", memory)
    }

    pub fn runs_on_cpu(&self) -> bool {
        self.on_cpu.is_some()
    }

    /// Allocates, fills and tunes. If that fails, the outcome says why.
    pub fn prepare(
        &self,
        device: Device,
        work: &WorkPlan,
        conditions: &Conditions,
    ) -> Result<Prepared, Box<Outcome>> {
        let mut outcome = Box::<Outcome>::default();
        match self.make(device, &mut Setup { work, conditions, outcome: &mut outcome }) {
            Ok(workload) => Ok(Prepared::new(self, device, workload, *outcome)),
            Err(error) => {
                outcome.set_error(&error);
                Err(outcome)
            }
        }
    }

    fn make(&self, device: Device, setup: &mut Setup) -> Made {
        match (device, &self.on_gpu, &self.on_cpu) {
            (Device::Gpu(rig), Some(set_up), _) => {
                rig.watch.calibrate()?;
                set_up(setup, rig)
            }
            (Device::Cpu, _, Some(set_up)) => set_up(setup),
            _ => bail!(Unfit::NotApplicable(format!(
                "{} measures a part of the GPU, so it needs one",
                self.bench
            ))),
        }
    }
}
