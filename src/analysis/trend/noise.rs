//! How much like runs differ. It goes by differences between runs, which a step or a slope barely moves.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::analysis::compare::Variance;
use crate::stats::{deviation, median};

/// Fewer runs can't show whether one's error lingers in the next.
const FEWEST_TO_SEE_CORRELATION: usize = 30;
/// More than this is taken for drift, and not for noise.
const MOST_CORRELATION: f64 = 0.6;

#[derive(Clone, Copy)]
pub struct Noise {
    pub variance: Variance,
    /// Between the errors of neighbouring runs, which share their weather. It errs low.
    correlation: Option<f64>,
}

impl Noise {
    pub fn of(values: &[f64], least_deviation: f64) -> Self {
        let at_lag = |lag| variance_at_lag(values, lag, least_deviation);
        let correlation = (values.len() >= FEWEST_TO_SEE_CORRELATION)
            .then(|| at_lag(2).value / at_lag(1).value - 1.0 - (values.len() as f64).sqrt().recip());
        // Runs further apart have less in common, and a long series can afford to use them.
        Self { variance: at_lag((values.len() / 15).clamp(1, 4)), correlation }
    }

    /// Lets the cases of a board borrow from each other.
    pub fn moderate(all: &mut [&mut Self]) {
        let common = Variance::common_to(all.iter().map(|noise| noise.variance));
        let correlation = median(&all.iter().filter_map(|noise| noise.correlation).collect::<Vec<_>>());
        for noise in all {
            **noise = Self { variance: noise.variance.moderated_by(common), correlation };
        }
    }

    /// The standard errors that a difference of two means exceeds with this chance.
    pub fn errors(self, chance: f64) -> Option<f64> {
        let correlation = self.correlation.unwrap_or(0.0).clamp(0.0, MOST_CORRELATION);
        let errors = -StudentsT::new(0.0, 1.0, self.variance.freedom.max(1.0)).ok()?.inverse_cdf(chance);
        Some(errors * ((1.0 + correlation) / (1.0 - correlation)).sqrt())
    }
}

fn variance_at_lag(values: &[f64], lag: usize, least_deviation: f64) -> Variance {
    let differences: Vec<f64> = values.iter().zip(values.iter().skip(lag)).map(|(a, b)| b - a).collect();
    let Some((centre, spread)) = median(&differences).zip(deviation(&differences)) else {
        return Variance::default();
    };
    let is_usual = |difference: &f64| (difference - centre).abs() <= 5.0 * spread.max(least_deviation);
    let usual = Variance::of(&differences.into_iter().filter(is_usual).collect::<Vec<_>>());
    // Each value is in two differences, so they have less freedom than their number.
    Variance { value: (usual.value / 2.0).max(least_deviation.powi(2)), freedom: usual.freedom * 2.0 / 3.0 }
}
