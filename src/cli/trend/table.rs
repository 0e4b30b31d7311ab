//! A trend for people: each board's cases with sparklines, and the fleet's table.

use std::io;

use crate::analysis::compare::rate_in_words;
use crate::analysis::figures::{celsius, count, without_empty_columns};
use crate::analysis::trend::{BoardTrend, CaseTrend, QUANTITIES, Quantity, Trend, Verdict, headline_names};
use crate::cli::{Format, print};

/// The widths of the sparklines of rate, energy and temperature.
const BARS: [usize; 3] = [30, 8, 8];

pub fn print(format: Format, trend: &Trend, only_fleet: bool) -> io::Result<()> {
    let outcome = || {
        if only_fleet || trend.boards.len() > 1 {
            print_fleet(format, &trend.boards)?;
            print::line(format, "")?;
        }
        trend.doubts.iter().chain([&trend.summary]).try_for_each(|line| print::line(format, line))
    };
    // A comment is read from its top, and a terminal from its bottom.
    let mut boards: Vec<&BoardTrend> = trend.boards.iter().filter(|_| !only_fleet).collect();
    if format == Format::Markdown {
        outcome()?;
        return boards.iter().try_for_each(|board| print_board(format, board));
    }
    boards.reverse();
    boards.iter().try_for_each(|board| print_board(format, board))?;
    outcome()
}

fn print_board(format: Format, board: &BoardTrend) -> io::Result<()> {
    let summary = &board.summary;
    let (runs, last_seen) = (count(summary.runs as u64, "run"), summary.last_seen_in_words());
    print::line(format, &format!("{}, {}: {runs}, last seen: {last_seen}", summary.board, summary.kind))?;
    let header =
        ["case", "runs", "rate", "now", "change", "energy", "change", "temperature", "change", "verdict"];
    print_filled(format, &header, board.cases.iter().map(case_cells).collect())?;
    print::line(format, "")?;
    let sentences = board.sentences();
    sentences.iter().try_for_each(|(_, sentence)| print::line(format, sentence))?;
    if sentences.is_empty() { Ok(()) } else { print::line(format, "") }
}

fn case_cells(case: &CaseTrend) -> Vec<String> {
    let mut cells = vec![case.short_case.clone(), case.rate.as_ref().map_or(0, |rate| rate.runs).to_string()];
    for (quantity, bars) in QUANTITIES.into_iter().zip(BARS) {
        let course = case.course(quantity);
        cells.push(course.map(|course| course.sparkline(bars)).unwrap_or_default());
        if quantity == Quantity::Rate {
            cells.push(course.map(|rate| rate_in_words(rate.now, &case.work_unit)).unwrap_or_default());
        }
        cells.push(
            course
                .and_then(|course| Some(quantity.change_in_words(course.change.filter(|&it| it != 0.0)?)))
                .unwrap_or_default(),
        );
    }
    cells.push(case.verdict_in_words());
    cells
}

fn print_fleet(format: Format, boards: &[BoardTrend]) -> io::Result<()> {
    let names = headline_names(boards);
    let cells = |board: &BoardTrend| {
        let summary = &board.summary;
        let figure = |name: &&str| {
            let headline = summary.standing.headlines.get(*name)?;
            Some(headline.against_kind_in_words().unwrap_or_else(|| headline.rate_in_words()))
        };
        let mut cells = vec![summary.board.clone(), summary.verdict_in_words()];
        cells.extend(names.iter().map(|name| figure(name).unwrap_or_default()));
        cells.extend([summary.hottest_c.map(celsius).unwrap_or_default(), summary.last_seen_in_words()]);
        cells
    };
    let header = [&["board", "verdict"], names.as_slice(), &["hottest", "last seen"]].concat();
    print_filled(format, &header, boards.iter().map(cells).collect())?;
    print::line(format, "")?;
    if boards
        .iter()
        .flat_map(|board| board.summary.standing.headlines.values())
        .any(|it| it.against_kind.is_some())
    {
        print::line(format, "A percentage is against the median of the board's kind.")?;
    }
    let mut in_trouble =
        boards.iter().map(|board| &board.summary).filter(|it| it.verdict < Verdict::Unjudged);
    in_trouble.try_for_each(|summary| print::line(format, &format!("{}: {}.", summary.board, summary.reason)))
}

/// Leaves out the columns that are empty throughout.
fn print_filled(format: Format, header: &[&str], rows: Vec<Vec<String>>) -> io::Result<()> {
    let cells = |row: Vec<String>| row.into_iter().map(|cell| (!cell.is_empty()).then_some(cell)).collect();
    let (header, rows) = without_empty_columns(header.iter().copied(), rows.into_iter().map(cells).collect());
    print::table(format, &header, rows)
}
