//! Prints a sweep's advice.

use std::io::{self, BufWriter, Write};

use serde::Serialize;

use super::{Format, markdown, rows, write_line, write_table};
use crate::analysis::sweep::{Advice, ClockSensitivity, PointResult};

/// JSON has an object for each benchmark, and CSV a row for each point.
pub fn print(format: Format, advice: &[Advice]) -> io::Result<()> {
    match format {
        Format::Csv => rows(
            format,
            advice.iter().flat_map(|advice| advice.points.iter().map(|point| Row::of(advice, point))),
        ),
        Format::Table | Format::Markdown => {
            let mut out = BufWriter::new(io::stdout());
            write(&mut out, format, advice)?;
            out.flush()
        }
        _ => rows(format, advice),
    }
}

pub(super) fn write(out: &mut impl Write, format: Format, advice: &[Advice]) -> io::Result<()> {
    for advice in advice {
        writeln!(out)?;
        write_line(out, format, &format!("Sweep of {}", advice.subject))?;
        let (header, rows) = advice.table();
        write_table(out, format, &header, rows)?;
        if format == Format::Markdown {
            writeln!(out)?;
        }
        for (name, finding) in advice.findings() {
            match format {
                Format::Markdown => writeln!(out, "- {name}: {}", markdown(&finding))?,
                _ => write_line(out, format, &format!("  {name:<30} {finding}"))?,
            }
        }
    }
    Ok(())
}

#[derive(Serialize)]
struct Row<'a> {
    run: &'a str,
    bench: &'a str,
    subject: &'a str,
    work_unit: &'a str,
    #[serde(flatten)]
    point: &'a PointResult,
    fastest: bool,
    most_efficient: bool,
    most_efficient_above_idle: bool,
    slowest_within_5_percent: bool,
    follows: &'a ClockSensitivity,
    warning: Option<&'a str>,
}

impl<'a> Row<'a> {
    fn of(advice: &'a Advice, point: &'a PointResult) -> Self {
        let is = |chosen: &Option<PointResult>| chosen.as_ref().is_some_and(|chosen| chosen.at == point.at);
        Self {
            run: &advice.run,
            bench: &advice.bench,
            subject: &advice.subject,
            work_unit: &advice.work_unit,
            point,
            fastest: is(&advice.fastest),
            most_efficient: is(&advice.most_efficient),
            most_efficient_above_idle: is(&advice.most_efficient_above_idle),
            slowest_within_5_percent: is(&advice.slowest_within_5_percent),
            follows: &advice.follows,
            warning: advice.warning,
        }
    }
}
