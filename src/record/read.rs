//! Reads a log, or results printed as JSON or CSV, one line at a time and in bounded memory.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use super::{Line, SCHEMA, flat};
use crate::error::bad_input;

pub const MAX_LINE_BYTES: u64 = 16 << 20;
const MAX_DAMAGE_LISTED: usize = 10;
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// One line of a log.
#[derive(Debug)]
pub struct Entry {
    pub line: Line,
    /// The line as it was written, with the fields that this version doesn't know.
    pub raw: String,
}

/// Skips damaged lines, which [`Reader::damage`] then names. An error ends the reading.
pub struct Reader {
    path: PathBuf,
    source: BufReader<File>,
    /// The columns, if the file is CSV.
    header: Option<Vec<String>>,
    lines_read: u64,
    bytes_read: u64,
    sound_bytes: u64,
    entries: u64,
    /// A line that stops short. It is damage only if another follows it.
    torn: Option<String>,
    damage: Vec<String>,
    damaged_lines: usize,
    ended: bool,
}

/// Marks the refusal of a file that a later version wrote.
#[derive(Debug, thiserror::Error)]
#[error("{}: line {line} has schema {schema}", path.display())]
pub struct NewerSchema {
    path: PathBuf,
    line: u64,
    schema: u64,
}

impl Reader {
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self {
            path: path.into(),
            source: BufReader::new(file),
            header: None,
            lines_read: 0,
            bytes_read: 0,
            sound_bytes: 0,
            entries: 0,
            torn: None,
            damage: Vec::new(),
            damaged_lines: 0,
            ended: false,
        })
    }

    /// A sentence for each damaged line so far, with its file and number.
    pub fn damage(&self) -> Vec<String> {
        let unlisted = self.damaged_lines - self.damage.len();
        let rest = (unlisted > 0).then(|| format!("{unlisted} more damaged lines were skipped"));
        self.damage.iter().chain(&rest).map(|what| format!("{}: {what}", self.path.display())).collect()
    }

    /// How much of the file so far comes before a torn tail.
    pub fn sound_bytes(&self) -> u64 {
        self.sound_bytes
    }

    fn next_entry(&mut self) -> Result<Option<Entry>> {
        loop {
            let (number, start) = (self.lines_read + 1, self.bytes_read);
            let Some(bytes) = self.next_line()? else { return self.end() };
            let whole = bytes.ends_with(b"\n");
            if whole {
                self.sound_bytes = self.bytes_read;
            }
            let length =
                bytes.iter().rposition(|byte| !b"\0\r\n\t ".contains(byte)).map_or(0, |last| last + 1);
            let text = bytes[..length].strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes[..length]);
            if text.is_empty() {
                continue;
            }
            if let Some(torn) = self.torn.take() {
                self.note_damage(torn);
            }
            // A power cut leaves zeros in place of lost bytes, and the next line may follow straight on.
            let after_zeros = if text.contains(&0) { text.rsplit(|&byte| byte == 0).next() } else { None };
            match self.parse(after_zeros.unwrap_or(text), number)? {
                Parsed::Entry(entry) => {
                    if after_zeros.is_some() {
                        self.note_damage(format!(
                            "line {number} starts with a stretch that was never written"
                        ));
                    }
                    self.sound_bytes = self.sound_bytes.max(start + length as u64);
                    self.entries += 1;
                    return Ok(Some(entry));
                }
                Parsed::Header(header) => self.header = Some(header),
                Parsed::Damaged { why, stops_short } => {
                    let what = format!("line {number} is damaged and was skipped ({why})");
                    if stops_short || (!whole && (self.entries > 0 || text.starts_with(b"{"))) {
                        self.torn = Some(what)
                    } else {
                        self.note_damage(what)
                    }
                }
            }
        }
    }

    fn end(&self) -> Result<Option<Entry>> {
        match self.damage.first() {
            Some(first) if self.entries == 0 => Err(bad_input!(
                "{} is neither a jetbench log nor results printed as json or csv: {first}. \
                 JSON needs one object a line, as `jq -c` writes it; CSV needs commas, and jetbench's own header",
                self.path.display()
            )),
            _ => Ok(None),
        }
    }

    /// The next line, or for CSV as many as a quoted cell spans.
    fn next_line(&mut self) -> Result<Option<Vec<u8>>> {
        let mut bytes = Vec::new();
        let mut in_quotes = false;
        loop {
            let known = bytes.len();
            let room = MAX_LINE_BYTES + 1 - known as u64;
            let read = self.source.by_ref().take(room).read_until(b'\n', &mut bytes);
            self.bytes_read += read.with_context(|| format!("cannot read {}", self.path.display()))? as u64;
            self.lines_read += 1;
            if let Some(problem) =
                Some(&bytes).filter(|_| self.lines_read == 1).and_then(|line| missaved(line))
            {
                return Err(bad_input!("{} {problem}", self.path.display()));
            }
            if bytes.len() as u64 > MAX_LINE_BYTES {
                self.skip_zeros(&bytes)?;
                return Ok(Some(bytes));
            }
            // A label's key may put a line break in the header too.
            if self.header.is_some() || (self.entries == 0 && is_header_start(&bytes)) {
                in_quotes ^= bytes[known..].iter().filter(|&&byte| byte == b'"').count() % 2 == 1;
            }
            if !in_quotes || bytes.len() == known {
                return Ok((!bytes.is_empty()).then_some(bytes));
            }
        }
    }

    /// Only the zeros of a power cut may outrun the limit, and only in a file that has an end.
    fn skip_zeros(&mut self, line: &[u8]) -> Result<()> {
        if !line.ends_with(&[0]) || !self.source.get_ref().metadata()?.is_file() {
            return Err(bad_input!(
                "{}: line {} is longer than the limit of {} MiB",
                self.path.display(),
                self.lines_read,
                MAX_LINE_BYTES >> 20
            ));
        }
        loop {
            let zeros = self.source.fill_buf()?.iter().take_while(|&&byte| byte == 0).count();
            if zeros == 0 {
                return Ok(());
            }
            self.source.consume(zeros);
            self.bytes_read += zeros as u64;
        }
    }

    fn parse(&self, text: &[u8], number: u64) -> Result<Parsed> {
        let raw = match (&self.header, std::str::from_utf8(text)) {
            (_, Err(error)) => return Ok(Parsed::damaged("not UTF-8", error.error_len().is_none())),
            (None, Ok(text)) if self.entries == 0 && !text.starts_with('{') => {
                let header = flat::cells(text).filter(|cells| cells.iter().any(|name| name == "schema"));
                match header {
                    Some(header) => return Ok(Parsed::Header(header)),
                    None => text.to_owned(),
                }
            }
            (None, Ok(text)) => text.trim_start().to_owned(),
            (Some(header), Ok(text)) => match flat::cells(text).unwrap_or_default() {
                cells if cells == *header => return Ok(Parsed::Header(cells)),
                cells if cells.len() == header.len() => flat::nest(header, cells).to_string(),
                cells => {
                    let why = format!("{} cells under {} columns", cells.len(), header.len());
                    return Ok(Parsed::damaged(why, cells.len() < header.len()));
                }
            },
        };
        let line = serde_json::from_str::<Line>(&raw);
        let schema = line.as_ref().ok().and_then(stamp_of).map(|stamp| stamp.schema.into());
        if let Some(schema) = schema.or_else(|| schema_of(&raw)).filter(|&schema| schema > u64::from(SCHEMA))
        {
            let version = env!("CARGO_PKG_VERSION");
            let advice = bad_input!("jetbench {version} reads up to schema {SCHEMA}: upgrade it");
            return Err(advice.context(NewerSchema { path: self.path.clone(), line: number, schema }));
        }
        Ok(match line {
            Ok(line) => Parsed::Entry(Entry { line, raw }),
            Err(error) => Parsed::damaged(error.to_string().replace(" at line 1 ", " at "), error.is_eof()),
        })
    }

    fn note_damage(&mut self, what: String) {
        self.damaged_lines += 1;
        if self.damage.len() < MAX_DAMAGE_LISTED {
            self.damage.push(what.chars().take(300).collect());
        }
    }
}

impl Iterator for Reader {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Result<Entry>> {
        if self.ended {
            return None;
        }
        let next = self.next_entry().transpose();
        self.ended = !matches!(next, Some(Ok(_)));
        next
    }
}

/// What a file's first line shows to be wrong with the way that it was saved.
fn missaved(line: &[u8]) -> Option<&'static str> {
    match line {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => Some("is UTF-16 text: save it as UTF-8"),
        _ if !line.ends_with(b"\n") && line.trim_ascii().contains(&b'\r') => {
            Some("ends its lines in CR alone: save it with LF or CRLF")
        }
        _ => None,
    }
}

fn is_header_start(bytes: &[u8]) -> bool {
    bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes).starts_with(b"kind,")
}

enum Parsed {
    Entry(Entry),
    Header(Vec<String>),
    Damaged { why: String, stops_short: bool },
}

impl Parsed {
    fn damaged(why: impl Into<String>, stops_short: bool) -> Self {
        Self::Damaged { why: why.into(), stops_short }
    }
}

pub fn stamp_of(line: &Line) -> Option<&super::Stamp> {
    match line {
        Line::Start(start) => Some(&start.stamp),
        Line::Result(record) => Some(&record.stamp),
        Line::Event(event) => Some(&event.stamp),
        Line::End(end) => Some(&end.stamp),
        Line::Unknown => None,
    }
}

/// The schema of a line that this version can't otherwise read.
fn schema_of(raw: &str) -> Option<u64> {
    #[derive(Deserialize)]
    struct Versioned {
        schema: u64,
    }
    serde_json::from_str::<Versioned>(raw).ok().map(|line| line.schema)
}

/// Whether a process is writing the log now.
pub fn is_being_written(path: &Path) -> io::Result<bool> {
    Ok(matches!(File::open(path)?.try_lock_shared(), Err(std::fs::TryLockError::WouldBlock)))
}
