//! A run as a JUnit suite: a test for each case and for each limit.

use super::ExportedRun;
use super::junit::{Outcome, Suite, Test};
use crate::analysis::{RunState, figures};
use crate::record::{BoardInfo, DeviceInfo, DeviceKind, LimitVerdict, Line, Record, Status, word};

pub(super) fn is_virtual(board: &BoardInfo, device: Option<&DeviceInfo>) -> bool {
    figures::caveat(board, device.filter(|device| device.kind != DeviceKind::Cpu)).is_some()
}

/// Such as `nano-3 (5f2c91d0)`, since cloned cards share a host name.
pub fn board_name(board: &BoardInfo, device: Option<&DeviceInfo>) -> String {
    let id = board.id.iter().map(|id| format!("({id:.8})"));
    let mark = is_virtual(board, device).then(|| "[virtual]".into());
    let parts: Vec<_> = board.hostname.iter().cloned().chain(id).chain(mark).collect();
    if parts.is_empty() { "unnamed board".into() } else { parts.join(" ") }
}

impl ExportedRun {
    pub fn suite(&self) -> Suite {
        let (run, end) = (&self.state, self.end());
        let task = run.start.as_ref().map_or("results".into(), |start| word(start.task));
        let name = format!("{} {task}", board_name(&run.board, run.device.as_ref()));
        let facts = end.soak.iter().flat_map(figures::soak_facts).map(|(name, it)| format!("{name}: {it}"));
        let choice = end.tune.iter().flat_map(|tune| tune.facts()).map(|(name, it)| format!("{name}: {it}"));
        let summary =
            end.message.clone().into_iter().chain([format!("run {}: {}", run.stamp.run, run.outcome())]);
        let summary: Vec<_> =
            summary.chain(facts).chain(choice).chain(run.caveat().map(Into::into)).collect();
        let mut suite = Suite::new(name, end.verdict, summary.join("\n"));
        if run.start.is_none() {
            suite.verdict.message += "\nThese are results alone, which can't show whether the run was whole.";
        }

        suite.properties =
            vec![("run".into(), run.stamp.run.clone()), ("time".into(), run.stamp.time.clone())];
        suite
            .properties
            .extend(run.conditions().into_iter().filter_map(|(name, value)| Some((name, value?))));
        suite.tests = self.results.iter().map(|record| self.test_of(record)).collect();
        // A search leaves most of its points untried.
        let planned = run.start.iter().filter(|_| run.tune.is_none()).flat_map(|start| &start.cases);
        let unreached = planned.filter(|case| !self.index_of.contains_key(*case));
        suite.tests.extend(unreached.map(|case| Test::new(case, Outcome::Error, "it has no result")));
        suite.tests.extend(run.limits().iter().map(|limit| {
            let outcome = match limit.worst.verdict {
                LimitVerdict::Held => Outcome::Pass,
                LimitVerdict::Missed => Outcome::Failure,
                _ => Outcome::Error,
            };
            Test::new(format!("limit {}", limit.worst.limit), outcome, limit.in_words())
        }));
        suite
    }

    fn test_of(&self, record: &Record) -> Test {
        let outcome = match (record.status, self.judged_alone(record)) {
            (_, graver @ (Outcome::Error | Outcome::Failure)) | (Status::Ok, graver) => graver,
            (Status::Skipped, _) => Outcome::Skipped,
            (Status::Interrupted, _) => Outcome::Error,
            _ => Outcome::Failure,
        };
        let status = (record.status != Status::Ok).then(|| word(record.status));
        let clock =
            (record.status == Status::Ok).then(|| format!("clock {}", figures::verdict(&record.clock)));
        let said = status.into_iter().chain(figures::headline(record)).chain(clock);
        let message = said.chain(record.notes.iter().cloned()).collect::<Vec<_>>().join("; ");
        Test::new(&record.case, outcome, message)
    }

    /// What a run of this one result would come to. Limits have tests of their own, and a soak is judged whole.
    fn judged_alone(&self, record: &Record) -> Outcome {
        if record.is_interval() {
            return Outcome::Pass;
        }
        let mut alone = RunState::default();
        alone.plan.clocks.strict = self.state.plan.clocks.strict;
        alone.add(&Line::Result(Box::new(Record { limits: Vec::new(), ..record.clone() })));
        alone.verdict().verdict.into()
    }
}
