//! A GPU with its stopwatch, and the trials that choose a launch shape or a length on it.

use std::time::Instant;

use anyhow::{Context, Result};
use bytemuck::Pod;

use super::fill;
use crate::gpu::{Buffer, Gpu, Placement, Stopwatch};
use crate::stats;

const TRIAL_S: f64 = 0.01;

pub struct Rig {
    pub gpu: &'static Gpu,
    pub watch: Stopwatch,
}

impl Rig {
    /// An array whose elements follow from their index.
    pub fn filled<T: Pod + Send>(
        &self,
        placement: Placement,
        len: u64,
        value_at: impl Fn(u64) -> T + Sync,
    ) -> Result<Buffer<T>> {
        let mut buffer = Buffer::new(self.gpu, placement, len)?;
        buffer.write(|first, piece| fill(first, piece, &value_at))?;
        Ok(buffer)
    }

    /// The candidate whose work, as `queue` launches it, takes the least time on this GPU.
    pub fn fastest<C>(&self, mut candidates: Vec<C>, mut queue: impl FnMut(&C) -> Result<()>) -> Result<C> {
        if candidates.len() == 1 {
            return Ok(candidates.remove(0));
        }
        let mut best: Option<(f64, C)> = None;
        for candidate in candidates {
            let start = Instant::now();
            let first = self.watch.bare(|| self.watch.time(1, |_| queue(&candidate)))?[0];
            let repeats = (TRIAL_S / first.max(start.elapsed().as_secs_f64())).clamp(2.0, 32.0);
            let times = self.watch.time(repeats as usize, |_| queue(&candidate))?;
            let time = stats::median(&times).unwrap_or(first);
            if best.as_ref().is_none_or(|(least, _)| time < *least) {
                best = Some((time, candidate));
            }
        }
        best.map(|(_, candidate)| candidate).context("no launch shape fits this GPU")
    }

    /// The least power of two of units, up to `most`, that `run` takes `seconds` or more for.
    /// Powers of two make runs on one device agree, where a quotient would differ each time.
    pub fn enough_for(seconds: f64, most: u64, mut run: impl FnMut(u64) -> Result<f64>) -> Result<u64> {
        let mut units = 1;
        while units < most {
            let taken = run(units)?;
            if taken >= seconds {
                break;
            }
            units = most.min(units * if taken < seconds / 16.0 { 8 } else { 2 });
        }
        Ok(units)
    }
}
