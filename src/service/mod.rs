//! The service: a queue of runs behind a Unix socket, and the client that talks to it.

pub mod client;
pub mod protocol;
mod server;
pub mod supervisor;

use std::path::{Path, PathBuf};

pub use server::serve;

/// The socket that was named, or else the usual one.
pub fn socket_path(named: Option<&Path>, sysroot: &Path) -> PathBuf {
    named.map_or_else(|| sysroot.join("run/jetbench/socket"), Path::to_owned)
}
