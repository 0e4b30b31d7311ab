//! The one sentence that a check ends in.

use serde::Serialize;

use super::peaks::Peak;
use super::stage::Stage;
use crate::analysis::figures::{count, duration, percent};
use crate::error::Exit;
use crate::record::{ClockVerdict, DeviceKind, Status, word};
use crate::run::doctor::{Finding, Health};

#[derive(Serialize)]
pub struct Verdict {
    /// Null where the check could not tell.
    healthy: Option<bool>,
    pub sentence: String,
    #[serde(skip)]
    pub exit: Exit,
}

impl Verdict {
    /// `exit` is that of the last step that was taken.
    pub fn of(exit: Exit, findings: &[Finding], suite: &Stage, soak: &Stage, peaks: &[Peak]) -> Self {
        let faults = faults(findings, suite, soak, peaks);
        let (healthy, sentence, exit) = if !faults.is_empty() {
            (
                Some(false),
                format!("This board is not healthy: {}", faults.join("; ")),
                exit.worse(Exit::VERDICT),
            )
        } else if exit == Exit::OK {
            (Some(true), praise(findings, suite, soak, peaks), exit)
        } else {
            let failed = findings.iter().find(|finding| finding.status == Health::Fail);
            let cause =
                failed.map(|finding| &finding.detail).or(suite.failure.as_ref()).or(soak.failure.as_ref());
            (None, format!("This board could not be checked: {}", cause.map_or("interrupted", |it| it)), exit)
        };
        Self { healthy, sentence: sentence + ".", exit }
    }
}

fn faults(findings: &[Finding], suite: &Stage, soak: &Stage, peaks: &[Peak]) -> Vec<String> {
    let wrong_trials = findings.iter().filter(|finding| finding.exit == Exit::VERDICT);
    let mut faults: Vec<String> =
        wrong_trials.map(|finding| format!("doctor's kernel was {}", finding.detail)).collect();
    let by_status = [Status::Wrong, Status::Crashed, Status::Hung]
        .map(|status| (word(status), suite.results.iter().filter(|record| record.status == status).count()));
    let throttled = suite.results.iter().filter(|record| record.clock.verdict == ClockVerdict::Throttled);
    for (fault, cases) in by_status.into_iter().chain([("throttled".into(), throttled.count())]) {
        faults.extend(
            (cases > 0).then(|| format!("{} in the suite", count(cases as u64, &format!("{fault} case")))),
        );
    }
    faults.extend(peaks.iter().filter(|peak| peak.slow).filter_map(|peak| {
        Some(format!("{} reached {} of the published figure", peak.bench, percent(peak.share_of_published?)))
    }));
    let failures = soak.summary().map(|summary| summary.failures.join(", ")).filter(|all| !all.is_empty());
    faults.extend(failures.map(|failures| format!("the soak failed ({failures})")));
    faults
}

/// Claims only what was checked.
fn praise(findings: &[Finding], suite: &Stage, soak: &Stage, peaks: &[Peak]) -> String {
    let time = duration(soak.summary().map_or(0.0, |summary| summary.elapsed_s));
    let devices = || suite.results.iter().filter_map(|record| record.device.as_ref());
    if devices().all(|device| device.kind != DeviceKind::Gpu) {
        return format!(
            "This machine has no GPU to check, and its CPU was right through the suite and {time} of load"
        );
    }
    let speed = match peaks {
        _ if peaks.iter().all(|peak| peak.share_of_published.is_none()) => {
            "no published figure applies to it"
        }
        _ if peaks.iter().any(Peak::is_below_published) => "its clocks or size explain its lower rates",
        _ => "its rates are in line with the published ones",
    };
    let load = match suite.results.iter().any(|record| record.clock.requested_hz.is_some()) {
        true => format!("it held its clock through {time} of load"),
        false => format!("it took {time} of load, though with no pin to tell throttling by"),
    };
    let warnings = findings.iter().filter(|finding| finding.status == Health::Warn).count() as u64;
    let warnings = if warnings > 0 {
        format!(" (but see doctor's {})", count(warnings, "warning"))
    } else {
        String::new()
    };
    format!("This board is healthy: every answer was right, {speed}, and {load}{warnings}")
}
