//! Reads a plan file, and says on which line it goes wrong.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use toml::{Spanned, Table, Value};

use super::Plan;
use crate::error::bad_input;
use crate::input::{line_at, parse_toml, read_text};

impl Plan {
    /// Reads a plan file; `-` is stdin.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_file(path, &read_text(path)?)
    }

    /// A kernel that it names is found from the plan's own folder.
    pub fn from_file(path: &Path, text: &str) -> Result<Self> {
        let mut plan = Self::from_toml(text).with_context(|| format!("plan {}", path.display()))?;
        plan.kernel.kernel = plan.kernel.kernel.map(|kernel| path.with_file_name(kernel));
        Ok(plan)
    }

    pub fn from_toml(text: &str) -> Result<Self> {
        let entries: BTreeMap<Spanned<String>, Value> = parse_toml(text)?;
        let mut entries: Vec<_> = entries.into_iter().collect();
        entries.sort_by_key(|(key, _)| key.span().start);

        // serde's `flatten` loses line numbers, so the keys are added one at a time to find the bad one.
        let mut so_far = Table::new();
        let mut plan = Self::default();
        for (key, value) in entries {
            let (line, key) = (line_at(text, key.span().start), key.into_inner());
            so_far.insert(key.clone(), value);
            plan = so_far
                .clone()
                .try_into()
                .map_err(|error: toml::de::Error| bad_input!("line {line}: {key}: {}", error.message()))?;
            plan.refuse_unknown_keys().with_context(|| format!("line {line}"))?;
        }
        Ok(plan)
    }
}
