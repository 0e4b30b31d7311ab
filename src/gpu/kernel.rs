//! Kernels: compiled from the embedded PTX on first use, and launched with one argument struct.

use std::collections::hash_map::Entry;
use std::ffi::{CStr, CString, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::PoisonError;

use anyhow::{Context, Result, ensure};
use cust::sys::{self, CUfunction_attribute, CUjit_option};

use super::fault::Checked;
use super::{Gpu, Stream};

/// The PTX of one file in `kernels/`. A Cortex-A57 compiles slowly, so each is loaded on demand.
#[derive(Clone, Copy)]
pub struct Source {
    pub name: &'static str,
    pub ptx: &'static str,
}

macro_rules! source {
    ($name:literal) => {
        $crate::gpu::Source {
            name: $name,
            ptx: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/ptx/", $name, ".ptx")),
        }
    };
}
pub(crate) use source;

impl Source {
    /// The size of a kernel's argument struct, from its `.param .align 8 .b8 NAME_param_0[SIZE]`.
    fn argument_bytes(&self, kernel: &str) -> Option<usize> {
        let (_, rest) = self.ptx.split_once(&format!(" {kernel}_param_0["))?;
        rest.split_once(']')?.0.parse().ok()
    }
}

/// The driver could not compile a [`Source`]. The context is none the worse for it.
#[derive(Debug, thiserror::Error)]
#[error("the {name} kernels can't be loaded: {cause}")]
pub struct Unloadable {
    name: &'static str,
    cause: String,
}

pub(super) struct Module(sys::CUmodule);

// SAFETY: a module belongs to the context, not to a thread.
unsafe impl Send for Module {}

impl Module {
    fn load(source: Source) -> Result<Self> {
        let ptx = CString::new(source.ptx)?;
        let mut log = [0u8; 4096];
        let mut options =
            [CUjit_option::CU_JIT_ERROR_LOG_BUFFER, CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast::<c_void>(), (log.len() - 1) as *mut c_void];
        let mut module = null_mut();
        // SAFETY: the PTX ends in a NUL, and the two options describe `log`, which outlives the call.
        let loaded = unsafe {
            sys::cuModuleLoadDataEx(
                &mut module,
                ptx.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        };
        loaded.checked().map_err(|fault| {
            let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
            let cause =
                if log.is_empty() { fault.to_string() } else { format!("{fault}; JIT log: {}", log.trim()) };
            Unloadable { name: source.name, cause }
        })?;
        Ok(Self(module))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub grid: u32,
    pub block: u32,
}

impl Shape {
    pub const ONE_THREAD: Self = Self { grid: 1, block: 1 };

    /// `blocks` is brought within what a grid may hold.
    pub fn new(blocks: u64, block: u32) -> Self {
        Self { grid: blocks.clamp(1, i32::MAX as u64) as u32, block }
    }

    pub fn threads(self) -> u64 {
        u64::from(self.grid) * u64::from(self.block)
    }
}

/// A kernel whose argument is the `#[repr(C)]` struct `A`.
#[derive(Clone, Copy)]
pub struct Kernel<A> {
    gpu: &'static Gpu,
    function: sys::CUfunction,
    arguments: PhantomData<fn(A)>,
}

// SAFETY: a function belongs to the context, whose modules are never unloaded, and is never changed.
unsafe impl<A> Sync for Kernel<A> {}

impl Gpu {
    pub fn kernel<A: Copy>(&'static self, source: Source, name: &str) -> Result<Kernel<A>> {
        let wanted =
            source.argument_bytes(name).with_context(|| format!("{}.ptx has no {name}", source.name))?;
        ensure!(wanted == size_of::<A>(), "{name} takes {wanted} bytes of arguments, not {}", size_of::<A>());
        let module = match self.modules.lock().unwrap_or_else(PoisonError::into_inner).entry(source.name) {
            Entry::Occupied(loaded) => loaded.get().0,
            Entry::Vacant(place) => place.insert(Module::load(source)?).0,
        };
        let (mut function, name) = (null_mut(), CString::new(name)?);
        // SAFETY: the module is loaded, and the name ends in a NUL.
        unsafe { sys::cuModuleGetFunction(&mut function, module, name.as_ptr()) }.checked()?;
        Ok(Kernel { gpu: self, function, arguments: PhantomData })
    }
}

impl<A: Copy> Kernel<A> {
    /// Queues a launch. The kernel trusts the addresses and counts in `arguments`.
    #[track_caller]
    pub fn launch(&self, stream: &Stream, Shape { grid, block }: Shape, mut arguments: A) -> Result<()> {
        let _shared = self.gpu.turn.read().unwrap_or_else(PoisonError::into_inner);
        let mut pointers = [(&raw mut arguments).cast::<c_void>()];
        let (function, stream) = (self.function, stream.raw());
        // SAFETY: the kernel takes one argument of A's size, which the driver copies before it returns.
        let queued = unsafe {
            sys::cuLaunchKernel(
                function,
                grid,
                1,
                1,
                block,
                1,
                1,
                0,
                stream,
                pointers.as_mut_ptr(),
                null_mut(),
            )
        };
        Ok(queued.checked()?)
    }

    pub fn largest_block(&self) -> Result<u32> {
        let (mut threads, attribute) = (0, CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
        // SAFETY: the first argument is a place for one integer.
        unsafe { sys::cuFuncGetAttribute(&mut threads, attribute, self.function) }.checked()?;
        Ok(threads.unsigned_abs())
    }

    /// How many blocks of this size the whole GPU runs at once.
    pub fn wave(&self, block: u32) -> Result<u32> {
        let mut per_sm = 0;
        // SAFETY: the first argument is a place for one integer.
        unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut per_sm, self.function, block as i32, 0)
        }
        .checked()?;
        Ok(per_sm.unsigned_abs().max(1) * self.gpu.facts.sms)
    }
}
