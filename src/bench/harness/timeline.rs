//! The phases of one sample, each an NVTX range too.

use std::time::Instant;

use super::Sample;
use crate::gpu::nvtx;
use crate::record::Phase;

pub struct Timeline {
    start: Instant,
    pub phases: Vec<Phase>,
}

impl Timeline {
    pub fn start() -> Self {
        Self { start: Instant::now(), phases: Vec::new() }
    }

    /// Another thread's view of the same sample.
    pub fn fork(&self) -> Self {
        Self { start: self.start, phases: Vec::new() }
    }

    /// Times a phase by the host's clock.
    pub fn time<R>(&mut self, name: &str, lane: &str, work: impl FnOnce() -> R) -> R {
        let _range = nvtx::range(name);
        let start_s = self.elapsed_s();
        let result = work();
        self.add(name, lane, start_s, self.elapsed_s());
        result
    }

    pub fn add(&mut self, name: &str, lane: &str, start_s: f64, end_s: f64) {
        self.phases.push(Phase { name: name.into(), lane: lane.into(), start_s, end_s });
    }

    pub fn elapsed_s(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    pub fn into_sample(mut self, seconds: f64, work: f64) -> Sample {
        self.phases.sort_by(|a, b| a.start_s.total_cmp(&b.start_s));
        Sample { seconds, work, phases: self.phases }
    }
}
