//! `norm.pipeline`: the CPU fills two matrices, hands each to the GPU, and both take each norm.

use anyhow::Result;
use rayon::ThreadPool;

use super::matrix::{Matrix, report_norm};
use super::summer::Summer;
use crate::bench::harness::{
    Baseline, Faults, Made, Outcome, Real, Rig, Sample, Sections, Setup, Timeline, Workload,
};
use crate::gpu::{Event, Handover, Placement, Stream, nvtx};

const NAMES: [&str; 2] = ["A", "B"];

/// One of the two matrices, on its way.
struct Leg<T> {
    name: &'static str,
    entries: Handover<T>,
    summer: Summer<T>,
    /// The start and end of its handover, then of its kernel.
    events: [Event; 4],
}

struct Pipeline<T> {
    rig: &'static Rig,
    pool: ThreadPool,
    matrix: Matrix<T>,
    legs: Vec<Leg<T>>,
    copies: Stream,
    origin: Event,
    /// On Tegra the CPU may not read managed memory that the GPU has, and reads pinned memory uncached.
    own_copy: Vec<T>,
    own_sums: Vec<f64>,
    baseline: Baseline,
    norm: f64,
    faults: Faults,
}

pub fn set_up<T: Real>(setup: &mut Setup, rig: &'static Rig) -> Made {
    let placement = setup.placement(rig);
    let copies = if placement == Placement::Managed { 3 } else { 5 };
    let matrix = Matrix::<T>::asked(setup, copies, setup.room(rig, placement)?.min(setup.room_on_host()))?;
    setup.counts("byte", None);
    let stream = &rig.watch.stream;
    let mut legs = Vec::new();
    for name in NAMES {
        let mut entries = Handover::new(rig.gpu, placement, matrix.len())?;
        matrix.fill(0, entries.on_cpu()?);
        let summer = Summer::tuned(setup, rig, matrix, entries.give(stream)?)?;
        entries.take_back(stream)?;
        legs.push(Leg {
            name,
            entries,
            summer,
            events: [Event::new()?, Event::new()?, Event::new()?, Event::new()?],
        });
    }
    Ok(Box::new(Pipeline {
        rig,
        pool: setup.pool(None)?,
        matrix,
        legs,
        copies: Stream::new()?,
        origin: Event::new()?,
        own_copy: matrix.filled(),
        own_sums: vec![f64::NAN; matrix.cols as usize],
        baseline: Baseline::default(),
        norm: f64::NAN,
        faults: Faults::default(),
    }))
}

impl<T: Real> Leg<T> {
    fn queue(&mut self, copies: &Stream, kernels: &Stream) -> Result<()> {
        let [before_handover, handed_over, before_kernel, after_kernel] = &self.events;
        let range = nvtx::range(&format!("hand over {}", self.name));
        copies.record(before_handover)?;
        let address = self.entries.give(copies)?;
        copies.record(handed_over)?;
        drop(range);

        let _range = nvtx::range(&format!("GPU norm {}", self.name));
        kernels.wait_for(handed_over)?;
        kernels.record(before_kernel)?;
        self.summer.queue(kernels, address, 0)?;
        kernels.record(after_kernel)
    }

    fn add_phases(&self, origin: &Event, timeline: &mut Timeline) -> Result<()> {
        for (phase, lane, events) in
            [("hand over", "copy", &self.events[..2]), ("GPU norm", "gpu", &self.events[2..])]
        {
            let (start_s, end_s) = (events[0].seconds_since(origin)?, events[1].seconds_since(origin)?);
            timeline.add(&format!("{phase} {}", self.name), lane, start_s, end_s);
        }
        Ok(())
    }
}

impl<T: Real> Pipeline<T> {
    fn pass(&mut self, overlap: bool) -> Result<Sample> {
        let (matrix, kernels) = (self.matrix, &self.rig.watch.stream);
        kernels.record(&self.origin)?;
        kernels.spin_until_finished()?;
        let mut timeline = Timeline::start();
        for leg in &mut self.legs {
            let entries = leg.entries.on_cpu()?;
            timeline
                .time(&format!("fill {}", leg.name), "cpu", || self.pool.install(|| matrix.fill(0, entries)));
            leg.queue(&self.copies, kernels)?;
            if !overlap {
                kernels.spin_until_finished()?;
            }
        }
        for name in NAMES {
            let take_norm = || self.pool.install(|| matrix.norm_on_cpu(&self.own_copy, &mut self.own_sums));
            matrix.note_norm(timeline.time(&format!("CPU norm {name}"), "cpu", take_norm), &mut self.faults);
        }
        kernels.spin_until_finished()?;
        let seconds = timeline.elapsed_s();

        for leg in &mut self.legs {
            self.norm = leg.summer.note_norms(1, &mut self.faults)?;
            leg.add_phases(&self.origin, &mut timeline)?;
            leg.entries.take_back(&self.copies)?;
        }
        Ok(timeline.into_sample(seconds, 2.0 * matrix.bytes() as f64))
    }

    fn passes(&mut self, count: usize, overlap: bool) -> Result<Vec<Sample>> {
        self.rig.watch.on_host(count, |_| self.pass(overlap))
    }
}

impl<T: Real> Workload for Pipeline<T> {
    fn sample(&mut self, count: usize) -> Result<Vec<Sample>> {
        self.passes(count, true)
    }

    fn warm_up(&mut self, count: usize) -> Result<Vec<Sample>> {
        self.passes(count, false).inspect(|samples| self.baseline.add(samples))
    }

    fn check(&mut self) -> Result<Faults> {
        let mut faults = self.matrix.judge_sums(&self.own_sums);
        for leg in &mut self.legs {
            faults.add(leg.summer.judge_sums()?);
        }
        Ok(faults.and(std::mem::take(&mut self.faults)))
    }

    fn reset(&mut self) -> Result<()> {
        self.own_sums.fill(f64::NAN);
        self.legs.iter().try_for_each(|leg| leg.summer.spoil(&self.rig.watch.stream))
    }

    fn report(&self, outcome: &mut Outcome) {
        report_norm(self.norm, outcome);
        self.baseline.report(outcome);
    }

    fn time_sections(&mut self) -> Result<Option<Sections>> {
        let (leg, stream) = (&mut self.legs[0], &self.rig.watch.stream);
        let sections = leg.summer.time_sections(self.rig, leg.entries.give(stream)?)?;
        leg.entries.take_back(stream)?;
        Ok(Some(sections))
    }
}
