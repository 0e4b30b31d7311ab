//! `exec`: the user's own program under a pin, in two halves that may be two users' processes.
//!
//! The supervisor holds the board, samples and logs, here or in the service. The launcher starts the
//! command, always as the user who asked. [`Instruction`]s go one way and [`ProgramReport`]s the other.

mod beside;
mod events_pipe;
mod exchange;
mod figure;
mod kernels;
mod latencies;
pub mod launcher;
mod line_buffer;
mod listener;
mod load;
mod marks;
mod output;
mod point_variables;
mod progress;
mod runner;
mod series;
mod stdin;
mod stretches;
mod sudo;
mod traced_run;
mod tune;

pub use exchange::ProgramExchange;
pub(super) use load::ProgramLoad;
pub use runner::ProgramRunner;
pub(super) use tune::TuneLoad;
