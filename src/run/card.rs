//! Finds the discrete GPU that a run uses, for its sensors.

use super::worker::Worker;
use super::{RunEnvironment, StopFlag};
use crate::board::Board;
use crate::plan::{DeviceChoice, Plan, WorkPlan};

/// A worker is asked, because only CUDA knows which card an ordinal means. If it fails, so will the worker
/// that is started for the work, with the cause.
pub fn pci_address(
    board: &Board,
    device: Option<DeviceChoice>,
    environment: &RunEnvironment,
    stop: &StopFlag,
) -> Option<String> {
    if board.is_jetson()
        || !board.has_nvidia_gpu()
        || matches!(device, Some(DeviceChoice::Cpu | DeviceChoice::Backend(..)))
    {
        return None;
    }
    let plan = Plan { work: WorkPlan { device, ..WorkPlan::default() }, ..Plan::default() };
    Worker::start(board, &plan, environment.worker_account.as_ref(), stop).ok()?.info.gpu?.pci_address
}
