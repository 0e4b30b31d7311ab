//! One variant of a user's kernel, with its buffers and what they must hold.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::declared::DeclaredWork;
use super::guarded::{GuardedBuffer, GuardedBuffers, Part, find_wrong};
use super::program::Program;
use crate::bench::harness::{NewWorkload, Outcome, Sample, Setup, Workload, WrongValues};
use crate::gpu::{TimedGpu, UserFunction, Words};
use crate::plan::kernel::{Element, LaunchShape, Value, Variant};
use crate::record::{KernelCheck, Note};

struct UserWorkload {
    gpu: &'static TimedGpu,
    kernel: UserFunction,
    shape: LaunchShape,
    arguments: Vec<u64>,
    /// They are apart, so that one checksum covers all that is checked after each launch.
    outputs: GuardedBuffers,
    others: GuardedBuffers,
    /// By the output's place among the arguments.
    expected: BTreeMap<usize, Cow<'static, [u8]>>,
    tolerance: Tolerance,
    work: DeclaredWork,
    /// A fault in the launches of the set-up, which stands whatever later ones do.
    first_fault: WrongValues,
    launches_since_reset: usize,
}

#[derive(Clone, Copy, Default)]
struct Tolerance {
    relative: f64,
    absolute: f64,
}

impl Tolerance {
    #[inline]
    fn admits(self, element: Element, actual: u64, due: u64) -> bool {
        let allowed = || self.absolute + self.relative * element.decode(due).abs();
        // NumPy's NaN has other bits than the GPU's. All ones is an element that was never written.
        let is_computed_nan =
            |bits: u64| element.decode(bits).is_nan() && bits.count_ones() as usize != 8 * element.bytes;
        actual == due
            || (element.distance(actual, due) <= allowed() && allowed().is_finite())
            || (is_computed_nan(actual) && is_computed_nan(due))
    }
}

pub fn set_up(
    setup: &mut Setup,
    gpu: &'static TimedGpu,
    program: &Program,
    variant: &Variant<'static>,
) -> NewWorkload {
    let (functions, spec, placement) = (program.functions(variant)?, &program.spec, setup.placement(gpu));
    let arrays = variant.arguments.iter().enumerate().filter_map(|(place, value)| match value {
        Value::Buffer(array) => Some((place, *array)),
        Value::Scalar { .. } => None,
    });
    let (outputs, others): (Vec<_>, Vec<_>) = arrays.clone().partition(|(_, array)| array.role.is_checked());
    let on_host: u64 = outputs.iter().filter(|_| gpu.facts.integrated).map(|(_, array)| array.bytes()).sum();
    let needed = on_host + arrays.clone().map(|(_, array)| GuardedBuffers::bytes_for(&array)).sum::<u64>();
    Setup::refuse_bytes_above(needed, setup.room(gpu, placement)?)?;

    let work = DeclaredWork::of(spec, variant);
    let footprint = arrays.map(|(_, array)| array.bytes()).sum();
    let is_cached = variant.bytes.is_some() && setup.warn_if_cached(gpu, placement, footprint);
    work.describe(setup, is_cached);
    describe_launch(setup, variant, functions.kernel)?;
    let tolerance =
        spec.check.as_ref().map(|check| Tolerance { relative: check.relative, absolute: check.absolute });
    if let Some(Tolerance { relative, absolute }) = tolerance {
        setup.param("relative_tolerance", relative);
        setup.param("absolute_tolerance", absolute);
    }

    let (outputs, others) =
        (GuardedBuffers::new(gpu, placement, outputs)?, GuardedBuffers::new(gpu, placement, others)?);
    let scalar = |value: &Value| if let Value::Scalar { bits, .. } = value { *bits } else { 0 };
    let mut arguments: Vec<u64> = variant.arguments.iter().map(scalar).collect();
    for group in [&outputs, &others] {
        group
            .buffers
            .iter()
            .for_each(|it| arguments[it.place] = group.memory.span(it.start, it.array.bytes()).bits());
    }
    let from_files =
        outputs.buffers.iter().filter_map(|it| Some((it.place, Cow::Borrowed(it.array.expected?))));
    let mut workload = UserWorkload {
        gpu,
        kernel: functions.kernel,
        shape: variant.shape,
        arguments,
        expected: from_files.collect(),
        outputs,
        others,
        tolerance: tolerance.unwrap_or_default(),
        work,
        first_fault: WrongValues::default(),
        launches_since_reset: 0,
    };
    match (functions.reference, spec.check_kind()) {
        (Some(reference), _) => {
            let name = "the reference kernel";
            workload.take_as_expected(reference, variant.reference_shape, name).context(name)?
        }
        (_, KernelCheck::FirstLaunch) => {
            workload.take_as_expected(functions.kernel, variant.shape, "the first launch")?;
            setup.check_every_launch(gpu)?;
            setup.note(Note::OnlyRepeatable);
        }
        (_, KernelCheck::Unchecked) => setup.note(Note::Unchecked),
        _ => {}
    }
    if workload.refills() || spec.check_kind() == KernelCheck::FirstLaunch {
        setup.note(Note::WorkBetweenLaunches);
    }
    // One launch is checked alone, to tell a wrong kernel from one that only goes wrong when it is repeated.
    let mut wrong = WrongValues::default();
    workload.reset()?;
    workload.launch_once(functions.kernel, variant.shape)?;
    workload.check(&mut wrong)?;
    workload.first_fault = wrong;
    Ok(Box::new(workload))
}

fn describe_launch(setup: &mut Setup, variant: &Variant, kernel: UserFunction) -> Result<()> {
    let LaunchShape { grid, block, shared_bytes } = variant.shape;
    variant.size.into_iter().for_each(|size| setup.param("size", size));
    for (key, dimensions) in [("grid", grid), ("block", block)] {
        setup.param(key, dimensions.iter().product::<u64>());
        setup.param(&format!("{key}_shape"), LaunchShape::in_words(dimensions));
    }
    setup.param("shared_bytes", shared_bytes);
    setup.param("registers", kernel.registers()?);
    setup.param("definitions", &variant.definitions);
    Ok(())
}

impl UserWorkload {
    fn queue(&self, function: UserFunction, shape: LaunchShape) -> Result<()> {
        // SAFETY: `Program` has matched the arguments to the parameters, and a worker with a user's kernel runs as that user.
        unsafe { function.launch(&self.gpu.stream, shape, &self.arguments) }
    }

    fn launch_once(&self, function: UserFunction, shape: LaunchShape) -> Result<()> {
        self.gpu.untimed(|| self.queue(function, shape))
    }

    fn refills(&self) -> bool {
        self.outputs.buffers.iter().chain(&self.others.buffers).any(GuardedBuffer::is_refilled)
    }

    fn restore(&self, is_wanted: fn(&GuardedBuffer) -> bool) -> Result<()> {
        self.outputs.restore(is_wanted).and_then(|()| self.others.restore(is_wanted))
    }

    /// Launches a kernel once, and keeps its outputs as the right ones.
    fn take_as_expected(&mut self, function: UserFunction, shape: LaunchShape, name: &str) -> Result<()> {
        self.launch_once(function, shape)?;
        let (mut wrong, mut expected) = (WrongValues::default(), BTreeMap::<usize, Vec<u8>>::new());
        self.others.inspect(&mut wrong, |_, _, _, _| ())?;
        self.outputs.inspect(&mut wrong, |buffer, _, bytes, _| {
            expected.entry(buffer.place).or_default().extend(bytes)
        })?;
        // Two kernels that both do nothing would agree.
        let is_untouched = |buffer: &GuardedBuffer| {
            let value = |index: u64| buffer.array.element.at(&expected[&buffer.place], index as usize);
            (0..buffer.array.count).all(|index| value(index) == buffer.original_at(Part::Elements, index))
        };
        if wrong.count == 0 && self.outputs.buffers.iter().all(is_untouched) {
            wrong.count = self.outputs.buffers.iter().map(|buffer| buffer.array.count).sum();
            wrong.first_in_words = Some("it changed no output, so there is nothing to check against".into());
        }
        wrong.first_in_words = wrong.first_in_words.map(|words| format!("in {name}, {words}"));
        self.expected = expected.into_iter().map(|(place, bytes)| (place, Cow::Owned(bytes))).collect();
        self.first_fault = wrong;
        Ok(())
    }
}

impl Workload for UserWorkload {
    fn sample(&mut self, count: usize, _: &mut WrongValues) -> Result<Vec<Sample>> {
        let is_fresh = self.launches_since_reset == 0 && count == 1;
        self.launches_since_reset += count;
        let launch = || self.queue(self.kernel, self.shape);
        let times = if self.refills() && !is_fresh {
            // A refill has an interval of its own, which is dropped.
            let step = |step| if step % 2 == 0 { self.restore(GuardedBuffer::is_refilled) } else { launch() };
            self.gpu.time(2 * count, step)?.into_iter().skip(1).step_by(2).collect()
        } else {
            self.gpu.time(count, |_| launch())?
        };
        Ok(Sample::each(times, self.work.amount()))
    }

    fn check(&mut self, wrong: &mut WrongValues) -> Result<()> {
        if self.first_fault.count > 0 {
            wrong.add(std::mem::take(&mut self.first_fault));
            return self.outputs.fill().and_then(|()| self.others.fill());
        }
        let (expected, tolerance, mut found) = (&self.expected, self.tolerance, WrongValues::default());
        let advice = match self.launches_since_reset {
            0 | 1 => "",
            _ => ". One launch alone was right: if the kernel reads this buffer, its role is inout",
        };
        self.others.inspect(&mut found, |_, _, _, _| ())?;
        self.outputs.inspect(&mut found, |buffer, first, bytes, wrong| {
            let (Some(expected), name, element) =
                (expected.get(&buffer.place), buffer.array.name, buffer.array.element)
            else {
                return;
            };
            let judge = |index, actual| {
                Some(element.at(expected, index as usize))
                    .filter(|&due| !tolerance.admits(element, actual, due))
            };
            let words = |index, actual, due| {
                let is_unwritten =
                    buffer.array.contents.is_none() && actual == buffer.original_at(Part::Elements, index);
                let remark = if is_unwritten { ", as if it was never written" } else { advice };
                format!(
                    "{name}[{index}] is {}, not {}{remark}",
                    element.in_words(actual),
                    element.in_words(due)
                )
            };
            find_wrong(element, first, bytes, wrong, judge, words);
        })?;
        let is_spoiled = found.count > 0;
        wrong.add(found);
        // A soak goes on, and a spoiled guard zone or input must not count against its later rounds.
        if is_spoiled { self.outputs.fill().and_then(|()| self.others.fill()) } else { Ok(()) }
    }

    fn reset(&mut self) -> Result<()> {
        self.launches_since_reset = 0;
        self.restore(|_| true)
    }

    fn output(&self) -> Option<Words<'_>> {
        Some(self.outputs.memory.words())
    }

    fn repeats_exactly(&self) -> bool {
        false
    }

    fn report(&self, outcome: &mut Outcome) {
        self.work.report(&mut outcome.metrics);
    }
}
