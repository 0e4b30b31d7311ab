//! The columns of the results table. Their widths are fixed, since rows are printed as they come.

use crate::analysis::figures;
use crate::record::{Record, flat, word};
use crate::text::printable;

pub struct Column {
    pub title: &'static str,
    /// Negative for text, which is set to the left.
    width: isize,
    /// Left out until a record has something for it.
    pub optional: bool,
    pub cell: fn(&Record) -> Option<String>,
}

const fn column(
    title: &'static str,
    width: isize,
    optional: bool,
    cell: fn(&Record) -> Option<String>,
) -> Column {
    Column { title, width, optional, cell }
}

pub const COLUMNS: [Column; 9] = [
    column("case", -29, false, |record| Some(name(record))),
    column("", -2, false, |record| Some(word(record.status))),
    column("result", 14, false, figures::headline),
    column("limit", 6, false, |record| record.metrics.share_of_limit.map(figures::percent)),
    column("time", 9, false, |record| record.metrics.time_s.map(figures::seconds)),
    column("power", 7, true, |record| record.power.as_ref()?.mean_w.map(figures::watts)),
    column("temp", 7, true, |record| figures::temperature_c(record).map(figures::celsius)),
    column("clock", 10, false, |record| record.clock.measured_hz.map(figures::megahertz)),
    column("verdict", -9, false, |record| Some(figures::verdict(&record.clock))),
];

fn name(record: &Record) -> String {
    let case = figures::short_case(&record.case);
    match record.metrics.elapsed_s {
        Some(elapsed) => format!("{case} at {}", figures::duration(elapsed)),
        None => case,
    }
}

/// One line of the table. A cell that is too long borrows the padding of those after it.
pub fn align<'a>(cells: impl Iterator<Item = (&'a Column, String)>) -> String {
    let (mut line, mut length, mut edge) = (String::new(), 0usize, 0);
    for (column, cell) in cells {
        let cell = printable(&cell);
        let (width, cell_length) = (column.width.unsigned_abs(), cell.chars().count());
        let start = if column.width < 0 { edge } else { (edge + width).saturating_sub(cell_length) };
        if cell_length > 0 {
            let padding = start.saturating_sub(length).max(usize::from(length > 0));
            line.extend(std::iter::repeat_n(' ', padding));
            line.push_str(&cell);
            length += padding + cell_length;
        }
        edge += width + 1;
    }
    line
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
