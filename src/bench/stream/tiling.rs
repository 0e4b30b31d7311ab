//! How the stream kernels are launched: their candidate shapes, and the two ways of timing them.

use std::ops::Range;

use anyhow::Result;

use crate::bench::harness::{Real, Rig, Setup, timed};
use crate::gpu::{Kernel, Shape, Source, source};
use crate::plan::Timing;

pub const SOURCE: Source = source!("stream");
const PACK_BYTES: u64 = 16;

/// A shape to try.
pub struct Candidate {
    /// Of 16 bytes, for each thread.
    pub packs: u32,
    pub block: u32,
    /// The most waves of blocks. With no such limit, each block gets a single tile.
    pub waves: Option<u64>,
}

#[derive(Clone)]
pub struct Tiling<A> {
    pub name: String,
    pub kernel: Kernel<A>,
    pub shape: Shape,
    packs: u32,
    size: u64,
    elements_per_launch: u64,
}

impl<A: Copy> Tiling<A> {
    /// The candidates as they come out on this GPU, with `--grid` and `block` put over them.
    pub fn all<T: Real>(
        setup: &Setup,
        rig: &Rig,
        (op, arrays_moved): (&str, u64),
        size: u64,
        block: Option<u32>,
        candidates: &[Candidate],
    ) -> Result<Vec<Self>> {
        let mut tilings: Vec<Self> = Vec::new();
        for &Candidate { packs, block: usual_block, waves } in candidates {
            let name = format!("{op}_{}_x{packs}", T::NAME);
            let (kernel, block) = (rig.gpu.kernel::<A>(SOURCE, &name)?, block.unwrap_or(usual_block));
            if block > kernel.largest_block()? {
                continue;
            }
            let (tile, wave) =
                (u64::from(packs * block) * PACK_BYTES / T::BYTES, u64::from(kernel.wave(block)?));
            let shape_for = |elements: u64| {
                let blocks = elements.div_ceil(tile).min(waves.map_or(u64::MAX, |waves| waves * wave));
                Shape::new(setup.asked_grid().unwrap_or(blocks), block)
            };
            let longest =
                (setup.longest_launch_bytes(rig, shape_for(size)) / (arrays_moved * T::BYTES)).max(1);
            let elements_per_launch = size.div_ceil(size.div_ceil(longest)).next_multiple_of(tile);
            let shape = shape_for(elements_per_launch);
            if !tilings.iter().any(|other| (other.packs, other.shape) == (packs, shape)) {
                tilings.push(Self { name, kernel, shape, packs, size, elements_per_launch });
            }
        }
        let most_launches = tilings.iter().map(|tiling| tiling.launches().count()).max();
        rig.watch.expect_launches(most_launches.unwrap_or(1) as u64);
        Ok(tilings)
    }

    /// The elements of each launch. There is just one, unless the watchdog could end it.
    pub fn launches(&self) -> impl Iterator<Item = Range<u64>> {
        let step = self.elements_per_launch;
        (0..self.size).step_by(step as usize).map(move |first| first..self.size.min(first + step))
    }

    pub fn describe(&self, setup: &mut Setup) {
        setup.launches_as(self.shape);
        setup.param("packs_per_thread", self.packs);
        setup.param("launches", self.launches().count());
        setup.param("timing", setup.work.timing.unwrap_or(Timing::Device));
    }
}

/// The times of `count` samples, each of which `queue` launches.
pub fn time(
    rig: &Rig,
    timing: Option<Timing>,
    count: usize,
    queue: impl Fn(usize) -> Result<()>,
) -> Result<Vec<f64>> {
    if timing != Some(Timing::Host) {
        return rig.watch.time(count, queue);
    }
    rig.watch
        .on_host(count, |index| timed(|| queue(index).and_then(|()| rig.watch.stream.spin_until_finished())))
}
