//! Reads the built-in and the user's board files, and picks the one that fits a board.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use toml::Table;

use super::Family;
use crate::board::sysfs::Dir;
use crate::error::bad_input;
use crate::plan::read_text;

pub const USER_FOLDER: &str = "/etc/jetbench/boards";

macro_rules! built_in {
    ($($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../../board/", $name, ".toml")))),+]
    };
}

pub(super) const BUILT_IN: &[(&str, &str)] =
    built_in!("nano", "tx2", "xavier-nx", "agx-xavier", "orin-nano", "orin-nano-4gb", "agx-orin", "thor");

/// The family of a board with these `compatible` strings. The user's files go before ours.
pub fn find(root: &Dir, compatible: &[String]) -> Result<Option<Family>> {
    if compatible.is_empty() {
        return Ok(None);
    }
    let files = root.join(USER_FOLDER).entries("");
    let users = files.iter().filter(|file| file.name().ends_with(".toml") && !file.name().starts_with('.'));
    let users = users.map(|file| {
        parse(&read_text(file.path())?).with_context(|| format!("board file {}", file.path().display()))
    });
    match best_fit(users.collect::<Result<_>>()?, compatible) {
        Some(family) => Ok(Some(family)),
        None => {
            Ok(best_fit(BUILT_IN.iter().map(|(_, text)| parse(text)).collect::<Result<_>>()?, compatible))
        }
    }
}

/// The device tree lists the most specific string first; within one, the longest match decides.
fn best_fit(families: Vec<Family>, compatible: &[String]) -> Option<Family> {
    let fit = |family: &Family| {
        let matches = family.compatible.iter().filter_map(|part| {
            let place = compatible.iter().position(|entry| entry.contains(&part.to_lowercase()))?;
            Some((place, Reverse(part.len())))
        });
        matches.min()
    };
    let fitting = families.into_iter().filter_map(|family| Some((fit(&family)?, family)));
    fitting.min_by_key(|(fit, _)| *fit).map(|(_, family)| family)
}

pub(super) fn parse(text: &str) -> Result<Family> {
    let family: Family = toml::from_str(text).map_err(|error| {
        let before = text.bytes().take(error.span().map_or(0, |span| span.start));
        let line = before.filter(|&byte| byte == b'\n').count();
        let content: String = text.lines().nth(line).unwrap_or_default().chars().take(200).collect();
        bad_input!("line {}: {}, in `{}`", line + 1, error.message(), content.trim())
    })?;
    if family.power.rails.iter().filter(|rail| rail.total).count() > 1 {
        return Err(bad_input!("power.rails: only one rail can be the total"));
    }
    Ok(sections(text)?.try_into()?)
}

/// A file's sections, put over those of the file that it is based on.
fn sections(text: &str) -> Result<Table> {
    let own: Table = text.parse()?;
    let Some(name) = own.get("based_on").and_then(|name| name.as_str()) else { return Ok(own) };
    let base = BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name.trim()));
    let (_, base) = base.ok_or_else(|| {
        let line = text.lines().position(|line| line.contains("based_on")).unwrap_or_default() + 1;
        let known: Vec<_> = BUILT_IN.iter().map(|(known, _)| *known).collect();
        bad_input!("line {line}: based_on: there is no built-in '{name}'; allowed: {}", known.join(", "))
    })?;
    let mut merged = sections(base)?;
    merged.extend(own);
    Ok(merged)
}
