//! Checks the output of every launch, as a soak must, where the next launch would overwrite it.
//!
//! The host takes far longer to check a large array than the GPU takes to write it. So once the host has
//! checked one output, later ones need only have the same checksum, which the GPU computes.

use anyhow::Result;

use super::checksum::Checksum;
use super::{Sample, Workload, WrongValues, unless_equal};
use crate::gpu::TimedGpu;

#[derive(Default)]
pub struct EveryLaunch {
    /// None without CUDA, and then every output is checked in full.
    gpu: Option<(&'static TimedGpu, Checksum)>,
    /// The checksum of an output that the host found right.
    right: Option<u64>,
    /// The workload has been changed since, so another output may be right too.
    is_changed: bool,
}

impl EveryLaunch {
    pub fn on_gpu(gpu: &'static TimedGpu, checksum: Checksum) -> Self {
        Self { gpu: Some((gpu, checksum)), ..Self::default() }
    }

    pub fn after_change(&mut self) -> &mut Self {
        self.is_changed = true;
        self
    }

    /// Like [`Workload::sample`], but it stops at the first sample with a wrong value.
    pub fn sample(
        &mut self,
        workload: &mut dyn Workload,
        count: usize,
        wrong: &mut WrongValues,
    ) -> Result<Vec<Sample>> {
        if workload.keeps_errors() {
            return workload.sample(count, wrong);
        }
        let gpu = self.gpu.as_ref().map(|(gpu, _)| *gpu);
        let mut take_samples = || {
            let mut samples = Vec::new();
            while samples.is_empty() || (samples.len() < count && wrong.count == 0) {
                workload.reset()?;
                samples.extend(workload.sample(1, wrong)?);
                self.check(workload, wrong)?;
            }
            Ok(samples)
        };
        match gpu {
            Some(gpu) => gpu.with_one_probe(take_samples),
            None => take_samples(),
        }
    }

    fn check(&mut self, workload: &mut dyn Workload, wrong: &mut WrongValues) -> Result<()> {
        let Some(((_, checksum), output)) = self.gpu.as_mut().zip(workload.output()) else {
            return workload.check(wrong);
        };
        let (actual, is_changed) = (checksum.of(output)?, std::mem::take(&mut self.is_changed));
        if self.right == Some(actual) {
            return Ok(());
        }
        workload.check(wrong)?;
        if let Some(expected) =
            self.right.filter(|_| wrong.count == 0 && !is_changed && workload.repeats_exactly())
        {
            // Launches repeat bit for bit. So a value was off by less than its tolerance, or the checksum was.
            wrong.note(0, unless_equal(expected, actual));
        }
        self.right = (wrong.count == 0).then_some(actual);
        Ok(())
    }
}
