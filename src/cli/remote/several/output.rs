//! What several hosts print on stdout, as one valid output in which everything names its host.

use std::io::{self, Write};

use super::{Hosts, documents, outcome};
use crate::cli::{Format, print};
use crate::protocol::ExitMessage;

/// These may go on for hours, so their rows can't wait for the end.
const LONG_COMMANDS: [&str; 5] = ["soak", "watch", "monitor", "exec", "tune"];

pub struct Output<'a> {
    names: &'a [String],
    format: Format,
    /// Whether lines are printed as they come.
    is_live: bool,
    /// By host.
    held: Vec<Vec<u8>>,
}

impl<'a> Output<'a> {
    pub fn new(hosts: &'a Hosts, format: Format, verb: &str) -> Self {
        let is_live = format == Format::Json || (format == Format::Table && LONG_COMMANDS.contains(&verb));
        Self { names: &hosts.names, format, is_live, held: vec![Vec::new(); hosts.names.len()] }
    }

    /// A line lacks its newline if the host's output ended there, as when its connection dropped.
    pub fn line(&mut self, host: usize, line: &[u8]) -> io::Result<()> {
        let (name, text) = (&self.names[host], line.strip_suffix(b"\n"));
        if text.is_none() && !self.format.is_for_people() {
            return Ok(());
        }
        let text = text.unwrap_or(line);
        if !self.is_live {
            self.held[host].extend([text, b"\n"].concat());
            return Ok(());
        }
        // A host's name has no character that JSON would have to escape.
        let (mark, rest) = match (self.format, text) {
            (Format::Json, [b'{', rest @ ..]) if rest.starts_with(b"\"") => {
                (format!("{{\"host\":\"{name}\","), rest)
            }
            (Format::Json, _) => {
                print::news(&format!("{name}: {}", String::from_utf8_lossy(text)));
                return Ok(());
            }
            _ => {
                let width = self.names.iter().map(|name| name.chars().count()).max().unwrap_or_default();
                (format!("{:width$} ", format!("{name}:"), width = width + 1), text)
            }
        };
        io::stdout().write_all(&[mark.as_bytes(), rest, b"\n"].concat())
    }

    /// A host's tables stay together, and come as soon as it has ended.
    pub fn end(&mut self, host: usize, end: &ExitMessage) -> io::Result<()> {
        if self.is_live || !self.format.is_for_people() {
            return Ok(());
        }
        write!(io::stdout(), "{}", if self.format == Format::Markdown { "### " } else { "== " })?;
        let outcome = outcome(end);
        print::line(
            self.format,
            &format!("{}: {}", self.names[host], outcome.lines().next().unwrap_or_default()),
        )?;
        io::stdout().write_all(&std::mem::take(&mut self.held[host]))?;
        writeln!(io::stdout())
    }

    /// Prints the formats that are one document.
    pub fn finish(self, ends: &[ExitMessage]) -> io::Result<()> {
        let parts = self.names.iter().zip(&self.held).zip(ends);
        let parts: Vec<_> = parts
            .map(|((host, text), end)| documents::Part { host, text: String::from_utf8_lossy(text), end })
            .collect();
        match self.format {
            Format::Csv => documents::print_csv(&parts),
            Format::Junit => documents::print_junit(&parts),
            Format::Prometheus => documents::print_prometheus(&parts),
            Format::Table | Format::Markdown | Format::Json | Format::Perfetto => Ok(()),
        }
    }
}
