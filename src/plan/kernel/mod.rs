//! `--kernel`: the file that describes a user's CUDA kernel, and the files that it names.

mod argument;
mod data;
mod element;
mod files;
mod formula;
mod spec;
#[cfg(test)]
mod tests;
mod variant;

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use argument::{Array, Contents, Role, Value};
pub use element::Element;
pub use files::KernelFiles;
pub use spec::{KernelSpec, RateOf};
pub use variant::{LaunchShape, Variant};

#[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[command(next_help_heading = "Your own kernel")]
pub struct KernelPlan {
    /// Measure the CUDA kernel that this TOML file describes, after any benchmarks that are named
    #[arg(long, value_name = "FILE")]
    pub kernel: Option<PathBuf>,
    /// Time a kernel whose file has no [check]. Its results are marked unchecked
    #[arg(long)]
    pub unchecked: bool,
}

/// Names the key of the file that a problem is in.
fn at<T>(key: &str, result: Result<T, String>) -> Result<T, String> {
    result.map_err(|problem| format!("{key}: {problem}"))
}
