//! The micro-kernels on the CPU, where each host thread carries a vector of ids.

use std::hint::black_box;
use std::time::Instant;

use anyhow::Result;
use rayon::ThreadPool;

use super::{CHECK_FACTOR, Length, ThreadState, WARM_UP, id_of, judge_threads, report_iterations};
use crate::bench::harness::{Faults, Made, Outcome, Sample, Setup, Workload};

const LANES: usize = 16;
const STEPS_PER_CLOCK_READ: u64 = 256;

struct Micro {
    pool: ThreadPool,
    length: Length,
    through_memory: bool,
    faults: Faults,
}

pub fn set_up(setup: &mut Setup, through_memory: bool) -> Made {
    setup.param("lanes", LANES);
    let (pool, length) = (setup.pool(None)?, Length::asked(setup));
    Ok(Box::new(Micro { pool, length, through_memory, faults: Faults::default() }))
}

/// Neither NEON nor SSE divides integers, but a quotient of 32-bit integers is exact in f64.
#[inline]
pub fn step(id: u32, x: u32, check: &mut u32) -> u32 {
    *check = check.wrapping_mul(CHECK_FACTOR).wrapping_add(x);
    (f64::from(id.wrapping_mul(x).wrapping_add(id).wrapping_sub(x)) / f64::from(id)) as u32
}

fn run_lanes(first: u64, length: Length, start: Instant, through_memory: bool) -> [ThreadState; LANES] {
    let ids: [u32; LANES] = black_box(std::array::from_fn(|lane| id_of(first + lane as u64)));
    let (mut xs, mut checks, mut iterations) = (black_box(ids), [0; LANES], 0);
    let mut slot = Box::new(xs);
    loop {
        let steps = match length {
            Length::Seconds(seconds) if iterations > 0 && start.elapsed().as_secs_f64() >= seconds => 0,
            Length::Seconds(_) => STEPS_PER_CLOCK_READ,
            Length::Iterations(total) => total - iterations,
        };
        if steps == 0 {
            return std::array::from_fn(|lane| ThreadState { x: xs[lane], check: checks[lane], iterations });
        }
        for _ in 0..steps {
            for lane in 0..LANES {
                xs[lane] = step(ids[lane], xs[lane], &mut checks[lane]);
            }
            if through_memory {
                *slot = xs;
                xs = *black_box(&*slot);
            }
        }
        iterations += steps;
    }
}

impl Micro {
    fn run(&mut self, length: Length) -> Vec<Sample> {
        let start = Instant::now();
        let states = self.pool.broadcast(|thread| {
            run_lanes((thread.index() * LANES) as u64, length, start, self.through_memory)
        });
        let seconds = start.elapsed().as_secs_f64();
        let iterations = judge_threads(0, states.as_flattened(), length, &mut self.faults);
        vec![Sample::new(seconds, iterations as f64)]
    }
}

impl Workload for Micro {
    fn sample(&mut self, _count: usize) -> Result<Vec<Sample>> {
        Ok(self.run(self.length))
    }

    fn warm_up(&mut self, _count: usize) -> Result<Vec<Sample>> {
        Ok(self.run(WARM_UP))
    }

    fn is_wrong_already(&mut self) -> Result<bool> {
        Ok(self.faults.count > 0)
    }

    fn check(&mut self) -> Result<Faults> {
        Ok(std::mem::take(&mut self.faults))
    }

    fn report(&self, outcome: &mut Outcome) {
        report_iterations(outcome);
    }
}
