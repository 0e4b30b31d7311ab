//! Derives what a healthy module should reach, from its limits and from others' published results.

use super::peak_rates::limit_per_s;
use crate::axes::EMC;
use crate::bench::Limit;
use crate::board::Board;
use crate::gpu::Facts;
use crate::plan::WorkPlan;
use crate::record::{Clock, Expected, Note, Record, SideClock};

/// For multiply-adds with no published result. Those that are published reach at least this share of their limit.
const LEAST_PUBLISHED_SHARE: f64 = 0.8;

pub fn of(record: &Record, limit: Limit, board: &Board, gpu: &Facts, work: &WorkPlan) -> Option<Expected> {
    let is_reshaped = work.size.is_some() || work.grid.is_some() || work.block.is_some();
    let is_reshaped = is_reshaped || record.kernel.is_some();
    let is_unusual = is_reshaped || work.memory.is_some() || work.timing.is_some() || record.is_interval();
    let family =
        board.family().filter(|_| gpu.integrated && !is_unusual && !record.has_note(&Note::FitsInCache))?;
    if matches!(limit, Limit::Tensor(_)) && !family.tensor.only_through.is_empty() {
        return None;
    }
    let published = family.published.iter().find(|figure| {
        record.is_of(&figure.bench) && record.metrics.work_unit.as_ref() == Some(&figure.unit)
    });
    // The share of a bus that a GPU can fill differs too much between SoCs to be assumed, and the tensor
    // cores' limits are only inferred.
    let can_assume = record.traits.headline && !matches!(limit, Limit::Bandwidth | Limit::Tensor(_));
    let rate_at = |sms, gpu_hz, emc_hz| {
        let emc = Some(SideClock { measured_hz: emc_hz, ..SideClock::default() });
        let clock = Clock { measured_hz: gpu_hz, emc, ..Clock::default() };
        let limit = limit_per_s(limit, board, Some(&Facts { sms, ..gpu.clone() }), &clock);
        match published {
            Some(figure) => Some(figure.rate_at(Some(sms), gpu_hz, limit)),
            None => Some(limit.filter(|_| can_assume)? * LEAST_PUBLISHED_SHARE),
        }
    };
    let gpu_hz = record.clock.requested_hz.or(record.board.gpu_max_hz).or(record.clock.measured_hz);
    let all_sms = family.sms.map_or(gpu.sms, |sms| gpu.sms.max(sms.0 as u32));
    let top_emc_hz = family.memory.as_ref().map(|bus| bus.top_clock.0);
    let unrestricted = || rate_at(all_sms, board.highest_gpu_hz().or(gpu_hz), top_emc_hz);
    Some(Expected {
        of: published.map_or(&record.bench, |figure| &figure.bench).clone(),
        per_s: rate_at(gpu.sms, gpu_hz, EMC.hz(&record.point))?,
        unrestricted_per_s: record.point.is_usual().then(unrestricted).flatten(),
        published_per_s: published.map(|figure| figure.rate),
        conditions: published.map(|figure| figure.conditions.clone()),
        source: published.map(|figure| figure.source.clone()),
    })
}
