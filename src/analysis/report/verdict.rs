//! What the page says first and last: each run's verdict, and what was checked to reach it.

use maud::{Markup, html};

use super::html::{self, log_text};
use crate::analysis::RunState;
use crate::analysis::figures::count;
use crate::analysis::trend::{BoardSummary, Verdict};
use crate::record::{LimitVerdict, RunVerdict, Status};

pub const MAX_RUNS_SHOWN: usize = 8;

/// Ordered from the gravest to the mildest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    Bad,
    Warn,
    Good,
}

impl Severity {
    pub fn of(run: &RunState) -> Self {
        let faulted = [Status::Crashed, Status::Hung].iter().any(|status| run.failures.contains_key(status));
        match run.verdict().verdict {
            RunVerdict::Pass if reservations(run).is_empty() || run.tune.is_some() => Self::Good,
            RunVerdict::Fail | RunVerdict::ProgramFailed => Self::Bad,
            _ if faulted => Self::Bad,
            _ => Self::Warn,
        }
    }

    pub fn of_board(board: &BoardSummary) -> Self {
        match board.verdict {
            Verdict::Broken | Verdict::Slower | Verdict::Failed => Self::Bad,
            _ if board.verdict < Verdict::Recovered || board.standing.below_its_kind => Self::Warn,
            _ => Self::Good,
        }
    }

    pub fn of_limit(verdict: LimitVerdict) -> Self {
        match verdict {
            LimitVerdict::Held => Self::Good,
            LimitVerdict::Missed => Self::Bad,
            _ => Self::Warn,
        }
    }

    pub fn class(self) -> &'static str {
        match self {
            Self::Bad => "bad",
            Self::Warn => "warn",
            Self::Good => "good",
        }
    }
}

/// A line for each run, the gravest first.
pub fn html(runs: &[RunState]) -> Markup {
    let mut sorted: Vec<_> = runs.iter().map(|run| (Severity::of(run), run)).collect();
    sorted.sort_by_key(|(severity, _)| *severity);
    html! {
        @for (severity, run) in sorted.iter().take(MAX_RUNS_SHOWN) {
            @let (verdict, reason) = in_words(run);
            p class={ "verdict " (severity.class()) } {
                (html::run_badge(run.index, runs.len())) b { (verdict) } " " (log_text(&reason))
            }
        }
        @if runs.len() > MAX_RUNS_SHOWN {
            p.muted { "No other run went worse. The page has " (runs.len()) " runs." }
        }
    }
}

/// For too many runs to list: how many did not pass cleanly, and the gravest of them.
pub fn in_one_line(runs: &[RunState]) -> Markup {
    let flawed: Vec<&RunState> = runs.iter().filter(|run| Severity::of(run) != Severity::Good).collect();
    html! { @if let Some(run) = flawed.iter().min_by_key(|run| Severity::of(run)) {
        @let (verdict, reason) = in_words(run);
        p class={ "verdict " (Severity::of(run).class()) } {
            b { (flawed.len()) " of " (runs.len()) " runs did not pass cleanly." }
            " The gravest is " (log_text(&run.stamp.run)) ". " (verdict) " " (log_text(&reason))
        }
    } }
}

fn in_words(run: &RunState) -> (&'static str, String) {
    let (end, reservations) = (run.verdict(), reservations(run));
    let verdict = match end.verdict {
        RunVerdict::Pass if run.start.is_none() && run.results == 0 && run.traced_s.is_some() => {
            return ("No verdict:", "these are readings alone, and nothing was checked.".into());
        }
        RunVerdict::Pass if end.choice.is_some() => {
            let choice = end.tune.iter().flat_map(|tune| tune.facts()).filter(|(name, _)| *name == "choice");
            return ("Chosen:", choice.map(|(_, choice)| choice + ".").collect());
        }
        RunVerdict::Pass if !reservations.is_empty() => {
            return ("Passed,", format!("but {}.", reservations.join(", and ")));
        }
        RunVerdict::Pass if !end.limits.is_empty() => {
            let is_sweep = run.cases.iter().any(|case| case.point != run.cases[0].point);
            return (
                "Passed.",
                if is_sweep { "At least one point meets every limit." } else { "Every limit held." }.into(),
            );
        }
        RunVerdict::Pass if run.program.is_some() => {
            return ("Passed.", "The program ran without an error.".into());
        }
        RunVerdict::Pass => return ("Passed.", run.outcome()),
        RunVerdict::Fail => "Failed:",
        RunVerdict::ProgramFailed => "The program failed:",
        RunVerdict::Incomplete | RunVerdict::Unknown => "Incomplete:",
    };
    (verdict, end.message.unwrap_or_else(|| run.outcome()))
}

/// What a reader must know beside a pass.
fn reservations(run: &RunState) -> Vec<String> {
    let not_ok: u64 = run.failures.values().sum();
    let all = [
        (run.not_held > 0, format!("the clock was not held in {}", count(run.not_held, "result"))),
        (not_ok > 0, format!("{} did not run to the end", count(not_ok, "case"))),
        (run.kernel_caveat().is_some(), run.kernel_caveat().unwrap_or_default().into()),
        (run.damaged, "its log has damaged lines".into()),
        (run.start.is_none(), "results without their log don't say whether the run finished".into()),
    ];
    all.into_iter().filter(|(applies, _)| *applies).map(|(_, reservation)| reservation).collect()
}

/// The footer's sentences, for the kinds of run that are on the page.
pub fn what_was_checked(runs: &[RunState]) -> String {
    let sentence = |run: &RunState| match (&run.program, &run.soak) {
        (Some(_), _) => {
            " jetbench only measures a program that exec runs: it does not verify the program's answers."
        }
        _ if run.kernel.is_some() => {
            " A kernel of your own is checked only as its file says, and its rate rests on the work that the file declares."
        }
        (_, Some(_)) => " A soak counts a round as right only if its answer was checked.",
        _ => " A benchmark's result has a rate only if its answer was checked and right.",
    };
    let mut sentences: Vec<&str> = runs.iter().filter(|run| run.results > 0).map(sentence).collect();
    sentences.sort_unstable();
    sentences.dedup();
    sentences.concat()
}
