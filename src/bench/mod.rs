//! The benchmarks. Each has its parameters, its work and its check, and knows no sysfs, file or terminal.

mod burn;
mod cache;
mod fma;
mod harness;
mod latency;
mod launch;
mod memtest;
mod micro;
mod norm;
mod roofline;
mod rotation;
mod square;
mod stream;
mod switch;
mod tensor;
mod transfer;
pub mod user;

use anyhow::Result;

pub use burn::BURN;
pub use harness::{
    Benchmark, Case, Conditions, Device, Limit, Mark, MeasuredClock, NumberType, Outcome, Prepared,
    TensorType, WatchedBackend,
};
pub use memtest::check_size;
pub use switch::switched_by;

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
    tensor::BENCHMARKS,
    launch::BENCHMARKS,
    roofline::BENCHMARKS,
    cache::BENCHMARKS,
    latency::BENCHMARKS,
    memtest::BENCHMARKS,
    transfer::BENCHMARKS,
    burn::BENCHMARKS,
    switch::BENCHMARKS,
];

pub fn all() -> impl Iterator<Item = &'static Benchmark> {
    REGISTRY.iter().copied().flatten()
}

/// The named benchmarks, once each and in the order given; with no names, the default suite.
pub fn select(names: &[String]) -> Result<Vec<&'static Benchmark>> {
    if names.is_empty() {
        return Ok(all().filter(|benchmark| benchmark.in_suite).collect());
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

/// The cases of [`select`]. The default suite leaves out what needs a unit that the device lacks.
pub fn cases(names: &[String], work: &WorkPlan, gpu: Option<&Facts>) -> Result<Vec<Case>> {
    let benchmarks = select(names)?.into_iter().filter(|it| !names.is_empty() || it.is_in_suite_on(gpu));
    Ok(benchmarks.flat_map(|benchmark| benchmark.cases(work, gpu)).collect())
}

fn named(name: &str) -> Result<Vec<&'static Benchmark>> {
    let is_named = |it: &&Benchmark| it.name == name || (it.family() == name && it.in_family);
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
