//! The GPU, through cust. Every driver call is made here, and only a launch is unsafe to use.

mod buffer;
mod clock_log;
mod context;
pub mod counters;
mod driver;
mod entries;
mod error;
mod facts;
mod kernel;
mod nvrtc;
pub mod nvtx;
mod ptx;
mod stream;
mod timed;
mod toolkit;
mod upload;
mod user_function;

pub use buffer::{Address, Buffer, Placement, Words};
pub use clock_log::ClockReadings;
pub use context::{Gpu, NoGpu, devices};
pub use entries::{Entry, Parameter, entries};
pub use error::DriverError;
pub use facts::Facts;
pub use kernel::{Kernel, Shape, WARP};
pub use nvrtc::{Compiled, NoNvrtc, Nvrtc};
pub(crate) use ptx::ptx;
pub use ptx::{Ptx, PtxError};
pub use stream::{GpuEvent, Stream};
pub use timed::{LONGEST_LAUNCH_S, LaunchTime, SmSpan, TimedGpu};
pub use upload::UploadBuffer;
pub use user_function::UserFunction;
