//! OpenCL 1.2 or later. Its loader, `libOpenCL.so.1`, is opened on first use.

mod stream;

use anyhow::{Result, anyhow, bail, ensure};
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{
    CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_HOST_MEMORY, CL_PLATFORM_NOT_FOUND_KHR, ClError,
    DLOPEN_RUNTIME_LOAD_FAILED,
};
use opencl3::platform::{Platform, get_platforms};

use super::{BackendDevice, BackendFacts, StreamKernel, StreamTask, Unable};
use crate::record::{DeviceInfo, DeviceKind};

struct OpenClDevice {
    device: Device,
    facts: BackendFacts,
}

/// The devices of every platform, in the loader's order.
pub fn devices() -> Result<Vec<Box<dyn BackendDevice>>> {
    let platforms = match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => bail!(
            "OpenCL's loader, libOpenCL.so.1, can't be loaded: install ocl-icd-libopencl1, and a driver such as \
             pocl-opencl-icd"
        ),
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        platforms => platforms.to("list its drivers")?,
    };
    ensure!(
        !platforms.is_empty(),
        "OpenCL's loader finds no driver (it looks in /etc/OpenCL/vendors, or OCL_ICD_VENDORS): install one, such as \
         pocl-opencl-icd"
    );
    let (mut devices, mut drivers) = (Vec::<Box<dyn BackendDevice>>::new(), Vec::new());
    for platform in platforms {
        // A driver whose hardware is absent may answer with any error, which must not hide the other drivers.
        for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
            let device = Device::new(id);
            let facts = facts(platform, device).to("describe a device")?;
            devices.push(Box::new(OpenClDevice { device, facts }));
        }
        drivers.extend(platform.name());
    }
    ensure!(
        !devices.is_empty(),
        "OpenCL's drivers ({}) find no device; PoCL finds none if it can't write in ~/.cache",
        drivers.join(", ")
    );
    Ok(devices)
}

fn facts(platform: Platform, device: Device) -> opencl3::Result<BackendFacts> {
    let kind = match device.dev_type()? {
        bits if bits & CL_DEVICE_TYPE_CPU != 0 => DeviceKind::Cpu,
        bits if bits & CL_DEVICE_TYPE_GPU != 0 => DeviceKind::Gpu,
        _ => DeviceKind::Unknown,
    };
    let driver = Some(format!("OpenCL ({} {})", platform.name()?.trim(), device.driver_version()?.trim()));
    Ok(BackendFacts {
        info: DeviceInfo { kind, name: device.name()?.trim().into(), driver, ..DeviceInfo::default() },
        has_f64: device.double_fp_config().is_ok_and(|abilities| abilities != 0),
        shares_host_memory: device.host_unified_memory().unwrap_or(kind == DeviceKind::Cpu),
        memory_bytes: device.global_mem_size()?,
        largest_array_bytes: device.max_mem_alloc_size()?,
    })
}

impl BackendDevice for OpenClDevice {
    fn facts(&self) -> &BackendFacts {
        &self.facts
    }

    fn stream(&self, task: StreamTask) -> Result<Box<dyn StreamKernel>> {
        Ok(Box::new(stream::Stream::new(self.device, self.facts.info.kind == DeviceKind::Cpu, task)?))
    }
}

trait Attempt<T> {
    /// Words a failure: OpenCL failed to do this.
    fn to(self, what: &str) -> Result<T>;
}

impl<T> Attempt<T> for opencl3::Result<T> {
    fn to(self, what: &str) -> Result<T> {
        self.map_err(|error| {
            let message = format!("OpenCL failed to {what}: {error} ({})", error.0);
            match error.0 {
                CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_HOST_MEMORY => Unable(message).into(),
                _ => anyhow!(message),
            }
        })
    }
}
