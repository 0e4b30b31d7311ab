//! `cache`: read bandwidth against the size of the working set, and that of shared memory.

use anyhow::Result;

use super::harness::{
    Case, Faults, GRAIN_BYTES, Limit, Made, Rig, Sample, Setup, Workload, scramble, working_set_cases,
};
use super::{Benchmark, Runs};
use crate::gpu::{Address, Buffer, Facts, Kernel, Placement, Shape, source};
use crate::plan::WorkPlan;

pub const BENCHMARKS: &[Benchmark] = &[
    Benchmark {
        name: "cache",
        about: "read bandwidth against working-set size",
        runs: Runs::WithFamily,
        cases,
    },
    Benchmark {
        name: "cache.shared",
        about: "read bandwidth of shared memory",
        runs: Runs::WithFamily,
        cases,
    },
];

/// As in `kernels/cache.cu`.
const BLOCK: u32 = 256;
const ROW_BYTES: u64 = GRAIN_BYTES;
const SHARED_ROWS: u64 = 4;
const SUM_SLOTS: u64 = 4096;

/// Long blocks keep a cache busy. Past the L2 they must be short, or those that run at once would
/// cover the set more than once, and find each other's rows in the cache.
const ROWS_PER_LONG_BLOCK: u32 = 128;
const ROWS_PER_SHORT_BLOCK: u32 = 4;
const LAUNCH_S: f64 = 0.002;

fn cases(case: Case, work: &WorkPlan, gpu: Option<&Facts>) -> Vec<Case> {
    if case.bench == "cache" {
        return working_set_cases(&case, work, gpu, |setup, rig, placement, bytes| {
            let l2_bytes = rig.gpu.facts.l2_bytes;
            setup.counts("byte", (bytes > 2 * l2_bytes).then_some(Limit::Bandwidth));
            let rows_per_block =
                if bytes <= l2_bytes / 2 { ROWS_PER_LONG_BLOCK } else { ROWS_PER_SHORT_BLOCK };
            set_up(setup, rig, placement, "cache_global", bytes / ROW_BYTES, rows_per_block)
        });
    }
    vec![case.on_gpu(|setup, rig| {
        setup.counts("byte", None);
        setup.param("working_set_bytes", SHARED_ROWS * ROW_BYTES);
        let placement = setup.placement(rig);
        set_up(setup, rig, placement, "cache_shared", SHARED_ROWS, 4 * ROWS_PER_LONG_BLOCK)
    })]
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Args {
    out: Address<u32>,
    set: Address<u32>,
    rows: u32,
    rows_per_block: u32,
}

struct Cache {
    rig: &'static Rig,
    kernel: Kernel<Args>,
    set: Buffer<u32>,
    sums: Buffer<u32>,
    rows: u64,
    rows_per_block: u32,
    blocks: u64,
    /// What one launch adds to the sums, and how many have since they were cleared.
    sum_per_launch: u32,
    launches: u32,
}

/// The wrapping sum of the words in the first `rows` rows.
fn sum_of_rows(rows: u64) -> u32 {
    (0..rows * ROW_BYTES / 4).map(scramble).fold(0, u32::wrapping_add)
}

fn set_up(
    setup: &mut Setup,
    rig: &'static Rig,
    placement: Placement,
    name: &str,
    rows: u64,
    rows_per_block: u32,
) -> Made {
    let mut cache = Cache {
        rig,
        kernel: rig.gpu.kernel(source!("cache"), name)?,
        set: rig.filled(placement, rows * ROW_BYTES / 4, scramble)?,
        sums: Buffer::new(rig.gpu, Placement::Device, SUM_SLOTS)?,
        rows,
        rows_per_block,
        blocks: 0,
        sum_per_launch: 0,
        launches: 0,
    };
    // A whole number of passes, so that the next launch starts on the rows that were read longest ago.
    let least_blocks = rows.div_ceil(rows_per_block.into()).max(rig.gpu.facts.sms.into());
    let times = Rig::enough_for(LAUNCH_S, 1 << 16, |times| Ok(cache.time(1, times * least_blocks)?[0]))?;
    cache.blocks = times * least_blocks;
    let rows_read = cache.blocks * u64::from(rows_per_block);
    cache.sum_per_launch =
        sum_of_rows(rows).wrapping_mul((rows_read / rows) as u32).wrapping_add(sum_of_rows(rows_read % rows));
    setup.launches_as(Shape::new(cache.blocks, BLOCK));
    Ok(Box::new(cache))
}

impl Cache {
    fn time(&self, count: usize, blocks: u64) -> Result<Vec<f64>> {
        let (out, set, watch) = (self.sums.address(), self.set.address(), &self.rig.watch);
        let arguments = Args { out, set, rows: self.rows as u32, rows_per_block: self.rows_per_block };
        watch.time(count, |_| self.kernel.launch(&watch.stream, Shape::new(blocks, BLOCK), arguments))
    }
}

impl Workload for Cache {
    fn sample(&mut self, count: usize) -> Result<Vec<Sample>> {
        self.launches = self.launches.wrapping_add(count as u32);
        let bytes = self.blocks * u64::from(self.rows_per_block) * ROW_BYTES;
        Ok(Sample::each(self.time(count, self.blocks)?, bytes as f64))
    }

    fn check(&mut self) -> Result<Faults> {
        let sum = self.sums.to_vec()?.into_iter().fold(0, u32::wrapping_add);
        let mut faults = Faults::default();
        faults.note(
            0,
            Faults::unless_equal(self.sum_per_launch.wrapping_mul(self.launches).into(), sum.into()),
        );
        Ok(faults)
    }

    fn reset(&mut self) -> Result<()> {
        self.launches = 0;
        self.sums.set_bytes(&self.rig.watch.stream, 0)
    }
}
