//! The rates and the limit that follow from the bytes and operations that a kernel's file declares.

use crate::bench::harness::{Limit, NumberType, Setup};
use crate::plan::kernel::{Element, KernelSpec, RateOf, Variant};
use crate::record::Metrics;

#[derive(Clone, Copy)]
pub struct DeclaredWork {
    bytes: Option<f64>,
    operations: Option<f64>,
    precision: Element,
    counts_bytes: bool,
}

impl DeclaredWork {
    pub fn of(spec: &KernelSpec, variant: &Variant) -> Self {
        Self {
            bytes: variant.bytes.map(|bytes| bytes as f64),
            operations: variant.operations.map(|operations| operations as f64),
            precision: spec.precision.unwrap_or(Element { kind: 'f', bytes: 4 }),
            counts_bytes: variant.bytes.is_some() && spec.rate != Some(RateOf::Operations),
        }
    }

    /// Of one launch. With nothing declared, the launch itself is the unit.
    pub fn amount(&self) -> f64 {
        if self.counts_bytes { self.bytes } else { self.operations }.unwrap_or(1.0)
    }

    /// `is_cached` takes the memory's bandwidth out of the limit.
    pub fn describe(&self, setup: &mut Setup, is_cached: bool) {
        let number = match (self.precision.is_float(), self.precision.bytes) {
            (true, 2) => NumberType::F16x2,
            (true, 4) => NumberType::F32,
            (true, _) => NumberType::F64,
            (false, 1) => NumberType::I8x4,
            (false, _) => NumberType::I32,
        };
        let operation = if self.precision.is_float() { "flop" } else { "op" };
        let (unit, limit) = match (self.bytes, self.operations) {
            (Some(bytes), Some(operations)) => {
                setup.param("flop_per_byte", operations / bytes);
                setup.on_roofline(number);
                match self.counts_bytes {
                    true if is_cached => ("byte", None),
                    false if is_cached => (operation, Some(Limit::MultiplyAdds(number))),
                    true => ("byte", Some(Limit::RoofInBytes(number, operations / bytes))),
                    false => (operation, Some(Limit::Roof(number, operations / bytes))),
                }
            }
            (Some(_), None) => ("byte", (!is_cached).then_some(Limit::Bandwidth)),
            (None, Some(_)) => (operation, Some(Limit::MultiplyAdds(number))),
            (None, None) => ("launch", None),
        };
        self.operations.iter().for_each(|_| setup.param("precision", self.precision));
        setup.counts(unit, limit);
    }

    pub fn report(&self, metrics: &mut Metrics) {
        let rate = |amount: Option<f64>| Some(amount? / metrics.time_s?);
        (metrics.bandwidth_bytes_per_s, metrics.operations_per_s) = (rate(self.bytes), rate(self.operations));
    }
}
