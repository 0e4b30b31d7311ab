//! The load of `run`: each benchmark's cases, with a result for every one, whatever becomes of it.

use anyhow::Result;

use super::worker::{CaseName, Worker};
use super::{Load, Session, Step, Update, switch};
use crate::bench::{Conditions, Mark, switched_by};
use crate::plan::WorkPlan;
use crate::record::{Event, EventKind, Status, Track};
use crate::sensors::Readings;
use crate::text::rough_duration;

pub struct SuiteLoad(Worker);

impl SuiteLoad {
    pub fn start(session: &mut Session) -> Result<Self> {
        session.start_worker(&session.job.plan.clone()).map(Self)
    }
}

impl Load for SuiteLoad {
    fn subjects(&self) -> Vec<CaseName> {
        self.0.info.cases.clone()
    }

    fn announce(&mut self, session: &mut Session, steps: &[Step]) -> Result<()> {
        let (plan, points) = (&session.job.plan, &session.grid.points);
        if points.len() == 1 {
            return Ok(());
        }
        let time =
            rough_duration(steps.len() as f64 * expected_case_s(&plan.work, &session.conditions(&points[0])));
        let cooling = if plan.clocks.cool_to.is_some() { ", and the time to cool" } else { "" };
        session.show_note(format!(
            "{} cases at {} clocks, in shuffled order: about {time}{cooling}",
            steps.len(),
            points.len()
        ))
    }

    fn measure(&mut self, session: &mut Session, step: &Step) -> Result<()> {
        let (worker, point) = (&mut self.0, &step.point);
        let name = worker.info.cases[step.subject].clone();
        session.send_update(Update::Progress {
            done: step.done,
            total: step.total,
            doing: name.at(point),
        })?;
        if let Some(switched) = switched_by(&name.bench) {
            let outcome = switch::measure(session, worker, switched, point)?;
            let record = session.result(&name, point, Some(&worker.info), outcome, Readings::default());
            return session.log_result(record);
        }
        let mut readings = None;
        let mut outcome = worker.measure(step.subject, session.conditions(point), &mut |mark| match mark {
            Mark::Begin => {
                session.sensors.begin();
                session.tracer.begin(Track::Stretch, "sampling");
            }
            Mark::End => readings = Some(end_window(session)),
        });
        // A case that crashed or hung left its window open.
        let readings = readings.unwrap_or_else(|| end_window(session));
        if !outcome.poisons_worker() {
            outcome.notes.extend(session.other_load.note_after_case(&session.board));
        }
        let wrong = (outcome.status == Status::Wrong).then(|| Event {
            mismatches: std::mem::take(&mut outcome.mismatches),
            ..Event::new(EventKind::Wrong, outcome.cause()).about(&name.subject, &name.point(point))
        });
        let record = session.result(&name, point, Some(&worker.info), outcome, readings);
        session.log_result(record)?;
        wrong.map_or(Ok(()), |event| session.event(event))
    }
}

fn end_window(session: &mut Session) -> Readings {
    session.tracer.end(Track::Stretch);
    session.sensors.end()
}

/// Rough: a second to allocate, fill, tune and check, then the samples.
fn expected_case_s(work: &WorkPlan, conditions: &Conditions) -> f64 {
    let sample_s = work.time.map_or(0.05, |time| time.0);
    let sampling_s = match work.repeat {
        Some(repeat) => repeat.0 as f64 * sample_s,
        None => (10.0 * sample_s).min(sample_s.max(5.0)).max(conditions.sensor_window_s),
    };
    1.0 + conditions.sensor_settling_s + sampling_s
}
