//! A trend as JUnit suites, and as Prometheus gauges.

use crate::analysis::trend::{BoardTrend, CaseTrend, QUANTITIES, Trend, VERDICTS, Verdict};
use crate::cli::export::junit::{Outcome, Suite, Test};
use crate::cli::export::prometheus::{Gauge, Gauges};
use crate::cli::export::{board_labels, board_name};
use crate::record::word;

/// A suite for each board, with a test for each case.
pub fn suites(trend: &Trend, only_fleet: bool) -> Vec<Suite> {
    let suite = |board: &BoardTrend| {
        let summary = &board.summary;
        let sentences = board.sentences().into_iter().map(|(_, sentence)| format!("\n{sentence}"));
        let message =
            format!("{}: {}.{}", summary.verdict_in_words(), summary.reason, String::from_iter(sentences));
        let name = board_name(&summary.identity.board, summary.identity.device.as_ref());
        let mut suite = Suite::new(format!("{name} trend"), summary.exit_code, message);
        suite.properties.push(("latest run".into(), summary.latest_run.clone()));
        suite.tests.extend(board.cases.iter().filter(|_| !only_fleet).map(test));
        suite
    };
    let doubts =
        (!trend.doubts.is_empty()).then(|| Suite::new("trend", Outcome::Error, trend.doubts.join("\n")));
    trend.boards.iter().map(suite).chain(doubts).collect()
}

fn test(case: &CaseTrend) -> Test {
    let outcome =
        if case.verdict == Verdict::Stopped { Outcome::Skipped } else { case.verdict.exit().into() };
    Test::new(&case.case, outcome, case.verdict_in_words())
}

/// For each quantity.
const CHANGES: [Gauge; 3] = [
    ("trend_rate_change_ratio", "The rate now, against its first level or the one that it fell from."),
    ("trend_energy_change_ratio", "The same for the energy of a unit of work."),
    ("trend_temperature_change_celsius", "The same for the hottest zone."),
];

pub fn gauges(trend: &Trend, only_fleet: bool) -> Gauges {
    let mut gauges = Gauges::default();
    for board in &trend.boards {
        let (summary, identity) = (&board.summary, &board.summary.identity);
        let labels = board_labels(&identity.board, identity.device.as_ref());
        for verdict in VERDICTS.into_iter().filter(|&verdict| verdict != Verdict::Stopped) {
            let gauge = ("trend_verdict", "1 for the board's verdict, and 0 for the others.");
            gauges.set(gauge, &labels.with("verdict", word(verdict)), f64::from(verdict == summary.verdict));
        }
        let last_seen_s = board.dates_s.iter().rev().find_map(|date_s| Some((*date_s)? as f64));
        gauges.set(
            ("trend_last_seen_timestamp_seconds", "The latest run with a date."),
            &labels,
            last_seen_s,
        );
        gauges.set(("trend_hottest_celsius", "Of any zone, in the latest run."), &labels, summary.hottest_c);
        for headline in summary.standing.headlines.values() {
            let gauge = ("trend_against_kind_ratio", "A headline rate's difference from its kind's median.");
            gauges.set(gauge, &labels.with("case", &headline.case), headline.against_kind);
        }
        for case in board.cases.iter().filter(|_| !only_fleet) {
            let labels = labels.with("case", &case.case);
            gauges.set(
                ("trend_case_info", "The case's verdict."),
                &labels.with("verdict", word(case.verdict)),
                1.0,
            );
            for (quantity, gauge) in QUANTITIES.into_iter().zip(CHANGES) {
                gauges.set(gauge, &labels, case.course(quantity).and_then(|course| course.change));
            }
        }
    }
    gauges
}
