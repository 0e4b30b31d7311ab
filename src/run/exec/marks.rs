//! The lines that a command may write to `$JETBENCH_EVENTS`, and what one run's figures add up to.

use std::time::{Duration, Instant};

use super::figure::ProgramFigure;
use super::line_buffer::{LineBuffer, excerpt, lines_of};
use crate::plan::WorkAmount;
use crate::record::{MAX_METRICS, is_metric_name};
use crate::run::exec_messages::{Ending, FinishedRun, MAX_KERNELS, OwnFigures, ProgramReport};

/// Keeps a report well under the service's limit for a message, and a full queue of them small.
const LATENCIES_PER_REPORT: usize = 256;
const EVENTS: &str = "$JETBENCH_EVENTS, which takes `begin` and `end` in turn, `work N`, `latency SECONDS` and `metric NAME VALUE`";

/// The time, work and figures of one run, as far as it has told them.
pub struct Marks {
    /// When the stretch that is being timed began. A run starts with one, in case it writes no `begin`.
    timing_since: Option<Instant>,
    has_begun: bool,
    timed: Duration,
    work: Option<WorkAmount>,
    own: OwnFigures,
    wrong: Option<String>,
    lines: LineBuffer,
    arrived_together: bool,
    /// For the supervisor.
    pub reports: Vec<ProgramReport>,
    /// Since the last `begin` or `end`.
    pub latencies_in_a_row: u64,
}

impl Marks {
    pub fn new(started: Instant) -> Self {
        Self {
            timing_since: Some(started),
            has_begun: false,
            timed: Duration::ZERO,
            work: None,
            own: OwnFigures::default(),
            wrong: None,
            lines: LineBuffer::default(),
            arrived_together: false,
            reports: Vec::new(),
            latencies_in_a_row: 0,
        }
    }

    /// Takes bytes that arrived at `now`.
    pub fn feed(&mut self, bytes: &[u8], now: Instant) {
        let mut lines = std::mem::take(&mut self.lines);
        lines.feed(bytes, |block| match block {
            Some(block) => lines_of(block).for_each(|line| {
                if self.read_line(line, now).is_none() {
                    self.ignore(|| format!("'{}' in {EVENTS}", excerpt(line)));
                }
            }),
            None => self.ignore(|| format!("a line of more than 64 KiB in {EVENTS}")),
        });
        self.lines = lines;
    }

    /// None for a line that means nothing.
    fn read_line(&mut self, line: &[u8], now: Instant) -> Option<()> {
        let mut words = str::from_utf8(line).ok()?.split_whitespace();
        match (std::array::from_fn::<_, 4, _>(|_| words.next().unwrap_or_default()), self.timing_since) {
            (["", ..], _) => {}
            (["begin", "", ..], since) if since.is_none() || !self.has_begun => {
                if !self.has_begun {
                    self.timed = Duration::ZERO;
                }
                (self.timing_since, self.has_begun, self.latencies_in_a_row) = (Some(now), true, 0);
                self.reports.push(ProgramReport::Began);
            }
            (["end", "", ..], Some(since)) => {
                self.arrived_together |= since == now;
                (self.timing_since, self.timed, self.latencies_in_a_row) =
                    (None, self.timed + (now - since), 0);
                self.reports.push(ProgramReport::Ended);
            }
            (["work", amount, "", _], _) => self.add(ProgramFigure::work(amount)?),
            (["latency", seconds, "", _], _) => self.add(ProgramFigure::latency(seconds, 1e9)?),
            (["metric", name, value, ""], _) => self.add(ProgramFigure::metric(name, value)?),
            _ => return None,
        }
        Some(())
    }

    pub fn add(&mut self, figure: ProgramFigure) {
        match figure {
            ProgramFigure::Latency(ns) => {
                self.latencies_in_a_row += 1;
                match self.reports.last_mut() {
                    Some(ProgramReport::Latencies(all)) if all.len() < LATENCIES_PER_REPORT => all.push(ns),
                    _ => self.reports.push(ProgramReport::Latencies(vec![ns])),
                }
            }
            ProgramFigure::Work(more) => {
                self.work = self.work.into_iter().chain(more).reduce(WorkAmount::plus)
            }
            ProgramFigure::Metric(name, value) => {
                let metrics = &mut self.own.metrics;
                if is_metric_name(&name) && (metrics.len() < MAX_METRICS || metrics.contains_key(&name)) {
                    metrics.insert(name, value);
                } else {
                    let name = excerpt(name.as_bytes());
                    self.ignore(|| {
                        format!(
                            "'{name}', since a run has at most {MAX_METRICS} metrics, with names of 64 bytes"
                        )
                    });
                }
            }
            ProgramFigure::Rate(rate) => self.own.rate = Some(rate),
            ProgramFigure::Kernel(kernel) => {
                let kernels = &mut self.own.kernels;
                if let Some(at) = kernels.iter().position(|known| known.name == kernel.name) {
                    let name = std::mem::replace(&mut kernels[at], *kernel).name;
                    self.ignore(|| {
                        format!("an earlier result for {name}: give each program an exec of its own")
                    });
                } else if kernels.len() < MAX_KERNELS {
                    kernels.push(*kernel);
                }
            }
            ProgramFigure::Summary(latencies) => self.own.latencies = Some(latencies),
            ProgramFigure::Timed(length_s) => self.reports.push(ProgramReport::Timed { length_s }),
            ProgramFigure::Wrong(message) => drop(self.wrong.get_or_insert(message)),
            ProgramFigure::Ignored(what) => self.ignore(|| what),
        }
    }

    fn ignore(&mut self, what: impl FnOnce() -> String) {
        self.own.ignored += 1;
        self.own.first_ignored.get_or_insert_with(what);
    }

    pub fn finish(&mut self, ending: Ending, now: Instant) -> FinishedRun {
        self.feed(b"\n", now);
        let timed = self.timed + self.timing_since.map_or(Duration::ZERO, |since| now - since);
        let together = self.arrived_together.then(|| {
            "a `begin` arrived together with its `end`, so that stretch has no time: flush after each line".into()
        });
        let ending = match (ending, self.wrong.take()) {
            (Ending::Exited { code }, Some(message)) => Ending::Wrong { code, message },
            (ending, _) => ending,
        };
        let (notes, own) = (Vec::from_iter(together), Box::new(std::mem::take(&mut self.own)));
        FinishedRun { ending, time_ns: timed.as_nanos() as u64, work: self.work, notes, own }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A run of ten seconds, with what it wrote in which second.
    fn run(writes: &[(u64, &str)]) -> (u64, FinishedRun) {
        let start = Instant::now();
        let mut marks = Marks::new(start);
        for (second, text) in writes {
            marks.feed(text.as_bytes(), start + Duration::from_secs(*second));
        }
        let finish = marks.finish(Ending::Exited { code: 0 }, start + Duration::from_secs(10));
        (finish.time_ns / 1_000_000_000, finish)
    }

    #[test]
    fn only_the_marked_stretches_count() {
        assert_eq!(run(&[]).0, 10);
        assert_eq!(run(&[(3, "begin\n")]).0, 7);
        assert_eq!(run(&[(4, "end\n")]).0, 4);
        assert_eq!(run(&[(1, "begin\n"), (3, "end\r\n"), (6, "beg"), (7, "in\n"), (8, " end \n")]).0, 3);
    }

    #[test]
    fn work_adds_up_even_without_a_last_newline() {
        let (_, finish) = run(&[(1, "work 2\n\nwork 0\nwork 0.5")]);
        assert_eq!((finish.work, finish.own.ignored), (Some(WorkAmount(2.5)), 0));
    }

    #[test]
    fn a_wrong_line_is_counted_and_changes_nothing() {
        for text in ["work -1\n", "work nan\n", "start\nstop\n", "begin\nbegin\n", &"x".repeat(1 << 20)] {
            let (seconds, finish) = run(&[(0, text)]);
            assert_eq!((seconds, finish.work), (10, None));
            assert!(finish.own.ignored > 0 && finish.own.first_ignored.unwrap().len() < 400);
        }
    }

    #[test]
    fn buffered_lines_are_pointed_out() {
        let (seconds, finish) = run(&[(9, "begin\nend\n")]);
        assert!(seconds == 0 && finish.notes[0].contains("flush"));
    }
}
