//! `launch`: the time to launch a kernel that does next to nothing, and to see it end.

use anyhow::Result;

use super::harness::{Case, Faults, Made, Outcome, Rig, Sample, Setup, Workload, timed};
use super::{Benchmark, Runs};
use crate::gpu::{Address, Buffer, Facts, Kernel, Shape, source};
use crate::plan::WorkPlan;

pub const BENCHMARKS: &[Benchmark] = &[Benchmark {
    name: "launch",
    about: "launch and sync time of an empty kernel",
    runs: Runs::InSuite,
    cases,
}];

const LAUNCHES_PER_SAMPLE: u64 = 32;

fn cases(case: Case, _: &WorkPlan, _: Option<&Facts>) -> Vec<Case> {
    vec![case.on_gpu(set_up)]
}

#[derive(Clone, Copy)]
#[repr(C)]
struct Args {
    out: Address<u64>,
    ticket: u64,
}

struct Launch {
    rig: &'static Rig,
    kernel: Kernel<Args>,
    /// Each launch of a sample leaves its number here.
    tickets: Buffer<u64>,
    first_ticket: u64,
}

fn set_up(setup: &mut Setup, rig: &'static Rig) -> Made {
    setup.counts("launch", None);
    setup.launches_as(Shape::ONE_THREAD);
    let tickets = rig.filled(setup.placement(rig), LAUNCHES_PER_SAMPLE, |_| 0)?;
    Ok(Box::new(Launch {
        rig,
        kernel: rig.gpu.kernel(source!("launch"), "leave_ticket")?,
        tickets,
        first_ticket: 0,
    }))
}

impl Workload for Launch {
    fn sample(&mut self, count: usize) -> Result<Vec<Sample>> {
        let watch = &self.rig.watch;
        let times = watch.on_host(count, |_| {
            self.first_ticket += LAUNCHES_PER_SAMPLE;
            timed(|| {
                (0..LAUNCHES_PER_SAMPLE).try_for_each(|index| {
                    let arguments =
                        Args { out: self.tickets.address().add(index), ticket: self.first_ticket + index };
                    self.kernel.launch(&watch.stream, Shape::ONE_THREAD, arguments)?;
                    watch.stream.spin_until_finished()
                })
            })
        })?;
        Ok(Sample::each(times, LAUNCHES_PER_SAMPLE as f64))
    }

    fn check(&mut self) -> Result<Faults> {
        let first = self.first_ticket;
        Faults::in_buffer(&mut self.tickets, |index, &ticket| Faults::unless_equal(first + index, ticket))
    }

    fn report(&self, outcome: &mut Outcome) {
        outcome.metrics.latency_s = outcome.metrics.work_per_s.map(f64::recip);
    }
}
