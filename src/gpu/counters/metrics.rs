//! The Range Profiler's host side, which knows a chip's metrics and needs no GPU.

use std::collections::BTreeMap;
use std::ffi::{CString, c_char, c_int};

use anyhow::Result;

use super::ffi::*;
use super::library::{Cupti, items, text};

/// A metric's name is a base and a suffix. Each type of base is listed with its most useful suffix.
const USUAL_SUFFIXES: [(c_int, &str); 3] = [
    (CUPTI_METRIC_TYPE_COUNTER, ".sum"),
    (CUPTI_METRIC_TYPE_RATIO, ".pct"),
    (CUPTI_METRIC_TYPE_THROUGHPUT, ".avg.pct_of_peak_sustained_elapsed"),
];

/// Names as C takes them.
pub struct NameList {
    pub pointers: Vec<*const c_char>,
    _strings: Vec<CString>,
}

impl NameList {
    pub fn new(names: &[&str]) -> Result<Self> {
        let strings = names.iter().map(|&name| CString::new(name)).collect::<Result<Vec<_>, _>>()?;
        Ok(Self { pointers: strings.iter().map(|name| name.as_ptr()).collect(), _strings: strings })
    }
}

pub struct Chip {
    pub name: CString,
    /// Which counters this very GPU offers; empty for all that the chip has.
    pub availability: Vec<u8>,
}

/// A base's type and usual suffix.
pub type Bases = BTreeMap<String, (c_int, &'static str)>;

pub struct Metrics {
    cupti: Cupti,
    host: Handle,
}

impl Metrics {
    pub fn new(cupti: Cupti, chip: &Chip) -> Result<Self> {
        let params = HostInitialize {
            profilerType: CUPTI_PROFILER_TYPE_RANGE_PROFILER,
            pChipName: chip.name.as_ptr(),
            pCounterAvailabilityImage: if chip.availability.is_empty() {
                std::ptr::null()
            } else {
                chip.availability.as_ptr()
            },
            ..Default::default()
        };
        // SAFETY: the name and the image outlive the call.
        Ok(Self { cupti, host: unsafe { cupti.call(params) }?.pHostObject })
    }

    pub fn bases(&self) -> Result<Bases> {
        let mut bases = Bases::new();
        for (kind, suffix) in USUAL_SUFFIXES {
            let params = GetBaseMetrics { pHostObject: self.host, metricType: kind, ..Default::default() };
            // SAFETY: the host is alive, and owns the names that it returns.
            unsafe {
                let found = self.cupti.call(params)?;
                bases.extend(
                    items(found.ppMetricNames, found.numMetrics)
                        .iter()
                        .map(|&name| (text(name), (kind, suffix))),
                );
            }
        }
        Ok(bases)
    }

    /// CUPTI 12.6 wants a whole name here and in [`Self::describe`], though its header says that a base will do.
    pub fn suffixes(&self, name: &str, kind: c_int) -> Result<Vec<String>> {
        let name = CString::new(name)?;
        let params = GetSubMetrics {
            pHostObject: self.host,
            metricType: kind,
            pMetricName: name.as_ptr(),
            ..Default::default()
        };
        // SAFETY: the host is alive, and owns the suffixes that it returns.
        unsafe {
            let found = self.cupti.call(params)?;
            Ok(items(found.ppSubMetrics, found.numOfSubmetrics).iter().map(|&suffix| text(suffix)).collect())
        }
    }

    pub fn describe(&self, name: &str) -> Result<String> {
        let name = CString::new(name)?;
        let params =
            GetMetricProperties { pHostObject: self.host, pMetricName: name.as_ptr(), ..Default::default() };
        // SAFETY: the host is alive, and owns the description.
        unsafe { Ok(text(self.cupti.call(params)?.pDescription)) }
    }

    /// The image that tells the GPU what to count, for these names and any given before.
    pub fn configure(&self, names: &NameList) -> Result<Vec<u8>> {
        // SAFETY: the host is alive, and each length is that of its buffer.
        unsafe {
            self.cupti.call(ConfigAddMetrics {
                pHostObject: self.host,
                ppMetricNames: names.pointers.as_ptr(),
                numMetrics: names.pointers.len(),
                ..Default::default()
            })?;
            let size =
                self.cupti.call(GetConfigImageSize { pHostObject: self.host, ..Default::default() })?;
            let mut image = vec![0; size.configImageSize];
            self.cupti.call(GetConfigImage {
                pHostObject: self.host,
                configImageSize: image.len(),
                pConfigImage: image.as_mut_ptr(),
                ..Default::default()
            })?;
            Ok(image)
        }
    }

    /// The values in the first range of decoded counter data.
    pub fn evaluate(&self, data: &[u8], names: &NameList) -> Result<Vec<f64>> {
        let mut values = vec![f64::NAN; names.pointers.len()];
        let params = EvaluateToGpuValues {
            pHostObject: self.host,
            pCounterDataImage: data.as_ptr(),
            counterDataImageSize: data.len(),
            ppMetricNames: names.pointers.as_ptr(),
            numMetrics: values.len(),
            pMetricValues: values.as_mut_ptr(),
            ..Default::default()
        };
        // SAFETY: the host is alive, and each length is that of its buffer.
        unsafe { self.cupti.call(params) }?;
        Ok(values)
    }
}

impl Drop for Metrics {
    fn drop(&mut self) {
        // SAFETY: the host is alive, and not used again.
        let _ = unsafe { self.cupti.call(HostDeinitialize { pHostObject: self.host, ..Default::default() }) };
    }
}
