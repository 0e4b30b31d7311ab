//! Takes a load through its steps, between the log's first line and its last.

use std::collections::HashSet;

use anyhow::Result;

use super::tracer::Tracer;
use super::worker::CaseName;
use super::{Load, Session, Step, cooling, resume};
use crate::error::Exit;
use crate::record::{Agent, EarlyEnd, End, Event, EventKind, Line, Point, Start, Task, Track};

impl Session<'_> {
    /// Logs the start, runs the load, puts the board back and logs the end, however the load ended.
    pub fn run(mut self, mut load: Box<dyn Load>) -> Result<Exit> {
        let names = load.subjects();
        resume::check_same_cases(self.state(), &self.job.id, &names, &self.grid.points)?;
        let worked = self.begin(&names).and_then(|()| self.take_steps(load.as_mut(), &names));
        drop(load);
        let errors =
            [worked, self.grid.hold.release(), self.finish_trace()].into_iter().filter_map(Result::err);
        let end = self.state().end_with(&errors.map(EarlyEnd::from).collect::<Vec<_>>());
        let exit = Exit(end.exit_code);
        match self.log.write(|stamp| Line::End(Box::new(End { stamp, ..end }))) {
            Err(error) if exit == Exit::OK => match error.downcast_ref::<EarlyEnd>() {
                Some(early) if early.exit == Exit::CLOSED_OUTPUT => Ok(early.exit),
                _ => Err(error),
            },
            _ => Ok(exit),
        }
    }

    fn begin(&mut self, names: &[CaseName]) -> Result<()> {
        if self.job.resume {
            let rebooted = resume::unlogged_reboot(self.state(), &self.board);
            let resumed = Event::new(EventKind::Resumed, "the run carries on");
            rebooted.into_iter().chain([resumed]).try_for_each(|event| self.event(event))?;
        } else {
            let (job, points) = (&self.job, &self.grid.points);
            let cases = points.iter().flat_map(|point| names.iter().map(|name| name.at(point)));
            let start = Start {
                agent: Agent::this(),
                board: self.board.info(),
                task: job.task,
                origin: job.origin.clone(),
                plan: job.plan.settings(),
                // A soak's intervals and a tune's points aren't known yet.
                cases: cases.filter(|_| !matches!(job.task, Task::Soak | Task::Tune)).collect(),
                subjects: names.iter().map(|name| name.at(&Point::default())).collect(),
                points: points.clone(),
                clock_tolerance: Some(self.board.clock_tolerance()),
                ..Start::default()
            };
            self.log.write(|stamp| Line::Start(Box::new(Start { stamp, ..start })))?;
        }
        std::mem::take(&mut self.opening_messages).into_iter().try_for_each(|message| self.show_note(message))
    }

    fn start_trace(&mut self) -> Result<()> {
        let Some(interval) = self.job.plan.trace.trace else { return Ok(()) };
        let source = self.sensors.trace(&self.board, interval.0.duration())?;
        self.tracer = Tracer::start(source, self.state().traced_s.unwrap_or(0.0), self.log.sample_writer()?)?;
        Ok(())
    }

    fn finish_trace(&mut self) -> Result<()> {
        if self.tracer.is_on() {
            self.sensors.refresh();
        }
        std::mem::take(&mut self.tracer).finish().map_err(|error| self.log.refusal(&error))
    }

    fn take_steps(&mut self, load: &mut dyn Load, names: &[CaseName]) -> Result<()> {
        self.start_trace()?;
        let steps = if self.job.task == Task::Tune { Vec::new() } else { self.steps_left(names) };
        load.announce(self, &steps)?;
        let (mut planned, mut pinned) = (steps.into_iter(), None);
        while let Some(step) = planned.next().map_or_else(|| load.pick(self), |step| Ok(Some(step)))? {
            if pinned.replace(step.point.clone()).as_ref() != Some(&step.point) {
                cooling::wait(self)?;
                self.check_undisturbed()?;
                self.grid.move_to(&step.point)?;
            }
            let name = &names[step.subject];
            self.tracer.begin(Track::Case, &name.point(&step.point).short_case(&name.subject));
            let measured = load.measure(self, &step);
            self.tracer.end(Track::Case);
            measured?;
            self.check_undisturbed()?;
        }
        Ok(())
    }

    /// Only the cases that the run announced count, since the default suite may have grown since it began.
    fn steps_left(&self, names: &[CaseName]) -> Vec<Step> {
        let announced: HashSet<&String> = self.state().start.iter().flat_map(|start| &start.cases).collect();
        let is_left = |case: String| {
            (announced.is_empty() || announced.contains(&case)) && !self.state().is_finished(&case)
        };
        let all =
            self.grid.points.iter().flat_map(|point| (0..names.len()).map(move |subject| (point, subject)));
        let left: Vec<_> = all.filter(|&(point, subject)| is_left(names[subject].at(point))).collect();
        let total = announced.len().max(left.len()) as u64;
        let numbered = (total - left.len() as u64..).zip(left);
        numbered.map(|(done, (point, subject))| Step { point: point.clone(), subject, done, total }).collect()
    }
}
