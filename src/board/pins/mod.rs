//! Pins the clocks, and puts them back whatever happens.

mod change;
mod guardian;
mod hold;
pub(super) mod journal;
mod ledger;
mod lock;
pub mod restore;
mod survey;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

pub use guardian::stand_guard;
pub use hold::Hold;
pub use lock::holder;

/// Whether the condition came true in time. It is tried at least once.
fn wait_for(patience: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() >= patience {
            return false;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    true
}
