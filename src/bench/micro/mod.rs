//! `reg`, `shm` and `glb`: each thread repeats `x ← (id·x + id − x) / id`, for a time or a count.

mod cpu;
mod gpu;

use bytemuck::{Pod, Zeroable};

use super::harness::{Case, Faults, Outcome, Setup};
use super::{Benchmark, Runs};
use crate::gpu::Facts;
use crate::plan::WorkPlan;

pub const BENCHMARKS: &[Benchmark] = &[
    Benchmark {
        name: "reg",
        about: "integer recurrence in a register, for a time",
        runs: Runs::InSuite,
        cases,
    },
    Benchmark { name: "shm", about: "the same through shared memory", runs: Runs::InSuite, cases },
    Benchmark { name: "glb", about: "the same through global memory", runs: Runs::InSuite, cases },
];

const DEFAULT_TIME_S: f64 = 0.1;
const WARM_UP: Length = Length::Seconds(0.01);
/// As in `kernels/micro.cu`.
const MAX_ID: u64 = 65535;
const CHECK_FACTOR: u32 = 0x9e37_79b1;

fn cases(case: Case, work: &WorkPlan, _: Option<&Facts>) -> Vec<Case> {
    let name = case.bench;
    let case = case.asked("time", work.time).asked("iterations", work.iterations).asked_shape(work);
    let case = case.on_gpu(move |setup, rig| gpu::set_up(setup, rig, name));
    vec![if name == "shm" { case } else { case.on_cpu(move |setup| cpu::set_up(setup, name == "glb")) }]
}

#[derive(Clone, Copy)]
enum Length {
    Seconds(f64),
    /// For each thread.
    Iterations(u64),
}

impl Length {
    fn asked(setup: &mut Setup) -> Self {
        setup.counts("iteration", None);
        if let Some(iterations) = setup.work.iterations {
            setup.param("iterations", iterations);
            return Self::Iterations(iterations.0);
        }
        let seconds = setup.work.time.map_or(DEFAULT_TIME_S, |time| time.0);
        setup.param("time_s", seconds);
        Self::Seconds(seconds)
    }
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct ThreadState {
    x: u32,
    /// Every `x` so far, folded together, since the recurrence heals most flips of `x`.
    check: u32,
    iterations: u64,
}

fn id_of(thread: u64) -> u32 {
    (thread % MAX_ID) as u32 + 1
}

/// The check value of a healthy thread whose id is 1. Any other's is its id times this.
fn unit_check(iterations: u64) -> u32 {
    let (mut sum, mut power) = (0u32, 1u32);
    for bit in (0..u64::BITS - iterations.leading_zeros()).rev() {
        (sum, power) = (sum.wrapping_mul(power.wrapping_add(1)), power.wrapping_mul(power));
        if iterations >> bit & 1 == 1 {
            (sum, power) = (sum.wrapping_mul(CHECK_FACTOR).wrapping_add(1), power.wrapping_mul(CHECK_FACTOR));
        }
    }
    sum
}

/// Judges the threads from `first` on, and returns their iterations. The bits are those of `check`, then `x`.
fn judge_threads(first: u64, threads: &[ThreadState], length: Length, faults: &mut Faults) -> u64 {
    let bits = |check: u32, x: u32| u64::from(check) << 32 | u64::from(x);
    faults.add(Faults::among(first, threads, |thread, state| {
        let id = id_of(thread);
        let due = match length {
            Length::Seconds(_) => state.iterations.max(1),
            Length::Iterations(iterations) => iterations,
        };
        Faults::unless_equal(bits(id.wrapping_mul(unit_check(due)), id), bits(state.check, state.x))
            .or(Faults::unless_equal(due, state.iterations))
    }));
    threads.iter().fold(0, |sum, state| sum.saturating_add(state.iterations))
}

fn report_iterations(outcome: &mut Outcome) {
    outcome.metrics.iterations = outcome.metrics.work.map(|work| work as u64);
    outcome.metrics.wrong_count.get_or_insert(0);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrong_after(thread: u64, flip: Option<(u64, u32)>) -> u64 {
        let id = id_of(thread);
        let mut state = ThreadState { x: id, check: 0, iterations: 300 };
        for iteration in 0..state.iterations {
            let mask = flip.filter(|&(when, _)| when == iteration).map_or(0, |(_, bit)| 1 << bit);
            state.x = cpu::step(id, state.x ^ mask, &mut state.check);
        }
        let mut faults = Faults::default();
        judge_threads(thread, &[state], Length::Iterations(300), &mut faults);
        faults.count
    }

    #[test]
    fn a_flip_of_any_bit_in_any_iteration_shows() {
        for thread in [0, 1, 2047, 46_340, 65_534, 65_535, 1 << 33] {
            assert_eq!(wrong_after(thread, None), 0, "thread {thread}");
            for (when, bit) in
                [0, 1, 150, 299].into_iter().flat_map(|when| (0..32).map(move |bit| (when, bit)))
            {
                assert_eq!(wrong_after(thread, Some((when, bit))), 1, "thread {thread}, bit {bit} at {when}");
            }
        }
    }

    #[test]
    fn a_thread_that_did_nothing_is_wrong() {
        let mut faults = Faults::default();
        judge_threads(4, &[ThreadState { x: 5, check: 0, iterations: 0 }], Length::Seconds(1.0), &mut faults);
        assert_eq!(faults.count, 1);
    }
}
