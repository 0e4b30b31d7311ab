//! What a benchmark gives the harness: samples of its work, and a check of its answer.

use std::time::Instant;

use anyhow::Result;
use rayon::ThreadPool;

use super::{Faults, Outcome, Sections};
use crate::record::Phase;
use crate::stats;

pub type Made = Result<Box<dyn Workload>>;

#[derive(Clone, Default)]
pub struct Sample {
    pub seconds: f64,
    pub work: f64,
    pub phases: Vec<Phase>,
}

impl Sample {
    pub fn new(seconds: f64, work: f64) -> Self {
        Self { seconds, work, phases: Vec::new() }
    }

    /// Samples that each did the same work.
    pub fn each(times: Vec<f64>, work: f64) -> Vec<Self> {
        times.into_iter().map(|seconds| Self::new(seconds, work)).collect()
    }
}

/// A case whose arrays are filled and whose launch shape is chosen.
pub trait Workload {
    /// Takes at least one sample and at most `count`.
    fn sample(&mut self, count: usize) -> Result<Vec<Sample>>;

    /// The same load, for samples that are thrown away.
    fn warm_up(&mut self, count: usize) -> Result<Vec<Sample>> {
        self.sample(count)
    }

    /// Checks what was computed since the last reset.
    fn check(&mut self) -> Result<Faults>;

    /// A cheap look between a soak's samples, so that no later launch hides or joins a wrong one.
    fn is_wrong_already(&mut self) -> Result<bool> {
        Ok(false)
    }

    /// Spoils the output, so that only new work can pass the next check.
    fn reset(&mut self) -> Result<()> {
        Ok(())
    }

    /// Adds the figures that only this benchmark has, to those that follow from its samples.
    fn report(&self, _outcome: &mut Outcome) {}

    /// Runs the instance of its kernel that has warp timers, if there is one.
    fn time_sections(&mut self) -> Result<Option<Sections>> {
        Ok(None)
    }
}

/// How long `work` takes by the host's clock.
pub fn timed(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64().max(1e-9))
}

/// The same for work on a pool's threads, with the time to reach the pool left out.
pub fn timed_in<R: Send>(pool: &ThreadPool, work: impl FnOnce() -> R + Send) -> (R, f64) {
    pool.install(|| {
        let start = Instant::now();
        (work(), start.elapsed().as_secs_f64().max(1e-9))
    })
}

/// The time of a case's work without its overlap, which its gain is measured against.
#[derive(Default)]
pub struct Baseline(Vec<f64>);

impl Baseline {
    /// Taken in the warm-up, so that it sees the clocks of the samples and stays out of their power.
    pub fn add(&mut self, samples: &[Sample]) {
        self.0.extend(samples.iter().map(|sample| sample.seconds));
    }

    pub fn report(&self, outcome: &mut Outcome) {
        outcome.metrics.gain =
            stats::median(&self.0).zip(outcome.metrics.time_s).map(|(apart, time)| apart / time);
    }
}
