//! `jetbench list`: the benchmarks and devices, or a GPU's hardware counters.

use anyhow::Result;
use serde::Serialize;

use crate::bench::{self, Benchmark, Case};
use crate::board::Board;
use crate::cli::args::ListArgs;
use crate::cli::{Global, print};
use crate::error::{Exit, bad_input};
use crate::gpu::{self, Facts, Gpu, counters};
use crate::plan::{BackendName, DeviceChoice, WorkPlan};
use crate::run::worker::{backend_devices, cpu_info};

#[derive(Serialize)]
struct Row {
    kind: &'static str,
    /// As `run` and `--device` take it.
    name: String,
    about: String,
    in_suite: Option<bool>,
    on_cpu: Option<bool>,
}

pub fn execute(global: &Global, args: ListArgs) -> Result<Exit> {
    if args.counters {
        let ordinal = match args.device.unwrap_or_default() {
            DeviceChoice::Auto => 0,
            DeviceChoice::Gpu(ordinal) => ordinal,
            other => return Err(bad_input!("--device {other}: only a GPU has these counters, through CUDA")),
        };
        print::rows(global.format, counters::list(explained(global, Gpu::open(ordinal))?.counter_target())?)?;
        return Ok(Exit::OK);
    }
    let gpus = explained(global, gpu::devices()).unwrap_or_else(|error| {
        print::note(&format!("no GPU is listed: {error:#}"));
        Vec::new()
    });
    let devices =
        gpus.iter().enumerate().map(|(ordinal, facts)| device_row(ordinal.to_string(), describe(facts)));
    let rows = bench::all()
        .map(|benchmark| benchmark_row(benchmark, gpus.first()))
        .chain(devices)
        .chain([device_row("cpu".into(), cpu_info().name)])
        .chain(BackendName::ALL.into_iter().flat_map(|(backend, _)| backend_rows(backend)));
    print::rows(global.format, rows)?;
    Ok(Exit::OK)
}

/// To a user who may not open the GPU's device nodes, the driver says only that there is no GPU.
pub fn explained<T>(global: &Global, from_driver: Result<T>) -> Result<T> {
    from_driver.map_err(|error| {
        match Board::open(&global.sysroot).ok().and_then(|board| board.gpu_access_problem()) {
            Some(problem) => error.context(problem),
            None => error,
        }
    })
}

fn benchmark_row(benchmark: &Benchmark, gpu: Option<&Facts>) -> Row {
    Row {
        kind: "benchmark",
        name: benchmark.name.into(),
        about: benchmark.about.into(),
        in_suite: Some(benchmark.is_in_suite_on(gpu)),
        on_cpu: Some(benchmark.cases(&WorkPlan::default(), None).iter().any(Case::runs_on_cpu)),
    }
}

fn backend_rows(backend: BackendName) -> impl Iterator<Item = Row> {
    let devices = backend_devices(backend).unwrap_or_else(|error| {
        print::note(&format!("no {backend} device is listed: {error:#}"));
        Vec::new()
    });
    (0..).zip(devices).map(move |(number, facts)| device_row(format!("{backend}:{number}"), facts.in_words()))
}

fn device_row(name: String, about: String) -> Row {
    Row { kind: "device", name, about, in_suite: None, on_cpu: None }
}

fn describe(facts: &Facts) -> String {
    let (major, minor) = facts.compute_capability;
    format!("{}, compute capability {major}.{minor}, {} SM", facts.name, facts.sms)
}
