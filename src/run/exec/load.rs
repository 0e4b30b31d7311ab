//! The load of `exec`, in the supervisor: it asks for the program's runs at each point, and logs their result.

use anyhow::{Result, bail};

use super::beside::{BesideLoad, BesideRounds};
use super::exchange::ProgramExchange;
use super::latencies::LatencyCounts;
use super::progress::Progress;
use super::series::RunSeries;
use super::stretches::Stretches;
use super::traced_run::TracedRun;
use crate::bench::Limit;
use crate::error::{Exit, bad_input};
use crate::record::{EarlyEnd, EndReason, Metrics, Point, Record, Status, Task, Traits};
use crate::run::exec_messages::{FinishedRun, Instruction, ProgramReport};
use crate::run::worker::CaseName;
use crate::run::{Load, Session, Step, Update, peak_rates};

pub struct ProgramLoad {
    program: ProgramExchange,
    /// The program alone, and then beside the load if there is one.
    names: Vec<CaseName>,
    beside: Option<BesideLoad>,
    /// The figures of the step before, if that was the program alone.
    alone: Option<(Point, Metrics)>,
    repeat: u64,
    progress: Progress,
    stretches: Stretches,
    /// How many points this sitting has measured, and at how many the runs were too short for the power sensor.
    measured: usize,
    too_short: usize,
}

impl ProgramLoad {
    pub fn new(session: &mut Session, program: ProgramExchange) -> Result<Self> {
        let traits = Traits { headline: true, program: true, ..Traits::default() };
        let name = CaseName {
            bench: "exec".into(),
            subject: format!("exec {}", program.info.name),
            traits,
            ..CaseName::default()
        };
        let (repeat, earlier) = (session.job.plan.work.repeat.map_or(1, |repeat| repeat.0), session.state());
        if earlier.start.as_ref().is_some_and(|start| !start.subjects.contains(&name.subject))
            || earlier.program.as_ref().is_some_and(|params| *params != program.info.params(repeat))
        {
            return Err(bad_input!(
                "--resume: run {0} had another command, --name, --warmup, --work, --parse or --capture: see `jetbench show -v {0}`",
                session.job.id
            ));
        }
        let progress = Progress::new(&[], program.info.warmup, repeat);
        let stretches = Stretches::new(program.info.parse.is_some());
        let beside = BesideLoad::start(session)?;
        let under_load = |load: &BesideLoad| CaseName {
            subject: format!("{} beside={}", name.subject, load.name),
            ..name.clone()
        };
        let names = [name.clone()].into_iter().chain(beside.as_ref().map(under_load)).collect();
        Ok(Self {
            program,
            names,
            beside,
            alone: None,
            repeat,
            progress,
            stretches,
            measured: 0,
            too_short: 0,
        })
    }

    /// Runs the program at a point that is pinned, and logs the result.
    pub fn measure_step(&mut self, session: &mut Session, step: &Step) -> Result<()> {
        let mut series = RunSeries::default();
        let ran = match self.beside.take_if(|_| step.subject > 0) {
            None => self.run_series(session, 0, &step.point, &mut series).map(|()| None),
            Some(mut load) => {
                let rounds = self.run_beside(session, &mut load, &step.point, &mut series);
                self.beside = Some(load);
                rounds.map(Some)
            }
        };
        if let Err(error) = &ran {
            series.fail(Status::Interrupted, Exit::UNABLE, &error.to_string());
        }
        let logged = self.log(session, step, series, ran.as_ref().ok().and_then(Option::as_ref));
        ran.and(logged)
    }

    fn run_series(
        &mut self,
        session: &mut Session,
        subject: usize,
        point: &Point,
        series: &mut RunSeries,
    ) -> Result<()> {
        if self.program.info.takes_points {
            session.send_update(Update::Instruction(Instruction::Point(point.clone())))?;
        }
        for run in 0..self.program.info.warmup + self.repeat {
            // A tune tells its own progress.
            let news = self.progress.begin_run(&self.names[subject].at(point), run);
            news.filter(|_| session.job.task == Task::Exec)
                .map_or(Ok(()), |news| session.send_update(news))?;
            let measured = run >= self.program.info.warmup;
            let mut traced = TracedRun::begin(&session.tracer, measured);
            let ran = self.run_once(session, measured, &mut traced);
            traced.end(&session.tracer);
            let (finish, latencies) = ran?;
            series.add(finish, &latencies, measured, self.program.info.work);
            if series.failure.is_some() {
                break;
            }
        }
        Ok(())
    }

    fn run_once(
        &mut self,
        session: &mut Session,
        measured: bool,
        traced: &mut TracedRun,
    ) -> Result<(FinishedRun, LatencyCounts)> {
        session.stop.check()?;
        session.send_update(Update::Instruction(Instruction::Run))?;
        let (mut latencies, mut has_begun) = (LatencyCounts::default(), false);
        loop {
            let report = self.program.next_report(session)?;
            self.stretches.follow(&report, measured, &mut session.sensors);
            traced.follow(&session.tracer, &report);
            match report {
                // Every latency passes here as it arrives, however the program reported it.
                ProgramReport::Latencies(latencies_ns) => latencies.add(&latencies_ns),
                // Those before the first `begin` are the program's own warm-up.
                ProgramReport::Began if !std::mem::replace(&mut has_begun, true) => {
                    latencies = LatencyCounts::default()
                }
                ProgramReport::Finished(finish) => return Ok((finish, latencies)),
                _ => {}
            }
        }
    }

    /// Runs the series with the load going. A resumed run may first have to measure the program alone again.
    fn run_beside(
        &mut self,
        session: &mut Session,
        load: &mut BesideLoad,
        point: &Point,
        series: &mut RunSeries,
    ) -> Result<BesideRounds> {
        if session.job.task == Task::Exec && self.alone.as_ref().is_none_or(|(at, _)| at != point) {
            let mut alone = RunSeries::default();
            let ran = self.run_series(session, 0, point, &mut alone);
            self.stretches.close(&mut session.sensors);
            ran?;
            self.alone = Some((point.clone(), alone.outcome(Default::default()).metrics));
        }
        let (ran, rounds) = load.during(session, point, |session| self.run_series(session, 1, point, series));
        load.release();
        load.log_fault(session, point, &rounds).and(ran).and(session.stop.check())?;
        // This ends the run, whatever became of the program.
        if let Some(problem) = rounds.problem() {
            series.fail(Status::Skipped, Exit::UNABLE, &problem);
        }
        Ok(rounds)
    }

    /// An error if there is no sense in going on to the next point.
    fn log(
        &mut self,
        session: &mut Session,
        step: &Step,
        mut series: RunSeries,
        rounds: Option<&BesideRounds>,
    ) -> Result<()> {
        let (name, point) = (&self.names[step.subject], &step.point);
        let (readings, failure) = (self.stretches.close(&mut session.sensors), series.failure.clone());
        self.measured += 1;
        self.too_short += usize::from(readings.power_lags && failure.is_none());
        let kernels = std::mem::take(&mut series.kernels);
        let mut outcome = series.outcome(self.program.info.params(self.repeat));
        outcome.notes.extend(session.other_load.note_after_case(&session.board));
        let alone = std::mem::replace(
            &mut self.alone,
            (step.subject == 0).then(|| (point.clone(), outcome.metrics.clone())),
        );
        let compared = rounds.zip(alone).filter(|_| failure.is_none());
        outcome.metrics.beside =
            compared.map(|(rounds, (_, alone))| rounds.compare(&alone, &outcome.metrics));
        let exit_code = failure.as_ref().map(|failure| failure.exit.0);
        let record = session.result(name, point, None, outcome, readings);
        let family = self.program.info.parse.map_or(name.bench.clone(), |program| program.to_string());
        let peak_per_s = peak_rates::limit_per_s(Limit::Bandwidth, &session.board, None, &record.clock);
        let results = kernels.results(Record { exit_code, ..record }, &family, peak_per_s);
        // A watcher who has gone must not cost the log the rest of them.
        results.into_iter().map(|result| session.log_result(result)).fold(Ok(()), Result::and)?;
        let Some(failure) = failure else { return Ok(()) };
        let reason = match failure.status {
            Status::Interrupted => EndReason::Cancelled,
            Status::Skipped => EndReason::Error,
            _ => return Ok(()),
        };
        bail!(EarlyEnd {
            reason,
            exit: failure.exit,
            message: format!("{}: {}", name.at(point), failure.why)
        })
    }
}

impl Load for ProgramLoad {
    fn subjects(&self) -> Vec<CaseName> {
        self.names.clone()
    }

    fn announce(&mut self, session: &mut Session, steps: &[Step]) -> Result<()> {
        self.progress = Progress::new(steps, self.program.info.warmup, self.repeat);
        self.progress.forecast(self.names.len()).map_or(Ok(()), |forecast| session.show_note(forecast))
    }

    fn measure(&mut self, session: &mut Session, step: &Step) -> Result<()> {
        self.measure_step(session, step)?;
        self.progress.finish_clock();
        if step.done + 1 == step.total && self.too_short > 0 && self.measured > 1 {
            session.show_note(format!(
                "at {} of {} clocks the command was too short for the power sensor, so those may seem more \
                 efficient than they are: give it more work to do",
                self.too_short, self.measured
            ))?;
        }
        Ok(())
    }
}
