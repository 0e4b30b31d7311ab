//! A run as the exports need it: its state, and the result that stands for each case.

use std::collections::HashMap;
use std::io;

use anyhow::Result;

use super::junit::{self, Outcome, Test};
use super::run_metrics;
use crate::analysis::RunState;
use crate::cli::Format;
use crate::error::Exit;
use crate::record::{End, Line, Record, RunVerdict, Status};

#[derive(Default)]
pub struct ExportedRun {
    pub state: RunState,
    /// In the order that the cases first ran.
    pub results: Vec<Record>,
    pub(super) index_of: HashMap<String, usize>,
}

impl ExportedRun {
    pub fn add(&mut self, line: &Line) {
        self.state.add(line);
        if let Line::Result(record) = line {
            self.push(record);
        }
    }

    /// A case's later result replaces an earlier one, but never hides a failure that lasts.
    pub fn push(&mut self, record: &Record) {
        let record = Record { samples_s: Vec::new(), samples_work: Vec::new(), ..record.clone() };
        let index = *self.index_of.entry(record.case.clone()).or_insert(self.results.len());
        match self.results.get_mut(index) {
            Some(earlier) if earlier.status != Status::Ok && earlier.is_final() => {}
            Some(earlier) => *earlier = record,
            None => self.results.push(record),
        }
    }

    /// Prints a run that a command followed until it `ended`. One that never began is left to [`junit::or_error`].
    pub fn print(&self, format: Format, ended: &Result<Exit>) -> io::Result<()> {
        let has_begun = self.state.start.is_some();
        if format == Format::Prometheus {
            return run_metrics(has_begun.then_some(self)).print();
        }
        if !has_begun {
            return Ok(());
        }
        let mut suite = self.suite();
        // The log can't show what went wrong here, such as a lost connection.
        if let Some(failure) = Test::of_failed_command(ended)
            && (ended.is_err() || suite.verdict.outcome == Outcome::Pass)
        {
            suite.verdict.outcome = suite.verdict.outcome.max(failure.outcome);
            suite.verdict.message = format!("{}\n{}", failure.message, suite.verdict.message);
        }
        junit::print(&[suite])
    }

    /// A run passes only on results that are all there.
    pub(super) fn end(&self) -> End {
        let (run, end) = (&self.state, self.state.verdict());
        let doubt = match end.verdict {
            RunVerdict::Pass if run.damaged => "its log is damaged",
            RunVerdict::Pass if run.results == 0 => "it has no results",
            RunVerdict::Unknown => "its verdict is not one that this version knows",
            _ => return end,
        };
        End { verdict: RunVerdict::Incomplete, message: Some(doubt.into()), ..end }
    }
}

/// A program's own failure says nothing of the board, so it is an error.
impl From<RunVerdict> for Outcome {
    fn from(verdict: RunVerdict) -> Self {
        match verdict {
            RunVerdict::Pass => Self::Pass,
            RunVerdict::Fail => Self::Failure,
            RunVerdict::Incomplete | RunVerdict::ProgramFailed | RunVerdict::Unknown => Self::Error,
        }
    }
}
