//! The log's schema, and the files that hold it.

pub mod backlog;
mod csv_header;
mod end;
mod event;
pub mod flat;
mod id;
mod kernel;
mod latencies;
mod limit_check;
mod line;
pub mod log;
mod metrics;
mod note;
mod parse;
mod point;
pub mod read;
mod readings;
mod result;
mod sample;
mod soak;
mod source;
mod stamp;
mod start;
pub mod store;
#[cfg(test)]
mod tests;
mod tune;
mod upgrade;

pub use end::*;
pub use event::*;
pub use id::RunId;
pub use kernel::*;
pub use latencies::*;
pub use limit_check::*;
pub use line::*;
pub use metrics::*;
pub use note::Note;
pub use point::{ChosenPoint, KEEP, Point, Setting, VARIANT};
pub use readings::*;
pub use result::*;
pub use sample::*;
pub use soak::*;
pub use stamp::*;
pub use start::*;
pub use tune::*;

/// The word that stands for a status, verdict or reason in the log.
pub fn word(value: impl serde::Serialize) -> String {
    match serde_json::to_value(value) {
        Ok(serde_json::Value::String(word)) => word,
        _ => String::new(),
    }
}

/// The same for people: `over current`.
pub fn spaced_words(value: impl serde::Serialize) -> String {
    word(value).replace('_', " ")
}
