//! The PTX that the binary embeds, which the driver compiles on first use.

use std::collections::HashMap;
use std::ffi::{CStr, c_void};
use std::ptr::null_mut;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use cust::sys::{self, CUjit_option};

use super::error::{Checked, DriverError};

/// The PTX of one file in `kernels/`. A Cortex-A57 compiles slowly, so each is loaded on demand.
#[derive(Clone, Copy)]
pub struct Ptx {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! ptx {
    ($name:literal) => {
        $crate::gpu::Ptx {
            name: $name,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/ptx/", $name, ".ptx")),
        }
    };
}
pub(crate) use ptx;

impl Ptx {
    /// The size of a kernel's argument struct, from its `.param .align 8 .b8 NAME_param_0[SIZE]`.
    pub(super) fn argument_bytes(&self, kernel: &str) -> Option<usize> {
        let (_, rest) = self.text.split_once(&format!(" {kernel}_param_0["))?;
        rest.split_once(']')?.0.parse().ok()
    }
}

/// The driver could not compile a [`Ptx`]. The GPU is still usable.
#[derive(Debug, thiserror::Error)]
#[error("the {name} kernels can't be loaded: {cause}")]
pub struct PtxError {
    name: &'static str,
    cause: String,
}

/// The modules that are compiled, by name. None is ever unloaded.
#[derive(Default)]
pub(super) struct Modules(Mutex<HashMap<&'static str, sys::CUmodule>>);

// SAFETY: a module belongs to the context, not to a thread, and the map is behind a lock.
unsafe impl Sync for Modules {}

impl Modules {
    pub fn load(&self, ptx: Ptx) -> Result<sys::CUmodule> {
        let mut modules = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !modules.contains_key(ptx.name) {
            modules.insert(ptx.name, compile(ptx)?);
        }
        Ok(modules[ptx.name])
    }
}

fn compile(Ptx { name, text }: Ptx) -> Result<sys::CUmodule> {
    Ok(load(text.as_bytes()).map_err(|(error, log)| {
        let log = if log.is_empty() { log } else { format!("; JIT log: {log}") };
        PtxError { name, cause: format!("{error}{log}") }
    })?)
}

/// Loads PTX or machine code. An error comes with the driver's log.
pub(super) fn load(image: &[u8]) -> Result<sys::CUmodule, (DriverError, String)> {
    let (image, mut log, mut module) = ([image, &[0]].concat(), [0u8; 4096], null_mut());
    let mut keys = [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
    let mut values = [log.as_mut_ptr().cast::<c_void>(), (log.len() - 1) as *mut c_void];
    // SAFETY: the image ends in a NUL, and the two options describe `log`, which outlives the call.
    unsafe {
        sys::cuModuleLoadDataEx(&mut module, image.as_ptr().cast(), 2, keys.as_mut_ptr(), values.as_mut_ptr())
    }
    .checked()
    .map_err(|error| {
        (error, CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy().trim().into())
    })?;
    Ok(module)
}
