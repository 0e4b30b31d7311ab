//! Turns records into answers. It reads records only, and knows no board or device.

pub mod compare;
pub mod figures;
pub mod folder;
pub mod health;
pub mod order;
pub mod report;
mod require;
pub mod runs;
mod state;
pub mod sweep;
pub mod trace;
pub mod trend;
mod tune_text;

pub use state::{RunState, Span, TuneMeasurement, TuneState};
