//! The load of `soak`: checked rounds for a time, with a result for each interval.

mod interval;
mod limits;
mod messages;
mod monitor;
mod rounds;
mod schedule;

use std::collections::BTreeMap;
use std::sync::mpsc;

use anyhow::Result;

use super::worker::{CaseName, WorkerInfo};
use super::{Load, Session, Step};
use crate::error::bad_input;
use crate::plan::{OnReboot, Plan};
use limits::SoakLimits;
use monitor::SoakMonitor;
use rounds::RoundRunner;
use schedule::SoakSchedule;

/// Rounds that may wait to be logged. Past them the load waits too, so it never runs unwatched.
const ROUNDS_IN_FLIGHT: usize = 4;

/// Refuses what no soak can do.
pub fn check(plan: &Plan) -> Result<()> {
    if let Some((axis, sweep)) = plan.axes.iter().find(|(_, choice)| choice.is_sweep()) {
        let (flag, noun) = (axis.names().flag, axis.names().noun);
        if !axis.is_clock() {
            return Err(bad_input!("--{flag} {sweep}: a soak holds one {noun} (allowed: keep or a name)"));
        }
        return Err(bad_input!(
            "--{flag} {sweep}: a soak holds one clock (allowed: max, min, keep or a value)"
        ));
    }
    super::switch::refuse_as_a_load(&plan.benchmarks)?;
    if plan.kernel.unchecked {
        return Err(bad_input!(
            "--unchecked: a soak counts right answers, so its kernel needs a [check], if only against = \"first-launch\""
        ));
    }
    if plan.soak.max_reboots.is_some() && plan.soak.on_reboot != Some(OnReboot::Resume) {
        return Err(bad_input!("--max-reboots goes with --on-reboot resume"));
    }
    Ok(())
}

pub struct SoakLoad {
    runners: Vec<RoundRunner>,
    /// Of the main runner's worker.
    worker: WorkerInfo,
    name: CaseName,
    limits: SoakLimits,
    /// What each mix of `burn` drew in its trial.
    trials_w: BTreeMap<String, f64>,
}

impl SoakLoad {
    pub fn start(session: &mut Session) -> Result<Self> {
        let runners = RoundRunner::start_all(session)?;
        let worker = runners[0].worker.info.clone();
        let limits = SoakLimits::checkable(session, &worker)?;
        let name = messages::case_name(&session.job.plan, &worker);
        Ok(Self { runners, name, worker, limits, trials_w: BTreeMap::new() })
    }
}

/// The time under load of the sittings before this one.
fn earlier_s(session: &Session) -> f64 {
    session.state().soak.as_ref().map_or(0.0, |soak| soak.so_far.elapsed_s)
}

impl Load for SoakLoad {
    fn subjects(&self) -> Vec<CaseName> {
        vec![self.name.clone()]
    }

    fn announce(&mut self, session: &mut Session, steps: &[Step]) -> Result<()> {
        let Some(step) = steps.first() else {
            return session.show_note("this soak has had its whole duration already");
        };
        let opening =
            messages::opening(&session.job.plan, &self.worker, &step.point, &self.limits, earlier_s(session));
        opening.into_iter().try_for_each(|message| session.show_note(message))
    }

    /// Each runner has a thread of its own, so that a slow disk doesn't rest the GPU, and a hung kernel doesn't
    /// keep the sensors from being read.
    fn measure(&mut self, session: &mut Session, step: &Step) -> Result<()> {
        let schedule = &SoakSchedule::new(&session.job.plan.soak, earlier_s(session));
        let (board, conditions, stop) =
            (&session.board.clone(), &session.conditions(&step.point), &session.stop.clone());
        let mut runners = std::mem::take(&mut self.runners);
        let mut monitor = SoakMonitor::begin(session, self, &step.point, schedule)?;
        let picked = monitor.pick_burn_mix(&mut runners[0], conditions);
        if picked.is_err() {
            // The trials' rounds are still logged.
            // The sender must be gone first, or `finish` would wait for its rounds.
            let (_, no_rounds) = mpsc::channel();
            return picked.and(monitor.finish(no_rounds));
        }
        let (sender, rounds) = mpsc::sync_channel(ROUNDS_IN_FLIGHT);
        std::thread::scope(|scope| {
            for runner in runners {
                let sender = sender.clone();
                scope.spawn(move || runner.keep_going(schedule, board, conditions, stop, &sender));
            }
            drop(sender);
            let followed = monitor.follow(&rounds);
            if followed.is_err() {
                stop.set();
            }
            followed.and(monitor.finish(rounds))
        })
    }
}
