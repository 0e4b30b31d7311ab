//! A user's own kernel, as a benchmark with a case for each variant.

mod declared;
mod expected;
mod guarded;
mod program;
mod workload;

use anyhow::Result;

use super::Case;
use crate::gpu::Gpu;
use crate::plan::Plan;
use crate::plan::kernel::{KernelFiles, Variant};
use crate::record::{KernelCheck, Traits, UserKernel};
use program::Program;

/// `is_first` builds every variant now, so that bad input shows before anything is pinned.
pub fn cases(files: KernelFiles, plan: &Plan, gpu: &'static Gpu, is_first: bool) -> Result<Vec<Case>> {
    let (spec, work) = (files.spec(plan)?, &plan.work);
    // Both last as long as the worker, as its GPU does.
    let name = format!("kernel.{}", files.name(&spec)).leak();
    let program: &'static Program = Box::leak(Box::new(Program::new(files, spec, gpu)));
    let variants = program.spec.variants(&program.files, work, gpu.facts.sms)?;
    let kernel = UserKernel { compiler: program.compiler()?, ..program.files.identity() };
    if is_first {
        variants.iter().try_for_each(|variant| program.functions(variant).map(drop))?;
    }

    let mut case = Case::new(name, Traits { headline: true, ..Traits::default() });
    // As a part of the name, the mark shows wherever the figure does.
    if kernel.check == KernelCheck::Unchecked {
        case = case.with("unchecked");
    }
    case =
        case.asked("size", program.spec.size.and(work.size)).asked_shape(work).placed(work, Some(&gpu.facts));
    case.kernel = Some(kernel);
    let of_variant = |variant: Variant<'static>| {
        let mut case = case.clone();
        case.variant = variant.label.clone();
        case.on_gpu(move |setup, gpu| workload::set_up(setup, gpu, program, &variant))
    };
    Ok(variants.into_iter().map(of_variant).collect())
}
