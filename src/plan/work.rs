//! The shape of the work, where it runs, and how it is sampled.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::input::{Count, Seconds, Size, stored_as_text, words};

/// The most samples that one record keeps.
pub const MAX_SAMPLES: u64 = 100_000;

pub type Repeat = Count<1, MAX_SAMPLES>;
pub type Extent = Count<1, { 1 << 40 }>;

#[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[command(next_help_heading = "Work")]
pub struct WorkPlan {
    /// Length of one sample of reg, shm and glb (0.5, 0.5s, 20ms) [default: 0.1s]
    #[arg(long, value_name = "TIME")]
    pub time: Option<Seconds>,
    /// Iterations for each thread of reg, shm and glb, in place of --time
    #[arg(long, value_name = "N")]
    pub iterations: Option<Extent>,
    /// Blocks in a launch. Left out: chosen on the device
    #[arg(long, value_name = "N")]
    pub grid: Option<Count<1, { i32::MAX as u64 }>>,
    /// Threads in a block. Left out: chosen on the device
    #[arg(long, value_name = "N")]
    pub block: Option<Count<1, 1024>>,
    /// Elements in an array, or bytes with a unit (64MiB); for memtest, bytes or a share (50%). Left out: the benchmark's own, shrunk to fit
    #[arg(long, value_name = "SIZE")]
    pub size: Option<Size>,
    /// Rows of norm's matrices
    #[arg(long, value_name = "N")]
    pub rows: Option<Extent>,
    /// Columns of norm's matrices
    #[arg(long, value_name = "N")]
    pub cols: Option<Extent>,
    /// Host threads: for square [default: 2], and for everything on the CPU [default: one a core]
    #[arg(long, value_name = "N")]
    pub threads: Option<Count<1, 1024>>,
    /// Floating-point type. Left out: f64 for stream, f32 for norm and roofline
    #[arg(long, value_name = "f32|f64")]
    pub precision: Option<Precision>,
    /// Kind of memory; auto is managed on a Jetson and device on a discrete GPU
    #[arg(long, value_name = "auto|managed|pinned|device")]
    pub memory: Option<Memory>,
    /// Where to run; auto takes the CPU only on a machine with no NVIDIA GPU, and opencl runs only stream
    #[arg(long, value_name = "auto|cpu|gpu|N|opencl[:N]")]
    pub device: Option<DeviceChoice>,
    /// Take this many samples, in place of sampling until the spread is under 0.5%
    #[arg(long, value_name = "N")]
    pub repeat: Option<Repeat>,
    /// Clock that times stream: the GPU's, or the host's around each launch as peers do [default: device]
    #[arg(long, value_name = "device|host")]
    pub timing: Option<Timing>,
    /// How long past its expected end a launch counts as hung [default: 10s]
    #[arg(long, value_name = "TIME")]
    #[serde(alias = "hang-after")]
    pub hang_after: Option<Seconds>,
    /// Read hardware counters in passes of their own: the named ones, or the five standard ones
    #[arg(long, value_name = "NAME,...", num_args = 0..=1, value_delimiter = ',')]
    #[serde(deserialize_with = "super::names::optional")]
    pub counters: Option<Vec<String>>,
    /// Time the sections inside each kernel, in a launch of its own
    #[arg(long)]
    #[serde(alias = "warp-timers")]
    pub warp_timers: bool,
}

impl WorkPlan {
    pub fn backend(&self) -> Option<BackendName> {
        if let Some(DeviceChoice::Backend(backend, _)) = self.device { Some(backend) } else { None }
    }
}

words!(Precision, "f32 or f64", { F32 = "f32", F64 = "f64" });

words!(
    /// A kind of memory that a GPU can use.
    Memory, "auto, managed, pinned or device",
    { Auto = "auto", Managed = "managed", Pinned = "pinned", Device = "device" }
);

words!(Timing, "device or host", { Device = "device", Host = "host" });

words!(
    /// A programming model other than CUDA.
    BackendName, "opencl", { OpenCl = "opencl" }
);

impl BackendName {
    pub const ALL: [(Self, &str); 1] = [(Self::OpenCl, "opencl")];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeviceChoice {
    #[default]
    Auto,
    Cpu,
    /// The GPU with this CUDA ordinal.
    Gpu(u16),
    /// The device with this number among a back end's.
    Backend(BackendName, u16),
}

impl FromStr for DeviceChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu(0)),
            other => {
                let (name, number) = other.split_once(':').unwrap_or((other, "0"));
                let of_backend = name.parse().ok().zip(number.trim().parse().ok());
                (of_backend.map(|(backend, number)| Self::Backend(backend, number)))
                    .or(other.parse().ok().map(Self::Gpu))
                    .ok_or_else(|| "allowed: auto, cpu, gpu, a GPU's number, opencl or opencl:N".into())
            }
        }
    }
}

impl fmt::Display for DeviceChoice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Auto => formatter.write_str("auto"),
            Self::Cpu => formatter.write_str("cpu"),
            Self::Gpu(0) => formatter.write_str("gpu"),
            Self::Gpu(ordinal) => ordinal.fmt(formatter),
            Self::Backend(backend, 0) => backend.fmt(formatter),
            Self::Backend(backend, number) => write!(formatter, "{backend}:{number}"),
        }
    }
}

stored_as_text!(DeviceChoice, "auto, cpu, gpu, a GPU's number, opencl or opencl:N");
