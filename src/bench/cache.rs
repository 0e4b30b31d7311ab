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
const TEAM: u32 = 256;
const MOST_TEAMS: u32 = 4;
const LOADS_IN_FLIGHT: u64 = 4;
const ROW_BYTES: u64 = GRAIN_BYTES;
const SHARED_ROWS: u64 = 4;
const SUM_SLOTS: u64 = 4096;

const LAUNCH_S: f64 = 0.002;

/// How a launch goes through the set.
#[derive(Clone, Copy)]
enum Walk {
    /// One large block on each SM, since several would find each other's rows in its L1.
    BlockPerSm,
    /// As many blocks of one team as it takes.
    Teams { rows_each: u64 },
}

fn cases(case: Case, work: &WorkPlan, gpu: Option<&Facts>) -> Vec<Case> {
    if case.bench == "cache" {
        return working_set_cases(&case, work, gpu, |setup, rig, placement, bytes| {
            let l2_bytes = rig.gpu.facts.l2_bytes;
            setup.counts("byte", (bytes > 2 * l2_bytes).then_some(Limit::Bandwidth));
            // Past the L2, SMs that each read the whole set would find each other's rows there.
            let (name, walk) = match bytes <= l2_bytes / 2 {
                true => ("cache_passes", Walk::BlockPerSm),
                false => ("cache_runs", Walk::Teams { rows_each: LOADS_IN_FLIGHT }),
            };
            set_up(setup, rig, placement, name, bytes / ROW_BYTES, walk)
        });
    }
    vec![case.on_gpu(|setup, rig| {
        setup.counts("byte", None);
        setup.param("working_set_bytes", SHARED_ROWS * ROW_BYTES);
        let placement = setup.placement(rig);
        set_up(setup, rig, placement, "cache_shared", SHARED_ROWS, Walk::Teams { rows_each: 512 })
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
    walk: Walk,
    /// How many times the least launch the launches are.
    scale: u64,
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
    walk: Walk,
) -> Made {
    let mut cache = Cache {
        rig,
        kernel: rig.gpu.kernel(source!("cache"), name)?,
        set: rig.filled(placement, rows * ROW_BYTES / 4, scramble)?,
        sums: Buffer::new(rig.gpu, Placement::Device, SUM_SLOTS)?,
        rows,
        walk,
        scale: 0,
        sum_per_launch: 0,
        launches: 0,
    };
    cache.scale = Rig::enough_for(LAUNCH_S, 1 << 16, |scale| Ok(cache.time(1, scale)?[0]))?;
    let (shape, rows_per_block) = cache.layout(cache.scale);
    let rows_read = u64::from(shape.grid) * rows_per_block;
    cache.sum_per_launch =
        sum_of_rows(rows).wrapping_mul((rows_read / rows) as u32).wrapping_add(sum_of_rows(rows_read % rows));
    setup.launches_as(shape);
    Ok(Box::new(cache))
}

impl Cache {
    /// The shape of a launch, and the rows of each block. They make whole passes, so that the next launch
    /// starts on the rows that were read longest ago.
    fn layout(&self, scale: u64) -> (Shape, u64) {
        let sms = self.rig.gpu.facts.sms.into();
        match self.walk {
            Walk::BlockPerSm => {
                let per_loop = LOADS_IN_FLIGHT * u64::from(MOST_TEAMS);
                let whole_loops = self.rows << per_loop.ilog2().saturating_sub(self.rows.trailing_zeros());
                (Shape::new(sms, MOST_TEAMS * TEAM), scale * whole_loops)
            }
            Walk::Teams { rows_each } => {
                (Shape::new(scale * self.rows.div_ceil(rows_each).max(sms), TEAM), rows_each)
            }
        }
    }

    fn time(&self, count: usize, scale: u64) -> Result<Vec<f64>> {
        let (shape, rows_per_block) = self.layout(scale);
        let (out, set, watch) = (self.sums.address(), self.set.address(), &self.rig.watch);
        let arguments = Args { out, set, rows: self.rows as u32, rows_per_block: rows_per_block as u32 };
        watch.time(count, |_| self.kernel.launch(&watch.stream, shape, arguments))
    }
}

impl Workload for Cache {
    fn sample(&mut self, count: usize) -> Result<Vec<Sample>> {
        self.launches = self.launches.wrapping_add(count as u32);
        let (shape, rows_per_block) = self.layout(self.scale);
        Ok(Sample::each(
            self.time(count, self.scale)?,
            (u64::from(shape.grid) * rows_per_block * ROW_BYTES) as f64,
        ))
    }

    fn check(&mut self) -> Result<Faults> {
        let sum = self.sums.read_all()?.into_iter().fold(0, u32::wrapping_add);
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
