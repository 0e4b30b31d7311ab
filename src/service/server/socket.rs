//! The listening socket, which only its owner and one group can connect to.

use std::fs::{self, Permissions};
use std::os::unix::fs::{FileTypeExt, PermissionsExt, chown};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use nix::sys::stat::{Mode, umask};
use nix::unistd::Gid;

pub struct Socket {
    pub listener: UnixListener,
    path: PathBuf,
}

impl Socket {
    /// Changes the umask for a moment, so it must be called before any thread is started.
    pub fn bind(path: &Path, group: Option<Gid>) -> Result<Self> {
        if let Ok(old) = path.symlink_metadata() {
            ensure!(old.file_type().is_socket(), "{} exists and is no socket: name another", path.display());
            ensure!(UnixStream::connect(path).is_err(), "a service already answers at {}", path.display());
        }
        Self::replace(path, group).with_context(|| {
            format!(
                "cannot listen on {} (choose another place with --socket or JETBENCH_SOCKET)",
                path.display()
            )
        })
    }

    fn replace(path: &Path, group: Option<Gid>) -> Result<Self> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        if path.exists() {
            fs::remove_file(path)?;
        }
        let usual = umask(Mode::from_bits_truncate(0o177));
        let listener = UnixListener::bind(path);
        umask(usual);
        let socket = Self { listener: listener?, path: path.to_owned() };
        if let Some(group) = group {
            chown(path, None, Some(group.as_raw()))?;
            fs::set_permissions(path, Permissions::from_mode(0o660))?;
        }
        Ok(socket)
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}
