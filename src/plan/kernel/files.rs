//! A kernel's files, read once by the user who names them. From there on only their contents travel.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use sha2::{Digest, Sha256};

use super::formula::{has_word, is_in_word};
use super::{KernelSpec, RateOf};
use crate::error::bad_input;
use crate::input::{Size, parse_toml, read_text};
use crate::plan::Plan;
use crate::record::{KernelCheck, UserKernel};

const MAX_SOURCE_FILES: usize = 64;
const MAX_SOURCE_BYTES: usize = 2 << 20;
/// With the sources, and as Base64, it fits one message between processes.
const MAX_DATA_BYTES: usize = 32 << 20;
const MAX_NAME_LENGTH: usize = 48;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KernelFiles {
    /// As the user named it. It is for messages, and is never opened again.
    path: PathBuf,
    toml: String,
    /// The sources and their headers, by the names that the file and the `#include`s use.
    pub sources: BTreeMap<String, String>,
    data: BTreeMap<String, Bytes>,
}

impl KernelFiles {
    pub fn read(path: &Path) -> Result<Self> {
        let folder = Path::new(".").join(path.parent().unwrap_or(path));
        if Self::is_ptx(&path.to_string_lossy()) || path.extension().is_some_and(|ending| ending == "cu") {
            return Err(bad_input!("--kernel {}: name the TOML file that describes it", path.display()));
        }
        let mut files = Self { path: path.into(), toml: read_text(path)?, ..Self::default() };
        let spec = files.parse()?;
        for name in [spec.source.as_str()].into_iter().chain(spec.reference().map(|(source, _)| source)) {
            files
                .add_source(name, &folder.join(name), &mut BTreeMap::new())
                .with_context(|| format!("{files:?}: source"))?;
        }
        for name in spec.data_files() {
            files.add_data(name, &folder.join(name)).map_err(|problem| files.mistake(problem))?;
        }
        Ok(files)
    }

    /// Adds the headers that it includes in quotes too, where they are found from its own folder.
    fn add_source(&mut self, name: &str, path: &Path, names: &mut BTreeMap<PathBuf, String>) -> Result<()> {
        // To the compiler each name is another file, so `#pragma once` holds only if a second name leads to the first.
        let text = match names.entry(path.canonicalize().unwrap_or(path.into())).or_insert(name.into()) {
            first if first == name => read_text(path)?,
            first => format!("#include \"{first}\"\n"),
        };
        match self.sources.insert(name.into(), text.clone()) {
            Some(earlier) if earlier == text => return Ok(()),
            Some(_) => return Err(bad_input!("two different files are both included as \"{name}\"")),
            None => {}
        }
        if self.sources.len() > MAX_SOURCE_FILES
            || self.sources.values().map(String::len).sum::<usize>() > MAX_SOURCE_BYTES
        {
            return Err(bad_input!("the limit is {MAX_SOURCE_FILES} sources and headers, and 2 MiB of them"));
        }
        let included = |line| {
            let rest = str::trim_start(line).strip_prefix('#')?.trim_start().strip_prefix("include")?;
            Some(rest.trim_start().strip_prefix('"')?.split_once('"')?.0)
        };
        let headers = text.lines().filter_map(included).map(|header| (header, path.with_file_name(header)));
        headers
            .filter(|(_, path)| path.is_file())
            .try_for_each(|(header, path)| self.add_source(header, &path, names))
    }

    fn add_data(&mut self, name: &str, path: &Path) -> Result<(), String> {
        self.data.remove(name);
        let room = MAX_DATA_BYTES - self.data.values().map(|file| file.0.len()).sum::<usize>();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(room as u64 + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        if bytes.len() > room {
            return Err(format!(
                "{name} takes the data files past their limit of 32 MiB; `fill` has no limit"
            ));
        }
        self.data.insert(name.into(), Bytes(bytes));
        Ok(())
    }

    fn parse(&self) -> Result<KernelSpec> {
        parse_toml(&self.toml).with_context(|| format!("{self:?}"))
    }

    /// The description, unless it is wrong for this plan on any GPU.
    pub fn spec(&self, plan: &Plan) -> Result<KernelSpec> {
        let spec = self.parse()?;
        spec.validate_check().map_err(|problem| self.mistake(problem))?;
        let name = self.name(&spec);
        let is_share = |size: Option<Size>| matches!(size, Some(Size::Percent(_)));
        let problems = [
            (
                !(1..=MAX_NAME_LENGTH).contains(&name.len())
                    || !name.chars().all(|c| is_in_word(c) || c == '-'),
                "name: it has 1 to 48 letters, digits, '_' and '-'",
            ),
            (
                spec.check.is_none() && !plan.kernel.unchecked,
                "it has no [check], so nothing says what is right: add one, or time it anyway with --unchecked",
            ),
            (is_share(spec.size) || is_share(plan.work.size), "size: it is elements or bytes, not a share"),
            (
                spec.size.is_none() && plan.work.size.is_some() && plan.benchmarks.is_empty(),
                "it has no `size` for --size to set",
            ),
            (
                plan.benchmarks.is_empty() && (plan.work.precision.is_some() || plan.work.timing.is_some()),
                "--precision and --timing are for our benchmarks, and don't change it",
            ),
            (spec.rate == Some(RateOf::Bytes) && spec.bytes.is_none(), "rate: `bytes` is not declared"),
            (
                spec.rate == Some(RateOf::Operations) && spec.operations.is_none(),
                "rate: `operations` is not declared",
            ),
            (
                Self::is_ptx(&spec.source) && !spec.options.is_empty(),
                "options: they are for CUDA source, not PTX",
            ),
        ];
        if let Some((_, problem)) = problems.into_iter().find(|(applies, _)| *applies) {
            return Err(self.mistake(problem));
        }
        // Only the worker knows the number of SMs.
        if !spec.formulas().any(|formula| formula.uses("sms")) {
            spec.variants(self, &plan.work, 1)?;
        }
        Ok(spec)
    }

    /// In lower case, like every benchmark's.
    pub fn name(&self, spec: &KernelSpec) -> String {
        let stem = self.path.file_stem().unwrap_or_default().to_string_lossy();
        let plain = stem.chars().map(|c| if is_in_word(c) { c } else { '-' }).take(MAX_NAME_LENGTH);
        spec.name.clone().unwrap_or_else(|| plain.collect()).to_lowercase()
    }

    pub fn bytes(&self) -> usize {
        let (sources, data) =
            (self.sources.values().map(String::len), self.data.values().map(|file| file.0.len()));
        sources.chain(data).sum::<usize>() + self.toml.len()
    }

    pub fn is_ptx(source: &str) -> bool {
        source.to_lowercase().ends_with(".ptx")
    }

    pub(super) fn source_uses(&self, name: &str) -> bool {
        let mut cuda = self.sources.iter().filter(|(file, _)| !Self::is_ptx(file));
        cuda.any(|(_, text)| has_word(text, name))
    }

    pub(super) fn data(&self, name: &str) -> &[u8] {
        self.data.get(name).map_or(&[], |file| &file.0)
    }

    /// Bad input, which names the file.
    pub fn mistake(&self, problem: impl Display) -> anyhow::Error {
        bad_input!("{self:?}: {problem}")
    }

    /// What a record says of the kernel. One source alone has the hash that `sha256sum` gives.
    pub fn identity(&self) -> UserKernel {
        fn hash<'a>(parts: impl Iterator<Item = &'a [u8]>) -> String {
            format!("{:x}", parts.fold(Sha256::new(), Digest::chain_update).finalize())
        }
        let (spec, data) = (self.parse().ok(), self.data.values().map(|file| file.0.as_slice()));
        UserKernel {
            source_sha256: hash(self.sources.values().map(String::as_bytes)),
            setup_sha256: hash([self.toml.as_bytes()].into_iter().chain(data)),
            check: spec.as_ref().map_or(KernelCheck::Unknown, KernelSpec::check_kind),
            entry: spec.map(|spec| spec.entry).unwrap_or_default(),
            compiler: None,
        }
    }
}

/// Its contents are too long to show.
impl fmt::Debug for KernelFiles {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "kernel {}", self.path.display())
    }
}

/// Base64 in a message.
#[derive(Clone)]
struct Bytes(Vec<u8>);

impl Serialize for Bytes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&self.0))
    }
}

impl<'de> Deserialize<'de> for Bytes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BASE64_STANDARD.decode(String::deserialize(deserializer)?).map(Self).map_err(serde::de::Error::custom)
    }
}
