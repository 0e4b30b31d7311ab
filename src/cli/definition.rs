//! Every command, with its help.

use std::path::PathBuf;

use clap::CommandFactory;

use super::args::{
    CheckArgs, ClocksArgs, CompatProgram, DoctorArgs, ExecArgs, ListArgs, MonitorArgs, RunArgs, SoakArgs,
    TuneArgs,
};
use super::global::Global;
use super::{compare, report, runs, schema, show, trend};
use crate::record::RunId;

const EXIT_CODES: &str = "\
Exit codes:
  0      done, and every checked answer right
  1      a verdict against the board: wrong answer, regression, failed soak
  2      bad usage or bad input; nothing was touched
  3      could not be done: no driver, permission or memory, GPU fault, busy, unreachable
  4      compare or trend can't tell
  128+N  ended by signal N";

/// Pins a Jetson's clocks, runs checked benchmarks, and logs each result with the clock that the GPU really held
#[derive(Debug, clap::Parser)]
#[command(name = "jetbench", version, after_help = EXIT_CODES, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    #[command(flatten)]
    Board(Box<BoardCommand>),
    #[command(flatten)]
    Portable(PortableCommand),
}

impl Command {
    pub fn prints_a_trace(&self) -> bool {
        match self {
            Self::Board(command) => matches!(**command, BoardCommand::Monitor(_)),
            Self::Portable(command) => matches!(command, PortableCommand::Show(args) if args.trace),
        }
    }
}

/// The commands that need a board. `crate::agent` carries them out.
#[derive(Debug, clap::Subcommand)]
pub enum BoardCommand {
    /// Run the suite, or the named benchmarks
    Run(RunArgs),
    /// Run your own program at pinned clocks, and log its time, power and heat
    Exec(ExecArgs),
    /// Find the clocks at which your own program meets its limits with the least energy
    Tune(TuneArgs),
    /// Keep a checked load going for minutes or days, and give a verdict
    Soak(SoakArgs),
    /// Tell whether this board is healthy: doctor, the suite and a short soak
    Check(CheckArgs),
    /// Show the clocks, or pin and restore them by hand
    Clocks(ClocksArgs),
    /// Print clocks, loads, power and heat as they change; pins nothing and needs no root
    Monitor(MonitorArgs),
    /// Find what works on this board, and how to fix the rest
    Doctor(DoctorArgs),
    /// List the benchmarks and devices
    List(ListArgs),
    /// Be the service: queue runs behind a Unix socket
    Serve,
    /// Show the service's queue
    Status,
    /// Follow a run of the service
    Watch {
        /// An id, the start of one, or latest. Left out: your first run in the queue, else the running
        /// one, else the latest. Ctrl-C stops watching and leaves the run going
        run: Option<RunId>,
    },
    /// Stop a run of the service
    Cancel {
        /// An id, the start of one, or latest. Left out: your first run in the queue, else the running one
        run: Option<RunId>,
    },
    /// Take the command lines of the microkernel, stream and norm programs
    #[command(subcommand)]
    Compat(CompatProgram),
    /// Be a forced command in authorized_keys, for a key that may only trigger and read runs
    #[command(
        after_help = "In ~/.ssh/authorized_keys:\n  restrict,command=\"jetbench ssh-gate\" ssh-ed25519 AAAA..."
    )]
    SshGate,
    #[command(hide = true)]
    Supervise,
    #[command(hide = true)]
    Guardian,
    #[command(hide = true)]
    Worker,
    #[command(hide = true)]
    Launcher,
    #[command(hide = true)]
    Relay,
}

/// The commands that work on any machine.
#[derive(Debug, clap::Subcommand)]
pub enum PortableCommand {
    /// List the logged runs
    Runs(runs::Args),
    /// Print the results of runs
    Show(show::Args),
    /// Tell whether a run is slower than an earlier one
    Compare(compare::Args),
    /// Follow each board's cases over time, and find the run that was first worse
    Trend(trend::Args),
    /// Write runs up as one HTML page
    Report(report::Args),
    /// Print the JSON Schema of records or plans
    Schema(schema::Args),
    #[command(hide = true)]
    Manual {
        /// Where to write, such as /usr/local/share
        #[arg(required_unless_present = "markdown")]
        dir: Option<PathBuf>,
        /// Print the manual's page of commands and flags instead
        #[arg(long, conflicts_with = "dir")]
        markdown: bool,
    },
}

/// The whole command line, as the parser, the man pages and the completions see it.
pub fn definition() -> clap::Command {
    // `--time -1s` should be told what a time is, not that there is no flag `-1`.
    let value_may_be_negative = |arg: clap::Arg| {
        let needs_value = arg.get_action().takes_values() && arg.get_num_args().is_none();
        if needs_value && arg.get_long().is_some() { arg.allow_hyphen_values(true) } else { arg }
    };
    Cli::command().mut_subcommands(|command| command.mut_args(value_may_be_negative))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definition_is_consistent() {
        super::definition().debug_assert();
    }
}
