//! `roofline`: the rate of arithmetic against operations per byte, from memory-bound to compute-bound.

use anyhow::Result;

use super::harness::{Case, Faults, Limit, Made, Real, Rig, Sample, Setup, Workload, in_precision};
use super::{Benchmark, Runs};
use crate::gpu::{Address, Buffer, Facts, Kernel, Shape, source};
use crate::plan::{Precision, WorkPlan};

pub const BENCHMARKS: &[Benchmark] = &[Benchmark {
    name: "roofline",
    about: "rate against operations per byte",
    runs: Runs::WithFamily,
    cases,
}];

const MOST_STEPS_LOG2: u32 = 10;
/// As in `kernels/roofline.cu`: a block of 256 threads takes two 16-byte packs each.
const BLOCK: u32 = 256;
const BYTES_PER_BLOCK: u64 = 8192;
/// Inputs repeat with this prime period, so the host has few chains to follow.
const DISTINCT_INPUTS: u64 = 8191;
/// Close to 1, so that an error in the first step still shows after the last.
const FACTOR: f64 = 0.9999;
const ADDEND: f64 = 0.001;
/// Where arithmetic dominates, the arrays need only be long enough to time.
const LAUNCH_S: f64 = 0.004;

fn cases(case: Case, work: &WorkPlan, _: Option<&Facts>) -> Vec<Case> {
    let precision = work.precision.unwrap_or(Precision::F32);
    let case = case.with(precision).asked("size", work.size);
    let point = |steps| {
        case.at("steps", steps).on_gpu(move |setup, rig| in_precision!(precision, set_up(setup, rig, steps)))
    };
    (0..=MOST_STEPS_LOG2).map(|log2| point(1u64 << log2)).collect()
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Args<T> {
    out: Address<T>,
    input: Address<T>,
    steps: u64,
    factor: f64,
    addend: f64,
}

struct Roofline<T> {
    rig: &'static Rig,
    kernel: Kernel<Args<T>>,
    input: Buffer<T>,
    out: Buffer<T>,
    steps: u64,
    blocks: u64,
    expected: Vec<T>,
}

fn input_at<T: Real>(index: u64) -> T {
    T::of(1.0 + (index % DISTINCT_INPUTS) as f64 / DISTINCT_INPUTS as f64)
}

fn set_up<T: Real>(setup: &mut Setup, rig: &'static Rig, steps: u64) -> Made {
    // Each element is read and written once, and each step is two operations.
    let flop_per_byte = steps as f64 / T::BYTES as f64;
    setup.counts("flop", Some(Limit::Roof(T::NUMBER, flop_per_byte)));
    setup.param("precision", T::NAME);
    setup.param("flop_per_byte", flop_per_byte);
    let (placement, per_block) = (setup.placement(rig), BYTES_PER_BLOCK / T::BYTES);
    let past_cache = (8 * rig.gpu.facts.l2_bytes).max(16 << 20).next_power_of_two() / T::BYTES;
    let asked = setup.work.size.map(|size| size.elements(T::BYTES));
    let size = setup.fit("--size", asked, past_cache, 2 * T::BYTES, setup.room(rig, placement)?)?;
    let size = size.next_multiple_of(per_block);
    let chain =
        |index| (0..steps).fold(input_at::<T>(index), |value, _| value.fused(T::of(FACTOR), T::of(ADDEND)));
    let mut roofline = Roofline {
        rig,
        kernel: rig.gpu.kernel(source!("roofline"), &format!("roofline_{}", T::NAME))?,
        input: rig.filled(placement, size, input_at)?,
        out: Buffer::new(rig.gpu, placement, size)?,
        steps,
        blocks: 0,
        expected: (0..DISTINCT_INPUTS).map(chain).collect(),
    };
    let launch_s = if asked.is_some() { 10.0 * LAUNCH_S } else { LAUNCH_S };
    roofline.blocks = Rig::enough_for(launch_s, size / per_block, |blocks| Ok(roofline.time(1, blocks)?[0]))?;
    setup.param("size", roofline.blocks * per_block);
    setup.launches_as(Shape::new(roofline.blocks, BLOCK));
    Ok(Box::new(roofline))
}

impl<T: Real> Roofline<T> {
    fn time(&self, count: usize, blocks: u64) -> Result<Vec<f64>> {
        let (out, input, watch) = (self.out.address(), self.input.address(), &self.rig.watch);
        let arguments = Args { out, input, steps: self.steps, factor: FACTOR, addend: ADDEND };
        watch.time(count, |_| self.kernel.launch(&watch.stream, Shape::new(blocks, BLOCK), arguments))
    }

    fn size(&self) -> u64 {
        self.blocks * BYTES_PER_BLOCK / T::BYTES
    }
}

impl<T: Real> Workload for Roofline<T> {
    fn sample(&mut self, count: usize) -> Result<Vec<Sample>> {
        Ok(Sample::each(self.time(count, self.blocks)?, (2 * self.steps * self.size()) as f64))
    }

    fn check(&mut self) -> Result<Faults> {
        let (size, expected) = (self.size(), &self.expected);
        Faults::in_buffer(&mut self.out, |index, actual| {
            let due = expected[(index % DISTINCT_INPUTS) as usize];
            Faults::unless_equal(due.bits(), actual.bits()).filter(|_| index < size)
        })
    }

    fn reset(&mut self) -> Result<()> {
        self.out.set_bytes(&self.rig.watch.stream, 0xff)
    }
}
