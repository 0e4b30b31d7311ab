//! The stream kernels that write an array, on the GPU.

use anyhow::Result;

use super::tiling::{self, Candidate, Tiling};
use super::{MOST_NSTREAM_LAUNCHES, Op, SCALAR, size, x_at, y_at};
use crate::bench::harness::{Faults, Made, Real, Rig, Sample, Setup, Workload};
use crate::gpu::{Address, Buffer};
use crate::plan::Timing;

/// Many SMs like a tile a block, and DRAM likes the fewer loads at once that blocks of 768 leave it.
/// A lone SM may do better with fewer, deeper blocks.
const CANDIDATES: &[Candidate] = &[
    Candidate { packs: 1, block: 256, waves: None },
    Candidate { packs: 1, block: 768, waves: None },
    Candidate { packs: 1, block: 1024, waves: None },
    Candidate { packs: 4, block: 256, waves: None },
    Candidate { packs: 4, block: 256, waves: Some(1) },
];

#[derive(Clone, Copy)]
#[repr(C)]
struct Args<T> {
    out: Address<T>,
    x: Address<T>,
    y: Address<T>,
    count: u64,
    scalar: f64,
}

struct Arrays<T> {
    out: Buffer<T>,
    x: Buffer<T>,
    y: Option<Buffer<T>>,
}

struct Map<T> {
    rig: &'static Rig,
    op: Op,
    arrays: Arrays<T>,
    tiling: Tiling<Args<T>>,
    timing: Option<Timing>,
    bytes_moved: u64,
    launches: u64,
    faults: Faults,
}

pub fn set_up<T: Real>(setup: &mut Setup, rig: &'static Rig, op: Op) -> Made {
    let placement = setup.placement(rig);
    let size = size::<T>(setup, setup.room(rig, placement)?)?;
    let bytes_moved = op.arrays_moved() * size * T::BYTES;
    setup.warn_if_cached(rig, bytes_moved);
    let tilings =
        Tiling::all::<T>(setup, rig, (op.name(), op.arrays_moved()), size, setup.asked_block(), CANDIDATES)?;
    let arrays = Arrays {
        out: Buffer::<T>::new(rig.gpu, placement, size)?,
        x: rig.filled(placement, size, x_at)?,
        y: op.reads_y().then(|| rig.filled(placement, size, y_at)).transpose()?,
    };
    // A soak counts on every launch of `nstream` being checked, so its trials are too.
    let checks_trials = op == Op::Nstream && tilings.len() > 1;
    if checks_trials {
        arrays.out.set_bytes(&rig.watch.stream, op.blank_byte())?;
    }
    let mut launches = 0;
    let tiling = rig.fastest(tilings, |tiling| {
        launches += 1;
        arrays.queue(rig, tiling)
    })?;
    tiling.describe(setup);
    let timing = setup.work.timing;
    let mut map = Map { rig, op, arrays, tiling, timing, bytes_moved, launches, faults: Faults::default() };
    if checks_trials {
        map.faults = map.check()?;
    }
    Ok(Box::new(map))
}

impl<T: Real> Arrays<T> {
    fn queue(&self, rig: &Rig, tiling: &Tiling<Args<T>>) -> Result<()> {
        tiling.launches().try_for_each(|part| {
            let at = |buffer: &Buffer<T>| buffer.address().add(part.start);
            let (out, x, y) = (at(&self.out), at(&self.x), self.y.as_ref().map_or(Address::NULL, at));
            let arguments = Args { out, x, y, count: part.end - part.start, scalar: SCALAR };
            tiling.kernel.launch(&rig.watch.stream, tiling.shape, arguments)
        })
    }
}

impl<T: Real> Workload for Map<T> {
    fn sample(&mut self, count: usize) -> Result<Vec<Sample>> {
        if self.op == Op::Nstream && self.launches + count as u64 > MOST_NSTREAM_LAUNCHES {
            self.faults = self.check()?;
            self.reset()?;
        }
        self.launches += count as u64;
        let times =
            tiling::time(self.rig, self.timing, count, |_| self.arrays.queue(self.rig, &self.tiling))?;
        Ok(Sample::each(times, self.bytes_moved as f64))
    }

    fn check(&mut self) -> Result<Faults> {
        let (op, launches) = (self.op, self.launches);
        std::mem::take(&mut self.faults).or_else(|| {
            Faults::in_buffer(&mut self.arrays.out, |index, &actual| op.judge(launches, index, actual))
        })
    }

    fn reset(&mut self) -> Result<()> {
        self.launches = 0;
        self.arrays.out.set_bytes(&self.rig.watch.stream, self.op.blank_byte())
    }
}
