//! Kernels, each launched with one struct of arguments.

use std::ffi::{CString, c_void};
use std::marker::PhantomData;
use std::ptr::null_mut;
use std::sync::PoisonError;

use anyhow::{Context, Result, ensure};
use cust::sys::{self, CUfunction_attribute};

use super::error::Checked;
use super::{Gpu, Ptx, Stream};

pub const WARP: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub grid: u32,
    pub block: u32,
}

impl Shape {
    pub const ONE_THREAD: Self = Self { grid: 1, block: 1 };

    /// Clamps `blocks` to the sizes that a grid may have.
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
    pub fn kernel<A: Copy>(&'static self, ptx: Ptx, name: &str) -> Result<Kernel<A>> {
        let wanted = ptx.argument_bytes(name).with_context(|| format!("{}.ptx has no {name}", ptx.name))?;
        ensure!(wanted == size_of::<A>(), "{name} takes {wanted} bytes of arguments, not {}", size_of::<A>());
        let function = function_in(self.modules.load(ptx)?, name)?;
        Ok(Kernel { gpu: self, function, arguments: PhantomData })
    }
}

impl<A: Copy> Kernel<A> {
    /// Queues a launch.
    ///
    /// # Safety
    /// `A` must have the layout of the kernel's own struct. With this shape and these arguments, the kernel
    /// must touch only buffers that are alive now, and stay within them.
    #[track_caller]
    pub unsafe fn launch(&self, stream: &Stream, Shape { grid, block }: Shape, mut args: A) -> Result<()> {
        let _shared = self.gpu.access.read().unwrap_or_else(PoisonError::into_inner);
        let mut list = [(&raw mut args).cast::<c_void>()];
        let (kernel, stream, list) = (self.function, stream.raw(), list.as_mut_ptr());
        // SAFETY: the driver copies the argument before it returns, and the caller answers for its contents.
        Ok(unsafe { sys::cuLaunchKernel(kernel, grid, 1, 1, block, 1, 1, 0, stream, list, null_mut()) }
            .checked()?)
    }

    pub fn largest_block(&self) -> Result<u32> {
        attribute_of(self.function, CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
    }

    /// The size of a wave: how many blocks of this size the whole GPU runs at once.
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

pub(super) fn function_in(module: sys::CUmodule, name: &str) -> Result<sys::CUfunction> {
    let (mut function, name) = (null_mut(), CString::new(name)?);
    // SAFETY: modules are never unloaded, and the name ends in a NUL.
    unsafe { sys::cuModuleGetFunction(&mut function, module, name.as_ptr()) }.checked()?;
    Ok(function)
}

pub(super) fn attribute_of(function: sys::CUfunction, attribute: CUfunction_attribute) -> Result<u32> {
    let mut value = 0;
    // SAFETY: the first argument is a place for one integer.
    unsafe { sys::cuFuncGetAttribute(&mut value, attribute, function) }.checked()?;
    Ok(value.unsigned_abs())
}
