//! Prints the samples of a trace as they come, in memory that doesn't grow with it.

use std::io::{self, BufWriter, Stdout, Write};

use serde_json::json;

use super::perfetto::PerfettoFile;
use super::sheet::plain;
use super::{Format, write_markdown_header, write_markdown_row};
use crate::analysis::figures::{self, celsius, megahertz, seconds, volts, watts};
use crate::record::{Line, RecentLatencies, TraceMark, TraceSample, Track, flat, spaced_words, word};
use crate::text::printable;

const MAX_MARKS_IN_A_ROW: usize = 4;

/// A column's title, its least width, and one row's cell.
type TraceCell = (String, usize, Option<String>);

pub struct TracePrinter {
    format: Format,
    verbose: u8,
    out: BufWriter<Stdout>,
    perfetto: PerfettoFile,
    /// The run and the columns of the rows above.
    run: String,
    header: Vec<String>,
}

impl TracePrinter {
    pub fn new(format: Format, verbose: u8) -> Self {
        let (out, perfetto) = (BufWriter::new(io::stdout()), PerfettoFile::default());
        Self { format, verbose, out, perfetto, run: String::new(), header: Vec::new() }
    }

    /// Takes a sample with its JSON, which may have fields that we don't know.
    pub fn push(&mut self, sample: &TraceSample, raw: &str) -> io::Result<()> {
        match self.format {
            Format::Perfetto => self.perfetto.push(&mut self.out, sample),
            Format::Csv => self.write_csv(sample),
            Format::Table | Format::Markdown => self.write_row(sample),
            _ => writeln!(self.out, "{raw}"),
        }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.format == Format::Perfetto {
            self.perfetto.finish(&mut self.out)?;
        }
        self.flush()
    }

    /// Another board has other rails and zones, and then the header comes again.
    fn write_csv(&mut self, sample: &TraceSample) -> io::Result<()> {
        let mut row = json!(Line::Sample(Box::new(TraceSample {
            latencies: Some(sample.latencies.unwrap_or_default()),
            marks: vec![TraceMark::default()],
            marks_left_out: Some(sample.marks_left_out.unwrap_or_default()),
            ..sample.clone()
        })));
        row["marks"] = json!(sample.marks);
        if sample.latencies.is_none() {
            row["latencies"] = json!({"count": 0, "mean_s": null, "max_s": null, "max_at_s": null});
        }
        let (mut header, mut cells) = (Vec::new(), Vec::new());
        flat::leaves(&row, &mut |path, value| {
            header.push(flat::guarded(path));
            cells.push(flat::cell(value));
        });
        let mut writer = csv::WriterBuilder::new().buffer_capacity(1024).from_writer(Vec::new());
        if header != self.header {
            writer.write_record(&header).map_err(plain)?;
            self.header = header;
        }
        writer.write_record(cells).map_err(plain)?;
        self.out.write_all(&writer.into_inner().map_err(|error| error.into_error())?)
    }

    /// A column appears with its first reading, under a new header, and then stays.
    fn write_row(&mut self, sample: &TraceSample) -> io::Result<()> {
        let is_new_run = self.run != sample.stamp.run;
        let mut cells = cells(sample, self.verbose);
        cells.retain(|(title, _, cell)| cell.is_some() || (!is_new_run && self.header.contains(title)));
        if is_new_run || !cells.iter().map(|(title, ..)| title).eq(&self.header) {
            if !self.header.is_empty() {
                writeln!(self.out)?;
            }
            self.run.clone_from(&sample.stamp.run);
            self.header = cells.iter().map(|(title, ..)| title.clone()).collect();
            if self.format == Format::Markdown {
                write_markdown_header(&mut self.out, &[&self.header[..], &["notes".into()]].concat())?;
            } else {
                writeln!(self.out, "{}", aligned(&cells, |(title, ..)| title))?;
            }
        }
        if self.format == Format::Markdown {
            let row = cells.into_iter().map(|(.., cell)| cell.unwrap_or_default()).chain([notes(sample)]);
            return write_markdown_row(&mut self.out, &row.collect::<Vec<_>>());
        }
        let row = aligned(&cells, |(.., cell)| cell.as_deref().unwrap_or("-"));
        writeln!(self.out, "{}", format!("{row}  {}", printable(&notes(sample))).trim_end())
    }
}

fn aligned(cells: &[TraceCell], text: fn(&TraceCell) -> &str) -> String {
    let padded =
        |cell: &TraceCell| format!("{:>1$}", printable(text(cell)), cell.1.max(cell.0.chars().count()));
    cells.iter().map(padded).collect::<Vec<_>>().join("  ")
}

/// Rails are shown where the board has no total, and with `-v`, which adds every zone too.
fn cells(sample: &TraceSample, verbose: u8) -> Vec<TraceCell> {
    let cell = |title: &str, width, text| (title.to_owned(), width, text);
    let percent = |share: f64| format!("{:.0}%", share * 100.0);
    let latency = |pick: fn(RecentLatencies) -> f64| sample.latencies.map(pick).map(seconds);
    let mut cells = vec![
        cell("time", 9, Some(format!("{:.2} s", sample.at_s))),
        cell("GPU", 9, sample.gpu_hz.map(megahertz)),
        cell("GPU load", 4, sample.gpu_load.map(percent)),
        cell("memory", 9, sample.emc_hz.map(megahertz)),
        cell("CPU", 9, sample.cpu_hz.map(megahertz)),
        // Its first reading comes late, and is not worth a second header.
        cell("CPU load", 4, Some(sample.cpu_load.map_or("-".into(), percent))),
        cell("power", 6, sample.power_w.map(watts)),
        cell("input", 7, sample.input_v.filter(|_| verbose > 0).map(volts)),
    ];
    let shows_rails = verbose > 0 || sample.power_w.is_none();
    let rails = sample.rails_w.iter();
    cells.extend(rails.map(|(name, rail)| cell(name, 6, rail.filter(|_| shows_rails).map(watts))));
    cells.push(cell("hottest", 7, sample.hottest_c().map(celsius)));
    let zones = sample.zones_c.iter().filter(|_| verbose > 0);
    cells.extend(zones.map(|(name, zone)| cell(name, 7, zone.map(celsius))));
    cells.push(cell("latency", 8, latency(|it| it.mean_s)));
    cells.push(cell("longest", 8, latency(|it| it.max_s)));
    cells
}

fn notes(sample: &TraceSample) -> String {
    let throttled = |cause| format!("throttled ({})", spaced_words(cause));
    let in_words = |mark: &TraceMark| match (&mark.name, mark.track) {
        (Some(name), Track::Event) => name.clone(),
        (Some(name), _) => format!("{name} begins"),
        (None, track) => format!("{} ends", word(track)),
    };
    let more = sample.marks.len().saturating_sub(MAX_MARKS_IN_A_ROW) as u64;
    let more = Some(more.saturating_add(sample.marks_left_out.unwrap_or(0))).filter(|&more| more > 0);
    let marks = sample.marks.iter().take(MAX_MARKS_IN_A_ROW).map(in_words);
    let all = sample.throttled_by.iter().map(throttled).chain(marks);
    all.chain(more.map(|more| figures::count(more, "more mark"))).collect::<Vec<_>>().join("; ")
}
