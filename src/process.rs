//! Starts this program again: as a worker, a guardian or a supervisor.

use std::os::unix::process::CommandExt;
use std::process::Command;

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
