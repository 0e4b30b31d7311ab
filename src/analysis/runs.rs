//! Reads files of records, and keeps what each run says about itself.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::Result;

use super::figures;
use crate::record::read::{Entry, Reader, stamp_of};
use crate::record::{
    BoardInfo, ClockVerdict, DeviceInfo, End, EndReason, Line, Record, Stamp, Start, Status, word,
};

const MAX_EVENTS_KEPT: usize = 20;

/// The runs in the files read so far. One file may hold several.
#[derive(Default)]
pub struct Runs {
    pub runs: Vec<Run>,
    /// A sentence for each line that had to be skipped.
    pub damage: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Run {
    /// Its place in [`Runs::runs`].
    pub index: usize,
    /// Of its first line.
    pub stamp: Stamp,
    /// Results printed as JSON or CSV have neither of these two.
    pub start: Option<Start>,
    pub end: Option<End>,
    pub version: String,
    pub board: BoardInfo,
    pub device: Option<DeviceInfo>,
    pub labels: BTreeMap<String, String>,
    pub results: u64,
    /// How many results had each status other than `ok`.
    pub failures: BTreeMap<String, u64>,
    /// How many results were throttled or disturbed.
    pub not_held: u64,
    pub gpu_hz: Span,
    pub emc_hz: Span,
    pub cpu_hz: Span,
    pub temperature_c: Span,
    pub power_w: Span,
    /// The messages of the first events, and the count of all.
    events: Vec<String>,
    event_count: u64,
    /// Whether its file had lines that had to be skipped.
    pub damaged: bool,
}

/// The lowest and highest of some readings.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span(pub Option<(f64, f64)>);

impl Span {
    pub fn add(&mut self, reading: Option<f64>) {
        let Some(reading) = reading else { return };
        let (low, high) = self.0.unwrap_or((reading, reading));
        self.0 = Some((low.min(reading), high.max(reading)));
    }

    pub fn in_words(self, figure: impl Fn(f64) -> String) -> Option<String> {
        let (low, high) = self.0.map(|(low, high)| (figure(low), figure(high)))?;
        Some(if low == high { low } else { format!("{low} to {high}") })
    }
}

impl Runs {
    /// Hands each result to `take`, with its run so far and the JSON that it was read from.
    pub fn read(
        &mut self,
        path: &Path,
        mut take: impl FnMut(&Run, &Record, &str) -> Result<()>,
    ) -> Result<()> {
        let first = self.runs.len();
        let mut index_of = HashMap::new();
        let mut reader = Reader::open(path)?;
        for entry in reader.by_ref() {
            let Entry { line, raw } = entry?;
            let Some(stamp) = stamp_of(&line) else { continue };
            let index = *index_of.entry(stamp.run.clone()).or_insert_with(|| {
                self.runs.push(Run { index: self.runs.len(), stamp: stamp.clone(), ..Run::default() });
                self.runs.len() - 1
            });
            if let Line::Result(record) = &line {
                take(&self.runs[index], record, &raw)?;
            }
            self.runs[index].add(line);
        }
        let damage = reader.damage();
        self.runs[first..].iter_mut().for_each(|run| run.damaged = !damage.is_empty());
        self.damage.extend(damage);
        Ok(())
    }
}

impl Run {
    fn add(&mut self, line: Line) {
        // A resumed run carries on after an `end`.
        self.end = None;
        match line {
            Line::Start(start) => {
                (self.version, self.board) = (start.agent.version.clone(), start.board.clone());
                self.start = Some(*start);
            }
            Line::Result(record) => self.add_result(*record),
            Line::Event(event) => {
                self.event_count += 1;
                if self.events.len() < MAX_EVENTS_KEPT {
                    self.events.push(figures::event(&event));
                }
            }
            Line::End(end) => self.end = Some(*end),
            Line::Unknown => {}
        }
    }

    fn add_result(&mut self, record: Record) {
        let hertz = |hz: Option<u64>| hz.map(|hz| hz as f64);
        let clock = &record.clock;
        self.gpu_hz.add(hertz(clock.measured_hz));
        self.emc_hz.add(hertz(clock.emc.as_ref().and_then(|emc| emc.measured_hz)));
        self.cpu_hz.add(hertz(clock.cpu.as_ref().and_then(|cpu| cpu.measured_hz)));
        self.temperature_c.add(figures::temperature_c(&record));
        self.power_w.add(record.power.as_ref().and_then(|power| power.mean_w));
        self.not_held += u64::from(is_off_clock(clock.verdict));
        if record.status != Status::Ok {
            *self.failures.entry(word(record.status)).or_default() += 1;
        }
        if self.results == 0 {
            (self.version, self.board, self.labels) = (record.agent.version, record.board, record.labels);
        }
        self.device = self.device.take().or(record.device);
        self.results += 1;
    }

    /// Why the run stopped short, if it did.
    pub fn cut_short(&self) -> Option<String> {
        match &self.end {
            None => self.start.is_some().then(|| "it was cut off, or is still going".into()),
            Some(end) if end.reason == EndReason::Done => None,
            Some(end) => {
                let message = end.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
                Some(format!("it ended as {}{message}", word(end.reason)))
            }
        }
    }

    /// How it went, in a sentence or a few.
    pub fn outcome(&self) -> String {
        let failures: Vec<_> =
            self.failures.iter().map(|(status, count)| format!("{count} {status}")).collect();
        let mut text = figures::count(self.results, "result");
        match failures.as_slice() {
            [] if self.results == 0 => {}
            [] => text += ", all ok",
            some => text += &format!(", {}", some.join(", ")),
        }
        if self.not_held > 0 {
            text += &format!("; the clock was not held in {}", self.not_held);
        }
        if let Some((end, soak)) = self.end.as_ref().and_then(|end| Some((end, end.soak.as_ref()?))) {
            text += &format!(". Soak of {}: {}", figures::duration(soak.elapsed_s), word(end.verdict));
            soak.failures.iter().for_each(|failure| text += &format!(". {}", failure.trim_end_matches('.')));
        }
        text += &self.cut_short().map(|why| format!(". Incomplete: {why}")).unwrap_or_default();
        text + "."
    }

    pub fn events_in_words(&self) -> Vec<String> {
        let unlisted = self.event_count - self.events.len() as u64;
        let rest =
            (unlisted > 0).then(|| format!("and {} in the log", figures::count(unlisted, "more event")));
        self.events.iter().cloned().chain(rest).collect()
    }

    pub fn caveat(&self) -> Option<&'static str> {
        figures::caveat(&self.board, self.device.as_ref())
    }

    /// What tells this run's board from others.
    pub fn board_key(&self) -> &str {
        self.board.id.as_deref().or(self.board.hostname.as_deref()).unwrap_or_default()
    }

    /// What it ran under, by name. Null where the run doesn't say.
    pub fn conditions(&self) -> Vec<(String, Option<String>)> {
        let (board, device) = (&self.board, self.device.as_ref());
        let megahertz = |span: Span| span.in_words(|hz| figures::megahertz(hz as u64));
        let fixed = [
            ("host", board.hostname.clone()),
            ("board", board.model.clone()),
            ("board id", board.id.clone()),
            ("device", device.map(|device| device.name.clone())),
            ("L4T", board.l4t.clone()),
            ("kernel", board.kernel.clone()),
            ("driver", device.and_then(|device| device.driver.clone())),
            ("power mode", board.power_mode.clone()),
            ("GPU clock", megahertz(self.gpu_hz)),
            ("memory clock", megahertz(self.emc_hz)),
            ("CPU clock", megahertz(self.cpu_hz)),
            ("temperature", self.temperature_c.in_words(figures::celsius)),
            ("jetbench", Some(self.version.clone()).filter(|version| !version.is_empty())),
        ];
        let labels = self.labels.iter().map(|(key, value)| (format!("label {key}"), Some(value.clone())));
        fixed.into_iter().map(|(name, value)| (name.to_owned(), value)).chain(labels).collect()
    }
}

/// Whether the GPU ran at another clock than the one it was pinned to.
pub fn is_off_clock(verdict: ClockVerdict) -> bool {
    !matches!(verdict, ClockVerdict::Held | ClockVerdict::Set | ClockVerdict::Unpinned)
}
