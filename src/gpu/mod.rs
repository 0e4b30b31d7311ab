//! The GPU, through cust: the only home of CUDA's `unsafe`.

mod buffer;
pub mod counters;
mod driver;
mod facts;
mod fault;
mod handover;
mod kernel;
pub mod nvtx;
mod stopwatch;
mod stream;

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError, RwLock};

use anyhow::{Result, bail};
use cust::context::{Context, ContextFlags};
use cust::device::Device;
use cust::sys;

pub use buffer::{Address, Buffer, Placement};
pub use facts::Facts;
pub use fault::Fault;
pub use handover::Handover;
pub(crate) use kernel::source;
pub use kernel::{Kernel, Shape, Source, Unloadable};
pub use stopwatch::{ClockReadings, LONGEST_LAUNCH_S, Lap, SmSpan, Stopwatch};
pub use stream::{Event, Stream};

use fault::Checked;

pub const WARP: u32 = 32;

/// There is no driver, or the driver sees no GPU.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoGpu(String);

/// The facts of every GPU, in the order of their ordinals. It opens no context.
pub fn devices() -> Result<Vec<Facts>> {
    driver::load().map_err(|cause| NoGpu(format!("the CUDA driver can't be loaded: {cause}")))?;
    match cust::init(cust::CudaFlags::empty()).checked() {
        Err(fault) if fault.code == Fault::NO_DEVICE => {
            bail!(NoGpu(format!("the driver finds no GPU: {fault}")))
        }
        started => started?,
    }
    (0..Device::num_devices().checked()?)
        .map(|ordinal| Facts::of(Device::get_device(ordinal).checked()?))
        .collect()
}

/// One GPU and its primary context.
pub struct Gpu {
    pub facts: Facts,
    device: Device,
    context: Context,
    modules: Mutex<HashMap<&'static str, kernel::Module>>,
    /// Launches share it, and the CPU takes it alone to touch a buffer: on Tegra, a touch of managed
    /// memory while any kernel runs is a segmentation fault.
    turn: RwLock<()>,
}

impl Gpu {
    /// The context lasts as long as the process, which a CUDA fault poisons anyway.
    pub fn open(ordinal: u16) -> Result<&'static Self> {
        let all = devices()?;
        let Some(facts) = all.get(usize::from(ordinal)).cloned() else {
            bail!(NoGpu(format!(
                "there is no GPU {ordinal}: the driver finds {}, numbered from 0",
                all.len()
            )));
        };
        let device = Device::get_device(ordinal.into()).checked()?;
        // Waits block on an event unless they ask to spin. CUDA 10.2 takes flags only before the context exists.
        // SAFETY: the device came from the driver.
        unsafe { sys::cuDevicePrimaryCtxSetFlags_v2(device.as_raw(), ContextFlags::SCHED_SPIN.bits()) }
            .checked()?;
        let context = Context::new(device).checked()?;
        Ok(Box::leak(Box::new(Self {
            facts,
            device,
            context,
            modules: Mutex::default(),
            turn: RwLock::default(),
        })))
    }

    /// Lets the calling thread use this GPU.
    pub fn join_thread(&self) -> Result<()> {
        // SAFETY: the context is never released.
        Ok(unsafe { sys::cuCtxSetCurrent(self.context.as_raw()) }.checked()?)
    }

    pub fn free_bytes(&self) -> Result<u64> {
        let (mut free, mut total) = (0, 0);
        // SAFETY: each argument is a place for one size.
        unsafe { sys::cuMemGetInfo_v2(&mut free, &mut total) }.checked()?;
        Ok(free as u64)
    }

    pub fn counter_target(&self) -> counters::Target {
        counters::Target {
            ordinal: self.device.as_raw(),
            context: self.context.as_raw().cast(),
            compute_capability: self.facts.compute_capability,
            driver_version: self.facts.driver_version,
        }
    }

    /// Runs `touch` while no kernel is running and none can start.
    fn while_idle<R>(&self, touch: impl FnOnce() -> Result<R>) -> Result<R> {
        let _alone = self.turn.write().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: it has no arguments.
        unsafe { sys::cuCtxSynchronize() }.checked()?;
        touch()
    }
}
