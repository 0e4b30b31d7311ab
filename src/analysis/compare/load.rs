//! Reads files and folders into the sides of a comparison.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::side::Side;
use crate::analysis::folder::{logs_at, no_logs_in};
use crate::analysis::{RunState, order};
use crate::record::Line;
use crate::record::read::{Reader, stamp_of};

impl Side {
    /// A side for each board. A file's runs of one board are pooled, and a folder gives the board's newest.
    /// An empty log in a folder counts as a board of its own. What had to be skipped is added to `notes`.
    pub fn load(path: &Path, notes: &mut Vec<String>) -> Result<Vec<Self>> {
        let mut boards: BTreeMap<String, Self> = BTreeMap::new();
        if !path.is_dir() {
            for side in Self::read(path, notes)? {
                match boards.get_mut(side.run.board_key()) {
                    Some(first) => first.pool(side),
                    None => drop(boards.insert(side.run.board_key().into(), side)),
                }
            }
            return Ok(boards.into_values().collect());
        }
        let mut empty_logs = Vec::new();
        for file in logs_at(path)? {
            let is_log = file.extension().is_some_and(|ending| ending == "jsonl");
            let sides = Self::read(&file, notes)?;
            if is_log && sides.is_empty() {
                notes.push(format!("{} holds no run: repeat that run, or remove the file", file.display()));
                empty_logs.push(Self::of_empty_log(file));
            }
            for mut side in sides {
                if boards.get(side.run.board_key()).is_none_or(|known| side.replaces(known)) {
                    side.folder = Some(path.into());
                    boards.insert(side.run.board_key().into(), side);
                }
            }
        }
        if boards.is_empty() {
            return Err(no_logs_in(path));
        }
        Ok(boards.into_values().chain(empty_logs).collect())
    }

    /// A side for each run in these files and folders.
    pub fn load_every_run(paths: &[PathBuf], notes: &mut Vec<String>) -> Result<Vec<Self>> {
        let mut sides = Vec::new();
        for path in paths {
            for file in logs_at(path)? {
                sides.extend(Self::read(&file, notes)?);
            }
        }
        Ok(sides)
    }

    /// Whether it is the newer run. Soaks come below all others: they have no samples to compare.
    fn replaces(&self, known: &Self) -> bool {
        match (&self.run.soak, &known.run.soak) {
            (Some(_), None) => false,
            (None, Some(_)) => true,
            _ if self.run.stamp == known.run.stamp => false,
            _ => std::ptr::eq(order::oldest_first([known, self], |side| &side.run)[1], self),
        }
    }

    fn pool(&mut self, other: Self) {
        if self.flaw().is_none() && self.failure().is_none() {
            self.run = other.run;
        }
        other.cases.into_iter().for_each(|case| self.add(case));
    }

    fn read(file: &Path, notes: &mut Vec<String>) -> Result<Vec<Self>> {
        let mut sides = Vec::new();
        Self::read_each(file, usize::MAX, notes, |side| sides.push(side))?;
        Ok(sides)
    }

    /// Hands over each run of a file, and returns how many. It keeps at most `most_open` in memory, so a run
    /// whose lines have that many other runs between them comes in pieces.
    pub fn read_each(
        file: &Path,
        most_open: usize,
        notes: &mut Vec<String>,
        mut take: impl FnMut(Self),
    ) -> Result<usize> {
        let (mut open, mut index_of, mut closed) = (VecDeque::<Self>::new(), HashMap::new(), 0);
        let mut close = |mut side: Self, reader: &Reader| {
            side.run.damaged = !reader.damage().is_empty();
            take(side);
        };
        let mut reader = Reader::open(file)?;
        while let Some(entry) = reader.next() {
            let line = entry?.line;
            let Some(stamp) = stamp_of(&line) else { continue };
            let index = *index_of.entry(stamp.run.clone()).or_insert(closed + open.len());
            if index == closed + open.len() {
                open.push_back(Self::default());
                open[index - closed].run = RunState::new(index, stamp.clone());
            }
            let side = &mut open[index - closed];
            if let Line::Result(record) = &line {
                side.push(record);
            }
            side.run.add(&line);
            if open.len() > most_open
                && let Some(oldest) = open.pop_front()
            {
                index_of.remove(&oldest.run.stamp.run);
                closed += 1;
                close(oldest, &reader);
            }
        }
        notes.extend(reader.damage());
        let runs = closed + open.len();
        open.into_iter().for_each(|side| close(side, &reader));
        Ok(runs)
    }
}
