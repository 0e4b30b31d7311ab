//! Measures a case that is set up: warm up, sample, check, and only then give figures.

use anyhow::Result;

use super::sampler::{self, Rule};
use super::{Case, Conditions, Device, Mark, MeasuredClock, Outcome, Rig, Sample, Workload};
use crate::gpu::counters::Counters;
use crate::gpu::nvtx;
use crate::plan::WorkPlan;
use crate::record::{Metrics, Status, StoppedBy};
use crate::stats;

/// Long enough for a median that repeats from run to run.
const LEAST_WINDOW_S: f64 = 0.2;

pub struct Prepared {
    name: String,
    is_brief: bool,
    rig: Option<&'static Rig>,
    workload: Box<dyn Workload>,
    /// The cases of a soak take turns on one stopwatch, so each brings its own.
    launches_per_sample: u64,
    /// The parameters and notes of its set-up.
    blank: Outcome,
}

impl Prepared {
    pub(super) fn new(case: &Case, device: Device, workload: Box<dyn Workload>, blank: Outcome) -> Self {
        let (name, rig) = (case.subject.clone(), device.rig());
        let launches_per_sample = rig.map_or(1, |rig| rig.watch.expected_launches());
        Self { name, is_brief: case.is_brief, rig, workload, launches_per_sample, blank }
    }

    /// The whole measurement. `mark` hears when the samples begin and end.
    pub fn measure(
        &mut self,
        work: &WorkPlan,
        conditions: &Conditions,
        counters: Option<&mut Counters>,
        mark: &dyn Fn(Mark),
    ) -> Outcome {
        let (warm_up_s, window_s) = match self.is_brief {
            true => (0.0, 0.0),
            false => (conditions.sensor_settling_s, conditions.sensor_window_s.max(LEAST_WINDOW_S)),
        };
        let rule = work.repeat.map_or(Rule::Settle { window_s }, |repeat| Rule::Repeat(repeat.0 as usize));
        self.attempt(|this, outcome| {
            this.workload.reset()?;
            sampler::warm_up(this.workload.as_mut(), this.rig, warm_up_s)?;
            this.sample_and_check(rule, mark, outcome)?;
            if outcome.status == Status::Ok {
                this.look_inside(work, counters, outcome)?;
            }
            Ok(())
        })
    }

    /// One checked stretch of load of about `seconds`, with no warm-up: a round of a soak.
    pub fn round(&mut self, seconds: f64) -> Outcome {
        self.attempt(|this, outcome| {
            this.workload.reset()?;
            this.sample_and_check(Rule::Last { window_s: seconds }, &|_| (), outcome)
        })
    }

    fn attempt(&mut self, run: impl FnOnce(&mut Self, &mut Outcome) -> Result<()>) -> Outcome {
        let _range = nvtx::range(&self.name);
        if let Some(rig) = self.rig {
            rig.watch.expect_launches(self.launches_per_sample);
        }
        let mut outcome = self.blank.clone();
        if let Err(error) = run(self, &mut outcome) {
            outcome.set_error(&error);
        }
        outcome
    }

    fn sample_and_check(&mut self, rule: Rule, mark: &dyn Fn(Mark), outcome: &mut Outcome) -> Result<()> {
        let watch = self.rig.map(|rig| &rig.watch);
        // The warm-up's readings say nothing of the samples.
        drop(watch.map(|watch| watch.take_readings()));
        mark(Mark::Begin);
        let (samples, stopped_by) = sampler::sample(self.workload.as_mut(), rule)?;
        mark(Mark::End);
        if let Some(watch) = watch {
            watch.read_clock()?;
            outcome.clock = MeasuredClock::of(watch.take_readings());
        }
        let faults = self.workload.check()?;
        if faults.count == 0 {
            summarise(samples, stopped_by, outcome);
        } else {
            outcome.set_wrong(faults);
        }
        self.workload.report(outcome);
        Ok(())
    }

    /// Counters and warp timers disturb a kernel, so they get launches of their own.
    fn look_inside(
        &mut self,
        work: &WorkPlan,
        counters: Option<&mut Counters>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        if let (Some(counters), Some(rig)) = (counters, self.rig) {
            let reading = counters.read(&mut || rig.watch.bare(|| self.workload.sample(1)).map(drop))?;
            outcome.metrics.counters = reading.values;
            outcome.notes.extend(reading.notes);
        } else if work.counters.is_some() {
            outcome.notes.push("no counters: they are the GPU's".into());
        }
        if work.warp_timers {
            match self.workload.time_sections()? {
                Some(sections) => outcome.metrics.warp_timers = sections.0,
                None => outcome.notes.push("this case has no warp timers".into()),
            }
        }
        Ok(())
    }
}

fn summarise(mut samples: Vec<Sample>, stopped_by: StoppedBy, outcome: &mut Outcome) {
    let works: Vec<f64> = samples.iter().map(|sample| sample.work).collect();
    let unit = outcome.metrics.work_unit.take().unwrap_or_default();
    outcome.status = Status::Ok;
    outcome.samples_s = samples.iter().map(|sample| sample.seconds).collect();
    outcome.metrics =
        Metrics::of_samples(&outcome.samples_s, stats::median(&works).unwrap_or(0.0).round(), &unit);
    outcome.metrics.stopped_by = Some(stopped_by);
    if works.iter().any(|&work| work != works[0]) {
        outcome.samples_work = works;
    }
    samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    outcome.metrics.phases = samples.swap_remove(samples.len() / 2).phases;
}
