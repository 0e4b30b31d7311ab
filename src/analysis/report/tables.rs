//! The table of results, and the conditions of each run.

use std::collections::HashMap;

use super::html::{self, escape};
use super::summary::MAX_RUNS_DESCRIBED;
use crate::analysis::figures;
use crate::analysis::runs::{Run, is_off_clock};
use crate::record::{Record, Status, word};

/// For each of the three tables.
const MAX_ROWS: usize = 1500;

#[derive(Default)]
pub struct Results {
    failures: Table,
    alone: Table,
    /// Results that a chart shows too.
    charted: Table,
}

#[derive(Default)]
struct Table {
    rows: Vec<Row>,
    /// The place of each benchmark and size, so that its rows from all runs and clocks stand together.
    places: HashMap<String, usize>,
    left_out: usize,
}

struct Row {
    order: (usize, Option<u64>),
    run: usize,
    case: String,
    /// The other cells, as HTML.
    cells: [String; 5],
}

impl Results {
    pub fn add(&mut self, run: usize, record: &Record, on_curve: bool) {
        let table = match record.status {
            Status::Ok if on_curve => &mut self.charted,
            Status::Ok => &mut self.alone,
            _ => &mut self.failures,
        };
        if table.rows.len() == MAX_ROWS {
            table.left_out += 1;
            return;
        }
        let next = table.places.len();
        let place = *table.places.entry(record.subject().into()).or_insert(next);
        let note = record.cause().map(|note| format!("<small>{}</small>", escape(note)));
        let case = escape(&figures::short_case(&record.case)) + &note.unwrap_or_default();
        table.rows.push(Row {
            order: (place, record.clock.requested_hz),
            run,
            case,
            cells: cells(run, record),
        });
    }

    pub fn html(&self, runs: usize) -> String {
        const MAX_UNFOLDED: usize = 120;
        let folded = |table: &Table, what: &str| match table.rows.len() {
            0 => String::new(),
            count => format!("<details><summary>{count} {what}</summary>{}</details>\n", table.html(runs)),
        };
        let alone = if self.alone.rows.len() > MAX_UNFOLDED {
            folded(&self.alone, "results")
        } else {
            self.alone.html(runs)
        };
        self.failures.html(runs) + &alone + &folded(&self.charted, "points of the curves")
    }
}

fn cells(run: usize, record: &Record) -> [String; 5] {
    let result = match record.status {
        Status::Ok => escape(&figures::headline(record).unwrap_or_default()),
        Status::Skipped | Status::Interrupted => {
            format!("<span class=\"warn\">{}</span>", word(record.status))
        }
        status => format!("<span class=\"bad\">{}</span>", word(status)),
    };
    let bar = |share: f64| {
        let (width, colour) = (share.clamp(0.0, 1.0) * 100.0, html::colour(run));
        let bar = format!("<span style=\"width:{width:.0}%;background:#{colour:06x}\"></span>");
        format!("<span class=\"bar\">{bar}</span>{}", figures::percent(share))
    };
    let clock = &record.clock;
    let verdict = figures::verdict(clock);
    let verdict =
        if is_off_clock(clock.verdict) { format!("<b class=\"bad\">{verdict}</b>") } else { verdict };
    [
        result,
        record.metrics.share_of_limit.map(bar).unwrap_or_default(),
        format!("{} {verdict}", clock.measured_hz.map(figures::megahertz).unwrap_or_default()),
        record.power.as_ref().and_then(|power| power.mean_w).map(figures::watts).unwrap_or_default(),
        figures::temperature_c(record).map(figures::celsius).unwrap_or_default(),
    ]
}

impl Table {
    fn html(&self, runs: usize) -> String {
        const TITLES: [&str; 5] = ["result", "share of the limit", "GPU clock", "power", "temperature"];
        if self.rows.is_empty() {
            return String::new();
        }
        let shown: Vec<usize> =
            (0..TITLES.len()).filter(|&at| self.rows.iter().any(|row| !row.cells[at].is_empty())).collect();
        let mut rows: Vec<&Row> = self.rows.iter().collect();
        rows.sort_by_key(|row| row.order);
        let row = |row: &Row| {
            let cells: String = shown.iter().map(|&at| format!("<td>{}</td>", row.cells[at])).collect();
            format!("<tr><td>{}{}</td>{cells}</tr>\n", html::run_chip(row.run, runs), row.case)
        };
        format!(
            "<div class=\"card scroll\"><table class=\"results\"><thead><tr><th>case</th>{}</tr></thead><tbody>\n{}</tbody></table>{}</div>\n",
            shown.iter().map(|&at| format!("<th>{}</th>", TITLES[at])).collect::<String>(),
            rows.into_iter().map(row).collect::<String>(),
            html::left_out(self.left_out, "results"),
        )
    }
}

pub fn conditions(runs: &[Run]) -> String {
    let card = |(index, run): (usize, &Run)| {
        let unsynced =
            if run.stamp.boot.time_synced == Some(false) { " (clock not set from the network)" } else { "" };
        let mut facts = vec![("started", format!("{}{unsynced}", run.stamp.time))];
        if let Some(start) = &run.start {
            facts.push(("asked for", figures::request(start)));
            facts.push(("by", figures::asker(&start.origin)));
        }
        let conditions = run.conditions();
        facts.extend(conditions.iter().filter_map(|(name, value)| Some((name.as_str(), value.clone()?))));
        facts.extend(run.events_in_words().into_iter().map(|event| ("event", event)));
        let heading = html::run_chip(index, runs.len()) + &escape(&run.stamp.run);
        format!("<div class=\"card\"><h3>{heading}</h3>{}</div>\n", html::facts(facts))
    };
    html::grid(&runs.iter().enumerate().take(MAX_RUNS_DESCRIBED).map(card).collect::<String>())
}
