//! `jetbench trend`: each board's cases over time, and a fleet at a glance.

mod export;
mod table;

use std::io;
use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::compare::percentage;
use super::export::junit;
use super::show::RunSelection;
use super::{Format, Global, print};
use crate::analysis::compare::differences_in_words;
use crate::analysis::trend::{BoardTrend, CaseTrend, Course, History, Quantity, Shape, Trend, Verdict};
use crate::error::{Exit, bad_input};
use crate::input::Seconds;
use crate::record::store::Store;

#[derive(Debug, clap::Args)]
#[command(after_help = "\
Exit codes:
  0  no lasting fall; one bad run, or a fall that has recovered, passes
  1  a case has been slower, or has failed, for three runs or more
  4  can't tell: too few runs, the latest run failed or is incomplete, or a board stopped reporting")]
pub struct Args {
    /// Ids, files of logs or of results, and folders of them. Left out: every logged run
    #[arg(value_name = "RUN_OR_FOLDER")]
    pub runs: Vec<String>,
    /// Look only this far back from now, such as 60d
    #[arg(long, value_name = "TIME", value_parser = period)]
    pub since: Option<Seconds>,
    /// The smallest change of rate or energy that counts
    #[arg(long, value_name = "PERCENT", default_value = "2%", value_parser = percentage)]
    pub threshold: f64,
    /// Print only the table with a row for each board
    #[arg(long)]
    pub fleet: bool,
}

fn period(text: &str) -> Result<Seconds, String> {
    const ALLOWED: &str = "allowed: a time up to 365d, such as 60d, 8w or 12h";
    let unit = text.trim().trim_start_matches(|c: char| !c.is_alphabetic());
    // Elsewhere these are seconds and minutes, but here days and months may be meant.
    if unit.is_empty() || unit.eq_ignore_ascii_case("m") {
        return Err(format!("it needs a unit that is not ambiguous; {ALLOWED}"));
    }
    text.parse().map_err(|_| ALLOWED.into())
}

pub fn execute(global: &Global, args: Args) -> Result<Exit> {
    let history = History::read(&files(global, args.runs)?)?;
    let trend = Trend::of(
        history,
        args.threshold,
        args.since.map(|since| since.0),
        jiff::Timestamp::now().as_second(),
    );
    trend.notes.iter().for_each(|note| print::note(note));
    let format = global.format;
    if format.is_for_people() {
        table::print(format, &trend, args.fleet)?;
        return Ok(trend.exit_code);
    }
    print_data(format, &trend, args.fleet)?;
    trend.doubts.iter().chain([&trend.summary]).for_each(|note| print::note(note));
    Ok(trend.exit_code)
}

fn files(global: &Global, runs: Vec<String>) -> Result<Vec<PathBuf>> {
    if !runs.is_empty() {
        return RunSelection { runs }.files(global);
    }
    let logged = Store::new(global.state_dir.as_deref()).list()?;
    if logged.is_empty() {
        return Err(bad_input!(
            "no runs are logged here: name a folder of logs, as in `jetbench trend logs/`"
        ));
    }
    Ok(logged.into_iter().map(|run| run.path).collect())
}

fn print_data(format: Format, trend: &Trend, only_fleet: bool) -> io::Result<()> {
    let boards = trend.boards.iter();
    match format {
        Format::Junit => junit::print(&export::suites(trend, only_fleet)),
        Format::Prometheus => export::gauges(trend, only_fleet).print(),
        _ if only_fleet => print::rows(format, boards.map(|board| &board.summary)),
        Format::Csv => print::rows(format, boards.flat_map(Row::all_of)),
        _ => print::rows(format, boards),
    }
}

/// A case of a board, with its first worse run in place of a list of findings.
#[derive(Default, Serialize)]
struct Row<'a> {
    board: &'a str,
    board_verdict: Option<Verdict>,
    case: Option<&'a str>,
    verdict: Option<Verdict>,
    reason: Option<&'a str>,
    work_unit: Option<&'a str>,
    rate: Option<&'a Course>,
    energy: Option<&'a Course>,
    temperature: Option<&'a Course>,
    could_miss: Option<f64>,
    shape: Option<Shape>,
    first_worse_run: Option<&'a str>,
    first_worse_time: Option<&'a str>,
    changed_there: Option<String>,
}

impl<'a> Row<'a> {
    /// A board with no case still has a row.
    fn all_of(board: &'a BoardTrend) -> impl Iterator<Item = Self> {
        let summary = &board.summary;
        let bare = board.cases.is_empty().then(|| Self { reason: Some(&summary.reason), ..Self::default() });
        let rows = board.cases.iter().map(Self::of).chain(bare);
        rows.map(|row| Self { board: &summary.board, board_verdict: Some(summary.verdict), ..row })
    }

    fn of(case: &'a CaseTrend) -> Self {
        let first = case.first_worse(Quantity::Rate);
        Self {
            case: Some(&case.case),
            verdict: Some(case.verdict),
            reason: case.reason.as_deref(),
            work_unit: Some(&case.work_unit),
            rate: case.rate.as_ref(),
            energy: case.energy.as_ref(),
            temperature: case.temperature.as_ref(),
            could_miss: case.could_miss,
            shape: first.map(|first| first.shape),
            first_worse_run: first.map(|first| first.run.as_str()),
            first_worse_time: first.and_then(|first| first.time.as_deref()),
            changed_there: first.map(|first| differences_in_words(&first.differences)),
            ..Self::default()
        }
    }
}
