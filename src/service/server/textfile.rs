//! Keeps the newest runs' figures in a file for node_exporter's textfile collector.

use std::io;
use std::path::Path;
use std::process::Stdio;

use super::{Service, syslog};
use crate::board::durable;
use crate::process::this_program;

/// A failure is only logged: runs matter more than their export.
pub fn update(service: &Service) {
    let Some(path) = &service.settings.textfile else { return };
    let Err(error) = write(service, path) else { return };
    let hint = match error.downcast_ref().map(io::Error::kind) {
        Some(io::ErrorKind::ReadOnlyFilesystem) => {
            "; the folder must exist when the service starts, and be in its ReadWritePaths= \
             (`sudo systemctl edit jetbench`)"
        }
        _ => "",
    };
    syslog::warn(format!("textfile: {error:#}{hint}"));
}

/// Another process reads the logs, so that the idle service stays small.
fn write(service: &Service, path: &Path) -> anyhow::Result<()> {
    let mut show = this_program();
    show.args(["show", "--format=prometheus", "--state-dir"]).arg(&service.environment.state_dir);
    show.arg(format!("--newest-of={}", service.board.info().id.unwrap_or_default())).stdin(Stdio::null());
    durable::replace(path, |draft| {
        let shown = show.stdout(draft.try_clone()?).output()?;
        let why = || format!("{} ({})", String::from_utf8_lossy(&shown.stderr).trim(), shown.status);
        if shown.status.success() { Ok(()) } else { Err(io::Error::other(why())) }
    })
}
