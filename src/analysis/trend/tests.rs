//! How often seeded histories give each verdict.

use fastrand::Rng;

use super::*;
use crate::analysis::compare::Side;
use crate::analysis::compare::tests::samples::{CASES, Shape as Scatter};
use crate::record::{Metrics, Power, Record, Status, Thermal};

const NIGHTS: usize = 60;

#[derive(Clone, Copy, Debug)]
enum Event {
    None,
    /// From any night with three before it and three from it on.
    Step(f64),
    /// Over the last so many nights.
    Drift(f64, usize),
    /// For so many nights, anywhere that leaves three good ones after; one night may be the last.
    Dip(f64, usize),
}

#[derive(Clone, Copy, Debug)]
struct Nights {
    noise: f64,
    scatter: Scatter,
    /// The share of a night's error that the next night keeps.
    memory: f64,
    /// Whether all cases have the same error on a night.
    is_common: bool,
    event: Event,
    cases_hit: usize,
}

const STEADY: Nights = Nights {
    noise: 0.01,
    scatter: Scatter::Normal,
    memory: 0.0,
    is_common: false,
    event: Event::None,
    cases_hit: 1,
};

/// Shares of the histories.
#[derive(Debug, Default)]
struct Rates {
    exit_1: f64,
    exit_4: f64,
    /// With any lasting finding, of energy and temperature too.
    alarmed: f64,
    /// With the event found in the first case: a step within two nights, a drift as a drift, a dip as past.
    found: f64,
}

impl Nights {
    /// The night on which the event begins, and the history.
    fn history(&self, rng: &mut Rng) -> (usize, History) {
        let start = match self.event {
            Event::Drift(_, nights) => NIGHTS - nights,
            Event::Dip(_, 1) => rng.usize(..NIGHTS),
            Event::Dip(_, nights) => rng.usize(3..=NIGHTS - nights - 3),
            _ => rng.usize(3..=NIGHTS - 3),
        };
        let (mut history, mut errors) = (History::default(), [0.0; CASES]);
        for night in 0..NIGHTS {
            let fall = match self.event {
                Event::Step(fall) if night >= start => fall,
                Event::Drift(fall, nights) if night >= start => {
                    fall * (night - start + 1) as f64 / nights as f64
                }
                Event::Dip(fall, nights) if (start..start + nights).contains(&night) => fall,
                _ => 0.0,
            };
            let mut side = Side::default();
            (side.run.stamp.run, side.run.stamp.run_seq, side.run.results) =
                (night.to_string(), night as u64, 1);
            for case in 0..CASES {
                let fresh = self.scatter.draw(rng, self.noise) * (1.0 - self.memory.powi(2)).sqrt();
                errors[case] =
                    if self.is_common && case > 0 { errors[0] } else { self.memory * errors[case] + fresh };
                let rate = (-errors[case]).exp() * if case < self.cases_hit { 1.0 - fall } else { 1.0 };
                let (watts, degrees) =
                    (5.0 + Scatter::Normal.draw(rng, 0.05), 50.0 + Scatter::Normal.draw(rng, 1.0));
                side.push(&Record {
                    case: case.to_string(),
                    subject: case.to_string(),
                    status: Status::Ok,
                    metrics: Metrics { work_per_s: Some(rate), ..Metrics::default() },
                    power: Some(Power { mean_w: Some(watts), ..Power::default() }),
                    thermal: Some(Thermal { gpu_c: None, max_c: Some(degrees) }),
                    ..Record::default()
                });
            }
            history.add(&side);
        }
        (start, history)
    }

    fn rates(&self, histories: u32) -> Rates {
        let (mut rng, mut rates) = (Rng::with_seed(17), Rates::default());
        for _ in 0..histories {
            let (start, history) = self.history(&mut rng);
            let trend = Trend::of(history, DEFAULT_THRESHOLD, None, 0);
            let (cases, share) = (&trend.boards[0].cases, |is: bool| f64::from(is) / f64::from(histories));
            let first = cases[0].first_worse(Quantity::Rate).filter(|_| trend.exit_code == Exit::VERDICT);
            rates.found += share(match self.event {
                Event::None => false,
                Event::Step(_) => {
                    first.is_some_and(|it| it.shape == Shape::Step && it.index.abs_diff(start) <= 2)
                }
                Event::Drift(..) => first.is_some_and(|it| it.shape == Shape::Drift),
                Event::Dip(..) => cases[0]
                    .findings
                    .iter()
                    .any(|it| it.state != State::Lasting && it.index.abs_diff(start) <= 2),
            });
            rates.alarmed +=
                share(cases.iter().flat_map(|case| &case.findings).any(|it| it.state == State::Lasting));
            rates.exit_1 += share(trend.exit_code == Exit::VERDICT);
            rates.exit_4 += share(trend.exit_code == Exit::UNSURE);
        }
        rates
    }
}

#[test]
fn a_steady_history_alarms_in_at_most_two_of_a_hundred() {
    let rates = STEADY.rates(150);
    assert!(rates.alarmed + rates.exit_4 <= 0.02, "{rates:?}");
}

#[test]
fn bad_nights_close_together_are_no_lasting_fall() {
    let rates = Nights { scatter: Scatter::Strays, ..STEADY }.rates(40);
    assert!(rates.exit_1 <= 0.05, "{rates:?}");
}

#[test]
fn a_step_of_five_percent_is_placed_within_two_nights() {
    let rates = Nights { event: Event::Step(0.05), ..STEADY }.rates(100);
    assert!(rates.found >= 0.95, "{rates:?}");
}

#[test]
fn a_drift_of_ten_percent_is_found() {
    let rates = Nights { event: Event::Drift(0.1, NIGHTS), ..STEADY }.rates(100);
    assert!(rates.found >= 0.95, "{rates:?}");
}

#[test]
fn a_bad_night_and_a_recovered_fall_are_shown_and_pass() {
    for nights in [1, 8] {
        let rates = Nights { event: Event::Dip(0.1, nights), ..STEADY }.rates(40);
        assert!(rates.found >= 0.95 && rates.exit_1 + rates.exit_4 <= 0.05, "{nights}: {rates:?}");
    }
}

#[test]
#[ignore = "prints the table in docs/development/methods.md"]
fn table_of_trends() {
    let with = |event| Nights { event, ..STEADY };
    let rows = [
        ("Steady", STEADY),
        ("Steady; all cases err alike on a night", Nights { is_common: true, ..STEADY }),
        ("Steady; 5% noise", Nights { noise: 0.05, ..STEADY }),
        ("Steady; heavy-tailed noise", Nights { scatter: Scatter::HeavyTailed, ..STEADY }),
        (
            "Steady; one result in twenty takes 10% to 100% longer",
            Nights { scatter: Scatter::Strays, ..STEADY },
        ),
        ("Steady; a night keeps half of the last one's error", Nights { memory: 0.5, ..STEADY }),
        ("One night 10% slower", with(Event::Dip(0.1, 1))),
        ("Eight nights 5% slower, and then back", with(Event::Dip(0.05, 8))),
        ("A step of 3%", with(Event::Step(0.03))),
        ("A step of 5%", with(Event::Step(0.05))),
        ("A step of 5% in every case", Nights { cases_hit: CASES, ..with(Event::Step(0.05)) }),
        ("A drift of 5%", with(Event::Drift(0.05, NIGHTS))),
        ("A drift of 10%", with(Event::Drift(0.1, NIGHTS))),
        ("A drift of 10% in the last 20 nights", with(Event::Drift(0.1, 20))),
    ];
    for (name, nights) in rows {
        let Rates { exit_1, exit_4, alarmed, found } = nights.rates(500);
        println!("| {name} | {} |", [exit_1, exit_4, alarmed, found].map(percent).join(" | "));
    }
}
