//! On the board: hands each line of a run's log to the relay that started this process, if one did.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use serde_json::Value;

use crate::record::RunId;
use crate::record::read::Reader;
use crate::run::{Observer, Update};

/// Names the relay's pipe.
pub const VARIABLE: &str = "JETBENCH_RELAY_PIPE";

pub struct Mirror<'a> {
    observer: &'a mut dyn Observer,
    pipe: Option<File>,
}

impl<'a> Mirror<'a> {
    pub fn around(observer: &'a mut dyn Observer) -> Self {
        let pipe = std::env::var_os(VARIABLE).and_then(|path| File::options().append(true).open(path).ok());
        Self { observer, pipe }
    }

    /// The lines that a resumed run has already.
    pub fn copy_log(&mut self, path: &Path) {
        let log = self.pipe.as_ref().and_then(|_| Reader::open(path).ok());
        for entry in log.into_iter().flatten().map_while(Result::ok) {
            self.copy(|| Some(entry.raw));
        }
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
            self.copy(|| serde_json::to_string(line).ok());
        }
        self.observer.update(update)
    }
}
