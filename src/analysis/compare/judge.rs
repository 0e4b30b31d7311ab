//! Turns a case's change and its margins into a verdict. Two runs and fleets share these rules.

use super::method::{Contrast, Method};
use super::verdict::{Doubt, Verdict};

/// A fall of the median rate by this share never passes, whatever may explain it.
pub const GROSS_FALL: f64 = 0.25;
/// Lets a fall of exactly a quarter count, however its logarithms were rounded.
const ROUNDING: f64 = 1e-9;

pub struct Judge {
    pub method: Method,
    /// The smallest relative change that counts.
    pub threshold: f64,
}

pub struct Judgement {
    pub verdict: Verdict,
    pub reason: Option<&'static str>,
    pub doubt: Option<Doubt>,
    /// The relative change, in the direction of the case's own, that noise and drift could explain.
    pub margin: f64,
    /// A larger fall would have kept the case from passing, 99 times in 100.
    pub could_miss: f64,
}

impl Judge {
    /// `median_change` is relative. `clock_shift` is how far an unpinned GPU clock moved, as a log ratio.
    pub fn judge(&self, contrast: &Contrast, median_change: f64, clock_shift: f64) -> Judgement {
        let (shift, margins) = (contrast.shift, self.method.margins(contrast));
        let (size, clock) = (shift.abs(), (clock_shift * shift.signum()).max(0.0));
        let unsure = |reason| (Verdict::Unsure, Some(reason), None);
        let suspect = |reason, doubt| (Verdict::Unsure, Some(reason), (shift < 0.0).then_some(doubt));
        let (mut verdict, mut reason, mut doubt) = if shift.exp_m1().abs() <= self.threshold {
            // A threshold of zero would otherwise leave nothing the same.
            let is_resolved = margins.usual_error <= self.threshold.max(0.02);
            if is_resolved { (Verdict::Same, None, None) } else { unsure("too noisy to tell") }
        } else if size <= margins.sampling {
            unsure("within the noise of its samples")
        } else if size <= margins.sampling + clock {
            unsure("the unpinned clock differed")
        } else if size <= margins.without_assumed_drift + clock {
            unsure("within this case's run-to-run noise")
        } else if size <= margins.total + clock {
            suspect("like runs may drift this far", Doubt::UnknownDrift)
        } else if !contrast.moved_as_a_whole() {
            suspect("its fastest samples did not change", Doubt::PartlySlower)
        } else {
            (if shift < 0.0 { Verdict::Slower } else { Verdict::Faster }, None, None)
        };

        // Samples with two usual rates can hide a fall from their middle, but not from their fastest too.
        let worst_shift = (shift - margins.utmost_error).min(contrast.best_shift - margins.usual_error);
        let may_be_gross = !contrast.is_identical && self.is_gross(worst_shift.exp_m1());
        if verdict != Verdict::Slower && (self.is_gross(median_change) || may_be_gross) {
            doubt = Some(if self.is_gross(median_change) { Doubt::GrossFall } else { Doubt::TooNoisy });
            (verdict, reason) = (Verdict::Unsure, reason.or(Some("its samples disagree")));
        }

        let least_fall = (margins.least_fall + (-clock_shift).max(0.0)).max(-(-self.threshold).ln_1p());
        Judgement {
            verdict,
            reason,
            doubt,
            margin: (margins.total + clock).copysign(shift).exp_m1().abs(),
            could_miss: (1.0 - (-least_fall - margins.shortfall).exp()).min(self.gross_fall()),
        }
    }

    pub fn is_gross(&self, change: f64) -> bool {
        change <= ROUNDING - self.gross_fall()
    }

    /// A user who sets a higher threshold has said that smaller falls don't count.
    pub fn gross_fall(&self) -> f64 {
        GROSS_FALL.max(self.threshold)
    }
}
