//! Output for other programs: JUnit XML for CI, and Prometheus's text format for dashboards.

mod comparison_suite;
pub mod junit;
pub mod prometheus;
mod run_metrics;
mod run_suite;
mod runs;

use anyhow::Result;
use clap::ArgMatches;

use super::Format;
use crate::error::bad_input;
use crate::text::printable;
pub use comparison_suite::{comparison_suite, fleet_suite};
pub use run_metrics::{board_labels, run_metrics};
pub use run_suite::board_name;
pub use runs::ExportedRun;

const WITH_VERDICTS: [&str; 10] =
    ["run", "soak", "exec", "tune", "check", "watch", "show", "trend", "compare", "doctor"];
const WITH_RESULTS: [&str; 8] = ["run", "soak", "exec", "tune", "check", "watch", "show", "trend"];
/// With one of these, a command prints neither a verdict nor results.
const FLAGS_WITHOUT_EITHER: [&str; 3] = ["detach", "advice", "trace"];

impl Format {
    /// Whether the output is one document, which can only be written at the end.
    pub fn is_export(self) -> bool {
        matches!(self, Self::Junit | Self::Prometheus)
    }
}

/// Refuses a command that has nothing to put in the format.
pub fn check(format: Format, matches: &ArgMatches) -> Result<()> {
    let (what, verbs): (_, &[&str]) = match format {
        Format::Junit => ("--format junit is for verdicts", &WITH_VERDICTS),
        Format::Prometheus => ("--format prometheus is for results", &WITH_RESULTS),
        _ => return Ok(()),
    };
    let Some((verb, args)) = matches.subcommand().filter(|(verb, _)| verbs.contains(verb)) else {
        return Err(bad_input!("{what}; these commands take it: {}", verbs.join(", ")));
    };
    // Only `show`'s --trace is a switch. That of a run takes an interval, and leaves the results as they are.
    match FLAGS_WITHOUT_EITHER.iter().find(|flag| matches!(args.try_get_one(flag), Ok(Some(&true)))) {
        Some(flag) => Err(bad_input!("{what}, and `{verb} --{flag}` prints none")),
        None => Ok(()),
    }
}

/// Both formats can escape a line break and hold a tab. Other control characters, and the two that XML
/// forbids besides, are spelled out.
fn legible(text: &str) -> String {
    let spell = |c: char| match c {
        '\n' | '\t' => c.to_string(),
        '\u{fffe}' | '\u{ffff}' => c.escape_default().to_string(),
        _ => printable(c.encode_utf8(&mut [0; 4])),
    };
    text.chars().map(spell).collect()
}
