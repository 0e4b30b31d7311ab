//! Programming models other than CUDA. Each is a folder that can list its devices and run `stream`'s kernels.
//! Inputs, sampling and checks are the benchmark's, so they are the same for all.

mod opencl;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::error::bad_input;
use crate::plan::{BackendName, Precision};
use crate::record::{DeviceInfo, DeviceKind};

/// In the order of their numbers. Where there is none, the error says what is missing.
pub fn devices(backend: BackendName) -> Result<Vec<Box<dyn BackendDevice>>> {
    match backend {
        BackendName::OpenCl => opencl::devices(),
    }
}

pub fn device(backend: BackendName, number: u16) -> Result<Box<dyn BackendDevice>> {
    let devices = devices(backend)?;
    let name = |(number, it): (usize, &BackendFacts)| format!("{backend}:{number} for {}", it.info.name);
    let allowed: Vec<String> = devices.iter().map(|device| device.facts()).enumerate().map(name).collect();
    devices.into_iter().nth(number.into()).ok_or_else(|| {
        bad_input!("--device {backend}:{number}: there is no such device (allowed: {})", allowed.join(", "))
    })
}

pub trait BackendDevice {
    fn facts(&self) -> &BackendFacts;

    /// Allocates the arrays and compiles the kernel.
    fn stream(&self, task: StreamTask) -> Result<Box<dyn StreamKernel>>;
}

/// What a device's driver says of it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BackendFacts {
    pub info: DeviceInfo,
    pub has_f64: bool,
    pub shares_host_memory: bool,
    pub memory_bytes: u64,
    pub largest_array_bytes: u64,
}

impl BackendFacts {
    /// On a Jetson, only such a device can be the GPU whose clock sysfs shows.
    pub fn is_integrated_gpu(&self) -> bool {
        self.info.kind == DeviceKind::Gpu && self.shares_host_memory
    }

    pub fn in_words(&self) -> String {
        let kind = match self.info.kind {
            DeviceKind::Gpu => "a GPU",
            DeviceKind::Cpu => "a CPU",
            DeviceKind::Unknown => "an accelerator",
        };
        let lack = if self.has_f64 { "" } else { " without f64" };
        format!("{}, {kind}{lack}, through {}", self.info.name, self.info.driver.as_deref().unwrap_or("?"))
    }
}

#[derive(Clone, Copy)]
pub struct StreamTask {
    /// `copy`, `mul`, `add`, `triad` or `nstream`, which write `out`. None for `dot`.
    pub op: Option<&'static str>,
    pub reads_y: bool,
    pub scalar: f64,
    pub precision: Precision,
    /// Elements in each array.
    pub size: u64,
    pub grid: Option<u64>,
    pub block: Option<u32>,
    pub is_timed_by_device: bool,
}

/// One kernel with its arrays. Each method returns only when the device has finished.
pub trait StreamKernel {
    /// At least one, and each can be launched. The benchmark keeps the fastest.
    fn shapes(&self) -> Vec<LaunchShape>;

    fn write(&mut self, input: Input, first_byte: u64, bytes: &[u8]) -> Result<()>;

    /// Sets every byte that a launch writes.
    fn fill_output(&mut self, byte: u8) -> Result<()>;

    fn launch(&mut self, shape: LaunchShape) -> Result<Launch>;

    fn read_output(&mut self, first_byte: u64, bytes: &mut [u8]) -> Result<()>;
}

#[derive(Clone, Copy)]
pub enum Input {
    X,
    Y,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LaunchShape {
    pub grid: u64,
    pub block: u32,
    /// How many vectors a thread loads at once.
    pub packs: u32,
}

pub struct Launch {
    /// By the device's clock, if the task asked for that.
    pub seconds: Option<f64>,
    /// The answer of `dot`.
    pub sum: Option<f64>,
}

/// The device can't take this case, but is sound.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unable(pub String);
