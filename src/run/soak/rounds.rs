//! One worker, kept busy with rounds of its cases in turn.

use std::collections::VecDeque;
use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::schedule::SoakSchedule;
use crate::bench::{Conditions, Outcome};
use crate::board::Board;
use crate::input::{Seconds, Size};
use crate::plan::kernel::KernelPlan;
use crate::plan::{DeviceChoice, Plan, WorkPlan};
use crate::record::{DeviceKind, Point, Status};
use crate::run::worker::{CaseName, Worker};
use crate::run::{Session, StopFlag};

/// The stream is `nstream`, which adds to its output, and so needs no check between its launches.
const DEFAULT_LOAD: [&str; 5] = ["fma.f32", "reg", "shm", "glb", "stream.nstream"];
const BACKEND_LOAD: [&str; 1] = ["stream.nstream"];
const CPU_LOAD: [&str; 2] = ["reg", "stream.nstream"];
/// Three such arrays are past any Jetson's caches, and leave the memory to the GPU.
const CPU_ARRAY: Size = Size::Bytes(8 << 20);
/// A round ends between samples, so a pulse needs short ones.
const PULSED_SAMPLE: Seconds = Seconds(0.02);
/// After this many faults in a row, the runner waits between rounds, so that a broken GPU doesn't fill the log.
const FAULTS_WITHOUT_WAIT: u64 = 3;
const WAIT_AFTER_FAULT_S: f64 = 1.0;

pub struct RoundRunner {
    pub worker: Worker,
    /// The cases that take turns, by their place in the worker's list.
    pub turns: VecDeque<usize>,
    /// False for the load that `--with-cpu` adds.
    is_main: bool,
}

pub struct Round {
    pub name: CaseName,
    pub outcome: Outcome,
    pub is_main: bool,
    /// It ran, but only to wake the GPU, and so has no clock.
    pub is_wake_up: bool,
    pub ended_s: f64,
    /// The case was skipped before it had ever run, and gets no more turns.
    pub is_left_out: bool,
}

impl RoundRunner {
    /// The main load comes first.
    pub fn start_all(session: &mut Session) -> Result<Vec<Self>> {
        let Plan { mut benchmarks, mut work, soak, kernel, .. } = session.job.plan.clone();
        if benchmarks.is_empty() && kernel.kernel.is_none() {
            let load = if work.backend().is_some() { &BACKEND_LOAD[..] } else { &DEFAULT_LOAD };
            benchmarks = load.iter().map(|name| name.to_string()).collect();
        }
        let sample = soak.pulse.map(|_| PULSED_SAMPLE);
        work.time = work.time.or(sample.filter(|_| work.iterations.is_none()));
        (work.counters, work.warp_timers) = (None, false);
        let cpu_work = WorkPlan {
            device: Some(DeviceChoice::Cpu),
            threads: work.threads,
            size: Some(CPU_ARRAY),
            time: sample,
            ..WorkPlan::default()
        };
        let mut start = |benchmarks, work, is_main| -> Result<Self> {
            let kernel = if is_main { kernel.clone() } else { KernelPlan::default() };
            let mut worker = session.start_worker(&Plan { benchmarks, work, kernel, ..Plan::default() })?;
            // A soak has one point, so a kernel's variants take turns as cases.
            for case in &mut worker.info.cases {
                (case.subject, case.variant) = (case.at(&Point::default()), None);
            }
            Ok(Self { turns: (0..worker.info.cases.len()).collect(), worker, is_main })
        };
        let mut loads = vec![start(benchmarks, work, true)?];
        if soak.with_cpu && loads[0].worker.info.device.kind != DeviceKind::Cpu {
            loads.push(start(CPU_LOAD.map(String::from).into(), cpu_work, false)?);
        }
        Ok(loads)
    }

    /// Goes on until the time is up and every case has had a turn, or until the run is stopped.
    pub fn keep_going(
        mut self,
        schedule: &SoakSchedule,
        board: &Board,
        conditions: &Conditions,
        stop: &StopFlag,
        rounds: &SyncSender<Round>,
    ) -> Option<()> {
        let mut turns = std::mem::take(&mut self.turns);
        let mut untried = turns.len();
        let (mut is_awake, mut faults_in_a_row) = (false, 0);
        while untried > 0 || schedule.now_s() < schedule.duration_s {
            let now_s = schedule.now_s();
            if let Some(rest_s) = schedule.rest_s(now_s) {
                self.rest(schedule, stop, rest_s)?;
                continue;
            }
            let case = *turns.front()?;
            let conditions =
                Conditions { available_bytes: board.available_memory_bytes(), ..conditions.clone() };
            let seconds = if is_awake { schedule.round_s(now_s, turns.len()) } else { 0.0 };
            let began = Instant::now();
            let clock = self.is_main.then_some(schedule);
            clock.inspect(|clock| clock.begin_stretch(seconds));
            let mut outcome = self.worker.round(case, conditions, seconds);
            let failed = match outcome.status {
                Status::Interrupted => return None,
                status => !matches!(status, Status::Ok | Status::Wrong),
            };
            // A failed round keeps the soak from passing, and counts in full so that a broken GPU's soak still ends.
            clock.inspect(|clock| {
                clock.end_stretch(if failed { began.elapsed().as_secs_f64() } else { outcome.loaded_s })
            });
            let is_left_out = outcome.status == Status::Skipped && untried > 0;
            // A new worker's first, brief round wakes the GPU. It is checked, but its clock proves nothing.
            let is_wake_up = !is_awake && !failed;
            if !is_awake {
                outcome.clock = None;
            }
            if !is_wake_up {
                untried = untried.saturating_sub(1);
                turns.pop_front();
                turns.extend((!is_left_out).then_some(case));
            }
            is_awake = !outcome.poisons_worker() && (is_awake || !failed);
            faults_in_a_row =
                if outcome.status == Status::Ok || is_left_out { 0 } else { faults_in_a_row + 1 };
            let (name, is_main, ended_s) =
                (self.worker.info.cases[case].clone(), self.is_main, schedule.now_s());
            rounds.send(Round { name, outcome, is_main, is_wake_up, ended_s, is_left_out }).ok()?;
            if faults_in_a_row > FAULTS_WITHOUT_WAIT {
                self.rest(schedule, stop, WAIT_AFTER_FAULT_S)?;
            }
        }
        Some(())
    }

    fn rest(&self, schedule: &SoakSchedule, stop: &StopFlag, seconds: f64) -> Option<()> {
        let clock = self.is_main.then_some(schedule);
        clock.inspect(|clock| clock.begin_stretch(seconds));
        stop.sleep(Duration::from_secs_f64(seconds)).ok()?;
        clock.inspect(|clock| clock.end_stretch(seconds));
        Some(())
    }
}
