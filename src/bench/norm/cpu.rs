//! `norm` with no GPU. Its pipeline fills one matrix while it takes the norm of the other.

use anyhow::Result;
use rayon::ThreadPool;

use super::matrix::{Matrix, report_norm};
use crate::bench::harness::{
    Baseline, Faults, Limit, Made, Outcome, Real, Sample, Setup, Timeline, Workload,
};

struct Norm<T> {
    pool: ThreadPool,
    matrix: Matrix<T>,
    a: Vec<T>,
    /// Only the pipeline has a second matrix.
    b: Option<Vec<T>>,
    sums: Vec<f64>,
    baseline: Baseline,
    norm: f64,
    faults: Faults,
}

pub fn set_up_kernel<T: Real>(setup: &mut Setup) -> Made {
    setup.counts("byte", Some(Limit::Bandwidth));
    set_up::<T>(setup, 1)
}

pub fn set_up_pipeline<T: Real>(setup: &mut Setup) -> Made {
    setup.counts("byte", None);
    set_up::<T>(setup, 2)
}

fn set_up<T: Real>(setup: &mut Setup, matrices: u64) -> Made {
    let matrix = Matrix::<T>::asked(setup, matrices, setup.room_on_host())?;
    Ok(Box::new(Norm {
        pool: setup.pool(None)?,
        matrix,
        a: matrix.filled(),
        b: (matrices > 1).then(|| matrix.filled()),
        sums: vec![f64::NAN; matrix.cols as usize],
        baseline: Baseline::default(),
        norm: f64::NAN,
        faults: Faults::default(),
    }))
}

impl<T: Real> Norm<T> {
    fn pass(&mut self, overlap: bool) -> Vec<Sample> {
        let Self { pool, matrix, a, b, sums, norm, faults, .. } = self;
        let matrix = *matrix;
        let mut take_norm = |entries: &[T]| {
            *norm = matrix.norm_on_cpu(entries, sums);
            matrix.note_norm(*norm, faults);
        };
        vec![pool.install(|| {
            let mut timeline = Timeline::start();
            let Some(b) = b else {
                take_norm(a);
                return Sample::new(timeline.elapsed_s(), matrix.bytes() as f64);
            };
            timeline.time("fill A", "cpu", || matrix.fill(0, a));
            let mut beside = timeline.fork();
            let mut fill_b = || beside.time("fill B", "cpu", || matrix.fill(0, b));
            let mut norm_a = || timeline.time("CPU norm A", "cpu", || take_norm(a));
            if overlap {
                rayon::join(fill_b, norm_a);
            } else {
                fill_b();
                norm_a();
            }
            timeline.time("CPU norm B", "cpu", || take_norm(b));
            let seconds = timeline.elapsed_s();
            timeline.phases.append(&mut beside.phases);
            timeline.into_sample(seconds, 2.0 * matrix.bytes() as f64)
        })]
    }
}

impl<T: Real> Workload for Norm<T> {
    fn sample(&mut self, _count: usize) -> Result<Vec<Sample>> {
        Ok(self.pass(true))
    }

    fn warm_up(&mut self, _count: usize) -> Result<Vec<Sample>> {
        let samples = self.pass(false);
        if self.b.is_some() {
            self.baseline.add(&samples);
        }
        Ok(samples)
    }

    fn check(&mut self) -> Result<Faults> {
        Ok(self.matrix.judge_sums(&self.sums).and(std::mem::take(&mut self.faults)))
    }

    fn reset(&mut self) -> Result<()> {
        self.sums.fill(f64::NAN);
        Ok(())
    }

    fn report(&self, outcome: &mut Outcome) {
        report_norm(self.norm, outcome);
        self.baseline.report(outcome);
    }
}
