//! Splits a log or CSV file into lines, whatever its encoding and line ends, within limits on their size.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::error::bad_input;
use crate::input::as_utf8;

pub const MAX_LINE_BYTES: u64 = 16 << 20;
/// A file has an end, and so needs no such limit.
const MAX_PIPE_BYTES: u64 = 1 << 30;

pub struct LineSource {
    pub path: PathBuf,
    /// False for a pipe or a device, which may never end.
    pub is_file: bool,
    pub lines_read: u64,
    pub bytes_read: u64,
    text: BufReader<Box<dyn Read + Send>>,
}

impl LineSource {
    pub fn open(path: &Path) -> Result<Self> {
        let mut file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        let is_file = file.metadata()?.is_file();
        if is_file {
            // On macOS each opening of /dev/stdin goes on where the last one stopped.
            file.rewind()?;
        }
        let text = BufReader::new(Box::new(as_utf8(file)) as _);
        Ok(Self { path: path.into(), is_file, lines_read: 0, bytes_read: 0, text })
    }

    /// Appends the next line to `bytes`, with its LF, CRLF or CR. False if none is left, or `bytes` is full.
    pub fn append_line(&mut self, bytes: &mut Vec<u8>) -> Result<bool> {
        let known = bytes.len();
        self.read_to_line_end(bytes).with_context(|| format!("cannot read {}", self.path.display()))?;
        self.bytes_read += (bytes.len() - known) as u64;
        self.lines_read += 1;
        if !self.is_file && self.bytes_read > MAX_PIPE_BYTES {
            let (path, limit) = (self.path.display(), MAX_PIPE_BYTES >> 30);
            return Err(bad_input!("{path} is longer than a pipe's limit of {limit} GiB: save it as a file"));
        }
        if bytes.len() as u64 > MAX_LINE_BYTES {
            self.skip_zeros(bytes)?;
            return Ok(false);
        }
        Ok(bytes.len() > known)
    }

    fn read_to_line_end(&mut self, bytes: &mut Vec<u8>) -> std::io::Result<()> {
        while bytes.len() as u64 <= MAX_LINE_BYTES {
            let buffered = self.text.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', buffered);
            let length = end.map_or(buffered.len(), |end| end + 1);
            bytes.extend(&buffered[..length]);
            self.text.consume(length);
            if end.is_some() && bytes.ends_with(b"\r") && self.text.fill_buf()?.starts_with(b"\n") {
                continue;
            }
            if end.is_some() || length == 0 {
                break;
            }
        }
        Ok(())
    }

    /// Only the zeros of a power cut may outrun the limit, and only in a file that has an end.
    fn skip_zeros(&mut self, line: &[u8]) -> Result<()> {
        if line[MAX_LINE_BYTES as usize] != 0 || !self.is_file {
            let (path, line, limit) = (self.path.display(), self.lines_read, MAX_LINE_BYTES >> 20);
            return Err(bad_input!("{path}: line {line} is longer than the limit of {limit} MiB"));
        }
        while line.ends_with(&[0]) {
            let zeros = self.text.fill_buf()?.iter().take_while(|&&byte| byte == 0).count();
            if zeros == 0 {
                break;
            }
            self.text.consume(zeros);
            self.bytes_read += zeros as u64;
        }
        Ok(())
    }
}

#[test]
fn a_pipe_ends_at_its_limit_and_a_file_does_not() {
    for is_file in [false, true] {
        let text = BufReader::new(Box::new(&b"1\n2\n"[..]) as _);
        let bytes_read = MAX_PIPE_BYTES - 2;
        let mut source = LineSource { path: "-".into(), is_file, lines_read: 0, bytes_read, text };
        assert!(source.append_line(&mut Vec::new()).unwrap());
        assert_eq!(source.append_line(&mut Vec::new()).is_ok(), is_file);
    }
}
