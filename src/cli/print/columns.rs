//! The columns of the results table. Rows are printed as they come, so the widths are settled beforehand.

use crate::analysis::figures;
use crate::record::{Rail, Record, Start, Status, flat, word};
use crate::text::printable;

const NARROWEST_CASE: usize = 24;
const WIDEST_CASE: usize = 64;
const COUNT: usize = 10;

pub type Cells = [Option<String>; COUNT];

pub struct Column {
    title: &'static str,
    /// Negative for text, which is set to the left.
    width: isize,
    /// Whether the record calls for the column though its own cell is empty.
    expected: fn(&Record) -> bool,
    cell: fn(&Record) -> Option<String>,
}

const fn column(
    title: &'static str,
    width: isize,
    expected: fn(&Record) -> bool,
    cell: fn(&Record) -> Option<String>,
) -> Column {
    Column { title, width, expected, cell }
}

static COLUMNS: [Column; COUNT] = [
    column("case", 0, always, |record| Some(figures::case_name(record))),
    column("", -2, always, |record| Some(word(record.status))),
    column("result", 14, always, |record| figures::headline(record).or_else(|| rounds(record))),
    column("of limit", 8, is_timed, |record| record.metrics.share_of_limit.map(figures::percent)),
    column("time", 9, is_timed, |record| record.metrics.time_s.map(figures::seconds)),
    column("power", 7, may_have_sensors, |record| record.power.as_ref()?.mean_w.map(figures::watts)),
    column(
        "card",
        7,
        |_| false,
        |record| record.power.as_ref()?.rails.get(Rail::CARD)?.mean_w.map(figures::watts),
    ),
    column("temp", 7, may_have_sensors, |record| figures::temperature_c(record).map(figures::celsius)),
    column("clock", 10, always, |record| record.clock.measured_hz.map(figures::megahertz)),
    column("verdict", -9, always, |record| Some(figures::verdict(&record.clock))),
];

fn always(_: &Record) -> bool {
    true
}

fn is_timed(record: &Record) -> bool {
    record.metrics.rounds.is_none()
}

/// A Jetson's case that failed before any reading says nothing about the sensors.
fn may_have_sensors(record: &Record) -> bool {
    record.status != Status::Ok && record.board.soc.is_some()
}

fn rounds(record: &Record) -> Option<String> {
    record.metrics.rounds.map(|rounds| format!("{} right", rounds.right))
}

pub fn titles() -> Cells {
    COLUMNS.each_ref().map(|column| Some(column.title.into()))
}

pub fn cells(record: &Record) -> Cells {
    COLUMNS.each_ref().map(|column| (column.cell)(record))
}

/// Which of [`COLUMNS`] a table has, and how wide its first one is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Layout {
    shown: [bool; COUNT],
    case_width: usize,
}

impl Default for Layout {
    fn default() -> Self {
        Self { shown: [false; COUNT], case_width: NARROWEST_CASE }
    }
}

impl Layout {
    /// With room for each case that a run announces.
    pub fn for_run(start: &Start) -> Self {
        let widths = start
            .points
            .iter()
            .flat_map(|point| start.subjects.iter().map(|subject| width(&point.short_case(subject))));
        // Its kernels' results, which no run announces, have longer names than the program's.
        let has_kernels = start.plan.get("parse").is_some_and(|program| program == "babelstream");
        let more = if has_kernels { "babelstream.nstream".len() - "exec".len() } else { 0 };
        let widths = widths.map(|width| width + more);
        let case_width = widths.filter(|&width| width <= WIDEST_CASE).fold(NARROWEST_CASE, usize::max);
        Self { case_width, ..Self::default() }
    }

    /// This layout, with whatever more the record's cells need.
    pub fn fitting(self, record: &Record, cells: &Cells) -> Self {
        let case_width = match cells[0].as_deref().map_or(0, width) {
            // In large steps, since each one starts a new table.
            needed @ ..=WIDEST_CASE if needed > self.case_width => needed.next_multiple_of(WIDEST_CASE / 4),
            _ => self.case_width,
        };
        Self {
            shown: std::array::from_fn(|at| {
                self.shown[at] || cells[at].is_some() || (COLUMNS[at].expected)(record)
            }),
            case_width,
        }
    }

    pub fn select(self, cells: Cells) -> impl Iterator<Item = (&'static Column, String)> {
        let all = COLUMNS.iter().zip(cells.map(Option::unwrap_or_default));
        all.zip(self.shown).filter_map(|(cell, shown)| shown.then_some(cell))
    }

    /// One row. A name that is too long gets a line to itself; any other cell borrows the padding after it.
    pub fn align(self, cells: Cells) -> String {
        let mut cells = self.select(cells).map(|(column, cell)| (column, printable(&cell)));
        let mut line = cells.next().map(|(_, name)| name).unwrap_or_default();
        let (mut length, mut edge) = (line.chars().count(), self.case_width + 2);
        if length > self.case_width {
            line.push('\n');
            length = 0;
        }
        for (column, cell) in cells {
            let (width, cell_length) = (column.width.unsigned_abs(), cell.chars().count());
            let start = if column.width < 0 { edge } else { (edge + width).saturating_sub(cell_length) };
            if cell_length > 0 {
                let padding = start.saturating_sub(length).max(1);
                line.extend(std::iter::repeat_n(' ', padding));
                line.push_str(&cell);
                length += padding + cell_length;
            }
            edge += width + 1;
        }
        line
    }
}

fn width(text: &str) -> usize {
    printable(text).chars().count()
}

/// What goes under a row, other than its notes.
pub fn details(record: &Record, verbose: u8) -> Vec<String> {
    let metrics = &record.metrics;
    let mut lines = Vec::new();
    if verbose > 0 {
        lines.extend(listed("params", pairs(&record.params.clone().into())));
        lines.extend(listed(
            "labels",
            record.labels.iter().map(|(key, value)| format!("{key}={value}")).collect(),
        ));
        lines.extend(listed("samples", sampling(record)));
        let phases = metrics
            .phases
            .iter()
            .map(|phase| format!("{} {}", phase.name, figures::seconds(phase.end_s - phase.start_s)));
        lines.extend(listed("phases", phases.collect()));
    }
    lines.extend(figures::own_figures(metrics).into_iter().flat_map(|(title, items)| listed(title, items)));
    lines.extend(figures::limits(record, verbose > 0));
    lines.extend(
        metrics.gain.map(|gain| format!("overlap: {gain:.2} times as fast as one phase after another")),
    );
    if let Some(rounds) =
        metrics.rounds.filter(|rounds| verbose > 0 || rounds.wrong | rounds.crashed | rounds.hung > 0)
    {
        lines.extend(listed("rounds", pairs(&serde_json::json!(rounds))));
    }
    let count = |value: &Option<serde_json::Number>| value.as_ref().map_or("n/a".into(), ToString::to_string);
    lines.extend(listed(
        "counters",
        metrics.counters.iter().map(|(name, value)| format!("{name}={}", count(value))).collect(),
    ));
    lines.extend(metrics.warp_timers.iter().map(|(name, timer)| {
        format!(
            "warp timer {name}: {:.1} cycles a call, {} calls, {} warps",
            timer.cycles_per_call, timer.calls, timer.warps
        )
    }));
    lines
}

fn sampling(record: &Record) -> Vec<String> {
    let metrics = &record.metrics;
    let parts = [
        Some(record.samples_s.len()).filter(|&count| count > 0).map(|count| count.to_string()),
        metrics.best_time_s.map(|best| format!("best {}", figures::seconds(best))),
        metrics.spread.map(|spread| format!("spread {:.2}%", spread * 100.0)),
        metrics.latency_cycles.map(|cycles| format!("latency {cycles:.1} cycles")),
        metrics.resolution_s.map(|resolution| format!("resolution {}", figures::seconds(resolution))),
        metrics.stopped_by.map(|rule| format!("stopped by {}", word(rule))),
    ];
    parts.into_iter().flatten().collect()
}

fn pairs(object: &serde_json::Value) -> Vec<String> {
    let mut pairs = Vec::new();
    flat::leaves(object, &mut |path, value| {
        pairs.push(format!("{path}={}", value.as_str().map_or_else(|| value.to_string(), String::from)));
    });
    pairs
}

/// `title: a, b, c`, on as many lines as it takes.
fn listed(title: &str, items: Vec<String>) -> Vec<String> {
    const WIDTH: usize = 94;
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < WIDTH => *line += &format!(", {item}"),
            Some(_) => lines.push(format!("{:1$}  {item}", "", title.len())),
            None => lines.push(format!("{title}: {item}")),
        }
    }
    lines
}
