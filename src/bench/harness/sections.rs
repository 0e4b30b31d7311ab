//! The host's side of the warp timers in `kernels/timers.cuh`.

use std::collections::BTreeMap;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use super::Rig;
use crate::gpu::{Address, Buffer, Placement};
use crate::record::WarpTimer;

const SLOTS: usize = 10;
const WARPS: u64 = 32;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SlotTotal {
    cycles: u64,
    calls: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct WarpTotals {
    slots: [SlotTotal; SLOTS],
    /// Laps with nothing in them.
    own_cost: SlotTotal,
}

pub struct Sections(pub BTreeMap<String, WarpTimer>);

impl Sections {
    /// Runs a timed kernel through `launch`, which must wait for it. `names` are its slots, in order.
    pub fn time(
        rig: &Rig,
        names: &[&str],
        launch: impl FnOnce(Address<WarpTotals>) -> Result<()>,
    ) -> Result<Self> {
        let mut totals = Buffer::new(rig.gpu, Placement::Device, WARPS)?;
        totals.set_bytes(&rig.watch.stream, 0)?;
        launch(totals.address())?;
        Ok(Self::of(names, &totals.read_all()?))
    }

    fn of(names: &[&str], warps: &[WarpTotals]) -> Self {
        let timer = |slot: usize| {
            let (mut timer, mut cycles) = (WarpTimer::default(), 0.0);
            for warp in warps.iter().filter(|warp| warp.slots[slot].calls > 0) {
                let (total, own) = (warp.slots[slot], warp.own_cost);
                cycles +=
                    total.cycles as f64 - total.calls as f64 * own.cycles as f64 / own.calls.max(1) as f64;
                timer.calls += total.calls;
                timer.warps += 1;
            }
            timer.cycles_per_call = cycles.max(0.0) / timer.calls as f64;
            (timer.calls > 0).then_some(timer)
        };
        Self(
            names
                .iter()
                .enumerate()
                .filter_map(|(slot, name)| Some((name.to_string(), timer(slot)?)))
                .collect(),
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_timers_own_cost_is_taken_off_in_64_bits() {
        let mut warp = WarpTotals::zeroed();
        warp.slots[1] = SlotTotal { cycles: 130 << 32, calls: 1 << 32 };
        warp.own_cost = SlotTotal { cycles: 240, calls: 8 };
        let Sections(timers) = Sections::of(&["unused", "load"], &[warp, WarpTotals::zeroed(), warp]);
        let expected = WarpTimer { calls: 2 << 32, cycles_per_call: 100.0, warps: 2 };
        assert_eq!(timers, BTreeMap::from([("load".into(), expected)]));
    }
}
