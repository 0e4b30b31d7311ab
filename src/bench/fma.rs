//! `fma`: the rate of multiply-adds in each type. A multiply-add counts as two operations.

use anyhow::Result;
use bytemuck::{Pod, Zeroable};
use rayon::prelude::*;

use super::harness::{Case, Faults, Limit, Made, Number, Real, Rig, Sample, Setup, Workload, scramble};
use super::{Benchmark, Runs};
use crate::gpu::{Address, Buffer, Facts, Kernel, Lap, Shape, SmSpan, source};
use crate::plan::WorkPlan;

pub const BENCHMARKS: &[Benchmark] = &[
    Benchmark { name: "fma.f16x2", about: "multiply-add rate of packed halves", runs: Runs::InSuite, cases },
    Benchmark { name: "fma.f32", about: "multiply-add rate in single precision", runs: Runs::InSuite, cases },
    Benchmark { name: "fma.f64", about: "multiply-add rate in double precision", runs: Runs::InSuite, cases },
    Benchmark { name: "fma.i32", about: "multiply-add rate of 32-bit integers", runs: Runs::InSuite, cases },
];

/// As in `kernels/fma.cu`.
const VALUES_PER_THREAD: u64 = 16;
const TURNS_PER_LOOP: u64 = 32;
const SEEDS: u64 = 3;
const LARGEST_BLOCK: u32 = 512;

const DEFAULT_BLOCK: u32 = 256;
/// With eight independent pairs each, enough to hide any GPU's latency.
const THREADS_PER_SM: u32 = 1024;
/// Of any SM in any type: Orin's for f64.
const FEWEST_LANES: u64 = 2;
const LAUNCH_S: f64 = 0.015;

fn cases(case: Case, work: &WorkPlan, _: Option<&Facts>) -> Vec<Case> {
    let set_up = match case.bench {
        "fma.f16x2" => set_up::<Half2>,
        "fma.f32" => set_up::<f32>,
        "fma.f64" => set_up::<f64>,
        _ => set_up::<u32>,
    };
    vec![case.asked_shape(work).on_gpu(set_up)]
}

/// A type that the kernel turns, with the same arithmetic on the host.
trait Operand: Pod + Send + Sync {
    const KERNEL: &'static str;
    const NUMBER: Number;
    const UNIT: &'static str = "flop";
    const OPERATIONS: u64 = 2;

    fn seed(index: u64) -> Self;
    /// The kernel's `forth` and `back`.
    fn factors() -> (Self, Self);
    fn multiply_add(self, factor: Self, addend: Self) -> Self;
    fn bits(self) -> u64;
}

impl<T: Real> Operand for T {
    const KERNEL: &'static str = T::NAME;
    const NUMBER: Number = <T as Real>::NUMBER;

    fn seed(index: u64) -> Self {
        T::scattered(index)
    }
    fn factors() -> (Self, Self) {
        (T::of(0.7), T::of(-0.7))
    }
    fn multiply_add(self, factor: Self, addend: Self) -> Self {
        self.fused(factor, addend)
    }
    fn bits(self) -> u64 {
        Real::bits(self)
    }
}

impl Operand for u32 {
    const KERNEL: &'static str = "i32";
    const NUMBER: Number = Number::I32;
    const UNIT: &'static str = "op";

    fn seed(index: u64) -> Self {
        scramble(index)
    }
    fn factors() -> (Self, Self) {
        (0x2545_f491, 0x2545_f491u32.wrapping_neg())
    }
    fn multiply_add(self, factor: Self, addend: Self) -> Self {
        self.wrapping_mul(factor).wrapping_add(addend)
    }
    fn bits(self) -> u64 {
        self.into()
    }
}

/// Two halves that hold small whole numbers. From even seeds they stay so, and nothing is ever rounded.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(4))]
struct Half2([u16; 2]);

impl Half2 {
    /// A half's exponent and fraction, moved into an f32's, give its value over this.
    const RESCALE: f32 = (1u128 << 112) as f32;

    fn of(values: [f32; 2]) -> Self {
        Self(values.map(|value| {
            (value.to_bits() >> 16 & 0x8000 | (value.abs() / Self::RESCALE).to_bits() >> 13) as u16
        }))
    }

    fn values(self) -> [f32; 2] {
        self.0.map(|half| {
            f32::from_bits(u32::from(half & 0x8000) << 16 | u32::from(half & 0x7fff) << 13) * Self::RESCALE
        })
    }
}

impl Operand for Half2 {
    const KERNEL: &'static str = "f16x2";
    const NUMBER: Number = Number::F16x2;
    const OPERATIONS: u64 = 4;

    fn seed(index: u64) -> Self {
        Self::of([index, !index].map(|index| (2 + 2 * (scramble(index) >> 25)) as f32))
    }
    fn factors() -> (Self, Self) {
        (Self::of([2.0; 2]), Self::of([-0.5; 2]))
    }
    fn multiply_add(self, factor: Self, addend: Self) -> Self {
        let (a, b, c) = (self.values(), factor.values(), addend.values());
        Self::of([0, 1].map(|lane| a[lane] * b[lane] + c[lane]))
    }
    fn bits(self) -> u64 {
        bytemuck::cast::<_, u32>(self).into()
    }
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Args<T> {
    out: Address<T>,
    seeds: Address<T>,
    spans: Address<SmSpan>,
    loops: u64,
    forth: T,
    back: T,
}

struct Fma<T> {
    rig: &'static Rig,
    kernel: Kernel<Args<T>>,
    shape: Shape,
    seeds: Buffer<T>,
    out: Buffer<T>,
    loops: u64,
    expected: Vec<T>,
    /// Found since the last check.
    faults: Faults,
}

fn set_up<T: Operand>(setup: &mut Setup, rig: &'static Rig) -> Made {
    setup.counts(T::UNIT, Some(Limit::MultiplyAdds(T::NUMBER)));
    let (placement, block) =
        (setup.placement(rig), setup.asked_warps(LARGEST_BLOCK).unwrap_or(DEFAULT_BLOCK));
    let bytes_per_block = u64::from(block) * VALUES_PER_THREAD * size_of::<T>() as u64;
    let full_grid = rig.gpu.facts.sms * THREADS_PER_SM.div_ceil(block);
    let grid = setup.fit(
        "--grid",
        setup.asked_grid(),
        full_grid.into(),
        bytes_per_block,
        setup.room(rig, placement)?,
    )?;
    let cycles_per_block = u64::from(block) * TURNS_PER_LOOP * VALUES_PER_THREAD / FEWEST_LANES;
    let largest_grid = setup.longest_launch_cycles(rig) / cycles_per_block * u64::from(rig.gpu.facts.sms);
    Setup::refuse_grid_above(grid, largest_grid)?;
    let shape = Shape::new(grid, block);
    let mut fma = Fma {
        rig,
        kernel: rig.gpu.kernel(source!("fma"), &format!("fma_{}", T::KERNEL))?,
        shape,
        seeds: rig.filled(placement, SEEDS * VALUES_PER_THREAD, T::seed)?,
        out: Buffer::new(rig.gpu, placement, shape.threads() * VALUES_PER_THREAD)?,
        loops: 0,
        expected: Vec::new(),
        faults: Faults::default(),
    };
    let loops = Rig::enough_for(LAUNCH_S, 1 << 20, |loops| fma.checked_trial(loops))?;
    fma.set_loops(loops);
    setup.launches_as(shape);
    setup.param("multiply_adds_per_thread", fma.multiply_adds_per_thread());
    Ok(Box::new(fma))
}

/// What the seeds are after so many turns.
fn turned<T: Operand>(turns: u64) -> Vec<T> {
    let mut values: Vec<T> = (0..SEEDS * VALUES_PER_THREAD).map(T::seed).collect();
    let (forth, back) = T::factors();
    values.as_chunks_mut().0.par_iter_mut().for_each(|pair| {
        *pair = (0..turns).fold(*pair, |[x, y], _| {
            let x = y.multiply_add(forth, x);
            [x, x.multiply_add(back, y)]
        });
    });
    values
}

impl<T: Operand> Fma<T> {
    fn multiply_adds_per_thread(&self) -> u64 {
        self.loops * TURNS_PER_LOOP * VALUES_PER_THREAD
    }

    fn set_loops(&mut self, loops: u64) {
        if loops != self.loops {
            (self.loops, self.expected) = (loops, turned(loops * TURNS_PER_LOOP));
        }
    }

    fn checked_trial(&mut self, loops: u64) -> Result<f64> {
        self.set_loops(loops);
        let seconds = self.launch()?.seconds;
        self.faults = self.check()?;
        Ok(seconds)
    }

    fn launch(&self) -> Result<Lap> {
        let (watch, loops, (forth, back)) = (&self.rig.watch, self.loops, T::factors());
        let (out, seeds) = (self.out.address(), self.seeds.address());
        watch.count_cycles(|spans| {
            self.kernel.launch(&watch.stream, self.shape, Args { out, seeds, spans, loops, forth, back })
        })
    }
}

impl<T: Operand> Workload for Fma<T> {
    fn sample(&mut self, _count: usize) -> Result<Vec<Sample>> {
        let operations = self.shape.threads() * self.multiply_adds_per_thread() * T::OPERATIONS;
        Ok(vec![Sample::new(self.launch()?.seconds, operations as f64)])
    }

    fn check(&mut self) -> Result<Faults> {
        let expected = &self.expected;
        std::mem::take(&mut self.faults).or_else(|| {
            Faults::in_buffer(&mut self.out, |index, actual| {
                Faults::unless_equal(expected[index as usize % expected.len()].bits(), actual.bits())
            })
        })
    }

    fn is_wrong_already(&mut self) -> Result<bool> {
        self.faults = self.check()?;
        Ok(self.faults.count > 0)
    }

    fn reset(&mut self) -> Result<()> {
        self.out.set_bytes(&self.rig.watch.stream, 0xff)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn halves_are_encoded_as_ieee_754_has_them() {
        assert_eq!(Half2::of([1.0, -1024.0]).0, [0x3c00, 0xe400]);
        assert_eq!(Half2([0x0000, 0xc200]).values(), [0.0, -3.0]);
    }

    #[test]
    fn turning_neither_grows_nor_decays() {
        let sizes: Vec<f32> = turned::<f32>(1 << 18).chunks(2).map(|pair| pair[0].hypot(pair[1])).collect();
        assert!(sizes.iter().all(|size| (0.5..8.0).contains(size)), "{sizes:?}");
        assert!(turned::<Half2>(64).iter().flat_map(|half| half.values()).all(|value| value.abs() <= 1024.0));
    }
}
