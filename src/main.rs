//! jetbench: pins a Jetson's clocks, runs checked benchmarks, and logs each result with the clock
//! that the GPU really held.

// Without the board's side, some of what it shares with the rest goes unused.
#![cfg_attr(not(target_os = "linux"), allow(dead_code, unused_imports))]

mod analysis;
mod axes;
mod board;
mod cli;
mod error;
mod input;
mod plan;
mod process;
mod protocol;
mod record;
mod stats;
#[cfg(test)]
mod testing;
mod text;

// The board's side needs Linux. Nothing above may import from it, and nothing else is gated.
#[cfg(target_os = "linux")]
mod agent;
#[cfg(target_os = "linux")]
mod backend;
#[cfg(target_os = "linux")]
mod bench;
#[cfg(target_os = "linux")]
mod gpu;
#[cfg(target_os = "linux")]
mod run;
#[cfg(target_os = "linux")]
mod search;
#[cfg(target_os = "linux")]
mod sensors;
#[cfg(target_os = "linux")]
mod service;

use std::io::Write;
use std::process::ExitCode;

use error::Exit;

#[cfg(target_os = "linux")]
const ON_BOARD: cli::OnBoard = agent::execute;
#[cfg(not(target_os = "linux"))]
const ON_BOARD: cli::OnBoard =
    |_, _| Err(error::bad_input!("this command needs a board: add --host USER@BOARD"));

fn main() -> ExitCode {
    let exit = cli::execute(ON_BOARD).unwrap_or_else(|error| {
        let exit = Exit::of(&error);
        if exit != Exit::CLOSED_OUTPUT {
            let message = text::printable_lines(&format!("{error:#}"));
            // With stderr gone too there is no one left to tell.
            let _ = writeln!(std::io::stderr(), "error: {message}");
        }
        exit
    });
    ExitCode::from(exit.0)
}
