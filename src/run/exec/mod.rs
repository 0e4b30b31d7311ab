//! `exec`: the user's own program under a pin, in two halves that may be two users' processes.
//!
//! The recorder holds the board, samples and logs, here or in the service. The runner starts the
//! command, always on the side of the person who asked. [`Cue`]s go one way and [`Report`]s the other.

mod keeper;
mod link;
mod marks;
mod messages;
mod person;
mod progress;
mod recorder;
mod resume;
mod runner;
mod series;
mod stretches;
mod tree;

pub use keeper::keep;
pub use messages::{Cue, MAX_WARMUP, Report, Request, Work};
pub use recorder::record;
pub use runner::{Program, Runner};
