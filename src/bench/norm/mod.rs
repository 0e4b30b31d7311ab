//! `norm`: the one-norm of a column-major matrix whose entry (i, j) is i + j.

mod cpu;
mod kernel;
mod matrix;
mod pipeline;
mod summer;

use super::harness::{Case, in_precision};
use super::{Benchmark, Runs};
use crate::gpu::Facts;
use crate::plan::{Precision, WorkPlan};

pub const BENCHMARKS: &[Benchmark] = &[
    Benchmark { name: "norm.kernel", about: "bandwidth of a matrix's one-norm", runs: Runs::InSuite, cases },
    Benchmark {
        name: "norm.pipeline",
        about: "two norms, with copy, GPU and CPU overlapped",
        runs: Runs::InSuite,
        cases,
    },
];

fn cases(case: Case, work: &WorkPlan, _: Option<&Facts>) -> Vec<Case> {
    let precision = work.precision.unwrap_or(Precision::F32);
    let case = case.with(precision).asked("rows", work.rows).asked("cols", work.cols).asked_shape(work);
    vec![if case.bench == "norm.kernel" {
        case.on_gpu(move |setup, rig| in_precision!(precision, kernel::set_up(setup, rig)))
            .on_cpu(move |setup| in_precision!(precision, cpu::set_up_kernel(setup)))
    } else {
        case.on_gpu(move |setup, rig| in_precision!(precision, pipeline::set_up(setup, rig)))
            .on_cpu(move |setup| in_precision!(precision, cpu::set_up_pipeline(setup)))
    }]
}
