//! Shows a run as it goes: data on stdout, progress and notes on stderr.

use std::io::{self, IsTerminal};
use std::time::Duration;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};

use crate::analysis::figures;
use crate::cli::export::ExportedRun;
use crate::cli::print::{self, ResultsPrinter};
use crate::cli::{Format, Global};
use crate::error::Exit;
use crate::record::{End, Event, Line, RunId, RunVerdict, SoakSummary, Task};
use crate::run::{Observer, Update};
use crate::text::printable;

pub struct LiveOutput {
    /// None where only progress and news are shown.
    results: Option<ResultsPrinter>,
    /// The run so far, for a format that is printed at its end.
    exported: Option<ExportedRun>,
    format: Format,
    verbose: u8,
    has_shown_id: bool,
    task: Task,
    bar: Option<ProgressBar>,
    /// A soak's latest progress, where there is no terminal to show it on.
    doing: Option<String>,
    /// The latest: a resumed run has several.
    end: Option<End>,
}

impl LiveOutput {
    pub fn new(global: &Global) -> Self {
        let Global { format, verbose, .. } = *global;
        let results = (!format.is_export()).then(|| ResultsPrinter::new(format, verbose));
        Self {
            results,
            exported: format.is_export().then(ExportedRun::default),
            format,
            verbose,
            has_shown_id: false,
            task: Task::Run,
            bar: None,
            doing: None,
            end: None,
        }
    }

    /// For a command that prints its own summary. `-v` brings the table back.
    pub fn without_results(global: &Global) -> Self {
        let live = Self::new(global);
        if live.verbose > 0 && live.shows_rows() {
            live
        } else {
            Self { results: None, exported: None, ..live }
        }
    }

    fn shows_rows(&self) -> bool {
        self.results.is_some() && self.format.is_for_people()
    }

    /// Shows whatever `run` reports, and then how it ended.
    pub fn show(global: &Global, run: impl FnOnce(&mut Self) -> Result<Exit>) -> Result<Exit> {
        let mut live = Self::new(global);
        let exit = run(&mut live);
        live.clear_progress();
        let exported = live.exported.take().map_or(Ok(()), |run| run.print(global.format, &exit));
        let finished = live.finish().and(exported);
        match exit? {
            Exit::OK => finished.map(|()| Exit::OK).map_err(Into::into),
            failed => Ok(failed),
        }
    }

    pub fn clear_progress(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    fn finish(mut self) -> io::Result<()> {
        let mut finished =
            self.results.as_mut().filter(|_| self.has_shown_id).map_or(Ok(()), ResultsPrinter::finish);
        if let Some(end) = self.end.as_ref().filter(|end| !end.limits.is_empty()) {
            finished = finished.and_then(|()| print::beside_results(self.format, ""));
            finished = finished.and_then(|()| print::limits(self.format, &end.limits));
        }
        if let Some(End { tune: Some(tune), stamp, .. }) = &self.end {
            finished = finished.and_then(|()| print::tune(self.format, tune, &stamp.run));
        }
        if let Some(End { soak: Some(soak), verdict, .. }) = &self.end {
            finished = finished.and_then(|()| sum_up(self.format, soak, *verdict));
        }
        if let Some(End { message: Some(message), exit_code, verdict, .. }) = self.end {
            match Exit(exit_code) {
                _ if verdict == RunVerdict::ProgramFailed => {
                    print::news(&format!("the program failed: {message}"))
                }
                Exit::CLOSED_OUTPUT => {}
                Exit::VERDICT => print::news(&format!("failed: {message}")),
                Exit::UNABLE | Exit::BAD_INPUT => print::news(&format!("error: {message}")),
                _ => print::news(&message),
            }
        }
        finished
    }

    fn show_id(&mut self, id: &str) {
        if !std::mem::replace(&mut self.has_shown_id, true) {
            print::news(&format!("run {id}"));
        }
    }

    fn line(&mut self, line: &Line) -> io::Result<()> {
        self.exported.iter_mut().for_each(|run| run.add(line));
        match line {
            Line::Start(start) => {
                self.task = start.task;
                self.results.iter_mut().for_each(|results| results.make_room_for(start));
                self.show_id(&start.stamp.run);
            }
            Line::Result(record) => {
                self.results.as_mut().map_or(Ok(()), |results| results.push(record))?;
                self.doing.take().filter(|_| !self.shows_rows()).inspect(|doing| print::news(doing));
            }
            Line::Event(event) => self.event(event),
            Line::End(end) => self.end = Some(End::clone(end)),
            Line::Sample(_) | Line::Unknown => {}
        }
        Ok(())
    }

    fn event(&mut self, event: &Event) {
        self.show_id(&event.stamp.run);
        print::news(&figures::event(event));
        for wrong in event.mismatches.iter().filter(|_| self.verbose > 1) {
            print::news(&format!("  {wrong}"));
        }
    }

    fn progress(&mut self, done: u64, total: u64, doing: &str) {
        // Under `exec` the terminal is the command's.
        if !io::stderr().is_terminal() || self.task.has_program() {
            // A soak would have two lines here every second, so its news waits for a record.
            if self.task == Task::Soak {
                self.doing = Some(doing.into());
            } else {
                print::news(&format!("[{}/{total}] {doing}", done + 1));
            }
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{spinner} {bar:16} {percent:>3}% {elapsed} {wide_msg}");
            let bar =
                ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            bar.enable_steady_tick(Duration::from_millis(250));
            bar
        });
        bar.set_length(total);
        bar.set_position(done);
        bar.set_message(printable(doing));
    }
}

/// A soak's figures, after a blank line.
pub fn soak_lines(soak: &SoakSummary) -> impl Iterator<Item = String> {
    let facts = figures::soak_facts(soak).into_iter().map(|(name, value)| format!("{name:22} {value}"));
    [String::new()].into_iter().chain(facts)
}

/// A soak's figures and verdict. Beside JSON or CSV, which hold the results only, they are news.
fn sum_up(format: Format, soak: &SoakSummary, verdict: RunVerdict) -> io::Result<()> {
    let outcome = match verdict {
        RunVerdict::Pass => "passed",
        _ if verdict == RunVerdict::Fail || !soak.failures.is_empty() => "FAILED",
        _ => "has no verdict",
    };
    let is_early = verdict == RunVerdict::Pass && soak.warming_c_per_s.is_some();
    let caveat = if is_early { " But the board was still warming up." } else { "" };
    let verdict =
        format!("The soak {outcome}, after {} under load.{caveat}", figures::duration(soak.elapsed_s));
    soak_lines(soak).chain([verdict]).try_for_each(|line| print::beside_results(format, &line))
}

impl Observer for LiveOutput {
    fn accepted(&mut self, id: &RunId) {
        self.show_id(id.as_str());
    }

    fn update(&mut self, update: &Update) -> io::Result<()> {
        let bar = self.bar.clone().unwrap_or_else(ProgressBar::hidden);
        match update {
            Update::Line(line) => return bar.suspend(|| self.line(line)),
            Update::Note(note) => bar.suspend(|| print::note(note)),
            Update::Progress { done, total, doing } => self.progress(*done, *total, doing),
            Update::Instruction(_) => {}
        }
        Ok(())
    }
}
