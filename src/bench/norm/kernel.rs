//! `norm.kernel`: the GPU's part alone, as a bandwidth.

use anyhow::Result;

use super::matrix::{Matrix, report_norm};
use super::summer::Summer;
use crate::bench::harness::{Faults, Limit, Made, Outcome, Real, Rig, Sample, Sections, Setup, Workload};
use crate::gpu::Buffer;

struct NormKernel<T> {
    rig: &'static Rig,
    matrix: Matrix<T>,
    entries: Buffer<T>,
    summer: Summer<T>,
    norm: f64,
    faults: Faults,
}

pub fn set_up<T: Real>(setup: &mut Setup, rig: &'static Rig) -> Made {
    let placement = setup.placement(rig);
    let matrix = Matrix::<T>::asked(setup, 1, setup.room(rig, placement)?)?;
    setup.counts("byte", Some(Limit::Bandwidth));
    setup.warn_if_cached(rig, matrix.bytes());
    let mut entries = Buffer::new(rig.gpu, placement, matrix.len())?;
    entries.write(|first, piece| matrix.fill(first, piece))?;
    let summer = Summer::tuned(setup, rig, matrix, entries.address())?;
    Ok(Box::new(NormKernel { rig, matrix, entries, summer, norm: f64::NAN, faults: Faults::default() }))
}

impl<T: Real> Workload for NormKernel<T> {
    fn sample(&mut self, count: usize) -> Result<Vec<Sample>> {
        let watch = &self.rig.watch;
        let times =
            watch.time(count, |slot| self.summer.queue(&watch.stream, self.entries.address(), slot))?;
        self.norm = self.summer.note_norms(count, &mut self.faults)?;
        Ok(Sample::each(times, self.matrix.bytes() as f64))
    }

    fn check(&mut self) -> Result<Faults> {
        Ok(self.summer.judge_sums()?.and(std::mem::take(&mut self.faults)))
    }

    fn reset(&mut self) -> Result<()> {
        self.summer.spoil(&self.rig.watch.stream)
    }

    fn report(&self, outcome: &mut Outcome) {
        report_norm(self.norm, outcome);
    }

    fn time_sections(&mut self) -> Result<Option<Sections>> {
        self.summer.time_sections(self.rig, self.entries.address()).map(Some)
    }
}
