//! Times work on the GPU with launch cost left out, and reads the GPU's clock as it goes.
//!
//! A reading is `clock64` cycles on one SM over event time. `%globaltimer` would be simpler, but on
//! a Nano it does not count nanoseconds.

use std::cell::{Cell, RefCell};
use std::time::Instant;

use anyhow::{Result, ensure};
use bytemuck::{Pod, Zeroable};

use super::{Address, Buffer, Event, Gpu, Kernel, Placement, Shape, Stream, source};

/// The shortest count of cycles that makes a reading.
const READING_S: f64 = 0.005;
/// A lead-in keeps the GPU busy while the host queues what is to be timed. It lasts for this many launches.
const LAUNCHES_IN_LEAD_IN: f64 = 4.0;
const SHORT_LEAD_IN_S: f64 = 0.0005;
/// For a host that is very slow, or has just been kept waiting.
const LONG_LEAD_IN_S: f64 = 0.01;
const ATTEMPTS_TO_BE_IN_TIME: usize = 3;
/// Readings of a steady clock differ by less than this share.
const READING_NOISE: f64 = 0.003;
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
pub struct Lap {
    pub seconds: f64,
    pub cycles: u64,
}

struct Laps {
    seconds: Vec<f64>,
    /// The longest that the GPU can have waited for the host in the first of them.
    late_s: f64,
}

#[derive(Default)]
pub struct ClockReadings {
    pub by_kernel_hz: Vec<f64>,
    pub by_probe_hz: Vec<f64>,
}

pub struct Stopwatch {
    /// The stream that timed work goes into.
    pub stream: Stream,
    probe: Kernel<ProbeArgs>,
    spans: RefCell<Buffer<SmSpan>>,
    events: RefCell<Vec<Event>>,
    /// What two events show around a kernel that does nothing.
    overhead_s: Cell<f64>,
    lead_in_s: Cell<f64>,
    latest_hz: Cell<f64>,
    readings: RefCell<ClockReadings>,
    launches_per_sample: Cell<u64>,
    bare: Cell<bool>,
    announce: Box<dyn Fn(Option<f64>)>,
}

impl Stopwatch {
    /// `announce` hears how long the GPU may take before each wait for it, and `None` afterwards.
    pub fn new(gpu: &'static Gpu, announce: Box<dyn Fn(Option<f64>)>) -> Result<Self> {
        Ok(Self {
            stream: Stream::new()?,
            probe: gpu.kernel(source!("probe"), "probe")?,
            spans: Buffer::new(gpu, Placement::Device, SM_SLOTS as u64)?.into(),
            events: RefCell::default(),
            overhead_s: Cell::new(0.0),
            lead_in_s: Cell::new(SHORT_LEAD_IN_S),
            latest_hz: Cell::new(1e9),
            readings: RefCell::default(),
            launches_per_sample: Cell::new(1),
            bare: Cell::new(false),
            announce,
        })
    }

    /// Measures the measurer, whose cost moves with the clocks, and takes a first reading.
    pub fn calibrate(&self) -> Result<()> {
        self.launches_per_sample.set(1);
        let mut queued_at = Vec::new();
        let empty = self.laps(LONG_LEAD_IN_S, 8, |_| {
            queued_at.push(Instant::now());
            self.spin(0.0)
        })?;
        let launch = queued_at.windows(2).map(|pair| pair[1] - pair[0]).min().unwrap_or_default();
        self.lead_in_s
            .set((LAUNCHES_IN_LEAD_IN * launch.as_secs_f64()).clamp(SHORT_LEAD_IN_S, LONG_LEAD_IN_S));
        self.overhead_s.set(empty.seconds.into_iter().fold(f64::INFINITY, f64::min));
        self.read_clock_in_time().map(drop)
    }

    /// For work that is cut into several launches, each of which may take its time.
    pub fn expect_launches(&self, per_sample: u64) {
        self.launches_per_sample.set(per_sample);
    }

    pub fn expected_launches(&self) -> u64 {
        self.launches_per_sample.get()
    }

    pub fn latest_hz(&self) -> f64 {
        self.latest_hz.get()
    }

    pub fn take_readings(&self) -> ClockReadings {
        self.readings.take()
    }

    /// Runs `work` with no probe or lead-in, so that hardware counters see its kernels alone.
    pub fn bare<R>(&self, work: impl FnOnce() -> R) -> R {
        self.bare.set(true);
        let result = work();
        self.bare.set(false);
        result
    }

    /// Reads the clock with a probe kernel.
    pub fn read_clock(&self) -> Result<()> {
        self.time(0, |_| Ok(())).map(drop)
    }

    /// The time of each of `count` samples that `queue` puts into the stream, behind a probe.
    pub fn time(&self, count: usize, mut queue: impl FnMut(usize) -> Result<()>) -> Result<Vec<f64>> {
        if self.bare.get() {
            return Ok(self.laps(self.lead_in_s.get(), count, queue)?.seconds);
        }
        let probe_first = |lap| if lap == 0 { self.spin(READING_S) } else { queue(lap - 1) };
        let Laps { mut seconds, late_s } = self.laps(self.lead_in_s.get(), count + 1, probe_first)?;
        let lap = self.lap_of_probe(seconds.remove(0))?;
        if self.is_explained_by(late_s, lap) {
            self.read_clock_in_time()?;
        } else {
            let hz = self.reading(lap)?;
            self.readings.borrow_mut().by_probe_hz.push(hz);
        }
        Ok(seconds)
    }

    /// Times one launch of a kernel that fills in the spans that it is given.
    pub fn count_cycles(&self, mut queue: impl FnMut(Address<SmSpan>) -> Result<()>) -> Result<Lap> {
        let address = self.spans.borrow().address();
        self.spans.borrow().set_bytes(&self.stream, 0)?;
        let Laps { seconds, late_s } = self.laps(self.lead_in_s.get(), 1, |_| queue(address))?;
        let spans = self.spans.borrow_mut().read_all()?;
        let cycles = spans.iter().map(|span| span.end.saturating_sub(span.start)).max().unwrap_or(0);
        let lap = Lap { seconds: seconds[0], cycles };
        if lap.seconds < READING_S {
            self.read_clock()?;
        } else if self.is_explained_by(late_s, lap) {
            // The kernels' readings outrank the probes', so a real fall must be among them.
            let steady_hz = self.least_steady_hz();
            let fallen_hz = Some(self.read_clock_in_time()?).filter(|&hz| hz < steady_hz);
            self.readings.borrow_mut().by_kernel_hz.extend(fallen_hz);
        } else {
            let hz = self.reading(lap)?;
            self.readings.borrow_mut().by_kernel_hz.push(hz);
        }
        Ok(lap)
    }

    /// Takes `count` samples that `run` times itself, by the host's clock, behind a probe.
    pub fn on_host<S>(&self, count: usize, mut run: impl FnMut(usize) -> Result<S>) -> Result<Vec<S>> {
        self.read_clock()?;
        (self.announce)(Some(self.allowance_s()));
        let mut announced = Instant::now();
        let samples = (0..count).map(|index| {
            if announced.elapsed().as_secs_f64() > 0.1 {
                (self.announce)(Some(self.allowance_s()));
                announced = Instant::now();
            }
            run(index)
        });
        let samples = samples.collect();
        (self.announce)(None);
        samples
    }

    /// Whether a lap shows a slower clock than the last one, by no more than the host was late. Its events
    /// may then span a wait for the host, which is no throttle.
    fn is_explained_by(&self, late_s: f64, lap: Lap) -> bool {
        let excess_s = lap.seconds - self.overhead_s.get() - lap.cycles as f64 / self.least_steady_hz();
        excess_s > 0.0 && excess_s <= 2.0 * late_s
    }

    fn least_steady_hz(&self) -> f64 {
        self.latest_hz.get() * (1.0 - READING_NOISE)
    }

    /// A reading by a probe that the host has queued before the GPU gets to it.
    fn read_clock_in_time(&self) -> Result<f64> {
        let mut quickest = Lap { seconds: f64::INFINITY, cycles: 0 };
        for _ in 0..ATTEMPTS_TO_BE_IN_TIME {
            let Laps { seconds, late_s } = self.laps(LONG_LEAD_IN_S, 1, |_| self.spin(READING_S))?;
            if seconds[0] < quickest.seconds {
                quickest = self.lap_of_probe(seconds[0])?;
            }
            if late_s == 0.0 {
                break;
            }
        }
        let hz = self.reading(quickest)?;
        self.readings.borrow_mut().by_probe_hz.push(hz);
        Ok(hz)
    }

    fn lap_of_probe(&self, seconds: f64) -> Result<Lap> {
        let span = self.spans.borrow_mut().read_all()?[0];
        Ok(Lap { seconds, cycles: span.end.wrapping_sub(span.start) })
    }

    fn laps(&self, lead_in_s: f64, count: usize, mut queue: impl FnMut(usize) -> Result<()>) -> Result<Laps> {
        let mut events = self.events.borrow_mut();
        while events.len() <= count {
            events.push(Event::new()?);
        }
        (self.announce)(Some(self.allowance_s()));
        let (leads_in, before_lead_in) = (!self.bare.get(), Instant::now());
        if leads_in {
            self.queue_probe(Address::NULL, lead_in_s)?;
        }
        let (before_laps, mut late_s) = (Instant::now(), 0.0);
        self.stream.record(&events[0])?;
        for lap in 0..count {
            queue(lap)?;
            self.stream.record(&events[lap + 1])?;
            if lap == 0 && leads_in {
                let past_lead_in_s = before_lead_in.elapsed().as_secs_f64() - lead_in_s;
                late_s = past_lead_in_s.clamp(0.0, before_laps.elapsed().as_secs_f64());
            }
        }
        self.stream.finish()?;
        (self.announce)(None);
        let laps: Vec<f64> =
            events[..=count].windows(2).map(|pair| pair[1].seconds_since(&pair[0])).collect::<Result<_>>()?;
        ensure!(laps.iter().all(|&lap| lap > 0.0), "the GPU's timer gave zero for a kernel's time");
        Ok(Laps { seconds: laps, late_s })
    }

    /// A batch is a fraction of a second or a single sample, and a throttle can stretch it twelvefold.
    fn allowance_s(&self) -> f64 {
        (self.launches_per_sample.get() as f64 + 2.0) * LONGEST_LAUNCH_S
    }

    fn spin(&self, seconds: f64) -> Result<()> {
        self.queue_probe(self.spans.borrow().address(), seconds)
    }

    fn queue_probe(&self, span: Address<SmSpan>, seconds: f64) -> Result<()> {
        let cycles = (seconds * self.latest_hz.get()) as u64;
        self.probe.launch(&self.stream, Shape::ONE_THREAD, ProbeArgs { span, cycles })
    }

    fn reading(&self, lap: Lap) -> Result<f64> {
        let hz = lap.cycles as f64 / (lap.seconds - self.overhead_s.get()).max(lap.seconds / 2.0);
        ensure!((1e5..1e11).contains(&hz), "the GPU counted {} cycles in {} s", lap.cycles, lap.seconds);
        self.latest_hz.set(hz);
        Ok(hz)
    }
}
