//! `stream.dot` on the GPU. The sum is complete, and in host memory, when its time is taken.

use anyhow::Result;

use super::tiling::{self, Candidate, SOURCE, Tiling};
use super::{exact_dot, factors_at, size};
use crate::bench::harness::{
    Faults, GridScratch, LARGEST_BATCH, Made, Real, Rig, Sample, Scratch, Sections, Setup, WarpTotals,
    Workload,
};
use crate::gpu::{Address, Buffer, Placement};
use crate::plan::Timing;

/// Each block ends in a reduction, so short arrays like few of them.
/// On long ones, many waves let the SMs end together.
const CANDIDATES: &[Candidate] = &[
    Candidate { packs: 4, block: 256, waves: Some(1) },
    Candidate { packs: 4, block: 512, waves: Some(1) },
    Candidate { packs: 4, block: 512, waves: Some(2) },
    Candidate { packs: 2, block: 1024, waves: Some(1) },
    Candidate { packs: 2, block: 1024, waves: Some(2) },
    Candidate { packs: 2, block: 1024, waves: Some(16) },
    Candidate { packs: 2, block: 1024, waves: Some(64) },
];
const SECTIONS: &[&str] = &["load_and_multiply", "block_reduce", "grid_reduce"];

#[derive(Clone, Copy)]
#[repr(C)]
struct Args<T> {
    out: Address<f64>,
    x: Address<T>,
    y: Address<T>,
    count: u64,
    scratch: GridScratch,
    timers: Address<WarpTotals>,
    carry: u64,
}

struct Arrays<T> {
    x: Buffer<T>,
    y: Buffer<T>,
    /// One for each sample of a batch, so that every sample is checked.
    sums: Buffer<f64>,
    scratch: Scratch,
}

struct Dot<T> {
    rig: &'static Rig,
    arrays: Arrays<T>,
    tiling: Tiling<Args<T>>,
    timing: Option<Timing>,
    bytes_moved: u64,
    expected: f64,
    faults: Faults,
}

pub fn set_up<T: Real>(setup: &mut Setup, rig: &'static Rig) -> Made {
    let placement = setup.placement(rig);
    let size = size::<T>(setup, setup.room(rig, placement)?)?;
    let (bytes_moved, block) = (2 * size * T::BYTES, setup.asked_warps(1024));
    setup.warn_if_cached(rig, bytes_moved);
    let tilings = Tiling::all::<T>(setup, rig, ("dot", 2), size, block, CANDIDATES)?;
    let arrays = Arrays {
        x: rig.filled(placement, size, |index| T::of(factors_at(index).0.into()))?,
        y: rig.filled(placement, size, |index| T::of(factors_at(index).1.into()))?,
        sums: Buffer::new(rig.gpu, Placement::Pinned, LARGEST_BATCH as u64)?,
        scratch: Scratch::new(rig, tilings.iter().map(|tiling| tiling.shape.grid.into()).max().unwrap_or(1))?,
    };
    let tiling = rig.fastest(tilings, |tiling| arrays.queue(rig, tiling, 0, Address::NULL))?;
    tiling.describe(setup);
    let (timing, expected) = (setup.work.timing, exact_dot(size));
    Ok(Box::new(Dot { rig, arrays, tiling, timing, bytes_moved, expected, faults: Faults::default() }))
}

impl<T: Real> Arrays<T> {
    fn queue(
        &self,
        rig: &Rig,
        tiling: &Tiling<Args<T>>,
        sample: usize,
        timers: Address<WarpTotals>,
    ) -> Result<()> {
        tiling.launches().try_for_each(|part| {
            let arguments = Args {
                out: self.sums.address().add(sample as u64),
                x: self.x.address().add(part.start),
                y: self.y.address().add(part.start),
                count: part.end - part.start,
                scratch: self.scratch.argument(),
                timers,
                carry: (part.start > 0).into(),
            };
            tiling.kernel.launch(&rig.watch.stream, tiling.shape, arguments)
        })
    }
}

impl<T: Real> Workload for Dot<T> {
    fn sample(&mut self, count: usize) -> Result<Vec<Sample>> {
        self.arrays.sums.write(|_, sums| sums.fill(f64::NAN))?;
        let queue = |sample| self.arrays.queue(self.rig, &self.tiling, sample, Address::NULL);
        let times = tiling::time(self.rig, self.timing, count, queue)?;
        for sum in &self.arrays.sums.read_all()?[..count] {
            self.faults.note(0, sum.unless_near(self.expected, 0.0));
        }
        Ok(Sample::each(times, self.bytes_moved as f64))
    }

    fn check(&mut self) -> Result<Faults> {
        Ok(std::mem::take(&mut self.faults))
    }

    fn time_sections(&mut self) -> Result<Option<Sections>> {
        let mut timed = self.tiling.clone();
        timed.kernel = self.rig.gpu.kernel(SOURCE, &format!("{}_timed", timed.name))?;
        let launch =
            |timers| self.rig.watch.time(1, |_| self.arrays.queue(self.rig, &timed, 0, timers)).map(drop);
        Sections::time(self.rig, SECTIONS, launch).map(Some)
    }
}
