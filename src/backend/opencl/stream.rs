//! Compiles and launches `stream.cl`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ptr;

use anyhow::{Result, bail, ensure};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::error_codes::{
    CL_INVALID_WORK_GROUP_SIZE, CL_INVALID_WORK_ITEM_SIZE, CL_OUT_OF_RESOURCES, ClError,
};
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

use super::Attempt;
use crate::backend::{Input, Launch, LaunchShape, StreamKernel, StreamTask, Unable};
use crate::plan::Precision;

/// A shape to try: packs for each work-item, work-items in a group, and groups for each compute unit.
/// With no limit on those, each group gets a single tile.
type Candidate = (u32, u32, Option<u64>);

/// A CPU runs a group's work-items one after another, so a lone one with a long run of memory is best.
const ON_CPU: &[Candidate] = &[(4, 1, Some(64))];
/// As for CUDA. The last of each suits a GPU with few units, or only small groups.
const MAP_ON_GPU: &[Candidate] =
    &[(1, 128, None), (1, 256, None), (1, 768, None), (1, 1024, None), (4, 64, None)];
const DOT_ON_GPU: &[Candidate] =
    &[(4, 256, Some(4)), (4, 512, Some(2)), (4, 512, Some(4)), (4, 1024, Some(2)), (4, 64, Some(16))];
/// `dot` leaves a double, or two floats, for each group.
const SUM_BYTES: usize = 8;

pub struct Stream {
    task: StreamTask,
    /// Elements in a pack.
    lanes: u64,
    shapes: Vec<LaunchShape>,
    /// By their packs for each work-item.
    kernels: BTreeMap<u32, Kernel>,
    /// The shape whose arguments were set last, so that a timed launch sets none.
    armed: Option<LaunchShape>,
    out: Buffer<u8>,
    x: Buffer<u8>,
    y: Option<Buffer<u8>>,
    queue: CommandQueue,
}

impl Stream {
    pub fn new(device: Device, is_cpu: bool, task: StreamTask) -> Result<Self> {
        let (number, bytes) = if task.precision == Precision::F64 { ("double", 8) } else { ("float", 4) };
        let lanes = if is_cpu { 64 } else { 16 } / bytes;
        let shapes = candidates(device, is_cpu, task, lanes)?;
        let most_groups = shapes.iter().map(|shape| shape.grid).max().unwrap_or(1);
        let context = Context::from_device(&device).to("open the device")?;
        let allocate = |bytes: u64| {
            // SAFETY: no memory of the host's is given.
            unsafe { Buffer::create(&context, CL_MEM_READ_WRITE, bytes as usize, ptr::null_mut()) }
                .to("allocate an array")
        };
        let profiling = if task.is_timed_by_device { CL_QUEUE_PROFILING_ENABLE } else { 0 };
        let mut stream = Self {
            task,
            lanes,
            shapes: Vec::new(),
            kernels: BTreeMap::new(),
            armed: None,
            out: allocate(task.op.map_or(most_groups * SUM_BYTES as u64, |_| task.size * bytes))?,
            x: allocate(task.size * bytes)?,
            y: task.reads_y.then(|| allocate(task.size * bytes)).transpose()?,
            queue: CommandQueue::create_default(&context, profiling).to("make a queue")?,
        };
        let formula = task.op.map(|op| format!("-D FORMULA={op}")).unwrap_or_default();
        let options = format!(
            "-D T={number} -D BYTES={bytes} -D LANES={lanes} -D IS_CPU={} {formula}",
            u8::from(is_cpu)
        );
        for shape in shapes {
            if let Entry::Vacant(place) = stream.kernels.entry(shape.packs) {
                place.insert(compile(&context, &format!("{options} -D PACKS={}", shape.packs))?);
            }
            if stream.can_launch(shape)? {
                stream.shapes.push(shape);
            }
        }
        let refusal = "this device can't launch work-groups that large: give a smaller --block";
        ensure!(!stream.shapes.is_empty(), Unable(refusal.into()));
        Ok(stream)
    }

    /// Tries it on no elements, since NVIDIA's driver states a limit of 256 for kernels that run with 1024.
    /// PoCL compiles for each shape at its first launch, which this also keeps out of the samples.
    fn can_launch(&mut self, shape: LaunchShape) -> Result<bool> {
        self.set_arguments(shape, 0).to("set the kernel's arguments")?;
        match self.enqueue(shape).and_then(|launched| launched.wait()) {
            Err(ClError(CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE | CL_OUT_OF_RESOURCES)) => {
                Ok(false)
            }
            launched => launched.to("run the kernel").map(|()| true),
        }
    }

    fn set_arguments(&self, shape: LaunchShape, count: u64) -> opencl3::Result<()> {
        let (kernel, tile) = (&self.kernels[&shape.packs], u64::from(shape.packs * shape.block));
        let tiles = count / self.lanes / tile;
        // SAFETY: these are the kernel's parameters, and each array that it uses has `count` elements or more.
        unsafe {
            for (place, array) in (0..).zip([&self.out, &self.x, self.y.as_ref().unwrap_or(&self.x)]) {
                kernel.set_arg(place, &array.get())?;
            }
            for (place, number) in (3..).zip([count, tiles * tile, tiles.div_ceil(shape.grid) * tile]) {
                kernel.set_arg(place, &number)?;
            }
            match (self.task.op, self.task.precision) {
                (None, _) => kernel.set_arg_local_buffer(6, shape.block as usize * SUM_BYTES),
                (_, Precision::F64) => kernel.set_arg(6, &self.task.scalar),
                (_, Precision::F32) => kernel.set_arg(6, &(self.task.scalar as f32)),
            }
        }
    }

    fn enqueue(&self, shape: LaunchShape) -> opencl3::Result<Event> {
        let (kernel, local) = (self.kernels[&shape.packs].get(), shape.block as usize);
        let global = shape.grid as usize * local;
        // SAFETY: the arguments are set for this shape, and `out` has a sum for each of its groups.
        unsafe { self.queue.enqueue_nd_range_kernel(kernel, 1, ptr::null(), &global, &local, &[]) }
    }

    fn read(&self, first_byte: u64, bytes: &mut [u8]) -> Result<Event> {
        // SAFETY: the call blocks, and OpenCL checks the range.
        unsafe { self.queue.enqueue_read_buffer(&self.out, CL_BLOCKING, first_byte as usize, bytes, &[]) }
            .to("read the answer")
    }
}

/// `--grid` and `--block` override the usual shapes.
fn candidates(device: Device, is_cpu: bool, task: StreamTask, lanes: u64) -> Result<Vec<LaunchShape>> {
    if let Some(grid) = task.grid.filter(|&grid| grid > task.size) {
        bail!(Unable(format!("--grid {grid} is more work-groups than the {} elements", task.size)));
    }
    let units = u64::from(device.max_compute_units().to("describe the device")?);
    let on_gpu = if task.op.is_some() { MAP_ON_GPU } else { DOT_ON_GPU };
    let mut shapes = Vec::new();
    for &(packs, block, per_unit) in if is_cpu { ON_CPU } else { on_gpu } {
        let block = task.block.unwrap_or(block);
        let tiles = task.size.div_ceil(lanes * u64::from(packs * block));
        let grid = task.grid.unwrap_or(per_unit.map_or(tiles, |per_unit| tiles.min(per_unit * units)));
        let shape = LaunchShape { grid, block, packs };
        if !shapes.contains(&shape) {
            shapes.push(shape);
        }
    }
    Ok(shapes)
}

fn compile(context: &Context, options: &str) -> Result<Kernel> {
    let program = Program::create_and_build_from_source(context, include_str!("stream.cl"), options)
        .map_err(|log| Unable(format!("OpenCL failed to compile the kernel: {}", log.trim())))?;
    Kernel::create(&program, "stream").to("find the kernel")
}

impl StreamKernel for Stream {
    fn shapes(&self) -> Vec<LaunchShape> {
        self.shapes.clone()
    }

    fn write(&mut self, input: Input, first_byte: u64, bytes: &[u8]) -> Result<()> {
        let array = match (input, &mut self.y) {
            (Input::X, _) => &mut self.x,
            (Input::Y, Some(y)) => y,
            (Input::Y, None) => unreachable!("the task reads no y"),
        };
        // SAFETY: the call blocks, and OpenCL checks the range.
        unsafe { self.queue.enqueue_write_buffer(array, CL_BLOCKING, first_byte as usize, bytes, &[]) }
            .and_then(|written| written.wait())
            .to("write an array")
    }

    fn fill_output(&mut self, byte: u8) -> Result<()> {
        let bytes = self.out.size().to("describe an array")?;
        // SAFETY: the range is the whole array, whose elements are whole patterns.
        unsafe { self.queue.enqueue_fill_buffer(&mut self.out, &[byte; 4], 0, bytes, &[]) }
            .and_then(|filled| filled.wait())
            .to("erase the output")
    }

    fn launch(&mut self, shape: LaunchShape) -> Result<Launch> {
        if self.armed.replace(shape) != Some(shape) {
            self.set_arguments(shape, self.task.size).to("set the kernel's arguments")?;
        }
        let launched = self.enqueue(shape).to("launch the kernel")?;
        let (mut read, mut sum) = (None, None);
        if self.task.op.is_none() {
            let mut sums = vec![0.0f64; shape.grid as usize];
            read = Some(self.read(0, bytemuck::cast_slice_mut(&mut sums))?);
            sum = Some(match self.task.precision {
                Precision::F64 => sums.iter().sum(),
                Precision::F32 => bytemuck::cast_slice::<_, f32>(&sums).iter().copied().map(f64::from).sum(),
            });
        }
        launched.wait().to("run the kernel")?;
        let by_events = || {
            let end_ns = read.as_ref().unwrap_or(&launched).profiling_command_end()?;
            Ok(end_ns.saturating_sub(launched.profiling_command_start()?) as f64 / 1e9)
        };
        let seconds = self.task.is_timed_by_device.then(by_events).transpose().to("time the kernel")?;
        let too_short = "the device's clock gave a launch no time at all: use --timing host";
        ensure!(seconds != Some(0.0), Unable(too_short.into()));
        Ok(Launch { seconds, sum })
    }

    fn read_output(&mut self, first_byte: u64, bytes: &mut [u8]) -> Result<()> {
        self.read(first_byte, bytes).map(drop)
    }
}
