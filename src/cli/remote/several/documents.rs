//! Joins the documents of several hosts into one. No character of a host's name needs escaping in any of them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use serde_json::{Map, Value};

use super::outcome;
use crate::cli::export::junit::{self, Outcome, Suite};
use crate::cli::export::prometheus::{Gauges, Labels};
use crate::cli::{Format, print};
use crate::error::Exit;
use crate::protocol::ExitMessage;
use crate::record::flat;

pub struct Part<'a> {
    pub host: &'a str,
    /// Whole lines, which end early if the connection dropped.
    pub text: Cow<'a, str>,
    pub end: &'a ExitMessage,
}

/// One header, with `host` and then the columns that any host has.
pub fn print_csv(parts: &[Part]) -> io::Result<()> {
    let mut rows = Vec::new();
    for Part { host, text, .. } in parts {
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let header = reader.headers()?.clone();
        for record in reader.records().map_while(Result::ok) {
            let cells = header.iter().zip(&record);
            let cells =
                cells.map(|(path, cell)| (flat::unguarded(path).unwrap_or(path).into(), value_of(cell)));
            rows.push(Map::from_iter([("host".into(), Value::from(*host))].into_iter().chain(cells)));
        }
    }
    print::rows(Format::Csv, rows)
}

/// The value that is written as this cell again. Text that starts with a minus has a guard, and a number none.
fn value_of(cell: &str) -> Value {
    let negative = cell.starts_with('-').then(|| cell.parse().ok().map(Value::Number)).flatten();
    negative.unwrap_or_else(|| flat::unguarded(cell).unwrap_or(cell).into())
}

/// The boards escape `<` and `"` in all text, so the tags can be found without a parser.
pub fn print_junit(parts: &[Part]) -> io::Result<()> {
    let suites_in = |document: &str| {
        let inner = document.split_once("<testsuites")?.1.split_once('>')?.1.rsplit_once("</testsuites>")?.0;
        Some(inner.trim_end().to_owned())
    };
    let mut all = String::new();
    for Part { host, text, end } in parts {
        let mut suites = suites_in(text).unwrap_or_default();
        let shows_a_problem = suites.contains("<failure ") || suites.contains("<error ");
        if suites.is_empty() || (end.exit != Exit::OK && !shows_a_problem) {
            let problem = Suite::new("jetbench", Outcome::from(end.exit).max(Outcome::Error), outcome(end));
            suites.extend(suites_in(&junit::document(&[problem]).0));
        }
        let names = ["<testsuite name=\"", "<testcase classname=\""];
        all += &names.iter().fold(suites, |suites, name| suites.replace(name, &format!("{name}{host}: ")));
    }
    let [tests, failures, errors] =
        ["<testcase ", "<failure ", "<error "].map(|tag| all.matches(tag).count());
    junit::print_document(&format!(
        r#"<testsuites name="jetbench" tests="{tests}" failures="{failures}" errors="{errors}">{all}
</testsuites>"#
    ))
}

/// A metric's series have to stand together, under one line of help and one of type.
pub fn print_prometheus(parts: &[Part]) -> io::Result<()> {
    let (mut metrics, mut exits) = (BTreeMap::<&str, Vec<String>>::new(), Gauges::default());
    for Part { host, text, end } in parts {
        for line in text.lines() {
            if let Some(comment) = line.strip_prefix("# ") {
                let lines = metrics.entry(comment.split(' ').nth(1).unwrap_or_default()).or_default();
                if lines.len() < 2 {
                    lines.push(line.into());
                }
            } else if let Some((name, rest)) = line.split_once('{') {
                metrics.entry(name).or_default().push(format!("{name}{{host=\"{host}\",{rest}"));
            }
        }
        let gauge =
            ("host_exit_code", "The command's exit code on this --host: 3 if it could not be reached.");
        exits.set(gauge, &Labels::default().with("host", host), f64::from(end.exit.0));
    }
    metrics.values().flatten().try_for_each(|line| writeln!(io::stdout(), "{line}"))?;
    exits.print()
}
