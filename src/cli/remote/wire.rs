//! What crosses the SSH connection: a line of JSON each way, and then frames.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};

use nix::libc;
use serde::{Deserialize, Serialize};

use crate::process::lines::{self, MAX_MESSAGE_BYTES};
use crate::protocol::{Hello, Opening};
use crate::record::RunId;

/// Starts the board's first line, which a login script's output may come before.
pub const GREETING: &str = "jetbench-relay ";
pub const CHUNK_BYTES: usize = 32 << 10;
/// At most so many chunks of stdin are sent ahead, so that an interrupt never waits behind them.
pub const STDIN_WINDOW: usize = 32;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "errand", rename_all = "snake_case")]
pub enum RelayRequest {
    Command {
        words: Vec<OsString>,
        terminal: Option<Terminal>,
        /// The text of `--plan`, for a command whose stdin has another use.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        plan: Option<String>,
    },
    Fetch {
        runs: Vec<RunId>,
    },
}

impl RelayRequest {
    /// The line that asks for it.
    pub fn opening(self) -> io::Result<String> {
        lines::encode(&Opening { hello: Hello::ours(), request: self })
    }
}

/// The terminal behind the user's stderr.
#[derive(Debug, Serialize, Deserialize)]
pub struct Terminal {
    pub name: String,
    pub rows: u16,
    pub columns: u16,
    pub stdout_too: bool,
}

impl Terminal {
    pub fn ours() -> Option<Self> {
        let mut size = libc::winsize { ws_row: 0, ws_col: 0, ws_xpixel: 0, ws_ypixel: 0 };
        // SAFETY: this ioctl writes one `winsize`, and is given one.
        let known = unsafe { libc::ioctl(libc::STDERR_FILENO, libc::TIOCGWINSZ, &raw mut size) } == 0;
        known.then(|| Self {
            name: std::env::var("TERM").unwrap_or_default(),
            rows: size.ws_row,
            columns: size.ws_col,
            stdout_too: io::stdout().is_terminal(),
        })
    }
}

/// A frame is one of these, four bytes of length (high byte first), and that many bytes.
pub mod tag {
    /// To the board. An empty one ends the input.
    pub const STDIN: u8 = b'0';
    pub const INTERRUPT: u8 = b'C';
    /// From the board: it has room for another chunk of stdin.
    pub const MORE: u8 = b'M';
    pub const STDOUT: u8 = b'1';
    pub const STDERR: u8 = b'2';
    /// The id of the next run that was to be fetched.
    pub const RUN: u8 = b'R';
    /// A line of a log.
    pub const LINE: u8 = b'L';
    /// The exit message, as JSON. Always the last.
    pub const EXIT: u8 = b'X';
}

/// Sends whole frames, from any thread.
#[derive(Clone)]
pub struct FrameSender(Arc<Mutex<dyn Write + Send>>);

impl FrameSender {
    pub fn new(to: impl Write + Send + 'static) -> Self {
        Self(Arc::new(Mutex::new(to)))
    }

    pub fn send(&self, tag: u8, payload: &[u8]) -> io::Result<()> {
        let mut to = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        to.write_all(&[&[tag][..], &(payload.len() as u32).to_be_bytes(), payload].concat())?;
        to.flush()
    }
}

/// `None` where the connection has ended, or carries something other than frames.
pub fn receive(from: &mut impl Read) -> Option<(u8, Vec<u8>)> {
    let mut header = [0; 5];
    from.read_exact(&mut header).ok()?;
    let [tag, length @ ..] = header;
    let length = Some(u32::from_be_bytes(length) as usize).filter(|&length| length <= MAX_MESSAGE_BYTES)?;
    let mut payload = vec![0; length];
    from.read_exact(&mut payload).ok()?;
    Some((tag, payload))
}

/// Whatever can be read next; `None` at the end, which a terminal tells with an error.
pub fn read_chunk(from: &mut impl Read) -> Option<Vec<u8>> {
    let mut chunk = vec![0; CHUNK_BYTES];
    loop {
        match from.read(&mut chunk) {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(0) | Err(_) => return None,
            Ok(length) => return Some(chunk[..length].to_vec()),
        }
    }
}
