//! The verdict on one case of one board.

use serde::Serialize;

use super::course::{Course, Quantity, Scores};
use super::finding::Finding;
use super::history::{CaseHistory, CaseResult, Run};
use super::segments::SHORTEST_LEVEL;
use super::series::{FEWEST_RUNS, Fit, Shape, State};
use super::verdict::Verdict;
use super::{Criteria, LEAST_SILENCE_S};
use crate::analysis::compare::GROSS_FALL;
use crate::record::{ClockVerdict, Status, word};
use crate::stats::median;

#[derive(Serialize)]
pub struct CaseTrend {
    pub case: String,
    #[serde(skip)]
    pub short_case: String,
    pub verdict: Verdict,
    pub reason: Option<String>,
    pub work_unit: String,
    /// Work a second.
    pub rate: Option<Course>,
    /// Joules for a unit of work.
    pub energy: Option<Course>,
    /// The hottest zone, in °C.
    pub temperature: Option<Course>,
    /// The relative fall of the last three rates that could have passed.
    pub could_miss: Option<f64>,
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub headline: Option<String>,
    /// The places of the runs in which it was throttled.
    #[serde(skip)]
    pub throttled: Vec<usize>,
}

impl CaseTrend {
    /// `scores` are the case's in each quantity.
    pub fn of(case: CaseHistory, scores: [Scores; 3], runs: &[Run], criteria: &Criteria) -> Self {
        let fitted = scores.map(|scores| {
            let threshold = scores.quantity.threshold(criteria.threshold);
            (Fit::of(&scores.values(), scores.noise, threshold, criteria.chance), scores)
        });
        let mut findings = Vec::new();
        for (fit, scores) in &fitted {
            // A warm night is weather, and a slow run's energy follows from its rate.
            let changes = fit.iter().flat_map(|fit| &fit.changes);
            let changes = changes.filter(|it| scores.quantity == Quantity::Rate || it.shape != Shape::BadRun);
            findings.extend(changes.map(|change| Finding::of(change, scores, runs)));
        }
        let (fit, rates) = (fitted[0].0.as_ref(), fitted[0].1.values());
        let could_miss = fit.map(|fit| -Quantity::Rate.change(-fit.could_miss));
        let of_rates = judge_rates(fit, &rates, criteria.threshold.max(GROSS_FALL));
        let has_risen =
            |quantity| findings.iter().any(|it| it.quantity == quantity && it.state == State::Lasting);
        let of_others = [(Quantity::Temperature, Verdict::Warmer), (Quantity::Energy, Verdict::MoreEnergy)];
        let of_others =
            of_others.into_iter().filter(|(quantity, _)| has_risen(*quantity)).map(|(_, it)| (it, None));
        let gravest = of_others.chain(judge_results(&case.results)).fold(of_rates, Ord::min);
        let (verdict, reason) =
            if is_still_run(&case.results, runs) { gravest } else { (Verdict::Stopped, None) };
        let [rate, energy, temperature] = fitted.map(|(fit, scores)| Course::of(scores, fit.as_ref()));
        let throttled = case.results.iter().filter(|result| result.clock == ClockVerdict::Throttled);
        Self {
            work_unit: case
                .work_unit()
                .map(|unit| case.work_units[usize::from(unit)].clone())
                .unwrap_or_default(),
            throttled: throttled.map(|result| result.run as usize).collect(),
            case: case.name,
            short_case: case.short_name,
            headline: case.headline,
            verdict,
            reason,
            rate,
            energy,
            temperature,
            could_miss,
            findings,
        }
    }

    pub fn course(&self, quantity: Quantity) -> Option<&Course> {
        [&self.rate, &self.energy, &self.temperature][quantity as usize].as_ref()
    }

    /// The step or drift with which a lasting change for the worse began.
    pub fn first_worse(&self, quantity: Quantity) -> Option<&Finding> {
        self.findings.iter().find(|finding| finding.quantity == quantity && finding.state == State::Lasting)
    }

    /// The verdict, with its reason or the run at which it began.
    pub fn verdict_in_words(&self) -> String {
        let began = match self.verdict {
            Verdict::Slower => self.first_worse(Quantity::Rate),
            Verdict::Warmer => self.first_worse(Quantity::Temperature),
            Verdict::MoreEnergy => self.first_worse(Quantity::Energy),
            _ => None,
        };
        let began = began.map(|finding| format!("{} from run {}", word(finding.shape), finding.run));
        let detail = self.reason.clone().or(began).map(|detail| format!(": {detail}"));
        self.verdict.in_words() + &detail.unwrap_or_default()
    }
}

type Judgement = (Verdict, Option<String>);

/// `gross_fall` is the relative fall that never passes.
fn judge_rates(fit: Option<&Fit>, rates: &[f64], gross_fall: f64) -> Judgement {
    let with = |verdict, reason: &str| (verdict, Some(reason.into()));
    let is_gross = |fall: f64| fall >= Quantity::Rate.threshold(gross_fall);
    let (earlier, last) = rates.split_at(rates.len() - SHORTEST_LEVEL.min(rates.len() / 2));
    let fell_grossly = median(earlier).zip(median(last)).is_some_and(|(old, new)| is_gross(old - new));
    let unjudged = |reason: &str| match fell_grossly {
        true => with(Verdict::Unsure, &format!("{reason}, but it fell by a quarter or more")),
        false => with(Verdict::Unjudged, reason),
    };
    let Some(fit) = fit else {
        return unjudged(&format!("it has {} of the {FEWEST_RUNS} rates that it takes", rates.len()));
    };
    let has = |state| fit.changes.iter().any(|change| change.state == state && change.shape != Shape::BadRun);
    match fit.last_strays {
        (1.., true)
            if has(State::Lasting) && fit.from - rates[rates.len() - 1] < (fit.from - fit.now) / 4.0 =>
        {
            with(Verdict::Unsure, &format!("it fell, and has been back for fewer than {SHORTEST_LEVEL} runs"))
        }
        _ if has(State::Lasting) => (Verdict::Slower, None),
        (2.., false) => with(Verdict::Unsure, "its last two runs were slow"),
        _ if has(State::Open) => with(Verdict::Unsure, "it fell, and noise hides whether that lasts"),
        _ if is_gross(fit.noise_margin) => unjudged("it is too noisy"),
        (1, false) => with(Verdict::Steady, "but its latest run was slow"),
        _ if has(State::Recovered) => (Verdict::Recovered, None),
        _ if has(State::Improved) => (Verdict::Faster, None),
        _ => (Verdict::Steady, None),
    }
}

/// None if the latest result has a rate, or the case never applied to this board.
fn judge_results(results: &[CaseResult]) -> Option<Judgement> {
    let latest = results.last().filter(|latest| !latest.log_rate.is_finite())?;
    let failures = results.iter().rev().take_while(|result| result.status.has_failed()).count();
    let status = word(latest.status);
    let had_a_rate = results.iter().any(|result| result.log_rate.is_finite());
    let (verdict, reason) = match (failures, latest.status) {
        (_, Status::Skipped | Status::Ok) if !had_a_rate => return None,
        (0, Status::Ok) if latest.clock.is_off() => {
            (Verdict::Unsure, format!("{} in its latest run", word(latest.clock)))
        }
        (0, _) => (Verdict::Unsure, "its latest run gave no rate".into()),
        (SHORTEST_LEVEL.., _) => {
            (Verdict::Broken, format!("{status}, and has failed {failures} times in a row"))
        }
        _ => (Verdict::Failed, format!("{status} in its latest run")),
    };
    Some((verdict, Some(reason)))
}

/// A board's runs are of several plans, so a case may be missing from a few.
fn is_still_run(results: &[CaseResult], runs: &[Run]) -> bool {
    let (first, last) = (results[0].run as usize, results[results.len() - 1].run as usize);
    let usual_gap = (last - first).div_ceil((results.len() - 1).max(1)).max(1);
    let dates = runs[last].moment.date_s.zip(runs[runs.len() - 1].moment.date_s);
    runs.len() - 1 - last <= SHORTEST_LEVEL * usual_gap
        || dates.is_some_and(|(then, now)| now - then < LEAST_SILENCE_S)
}
