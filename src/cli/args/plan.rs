//! The flags that `run` and `soak` turn into a plan.

use std::path::PathBuf;

use anyhow::Result;

use crate::axes::Choices;
use crate::plan::kernel::KernelPlan;
use crate::plan::{ClockPlan, Label, Labels, Plan, Requirements, SoakPlan, TracePlan, WorkPlan};

#[derive(Debug, Default, clap::Args)]
pub struct PlanArgs {
    /// Benchmarks (stream) or single cases (stream.triad), as `jetbench list` names them
    #[arg(value_name = "BENCH")]
    pub benchmarks: Vec<String>,
    /// Take the settings from a TOML file, or from stdin with -; flags override it
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    #[command(flatten)]
    pub require: RequireArgs,
    #[command(flatten)]
    pub labels: LabelArgs,
    #[command(flatten)]
    pub axes: Choices,
    #[command(flatten)]
    pub clocks: ClockPlan,
    #[command(flatten)]
    pub work: WorkPlan,
    #[command(flatten)]
    pub kernel: KernelPlan,
    /// For --host: the kernel's files come on stdin
    #[arg(long, hide = true)]
    pub kernel_on_stdin: bool,
    #[command(flatten)]
    pub trace: TracePlan,
}

#[derive(Debug, Default, clap::Args)]
pub struct LabelArgs {
    /// A tag of your own, kept in each record; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE")]
    labels: Vec<Label>,
}

impl LabelArgs {
    pub fn labels(&self) -> Labels {
        self.labels.iter().cloned().map(|Label(key, value)| (key, value)).collect()
    }
}

#[derive(Debug, Default, clap::Args)]
pub struct RequireArgs {
    /// Limits to hold the results to, as in 'p99<33ms,power<10W' or 'stream.triad:rate>19GB/s'. A miss is exit 1; may be repeated
    #[arg(long, value_name = "LIMITS")]
    require: Vec<Requirements>,
}

impl RequireArgs {
    pub fn all(&self) -> Requirements {
        Requirements(self.require.iter().flat_map(|limits| limits.0.clone()).collect())
    }
}

impl PlanArgs {
    /// The plan file, if there is one, with the flags put over it.
    pub fn plan(&self, soak: SoakPlan) -> Result<Plan> {
        let flags = Plan {
            benchmarks: self.benchmarks.clone(),
            axes: self.axes.clone(),
            clocks: self.clocks.clone(),
            work: self.work.clone(),
            kernel: self.kernel.clone(),
            trace: self.trace.clone(),
            soak,
            require: self.require.all(),
            labels: self.labels.labels(),
            ..Plan::default()
        };
        self.plan.as_deref().map(Plan::read).transpose()?.unwrap_or_default().overridden_by(flags)
    }
}
