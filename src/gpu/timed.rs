//! Times work on the GPU with launch cost left out, and reads the GPU's clock as it goes.
//!
//! A clock reading is `clock64` cycles on one SM, divided by the time between two events. It comes from
//! the timed kernel, or from a probe: a kernel that only spins. `%globaltimer` would be simpler, but on a
//! Nano it does not count nanoseconds.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::time::Instant;

use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable};

use super::clock_log::{ClockLog, ClockReadings};
use super::{Address, Buffer, Gpu, GpuEvent, Kernel, Placement, Shape, Stream, ptx};

/// A kernel must run this long for its cycles to give a clock reading.
const READING_S: f64 = 0.005;
/// A lead-in is an untimed probe that keeps the GPU busy while the host queues the timed work.
/// It lasts as long as the host takes to queue this many launches.
const LAUNCHES_IN_LEAD_IN: f64 = 4.0;
const SHORT_LEAD_IN_S: f64 = 0.0005;
/// The lead-in for a host that is very slow, or was just descheduled.
const LONG_LEAD_IN_S: f64 = 0.01;
const PROBE_ATTEMPTS: usize = 3;
/// The longest that another program is assumed to keep the GPU. Tegra's usual time slice is 2.6 ms.
const LONGEST_SLICE_S: f64 = 0.01;
/// As in `kernels/timers.cuh`.
const SM_SLOTS: usize = 256;
/// Launches are sized to end within this at the lowest clock.
pub const LONGEST_LAUNCH_S: f64 = 1.0;

/// When a launch began and ended on one SM, by that SM's `clock64`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct SmSpan {
    start: u64,
    end: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct ProbeArgs {
    span: Address<SmSpan>,
    cycles: u64,
}

/// One launch of a kernel that counts its own cycles.
#[derive(Clone, Copy)]
pub struct LaunchTime {
    pub seconds: f64,
    pub cycles: u64,
}

struct Intervals {
    seconds: Vec<f64>,
    /// How much of the first interval the GPU may have spent waiting for the host.
    late_s: f64,
}

/// What is queued in front of timed work.
#[derive(Clone, Copy, PartialEq)]
enum Preamble {
    LeadInAndProbe,
    LeadIn,
    Nothing,
}

/// A GPU with a stream whose work is timed.
pub struct TimedGpu {
    gpu: &'static Gpu,
    pub stream: Stream,
    probe: Kernel<ProbeArgs>,
    spans: RefCell<Buffer<SmSpan>>,
    events: RefCell<Vec<GpuEvent>>,
    /// The time between two events around a kernel that does nothing.
    overhead_s: Cell<f64>,
    lead_in_s: Cell<f64>,
    clock: RefCell<ClockLog>,
    /// Work that is cut into several launches gets a longer time limit.
    pub launches_per_sample: Cell<u64>,
    preamble: Cell<Preamble>,
    announce: Box<dyn Fn(Option<f64>)>,
}

impl Deref for TimedGpu {
    type Target = Gpu;

    fn deref(&self) -> &Gpu {
        self.gpu
    }
}

impl TimedGpu {
    /// `announce` detects hangs: it is called with a time limit before each wait, and with `None` after it.
    pub fn new(gpu: &'static Gpu, announce: Box<dyn Fn(Option<f64>)>) -> Result<Self> {
        Ok(Self {
            gpu,
            stream: Stream::new()?,
            probe: gpu.kernel(ptx!("probe"), "probe")?,
            spans: Buffer::new(gpu, Placement::Device, SM_SLOTS as u64)?.into(),
            events: RefCell::default(),
            overhead_s: Cell::new(0.0),
            lead_in_s: Cell::new(SHORT_LEAD_IN_S),
            clock: ClockLog::new(1e9).into(),
            launches_per_sample: Cell::new(1),
            preamble: Cell::new(Preamble::LeadInAndProbe),
            announce,
        })
    }

    /// Measures the cost of launches and events, which changes with the clocks, and takes a first reading.
    pub fn calibrate(&self) -> Result<()> {
        self.launches_per_sample.set(1);
        let mut queued_at = Vec::new();
        let empty = self.intervals(LONG_LEAD_IN_S, 8, |_| {
            queued_at.push(Instant::now());
            self.spin(0.0)
        })?;
        let launch = queued_at.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap_or_default();
        self.lead_in_s
            .set((LAUNCHES_IN_LEAD_IN * launch.as_secs_f64()).clamp(SHORT_LEAD_IN_S, LONG_LEAD_IN_S));
        self.overhead_s.set(empty.seconds.into_iter().fold(f64::INFINITY, f64::min));
        self.probe_again().map(drop)
    }

    pub fn latest_hz(&self) -> f64 {
        self.clock.borrow().latest_hz
    }

    pub fn take_readings(&self) -> ClockReadings {
        std::mem::take(&mut self.clock.borrow_mut().readings)
    }

    /// Runs `work` with no probe or lead-in, so that hardware counters see its kernels alone.
    pub fn bare<R>(&self, work: impl FnOnce() -> R) -> R {
        self.with(Preamble::Nothing, work)
    }

    /// Runs `work`, which times many short batches, and probes the clock once for all of them.
    pub fn with_one_probe<R>(&self, work: impl FnOnce() -> Result<R>) -> Result<R> {
        if self.preamble.get() == Preamble::Nothing {
            return work();
        }
        let counted = || self.clock.borrow().readings.by_kernel_hz.len();
        let (before, result) = (counted(), self.with(Preamble::LeadIn, work)?);
        if counted() == before {
            self.read_clock()?;
        }
        Ok(result)
    }

    fn with<R>(&self, preamble: Preamble, work: impl FnOnce() -> R) -> R {
        let usual = self.preamble.replace(preamble);
        let result = work();
        self.preamble.set(usual);
        result
    }

    /// Waits for what `queue` launches, within the time limit.
    pub fn untimed(&self, mut queue: impl FnMut() -> Result<()>) -> Result<()> {
        self.bare(|| self.time(1, |_| queue())).map(drop)
    }

    /// Reads the clock with a probe kernel.
    pub fn read_clock(&self) -> Result<()> {
        if self.preamble.get() == Preamble::LeadInAndProbe {
            self.time(0, |_| Ok(())).map(drop)
        } else {
            Ok(())
        }
    }

    /// Reads the clock, then times each of `count` samples that `queue` puts into the stream.
    pub fn time(&self, count: usize, mut queue: impl FnMut(usize) -> Result<()>) -> Result<Vec<f64>> {
        if self.preamble.get() != Preamble::LeadInAndProbe {
            return Ok(self.intervals(self.lead_in_s.get(), count, queue)?.seconds);
        }
        let probe_first = |index| if index == 0 { self.spin(READING_S) } else { queue(index - 1) };
        let Intervals { mut seconds, late_s } =
            self.intervals(self.lead_in_s.get(), count + 1, probe_first)?;
        let probe = self.probe_time(seconds.remove(0))?;
        let (hz, excess_s, steady_hz) = (self.hz_of(probe)?, self.excess_s(probe), self.least_steady_hz());
        if excess_s <= 0.0 {
            self.clock.borrow_mut().add_probe(hz);
        } else if self.probe_again()? >= steady_hz && excess_s > 2.0 * late_s {
            self.clock.borrow_mut().readings.stray_hz.push(hz);
        }
        Ok(seconds)
    }

    /// Times one launch of a kernel that fills in the spans that it is given.
    pub fn count_cycles(&self, mut queue: impl FnMut(Address<SmSpan>) -> Result<()>) -> Result<LaunchTime> {
        let address = self.spans.borrow().address();
        self.spans.borrow().set_bytes(&self.stream, 0)?;
        let Intervals { seconds, late_s } = self.intervals(self.lead_in_s.get(), 1, |_| queue(address))?;
        let spans = self.spans.borrow_mut().read_all()?;
        let cycles = spans.iter().map(|span| span.end.saturating_sub(span.start)).max().unwrap_or(0);
        let launch = LaunchTime { seconds: seconds[0], cycles };
        let (excess_s, steady_hz) = (self.excess_s(launch), self.least_steady_hz());
        if launch.seconds < READING_S {
            self.read_clock()?;
        } else if excess_s > 0.0 && excess_s <= 2.0 * late_s {
            // The GPU may only have waited for the host. A result ignores the probes where kernels gave
            // readings, so a fall that a probe confirms is listed with those.
            let fallen_hz = Some(self.probe_again()?).filter(|&hz| hz < steady_hz);
            self.clock.borrow_mut().readings.by_kernel_hz.extend(fallen_hz);
        } else {
            self.clock.borrow_mut().add_kernel(self.hz_of(launch)?, excess_s <= LONGEST_SLICE_S);
        }
        Ok(launch)
    }

    /// Reads the clock, then takes `count` samples that `run` times by the host's clock.
    pub fn on_host<S>(&self, count: usize, mut run: impl FnMut(usize) -> Result<S>) -> Result<Vec<S>> {
        self.read_clock()?;
        (self.announce)(Some(self.time_limit_s()));
        let mut announced = Instant::now();
        let samples = (0..count).map(|index| {
            if announced.elapsed().as_secs_f64() > 0.1 {
                (self.announce)(Some(self.time_limit_s()));
                announced = Instant::now();
            }
            run(index)
        });
        let samples = samples.collect();
        (self.announce)(None);
        samples
    }

    /// Times probes of `cycles` back to back, for as long as `take` wants more. Of each batch it is given how many
    /// seconds ago each probe ended, and its rate. These are too short to be readings of the clock.
    pub fn watch_clock(&self, cycles: u64, mut take: impl FnMut(&[(f64, f64)]) -> bool) -> Result<()> {
        const BATCH: usize = 8;
        let events = (0..=BATCH).map(|_| GpuEvent::new()).collect::<Result<Vec<_>>>()?;
        (self.announce)(Some(self.time_limit_s()));
        loop {
            for event in &events {
                // SAFETY: the probe writes nothing where its address is null.
                unsafe {
                    self.probe.launch(
                        &self.stream,
                        Shape::ONE_THREAD,
                        ProbeArgs { span: Address::NULL, cycles },
                    )
                }?;
                self.stream.record(event)?;
            }
            self.stream.spin_until_finished()?;
            let (finished, mut probes) = (Instant::now(), Vec::new());
            for pair in events.windows(2) {
                let seconds = pair[1].seconds_since(&pair[0])?;
                let busy_s = (seconds - self.overhead_s.get()).max(seconds / 2.0).max(1e-9);
                probes.push((events[BATCH].seconds_since(&pair[1])?, cycles as f64 / busy_s));
            }
            let since_s = finished.elapsed().as_secs_f64();
            probes.iter_mut().for_each(|(ago_s, _)| *ago_s += since_s);
            if !take(&probes) {
                (self.announce)(None);
                return Ok(());
            }
        }
    }

    /// How much longer a launch took than its cycles would at a steady clock.
    fn excess_s(&self, launch: LaunchTime) -> f64 {
        launch.seconds - self.overhead_s.get() - launch.cycles as f64 / self.least_steady_hz()
    }

    fn least_steady_hz(&self) -> f64 {
        self.clock.borrow().least_steady_hz()
    }

    /// Logs the best of a few probes. Any delay lowers a reading, and none raises it.
    fn probe_again(&self) -> Result<f64> {
        let (mut best_hz, steady_hz) = (0.0, self.least_steady_hz());
        for _ in 0..PROBE_ATTEMPTS {
            let Intervals { seconds, late_s } =
                self.intervals(LONG_LEAD_IN_S, 1, |_| self.spin(READING_S))?;
            best_hz = self.hz_of(self.probe_time(seconds[0])?)?.max(best_hz);
            if late_s == 0.0 && best_hz >= steady_hz {
                break;
            }
        }
        self.clock.borrow_mut().add_probe(best_hz);
        Ok(best_hz)
    }

    fn probe_time(&self, seconds: f64) -> Result<LaunchTime> {
        let span = self.spans.borrow_mut().read_all()?[0];
        Ok(LaunchTime { seconds, cycles: span.end.wrapping_sub(span.start) })
    }

    fn intervals(
        &self,
        lead_in_s: f64,
        count: usize,
        mut queue: impl FnMut(usize) -> Result<()>,
    ) -> Result<Intervals> {
        let mut events = self.events.borrow_mut();
        while events.len() <= count {
            events.push(GpuEvent::new()?);
        }
        (self.announce)(Some(self.time_limit_s()));
        let (leads_in, before_lead_in) = (self.preamble.get() != Preamble::Nothing, Instant::now());
        if leads_in {
            self.queue_probe(Address::NULL, lead_in_s)?;
        }
        let (before_first, mut late_s) = (Instant::now(), 0.0);
        self.stream.record(&events[0])?;
        for launch in 0..count {
            queue(launch)?;
            self.stream.record(&events[launch + 1])?;
            if launch == 0 && leads_in {
                let past_lead_in_s = before_lead_in.elapsed().as_secs_f64() - lead_in_s;
                late_s = past_lead_in_s.clamp(0.0, before_first.elapsed().as_secs_f64());
            }
        }
        self.stream.finish()?;
        (self.announce)(None);
        let intervals: Vec<f64> =
            events[..=count].windows(2).map(|pair| pair[1].seconds_since(&pair[0])).collect::<Result<_>>()?;
        ensure!(
            intervals.iter().all(|&launch| launch > 0.0),
            "the GPU's timer gave zero for a kernel's time"
        );
        Ok(Intervals { seconds: intervals, late_s })
    }

    /// The time limit of a batch, which is one sample or a fraction of a second. A throttle can slow it 12 times.
    fn time_limit_s(&self) -> f64 {
        (self.launches_per_sample.get() as f64 + 2.0) * LONGEST_LAUNCH_S
    }

    fn spin(&self, seconds: f64) -> Result<()> {
        self.queue_probe(self.spans.borrow().address(), seconds)
    }

    fn queue_probe(&self, span: Address<SmSpan>, seconds: f64) -> Result<()> {
        let cycles = (seconds * self.latest_hz()) as u64;
        // SAFETY: the probe writes one span, to our own buffer, or none if the address is null.
        unsafe { self.probe.launch(&self.stream, Shape::ONE_THREAD, ProbeArgs { span, cycles }) }
    }

    fn hz_of(&self, launch: LaunchTime) -> Result<f64> {
        let hz = launch.cycles as f64 / (launch.seconds - self.overhead_s.get()).max(launch.seconds / 2.0);
        ensure!(
            (1e5..1e11).contains(&hz),
            "the GPU counted {} cycles in {} s",
            launch.cycles,
            launch.seconds
        );
        Ok(hz)
    }
}
