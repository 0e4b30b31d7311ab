//! `jetbench compare`: a run against an earlier one, or the boards of a fleet against each other.

use std::io;

use anyhow::Result;
use serde::Serialize;

use super::export::{comparison_suite, fleet_suite, junit};
use super::{Format, Global, print};
use crate::analysis::compare::fleet::{Fleet, Outlier};
use crate::analysis::compare::{Comparison, Pair, Side, Verdict};
use crate::analysis::figures;
use crate::error::{Exit, bad_input};
use crate::record::store::Store;
use crate::record::word;

#[derive(Debug, clap::Args)]
#[command(override_usage = "jetbench compare [OPTIONS] <OLD> [NEW]
       jetbench compare [OPTIONS] --baseline <RUN_OR_FOLDER>... -- <NEW>")]
#[command(after_help = "\
Exit codes:
  0  no regression
  1  a case is slower, or newly wrong, crashed, hung or skipped; or the run newly failed
  4  can't tell: cases are missing or throttled, a run is incomplete, or a large fall can't be ruled out")]
pub struct Args {
    /// The earlier run: an id or the start of one, latest, previous, a file, or a folder of many boards' logs
    #[arg(value_name = "OLD")]
    pub old: String,
    /// The later run. Left out: name the boards in the folder OLD that stand out from their kind
    #[arg(value_name = "NEW")]
    pub new: Option<String>,
    /// Several earlier runs, which show how far each case drifts. End them with --, and then name the later run
    #[arg(long, value_name = "RUN_OR_FOLDER", num_args = 1.., conflicts_with = "new")]
    pub baseline: Vec<String>,
    /// The smallest change of rate that counts
    #[arg(long, value_name = "PERCENT", default_value = "2%", value_parser = percentage)]
    pub threshold: f64,
}

pub fn percentage(text: &str) -> Result<f64, String> {
    let number = text.trim().strip_suffix('%');
    match number.unwrap_or(text).trim().parse::<f64>() {
        _ if text.contains(',') => Err("a comma is ambiguous: use a decimal point, as in 2.5%".into()),
        Ok(bare) if number.is_none() && bare > 0.0 && bare < 1.0 => {
            Err(format!("{bare} is ambiguous: write {bare}% or {}%", (bare * 1e6).round() / 1e4))
        }
        Ok(percent) if (0.0..100.0).contains(&percent) => Ok(percent / 100.0),
        _ => Err("allowed: a percentage from 0 to under 100, such as 2%".into()),
    }
}

pub fn execute(global: &Global, args: Args) -> Result<Exit> {
    let store = Store::new(global.state_dir.as_deref());
    let mut notes = Vec::new();
    let first_path = store.find(&args.old)?;
    let second_path = args.new.map(|new| store.find(&new)).transpose()?;
    let baseline_paths = args.baseline.iter().map(|run| store.find(run)).collect::<Result<Vec<_>>>()?;
    let first = Side::load(&first_path, &mut notes)?;
    let (old, new) = match baseline_paths.as_slice() {
        [] => (first, second_path.map(|path| Side::load(&path, &mut notes)).transpose()?),
        paths => (Side::load_every_run(paths, &mut notes)?, Some(first)),
    };
    let sides: Vec<&Side> = new.iter().flatten().chain(&old).collect();
    notes.extend(old.iter().chain(new.iter().flatten()).find_map(|side| side.run.caveat()).map(String::from));
    notes.iter().for_each(|note| print::note(note));
    match &new {
        Some(new) => {
            let comparisons = Comparison::by_board(&old, new, args.threshold);
            print_comparisons(global.format, &comparisons, &sides)?;
            Ok(comparisons.iter().fold(Exit::OK, |exit, comparison| exit.worse(comparison.exit_code)))
        }
        None if old.len() < 2 && !first_path.is_dir() => Err(bad_input!(
            "give two runs, as in `jetbench compare {} latest`, or a folder of many boards' logs",
            args.old
        )),
        None => {
            let fleet = Fleet::of(&old, args.threshold);
            print_fleet(global.format, &fleet, &sides)?;
            Ok(fleet.exit_code)
        }
    }
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    pair: &'a Pair,
    board: &'a str,
    old_run: &'a str,
    new_run: &'a str,
}

fn print_comparisons(format: Format, comparisons: &[Comparison], sides: &[&Side]) -> io::Result<()> {
    match format {
        Format::Junit => {
            junit::print(&Vec::from_iter(comparisons.iter().map(|one| comparison_suite(one, sides))))
        }
        Format::Csv => {
            comparisons
                .iter()
                .flat_map(|one| one.doubts.iter().chain([&one.summary]))
                .for_each(|note| print::note(note));
            let rows = comparisons.iter().flat_map(|one| {
                one.cases.iter().map(|pair| Row {
                    pair,
                    board: &one.board,
                    old_run: &one.old_run,
                    new_run: &one.new_run,
                })
            });
            print::rows(format, rows)
        }
        Format::Table | Format::Markdown => {
            let [only] = comparisons else { return print_boards(format, comparisons) };
            print_comparison(format, only, format == Format::Markdown)
        }
        _ => print::rows(format, comparisons),
    }
}

/// One board's verdict must not be read as that of all. A comment is read from its top, and a terminal from its bottom.
fn print_boards(format: Format, comparisons: &[Comparison]) -> io::Result<()> {
    let kinds = [(Exit::VERDICT, "regressed"), (Exit::UNSURE, "can't tell"), (Exit::OK, "no regression")];
    let parts = kinds.into_iter().filter_map(|(exit, words)| {
        let boards = comparisons.iter().filter(|one| one.exit_code == exit).map(|one| one.board.clone());
        Some(format!("{words}: {}", boards.reduce(|all, next| all + ", " + &next)?))
    });
    let overall = format!("All {} boards: {}.", comparisons.len(), parts.collect::<Vec<_>>().join("; "));
    if format == Format::Markdown {
        print::line(format, &overall)?;
    }
    for comparison in comparisons {
        print_comparison(format, comparison, false)?;
        print::line(format, "")?;
    }
    if format == Format::Markdown { Ok(()) } else { print::line(format, &overall) }
}

fn print_comparison(format: Format, comparison: &Comparison, concludes_first: bool) -> io::Result<()> {
    let Comparison { board, old_run, new_run, summary, .. } = comparison;
    let conclude =
        || comparison.doubts.iter().chain([summary]).try_for_each(|line| print::line(format, line));
    if concludes_first {
        conclude()?;
    }
    let earlier = match comparison.baseline_runs.len() {
        ..=1 => String::new(),
        runs => format!(" and {} before it", runs - 1),
    };
    print::line(format, &format!("{board}: old run {old_run}{earlier}, new run {new_run}"))?;
    let header = ["case", "old", "new", "change", "noise", "verdict"];
    print::table(format, &header, comparison.cases.iter().flat_map(pair_rows).collect())?;
    print::line(format, "")?;
    let or_none = |value: &Option<String>| value.clone().unwrap_or_else(|| "none".into());
    let differences =
        comparison.differences.iter().map(|one| vec![one.what.clone(), or_none(&one.old), or_none(&one.new)]);
    if comparison.differences.is_empty() {
        print::line(format, "The conditions of the two runs are the same.")?;
    }
    print::table(format, &["what differs", "old", "new"], differences.collect())?;
    print::line(format, "")?;
    print_method(format, comparison.threshold, comparison.method)?;
    if concludes_first { Ok(()) } else { conclude() }
}

/// The case, and under it each of a program's own figures.
fn pair_rows(pair: &Pair) -> impl Iterator<Item = Vec<String>> {
    let own = pair.figures.iter().map(|(name, values)| {
        let [old, new] = [values.old, values.new]
            .map(|value| value.map(|value| figures::metric(name, value)).unwrap_or_default());
        vec![format!("  {name}"), old, new, String::new(), String::new(), "not tested".into()]
    });
    [pair_cells(pair)].into_iter().chain(own)
}

fn pair_cells(pair: &Pair) -> Vec<String> {
    let [old, new] = pair.rates();
    let change = pair.change.map(figures::change).unwrap_or_default();
    let noise = match pair.margin {
        Some(1.0..) => "±100+%".into(),
        margin => margin.map(|margin| format!("±{}", figures::percent(margin))).unwrap_or_default(),
    };
    // The short name would hide that a case ran at `keep` in one run and at `max` in the other.
    let is_unpaired = matches!(pair.verdict, Verdict::Missing | Verdict::Added);
    let case = if is_unpaired { pair.case.clone() } else { pair.short_case.clone() };
    vec![case, old, new, change, noise, with_reason(pair.verdict, &pair.reason)]
}

fn with_reason(verdict: impl Serialize, reason: &Option<String>) -> String {
    word(verdict) + &reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default()
}

fn print_method(format: Format, threshold: f64, method: &str) -> io::Result<()> {
    print::line(format, &format!("Threshold {}; {method}.", figures::percent(threshold)))
}

fn print_fleet(format: Format, fleet: &Fleet, sides: &[&Side]) -> io::Result<()> {
    match format {
        Format::Junit => return junit::print(&[fleet_suite(fleet, sides)]),
        Format::Csv => {
            print::note(&fleet.summary);
            return print::rows(format, &fleet.findings);
        }
        Format::Table | Format::Markdown => {}
        _ => return print::rows(format, [fleet]),
    }
    for kind in &fleet.kinds {
        let boards = figures::count(kind.boards.len() as u64, "board");
        let left_out = if kind.compared {
            String::new()
        } else {
            format!(", too few to compare: {}", kind.boards.join(", "))
        };
        print::line(format, &format!("{}: {boards}{left_out}", kind.kind))?;
    }
    let cells = |finding: &Outlier| {
        let case = finding.short_case.clone();
        let change = finding.change.map(figures::change).unwrap_or_default();
        vec![finding.board.clone(), case, change, with_reason(finding.verdict, &finding.reason)]
    };
    print::table(
        format,
        &["board", "case", "against its kind", "verdict"],
        fleet.findings.iter().map(cells).collect(),
    )?;
    print::line(format, "")?;
    print_method(format, fleet.threshold, fleet.method)?;
    print::line(format, &fleet.summary)
}

#[cfg(test)]
mod tests {
    use super::percentage;

    #[test]
    fn a_threshold_is_a_percentage_and_never_a_guess() {
        assert_eq!(["5", "5%", " 5 % ", "0.5%"].map(percentage), [Ok(0.05), Ok(0.05), Ok(0.05), Ok(0.005)]);
        assert!(percentage("0.05").unwrap_err().contains("0.05% or 5%"));
        for text in ["", "-1%", "100", "nan", "2,5", "five"] {
            assert!(percentage(text).is_err(), "{text}");
        }
    }
}
