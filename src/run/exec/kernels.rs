//! The kernels that a program timed one by one, and the result that each gets after the whole program's.

use serde_json::Value;

use super::series::bounded;
use crate::record::{Metrics, Note, Record, Status, StoppedBy, Traits, is_metric_name};
use crate::run::exec_messages::{KernelSetup, MAX_KERNELS, OwnKernel, OwnRate};
use crate::stats;

/// A kernel that moves less may be served by a cache, and we don't know the caches of a program's device.
const LEAST_UNCACHED_BYTES: f64 = (128 << 20) as f64;

/// In the order that the program printed them.
#[derive(Default)]
pub struct KernelSeries(Vec<KernelSamples>);

struct KernelSamples {
    name: String,
    /// Of its first run.
    setup: KernelSetup,
    /// One for each run that was right.
    rates: Vec<OwnRate>,
}

impl KernelSeries {
    pub fn add_run(&mut self, kernels: &[OwnKernel], is_right: bool) {
        for OwnKernel { name, rate, setup } in kernels.iter().filter(|kernel| is_metric_name(&kernel.name)) {
            if self.0.len() < MAX_KERNELS && self.0.iter().all(|known| known.name != *name) {
                self.0.push(KernelSamples { name: name.clone(), setup: setup.clone(), rates: Vec::new() });
            }
            if let Some(kernel) = self.0.iter_mut().find(|known| is_right && known.name == *name) {
                kernel.rates.extend(OwnRate::new(rate.per_s, rate.work, rate.unit));
            }
        }
    }

    /// The whole program's result, and then its kernels'. `peak_per_s` is the memory's bandwidth, where it is known.
    pub fn results(self, mut whole: Record, family: &str, peak_per_s: Option<f64>) -> Vec<Record> {
        // A resume measures the other failures again, and they say nothing of a kernel.
        if self.0.is_empty() || !whole.is_final() {
            return vec![whole];
        }
        let parts: Vec<Record> =
            self.0.iter().map(|kernel| kernel.result(&whole, family, peak_per_s)).collect();
        whole.traits.parts = Some(parts.len() as u8);
        // The whole program's rate is that of one of its kernels.
        let leading = parts.iter().find(|part| part.metrics.work_per_s == whole.metrics.work_per_s);
        if let Some(limit_per_s) = leading.and_then(|part| part.metrics.limit_per_s) {
            whole.metrics.set_limit(limit_per_s);
        }
        [whole].into_iter().chain(parts).collect()
    }
}

impl KernelSamples {
    fn result(&self, whole: &Record, family: &str, peak_per_s: Option<f64>) -> Record {
        let bench = format!("{family}.{}", self.name);
        let subject = whole.subject.replacen(&whole.bench, &bench, 1);
        let samples_s: Vec<f64> = self.rates.iter().map(|rate| rate.work / rate.per_s).collect();
        let work: Vec<f64> = self.rates.iter().map(|rate| rate.work).collect();
        let (mut metrics, mut notes) = (Metrics::default(), Vec::new());
        if whole.status == Status::Ok {
            metrics = Metrics {
                stopped_by: Some(StoppedBy::Repeat),
                ..Metrics::of_samples(&samples_s, stats::median(&work).unwrap_or_default(), "byte")
            };
            // As the program printed it, which the whole program's is too.
            metrics.work_per_s = stats::median(&Vec::from_iter(self.rates.iter().map(|rate| rate.per_s)));
            metrics.bandwidth_bytes_per_s = metrics.work_per_s;
            match peak_per_s {
                Some(peak)
                    if metrics.work < Some(LEAST_UNCACHED_BYTES) || metrics.work_per_s > Some(peak) =>
                {
                    notes.push(Note::MayBeCached)
                }
                Some(peak) => metrics.set_limit(peak),
                None => {}
            }
            notes.extend(whole.power.is_some().then_some(Note::PowerOfWholeProgram));
        } else {
            notes.push(Note::Cause("the command's own check, which covers all its kernels, failed".into()));
        }
        let mut params = whole.params.clone();
        params.remove("work");
        if let Value::Object(setup) = serde_json::json!(self.setup) {
            let bounded = |value: Value| value.as_str().map(bounded).map_or(value, Value::from);
            params.extend(setup.into_iter().map(|(name, value)| (name, bounded(value))));
        }
        Record {
            case: whole.point.case(&subject),
            bench,
            subject,
            traits: Traits { program: true, portable: true, part: true, ..Traits::default() },
            params,
            notes: notes.iter().map(Note::sentence).collect(),
            note_kinds: notes.iter().map(Note::kind).collect(),
            samples_s,
            samples_work: if work.iter().all(|&bytes| bytes == work[0]) { Vec::new() } else { work },
            metrics,
            power: None,
            ecc: None,
            ..whole.clone()
        }
    }
}
