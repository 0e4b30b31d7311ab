//! What a result says of a user's own kernel.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct UserKernel {
    pub entry: String,
    /// Of its sources and their headers.
    pub source_sha256: String,
    /// Of its TOML file and its data files.
    pub setup_sha256: String,
    pub check: KernelCheck,
    /// Null where it was given as PTX.
    pub compiler: Option<String>,
}

/// What its output was held to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KernelCheck {
    File,
    Reference,
    /// That shows that it repeats, not that it is right.
    FirstLaunch,
    Unchecked,
    #[default]
    #[serde(other)]
    Unknown,
}

impl UserKernel {
    /// What a reader must know beside a pass.
    pub fn caveat(&self) -> Option<&'static str> {
        match self.check {
            KernelCheck::File | KernelCheck::Reference => None,
            KernelCheck::FirstLaunch => Some("the kernel's output is only shown to repeat, not to be right"),
            KernelCheck::Unchecked | KernelCheck::Unknown => Some("the kernel's output is unchecked"),
        }
    }

    /// By name, for the conditions of a run.
    pub fn facts(&self) -> [(&'static str, Option<String>); 4] {
        let short = |hash: &str| Some(format!("sha256 {hash:.12}"));
        [
            ("your kernel's source", short(&self.source_sha256)),
            ("your kernel's file and data", short(&self.setup_sha256)),
            ("your kernel's check", Some(super::spaced_words(self.check))),
            ("your kernel's compiler", self.compiler.clone()),
        ]
    }
}
