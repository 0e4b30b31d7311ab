//! A clock's state, as `jetbench clocks` shows it.

use anyhow::Result;
use serde::Serialize;

use super::Board;
use super::clocks::scaler::Scaler;
use super::clocks::{Clock, Control, Domain, snap_down, sweep};
use super::pins::journal::Journal;
use super::power_mode::PowerMode;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ClockStatus {
    pub node: String,
    pub path: String,
    pub current_hz: Option<u64>,
    pub min_hz: Option<u64>,
    pub max_hz: Option<u64>,
    pub available_hz: Vec<u64>,
    pub governor: Option<String>,
    /// What `max` means now.
    pub cap_hz: Option<u64>,
    /// `max_hz` is lower than that because of heat.
    pub thermal_cap: bool,
    /// `hand`, `run`, or `other` for a floor that someone else has raised to the ceiling.
    pub pinned_by: Option<&'static str>,
}

impl Board {
    /// None where the machine has no such clock. For the CPU, the first cluster's.
    pub fn clock_status(&self, domain: Domain) -> Result<Option<ClockStatus>> {
        let journal = Journal::read(self).unwrap_or_default();
        let mode = PowerMode::read(self).unwrap_or_default();
        let clock = Clock::find(self, domain, mode.as_ref(), &|scaler| journal.original_max(scaler, None))?;
        let Some(part) = clock.and_then(|clock| clock.parts.into_iter().next()) else { return Ok(None) };
        let (path, current, min, max, governor, hot) = match &part.control {
            Control::Scaler(scaler) => {
                let (limits, hot) = scaler.limits_and_heat(self)?;
                let governor = self.root.text(&scaler.file("governor")).ok();
                (
                    scaler.node.as_str(),
                    scaler.read_hz(self, "cur_freq")?,
                    limits.min,
                    limits.max,
                    governor,
                    hot,
                )
            }
            Control::Forced(forced) => {
                let current = self.root.number(forced.current_file(self))?;
                let locked = self.root.number::<u32>(forced.lock)? != 0;
                let (min, max) = if locked { (current, current) } else { (part.steps[0], part.cap_hz) };
                (forced.node, current, min, max, None, false)
            }
        };
        let fixed = min == max && !hot && part.steps[0] < part.cap_hz;
        Ok(Some(ClockStatus {
            node: self.dir(path).name().into(),
            path: path.into(),
            current_hz: Some(current),
            min_hz: Some(min),
            max_hz: Some(max),
            governor,
            cap_hz: Some(part.cap_hz),
            thermal_cap: hot && max < part.cap_hz,
            pinned_by: journal.pinned_by(self, domain).or(fixed.then_some("other")),
            available_hz: part.steps,
        }))
    }

    /// The step at which the GPU's limit stands, our pins aside. A failed nvpmodel leaves it above the mode's cap.
    pub fn gpu_ceiling_hz(&self) -> Option<u64> {
        let scaler = Scaler::find(self, Domain::Gpu).pop()?;
        let mode = PowerMode::read(self).unwrap_or_default().map(|mode| mode.id);
        let max = Journal::read(self).unwrap_or_default().original_max(&scaler, mode);
        Some(snap_down(&scaler.steps(self).ok()?, max.or_else(|| Some(scaler.limits(self).ok()?.max))?))
    }

    /// Why [`Self::clock_status`] found none.
    pub fn why_no_clock(&self, domain: Domain) -> &'static str {
        sweep::absence(self, domain)
    }

    /// Why the power mode is unknown, on a board that has nvpmodel.
    pub fn power_mode_problem(&self) -> Option<String> {
        PowerMode::read(self).err().map(|error| format!("{error:#}"))
    }
}
