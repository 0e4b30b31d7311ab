//! The keys of a kernel's file.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Element;
use super::argument::Argument;
use super::formula::Formula;
use crate::input::{Size, words};
use crate::record::KernelCheck;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KernelSpec {
    pub name: Option<String>,
    pub source: String,
    pub entry: String,
    #[serde(default)]
    pub options: Vec<String>,
    pub size: Option<Size>,
    #[serde(default, alias = "defines")]
    pub(super) define: BTreeMap<String, OneOrMore>,
    /// Like `define`, but for formulas alone.
    #[serde(default)]
    pub(super) values: BTreeMap<String, OneOrMore>,
    pub(super) block: OneOrMore,
    pub(super) grid: Option<Formula>,
    pub(super) threads: Option<Formula>,
    pub(super) shared_bytes: Option<Formula>,
    pub(super) bytes: Option<Formula>,
    pub(super) operations: Option<Formula>,
    /// The type that the operations are on.
    pub precision: Option<Element>,
    pub rate: Option<RateOf>,
    #[serde(default, rename = "argument", alias = "arguments")]
    pub(super) arguments: Vec<Argument>,
    pub check: Option<Check>,
}

/// A list makes an axis.
#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "expected a number, a string or a list of them")]
pub(super) enum OneOrMore {
    More(Vec<Formula>),
    One(Formula),
}

impl OneOrMore {
    pub fn values(&self) -> &[Formula] {
        match self {
            Self::More(values) => values,
            Self::One(value) => std::slice::from_ref(value),
        }
    }
}

words!(RateOf, "bytes or operations", { Bytes = "bytes", Operations = "operations" });
words!(Against, "file, reference or first-launch", {
    File = "file", Reference = "reference", FirstLaunch = "first-launch"
});

/// The keys from `source` on are the reference kernel's. Left out, they are as for the kernel itself.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub(super) against: Against,
    #[serde(default)]
    pub relative: f64,
    #[serde(default)]
    pub absolute: f64,
    pub(super) source: Option<String>,
    pub(super) entry: Option<String>,
    pub(super) block: Option<Formula>,
    pub(super) grid: Option<Formula>,
    pub(super) threads: Option<Formula>,
    pub(super) shared_bytes: Option<Formula>,
}

impl KernelSpec {
    pub fn check_kind(&self) -> KernelCheck {
        match self.check.as_ref().map(|check| check.against) {
            Some(Against::File) => KernelCheck::File,
            Some(Against::Reference) => KernelCheck::Reference,
            Some(Against::FirstLaunch) => KernelCheck::FirstLaunch,
            None => KernelCheck::Unchecked,
        }
    }

    /// The source file and the entry of the reference kernel.
    pub fn reference(&self) -> Option<(&str, &str)> {
        let check = self.check.as_ref().filter(|check| check.against == Against::Reference)?;
        Some((check.source.as_ref().unwrap_or(&self.source), check.entry.as_ref().unwrap_or(&self.entry)))
    }

    pub(super) fn data_files(&self) -> impl Iterator<Item = &String> {
        self.arguments.iter().flat_map(|argument| [&argument.file, &argument.expect]).flatten()
    }

    pub(super) fn formulas(&self) -> impl Iterator<Item = &Formula> {
        let own = [&self.grid, &self.threads, &self.shared_bytes, &self.bytes, &self.operations];
        let of_check = self.check.iter().flat_map(|it| [&it.block, &it.grid, &it.threads, &it.shared_bytes]);
        let of_arguments = self.arguments.iter().flat_map(|it| [&it.count, &it.value, &it.fill]);
        own.into_iter().chain(of_check).chain(of_arguments).flatten().chain(self.block.values())
    }

    /// Refuses a check that could not fail, or whose keys would be ignored.
    pub(super) fn validate_check(&self) -> Result<(), String> {
        let expects_files = self.check_kind() == KernelCheck::File;
        for argument in &self.arguments {
            if argument.expect.is_some() != (expects_files && argument.is_checked()) {
                return Err(format!(
                    "argument '{}': with against = \"file\" each out and inout buffer has `expect`, and else none has",
                    argument.name
                ));
            }
        }
        let Some(check) = &self.check else { return Ok(()) };
        let formulas = [&check.block, &check.grid, &check.threads, &check.shared_bytes];
        let has_reference_keys =
            check.source.is_some() || check.entry.is_some() || formulas.iter().any(|it| it.is_some());
        Err(match self.reference() {
            _ if !self.arguments.iter().any(Argument::is_checked) => "no buffer has role = \"out\" or \"inout\"",
            _ if !(0.0..1.0).contains(&check.relative) => "`relative` is from 0 to under 1",
            _ if !(0.0..f64::INFINITY).contains(&check.absolute) => "`absolute` is a number from 0 up",
            None if has_reference_keys => "only against = \"reference\" takes a source, an entry or a launch shape",
            Some(reference) if reference == (&self.source, &self.entry) => {
                "the reference is the kernel itself: give another `entry` or `source`, or use \"first-launch\""
            }
            _ => return Ok(()),
        })
        .map_err(|problem| format!("check: {problem}"))
    }
}
