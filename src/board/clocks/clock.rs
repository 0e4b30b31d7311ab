//! One clock as a whole: its steps, its cap, and the files that control it.

use anyhow::{Error, Result};

use super::forced::Forced;
use super::scaler::Scaler;
use super::{Domain, snap_down};
use crate::board::Board;
use crate::board::power_mode::PowerMode;
use crate::plan::ClockStep;

#[derive(Clone, Debug)]
pub struct Clock {
    pub domain: Domain,
    /// The steps that all of its parts have, ascending.
    pub steps: Vec<u64>,
    /// The highest of those that is allowed.
    pub cap_hz: u64,
    /// Who set the cap, in words.
    pub capped_by: String,
    /// One, or one for each cluster of CPUs.
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug)]
pub struct Part {
    pub control: Control,
    pub steps: Vec<u64>,
    pub cap_hz: u64,
}

#[derive(Clone, Debug)]
pub enum Control {
    Scaler(Scaler),
    Forced(&'static Forced),
}

impl Clock {
    /// None where the machine has no such clock. `original_max` knows the ceilings that our pins replaced.
    pub fn find(
        board: &Board,
        domain: Domain,
        mode: Option<&PowerMode>,
        original_max: &dyn Fn(&Scaler) -> Option<u64>,
    ) -> Result<Option<Self>> {
        let mut capped_by = mode.map_or("the board".into(), |mode| format!("power mode {}", mode.name));
        let mut parts = Vec::new();
        for scaler in Scaler::find(board, domain) {
            let (steps, limits) = (scaler.steps(board)?, scaler.limits(board)?);
            let cap_hz = match mode.and_then(|mode| scaler.mode_limits(board, mode, &steps)) {
                Some(limits) => limits.max,
                None => {
                    capped_by = scaler.file("max_freq");
                    snap_down(&steps, original_max(&scaler).unwrap_or(limits.max))
                }
            };
            parts.push(Part { control: Control::Scaler(scaler), steps, cap_hz });
        }
        if parts.is_empty()
            && domain == Domain::Emc
            && board.is_jetson()
            && let Some(forced) = Forced::find(board)?
        {
            let (steps, cap_hz) = forced.steps_and_cap(board, mode)?;
            parts.push(Part { control: Control::Forced(forced), steps, cap_hz });
        }
        let Some(first) = parts.first() else { return Ok(None) };
        let shared = |step: &u64| parts.iter().all(|part| part.steps.contains(step));
        let steps: Vec<_> = first.steps.iter().copied().filter(shared).collect();
        let cap_hz = parts.iter().map(|part| part.cap_hz).min().unwrap_or(first.cap_hz);
        Ok(Some(Self { domain, cap_hz: snap_down(&steps, cap_hz), steps, capped_by, parts }))
    }

    /// Why the rate that it runs at can't be read, if it can't.
    pub fn reading_problem(&self, board: &Board) -> Option<Error> {
        match &self.parts[0].control {
            Control::Scaler(scaler) => scaler.read_hz(board, "cur_freq").err(),
            Control::Forced(forced) => board.root.number::<u64>(forced.current_file(board)).err(),
        }
    }
}

impl Part {
    /// `min` and `max` are each part's own, since a power mode may cap clusters differently.
    pub fn hz(&self, step: ClockStep) -> u64 {
        match step {
            ClockStep::Min => self.steps[0],
            ClockStep::Max => self.cap_hz,
            ClockStep::Exact(hertz) => hertz.0,
        }
    }
}
