//! Launches `kernels/norm.cu`, cut up to suit the matrix's shape and the GPU.

use anyhow::Result;

use super::matrix::Matrix;
use crate::bench::harness::{
    Faults, GridScratch, LARGEST_BATCH, Real, Rig, Scratch, Sections, Setup, WarpTotals,
};
use crate::gpu::{Address, Buffer, Kernel, Placement, Shape, Source, Stream, WARP, source};

const SOURCE: Source = source!("norm");
const SECTIONS: &[&str] = &["load_and_add", "team_reduce", "grid_reduce"];
const BLOCK: u32 = 256;
/// The shortest piece that is worth cutting a column into.
const LEAST_SEGMENT_BYTES: u64 = 8192;
/// To try: the most waves of blocks, and a thread's bytes of a short column.
const CANDIDATES: [(u64, u64); 5] = [(1, 64), (4, 64), (16, 64), (1, 32), (16, 32)];

#[derive(Clone, Copy)]
#[repr(C)]
struct SegmentArgs<T> {
    out: Address<f64>,
    matrix: Address<T>,
    largest: Address<f64>,
    scratch: GridScratch,
    timers: Address<WarpTotals>,
    rows: u64,
    rows_per_segment: u64,
    first_segment: u64,
    end_segment: u64,
    log2_cuts: u32,
    log2_team: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
struct JoinArgs {
    out: Address<f64>,
    segments: Address<f64>,
    largest: Address<f64>,
    scratch: GridScratch,
    columns: u64,
    cuts: u64,
}

/// Each column is cut into `cuts` segments, and a team of `team` threads sums each. Both are powers of two.
#[derive(Clone, Copy, PartialEq)]
struct Layout {
    cuts: u64,
    team: u64,
    shape: Shape,
    segments_per_launch: u64,
}

pub struct Summer<T> {
    matrix: Matrix<T>,
    kernel: Kernel<SegmentArgs<T>>,
    timers: Address<WarpTotals>,
    join: Kernel<JoinArgs>,
    layout: Layout,
    sums: Buffer<f64>,
    segments: Buffer<f64>,
    /// One for each sample of a batch.
    norms: Buffer<f64>,
    scratch: Scratch,
}

impl<T: Real> Summer<T> {
    /// Picks its layout by trials on `entries`.
    pub fn tuned(setup: &mut Setup, rig: &Rig, matrix: Matrix<T>, entries: Address<T>) -> Result<Self> {
        let kernel = rig.gpu.kernel(SOURCE, &format!("norm_{}", T::NAME))?;
        let block = setup.asked_warps(BLOCK).unwrap_or(BLOCK);
        let layouts = layouts(setup, rig, matrix, Shape { grid: kernel.wave(block)?, block });
        let most = |of: fn(&Layout) -> u64| layouts.iter().map(of).max().unwrap_or(1);
        let cuts = most(|layout| layout.cuts);
        let mut summer = Self {
            matrix,
            kernel,
            timers: Address::NULL,
            join: rig.gpu.kernel(SOURCE, "norm_join")?,
            layout: layouts[0],
            sums: Buffer::new(rig.gpu, Placement::Device, matrix.cols)?,
            segments: Buffer::new(rig.gpu, Placement::Device, if cuts > 1 { matrix.cols * cuts } else { 1 })?,
            norms: Buffer::new(rig.gpu, Placement::Device, LARGEST_BATCH as u64)?,
            scratch: Scratch::new(rig, most(|layout| layout.shape.grid.into()))?,
        };
        let launches = |layout: &Layout| (matrix.cols * layout.cuts).div_ceil(layout.segments_per_launch);
        rig.watch.expect_launches(layouts.iter().map(launches).max().unwrap_or(1));
        summer.layout =
            rig.fastest(layouts, |layout| summer.queue_as(layout, &rig.watch.stream, entries, 0))?;
        setup.launches_as(summer.layout.shape);
        setup.param("segments_per_column", summer.layout.cuts);
        setup.param("threads_per_segment", summer.layout.team);
        Ok(summer)
    }

    /// Queues the work that leaves every column's sum, and the norm in place `slot`.
    pub fn queue(&self, stream: &Stream, entries: Address<T>, slot: usize) -> Result<()> {
        self.queue_as(&self.layout, stream, entries, slot)
    }

    fn queue_as(&self, layout: &Layout, stream: &Stream, entries: Address<T>, slot: usize) -> Result<()> {
        let (Matrix { rows, cols, .. }, is_cut) = (self.matrix, layout.cuts > 1);
        let (largest, scratch) = (self.norms.address().add(slot as u64), self.scratch.argument());
        for first_segment in (0..cols * layout.cuts).step_by(layout.segments_per_launch as usize) {
            let arguments = SegmentArgs {
                out: if is_cut { self.segments.address() } else { self.sums.address() },
                matrix: entries,
                largest: if is_cut { Address::NULL } else { largest },
                scratch,
                timers: self.timers,
                rows,
                // Whole 128-byte lines, where the columns are aligned.
                rows_per_segment: rows.div_ceil(layout.cuts).next_multiple_of(32),
                first_segment,
                end_segment: (first_segment + layout.segments_per_launch).min(cols * layout.cuts),
                log2_cuts: layout.cuts.ilog2(),
                log2_team: layout.team.ilog2(),
            };
            self.kernel.launch(stream, layout.shape, arguments)?;
        }
        if !is_cut {
            return Ok(());
        }
        let blocks = cols.div_ceil((BLOCK / WARP).into()).min(layout.shape.grid.into());
        let (out, segments) = (self.sums.address(), self.segments.address());
        let arguments = JoinArgs { out, segments, largest, scratch, columns: cols, cuts: layout.cuts };
        self.join.launch(stream, Shape::new(blocks, BLOCK), arguments)
    }

    pub fn time_sections(&mut self, rig: &Rig, entries: Address<T>) -> Result<Sections> {
        let timed = rig.gpu.kernel(SOURCE, &format!("norm_{}_timed", T::NAME))?;
        let plain = std::mem::replace(&mut self.kernel, timed);
        let sections = Sections::time(rig, SECTIONS, |timers| {
            self.timers = timers;
            rig.watch.time(1, |_| self.queue(&rig.watch.stream, entries, 0)).map(drop)
        });
        (self.kernel, self.timers) = (plain, Address::NULL);
        sections
    }

    /// Queues the spoiling of every sum and norm.
    pub fn spoil(&self, stream: &Stream) -> Result<()> {
        [&self.sums, &self.segments, &self.norms]
            .into_iter()
            .try_for_each(|array| array.set_bytes(stream, 0xff))
    }

    /// Judges the first `count` norms, and returns the last of them.
    pub fn note_norms(&mut self, count: usize, faults: &mut Faults) -> Result<f64> {
        let norms = self.norms.read_all()?;
        norms[..count].iter().for_each(|&norm| self.matrix.note_norm(norm, faults));
        Ok(norms[count - 1])
    }

    pub fn judge_sums(&mut self) -> Result<Faults> {
        let matrix = self.matrix;
        Faults::in_buffer(&mut self.sums, |col, &sum| matrix.judge_column(col, sum))
    }
}

/// The layouts worth trying. `wave` is the most blocks that run at once.
fn layouts<T: Real>(setup: &Setup, rig: &Rig, matrix: Matrix<T>, wave: Shape) -> Vec<Layout> {
    let column_bytes = matrix.rows * T::BYTES;
    let most_cuts = 1 << (column_bytes / LEAST_SEGMENT_BYTES).max(1).ilog2();
    let for_watchdog =
        column_bytes.div_ceil(setup.longest_launch_bytes(rig, Shape { grid: 1, block: WARP }).max(1));
    let mut layouts = Vec::new();
    for (waves, bytes_per_thread) in CANDIDATES {
        let most = Shape::new(setup.asked_grid().unwrap_or(waves * u64::from(wave.grid)), wave.block);
        let to_fill_gpu = most.threads() / u64::from(WARP) / matrix.cols;
        let cuts = to_fill_gpu.max(for_watchdog).next_power_of_two().min(most_cuts);
        let team = (column_bytes / cuts).div_ceil(bytes_per_thread).next_power_of_two().min(WARP.into());
        let needed = (matrix.cols * cuts * team).div_ceil(wave.block.into());
        let shape = Shape::new(setup.asked_grid().unwrap_or(needed.min(most.grid.into())), wave.block);
        let segments_per_launch =
            (setup.longest_launch_bytes(rig, shape) / column_bytes.div_ceil(cuts)).max(1);
        let layout = Layout { cuts, team, shape, segments_per_launch };
        if !layouts.contains(&layout) {
            layouts.push(layout);
        }
    }
    layouts
}
