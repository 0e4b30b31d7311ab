//! A failed driver call, with its name, its place in our source, and the fix where one is known.

use std::fmt;
use std::panic::Location;

use cust::error::CudaResult;
use cust::sys::CUresult;

use super::driver;

#[derive(Debug, thiserror::Error)]
pub struct DriverError {
    call: &'static str,
    pub code: i32,
    meaning: Option<String>,
    place: &'static Location<'static>,
}

impl DriverError {
    pub const OUT_OF_MEMORY: i32 = 2;
    pub const NO_DEVICE: i32 = 100;
    pub const NO_JIT_COMPILER: i32 = 221;
    pub const LAUNCH_TIMEOUT: i32 = 702;

    #[track_caller]
    fn last() -> Self {
        let (call, code) = driver::last_failure();
        Self { call, code, meaning: driver::describe(code), place: Location::caller() }
    }

    pub(super) fn meaning(&self) -> &str {
        self.meaning.as_deref().unwrap_or("unknown to the driver")
    }

    fn advice(&self) -> Option<&'static str> {
        match self.code {
            218 | 222 => Some("the driver refuses PTX 6.5; it must be that of CUDA 10.2 or later"),
            Self::NO_JIT_COMPILER => {
                Some("libnvidia-ptxjitcompiler.so.1 is missing; on a Jetson, install nvidia-l4t-3d-core")
            }
            Self::LAUNCH_TIMEOUT => Some("the GPU's watchdog ended a kernel"),
            _ => None,
        }
    }
}

impl fmt::Display for DriverError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { call, code, place, .. } = self;
        let meaning = self.meaning();
        write!(
            formatter,
            "{call} failed with CUDA error {code} ({meaning}) at {}:{}",
            place.file(),
            place.line()
        )?;
        self.advice().map_or(Ok(()), |advice| write!(formatter, ": {advice}"))
    }
}

/// Turns the result of a call, raw or through cust, into one that carries a [`DriverError`].
pub trait Checked<T> {
    #[track_caller]
    fn checked(self) -> Result<T, DriverError>;
}

impl Checked<()> for CUresult {
    fn checked(self) -> Result<(), DriverError> {
        if self == CUresult::CUDA_SUCCESS { Ok(()) } else { Err(DriverError::last()) }
    }
}

impl<T> Checked<T> for CudaResult<T> {
    fn checked(self) -> Result<T, DriverError> {
        match self {
            Ok(value) => Ok(value),
            Err(_) => Err(DriverError::last()),
        }
    }
}
