//! Starts this program again: as a worker, a guardian or a supervisor. They talk in lines of JSON.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use serde::Serialize;

/// Through `/proc`, which still finds the running version after an upgrade has replaced its file,
/// and which a user who can't enter the file's folder may follow too.
pub fn this_program() -> Command {
    let mut command = Command::new("/proc/self/exe");
    command.arg0("jetbench");
    command
}

/// A process started that way would be listed as `exe`.
pub fn take_own_name() {
    let _ = nix::sys::prctl::set_name(c"jetbench");
}

/// Sends a message as one line, in one write.
pub fn send(mut to: impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    to.write_all(&line)?;
    to.flush()
}
