//! What the clocks are programmed to run at now: one small read for each.

use super::Domain;
use super::forced::Forced;
use super::scaler::Scaler;
use crate::board::Board;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClockReading {
    pub gpu_hz: Option<u64>,
    pub emc_hz: Option<u64>,
    /// The first cluster's.
    pub cpu_hz: Option<u64>,
}

#[derive(Clone, Debug)]
pub struct ClockReader {
    board: Board,
    /// For the GPU, memory and CPU: the file, and the Hz that a 1 in it is worth.
    files: [Option<(String, u64)>; 3],
    /// The GPU's node may yet appear.
    awaits_gpu: bool,
}

impl Board {
    pub fn clock_reader(&self) -> ClockReader {
        let files = Domain::ALL.map(|domain| current_file(self, domain));
        ClockReader { board: self.clone(), awaits_gpu: files[0].is_none() && self.is_jetson(), files }
    }

    pub fn lowest_gpu_hz(&self) -> Option<u64> {
        Scaler::find(self, Domain::Gpu).first()?.steps(self).ok()?.first().copied()
    }
}

impl ClockReader {
    pub fn read(&self) -> ClockReading {
        let late = self.awaits_gpu.then(|| current_file(&self.board, Domain::Gpu)).flatten();
        let [gpu, emc, cpu] = self.files.each_ref().map(Option::as_ref);
        let [gpu_hz, emc_hz, cpu_hz] = [gpu.or(late.as_ref()), emc, cpu].map(|source| {
            let (file, unit_hz) = source?;
            self.board.root.number::<u64>(file).ok()?.checked_mul(*unit_hz).filter(|&hz| hz > 0)
        });
        ClockReading { gpu_hz, emc_hz, cpu_hz }
    }
}

fn current_file(board: &Board, domain: Domain) -> Option<(String, u64)> {
    match Scaler::find(board, domain).first() {
        Some(scaler) => Some((scaler.file("cur_freq"), scaler.unit_hz())),
        None if domain == Domain::Emc => Some((Forced::find(board).ok()??.current_file(board).into(), 1)),
        None => None,
    }
}
