//! The command line: its definition, its output, `--host`, and the commands that need no board.

pub mod args;
pub mod command_line;
mod compare;
mod definition;
pub mod export;
mod global;
mod manual;
pub mod print;
pub mod remote;
pub mod repeated_flags;
mod report;
mod runs;
mod schema;
mod show;
mod trend;

use anyhow::Result;
use clap::FromArgMatches;

use crate::error::{Exit, bad_input};
pub use definition::BoardCommand;
use definition::{Cli, Command, PortableCommand, definition};
pub use global::{Format, Global};

/// Carries out a command that needs the board that this process runs on.
pub type OnBoard = fn(&Global, BoardCommand) -> Result<Exit>;

pub fn execute(on_board: OnBoard) -> Result<Exit> {
    let words = command_line::with_two_dashes(std::env::args_os());
    let matches = definition().get_matches_from(words);
    let cli = Cli::from_arg_matches(&matches)?;
    export::check(cli.global.format, &matches)?;
    export::junit::or_error(cli.global.format, carry_out(cli, on_board))
}

fn carry_out(cli: Cli, on_board: OnBoard) -> Result<Exit> {
    repeated_flags::check(std::env::args_os().skip(1));
    if cli.global.format == Format::Perfetto && !cli.command.prints_a_trace() {
        return Err(bad_input!("--format perfetto is for traces: `show --trace` and `monitor` take it"));
    }
    match (&cli.global.host, cli.global.host_timeout) {
        (None, None) => work_here(cli, on_board),
        (None, Some(_)) => Err(bad_input!("--host-timeout needs --host")),
        (Some(_), _) => remote::execute(&cli.global, |words| {
            let matches = command_line::parser().try_get_matches_from(words.to_args())?;
            work_here(Cli::from_arg_matches(&matches)?, on_board)
        }),
    }
}

fn work_here(cli: Cli, on_board: OnBoard) -> Result<Exit> {
    match cli.command {
        Command::Board(command) => on_board(&cli.global, *command),
        Command::Portable(command) => execute_portable(&cli.global, command),
    }
}

fn execute_portable(global: &Global, command: PortableCommand) -> Result<Exit> {
    match command {
        PortableCommand::Runs(args) => runs::execute(global, args),
        PortableCommand::Show(args) => show::execute(global, args),
        PortableCommand::Compare(args) => compare::execute(global, args),
        PortableCommand::Trend(args) => trend::execute(global, args),
        PortableCommand::Report(args) => report::execute(global, args),
        PortableCommand::Schema(args) => schema::execute(args),
        PortableCommand::Manual { dir, markdown } => manual::execute(dir, markdown),
    }
}
