//! What the service must still know after a restart or a power cut.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow};
use serde::{Deserialize, Serialize};

use super::{journal, lock};
use crate::record::RunId;
use crate::service::protocol::BootRun;

const FILE_NAME: &str = "service.json";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entries {
    /// The boot in which the service last started.
    pub boot_id: Option<String>,
    pub boot_run: BootRun,
    /// It was queued, and its turn has not come.
    pub boot_run_is_due: bool,
    /// The run that was in progress, or that is to be carried on.
    pub unfinished: Option<RunId>,
}

pub struct Ledger {
    folder: PathBuf,
    entries: Mutex<Entries>,
    _one_service_only: File,
}

impl Ledger {
    pub fn open(state_dir: &Path) -> Result<Self> {
        let guard = fs::create_dir_all(state_dir)
            .and_then(|()| File::create(state_dir.join("service.lock")))
            .with_context(|| format!("cannot write to {}", state_dir.display()))?;
        guard.try_lock().map_err(|_| anyhow!("another service already logs to {}", state_dir.display()))?;
        let path = state_dir.join(FILE_NAME);
        let entries = fs::read(&path).ok().and_then(|bytes| {
            let damaged = |error: &_| journal::warn(format!("{} is damaged: {error}", path.display()));
            serde_json::from_slice(&bytes).inspect_err(damaged).ok()
        });
        let entries = Mutex::new(entries.unwrap_or_default());
        Ok(Self { folder: state_dir.to_owned(), entries, _one_service_only: guard })
    }

    pub fn entries(&self) -> Entries {
        lock(&self.entries).clone()
    }

    /// The change is on the disk when this returns.
    pub fn change(&self, change: impl FnOnce(&mut Entries)) -> Result<()> {
        let mut entries = lock(&self.entries);
        change(&mut entries);
        self.save(&entries).with_context(|| format!("cannot write {}", self.folder.join(FILE_NAME).display()))
    }

    fn save(&self, entries: &Entries) -> io::Result<()> {
        let draft = self.folder.join("service.json.new");
        let mut file = File::create(&draft)?;
        file.write_all(&serde_json::to_vec(entries)?)?;
        file.sync_all()?;
        fs::rename(draft, self.folder.join(FILE_NAME))?;
        File::open(&self.folder)?.sync_all()
    }
}
