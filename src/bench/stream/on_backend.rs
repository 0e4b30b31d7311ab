//! The stream kernels through another programming model than CUDA.

use anyhow::{Result, bail};

use super::ops::{MOST_NSTREAM_LAUNCHES, Op, SCALAR, exact_dot, factors_at, size, x_at, y_at};
use crate::backend::{Input, LaunchShape, StreamKernel, StreamTask};
use crate::bench::harness::{
    NewWorkload, Real, Sample, Setup, Skip, WatchedBackend, Workload, WrongValues, fill, timed,
};
use crate::plan::{Precision, Timing};

/// Arrays are filled and checked in pieces, so that the host needs no copy of one.
const ELEMENTS_PER_PIECE: u64 = 1 << 21;
/// The most that a launch is expected to slow down from the one before, as when the clock is throttled.
const MOST_SLOWDOWN: f64 = 20.0;

#[derive(Clone, Copy)]
enum Answer {
    Array(Op),
    Sum(f64),
}

struct OnBackend<T> {
    backend: &'static WatchedBackend,
    kernel: Box<dyn StreamKernel>,
    answer: Answer,
    size: u64,
    piece: Vec<T>,
    shape: LaunchShape,
    /// Since the last reset.
    launches: u64,
    /// By the host's clock. It sets the time limit of the next ones.
    longest_launch_s: Option<f64>,
}

/// `op` is None for `dot`.
pub fn set_up<T: Real>(
    setup: &mut Setup,
    backend: &'static WatchedBackend,
    precision: Precision,
    op: Option<Op>,
) -> NewWorkload {
    let facts = backend.device.facts();
    if precision == Precision::F64 && !facts.has_f64 {
        bail!(Skip::NotApplicable("this device has no f64: use --precision f32".into()));
    }
    let on_host = if facts.shares_host_memory { setup.room_on_host() } else { u64::MAX };
    let size =
        size::<T>(setup, on_host.min(facts.memory_bytes).min(facts.largest_array_bytes.saturating_mul(3)))?;
    let (timing, reads_y) = (setup.work.timing.unwrap_or(Timing::Device), op.is_none_or(Op::reads_y));
    let kernel = backend.device.stream(StreamTask {
        op: op.map(Op::name),
        reads_y,
        scalar: SCALAR,
        precision,
        size,
        grid: setup.asked_grid(),
        block: setup.asked_block(),
        is_timed_by_device: timing == Timing::Device,
    })?;
    let shapes = kernel.shapes();
    let mut work = OnBackend::<T> {
        backend,
        kernel,
        answer: op.map_or_else(|| Answer::Sum(exact_dot(size)), Answer::Array),
        size,
        piece: bytemuck::zeroed_vec(size.min(ELEMENTS_PER_PIECE) as usize),
        shape: shapes[0],
        launches: 0,
        longest_launch_s: None,
    };
    work.write(Input::X, |at| if op.is_some() { x_at(at) } else { T::of(factors_at(at).0.into()) })?;
    if reads_y {
        work.write(Input::Y, |at| if op.is_some() { y_at(at) } else { T::of(factors_at(at).1.into()) })?;
    }
    setup.pick_fastest(None, &mut work, &shapes, |work| &mut work.shape)?;
    setup.param("grid", work.shape.grid);
    setup.param("block", work.shape.block);
    setup.param("packs_per_thread", work.shape.packs);
    setup.param("timing", timing);
    Ok(Box::new(work))
}

/// The first element and the length of each piece.
fn pieces(size: u64) -> impl Iterator<Item = (u64, usize)> {
    let firsts = (0..size).step_by(ELEMENTS_PER_PIECE as usize);
    firsts.map(move |first| (first, ELEMENTS_PER_PIECE.min(size - first) as usize))
}

impl<T: Real> OnBackend<T> {
    fn write(&mut self, input: Input, value_at: impl Fn(u64) -> T + Sync) -> Result<()> {
        pieces(self.size).try_for_each(|(first, len)| {
            fill(first, &mut self.piece[..len], &value_at);
            self.kernel.write(input, first * T::BYTES, bytemuck::cast_slice(&self.piece[..len]))
        })
    }

    fn launch(&mut self, wrong: &mut WrongValues) -> Result<f64> {
        if let Answer::Sum(_) = self.answer {
            self.reset()?;
        }
        let (mut device_s, mut sum) = (None, None);
        let host_s =
            timed(|| self.kernel.launch(self.shape).map(|it| (device_s, sum) = (it.seconds, it.sum)))?;
        self.launches += 1;
        self.longest_launch_s = Some(self.longest_launch_s.unwrap_or(0.0).max(host_s));
        if let Answer::Sum(expected) = self.answer {
            wrong.note(0, sum.unwrap_or(f64::NAN).unless_near(expected, 0.0));
        }
        Ok(device_s.unwrap_or(host_s))
    }
}

impl<T: Real> Workload for OnBackend<T> {
    fn sample(&mut self, count: usize, wrong: &mut WrongValues) -> Result<Vec<Sample>> {
        let is_nstream = matches!(self.answer, Answer::Array(Op::Nstream));
        if is_nstream && self.launches + count as u64 > MOST_NSTREAM_LAUNCHES {
            self.check(wrong)?;
            self.reset()?;
        }
        let limit_s = self.longest_launch_s.map(|seconds| seconds * count as f64 * MOST_SLOWDOWN);
        (self.backend.announce)(limit_s);
        let times = (0..count).map(|_| self.launch(wrong)).collect::<Result<_>>()?;
        (self.backend.announce)(None);
        let arrays = if let Answer::Array(op) = self.answer { op.arrays_moved() } else { 2 };
        Ok(Sample::each(times, (arrays * self.size * T::BYTES) as f64))
    }

    fn check(&mut self, wrong: &mut WrongValues) -> Result<()> {
        // Only the first wrong check is kept, so that an element that is always wrong counts once.
        let (Answer::Array(op), 0) = (self.answer, wrong.count) else { return Ok(()) };
        let launches = self.launches;
        pieces(self.size).try_for_each(|(first, len)| {
            self.kernel.read_output(first * T::BYTES, bytemuck::cast_slice_mut(&mut self.piece[..len]))?;
            wrong.find(first, &self.piece[..len], |index, &actual| op.judge(launches, index, actual));
            Ok(())
        })
    }

    fn reset(&mut self) -> Result<()> {
        self.launches = 0;
        self.kernel.fill_output(if let Answer::Array(op) = self.answer { op.blank_byte() } else { 0xff })
    }

    fn keeps_errors(&self) -> bool {
        matches!(self.answer, Answer::Sum(_) | Answer::Array(Op::Nstream))
    }
}
