//! The verdict on one board: its cases, its latest run, and whether it still reports.

use std::rc::Rc;

use serde::Serialize;

use super::case::CaseTrend;
use super::course::{QUANTITIES, Quantity, Scores};
use super::finding::{self, day, run_in_words};
use super::fleet::Standing;
use super::history::{BoardHistory, Identity, Run};
use super::noise::Noise;
use super::segments::SHORTEST_LEVEL;
use super::series::State;
use super::verdict::Verdict;
use super::{Criteria, LEAST_SILENCE_S};
use crate::analysis::figures::{count, tally};
use crate::error::Exit;
use crate::stats::median;

/// A board's row in the table of a fleet.
#[derive(Serialize)]
pub struct BoardSummary {
    pub board: String,
    pub board_id: Option<String>,
    pub kind: String,
    pub verdict: Verdict,
    pub exit_code: Exit,
    pub reason: String,
    pub runs: usize,
    pub latest_run: String,
    /// The latest date that the board's clock can be trusted for.
    pub last_seen: Option<String>,
    /// Of any zone, in the latest run that read one.
    pub hottest_c: Option<f64>,
    #[serde(flatten)]
    pub standing: Standing,
    #[serde(skip)]
    pub identity: Rc<Identity>,
    #[serde(skip)]
    undated_since: usize,
}

#[derive(Serialize)]
pub struct BoardTrend {
    #[serde(flatten)]
    pub summary: BoardSummary,
    pub cases: Vec<CaseTrend>,
    /// Those that failed, were cut off or are damaged.
    pub failed_runs: Vec<FailedRun>,
    /// The date of each run, in seconds since 1970.
    #[serde(skip)]
    pub dates_s: Vec<Option<i64>>,
}

#[derive(Serialize)]
pub struct FailedRun {
    pub run: String,
    pub time: Option<String>,
    pub reason: String,
}

impl BoardTrend {
    pub fn of(history: BoardHistory, criteria: &Criteria) -> Self {
        let BoardHistory { runs, cases, order_is_guessed, .. } = history;
        let readings =
            cases.iter().flat_map(|case| &case.results).filter(|result| result.hottest_c.is_finite());
        let hottest = readings.max_by(|a, b| a.run.cmp(&b.run).then(a.hottest_c.total_cmp(&b.hottest_c)));
        let hottest_c = hottest.map(|result| (f64::from(result.hottest_c) * 1e3).round() / 1e3);

        let mut scores: Vec<_> = cases.iter().map(|case| QUANTITIES.map(|it| Scores::of(case, it))).collect();
        for at in 0..QUANTITIES.len() {
            Noise::moderate(&mut scores.iter_mut().map(|scores| &mut scores[at].noise).collect::<Vec<_>>());
        }
        let judge = |(case, scores)| CaseTrend::of(case, scores, &runs, criteria);
        let cases: Vec<_> = cases.into_iter().zip(scores).map(judge).collect();

        let guess = "runs with no date repeat their numbers, so their order is a guess";
        let of_runs = [
            judge_latest(&runs),
            silence(&runs, criteria),
            order_is_guessed.then(|| (Verdict::Unsure, guess.into())),
        ];
        let mut judgements: Vec<_> =
            [judge_cases(&cases)].into_iter().chain(of_runs.into_iter().flatten()).collect();
        judgements.sort_by_key(|(verdict, _)| *verdict);
        let verdict = judgements[0].0;
        // Everything that keeps the board from passing is named.
        judgements.retain(|(other, _)| *other == verdict || *other < Verdict::Unjudged);

        let latest = &runs[runs.len() - 1];
        // `exec` opens no device, and so doesn't know the board's kind.
        let identity =
            runs.iter().rfind(|run| run.identity.device.is_some()).unwrap_or(latest).identity.clone();
        let failed = |run: &Run| {
            Some(FailedRun { reason: run.problem.clone()?, run: run.id.clone(), time: run.time() })
        };
        let summary = BoardSummary {
            board: latest.identity.name.clone(),
            board_id: identity.board.id.clone(),
            kind: identity.kind.clone(),
            verdict,
            exit_code: verdict.exit(),
            reason: judgements.into_iter().map(|(_, reason)| reason).collect::<Vec<_>>().join("; "),
            runs: runs.len(),
            latest_run: latest.id.clone(),
            last_seen: runs.iter().rev().find_map(Run::time),
            hottest_c,
            standing: Standing::default(),
            identity,
            undated_since: undated_since(&runs),
        };
        let (failed_runs, dates_s) =
            (runs.iter().filter_map(failed), runs.iter().map(|run| run.moment.date_s));
        Self { summary, cases, failed_runs: failed_runs.collect(), dates_s: dates_s.collect() }
    }

    /// What happened, in sentences: all that lasts, and the newest of the rest.
    pub fn sentences(&self) -> Vec<(State, String)> {
        const MOST_OF_A_KIND: usize = 8;
        let failed = self.failed_runs.iter().rev().map(|FailedRun { run, time, reason }| {
            let state = if *run == self.summary.latest_run { State::Open } else { State::Recovered };
            (state, format!("The {} {}.", run_in_words(run, time.as_deref()), reason.trim_end_matches('.')))
        });
        let mut all = Vec::new();
        for (mut sentences, noun) in
            [(finding::sentences(&self.cases), "more finding"), (failed.collect(), "earlier failed run")]
        {
            let shown =
                sentences.iter().filter(|(state, _)| *state == State::Lasting).count() + MOST_OF_A_KIND;
            let left_out = sentences.len().saturating_sub(shown) as u64;
            sentences.truncate(shown);
            all.extend(sentences);
            all.extend((left_out > 0).then(|| {
                (State::Recovered, format!("`trend --format json` has {}.", count(left_out, noun)))
            }));
        }
        all
    }
}

impl BoardSummary {
    pub fn verdict_in_words(&self) -> String {
        self.verdict.in_words() + if self.standing.below_its_kind { ", below its kind" } else { "" }
    }

    pub fn last_seen_in_words(&self) -> String {
        match (self.last_seen.as_deref().map(day), self.undated_since) {
            (None, _) => "clock not set".into(),
            (Some(day), 0) => day.into(),
            (Some(day), runs) => format!("{} after {day}", count(runs as u64, "run")),
        }
    }
}

fn judge_cases(cases: &[CaseTrend]) -> (Verdict, String) {
    let Some(verdict) = cases.iter().map(|case| case.verdict).filter(|verdict| verdict.counts()).min() else {
        let unjudged = cases.iter().find(|case| case.verdict == Verdict::Unjudged);
        let why =
            unjudged.and_then(|case| Some(format!("; for {}, {}", case.short_case, case.reason.as_ref()?)));
        return (
            Verdict::Unjudged,
            format!(
                "nothing failed in the latest run, but no case could be judged{}",
                why.unwrap_or_default()
            ),
        );
    };
    let slower = cases.iter().filter(|case| case.verdict == Verdict::Slower);
    let first =
        slower.filter_map(|case| case.first_worse(Quantity::Rate)).min_by_key(|finding| finding.index);
    let first = first.map(|finding| format!("; first worse in {}", finding.run_in_words()));
    (verdict, tally(cases.iter().map(|case| case.verdict)) + &first.unwrap_or_default())
}

fn judge_latest(runs: &[Run]) -> Option<(Verdict, String)> {
    let problem = runs.last()?.problem.as_ref()?.trim_end_matches('.');
    Some(match runs.iter().rev().take_while(|run| run.failed).count() {
        0 => (Verdict::Unsure, format!("the latest run {problem}")),
        1..SHORTEST_LEVEL => (Verdict::Failed, format!("the latest run {problem}")),
        failures => (Verdict::Broken, format!("the last {failures} runs failed, and the latest {problem}")),
    })
}

fn undated_since(runs: &[Run]) -> usize {
    runs.iter().rev().take_while(|run| run.moment.date_s.is_none()).count()
}

/// For how long a board has been silent by `now_s`, if it has missed two of its usual runs.
pub fn overdue_s(runs: &[Run], now_s: i64) -> Option<i64> {
    let dates: Vec<f64> = runs.iter().filter_map(|run| Some(run.moment.date_s? as f64)).collect();
    let gaps: Vec<f64> = dates.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let usual_gap_s = median(&gaps).unwrap_or(0.0).max(LEAST_SILENCE_S as f64 / 2.5);
    // The runs that came later with no date are taken to have come as often.
    let silent_s = now_s as f64 - dates.last()? - undated_since(runs) as f64 * usual_gap_s;
    (silent_s > 2.5 * usual_gap_s).then_some(silent_s as i64)
}

fn silence(runs: &[Run], criteria: &Criteria) -> Option<(Verdict, String)> {
    let days = overdue_s(runs, criteria.now_s?)? / 86_400;
    Some((Verdict::Silent, format!("it has not reported for {}", count(days as u64, "day"))))
}
