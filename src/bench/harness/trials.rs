//! Trial runs, which choose a workload's launch shape or length on the GPU at hand.

use std::time::Instant;

use anyhow::{Context, Result};

use super::{Setup, Workload, WrongValues};
use crate::gpu::TimedGpu;
use crate::stats;

const TRIAL_S: f64 = 0.01;

impl Setup<'_> {
    /// Takes samples, and returns their median time.
    pub fn trial(&mut self, workload: &mut dyn Workload, count: usize) -> Result<f64> {
        let mut wrong = WrongValues::default();
        workload.reset()?;
        let samples = match &mut self.every_launch {
            Some(checker) => checker.after_change().sample(workload, count, &mut wrong)?,
            None => workload.sample(count, &mut wrong)?,
        };
        let counts_each = self.every_launch.is_some();
        let needs_check = if counts_each { workload.keeps_errors() } else { self.checks_trials };
        if needs_check {
            workload.check(&mut wrong)?;
        }
        // Otherwise only the first wrong trial is kept, so that a lasting fault counts once.
        if counts_each || self.wrong.count == 0 {
            self.wrong.add(wrong);
        }
        let times: Vec<f64> = samples.iter().map(|sample| sample.seconds).collect();
        stats::median(&times).context("a trial took no sample")
    }

    /// Tries each candidate in the field that `choice` points to, and leaves the fastest there.
    pub fn pick_fastest<'g, W: Workload, C: Clone>(
        &mut self,
        gpu: impl Into<Option<&'g TimedGpu>> + Copy,
        workload: &mut W,
        candidates: &[C],
        choice: fn(&mut W) -> &mut C,
    ) -> Result<()> {
        let mut best = (f64::INFINITY, choice(workload).clone());
        for candidate in candidates.iter().filter(|_| candidates.len() > 1) {
            *choice(workload) = candidate.clone();
            let start = Instant::now();
            let first = match gpu.into() {
                Some(gpu) => gpu.bare(|| self.trial(workload, 1))?,
                None => self.trial(workload, 1)?,
            };
            let repeats = (TRIAL_S / first.max(start.elapsed().as_secs_f64())).clamp(2.0, 32.0);
            let time = self.trial(workload, repeats as usize)?;
            if time < best.0 {
                best = (time, candidate.clone());
            }
        }
        *choice(workload) = best.1;
        Ok(())
    }

    /// Gives the workload more units of work through `set_units`, up to `most`, until a sample takes
    /// `seconds`. The units are powers of two, so that runs on one device choose the same.
    pub fn lengthen<W: Workload>(
        &mut self,
        workload: &mut W,
        (seconds, most): (f64, u64),
        set_units: fn(&mut W, u64),
    ) -> Result<()> {
        let mut units = 1;
        loop {
            set_units(workload, units);
            let taken = if units < most { self.trial(workload, 1)? } else { seconds };
            if taken >= seconds {
                return Ok(());
            }
            units = most.min(units * if taken < seconds / 16.0 { 8 } else { 2 });
        }
    }
}
