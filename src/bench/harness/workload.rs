//! What a benchmark gives the harness: samples of its work, and a check of its answer.

use std::time::Instant;

use anyhow::Result;
use rayon::ThreadPool;

use super::{Outcome, WarpTimers, WrongValues};
use crate::gpu::Words;
use crate::record::Phase;

pub type NewWorkload = Result<Box<dyn Workload>>;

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

/// A case whose arrays are filled. Each wrong value that a method finds goes into `wrong`.
pub trait Workload {
    /// Takes at least one sample and at most `count`. It may check what is cheap to check.
    fn sample(&mut self, count: usize, wrong: &mut WrongValues) -> Result<Vec<Sample>>;

    /// The same load, for samples that are not reported.
    fn warm_up(&mut self, count: usize, wrong: &mut WrongValues) -> Result<Vec<Sample>> {
        self.sample(count, wrong)
    }

    /// Checks the output that the samples since the last reset have left.
    fn check(&mut self, _wrong: &mut WrongValues) -> Result<()> {
        Ok(())
    }

    /// Whether a wrong value from any launch is found by `sample`, or is still there for `check`.
    /// Otherwise a soak resets, samples and checks for each launch.
    fn keeps_errors(&self) -> bool {
        false
    }

    /// The array that `check` reads, if it may be large. Its checksum then saves a soak most checks.
    fn output(&self) -> Option<Words<'_>> {
        None
    }

    /// Whether a right output is always the same to the last bit.
    fn repeats_exactly(&self) -> bool {
        true
    }

    /// Erases the output, so that only new work can pass the next check.
    fn reset(&mut self) -> Result<()> {
        Ok(())
    }

    /// Adds the figures that only this benchmark has.
    fn report(&self, _outcome: &mut Outcome) {}

    /// Runs the instance of its kernel that has warp timers, if there is one.
    fn time_sections(&mut self) -> Result<WarpTimers> {
        Ok(WarpTimers::new())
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
