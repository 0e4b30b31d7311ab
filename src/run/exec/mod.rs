//! `exec`: the user's own program under a pin, in two halves that may be two users' processes.
//!
//! The recorder holds the board, samples and logs, here or in the service. The runner starts the
//! command, always on the side of the person who asked. [`Cue`]s go one way and [`Report`]s the other.

mod keeper;
mod marks;
mod messages;
mod person;
mod tree;

use std::sync::mpsc::Receiver;
use std::time::Duration;

pub use messages::{Cue, Report};

use super::{Job, Observer, Site};

pub fn record(
    _job: Job,
    _site: &Site,
    _observer: &mut dyn Observer,
    _reports: Receiver<Report>,
    _limit: Option<Duration>,
) -> anyhow::Result<crate::error::Exit> {
    anyhow::bail!("not built yet")
}
