//! What all benchmarks share: cases, sizing, sampling and checking.

mod case;
mod faults;
mod outcome;
mod prepared;
mod real;
mod reduction;
mod rig;
mod sampler;
mod sections;
mod setup;
mod timeline;
mod working_set;
mod workload;

pub use case::{Case, Device};
pub use faults::Faults;
pub use outcome::{Limit, MeasuredClock, Number, Outcome};
pub use prepared::Prepared;
pub(super) use real::in_precision;
pub use real::{Real, fill, scramble, sum_in_lanes};
pub use reduction::{GridScratch, Scratch};
pub use rig::Rig;
pub use sampler::{LARGEST_BATCH, Mark};
pub use sections::{Sections, WarpTotals};
pub use setup::{Conditions, Setup, Unfit};
pub use timeline::Timeline;
pub use working_set::{GRAIN_BYTES, working_set_cases};
pub use workload::{Baseline, Made, Sample, Workload, timed, timed_in};
