//! Answers "is this board healthy?" from what `check` found, in one sentence.

pub mod peaks;
#[cfg(test)]
mod tests;

use serde::Serialize;

use super::RunState;
use super::figures::{count, duration, percent};
use crate::error::Exit;
use crate::record::{ClockVerdict, DeviceKind, Status, word};
use peaks::{Peak, Peaks, Shortfall};

/// All that a check has found. The state of a run that never began is empty.
#[derive(Default)]
pub struct CheckResults {
    /// How `doctor`'s kernel failed, where that is the board's fault.
    pub trial_faults: Vec<String>,
    pub warnings: u64,
    pub suite: RunState,
    pub soak: RunState,
    pub peaks: Peaks,
    /// Why a step could not be taken, or ended early.
    pub obstacle: Option<String>,
}

#[derive(Serialize)]
pub struct HealthVerdict {
    /// Null where the check could not tell.
    healthy: Option<bool>,
    pub sentence: String,
    #[serde(skip)]
    pub exit: Exit,
}

impl CheckResults {
    /// `exit` is that of the last step that was taken.
    pub fn verdict(&self, exit: Exit) -> HealthVerdict {
        let faults = self.faults();
        let (healthy, sentence, exit) = if !faults.is_empty() {
            (
                Some(false),
                format!("This board is not healthy: {}", faults.join("; ")),
                exit.worse(Exit::VERDICT),
            )
        } else if exit == Exit::OK {
            (Some(true), self.what_passed(), exit)
        } else {
            let cause = self.obstacle.as_deref().unwrap_or("interrupted");
            (None, format!("This board could not be checked: {cause}"), exit)
        };
        HealthVerdict { healthy, sentence: sentence + ".", exit }
    }

    fn faults(&self) -> Vec<String> {
        let trial = self.trial_faults.iter().map(|fault| format!("doctor's kernel was {fault}"));
        let by_status = [Status::Wrong, Status::Crashed, Status::Hung]
            .map(|status| (word(status), self.suite.failures.get(&status).copied().unwrap_or(0)));
        let throttled = self.suite.cases.iter().filter(|case| case.clock == ClockVerdict::Throttled).count();
        let suite = by_status
            .into_iter()
            .chain([("throttled".into(), throttled as u64)])
            .filter(|(_, cases)| *cases > 0);
        let suite =
            suite.map(|(fault, cases)| format!("{} in the suite", count(cases, &format!("{fault} case"))));
        let slow = self.peaks.0.iter().filter(|peak| peak.slow).filter_map(|peak| {
            Some(format!(
                "{} reached {} of the published figure",
                peak.bench,
                percent(peak.share_of_published?)
            ))
        });
        let soak = self.soak.verdict().soak.filter(|soak| !soak.failures.is_empty());
        let soak = soak.map(|soak| format!("the soak failed ({})", soak.failures.join(", ")));
        let causes = self.suite.throttling().map(|causes| format!("the clock was lowered by {causes}"));
        trial.chain(suite).chain(causes).chain(slow).chain(soak).collect()
    }

    /// Claims only what was checked.
    fn what_passed(&self) -> String {
        let time = duration(self.soak.verdict().soak.map_or(0.0, |soak| soak.elapsed_s));
        if self.suite.device.as_ref().is_none_or(|device| device.kind != DeviceKind::Gpu) {
            return format!(
                "This machine has no GPU to check, and its CPU was right through the suite and {time} of load"
            );
        }
        let peaks = &self.peaks.0;
        let speed = if let Some(short) = peaks.iter().find(|peak| peak.is_short()) {
            &format!("{} is short of what it should reach but not by enough to fail", short.bench)
        } else if self.suite.caveat().is_some() {
            "a virtual board's rates are not judged"
        } else if peaks.iter().all(|peak| peak.share_of_published.is_none()) {
            "no published figure applies to it"
        } else if peaks.iter().any(Peak::is_below_published) {
            "its clocks or size explain its lower rates"
        } else {
            "its rates are in line with the published ones"
        };
        let limited = peaks.iter().any(|peak| peak.cause == Some(Shortfall::Mode));
        let mode = self.suite.board.power_mode.as_ref().filter(|_| limited);
        let speed = format!(
            "{speed}{}",
            mode.map(|mode| format!(" (power mode {mode} limits them)")).unwrap_or_default()
        );
        let load = if self.soak.not_held > 0 {
            format!("it took {time} of load, though at times above the clock that was pinned")
        } else if self.soak.cases.iter().all(|case| case.clock == ClockVerdict::Unpinned) {
            format!("it took {time} of load, though with no pin to tell throttling by")
        } else {
            format!("it held its clock through {time} of load")
        };
        let warnings =
            (self.warnings > 0).then(|| format!(" (but see doctor's {})", count(self.warnings, "warning")));
        format!(
            "This board is healthy: every answer that was checked was right, {speed}, and {load}{}",
            warnings.unwrap_or_default()
        )
    }
}
