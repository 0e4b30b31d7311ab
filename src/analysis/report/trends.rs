//! Each board's history: what changed and when, and charts of rate, energy and temperature.

use anyhow::Result;
use maud::{Markup, html};

use super::chart::{Backdrop, Chart, Series};
use super::chart_axis::{AxisSpec, Scale};
use super::html::{self, log_text};
use super::marks::Mark;
use super::verdict::Severity;
use crate::analysis::figures::count;
use crate::analysis::trend::{BoardTrend, CaseTrend, FEWEST_RUNS, QUANTITIES, Quantity, Shape, State, Trend};
use crate::error::Exit;

/// These keep the page small. The worst come first.
const MAX_BOARDS: usize = 12;
const MAX_CASES: usize = 6;

pub fn has_history(board: &BoardTrend) -> bool {
    board.cases.iter().any(|case| case.rate.as_ref().is_some_and(|rate| rate.runs >= FEWEST_RUNS))
}

pub fn verdict(trend: &Trend) -> Markup {
    let (verdict, reason) = trend.summary.split_once(':').unwrap_or_default();
    let severity = trend.boards.iter().map(|board| Severity::of_board(&board.summary)).min();
    let severity = severity.into_iter().chain((trend.exit_code != Exit::OK).then_some(Severity::Warn)).min();
    html! {
        p class={ "verdict " (severity.unwrap_or(Severity::Warn).class()) } { b { (verdict) ":" } (log_text(reason)) }
        @for note in trend.doubts.iter().chain(&trend.notes) { p.caveat { (log_text(note)) } }
    }
}

pub fn html(boards: &[BoardTrend]) -> Result<Markup> {
    let boards: Vec<&BoardTrend> = boards.iter().filter(|board| has_history(board)).collect();
    let left_out = boards.len().saturating_sub(MAX_BOARDS) as u64;
    Ok(html! {
        @for board in boards.iter().take(MAX_BOARDS) { (of_board(board)?) }
        @if left_out > 0 {
            p.muted { "For " (count(left_out, "more board")) ", none worse than these, use " code { "jetbench trend" } "." }
        }
    })
}

fn of_board(board: &BoardTrend) -> Result<Markup> {
    let summary = &board.summary;
    let class = |state| match state {
        State::Lasting => "bad",
        State::Open => "warn",
        State::Recovered | State::Improved => "muted",
    };
    let charts = QUANTITIES.map(|quantity| chart(board, quantity)).into_iter().collect::<Result<Vec<_>>>()?;
    Ok(html! {
        div.card.history {
            h3 { (log_text(&summary.board)) " " span.muted { (count(summary.runs as u64, "run")) } }
            p {
                b class=(Severity::of_board(summary).class()) { (summary.verdict_in_words()) ":" }
                " " (log_text(&summary.reason)) "."
            }
            @for (state, sentence) in board.sentences() { p class=(class(state)) { (log_text(&sentence)) } }
        }
        (html::grid(charts))
    })
}

/// Rates and energies are drawn against their own first level, so that cases of any size share an axis.
fn chart(board: &BoardTrend, quantity: Quantity) -> Result<Markup> {
    let (x, places) = time_axis(board);
    let mut cases: Vec<&CaseTrend> =
        board.cases.iter().filter(|case| case.rate.as_ref().is_some_and(|it| it.from.is_some())).collect();
    cases.sort_by_key(|case| {
        (!case.verdict.counts(), case.verdict, case.findings.is_empty(), case.headline.is_none())
    });
    let line = |(colour, case): (usize, &&CaseTrend)| {
        let course = case.course(quantity)?;
        let first = course.first?;
        let mut line = Series { name: case.short_case.clone(), colour, thin: true, ..Series::default() };
        for (run, figure) in course.points() {
            let point = (
                places[run],
                if quantity == Quantity::Temperature { figure } else { 100.0 * figure / first },
            );
            let found = case
                .findings
                .iter()
                .find(|it| it.quantity == quantity && it.index == run && it.state != State::Improved);
            let marks =
                found.map(|it| if it.shape == Shape::BadRun { Mark::BadRun } else { Mark::FirstWorse });
            let throttled = case.throttled.binary_search(&run).is_ok().then_some(Mark::OffClock);
            marks.into_iter().chain(throttled).for_each(|mark| line.mark(mark, point));
            line.points.push(point);
        }
        Some(line)
    };
    let (title, name, unit) = match quantity {
        Quantity::Rate => ("Rate", "of its first level", "%"),
        Quantity::Energy => ("Energy for the same work", "of its first level", "%"),
        Quantity::Temperature => ("Hottest zone", "temperature", "°C"),
    };
    let caption = if cases.len() > MAX_CASES {
        "Six cases: the worst, then the headline ones."
    } else {
        "Each case in each run."
    };
    let series = cases.iter().take(MAX_CASES).enumerate().filter_map(line).collect();
    let chart = Chart { title: title.into(), caption, x, y: AxisSpec::new(name, unit, Scale::Plain), series };
    chart.figure_over(&Backdrop { x: places.last().copied().into_iter().collect(), ..Backdrop::default() })
}

/// The axis, and each run's place on it: its day, or its number if any run has no date.
fn time_axis(board: &BoardTrend) -> (AxisSpec, Vec<f64>) {
    const DAY_S: i64 = 86_400;
    let dates: Vec<i64> = board.dates_s.iter().copied().collect::<Option<_>>().unwrap_or_default();
    let start = dates.first().filter(|&first| dates[dates.len() - 1] - first > 2 * DAY_S);
    match start.and_then(|&start| jiff::Timestamp::from_second(start).ok()) {
        Some(start) => (
            AxisSpec::new(&start.strftime("time since %Y-%m-%d").to_string(), "days", Scale::Plain),
            dates.iter().map(|date| (date - dates[0]) as f64 / DAY_S as f64).collect(),
        ),
        None => (
            AxisSpec::new("run", "", Scale::Plain),
            (1..=board.dates_s.len()).map(|run| run as f64).collect(),
        ),
    }
}
