//! The top of the page: how each run went, its best figures, and what its sweep advises.

use std::collections::BTreeMap;

use super::html::{self, escape};
use crate::analysis::figures;
use crate::analysis::runs::{Run, Runs};
use crate::analysis::sweep::Advice;
use crate::record::{Record, RunVerdict, Status};

pub const MAX_RUNS_DESCRIBED: usize = 100;
const MAX_ADVICE_SHOWN: usize = 4;

/// The benchmarks whose best result heads a run's summary.
const HEADLINES: [&str; 7] = ["stream.triad", "fma.f32", "fma.f16x2", "cache", "latency", "launch", "exec"];

/// By run and place in [`HEADLINES`]: the rate, and its tile.
#[derive(Default)]
pub struct Peaks(BTreeMap<(usize, usize), (f64, String)>);

impl Peaks {
    pub fn add(&mut self, run: usize, record: &Record) {
        let place = HEADLINES.iter().position(|bench| *bench == record.bench);
        let Some((place, rate)) =
            place.zip(record.metrics.work_per_s).filter(|_| record.status == Status::Ok)
        else {
            return;
        };
        if self.0.get(&(run, place)).is_none_or(|(best, _)| rate > *best) {
            let share = record
                .metrics
                .share_of_limit
                .map(|share| format!(", {} of the limit", figures::percent(share)));
            let name = format!("{}{}", record.subject(), share.unwrap_or_default());
            self.0.insert((run, place), (rate, tile(&figures::headline(record).unwrap_or_default(), &name)));
        }
    }
}

fn tile(figure: &str, name: &str) -> String {
    format!("<div><b>{}</b>{}</div>", escape(figure), escape(name))
}

pub fn title(runs: &[Run]) -> String {
    let name = |run: &Run| run.board.model.clone().or_else(|| Some(run.device.as_ref()?.name.clone()));
    let shared =
        runs.first().and_then(name).filter(|first| runs.iter().all(|run| name(run).as_ref() == Some(first)));
    match (shared, runs.len() as u64) {
        (Some(name), 1) => name,
        (Some(name), count) => format!("{name}, {count} runs"),
        (None, count) => figures::count(count, "run"),
    }
}

pub fn html(runs: &Runs, peaks: &Peaks, advice: &[(usize, Advice)]) -> String {
    let count = runs.runs.len();
    let card = |(index, run): (usize, &Run)| {
        let advice: Vec<&Advice> =
            advice.iter().filter(|(of, _)| *of == index).map(|(_, advice)| advice).collect();
        let heading = format!(
            "{}{} <span class=\"muted\">{}</span>",
            html::run_chip(index, count),
            escape(&figures::machine(&run.board, run.device.as_ref())),
            escape(&run.start.as_ref().map(figures::request).unwrap_or_default()),
        );
        let caveat =
            run.caveat().map(|caveat| format!("<p class=\"caveat\">{caveat}</p>")).unwrap_or_default();
        let soak = run
            .end
            .as_ref()
            .and_then(|end| end.soak.as_ref())
            .map(|soak| html::facts(figures::soak_facts(soak)));
        format!(
            "<div class=\"card\"><h3>{heading}</h3>{caveat}<p class=\"{}\">{}</p>{}{}{}</div>\n",
            tone(run),
            escape(&run.outcome()),
            tiles(index, run, peaks),
            soak.unwrap_or_default(),
            best_clocks(&advice),
        )
    };
    let damage = runs.damage.iter().map(|damage| format!("<p class=\"caveat\">{}</p>", escape(damage)));
    let cards = runs.runs.iter().enumerate().take(MAX_RUNS_DESCRIBED).map(card);
    damage.chain(cards).collect::<String>()
        + &html::left_out(count.saturating_sub(MAX_RUNS_DESCRIBED), "runs")
}

fn tone(run: &Run) -> &'static str {
    let failed = run.failures.keys().any(|status| status != "skipped" && status != "interrupted");
    if failed || run.end.as_ref().is_some_and(|end| end.verdict == RunVerdict::Fail) {
        "bad"
    } else if run.not_held > 0 || !run.failures.is_empty() || run.cut_short().is_some() {
        "warn"
    } else {
        "good"
    }
}

fn tiles(index: usize, run: &Run, peaks: &Peaks) -> String {
    let highest = [
        run.gpu_hz.0.map(|(_, hz)| tile(&figures::megahertz(hz as u64), "highest GPU clock")),
        run.power_w.0.map(|(_, watts)| tile(&figures::watts(watts), "highest power")),
        run.temperature_c.0.map(|(_, degrees)| tile(&figures::celsius(degrees), "hottest")),
    ];
    let best = peaks.0.range((index, 0)..(index + 1, 0)).map(|(_, (_, tile))| tile.clone());
    format!("<div class=\"tiles\">{}</div>", best.chain(highest.into_iter().flatten()).collect::<String>())
}

/// For a few benchmarks, the one finding that most people sweep for.
fn best_clocks(advice: &[&Advice]) -> String {
    let mut advice = advice.to_vec();
    advice.sort_by_key(|advice| !HEADLINES.contains(&advice.bench.as_str()));
    let line = |advice: &&Advice| {
        let efficient = advice.most_efficient.as_ref().map(|point| ("is most efficient", point));
        let (what, point) = efficient
            .or(advice.slowest_within_5_percent.as_ref().map(|point| ("is within 5% of its best", point)))?;
        Some(format!("<p><b>{}</b> {what} at {}.</p>", escape(&advice.subject), advice.clocks_of(point)))
    };
    advice.iter().filter_map(line).take(MAX_ADVICE_SHOWN).collect()
}
