//! An entry in the table of benchmarks.

use anyhow::bail;

use super::{Case, Skip};
use crate::gpu::Facts;
use crate::plan::WorkPlan;
use crate::record::{Curve, Traits};

/// Expands a case that has only the benchmark's name. The facts are None without CUDA.
type Expand = fn(Case, &WorkPlan, Option<&Facts>) -> Vec<Case>;

/// A part that only some GPUs have.
#[derive(Clone, Copy)]
pub struct Unit {
    pub name: &'static str,
    /// Whether the GPUs of a compute capability have it.
    pub is_in: fn((u32, u32)) -> bool,
}

pub struct Benchmark {
    /// The part before a dot names its family.
    pub name: &'static str,
    pub about: &'static str,
    /// It runs when no benchmark is named.
    pub in_suite: bool,
    /// It runs when its family is named.
    pub in_family: bool,
    traits: Traits,
    needs: Option<Unit>,
    expand: Expand,
}

impl Benchmark {
    pub(in crate::bench) const fn new(name: &'static str, about: &'static str, expand: Expand) -> Self {
        let traits = Traits {
            headline: false,
            host_bound: false,
            program: false,
            portable: false,
            part: false,
            parts: None,
            curve: None,
        };
        Self { name, about, in_suite: true, in_family: true, traits, needs: None, expand }
    }

    pub(in crate::bench) const fn outside_suite(self) -> Self {
        Self { in_suite: false, ..self }
    }

    pub(in crate::bench) const fn outside_family(self) -> Self {
        Self { in_family: false, ..self.outside_suite() }
    }

    pub(in crate::bench) const fn headline(self) -> Self {
        Self { traits: Traits { headline: true, ..self.traits }, ..self }
    }

    pub(in crate::bench) const fn host_bound(self) -> Self {
        Self { traits: Traits { host_bound: true, ..self.traits }, ..self }
    }

    pub(in crate::bench) const fn portable(self) -> Self {
        Self { traits: Traits { portable: true, ..self.traits }, ..self }
    }

    pub(in crate::bench) const fn curve(self, curve: Curve) -> Self {
        Self { traits: Traits { curve: Some(curve), ..self.traits }, ..self }
    }

    pub(in crate::bench) const fn needing(self, unit: Unit) -> Self {
        Self { needs: Some(unit), ..self }
    }

    pub fn is_in_suite_on(&self, gpu: Option<&Facts>) -> bool {
        self.in_suite
            && self.needs.is_none_or(|unit| gpu.is_some_and(|gpu| (unit.is_in)(gpu.compute_capability)))
    }

    pub fn family(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(family, _)| family)
    }

    pub fn cases(&self, work: &WorkPlan, gpu: Option<&Facts>) -> Vec<Case> {
        let mut cases = (self.expand)(Case::new(self.name, self.traits), work, gpu);
        if let Some((unit, gpu)) =
            self.needs.zip(gpu).filter(|(unit, gpu)| !(unit.is_in)(gpu.compute_capability))
        {
            let (name, (major, minor)) = (unit.name, gpu.compute_capability);
            let skip = move || Skip::NotApplicable(format!("this GPU (sm_{major}{minor}) has no {name}"));
            cases = cases.into_iter().map(|case| case.on_gpu(move |_, _| bail!(skip()))).collect();
        }
        cases.into_iter().map(|case| case.placed(work, gpu)).collect()
    }
}
