//! Makes up seeded runs of a suite, with a given noise, drift and fall.

use fastrand::Rng;

use super::{Comparison, Side, record, side};

pub const CASES: usize = 18;

#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Normal,
    /// Normal, but one sample in twenty takes 10% to 100% longer.
    Strays,
    /// Exponential, towards slower.
    Skewed,
    /// Student's t with three degrees of freedom.
    HeavyTailed,
    /// Two rates, twice the noise apart and equally likely.
    Bimodal,
}

pub const SHAPES: [Shape; 5] =
    [Shape::Normal, Shape::Strays, Shape::Skewed, Shape::HeavyTailed, Shape::Bimodal];

/// Each case draws its noise and its drift from a range. Both are standard deviations of log rates.
#[derive(Clone, Copy, Debug)]
pub struct Suite {
    pub shape: Shape,
    pub noise: [f64; 2],
    /// Each run drifts by this much, so that the difference of two runs drifts √2 times as much.
    pub drift: [f64; 2],
    pub samples: usize,
    pub old_runs: usize,
    /// The first cases of the new run, and how many times as long they take.
    pub slowed: (usize, f64),
}

pub const QUIET: Suite = Suite {
    shape: Shape::Strays,
    noise: [0.01; 2],
    drift: [0.0; 2],
    samples: 10,
    old_runs: 1,
    slowed: (0, 1.0),
};

fn gauss(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

impl Shape {
    /// The log of one sample's time.
    pub fn draw(self, rng: &mut Rng, noise: f64) -> f64 {
        match self {
            Self::Strays if rng.f64() < 0.05 => noise * gauss(rng) + (1.1 + 0.9 * rng.f64()).ln(),
            Self::Normal | Self::Strays => noise * gauss(rng),
            Self::Skewed => -noise * (1.0 - rng.f64()).ln(),
            Self::HeavyTailed => noise * gauss(rng) / (0..3).map(|_| gauss(rng).powi(2)).sum::<f64>().sqrt(),
            Self::Bimodal => 0.002 * gauss(rng) + if rng.bool() { noise } else { -noise },
        }
    }
}

impl Suite {
    /// The old runs, and then the new one.
    pub fn runs(&self, rng: &mut Rng) -> Vec<Side> {
        let ([least_noise, most_noise], [least_drift, most_drift]) = (self.noise, self.drift);
        let cases = [(); CASES].map(|()| {
            let noise = least_noise * (most_noise / least_noise).powf(rng.f64());
            (noise, least_drift + (most_drift - least_drift) * rng.f64())
        });
        let run = |run: usize| {
            let case = |(index, (noise, drift)): (usize, (f64, f64))| {
                let is_slowed = run == self.old_runs && index < self.slowed.0;
                let time = (drift * gauss(rng)).exp() * if is_slowed { self.slowed.1 } else { 1.0 };
                let samples: Vec<_> =
                    (0..self.samples).map(|_| time * self.shape.draw(rng, noise).exp()).collect();
                record(&format!("case{index}"), &samples)
            };
            side(&cases.into_iter().enumerate().map(case).collect::<Vec<_>>())
        };
        (0..=self.old_runs).map(run).collect()
    }

    pub fn compare(&self, rng: &mut Rng) -> Comparison {
        let runs = self.runs(rng);
        let (old, new) = runs.split_at(self.old_runs);
        Comparison::by_board(old, new, 0.02).remove(0)
    }
}
