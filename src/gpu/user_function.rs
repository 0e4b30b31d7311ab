//! A user's kernel, which has any parameters, and up to three dimensions.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::PoisonError;

use anyhow::Result;
use cust::sys::{self, CUfunction_attribute as Attribute};

use super::error::Checked;
use super::kernel::{attribute_of, function_in};
use super::{DriverError, Gpu, Stream, ptx};
use crate::error::bad_input;
use crate::plan::kernel::LaunchShape;

/// A block gets more shared memory only by asking for it.
const USUAL_SHARED_BYTES: u64 = 48 << 10;
const LARGEST_BLOCK: [u64; 3] = [1024, 1024, 64];
const LARGEST_GRID: [u64; 3] = [i32::MAX as u64, 65535, 65535];

#[derive(Clone, Copy)]
pub struct UserFunction {
    gpu: &'static Gpu,
    function: sys::CUfunction,
}

impl UserFunction {
    /// `image` is PTX or machine code. One that the driver refuses is bad input.
    pub fn load(gpu: &'static Gpu, image: &[u8], entry: &str) -> Result<Self> {
        let module = ptx::load(image).map_err(|(error, log)| match error.code {
            // These are the machine's fault, and not the image's.
            DriverError::NO_JIT_COMPILER | DriverError::OUT_OF_MEMORY => error.into(),
            _ => {
                let driver = gpu.facts.info().driver.unwrap_or_default();
                let (major, minor) = gpu.facts.compute_capability;
                bad_input!(
                    "the driver refuses it: {}. PTX must be made by CUDA {driver} or older, for sm_{major}{minor} or older",
                    if log.is_empty() { error.meaning() } else { &log }
                )
            }
        })?;
        Ok(Self { gpu, function: function_in(module, entry)? })
    }

    fn attribute(&self, attribute: Attribute) -> Result<u64> {
        Ok(attribute_of(self.function, attribute)?.into())
    }

    pub fn registers(&self) -> Result<u64> {
        self.attribute(Attribute::CU_FUNC_ATTRIBUTE_NUM_REGS)
    }

    /// Readies it for this shape. One that the GPU can't launch is bad input.
    pub fn admit(&self, LaunchShape { grid, block, shared_bytes }: LaunchShape) -> Result<()> {
        for (key, asked, largest) in [("block", block, LARGEST_BLOCK), ("grid", grid, LARGEST_GRID)] {
            if asked.iter().zip(largest).any(|(&asked, largest)| asked > largest) {
                let [asked, largest] = [asked, largest].map(LaunchShape::in_words);
                return Err(bad_input!("{key}: {asked} is past CUDA's limits in x, y and z, {largest}"));
            }
        }
        let most_threads = self.attribute(Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?;
        if block.iter().product::<u64>() > most_threads {
            return Err(bad_input!(
                "block: this GPU can't launch {}; with this kernel's {} registers and its launch bounds, it takes {most_threads} threads",
                LaunchShape::in_words(block),
                self.registers()?
            ));
        }
        let fixed_bytes = self.attribute(Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?;
        if fixed_bytes + shared_bytes <= USUAL_SHARED_BYTES {
            return Ok(());
        }
        let (mut most, asked) =
            (0, sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
        // SAFETY: the first argument is a place for one integer.
        unsafe { sys::cuDeviceGetAttribute(&mut most, asked, self.gpu.device.as_raw()) }.checked()?;
        let room = USUAL_SHARED_BYTES.max(most.unsigned_abs().into()).saturating_sub(fixed_bytes);
        if shared_bytes > room {
            return Err(bad_input!(
                "shared_bytes: {shared_bytes} is more than the {room} that a block of this kernel can have"
            ));
        }
        let attribute = Attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function's module is never unloaded.
        Ok(unsafe { sys::cuFuncSetAttribute(self.function, attribute, room as i32) }.checked()?)
    }

    /// Queues a launch of a shape that was admitted. Each argument is in the low bytes of its `u64`.
    ///
    /// # Safety
    /// There must be an argument for each parameter. The kernel may write anywhere that the GPU can, so the process
    /// must have no more rights than its author, and trust nothing in the GPU's memory.
    pub unsafe fn launch(&self, stream: &Stream, shape: LaunchShape, arguments: &[u64]) -> Result<()> {
        let _shared = self.gpu.access.read().unwrap_or_else(PoisonError::into_inner);
        let mut list: Vec<*mut c_void> =
            arguments.iter().map(|it| std::ptr::from_ref(it).cast_mut().cast()).collect();
        let list = if list.is_empty() { null_mut() } else { list.as_mut_ptr() };
        let [[gx, gy, gz], [bx, by, bz]] = [shape.grid, shape.block].map(|it| it.map(|length| length as u32));
        let (kernel, shared) = (self.function, shape.shared_bytes as u32);
        // SAFETY: the driver copies the arguments before it returns, and the caller answers for them.
        Ok(unsafe {
            sys::cuLaunchKernel(kernel, gx, gy, gz, bx, by, bz, shared, stream.raw(), list, null_mut())
        }
        .checked()?)
    }
}
