//! The benchmarks. Each has its parameters, its work and its check, and knows no sysfs, file or terminal.

mod cache;
mod fma;
mod harness;
mod latency;
mod launch;
mod micro;
mod norm;
mod roofline;
mod square;
mod stream;
mod transfer;

use anyhow::Result;

pub use harness::{Case, Conditions, Device, Limit, Mark, MeasuredClock, Number, Outcome, Prepared, Rig};

use crate::error::bad_input;
use crate::gpu::Facts;
use crate::plan::WorkPlan;
use crate::text::did_you_mean;

const REGISTRY: &[&[Benchmark]] = &[
    micro::BENCHMARKS,
    stream::BENCHMARKS,
    norm::BENCHMARKS,
    square::BENCHMARKS,
    fma::BENCHMARKS,
    launch::BENCHMARKS,
    roofline::BENCHMARKS,
    cache::BENCHMARKS,
    latency::BENCHMARKS,
    transfer::BENCHMARKS,
];

pub struct Benchmark {
    /// The part before a dot names its family.
    pub name: &'static str,
    pub about: &'static str,
    pub runs: Runs,
    /// Its cases, each begun from the one given. There are no facts on the CPU.
    cases: fn(Case, &WorkPlan, Option<&Facts>) -> Vec<Case>,
}

/// When a benchmark is chosen.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runs {
    InSuite,
    WithFamily,
    ByName,
}

impl Benchmark {
    fn family(&self) -> &'static str {
        self.name.split_once('.').map_or(self.name, |(family, _)| family)
    }

    pub fn cases(&self, work: &WorkPlan, gpu: Option<&Facts>) -> Vec<Case> {
        (self.cases)(Case::new(self.name), work, gpu).into_iter().map(|case| case.placed(work, gpu)).collect()
    }
}

pub fn all() -> impl Iterator<Item = &'static Benchmark> {
    REGISTRY.iter().copied().flatten()
}

/// The named benchmarks, once each and in the order given; with no names, the default suite.
pub fn select(names: &[String]) -> Result<Vec<&'static Benchmark>> {
    if names.is_empty() {
        return Ok(all().filter(|benchmark| benchmark.runs == Runs::InSuite).collect());
    }
    let mut chosen: Vec<&Benchmark> = Vec::new();
    for name in names {
        for benchmark in named(&name.trim().to_lowercase())? {
            if !chosen.iter().any(|earlier| earlier.name == benchmark.name) {
                chosen.push(benchmark);
            }
        }
    }
    Ok(chosen)
}

fn named(name: &str) -> Result<Vec<&'static Benchmark>> {
    let is_named = |it: &&Benchmark| it.name == name || (it.family() == name && it.runs != Runs::ByName);
    let found: Vec<_> = all().filter(is_named).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let mut families: Vec<_> = all().map(Benchmark::family).collect();
    families.dedup();
    let members = all().map(|benchmark| benchmark.name).filter(|name| name.contains('.'));
    let hint = did_you_mean(name, families.iter().copied().chain(members));
    Err(bad_input!(
        "unknown benchmark '{name}'{hint} (allowed: {}; `jetbench list` has their cases)",
        families.join(", ")
    ))
}
