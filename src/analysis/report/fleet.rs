//! A fleet at a glance: a row for each board, the worst first.

use maud::{Markup, html};

use super::html::log_text;
use super::verdict::Severity;
use crate::analysis::figures::celsius;
use crate::analysis::trend::{BoardTrend, headline_names};

/// Empty for one board.
pub fn html(boards: &[BoardTrend]) -> Markup {
    let names = headline_names(boards);
    html! { @if boards.len() > 1 { div.card.scroll {
        table.fleet {
            thead { tr {
                th { "board" } th { "verdict" }
                @for name in &names { th { (log_text(name)) } }
                th { "hottest zone" } th { "last seen" }
            } }
            tbody { @for summary in boards.iter().map(|board| &board.summary) { tr {
                td { b { (log_text(&summary.board)) } small { (log_text(&summary.kind)) } }
                td {
                    b class=(Severity::of_board(summary).class()) { (summary.verdict_in_words()) }
                    small { (log_text(&summary.reason)) }
                }
                @for name in &names { td data-title=(log_text(name)) {
                    @if let Some(headline) = summary.standing.headlines.get(*name) {
                        (log_text(&headline.rate_in_words()))
                        small.bad[headline.is_low] { (headline.against_kind_in_words().unwrap_or_default()) }
                    }
                } }
                td data-title="hottest zone" { (summary.hottest_c.map(celsius).unwrap_or_default()) }
                td data-title="last seen" { (summary.last_seen_in_words()) }
            } } }
        }
        p.muted { "A percentage is against the median of the board's kind, which takes three boards." }
    } } }
}
