//! One stdin for several readers. It is kept in a temporary file, so that a slow reader holds up no other.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};

pub struct SharedStdin {
    so_far: File,
    /// Set at the end of stdin, with the error if one ended it.
    end: OnceLock<Option<String>>,
}

pub struct Reader {
    shared: Arc<SharedStdin>,
    offset: u64,
}

impl SharedStdin {
    pub fn new() -> Result<Arc<Self>> {
        let so_far = tempfile::tempfile().context("cannot make a temporary file for stdin")?;
        Ok(Arc::new(Self { so_far, end: OnceLock::new() }))
    }

    pub fn reader(self: &Arc<Self>) -> Reader {
        Reader { shared: Arc::clone(self), offset: 0 }
    }

    pub fn problem(&self) -> Option<String> {
        self.end.get()?.clone()
    }

    /// Reads on, unless another reader has got past `offset` meanwhile.
    fn extend(&self, offset: u64, buffer: &mut [u8]) -> io::Result<()> {
        let mut stdin = io::stdin().lock();
        if self.end.get().is_none() && self.so_far.metadata()?.len() == offset {
            match stdin.read(buffer)? {
                0 => drop(self.end.set(None)),
                length => (&self.so_far).write_all(&buffer[..length])?,
            }
        }
        Ok(())
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let shared = &self.shared;
        if shared.so_far.metadata()?.len() == self.offset {
            match shared.extend(self.offset, buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => return Err(error),
                Err(error) => drop(shared.end.set(Some(error.to_string()))),
                Ok(()) => {}
            }
        }
        let length = shared.so_far.read_at(buffer, self.offset)?;
        self.offset += length as u64;
        Ok(length)
    }
}
