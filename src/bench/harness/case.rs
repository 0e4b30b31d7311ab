//! A case: one benchmark at one point of its parameters, and how to set it up on each kind of device.

use std::fmt::Display;
use std::rc::Rc;

use anyhow::bail;

use super::every_launch::EveryLaunch;
use super::{Conditions, NewWorkload, Outcome, Prepared, Setup, Skip};
use crate::backend::BackendDevice;
use crate::gpu::{Facts, TimedGpu};
use crate::plan::{Memory, WorkPlan};
use crate::record::{Traits, UserKernel};

#[derive(Clone, Copy)]
pub enum Device {
    Gpu(&'static TimedGpu),
    Cpu,
    Backend(&'static WatchedBackend),
}

pub struct WatchedBackend {
    pub device: Box<dyn BackendDevice>,
    /// Detects hangs, as for [`TimedGpu::new`].
    pub announce: Box<dyn Fn(Option<f64>)>,
}

impl Device {
    pub fn gpu(self) -> Option<&'static TimedGpu> {
        if let Self::Gpu(gpu) = self { Some(gpu) } else { None }
    }
}

type OnGpu = Rc<dyn Fn(&mut Setup, &'static TimedGpu) -> NewWorkload>;
type OnCpu = Rc<dyn Fn(&mut Setup) -> NewWorkload>;
type OnBackend = Rc<dyn Fn(&mut Setup, &'static WatchedBackend) -> NewWorkload>;

#[derive(Clone)]
pub struct Case {
    pub bench: &'static str,
    /// The benchmark with the settings that were given. A record's `case` is this, then the clocks.
    pub subject: String,
    pub traits: Traits,
    /// It is one of a curve's many points, so it doesn't wait for the power sensor.
    pub is_brief: bool,
    pub kernel: Option<UserKernel>,
    /// Which of a user's kernel's variants it is. That is a part of its point.
    pub variant: Option<String>,
    on_gpu: Option<OnGpu>,
    on_cpu: Option<OnCpu>,
    on_backend: Option<OnBackend>,
}

impl Case {
    pub(in crate::bench) fn new(bench: &'static str, traits: Traits) -> Self {
        Self {
            bench,
            traits,
            subject: bench.into(),
            is_brief: false,
            kernel: None,
            variant: None,
            on_gpu: None,
            on_cpu: None,
            on_backend: None,
        }
    }

    pub fn with(mut self, word: impl Display) -> Self {
        self.subject = format!("{} {word}", self.subject);
        self
    }

    /// Adds a setting to the name if it was given, so that only like cases are compared.
    pub fn asked(self, key: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(format_args!("{key}={value}")),
            None => self,
        }
    }

    pub fn asked_shape(self, work: &WorkPlan) -> Self {
        self.asked("grid", work.grid).asked("block", work.block)
    }

    /// A point of a curve.
    pub fn at(&self, key: &str, value: impl Display) -> Self {
        Self { is_brief: true, ..self.clone() }.asked(key, Some(value))
    }

    pub fn on_gpu(self, set_up: impl Fn(&mut Setup, &'static TimedGpu) -> NewWorkload + 'static) -> Self {
        Self { on_gpu: Some(Rc::new(set_up)), ..self }
    }

    pub fn on_cpu(self, set_up: impl Fn(&mut Setup) -> NewWorkload + 'static) -> Self {
        Self { on_cpu: Some(Rc::new(set_up)), ..self }
    }

    pub fn on_backend(
        self,
        set_up: impl Fn(&mut Setup, &'static WatchedBackend) -> NewWorkload + 'static,
    ) -> Self {
        Self { on_backend: Some(Rc::new(set_up)), ..self }
    }

    /// Adds the device and the kind of memory to the name, unless they are the defaults.
    pub(in crate::bench) fn placed(self, work: &WorkPlan, gpu: Option<&Facts>) -> Self {
        if work.backend().is_some() {
            return self.asked("device", work.device);
        } else if gpu.is_none() {
            return self.with("device=cpu").asked("threads", work.threads);
        }
        let memory =
            work.memory.filter(|&memory| memory != Memory::Auto && !self.subject.contains(" memory="));
        self.asked("memory", memory)
    }

    pub fn runs_on_cpu(&self) -> bool {
        self.on_cpu.is_some()
    }

    pub fn runs_on_backend(&self) -> bool {
        self.on_backend.is_some()
    }

    /// Allocates, fills and tunes. If that fails, the outcome says why.
    pub fn prepare(
        &self,
        device: Device,
        work: &WorkPlan,
        conditions: &Conditions,
    ) -> Result<Prepared, Box<Outcome>> {
        self.prepare_with(device, Setup::new(work, conditions))
    }

    /// The same for [`Prepared::round`]. From here on, the output of every launch is checked.
    pub fn prepare_for_soak(
        &self,
        device: Device,
        work: &WorkPlan,
        conditions: &Conditions,
    ) -> Result<Prepared, Box<Outcome>> {
        self.prepare_with(
            device,
            Setup { every_launch: Some(EveryLaunch::default()), ..Setup::new(work, conditions) },
        )
    }

    fn prepare_with(&self, device: Device, mut setup: Setup) -> Result<Prepared, Box<Outcome>> {
        match self.make(device, &mut setup) {
            Ok(workload) => Ok(Prepared::new(&self.subject, self.is_brief, device.gpu(), workload, setup)),
            Err(error) => {
                setup.outcome.set_error(&error);
                Err(Box::new(setup.outcome))
            }
        }
    }

    fn make(&self, device: Device, setup: &mut Setup) -> NewWorkload {
        match (device, &self.on_gpu, &self.on_cpu, &self.on_backend) {
            (Device::Gpu(gpu), Some(set_up), ..) => {
                gpu.calibrate()?;
                if setup.every_launch.is_some() {
                    setup.check_every_launch(gpu)?;
                }
                set_up(setup, gpu)
            }
            (Device::Cpu, _, Some(set_up), _) => set_up(setup),
            (Device::Backend(backend), .., Some(set_up)) => set_up(setup, backend),
            _ => bail!(Skip::NotApplicable(format!(
                "{} measures a part of the GPU, so it needs one",
                self.bench
            ))),
        }
    }
}
