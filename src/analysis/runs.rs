//! Reads files of records into the states of the runs that they hold.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde_json::{Map, Value};

use super::RunState;
use crate::plan::Requirements;
use crate::record::read::{Entry, Reader, stamp_of};
use crate::record::store::Stored;
use crate::record::{End, Line, Record, RunVerdict};

/// The runs in the files read so far. One file may hold several.
#[derive(Default)]
pub struct Runs {
    pub runs: Vec<RunState>,
    /// A sentence for each line that had to be skipped.
    pub damage: Vec<String>,
    /// A sentence for each file that held no run.
    pub empty_files: Vec<String>,
    /// If there are any, they take the place of the limits that the runs had.
    pub require: Requirements,
}

impl RunState {
    /// A stored run's verdict, given its last line. Most need no more than that, which keeps `runs` quick: only
    /// a run with no end, or one that 0.1.0 ended, can hold a failure that its end doesn't.
    pub fn verdict_of(stored: &Stored, end: Option<&End>) -> Option<End> {
        let is_from_this_fold = stored.start.as_ref().is_some_and(|start| start.agent.version != "0.1.0");
        if end.is_some_and(|end| is_from_this_fold || (end.verdict == RunVerdict::Pass && end.soak.is_none()))
        {
            return end.cloned();
        }
        let mut runs = Runs::default();
        let state = runs.read(&stored.path, |_, _, _| Ok(())).ok().and(runs.runs.last());
        state.map(Self::verdict).or(end.cloned())
    }
}

impl Runs {
    /// Hands each result to `take`, with its run so far and the JSON that it was read from.
    pub fn read(
        &mut self,
        path: &Path,
        mut take: impl FnMut(&RunState, &Record, &str) -> Result<()>,
    ) -> Result<()> {
        self.read_lines(path, |run, line, raw| match line {
            Line::Result(record) => take(run, record, raw),
            _ => Ok(()),
        })
    }

    /// The same for lines of every kind.
    pub fn read_lines(
        &mut self,
        path: &Path,
        mut take: impl FnMut(&RunState, &Line, &str) -> Result<()>,
    ) -> Result<()> {
        let first = self.runs.len();
        let mut index_of = HashMap::new();
        let mut reader = Reader::open(path)?;
        for entry in reader.by_ref() {
            let Entry { mut line, mut raw } = entry?;
            if let Line::Result(record) = &mut line
                && !self.require.0.is_empty()
            {
                record.limits = self.require.check(record);
                // The rest of the line stays as it is, with any fields that we don't know.
                let mut fields: Map<String, Value> = serde_json::from_str(&raw)?;
                fields.insert("limits".into(), serde_json::to_value(&record.limits)?);
                raw = Value::Object(fields).to_string();
            }
            let Some(stamp) = stamp_of(&line) else { continue };
            let index = *index_of.entry(stamp.run.clone()).or_insert_with(|| {
                self.runs.push(RunState::new(self.runs.len(), stamp.clone()));
                self.runs.len() - 1
            });
            take(&self.runs[index], &line, &raw)?;
            self.runs[index].add(&line);
        }
        let damage = reader.damage();
        self.runs[first..].iter_mut().for_each(|run| run.damaged = !damage.is_empty());
        if !self.require.0.is_empty() {
            self.runs[first..].iter_mut().for_each(RunState::judge_afresh);
        }
        self.empty_files
            .extend((self.runs.len() == first).then(|| format!("{} holds no run", path.display())));
        self.damage.extend(damage);
        Ok(())
    }
}
