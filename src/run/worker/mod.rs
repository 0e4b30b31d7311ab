//! GPU work runs in a process of its own, since a CUDA fault poisons a process and a hung kernel
//! blocks it. This is the supervisor's handle on that process, which it replaces after either.

mod awake;
mod backends;
mod child;
mod protocol;
mod serve;

use std::time::Duration;

use anyhow::{Result, anyhow, bail};

pub use backends::{backend_devices, check_backend};
pub use protocol::{CaseName, WorkerInfo};
pub use serve::{cpu_info, serve};

use super::StopFlag;
use crate::bench::{Conditions, Mark, Outcome};
use crate::board::Board;
use crate::error::bad_input;
use crate::input::Seconds;
use crate::plan::kernel::KernelFiles;
use crate::plan::{DeviceChoice, Plan};
use crate::record::{EarlyEnd, Status};
use crate::run::account::Account;
use child::{NoReply, WorkerProcess};
use protocol::{Opening, Refusal, WorkerCommand, WorkerReply};

const DEFAULT_HANG_AFTER: Seconds = Seconds(10.0);
/// The timeout between launches. It is long because a Cortex-A57 compiles PTX slowly.
const LONGEST_SET_UP: Duration = Duration::from_secs(600);

pub struct Worker {
    pub info: WorkerInfo,
    /// Why `--device auto` took the CPU, if it did.
    pub fallback: Option<String>,
    opening: Opening,
    account: Option<Account>,
    stop: StopFlag,
    process: Option<WorkerProcess>,
}

impl Worker {
    /// Opens the plan's device. The process dies with the thread that started it.
    pub fn start(board: &Board, plan: &Plan, account: Option<&Account>, stop: &StopFlag) -> Result<Self> {
        Self::start_with_kernel(board, plan, None, account, stop)
    }

    pub fn start_with_kernel(
        board: &Board,
        plan: &Plan,
        kernel: Option<KernelFiles>,
        account: Option<&Account>,
        stop: &StopFlag,
    ) -> Result<Self> {
        let (mut opening, mut fallback) = (Opening { plan: plan.clone(), kernel, is_first: true }, None);
        let mut opened = open(&opening, account, stop)?;
        if let Err(Refusal::NoGpu(cause)) = &opened
            && plan.work.device.unwrap_or_default() == DeviceChoice::Auto
            && opening.kernel.is_none()
            && !board.is_jetson()
            && !board.has_nvidia_gpu()
        {
            fallback = Some(format!("no NVIDIA GPU here, so this runs on the CPU ({cause})"));
            opening.plan.work.device = Some(DeviceChoice::Cpu);
            opened = open(&opening, account, stop)?;
        }
        let (process, info) = opened.map_err(|refusal| explain(board, plan, refusal))?;
        Ok(Self {
            info,
            fallback,
            opening: Opening { is_first: false, ..opening },
            account: account.cloned(),
            stop: stop.clone(),
            process: Some(process),
        })
    }

    /// Measures the case at this index of `info.cases`. `mark` is called when its samples begin and end.
    pub fn measure(&mut self, case: usize, conditions: Conditions, mark: &mut dyn FnMut(Mark)) -> Outcome {
        self.run(&WorkerCommand::Measure { case, conditions }, mark)
    }

    /// One checked round of about `seconds`. The case stays set up, and its memory taken, for the next.
    pub fn round(&mut self, case: usize, conditions: Conditions, seconds: f64) -> Outcome {
        self.run(&WorkerCommand::Round { case, conditions, seconds }, &mut |_| ())
    }

    /// Frees what rounds have set up. A worker that fails to is replaced, which frees it too.
    pub fn release(&mut self) {
        if self.process.is_some() {
            self.run(&WorkerCommand::Release, &mut |_| ());
        }
    }

    /// Counts the GPU's cycles while `work` runs. Gives the time and rate of each count.
    pub fn count_cycles(
        &mut self,
        cycles: u64,
        work: &mut dyn FnMut(),
    ) -> Result<Vec<(f64, f64)>, Box<Outcome>> {
        let outcome = self.run(&WorkerCommand::CountCycles(cycles), &mut |_| work());
        if outcome.status == Status::Ok { Ok(outcome.counted_rates) } else { Err(Box::new(outcome)) }
    }

    fn run(&mut self, command: &WorkerCommand, mark: &mut dyn FnMut(Mark)) -> Outcome {
        let mut process = match self.process.take().map_or_else(|| self.replacement(), Ok) {
            Ok(process) => process,
            Err(error) if error.is::<EarlyEnd>() => return interrupted(),
            Err(error) => {
                return Outcome::failed(
                    Status::Crashed,
                    format!("the device can't be opened again: {error:#}"),
                );
            }
        };
        process.send(command);
        let outcome = self.follow(&mut process, mark);
        self.process = (!outcome.poisons_worker()).then_some(process);
        outcome
    }

    fn replacement(&self) -> Result<WorkerProcess> {
        match open(&self.opening, self.account.as_ref(), &self.stop)? {
            Ok((process, _)) => Ok(process),
            Err(
                Refusal::NoGpu(cause)
                | Refusal::BadInput(cause)
                | Refusal::Lacking(cause)
                | Refusal::Broken(cause),
            ) => Err(anyhow!(cause)),
        }
    }

    fn follow(&self, process: &mut WorkerProcess, mark: &mut dyn FnMut(Mark)) -> Outcome {
        let hang_after = self.opening.plan.work.hang_after.unwrap_or(DEFAULT_HANG_AFTER);
        // A sample on the CPU may rightly take hours, and says nothing meanwhile.
        let between_waits =
            (self.info.gpu.is_some() || self.info.backend.is_some()).then_some(LONGEST_SET_UP);
        let mut timeout = between_waits;
        loop {
            match process.receive(timeout, &self.stop) {
                Ok(WorkerReply::Done(outcome)) => return *outcome,
                Ok(WorkerReply::Waiting(seconds)) => {
                    timeout = seconds
                        .and_then(|seconds| Duration::try_from_secs_f64(seconds + hang_after.0).ok())
                        .or(between_waits);
                }
                Ok(WorkerReply::Mark(which)) => {
                    mark(which);
                    process.send(&WorkerCommand::Continue);
                }
                Ok(WorkerReply::Listed(_) | WorkerReply::Opened(_) | WorkerReply::Refused(_)) => {
                    return Outcome::failed(Status::Crashed, "the worker sent an unexpected reply");
                }
                Err(NoReply::Died(how)) => return Outcome::failed(Status::Crashed, how),
                Err(NoReply::Stopped) => return interrupted(),
                Err(NoReply::TimedOut) => {
                    let device = if self.info.gpu.is_some() { "GPU" } else { "device" };
                    return Outcome::failed(
                        Status::Hung,
                        format!("the {device} had not answered {hang_after} past its expected end"),
                    );
                }
            }
        }
    }
}

fn interrupted() -> Outcome {
    Outcome::failed(Status::Interrupted, "the run was stopped")
}

fn open(
    opening: &Opening,
    account: Option<&Account>,
    stop: &StopFlag,
) -> Result<Result<(WorkerProcess, WorkerInfo), Refusal>> {
    let mut process = WorkerProcess::start(account, opening.kernel.is_some())?;
    process.send(&WorkerCommand::Open(Box::new(opening.clone())));
    match process.receive(Some(LONGEST_SET_UP), stop) {
        Ok(WorkerReply::Opened(info)) => Ok(Ok((process, *info))),
        Ok(WorkerReply::Refused(refusal)) => Ok(Err(refusal)),
        Err(NoReply::Died(how)) => bail!("{how} while it opened the device"),
        _ => stop.check().and_then(|()| bail!("the driver did not answer while the device was opened")),
    }
}

/// Adds the real cause where the user may not open the GPU's device nodes: the driver only says "no GPU".
fn explain(board: &Board, plan: &Plan, refusal: Refusal) -> anyhow::Error {
    match refusal {
        Refusal::Lacking(message) => anyhow!(message),
        Refusal::BadInput(message) => bad_input!("{message}"),
        Refusal::Broken(cause) if plan.work.backend().is_some() => anyhow!(cause),
        Refusal::NoGpu(cause) | Refusal::Broken(cause) => match board.gpu_access_problem() {
            Some(problem) => anyhow!("the GPU can't be used: {problem} ({cause})"),
            None => anyhow!("the GPU can't be used: {cause}; `jetbench doctor` may know why"),
        },
    }
}
