//! Hands each line of a run's log to its observer, and to the relay that started this process, if one did.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;

use serde_json::Value;

use crate::record::read::{Reader, stamp_of};
use crate::record::{Line, RunId, store};
use crate::run::{Job, Observer, Site, Update};

/// Names the relay's pipe.
pub const VARIABLE: &str = "JETBENCH_RELAY_PIPE";

pub struct Mirror<'a> {
    observer: &'a mut dyn Observer,
    pipe: Option<File>,
    earlier: Option<PathBuf>,
}

impl<'a> Mirror<'a> {
    pub fn around(observer: &'a mut dyn Observer) -> Self {
        let pipe = std::env::var_os(VARIABLE).and_then(|path| File::options().append(true).open(path).ok());
        Self { observer, pipe, earlier: None }
    }

    /// For a job done in this process. A resumed one is shown from its first line, as the service does it,
    /// but not before it has a new line: a run that is refused shows nothing.
    pub fn of_job(job: &Job, site: &Site, observer: &'a mut dyn Observer) -> Self {
        Self {
            earlier: job.resume.then(|| store::log_path(&site.state_dir, &job.id)),
            ..Self::around(observer)
        }
    }

    fn catch_up(&mut self, next: &Line) -> io::Result<()> {
        let seq = |line: &Line| stamp_of(line).map(|stamp| stamp.seq);
        let log = self.earlier.take().and_then(|path| Reader::open(&path).ok());
        for entry in log.into_iter().flatten().map_while(Result::ok) {
            if seq(&entry.line) < seq(next) {
                self.copy(|| Some(entry.raw));
                self.observer.update(&Update::Line(entry.line))?;
            }
        }
        Ok(())
    }

    /// For an update from the service, whose text may have fields that this version doesn't know.
    pub fn update_as_sent(&mut self, update: &Update, text: &str) -> io::Result<()> {
        self.copy(|| Some(serde_json::from_str::<Value>(text).ok()?.get("line")?.to_string()));
        self.observer.update(update)
    }

    fn copy(&mut self, line: impl FnOnce() -> Option<String>) {
        if let Some(pipe) = &mut self.pipe
            && let Some(line) = line()
        {
            // The log itself is safe whatever becomes of the relay.
            let _ = pipe.write_all(format!("{}\n", line.trim()).as_bytes());
        }
    }
}

impl Observer for Mirror<'_> {
    fn accepted(&mut self, id: &RunId) {
        self.observer.accepted(id);
    }

    fn update(&mut self, update: &Update) -> io::Result<()> {
        if let Update::Line(line) = update {
            self.catch_up(line)?;
            self.copy(|| serde_json::to_string(line).ok());
        }
        self.observer.update(update)
    }
}
