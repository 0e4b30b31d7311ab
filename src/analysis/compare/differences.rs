//! What differs between the conditions of two runs.

use std::collections::HashSet;
use std::rc::Rc;

use serde::Serialize;

use crate::analysis::{RunState, Span};

/// Readings closer than these are the same clock, and the same temperature.
const CLOCK_TOLERANCE: f64 = 0.01;
const TEMPERATURE_TOLERANCE_C: f64 = 2.0;
const CLOCKS: [&str; 3] = ["GPU clock", "memory clock", "CPU clock"];

#[derive(Debug, PartialEq, Serialize)]
pub struct Difference {
    pub what: String,
    pub old: Option<String>,
    pub new: Option<String>,
}

pub fn differences_in_words(differences: &[Difference]) -> String {
    let one = |Difference { what, old, new }: &Difference| {
        format!("{what} {} → {}", old.as_deref().unwrap_or("none"), new.as_deref().unwrap_or("none"))
    };
    differences.iter().map(one).collect::<Vec<_>>().join("; ")
}

/// A condition's name and value.
type Condition = Rc<(String, Option<String>)>;
/// Lets a long history hold each name and value once.
pub type KnownConditions = HashSet<Condition>;

/// What a run ran under.
pub struct Conditions {
    named: Vec<Condition>,
    /// The readings behind the conditions in `CLOCKS`.
    clocks_hz: [Span; 3],
    temperature_c: Span,
}

impl Conditions {
    pub fn of(run: &RunState) -> Self {
        Self {
            named: run.conditions().into_iter().map(Rc::new).collect(),
            clocks_hz: [run.gpu_hz, run.emc_hz, run.cpu_hz],
            temperature_c: run.temperature_c,
        }
    }

    pub fn shared_with(mut self, known: &mut KnownConditions) -> Self {
        for condition in &mut self.named {
            known.insert(condition.clone());
            known.get(condition).into_iter().for_each(|same| *condition = same.clone());
        }
        self.named.shrink_to_fit();
        self
    }

    pub fn differences(&self, new: &Self) -> Vec<Difference> {
        let read_alike = |what: &str| match CLOCKS.iter().position(|&clock| clock == what) {
            Some(at) => {
                alike(self.clocks_hz[at], new.clocks_hz[at], |a, b| (a - b).abs() <= CLOCK_TOLERANCE * a)
            }
            None => {
                what == "temperature"
                    && alike(self.temperature_c, new.temperature_c, |a, b| {
                        (a - b).abs() < TEMPERATURE_TOLERANCE_C
                    })
            }
        };
        let before =
            self.named.iter().map(|it| Difference { what: it.0.clone(), old: it.1.clone(), new: None });
        let mut all: Vec<Difference> = before.collect();
        for (what, new) in new.named.iter().map(|it| (**it).clone()) {
            match all.iter_mut().find(|known| known.what == what) {
                Some(known) => known.new = new,
                None => all.push(Difference { what, old: None, new }),
            }
        }
        all.retain(|difference| difference.old != difference.new && !read_alike(&difference.what));
        all.shrink_to_fit();
        all
    }
}

fn alike(old: Span, new: Span, close: impl Fn(f64, f64) -> bool) -> bool {
    old.0.zip(new.0).is_some_and(|(old, new)| close(old.0, new.0) && close(old.1, new.1))
}
