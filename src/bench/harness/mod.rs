//! What all benchmarks share: cases, sizing, sampling and checking.

mod benchmark;
mod case;
mod checksum;
mod every_launch;
mod looped;
mod memory;
mod outcome;
mod prepared;
mod real;
mod reduction;
mod sampler;
mod setup;
mod timeline;
mod trials;
mod warp_timers;
mod working_set;
mod workload;
mod wrong;

pub use benchmark::{Benchmark, Unit};
pub use case::{Case, Device, WatchedBackend};
pub use checksum::Checksum;
pub use looped::{Loop, Looped, Occupancy};
pub use outcome::{Limit, MeasuredClock, Outcome, Skip, TensorType};
pub use prepared::Prepared;
pub(super) use real::in_precision;
pub use real::{NumberType, Real, fill, filled, scramble, sum_in_lanes};
pub use reduction::{GridScratch, ReductionScratch};
pub use sampler::{LARGEST_BATCH, Mark};
pub use setup::{Conditions, Setup};
pub use timeline::Timeline;
pub use warp_timers::{WarpTimers, WarpTotals, time_warps};
pub use working_set::{GRAIN_BYTES, working_set_cases};
pub use workload::{NewWorkload, Sample, Workload, timed, timed_in};
pub use wrong::{WrongBits, WrongValues, bits_of, unless_equal};
