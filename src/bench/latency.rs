//! `latency`: dependent loads round a seeded random cycle, against the size of the working set.

use anyhow::Result;

use super::harness::{Case, Faults, Made, Outcome, Rig, Sample, Setup, Workload, working_set_cases};
use super::{Benchmark, Runs};
use crate::gpu::{Address, Buffer, Facts, Kernel, Lap, Placement, Shape, SmSpan, source};
use crate::plan::WorkPlan;
use crate::stats;

pub const BENCHMARKS: &[Benchmark] = &[Benchmark {
    name: "latency",
    about: "load latency against working-set size",
    runs: Runs::WithFamily,
    cases,
}];

const SEED: u64 = 1;
/// One link in each line of the cache.
const LINE_BYTES: u64 = 128;
const WORDS_PER_LINE: u64 = LINE_BYTES / 8;
/// As in `kernels/latency.cu`.
const LOADS_PER_LOOP: u64 = 16;
/// A launch starts with a cold L1, so it must go round a set that fits there many times.
const LAUNCH_S: f64 = 0.02;

fn cases(case: Case, work: &WorkPlan, gpu: Option<&Facts>) -> Vec<Case> {
    working_set_cases(&case, work, gpu, set_up)
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Args {
    out: Address<u64>,
    spans: Address<SmSpan>,
    start: Address<u64>,
    loops: u64,
}

struct Latency {
    rig: &'static Rig,
    kernel: Kernel<Args>,
    links: Buffer<u64>,
    reached: Buffer<u64>,
    /// The lines in the order of the cycle, and how far along it the launches have come.
    order: Vec<u32>,
    position: u64,
    loops: u64,
    cycles_per_load: Vec<f64>,
    faults: Faults,
}

fn set_up(setup: &mut Setup, rig: &'static Rig, placement: Placement, bytes: u64) -> Made {
    setup.counts("load", None);
    setup.param("seed", SEED);
    let lines = bytes / LINE_BYTES;
    let mut order: Vec<u32> = (0..lines as u32).collect();
    fastrand::Rng::with_seed(SEED).shuffle(&mut order);
    let mut latency = Latency {
        rig,
        kernel: rig.gpu.kernel(source!("latency"), "latency")?,
        links: Buffer::new(rig.gpu, placement, lines * WORDS_PER_LINE)?,
        reached: Buffer::new(rig.gpu, Placement::Device, 1)?,
        order,
        position: 0,
        loops: 0,
        cycles_per_load: Vec::new(),
        faults: Faults::default(),
    };
    latency.link()?;
    latency.loops = Rig::enough_for(LAUNCH_S, 1 << 24, |loops| Ok(latency.follow(loops)?.seconds))?;
    // Until the L2 holds what it would in a steady state.
    while latency.position < lines.min(2 * rig.gpu.facts.l2_bytes / LINE_BYTES) {
        latency.follow(latency.loops)?;
    }
    Ok(Box::new(latency))
}

impl Latency {
    fn address_at(&self, position: u64) -> Address<u64> {
        let line = self.order[(position % self.order.len() as u64) as usize];
        self.links.address().add(u64::from(line) * WORDS_PER_LINE)
    }

    fn link(&mut self) -> Result<()> {
        let mut next = vec![0; self.order.len()];
        for (position, &line) in (0..).zip(&self.order) {
            next[line as usize] = self.address_at(position + 1).bits();
        }
        self.links.write(|first, piece| {
            for (line, words) in (first / WORDS_PER_LINE..).zip(piece.chunks_mut(WORDS_PER_LINE as usize)) {
                words.fill(next[line as usize]);
            }
        })
    }

    /// Carries on round the cycle, and checks where that ends.
    fn follow(&mut self, loops: u64) -> Result<Lap> {
        let (out, start, watch) = (self.reached.address(), self.address_at(self.position), &self.rig.watch);
        self.reached.set_bytes(&watch.stream, 0)?;
        let lap = watch.count_cycles(|spans| {
            self.kernel.launch(&watch.stream, Shape::ONE_THREAD, Args { out, spans, start, loops })
        })?;
        self.position += loops * LOADS_PER_LOOP;
        let due = self.address_at(self.position).bits();
        self.faults.note(0, Faults::unless_equal(due, self.reached.read_all()?[0]));
        Ok(lap)
    }
}

impl Workload for Latency {
    fn sample(&mut self, _count: usize) -> Result<Vec<Sample>> {
        let (lap, loads) = (self.follow(self.loops)?, (self.loops * LOADS_PER_LOOP) as f64);
        self.cycles_per_load.push(lap.cycles as f64 / loads);
        Ok(vec![Sample::new(lap.seconds, loads)])
    }

    fn check(&mut self) -> Result<Faults> {
        Ok(std::mem::take(&mut self.faults))
    }

    fn reset(&mut self) -> Result<()> {
        self.cycles_per_load.clear();
        Ok(())
    }

    fn report(&self, outcome: &mut Outcome) {
        outcome.metrics.latency_s = outcome.metrics.work_per_s.map(f64::recip);
        outcome.metrics.latency_cycles = outcome.metrics.latency_s.and(stats::median(&self.cycles_per_load));
    }
}
