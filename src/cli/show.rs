//! `jetbench show`: the results of logged runs, or what their sweeps advise.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::PathBuf;

use anyhow::Result;

use super::args::RequireArgs;
use super::export::junit::{self, Outcome, Suite};
use super::export::{ExportedRun, run_metrics};
use super::print::{self, ResultsPrinter, TracePrinter};
use super::{Format, Global};
use crate::analysis::RunState;
use crate::analysis::figures::soak_facts;
use crate::analysis::folder::logs_at;
use crate::analysis::runs::Runs;
use crate::analysis::sweep::Sweep;
use crate::error::{Exit, bad_input};
use crate::record::store::{LogStatus, Store};
use crate::record::{Line, RunVerdict, word};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub runs: RunSelection,
    /// Print only what a sweep advises: the fastest clock, the most efficient, and so on
    #[arg(long)]
    pub advice: bool,
    /// Print the readings over time of runs that had --trace; also as --format perfetto
    #[arg(long, conflicts_with_all = ["advice", "require"])]
    pub trace: bool,
    #[command(flatten)]
    pub require: RequireArgs,
    /// For the service's textfile: in place of RUN, this board's newest run of each task and trigger
    #[arg(long, hide = true, value_name = "BOARD_ID")]
    pub newest_of: Option<String>,
}

#[derive(Debug, clap::Args)]
pub struct RunSelection {
    /// An id or the start of one, latest, previous, a folder of logs, or a file: a log, or results as json or csv (- is stdin)
    #[arg(value_name = "RUN", default_value = "latest")]
    pub runs: Vec<String>,
}

impl RunSelection {
    /// All are found before any is read, so that a slip in the last prints nothing.
    pub fn files(&self, global: &Global) -> Result<Vec<PathBuf>> {
        let store = Store::new(global.state_dir.as_deref());
        let files = self.runs.iter().map(|run| logs_at(&store.find(run)?));
        Ok(files.collect::<Result<Vec<_>>>()?.concat())
    }
}

pub fn execute(global: &Global, args: Args) -> Result<Exit> {
    let files = match &args.newest_of {
        Some(board_id) => newest_logs(global, board_id)?,
        None => args.runs.files(global)?,
    };
    if args.trace {
        return show_trace(global, &files);
    }
    let mut runs = Runs { require: args.require.all(), ..Runs::default() };
    if global.format.is_export() {
        return export(global.format, &files, runs);
    }
    if args.advice {
        show_advice(global, &files, &mut runs)?
    } else {
        show_results(global, &files, &mut runs)?
    }
    if runs.runs.is_empty() {
        print::note("there are no results to show");
    }
    runs.damage.iter().for_each(|damage| print::note(damage));
    for run in runs.runs.iter().filter(|_| args.advice || !global.format.is_for_people()) {
        run.cut_short()
            .iter()
            .for_each(|why| print::note(&format!("run {} is incomplete: {why}", run.stamp.run)));
    }
    if runs.require.0.is_empty() {
        return Ok(Exit::OK);
    }
    if args.advice || !global.format.is_for_people() {
        runs.runs.iter().try_for_each(|run| print::limits(global.format, &run.limits()))?;
    }
    Ok(gate(&runs))
}

/// A run that is still going has no verdict yet, so the one before it counts.
fn newest_logs(global: &Global, board_id: &str) -> Result<Vec<PathBuf>> {
    let mut newest = BTreeMap::new();
    for run in Store::new(global.state_dir.as_deref()).list()?.into_iter().rev() {
        if let Some(start) = &run.start
            && start.board.id.as_deref().unwrap_or_default() == board_id
            && let Entry::Vacant(place) = newest.entry((word(start.task), word(start.origin.trigger)))
            && run.status().is_ok_and(|status| status != LogStatus::Running)
        {
            place.insert(run.path);
        }
    }
    Ok(newest.into_values().collect())
}

/// JUnit is a verdict on the runs, so the exit code follows it even where there are no limits.
fn export(format: Format, files: &[PathBuf], mut runs: Runs) -> Result<Exit> {
    let mut exported = BTreeMap::<usize, ExportedRun>::new();
    for file in files {
        runs.read(file, |run, record, _| {
            exported.entry(run.index).or_default().push(record);
            Ok(())
        })?;
    }
    runs.damage.iter().chain(&runs.empty_files).for_each(|damage| print::note(damage));
    let exit = if runs.require.0.is_empty() { Exit::OK } else { gate(&runs) };
    runs.runs.into_iter().enumerate().for_each(|(index, run)| exported.entry(index).or_default().state = run);
    if format == Format::Prometheus {
        run_metrics(exported.values()).print()?;
        return Ok(exit);
    }
    let empty = runs.empty_files.into_iter().map(|why| Suite::new("jetbench", Outcome::Error, why));
    let suites: Vec<_> = exported.values().map(ExportedRun::suite).chain(empty).collect();
    junit::print(&suites)?;
    Ok(suites.iter().fold(exit, |exit, suite| exit.worse(suite.verdict.outcome.exit())))
}

/// Each run must pass. The code of a signal or of a program is that of the run, and not ours to pass on.
fn gate(runs: &Runs) -> Exit {
    let mut exit = Exit::OK;
    if runs.runs.is_empty() || !runs.empty_files.is_empty() || !runs.damage.is_empty() {
        print::news("error: the limits could not be checked in full: a file is empty or damaged");
        exit = Exit::UNABLE;
    }
    for (run, end) in runs.runs.iter().map(|run| (run, run.verdict())) {
        let (word, code) = match end.verdict {
            RunVerdict::Pass if !end.limits.is_empty() => continue,
            RunVerdict::Fail => ("failed", Exit::VERDICT),
            _ => ("error", Exit::UNABLE),
        };
        print::news(&format!(
            "{word}: run {}: {}",
            run.stamp.run,
            end.message.unwrap_or("it has no results".into())
        ));
        exit = exit.worse(code);
    }
    exit
}

fn show_results(global: &Global, files: &[PathBuf], runs: &mut Runs) -> Result<()> {
    let mut results = ResultsPrinter::new(global.format, global.verbose);
    for file in files {
        let first = runs.runs.len();
        runs.read(file, |run, record, raw| {
            run.start.iter().filter(|_| run.results == 0).for_each(|start| results.make_room_for(start));
            Ok(results.push_logged(record, raw)?)
        })?;
        if global.format.is_for_people() {
            results.finish()?;
            runs.runs[first..].iter().try_for_each(|run| show_outcome(global.format, run))?;
        }
    }
    results.finish()?;
    Ok(())
}

fn show_advice(global: &Global, files: &[PathBuf], runs: &mut Runs) -> Result<()> {
    let mut sweeps = BTreeMap::<usize, Sweep>::new();
    for file in files {
        runs.read(file, |run, record, _| {
            sweeps.entry(run.index).or_default().push(record);
            Ok(())
        })?;
    }
    let advice: Vec<_> = sweeps.into_values().flat_map(Sweep::advice).collect();
    if advice.is_empty() {
        print::note("advice needs a run at several clocks, such as `jetbench run --freq all`");
    }
    runs.runs.iter().filter_map(RunState::caveat).take(1).for_each(print::note);
    print::advice::print(global.format, &advice)?;
    Ok(())
}

fn show_trace(global: &Global, files: &[PathBuf]) -> Result<Exit> {
    let (mut runs, mut printer) = (Runs::default(), TracePrinter::new(global.format, global.verbose));
    for file in files {
        runs.read_lines(file, |_, line, raw| match line {
            Line::Sample(sample) => Ok(printer.push(sample, raw)?),
            _ => Ok(()),
        })?;
    }
    runs.damage.iter().for_each(|damage| print::note(damage));
    if runs.runs.iter().all(|run| run.traced_s.is_none()) {
        return Err(bad_input!(
            "--trace: there is no trace to show; give --trace to `run`, `exec` or `soak`"
        ));
    }
    printer.finish()?;
    runs.runs.iter().filter_map(RunState::caveat).take(1).for_each(print::note);
    for run in &runs.runs {
        let missing = run.traced_s.is_none().then(|| "has no trace".into());
        let problem = missing.or_else(|| run.cut_short().map(|why| format!("is incomplete: {why}")));
        problem.iter().for_each(|problem| print::note(&format!("run {} {problem}", run.stamp.run)));
    }
    Ok(Exit::OK)
}

fn show_outcome(format: Format, run: &RunState) -> Result<()> {
    print::line(format, "")?;
    print::line(format, &format!("run {}: {}", run.stamp.run, run.outcome()))?;
    print::limits(format, &run.limits())?;
    run.verdict().tune.iter().try_for_each(|tune| print::tune(format, tune, &run.stamp.run))?;
    let soak = run.verdict().soak.into_iter().flat_map(|soak| soak_facts(&soak));
    let mut lines = soak.map(|(name, value)| format!("{name}: {value}")).chain(run.events_in_words());
    Ok(lines.try_for_each(|line| print::line(format, &format!("  {line}")))?)
}
