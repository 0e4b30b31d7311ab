//! `stream`: memory bandwidth, by the five classic kernels and `nstream`.
//!
//! Each case has inputs of its own that no launch changes, so values never shrink towards zero, and
//! the check is as sharp after any number of rounds.

mod cpu;
mod dot;
mod map;
mod on_backend;
mod ops;
mod tiling;

use ops::Op;

use super::harness::{Benchmark, Case, in_precision};
use crate::gpu::Facts;
use crate::plan::{Precision, Timing, WorkPlan};

pub const BENCHMARKS: &[Benchmark] = &[
    Benchmark::new("stream.copy", "memory bandwidth: c = a", cases).portable(),
    Benchmark::new("stream.mul", "memory bandwidth: b = s*c", cases).portable(),
    Benchmark::new("stream.add", "memory bandwidth: c = a + b", cases).portable(),
    Benchmark::new("stream.triad", "memory bandwidth: a = b + s*c", cases).portable().headline(),
    Benchmark::new("stream.dot", "memory bandwidth: the sum of a*b", cases).portable(),
    Benchmark::new("stream.nstream", "memory bandwidth: a += b + s*c", cases).portable().outside_family(),
];

fn cases(case: Case, work: &WorkPlan, _: Option<&Facts>) -> Vec<Case> {
    let precision = work.precision.unwrap_or(Precision::F64);
    let op = Op::ALL.into_iter().find(|op| case.bench.strip_prefix("stream.") == Some(op.name()));
    let case = case.with(precision).asked("size", work.size).asked_shape(work);
    let case = case.asked("timing", work.timing.filter(|&timing| timing == Timing::Host));
    let case = case.on_backend(move |setup, backend| {
        in_precision!(precision, on_backend::set_up(setup, backend, precision, op))
    });
    vec![match op {
        Some(op) => case
            .on_gpu(move |setup, gpu| in_precision!(precision, map::set_up(setup, gpu, op)))
            .on_cpu(move |setup| in_precision!(precision, cpu::set_up_map(setup, op))),
        None => case
            .on_gpu(move |setup, gpu| in_precision!(precision, dot::set_up(setup, gpu)))
            .on_cpu(move |setup| in_precision!(precision, cpu::set_up_dot(setup))),
    }]
}
