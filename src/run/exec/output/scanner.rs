//! Finds the figures in one stream of the command's output.

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::babelstream::BabelStream;
use super::llama_bench::LlamaBench;
use super::reader::OutputReader;
use super::trtexec::Trtexec;
use crate::plan::{Capture, KnownProgram, ProgramPlan};
use crate::run::exec::figure::ProgramFigure;
use crate::run::exec::line_buffer::{LineBuffer, excerpt, lines_of};

/// Colours and cursor moves, which a program may add only when it writes to a terminal.
static ESCAPES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]").expect("the pattern is valid"));

pub struct Scanner {
    lines: LineBuffer,
    /// Each with whether it has found a number.
    captures: Vec<(Capture, bool)>,
    reader: Option<Box<dyn OutputReader>>,
    is_stdout: bool,
    has_rate: bool,
}

impl Scanner {
    pub fn of_stdout(plan: &ProgramPlan) -> Self {
        let reader = plan.parse.map(|program| -> Box<dyn OutputReader> {
            match program {
                KnownProgram::Trtexec => Box::<Trtexec>::default(),
                KnownProgram::LlamaBench => Box::<LlamaBench>::default(),
                KnownProgram::BabelStream => Box::<BabelStream>::default(),
            }
        });
        let captures = plan.capture.iter().map(|capture| (capture.clone(), false)).collect();
        Self { lines: LineBuffer::default(), captures, reader, is_stdout: true, has_rate: false }
    }

    /// A reader takes no figures from stderr, where llama-bench can repeat them in another format.
    pub fn of_stderr(plan: &ProgramPlan) -> Self {
        Self { is_stdout: false, ..Self::of_stdout(plan) }
    }

    pub fn with_arguments(mut self, arguments: &str) -> Self {
        self.reader.iter_mut().for_each(|reader| reader.note_arguments(arguments));
        self
    }

    pub fn feed(&mut self, bytes: &[u8]) -> Vec<ProgramFigure> {
        let (mut lines, mut found) = (std::mem::take(&mut self.lines), Vec::new());
        lines.feed(bytes, |block| match block {
            Some(block) if memchr::memchr(0x1b, block).is_some() => {
                self.scan(&ESCAPES.replace_all(block, b""), &mut found)
            }
            Some(block) => self.scan(block, &mut found),
            None => found.push(ProgramFigure::Ignored("a line of more than 64 KiB in the output".into())),
        });
        self.lines = lines;
        self.has_rate |= found.iter().any(|figure| matches!(figure, ProgramFigure::Rate(_)));
        found
    }

    fn scan(&mut self, block: &[u8], found: &mut Vec<ProgramFigure>) {
        for (capture, has_found) in &mut self.captures {
            *has_found |= apply(capture, block, found);
        }
        let Some(reader) = &mut self.reader else { return };
        for line in lines_of(block).map(String::from_utf8_lossy) {
            if reader.is_failed_check(&line) {
                found.push(ProgramFigure::Wrong(excerpt(line.as_bytes())));
            } else if self.is_stdout {
                reader.read(&line, found);
            }
        }
    }

    /// What none of a run's streams held.
    pub fn missing(streams: &[Self]) -> Option<String> {
        let first = streams.first()?;
        let reader = first.reader.as_ref().filter(|_| !streams.iter().any(|stream| stream.has_rate));
        let reader = reader
            .map(|reader| format!("--parse found no result on stdout: it looked for {}", reader.looks_for()));
        let is_missing = |at: &usize| !streams.iter().any(|stream| stream.captures[*at].1);
        let captures = (0..first.captures.len()).filter(is_missing);
        let captures =
            captures.map(|at| format!("--capture '{}' found no number in the output", first.captures[at].0));
        reader.into_iter().chain(captures).reduce(|all, next| format!("{all}; {next}"))
    }
}

/// Returns whether any line of the block had a number for the capture.
fn apply(Capture { name, pattern }: &Capture, block: &[u8], found: &mut Vec<ProgramFigure>) -> bool {
    // One search rules most blocks out, unless the pattern has anchors that would mean the block's ends.
    if !pattern.is_match(block)
        && ![r"\A", r"\z", "-m"].iter().any(|anchor| pattern.as_str().contains(anchor))
    {
        return false;
    }
    let figure = |number: &str| match name.as_str() {
        "latency_s" => ProgramFigure::latency(number, 1e9),
        "latency_ms" => ProgramFigure::latency(number, 1e6),
        "latency_us" => ProgramFigure::latency(number, 1e3),
        "work" => ProgramFigure::work(number),
        name => ProgramFigure::metric(name, number),
    };
    let (mut groups, mut has_found) = (pattern.capture_locations(), false);
    for line in lines_of(block) {
        let mut from = 0;
        while let Some(whole) =
            (from < line.len()).then(|| pattern.captures_read_at(&mut groups, line, from)).flatten()
        {
            from = whole.end().max(from + 1);
            let Some((start, end)) = (1..groups.len()).find_map(|group| groups.get(group)) else { continue };
            let number = String::from_utf8_lossy(&line[start..end]);
            let figure = figure(number.trim());
            has_found |= figure.is_some();
            found.push(figure.unwrap_or_else(|| {
                ProgramFigure::Ignored(format!(
                    "'{}', which is no value for --capture {name}",
                    excerpt(&line[start..end])
                ))
            }));
        }
    }
    has_found
}
