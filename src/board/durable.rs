//! Small files, mostly JSON, that must be whole, and current, after a power cut.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// None where there is no such file.
pub fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match fs::read(path) {
        Err(error) if is_absent(&error) => Ok(None),
        bytes => {
            let bytes = bytes.with_context(|| format!("cannot read {}", path.display()))?;
            serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged", path.display()))
        }
    }
}

pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    replace(path, |draft| draft.write_all(&serde_json::to_vec(value)?))
}

/// The file is on the disk, for any user to read, when this returns. A reader never sees part of it.
pub fn replace(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> Result<()> {
    let saved = || -> io::Result<()> {
        if let Some(folder) = path.parent().filter(|folder| !folder.is_dir()) {
            fs::create_dir_all(folder)?;
            fs::set_permissions(folder, Permissions::from_mode(0o755))?;
            sync_folder_of(folder)?;
        }
        let mut draft = path.as_os_str().to_owned();
        draft.push(".new");
        // The folder may be another user's, so a link that is in the draft's place must not be followed.
        let _ = fs::remove_file(&draft);
        let mut file = File::create_new(&draft)?;
        file.set_permissions(Permissions::from_mode(0o644))?;
        fill(&mut file)?;
        file.sync_all()?;
        fs::rename(draft, path)?;
        sync_folder_of(path)
    };
    saved().with_context(|| format!("cannot write {}", path.display()))
}

/// False if it wasn't there.
pub fn remove(path: &Path) -> Result<bool> {
    if fs::symlink_metadata(path).is_err_and(|error| is_absent(&error)) {
        return Ok(false);
    }
    let removed = fs::remove_file(path).and_then(|()| sync_folder_of(path));
    removed.map(|()| true).with_context(|| format!("cannot remove {}", path.display()))
}

/// Puts a file that another program has written on the disk.
pub fn sync(path: &Path) -> Result<()> {
    let synced = File::open(path).and_then(|file| file.sync_all()).and_then(|()| sync_folder_of(path));
    synced.with_context(|| format!("cannot put {} on the disk", path.display()))
}

fn sync_folder_of(path: &Path) -> io::Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    File::open(folder.unwrap_or(Path::new(".")))?.sync_all()
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}
