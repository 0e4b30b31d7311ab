//! Answers "since when has it been slower?" from a history of runs.

mod board;
mod case;
mod course;
mod finding;
mod fleet;
mod history;
mod noise;
mod segments;
mod series;
#[cfg(test)]
mod tests;
mod verdict;

use super::compare::FALSE_ALARM;
use super::figures::{count, percent};
use crate::error::Exit;
pub use board::{BoardSummary, BoardTrend};
pub use case::CaseTrend;
pub use course::{Course, QUANTITIES, Quantity};
pub use fleet::headline_names;
use history::BoardHistory;
pub use history::History;
pub use series::{FEWEST_RUNS, Shape, State};
pub use verdict::{VERDICTS, Verdict};

/// That of `--threshold`, for a report, which has no such flag.
pub const DEFAULT_THRESHOLD: f64 = 0.02;
/// Two missed nights. No board is called silent sooner.
const LEAST_SILENCE_S: i64 = 60 * 3600;

pub struct Trend {
    pub exit_code: Exit,
    /// The outcome in words. A pass also says what it could have missed.
    pub summary: String,
    /// The worst first.
    pub boards: Vec<BoardTrend>,
    /// What keeps the history from vouching for every board.
    pub doubts: Vec<String>,
    pub notes: Vec<String>,
}

/// What all boards are judged by.
pub struct Criteria {
    threshold: f64,
    /// Of a false alarm in one series.
    chance: f64,
    /// The time up to which a board should have reported.
    now_s: Option<i64>,
}

impl Trend {
    /// `threshold` is the smallest relative change that counts. `clock_s` is this machine's time, and
    /// `since_s` how far back from it to look.
    pub fn of(history: History, threshold: f64, since_s: Option<f64>, clock_s: i64) -> Self {
        let History { boards, mut notes, empty_logs, .. } = history;
        let mut boards: Vec<_> = boards.into_values().collect();
        boards.iter_mut().for_each(BoardHistory::sort);
        let clock_s = Some(clock_s).filter(|&clock_s| clock_s >= super::order::EARLIEST_DATE_S);
        // One board's clock in the future must not make all the others silent.
        let dates = boards.iter().flat_map(|board| &board.runs).filter_map(|run| run.moment.date_s);
        let newest_s = dates.filter(|&date| clock_s.is_none_or(|clock| date < clock + LEAST_SILENCE_S)).max();
        // Without --since the logs may be an archive, and the present is their newest run.
        let now_s = since_s.and(clock_s).or(newest_s);
        if let Some((since_s, now_s)) = since_s.zip(now_s) {
            boards.iter_mut().for_each(|board| board.drop_before(now_s - since_s as i64));
        }
        let overdue = |board: &BoardHistory| board::overdue_s(&board.runs, clock_s?);
        if let Some(silent_s) = boards.iter().map(overdue).min().flatten().filter(|_| since_s.is_none()) {
            let days = count(silent_s as u64 / 86_400, "day");
            notes.push(format!("no board has reported for {days}; with --since, that would not pass"));
        }
        let undated = boards.iter().filter(|board| board.runs.iter().all(|run| run.moment.date_s.is_none()));
        if let undated @ 1.. = undated.count() as u64 {
            let boards = count(undated, "board");
            notes.push(format!(
                "the clock was never set on {boards}: there, all runs count, and silence can't be seen"
            ));
        }

        // Any series' false alarm would show, so they share the chance of one.
        let series = QUANTITIES.len() * boards.iter().map(|board| board.cases.len()).sum::<usize>();
        let criteria = Criteria { threshold, chance: FALSE_ALARM / series.max(1) as f64, now_s };
        let mut boards: Vec<_> = boards.into_iter().map(|board| BoardTrend::of(board, &criteria)).collect();
        fleet::rank(&mut boards, threshold);

        let empty = |log: &std::path::PathBuf| {
            format!("{} holds no run: repeat that run, or remove the file.", log.display())
        };
        let mut doubts: Vec<String> = empty_logs.iter().map(empty).collect();
        doubts.extend(boards.is_empty().then(|| "There is no run with results to follow.".into()));
        let of_doubts = if doubts.is_empty() { Exit::OK } else { Exit::UNSURE };
        let exit_code = boards.iter().fold(of_doubts, |exit, board| exit.worse(board.summary.exit_code));
        Self { exit_code, summary: summary(exit_code, &boards), boards, doubts, notes }
    }
}

fn summary(exit_code: Exit, boards: &[BoardTrend]) -> String {
    const MOST_NAMED: usize = 5;
    let what = match boards {
        [] => "nothing could be judged".into(),
        [only] => only.summary.reason.clone(),
        _ => {
            let part = |&verdict: &Verdict| {
                let found = boards.iter().filter(|board| board.summary.verdict == verdict);
                let names: Vec<&str> = found.map(|board| board.summary.board.as_str()).collect();
                let is_named = verdict < Verdict::Recovered && names.len() <= MOST_NAMED;
                let who = if is_named { names.join(", ") } else { count(names.len() as u64, "board") };
                (!names.is_empty()).then(|| format!("{who} {}", verdict.in_words()))
            };
            VERDICTS.iter().filter_map(part).collect::<Vec<_>>().join("; ")
        }
    };
    let judged = boards.iter().flat_map(|board| &board.cases).filter(|case| case.verdict.counts());
    let could_miss = judged.filter_map(|case| case.could_miss).fold(0.0, f64::max);
    let unjudged =
        boards.iter().flat_map(|board| &board.cases).filter(|case| case.verdict == Verdict::Unjudged);
    let unjudged = match unjudged.count() as u64 {
        cases @ 1.. if boards.len() > 1 => format!(", and {} could not be judged", count(cases, "case")),
        _ => String::new(),
    };
    match exit_code {
        Exit::OK => format!(
            "No lasting fall: {what}. It could have missed a fall of {} in the last three runs{unjudged}.",
            percent(could_miss)
        ),
        Exit::VERDICT => format!("Lasting fall: {what}."),
        _ => format!("Can't tell: {what}."),
    }
}
