//! What a benchmark is given to set itself up with, and where it says what it chose.

use anyhow::{Result, bail};
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::{Deserialize, Serialize};

use super::checksum::Checksum;
use super::every_launch::EveryLaunch;
use super::{Limit, NumberType, Outcome, Skip, WrongValues};
use crate::gpu::{LONGEST_LAUNCH_S, Shape, TimedGpu, WARP};
use crate::plan::WorkPlan;
use crate::record::Note;

/// A throttle can cut a Nano's clock to this share. It is assumed where the lowest step is unknown.
const DEEPEST_THROTTLE: f64 = 1.0 / 12.0;
/// The least that an SM, and a lone thread, move through memory in a cycle.
const BYTES_PER_SM_CYCLE: f64 = 12.0;
const BYTES_PER_THREAD_CYCLE: f64 = 0.01;

/// The state of the board as a case begins.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Conditions {
    pub pinned_hz: Option<u64>,
    pub lowest_hz: Option<u64>,
    pub available_bytes: Option<u64>,
    /// How long a load must run before the power sensor shows it.
    pub sensor_settling_s: f64,
    /// How long it must then go on for a reading.
    pub sensor_window_s: f64,
}

pub struct Setup<'a> {
    pub work: &'a WorkPlan,
    pub conditions: &'a Conditions,
    /// The warm-up does the work without overlap, and the result gives the gain over that.
    pub reports_gain: bool,
    /// Each trial's output is checked in full, as it always is in a soak.
    pub checks_trials: bool,
    /// A soak has this, and so has a case that asks for it.
    pub(super) every_launch: Option<EveryLaunch>,
    pub(super) outcome: Outcome,
    /// What the trials found.
    pub(super) wrong: WrongValues,
}

impl<'a> Setup<'a> {
    pub(super) fn new(work: &'a WorkPlan, conditions: &'a Conditions) -> Self {
        let (outcome, wrong) = Default::default();
        Self {
            work,
            conditions,
            reports_gain: false,
            checks_trials: false,
            every_launch: None,
            outcome,
            wrong,
        }
    }

    pub fn param(&mut self, key: &str, value: impl Serialize) {
        self.outcome.params.insert(key.into(), serde_json::json!(value));
    }

    pub fn note(&mut self, note: Note) {
        self.outcome.notes.push(note);
    }

    /// Names the unit of a sample's work, and the limit on its rate.
    pub fn counts(&mut self, work_unit: &str, limit: Option<Limit>) {
        self.outcome.metrics.work_unit = Some(work_unit.into());
        self.outcome.limit = limit;
    }

    pub fn on_roofline(&mut self, number: NumberType) {
        self.outcome.roofline = Some(number);
    }

    /// Has the output of each launch checked, from the first trial on, as a soak does for every case.
    pub fn check_every_launch(&mut self, gpu: &'static TimedGpu) -> Result<()> {
        let checksum = Checksum::new(gpu, |shape| self.longest_launch_bytes(gpu, shape))?;
        self.every_launch = Some(EveryLaunch::on_gpu(gpu, checksum));
        Ok(())
    }

    pub fn launches_as(&mut self, shape: Shape) {
        self.param("grid", shape.grid);
        self.param("block", shape.block);
    }

    pub fn asked_grid(&self) -> Option<u64> {
        self.work.grid.map(|grid| grid.0)
    }

    pub fn asked_block(&self) -> Option<u32> {
        self.work.block.map(|block| block.0 as u32)
    }

    /// The block that was asked for, as the nearest that a kernel of whole warps can take.
    pub fn asked_warps(&mut self, largest: u32) -> Option<u32> {
        let asked = self.asked_block()?;
        let block = asked.next_multiple_of(WARP).min(largest);
        if block != asked {
            self.note(Note::WholeWarps { asked, used: block, largest });
        }
        Some(block)
    }

    /// Host threads: `--threads`, else `default`, else one a core.
    pub fn pool(&mut self, default: Option<usize>) -> Result<ThreadPool> {
        let threads = self.work.threads.map(|threads| threads.0 as usize).or(default);
        let pool = ThreadPoolBuilder::new().num_threads(threads.unwrap_or(0)).build()?;
        self.param("threads", pool.current_num_threads());
        Ok(pool)
    }

    /// The most cycles for one launch. Tegra's watchdog fires after 3 to 5 s, and a throttle can
    /// come at any time, so this assumes the lowest clock, whatever is pinned.
    pub fn longest_launch_cycles(&self, gpu: &TimedGpu) -> u64 {
        let lowest_hz = self.conditions.lowest_hz.map_or(gpu.latest_hz() * DEEPEST_THROTTLE, |hz| hz as f64);
        (lowest_hz * LONGEST_LAUNCH_S) as u64
    }

    /// Refuses a grid so large that even one pass of each block could trip the watchdog.
    pub fn refuse_grid_above(grid: u64, largest: u64) -> Result<()> {
        let refusal = || format!("one pass of --grid {grid} could trip the watchdog: --grid {largest} fits");
        if grid > largest { bail!(Skip::TooLarge(refusal())) } else { Ok(()) }
    }

    /// The most bytes for one launch to move, for the same reason.
    pub fn longest_launch_bytes(&self, gpu: &TimedGpu, shape: Shape) -> u64 {
        let sms = f64::from(shape.grid.min(gpu.facts.sms));
        let per_cycle = (sms * BYTES_PER_SM_CYCLE).min(shape.threads() as f64 * BYTES_PER_THREAD_CYCLE);
        (self.longest_launch_cycles(gpu) as f64 * per_cycle) as u64
    }
}
