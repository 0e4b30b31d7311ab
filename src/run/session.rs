//! One sitting of a run: it holds the board, its sensors and the log, for a load to use.

use anyhow::{Result, bail};

use super::account::{self, Account};
use super::log_writer::LogWriter;
use super::other_load::OtherLoad;
use super::steady_clock::SteadyClock;
use super::tracer::Tracer;
use super::worker::Worker;
use super::{Job, Observer, RunEnvironment, StopFlag, Update, card, resume};
use crate::analysis::{RunState, figures};
use crate::axes::{Coverage, PointGrid};
use crate::board::Board;
use crate::board::pins::restore;
use crate::error::{Exit, bad_input};
use crate::input::Count;
use crate::plan::Plan;
use crate::record::log::RunLog;
use crate::record::{self, EarlyEnd, EndReason, Event, Line, Note, Record, Track};
use crate::sensors::Sensors;

pub struct Session<'a> {
    pub job: Job,
    pub board: Board,
    pub sensors: Sensors,
    pub stop: StopFlag,
    /// Its points are shuffled by the plan's seed, so that heat doesn't bias one end of a sweep.
    pub grid: PointGrid,
    pub log: LogWriter<'a>,
    pub(super) tracer: Tracer,
    pub(super) other_load: OtherLoad,

    pub(super) steady_clock: SteadyClock,
    environment: &'a RunEnvironment,
    /// Shown once the run has an id to show them under.
    pub(super) opening_messages: Vec<String>,
}

impl<'a> Session<'a> {
    /// Takes the board and opens the log, but changes no clock and writes no line.
    pub fn open(
        mut job: Job,
        environment: &'a RunEnvironment,
        observer: &'a mut dyn Observer,
        stop: StopFlag,
    ) -> Result<Self> {
        let board = Board::open(&environment.sysroot)?;
        if job.resume {
            // A power cut may have left the run's own mode in force. If this fails, taking the board says why.
            let _ = restore::left_over(&board, restore::PATIENCE);
        }
        let resumed =
            job.resume.then(|| resume::reopen(&mut job, &environment.state_dir, &board)).transpose()?;
        let user = job.origin.user.as_deref().unwrap_or("an unknown user");
        let holder = format!("{} {} of {user}", record::word(job.task), job.id);
        // If this fails, so will the worker that is started for the work, with the cause.
        let mut wake_gpu =
            || drop(Worker::start(&board, &Plan::default(), environment.worker_account.as_ref(), &stop));
        let mut grid =
            PointGrid::take(&board, &holder, &job.plan.axes, &mut wake_gpu, Coverage::of(job.task))?;
        let (log, state) = match resumed {
            Some(resumed) => resumed,
            None => (RunLog::create(&environment.state_dir, &job.id)?, RunState::default()),
        };

        let card = card::pci_address(&board, job.plan.work.device, environment, &stop);
        let mut sensors = Sensors::open(&board, &environment.instruments, card.as_deref())?;
        if job.plan.clocks.cool_to.is_some() && sensors.temperature_c().is_none() {
            bail!("--cool-to: no thermal zone can be read on this machine");
        }
        let other_load = OtherLoad::look(&board);
        sensors.measure_idle(other_load.note().is_none());
        if grid.points.len() > 1 {
            let seed = job.plan.clocks.seed.get_or_insert_with(|| Count(fastrand::u32(..).into()));
            fastrand::Rng::with_seed(seed.0).shuffle(&mut grid.points);
        }
        let unknown_module = board.missing_data().map(Note::UnknownModule);
        let opening_messages = grid.notes.iter().chain(&unknown_module).map(Note::sentence).collect();
        let log = LogWriter::new(board.clone(), log, state, observer);
        Ok(Self {
            job,
            board,
            sensors,
            stop,
            grid,
            log,
            tracer: Tracer::default(),
            other_load,
            steady_clock: SteadyClock::default(),
            environment,
            opening_messages,
        })
    }

    pub fn start_worker(&mut self, plan: &Plan) -> Result<Worker> {
        let (usual, mut kernel) = (self.environment.worker_account.clone(), None);
        let account = match &plan.kernel.kernel {
            None => usual,
            Some(path) => {
                let missing = || {
                    bad_input!("kernel {}: only `jetbench run` and `soak` can send its files", path.display())
                };
                kernel = Some(self.job.kernel.take().ok_or_else(missing)?);
                // Counters need root, so whoever asks for them through sudo stays root.
                let stays_root = usual.is_none() && plan.work.counters.is_some() && account::is_under_sudo();
                if stays_root { None } else { Account::of_asker(&self.job.origin)? }
            }
        };
        let worker = Worker::start_with_kernel(&self.board, plan, kernel, account.as_ref(), &self.stop)?;
        self.opening_messages.extend(worker.fallback.clone());
        Ok(worker)
    }

    /// Of all of the run's lines so far, those of earlier sittings too.
    pub fn state(&self) -> &RunState {
        &self.log.state
    }

    pub fn send_update(&mut self, update: Update) -> Result<()> {
        self.log.send_update(update)
    }

    /// Shows a message that is not logged.
    pub fn show_note(&mut self, message: impl Into<String>) -> Result<()> {
        self.send_update(Update::Note(message.into()))
    }

    pub fn event(&mut self, event: Event) -> Result<()> {
        self.tracer.begin(Track::Event, &figures::event(&event));
        self.log.write(|stamp| Line::Event(Box::new(Event { stamp, ..event })))
    }

    pub fn log_result(&mut self, record: Record) -> Result<()> {
        let limits = self.job.plan.require.check(&record);
        self.log.write(|stamp| Line::Result(Box::new(Record { stamp, limits, ..record })))
    }

    /// An [`EarlyEnd`] if a signal has come, or another program has taken the clocks over.
    pub fn check_undisturbed(&self) -> Result<()> {
        self.stop.check()?;
        let Some(interference) = self.grid.hold.interference() else { return Ok(()) };
        bail!(EarlyEnd { reason: EndReason::Disturbed, exit: Exit::UNABLE, message: interference.message })
    }
}
