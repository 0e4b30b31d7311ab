//! Prints data on stdout as a table, JSON, CSV or Markdown, with users' text kept as text.

pub mod advice;
mod columns;
pub mod peaks;
mod perfetto;
mod results;
mod sheet;
mod trace;

use std::io::{self, BufWriter, Write};

use serde::Serialize;
use serde_json::Value;

use super::Format;
use crate::analysis::figures;
use crate::record::{LimitSummary, TuneSummary, flat};
use crate::text::{printable, printable_lines, si};
pub use results::ResultsPrinter;
use sheet::Sheet;
pub use trace::TracePrinter;

impl Format {
    pub fn is_for_people(self) -> bool {
        matches!(self, Self::Table | Self::Markdown)
    }
}

/// Prints any rows: JSON Lines, CSV under dotted paths, or a table. A table drops the columns that
/// are null throughout, and gives a figure the unit that its key ends in (`_hz`, `_s`, `_w`, ...).
pub fn rows<T: Serialize>(format: Format, rows: impl IntoIterator<Item = T>) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout());
    let mut sheet = Sheet::default();
    for row in rows {
        match format {
            Format::Csv => sheet.push(&serde_json::to_value(row)?, |_, value| flat::cell(value)),
            Format::Table | Format::Markdown => sheet.push(&serde_json::to_value(row)?, for_people),
            _ => writeln!(out, "{}", serde_json::to_string(&row)?)?,
        }
    }
    match format {
        Format::Csv => sheet.write_csv(&mut out)?,
        Format::Table | Format::Markdown => {
            let (paths, rows) = sheet.filled_columns();
            let header: Vec<_> = paths.iter().map(|path| title(path)).collect();
            write_table(&mut out, format, &header, rows)?;
        }
        _ => {}
    }
    out.flush()
}

/// Prints cells that are already in words: as Markdown if that is the format, else in aligned columns.
pub fn table(format: Format, header: &[impl AsRef<str>], rows: Vec<Vec<String>>) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout());
    write_table(&mut out, format, header, rows)?;
    out.flush()
}

/// Prints a line of prose that goes with a table.
pub fn line(format: Format, text: &str) -> io::Result<()> {
    write_line(&mut io::stdout(), format, text)
}

fn write_line(out: &mut impl Write, format: Format, text: &str) -> io::Result<()> {
    match format {
        Format::Markdown if text.is_empty() => writeln!(out),
        Format::Markdown => writeln!(out, "{}\n", markdown(text)),
        _ => writeln!(out, "{}", printable(text)),
    }
}

/// Prints a line that goes with the results: under a table, or as news beside JSON and CSV, which hold only data.
pub fn beside_results(format: Format, text: &str) -> io::Result<()> {
    if format.is_for_people() {
        return line(format, text);
    }
    news(text);
    Ok(())
}

/// Says of each limit whether it held.
pub fn limits(format: Format, limits: &[LimitSummary]) -> io::Result<()> {
    limits.iter().try_for_each(|limit| beside_results(format, &format!("limit {}", limit.in_words())))
}

/// A tune's choice, and how to keep it.
pub fn tune(format: Format, tune: &TuneSummary, run: &str) -> io::Result<()> {
    if tune.tried == 0 {
        return Ok(());
    }
    let facts = tune.facts().into_iter().map(|(name, value)| format!("{name:15} {value}"));
    let keep = tune.chosen.iter().map(|_| match tune.gains_nothing() {
        true => "The board as it was found met the limits and did at least as well, in its one measurement."
            .into(),
        false => format!("To keep it: sudo jetbench clocks apply {run} --persist"),
    });
    [String::new()].into_iter().chain(facts).chain(keep).try_for_each(|line| beside_results(format, &line))
}

/// Tells the user something that is not data, on stderr.
pub fn news(text: &str) {
    // Data must still reach stdout when no one listens to the news.
    let _ = writeln!(io::stderr(), "{}", printable_lines(text));
}

pub fn note(text: &str) {
    news(&format!("note: {text}"));
}

fn write_table(
    out: &mut impl Write,
    format: Format,
    header: &[impl AsRef<str>],
    rows: Vec<Vec<String>>,
) -> io::Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    if format == Format::Markdown {
        write_markdown_header(out, header)?;
        return rows.iter().try_for_each(|row| write_markdown_row(out, row));
    }
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING);
    table.set_header(header.iter().map(|title| printable(title.as_ref())));
    table.add_rows(rows.iter().map(|row| row.iter().map(|cell| printable(cell))));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if index > 0 && rows.iter().filter_map(|row| row.get(index)).all(|cell| is_figure(cell)) {
            column.set_cell_alignment(comfy_table::CellAlignment::Right);
        }
    }
    table.lines().try_for_each(|line| writeln!(out, "{}", line.trim_end()))
}

fn is_figure(cell: &str) -> bool {
    let digits = cell.trim_start_matches(['+', '-', '±']);
    digits.is_empty() || (digits.starts_with(|c: char| c.is_ascii_digit()) && cell.len() < 20)
}

fn write_markdown_header(out: &mut impl Write, header: &[impl AsRef<str>]) -> io::Result<()> {
    write_markdown_row(out, header)?;
    writeln!(out, "|{}", "---|".repeat(header.len()))
}

fn write_markdown_row(out: &mut impl Write, cells: &[impl AsRef<str>]) -> io::Result<()> {
    let cells: Vec<_> = cells.iter().map(|cell| markdown(cell.as_ref())).collect();
    writeln!(out, "| {} |", cells.join(" | "))
}

/// Text that Markdown shows as it is: no markup, HTML, link or mention comes of it.
fn markdown(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in printable(text).chars() {
        match c {
            '<' => safe.push_str("&lt;"),
            '>' => safe.push_str("&gt;"),
            '&' => safe.push_str("&amp;"),
            // Forges link a mention even when it is escaped, but not across a word joiner.
            '@' => safe.push_str("@&#8288;"),
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '#' | '$' | '!' => safe.extend(['\\', c]),
            _ => safe.push(c),
        }
    }
    safe.replace("://", ":&#8288;//").replace("www.", "www&#8288;.")
}

type InWords = fn(f64) -> String;

/// The endings that name a key's unit, the longer ones first.
const UNITS: [(&str, InWords); 9] = [
    ("_bytes_per_s", |rate| si(rate, "B/s")),
    ("_per_s", |rate| si(rate, "/s")),
    ("_bytes", |bytes| bytesize::ByteSize(bytes as u64).to_string()),
    ("_hz", |hz| figures::megahertz(hz as u64)),
    ("_s", figures::seconds),
    ("_w", figures::watts),
    ("_j", |joules| si(joules, "J")),
    ("_v", figures::volts),
    ("_c", figures::celsius),
];

fn title(path: &str) -> String {
    UNITS.iter().find_map(|(ending, _)| path.strip_suffix(ending)).unwrap_or(path).replace('_', " ")
}

fn for_people(path: &str, value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.into(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(|item| for_people(path, item)).collect::<Vec<_>>().join(", "),
        other => match UNITS.iter().find(|(ending, _)| path.ends_with(ending)).zip(other.as_f64()) {
            Some(((_, in_words), figure)) => in_words(figure),
            None => other.to_string(),
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn markup_stays_text_in_markdown() {
        assert_eq!(markdown("a|b <img src=x> [c](d) *e*\n"), r"a\|b &lt;img src=x&gt; \[c\](d) \*e\*\\n");
        assert!(!markdown("@all http://x www.y").contains("@all"));
    }

    #[test]
    fn a_key_gives_its_figure_a_unit() {
        assert_eq!(for_people("max_hz", &json!([76_800_000, 1_600_000_000])), "76.8 MHz, 1600 MHz");
        assert_eq!(for_people("peak_bytes_per_s", &json!(25.6e9)), "25.60 GB/s");
        assert_eq!(title("peak_bytes_per_s"), "peak");
        assert_eq!(for_people("run_seq", &json!(17)), "17");
    }
}
