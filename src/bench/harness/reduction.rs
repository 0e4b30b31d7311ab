//! The scratch memory of `grid_reduce` in `kernels/common.cuh`, allocated once and reused.

use anyhow::Result;

use super::Rig;
use crate::gpu::{Address, Buffer, Placement};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct GridScratch {
    of_block: Address<f64>,
    arrived: Address<u32>,
}

pub struct Scratch {
    of_block: Buffer<f64>,
    arrived: Buffer<u32>,
}

impl Scratch {
    /// Always device memory, where atomics are quickest, and work on every Tegra.
    pub fn new(rig: &Rig, blocks: u64) -> Result<Self> {
        let arrived = Buffer::new(rig.gpu, Placement::Device, 1)?;
        arrived.set_bytes(&rig.watch.stream, 0)?;
        rig.watch.stream.finish()?;
        Ok(Self { of_block: Buffer::new(rig.gpu, Placement::Device, blocks)?, arrived })
    }

    pub fn argument(&self) -> GridScratch {
        GridScratch { of_block: self.of_block.address(), arrived: self.arrived.address() }
    }
}
