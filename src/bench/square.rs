//! `square`: host threads that share one context, each squaring its share of 0, 1, 2, … in a stream of its own.

use std::ops::Range;

use anyhow::Result;
use rayon::ThreadPool;
use rayon::prelude::*;

use super::harness::{Baseline, Case, Faults, Made, Outcome, Rig, Sample, Setup, Workload, timed_in};
use super::{Benchmark, Runs};
use crate::gpu::{Address, Buffer, Event, Facts, Kernel, Shape, Stream, source};
use crate::plan::WorkPlan;

pub const BENCHMARKS: &[Benchmark] = &[Benchmark {
    name: "square",
    about: "several host threads and streams in one context",
    runs: Runs::InSuite,
    cases,
}];

const DEFAULT_SIZE: u64 = 64_000;
const DEFAULT_THREADS: usize = 2;
const DEFAULT_BLOCK: u32 = 128;
/// An element is read and its square written, in 64 bits each.
pub const BYTES_PER_ELEMENT: u64 = 16;
/// As many samples as the threads can queue before the probe in front of them ends.
const LARGEST_BATCH: usize = 8;

fn cases(case: Case, work: &WorkPlan, gpu: Option<&Facts>) -> Vec<Case> {
    let case = case.asked("size", work.size).asked_shape(work).asked("threads", gpu.and(work.threads));
    vec![case.on_gpu(set_up).on_cpu(set_up_on_cpu)]
}

fn size(setup: &mut Setup, room: u64) -> Result<u64> {
    setup.counts("element", None);
    let asked = setup.work.size.map(|size| size.elements(size_of::<u64>() as u64));
    let size = setup.fit("--size", asked, DEFAULT_SIZE, BYTES_PER_ELEMENT, room)?;
    setup.param("size", size);
    Ok(size)
}

fn judge(index: u64, square: &u64) -> Option<(u64, u64)> {
    Faults::unless_equal(index.wrapping_mul(index), *square)
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Args {
    out: Address<u64>,
    input: Address<u64>,
    count: u64,
}

/// The kernel with its two arrays.
pub struct Squarer {
    kernel: Kernel<Args>,
    pub input: Buffer<u64>,
    pub out: Buffer<u64>,
    shape: Shape,
    elements_per_launch: u64,
}

impl Squarer {
    /// Shaped for launches of `share` elements each.
    pub fn new(
        setup: &mut Setup,
        rig: &Rig,
        input: Buffer<u64>,
        out: Buffer<u64>,
        share: u64,
    ) -> Result<Self> {
        let block = setup.asked_block().unwrap_or(DEFAULT_BLOCK);
        let shape = Shape::new(setup.asked_grid().unwrap_or(share.div_ceil(block.into())), block);
        let elements_per_launch = (setup.longest_launch_bytes(rig, shape) / BYTES_PER_ELEMENT).max(1);
        setup.launches_as(shape);
        rig.watch.expect_launches(input.len().div_ceil(elements_per_launch));
        Ok(Self {
            kernel: rig.gpu.kernel(source!("square"), "square")?,
            input,
            out,
            shape,
            elements_per_launch,
        })
    }

    pub fn queue(&self, stream: &Stream, elements: Range<u64>) -> Result<()> {
        elements.clone().step_by(self.elements_per_launch as usize).try_for_each(|first| {
            let (out, input) = (self.out.address().add(first), self.input.address().add(first));
            let count = self.elements_per_launch.min(elements.end - first);
            self.kernel.launch(stream, self.shape, Args { out, input, count })
        })
    }
}

struct Square {
    rig: &'static Rig,
    pool: ThreadPool,
    squarer: Squarer,
    share: u64,
    /// Each thread's stream, and the event that ends its part of a sample.
    lanes: Vec<(Stream, Event)>,
    started: Event,
    baseline: Baseline,
}

fn set_up(setup: &mut Setup, rig: &'static Rig) -> Made {
    let (placement, gpu) = (setup.placement(rig), rig.gpu);
    let (size, pool) = (size(setup, setup.room(rig, placement)?)?, setup.pool(Some(DEFAULT_THREADS))?);
    let share = size.div_ceil(pool.current_num_threads() as u64);
    let (input, out) = (rig.filled(placement, size, |index| index)?, Buffer::new(gpu, placement, size)?);
    let squarer = Squarer::new(setup, rig, input, out, share)?;
    let lanes = pool.broadcast(|_| gpu.join_thread().and_then(|()| Ok((Stream::new()?, Event::new()?))));
    let lanes = lanes.into_iter().collect::<Result<_>>()?;
    Ok(Box::new(Square {
        rig,
        pool,
        squarer,
        share,
        lanes,
        started: Event::new()?,
        baseline: Baseline::default(),
    }))
}

impl Square {
    /// The threads' streams branch off the stopwatch's and join it again, so its events time them all.
    fn run(&self, count: usize, streams: usize) -> Result<Vec<Sample>> {
        let Self { squarer, share, lanes, started, .. } = self;
        let (main, size) = (&self.rig.watch.stream, squarer.input.len());
        let times = self.rig.watch.time(count.min(LARGEST_BATCH), |_| {
            main.record(started)?;
            let queued = self.pool.broadcast(|thread| {
                let ((stream, _), first) = (&lanes[thread.index() % streams], thread.index() as u64 * share);
                stream.wait_for(started)?;
                squarer.queue(stream, first..size.min(first + share))
            });
            queued.into_iter().collect::<Result<()>>()?;
            lanes[..streams]
                .iter()
                .try_for_each(|(stream, done)| stream.record(done).and_then(|()| main.wait_for(done)))
        })?;
        Ok(Sample::each(times, size as f64))
    }
}

impl Workload for Square {
    fn sample(&mut self, count: usize) -> Result<Vec<Sample>> {
        self.run(count, self.lanes.len())
    }

    fn warm_up(&mut self, count: usize) -> Result<Vec<Sample>> {
        let samples = self.run(count, 1)?;
        self.baseline.add(&samples);
        // What one stream wrote must not pass for the work of several.
        self.reset()?;
        Ok(samples)
    }

    fn check(&mut self) -> Result<Faults> {
        Faults::in_buffer(&mut self.squarer.out, judge)
    }

    fn reset(&mut self) -> Result<()> {
        self.squarer.out.set_bytes(&self.rig.watch.stream, 0xff)
    }

    fn report(&self, outcome: &mut Outcome) {
        self.baseline.report(outcome);
    }
}

struct SquareOnCpu {
    pool: ThreadPool,
    input: Vec<u64>,
    out: Vec<u64>,
    baseline: Baseline,
}

fn set_up_on_cpu(setup: &mut Setup) -> Made {
    let (size, pool) = (size(setup, setup.room_on_host())?, setup.pool(Some(DEFAULT_THREADS))?);
    let (input, out) = ((0..size).collect(), vec![u64::MAX; size as usize]);
    Ok(Box::new(SquareOnCpu { pool, input, out, baseline: Baseline::default() }))
}

impl SquareOnCpu {
    fn run(&mut self, threads: usize) -> Result<Vec<Sample>> {
        let share = self.input.len().div_ceil(threads);
        let shares = self.out.par_chunks_mut(share).zip(self.input.par_chunks(share));
        let square = |(out, input): (&mut [u64], &[u64])| {
            out.iter_mut().zip(input).for_each(|(out, n)| *out = n.wrapping_mul(*n))
        };
        let ((), seconds) = timed_in(&self.pool, || shares.for_each(square));
        Ok(vec![Sample::new(seconds, self.input.len() as f64)])
    }
}

impl Workload for SquareOnCpu {
    fn sample(&mut self, _count: usize) -> Result<Vec<Sample>> {
        self.run(self.pool.current_num_threads())
    }

    fn warm_up(&mut self, _count: usize) -> Result<Vec<Sample>> {
        let samples = self.run(1)?;
        self.baseline.add(&samples);
        self.reset()?;
        Ok(samples)
    }

    fn check(&mut self) -> Result<Faults> {
        Ok(Faults::among(0, &self.out, judge))
    }

    fn reset(&mut self) -> Result<()> {
        self.out.fill(u64::MAX);
        Ok(())
    }

    fn report(&self, outcome: &mut Outcome) {
        self.baseline.report(outcome);
    }
}
