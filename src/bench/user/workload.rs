//! One variant of a user's kernel, with its buffers and what they must hold.

use std::borrow::Cow;

use anyhow::{Context, Result};

use super::declared::DeclaredWork;
use super::expected::Expected;
use super::guarded::{GuardedBuffer, GuardedBuffers};
use super::program::Program;
use crate::bench::harness::{NewWorkload, Outcome, Sample, Setup, Workload, WrongValues};
use crate::gpu::{TimedGpu, UserFunction, Words};
use crate::plan::kernel::{LaunchShape, Value, Variant};
use crate::record::{KernelCheck, Note};

struct UserWorkload {
    gpu: &'static TimedGpu,
    kernel: UserFunction,
    shape: LaunchShape,
    arguments: Vec<u64>,
    /// They are apart, so that one checksum covers all that is checked after each launch.
    outputs: GuardedBuffers,
    others: GuardedBuffers,
    expected: Expected,
    /// Why the launch that gave the expected values is no good. No later launch can then be right.
    no_standard: Option<WrongValues>,
    work: DeclaredWork,
    /// What the set-up's launch got wrong, until a check reports it.
    first_fault: WrongValues,
    launches_since_reset: usize,
}

pub fn set_up(
    setup: &mut Setup,
    gpu: &'static TimedGpu,
    program: &Program,
    variant: &Variant<'static>,
) -> NewWorkload {
    let (functions, spec, placement) =
        (program.functions(variant)?, &program.spec, setup.cached_placement(gpu));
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
    let mut expected = Expected::default();
    if let Some(check) = &spec.check {
        (expected.relative, expected.absolute) = (check.relative, check.absolute);
        setup.param("relative_tolerance", check.relative);
        setup.param("absolute_tolerance", check.absolute);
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
        expected: Expected { values: from_files.collect(), ..expected },
        outputs,
        others,
        no_standard: None,
        work,
        first_fault: WrongValues::default(),
        launches_since_reset: 0,
    };
    let notes = match (functions.reference, spec.check_kind()) {
        (Some(reference), _) => {
            let name = "the reference kernel";
            let notes = workload.take_as_expected(reference, variant.reference_shape, name).context(name)?;
            let is_same = functions.are_the_same && variant.shape == variant.reference_shape;
            notes
                .into_iter()
                .chain(is_same.then(|| Note::WeakCheck("the reference is this very kernel".into())))
                .collect()
        }
        (_, KernelCheck::FirstLaunch) => {
            setup.check_every_launch(gpu)?;
            setup.note(Note::OnlyRepeatable);
            workload.take_as_expected(functions.kernel, variant.shape, "the first launch")?
        }
        (_, KernelCheck::Unchecked) => vec![Note::Unchecked],
        _ => Vec::new(),
    };
    notes.into_iter().for_each(|note| setup.note(note));
    if workload.refills() || spec.check_kind() == KernelCheck::FirstLaunch {
        setup.note(Note::WorkBetweenLaunches);
    }
    workload.first_fault = workload.inspect_one_launch()?;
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

    /// Launches a kernel, and keeps its outputs as the right ones.
    fn take_as_expected(
        &mut self,
        function: UserFunction,
        shape: LaunchShape,
        name: &str,
    ) -> Result<Vec<Note>> {
        self.launch_once(function, shape)?;
        let (mut wrong, values) = (WrongValues::default(), &mut self.expected.values);
        self.others.inspect(&mut wrong, |_, _, _| ())?;
        self.outputs.inspect(&mut wrong, |buffer, (_, bytes), _| {
            values.entry(buffer.place).or_default().to_mut().extend(bytes)
        })?;
        if let Some(why) = self.expected.emptiness(&self.outputs.buffers).filter(|_| wrong.count == 0) {
            wrong.count = self.outputs.buffers.iter().map(|buffer| buffer.array.count).sum();
            wrong.first_in_words = Some(why);
        }
        if wrong.count == 0 && self.outputs.buffers.iter().any(|buffer| buffer.array.contents.is_none()) {
            self.reset().and_then(|()| self.outputs.zero_blanks())?;
            self.launch_once(function, shape)?;
            self.outputs.inspect(&mut wrong, |buffer, piece, wrong| {
                self.expected.find_unwritten(buffer, piece, wrong)
            })?;
        }
        if wrong.count > 0 {
            wrong.first_in_words = wrong.first_in_words.map(|words| format!("in {name}, {words}"));
            self.no_standard = Some(wrong);
            return Ok(Vec::new());
        }
        Ok(self.outputs.buffers.iter().filter_map(|buffer| self.expected.weakness(buffer)).collect())
    }

    /// What the launches since the last reset have got wrong.
    fn inspect(&mut self) -> Result<WrongValues> {
        let (was_repeated, mut wrong) = (self.launches_since_reset > 1, WrongValues::default());
        self.others.inspect(&mut wrong, |_, _, _| ())?;
        self.outputs.inspect(&mut wrong, |buffer, piece, wrong| {
            self.expected.judge(buffer, piece, was_repeated, wrong)
        })?;
        // A soak goes on, and a spoiled guard zone or input must not count against its later rounds.
        if wrong.count > 0 {
            self.outputs.fill().and_then(|()| self.others.fill())?;
        }
        Ok(wrong)
    }

    /// Launches the kernel once over fresh outputs, where no earlier launch's work can pass for its own.
    fn inspect_one_launch(&mut self) -> Result<WrongValues> {
        self.reset()?;
        self.launch_once(self.kernel, self.shape)?;
        self.inspect()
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
        let mut found = self.no_standard.clone().unwrap_or_else(|| std::mem::take(&mut self.first_fault));
        if found.count == 0 {
            found = self.inspect()?;
        }
        if found.count == 0 && self.launches_since_reset > 1 {
            found = self.inspect_one_launch()?;
        }
        wrong.add(found);
        Ok(())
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
