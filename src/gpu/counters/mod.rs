//! Hardware counters, read through CUPTI in passes apart from the timed ones.

mod events;
mod ffi;
#[cfg(test)]
mod headers;
mod library;
mod metrics;
mod names;
mod ranges;

use std::collections::BTreeMap;
use std::ffi::c_void;

use anyhow::{Result, anyhow};
use serde::Serialize;
use serde_json::Number;

pub use names::check;
use names::{Request, STANDARD};

/// The GPU to count on. Its context must be current on the calling thread, and outlive [`Counters`].
#[derive(Clone, Copy)]
pub struct Target {
    pub ordinal: i32,
    pub context: *mut c_void,
    pub compute_capability: (u32, u32),
    /// As the driver gives it: 10020 is CUDA 10.2.
    pub driver_version: u32,
}

/// A name that `--counters` takes.
#[derive(Debug, Serialize, serde::Deserialize)]
pub struct Counter {
    pub name: String,
    pub description: String,
}

/// The counts of one sample. Where one is absent, a note says why.
#[derive(Default)]
pub struct Reading {
    pub values: BTreeMap<String, Option<Number>>,
    pub notes: Vec<String>,
}

/// Runs one sample and waits for it.
type Sample<'a> = &'a mut dyn FnMut() -> Result<()>;

/// One of CUPTI's two interfaces. Names here are CUPTI's own.
trait Interface {
    /// What one of our names adds up here: patterns of native names, each with a weight.
    fn terms(&self, standard: &names::Standard) -> &'static [(&'static str, u64)];
    fn names(&self) -> Vec<String>;
    /// The native names that `typed` may stand for, or be a slip for, beyond those listed.
    fn variants(&self, typed: &str) -> Vec<String>;
    fn describe(&self, name: &str) -> Result<String>;
    /// A value for each name, or none if the hardware lost count. The sample runs once for each pass.
    fn collect(&self, names: &[&str], sample: Sample) -> Result<Vec<Option<Number>>>;
}

fn connect(target: Target) -> Result<Box<dyn Interface>> {
    // NVIDIA replaced the Event API from Turing on.
    Ok(if target.compute_capability < (7, 5) {
        Box::new(events::Events::open(target)?)
    } else {
        Box::new(ranges::Ranges::open(target)?)
    })
}

/// The counters that this GPU has, ours first.
pub fn list(target: Target) -> Result<Vec<Counter>> {
    let interface = connect(target)?;
    let natives = interface.names();
    let ours = STANDARD.iter().filter_map(|standard| {
        let formula = standard.request(&*interface, &natives).formula()?;
        Some(Ok(Counter {
            name: standard.name.into(),
            description: format!("{} ({formula})", standard.meaning),
        }))
    });
    let native = |name: &String| Ok(Counter { name: name.clone(), description: interface.describe(name)? });
    ours.chain(natives.iter().map(native)).collect()
}

/// A choice of counters, ready to be read.
pub struct Counters {
    interface: Result<Box<dyn Interface>>,
    requests: Vec<Request>,
}

impl Counters {
    /// No names means the standard ones. Only a bad name is an error: other trouble becomes a note.
    pub fn open(target: Target, names: &[String]) -> Result<Self> {
        check(names)?;
        let interface = connect(target);
        let requests = names::resolve(names, interface.as_deref().ok())?;
        Ok(Self { interface, requests })
    }

    /// Counts one sample, running it as often as that takes. Fails only if the sample does.
    pub fn read(&self, sample: Sample) -> Result<Reading> {
        let mut sample_error = None;
        let counts = self.collect(&mut || {
            sample().map_err(|error| {
                sample_error = Some(error);
                anyhow!("the sample failed")
            })
        });
        sample_error.map_or_else(|| Ok(self.reading(counts)), Err)
    }

    fn collect(&self, sample: Sample) -> Result<BTreeMap<&str, Option<Number>>> {
        let interface = self.interface.as_ref().map_err(|error| anyhow!("{error:#}"))?;
        let mut natives: Vec<&str> = self.requests.iter().flat_map(Request::natives).collect();
        natives.sort_unstable();
        natives.dedup();
        let counts = if natives.is_empty() { Vec::new() } else { interface.collect(&natives, sample)? };
        Ok(natives.into_iter().zip(counts).collect())
    }

    fn reading(&self, counts: Result<BTreeMap<&str, Option<Number>>>) -> Reading {
        let mut reading = Reading::default();
        if let Err(error) = &counts {
            reading.notes.push(format!("no counters: {error:#}"));
        }
        for request in &self.requests {
            let total = counts.as_ref().ok().map(|counts| request.total(counts));
            if let Some(Err(why)) = &total {
                reading.notes.push(format!("no count of {}: {why}", request.name));
            }
            reading.values.insert(request.name.clone(), total.and_then(Result::ok));
        }
        reading
    }
}
