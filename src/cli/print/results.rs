//! Prints the results of runs, as they come or from a log.

use std::collections::HashSet;
use std::io::{self, BufWriter, Stdout, Write};

use serde_json::Value;

use super::columns::{self, Cells, Layout};
use super::{Format, Sheet, advice, peaks, write_line, write_markdown_header, write_markdown_row};
use crate::analysis::figures;
use crate::analysis::health::peaks::Peaks;
use crate::analysis::sweep::Sweep;
use crate::record::{Clock, Line, Record, Start, Status, Task, flat};
use crate::text::printable;

/// Enough for any run, and a bound for a soak whose notes all differ.
const MAX_NOTES_REMEMBERED: usize = 1000;

pub struct ResultsPrinter {
    format: Format,
    verbose: u8,
    out: BufWriter<Stdout>,
    sheet: Sheet,
    sweep: Sweep,
    peaks: Peaks,
    /// The run of the rows above, and their layout.
    above: Option<(String, Layout)>,
    /// The layout of the next run's table.
    expected: Layout,
    notes_shown: HashSet<String>,
    /// The latest run that is a tune. Its choice takes the place of a sweep's advice.
    tune: Option<String>,
}

impl ResultsPrinter {
    pub fn new(format: Format, verbose: u8) -> Self {
        let (out, sheet) = (BufWriter::new(io::stdout()), Sheet::with_columns_of(&blank_result()));
        Self {
            format,
            verbose,
            out,
            sheet,
            sweep: Sweep::default(),
            peaks: Peaks::default(),
            above: None,
            expected: Layout::default(),
            notes_shown: HashSet::new(),
            tune: None,
        }
    }

    /// Makes room in the table for the cases that a run announces.
    pub fn make_room_for(&mut self, start: &Start) {
        self.expected = Layout::for_run(start);
        self.tune = (start.task == Task::Tune).then(|| start.stamp.run.clone());
    }

    /// Prints a result at once, except as CSV, whose header depends on all of them.
    pub fn push(&mut self, record: &Record) -> io::Result<()> {
        self.push_logged(record, &serde_json::to_string(&Line::Result(Box::new(record.clone())))?)?;
        self.out.flush()
    }

    /// Takes a result with the JSON that it was read from, which may have fields that we don't know.
    pub fn push_logged(&mut self, record: &Record, raw: &str) -> io::Result<()> {
        match self.format {
            Format::Csv => {
                self.sheet.push(&serde_json::from_str(raw)?, |_, value| flat::cell(value));
                Ok(())
            }
            Format::Table | Format::Markdown => self.write_row(record),
            _ => writeln!(self.out, "{raw}"),
        }
    }

    /// Prints what had to wait for the last result. Calling it again prints nothing more.
    pub fn finish(&mut self) -> io::Result<()> {
        if self.format == Format::Csv {
            std::mem::take(&mut self.sheet).write_csv(&mut self.out)?;
        }
        self.write_findings()?;
        self.out.flush()
    }

    fn write_findings(&mut self) -> io::Result<()> {
        peaks::write(&mut self.out, self.format, &std::mem::take(&mut self.peaks), self.verbose > 0)?;
        advice::write(&mut self.out, self.format, &std::mem::take(&mut self.sweep).advice())
    }

    fn write_row(&mut self, record: &Record) -> io::Result<()> {
        let cells = columns::cells(record);
        let layout = self.write_heading(record, &cells)?;
        if self.tune.as_ref() != Some(&record.stamp.run) {
            self.sweep.push(record);
        }
        self.peaks.add(record, &[]);
        let mut details = columns::details(record, self.verbose);
        details.extend(record.notes.iter().filter(|note| self.is_news(record, note)).cloned());
        if self.format == Format::Markdown {
            let row: Vec<String> =
                layout.select(cells).map(|(_, cell)| cell).chain([details.join("; ")]).collect();
            return write_markdown_row(&mut self.out, &row);
        }
        writeln!(self.out, "{}", layout.align(cells))?;
        details.iter().try_for_each(|line| writeln!(self.out, "    {}", printable(line)))
    }

    /// A note that every case repeats is shown once, but a failure always says why.
    fn is_news(&mut self, record: &Record, note: &str) -> bool {
        if self.notes_shown.len() >= MAX_NOTES_REMEMBERED {
            self.notes_shown.clear();
        }
        self.notes_shown.insert(note.into()) || record.status != Status::Ok || self.verbose > 0
    }

    /// Starts a new table for a new run or a new layout, and returns the layout now in use.
    fn write_heading(&mut self, record: &Record, cells: &Cells) -> io::Result<Layout> {
        let before =
            self.above.as_ref().filter(|(run, _)| *run == record.stamp.run).map(|(_, layout)| *layout);
        let layout = before.unwrap_or_else(|| std::mem::take(&mut self.expected)).fitting(record, cells);
        if before == Some(layout) {
            return Ok(layout);
        }
        if self.above.replace((record.stamp.run.clone(), layout)).is_some() {
            if before.is_none() {
                self.write_findings()?;
            }
            writeln!(self.out)?;
        }
        if before.is_none() {
            self.notes_shown.clear();
            self.write_machine(record)?;
        }
        if self.format == Format::Markdown {
            let titles = layout.select(columns::titles()).map(|(_, title)| title);
            write_markdown_header(&mut self.out, &titles.chain(["notes".into()]).collect::<Vec<_>>())?;
        } else {
            writeln!(self.out, "{}", layout.align(columns::titles()))?;
        }
        Ok(layout)
    }

    fn write_machine(&mut self, record: &Record) -> io::Result<()> {
        let (board, device) = (&record.board, record.device.as_ref());
        let heading = format!("run {}  {}", record.stamp.run, figures::machine(board, device));
        let mut lines = [heading.trim_end()].into_iter().chain(figures::caveat(board, device));
        lines.try_for_each(|line| write_line(&mut self.out, self.format, line))
    }
}

/// A result with every part that may be null, so that CSV has their columns on any machine.
fn blank_result() -> Value {
    let clock = Clock { emc: Some(<_>::default()), cpu: Some(<_>::default()), ..Clock::default() };
    let (device, power, thermal) = (Some(<_>::default()), Some(<_>::default()), Some(<_>::default()));
    serde_json::json!(Line::Result(Box::new(Record { device, clock, power, thermal, ..Record::default() })))
}
