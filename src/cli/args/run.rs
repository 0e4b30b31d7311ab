//! The flags of the commands that start a run.

use std::ffi::OsString;
use std::path::PathBuf;

use super::plan::{LabelArgs, PlanArgs, RequireArgs};
use crate::axes::Choices;
use crate::board::Instruments;
use crate::input::Seconds;
use crate::plan::{ClockPlan, ProgramPlan, Repeat, SoakPlan, TracePlan, TunePlan};

#[derive(Debug, clap::Args)]
pub struct RunArgs {
    /// Finish a run that was cut off, with the settings that it had; a --kernel must be named again
    #[arg(long, value_name = "RUN")]
    pub resume: Option<String>,
    #[command(flatten)]
    pub plan: PlanArgs,
    #[command(flatten)]
    pub route: RouteArgs,
}

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(mut_args(as_a_soak_takes_it))]
pub struct SoakArgs {
    #[command(flatten)]
    pub soak: SoakPlan,
    #[command(flatten, next_help_heading = None)]
    pub run: RunArgs,
}

/// The flags are `run`'s, but a soak has no sweep and keeps no samples.
fn as_a_soak_takes_it(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "benchmarks" => arg.help("The load. Left out: fma.f32, reg, shm, glb and stream.nstream, in turn"),
        "freq" => {
            arg.help("GPU clock: max, min, keep or a value (614.4MHz). Left out: max where it can be pinned")
        }
        "cool_to" => arg.help("Before the load, wait until the board has cooled to this, such as 45C"),
        "cool_timeout" => arg.help("Longest wait for --cool-to [default: 5m]"),
        "unchecked" | "seed" | "repeat" | "counters" | "warp_timers" => arg.hide(true),
        _ => arg,
    }
}

const EVENTS: &str = "\
The command may write these lines to the file named in $JETBENCH_EVENTS, flushing each:
  begin              start measuring; what came before, such as loading a model, is not counted
  end                stop measuring, until the next begin
  work N             N more units of work were done
  latency SECONDS    one frame or request took this long
  metric NAME VALUE  any other figure; one named rate is taken as the rate

It finds its pinned clocks in $JETBENCH_GPU_HZ, $JETBENCH_EMC_HZ and $JETBENCH_CPU_HZ.
Its exit code is passed on. With --format json, csv or markdown, its stdout goes to stderr.";

#[derive(Debug, clap::Args)]
#[command(after_help = EVENTS, mut_arg("detach", |detach| detach.hide(true)))]
pub struct ExecArgs {
    /// The program and its arguments. No shell reads them
    #[arg(value_name = "COMMAND", required = true, trailing_var_arg = true)]
    pub command: Vec<OsString>,
    /// Take the settings from a TOML file, or from stdin with -; flags override it
    #[arg(long, value_name = "FILE")]
    pub plan: Option<PathBuf>,
    /// Measured runs at each clock [default: 1]
    #[arg(long, value_name = "N")]
    pub repeat: Option<Repeat>,
    #[command(flatten)]
    pub program: ProgramPlan,
    #[command(flatten)]
    pub require: RequireArgs,
    /// Finish a sweep that was cut off: add this to the same command line
    #[arg(long, value_name = "RUN")]
    pub resume: Option<String>,
    #[command(flatten)]
    pub labels: LabelArgs,
    #[command(flatten)]
    pub axes: Choices,
    #[command(flatten)]
    pub clocks: ClockPlan,
    #[command(flatten)]
    pub trace: TracePlan,
    #[command(flatten)]
    pub route: RouteArgs,
}

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(mut_args(as_a_tune_takes_it))]
pub struct TuneArgs {
    #[command(flatten)]
    pub tune: TunePlan,
    #[command(flatten)]
    pub exec: ExecArgs,
}

/// The flags are `exec`'s, but they narrow a search in place of making a sweep.
fn as_a_tune_takes_it(arg: clap::Arg) -> clap::Arg {
    match arg.get_id().as_str() {
        "freq" => arg
            .help("GPU clocks to search: a list, a range (300MHz..700MHz), one value or keep. Left out: all"),
        "emc" => arg.help("Memory clocks to search, written like --freq"),
        "cpu" => arg.help("CPU clocks to search, written like --freq"),
        "require" => {
            arg.help("Limits that the choice must meet, as in 'p99<33ms,power<10W'. May be repeated")
        }
        "resume" => arg.help("Finish a tune that was cut off: add this to the same command line"),
        "seed" => arg.help("Seed of the search. Left out: a random one, which is logged"),
        "timeout" => {
            arg.help("End a run once it has taken this long. Left out: far longer than its clocks explain")
        }
        "strict" => arg.hide(true),
        _ => arg,
    }
}

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(mut_arg("detach", |detach| detach.hide(true)))]
pub struct CheckArgs {
    /// Length of the soak
    #[arg(long, value_name = "TIME", default_value = "2m")]
    pub duration: Seconds,
    /// Load the CPU as well in the soak
    #[arg(long)]
    pub with_cpu: bool,
    #[command(flatten)]
    pub labels: LabelArgs,
    #[command(flatten)]
    pub route: RouteArgs,
}

#[derive(Debug, Default, clap::Args)]
#[group(skip)]
#[command(next_help_heading = "Service")]
pub struct RouteArgs {
    /// Queue the run with the service, print its id and return at once
    #[arg(long)]
    pub detach: bool,
    /// Give up after this long in the service's queue; 0 runs only on a free board. Left out: no limit
    #[arg(long, value_name = "TIME", value_parser = time_or_zero)]
    pub wait: Option<Seconds>,
    /// Do the work in this process, even where the service answers
    #[arg(long, conflicts_with_all = ["detach", "wait"])]
    pub no_service: bool,
    /// Marks the nightly timer's runs, which may be pruned
    #[arg(long, hide = true, value_parser = ["timer"])]
    pub trigger: Option<String>,
    #[command(flatten)]
    pub instruments: Instruments,
}

fn time_or_zero(text: &str) -> Result<Seconds, String> {
    if ["0", "0s"].contains(&text.trim()) { "1us" } else { text }.parse()
}
