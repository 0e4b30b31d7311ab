//! Local copies of a board's logs, kept up line by line.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;

use super::wire::tag;
use crate::cli::print;
use crate::record::read::{Reader, stamp_of};
use crate::record::{RunId, store};

/// Says which line of which run this is. `RunId` checks the id, which becomes a file's name.
#[derive(Deserialize)]
struct LineId {
    run: RunId,
    seq: u64,
    #[serde(default)]
    time: String,
    #[serde(default)]
    board: serde_json::Value,
}

/// A line that the copy had before this connection.
struct CopiedLine {
    time: String,
    offset: u64,
}

struct LocalCopy {
    id: RunId,
    /// `None` where another process is writing this log already.
    file: Option<File>,
    next_seq: u64,
    copied_by_seq: HashMap<u64, CopiedLine>,
}

pub struct LocalCopies {
    state_dir: PathBuf,
    current: Option<LocalCopy>,
    paths: Vec<PathBuf>,
    board_id: Option<String>,
    /// A failure to copy must not end the run, so it is reported at the end.
    problem: Option<anyhow::Error>,
}

impl LocalCopies {
    pub fn new(state_dir: PathBuf) -> Self {
        Self { state_dir, current: None, paths: Vec::new(), board_id: None, problem: None }
    }

    /// Takes a frame from the board, of which only those of logs count.
    pub fn receive(&mut self, tag: u8, payload: &[u8]) {
        match tag {
            tag::RUN => self.begin_run(payload),
            tag::LINE => self.add(payload),
            _ => {}
        }
    }

    /// That of the latest line that had one.
    pub fn board_id(&self) -> Option<&str> {
        self.board_id.as_deref()
    }

    /// The lines of this run come next.
    fn begin_run(&mut self, id: &[u8]) {
        let id = String::from_utf8_lossy(id).parse().map_err(|problem: String| anyhow!(problem));
        self.problem = self.problem.take().or_else(|| id.and_then(|id| self.open(id)).err());
    }

    fn add(&mut self, line: &[u8]) {
        self.problem = self.problem.take().or_else(|| self.append(line).err());
    }

    fn append(&mut self, line: &[u8]) -> Result<()> {
        let LineId { run, seq, time, board } =
            serde_json::from_slice(line).context("the board sent a bad line")?;
        self.board_id = board["id"].as_str().map(String::from).or(self.board_id.take());
        if self.current.as_ref().is_none_or(|copy| copy.id != run) {
            self.open(run)?;
        }
        let Some(LocalCopy { file: Some(file), next_seq, copied_by_seq, .. }) = &mut self.current else {
            return Ok(());
        };
        // The board also sends a line that its full disk refused. A resumed run uses that `seq` again.
        if let Some(replaced) = copied_by_seq.get(&seq).filter(|copied| copied.time != time) {
            file.set_len(replaced.offset)?;
            copied_by_seq.clear();
            *next_seq = seq;
        }
        if seq >= *next_seq {
            file.write_all(&[line.trim_ascii(), b"\n"].concat())?;
            *next_seq = seq.saturating_add(1);
        }
        Ok(())
    }

    fn open(&mut self, id: RunId) -> Result<()> {
        self.close()?;
        let path = store::log_path(&self.state_dir, &id);
        fs::create_dir_all(store::runs_dir(&self.state_dir))
            .with_context(|| format!("cannot write to {}", self.state_dir.display()))?;
        self.current = Some(reopen(&path, id).with_context(|| format!("cannot write {}", path.display()))?);
        self.paths.push(path);
        Ok(())
    }

    fn close(&mut self) -> Result<()> {
        Ok(self.current.take().and_then(|copy| copy.file).map_or(Ok(()), |file| file.sync_all())?)
    }

    /// The copies, in the order in which they came.
    pub fn fetched(mut self) -> Result<Vec<PathBuf>> {
        let closed = self.close();
        let copied = self.problem.map_or(closed, Err).map(|()| self.paths);
        copied.context("no local copy of the log (--state-dir chooses another folder)")
    }

    pub fn print_paths(self) {
        match self.fetched() {
            Ok(paths) => {
                paths.iter().for_each(|path| print::note(&format!("local copy: {}", path.display())))
            }
            Err(error) => print::note(&format!("warning: {error:#}")),
        }
    }
}

/// Opens a copy to append to, and cuts off a last line that is incomplete.
fn reopen(path: &Path, id: RunId) -> Result<LocalCopy> {
    let mut copy = LocalCopy { id, file: None, next_seq: 0, copied_by_seq: HashMap::new() };
    let file = File::options().append(true).create(true).open(path)?;
    if matches!(file.try_lock(), Err(TryLockError::WouldBlock)) {
        return Ok(copy);
    }
    if file.metadata()?.len() > 0 {
        let (mut lines, mut offset) = (Reader::open_to_append(path)?, 0);
        while let Some(entry) = lines.next() {
            if let Some(stamp) = stamp_of(&entry?.line) {
                copy.next_seq = stamp.seq.saturating_add(1);
                copy.copied_by_seq.insert(stamp.seq, CopiedLine { time: stamp.time.clone(), offset });
            }
            offset = lines.sound_bytes();
        }
        file.set_len(lines.sound_bytes())?;
    }
    Ok(LocalCopy { file: Some(file), ..copy })
}
