//! Prometheus's text format: gauges with no time stamps, which node_exporter's textfile collector would refuse.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};

use super::legible;

/// The labels of a series. Their names are ours, and only their values may come from a user.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Labels(BTreeMap<&'static str, String>);

impl Labels {
    /// To Prometheus an empty value is no label, so it is left out.
    pub fn with(&self, name: &'static str, value: impl AsRef<str>) -> Self {
        let mut labels = self.clone();
        labels.0.insert(name, legible(value.as_ref()));
        labels.0.retain(|_, value| !value.is_empty());
        labels
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let escaped = |value: &str| value.replace('\\', r"\\").replace('"', r#"\""#).replace('\n', r"\n");
        let pairs: Vec<_> =
            self.0.iter().map(|(name, value)| format!("{name}=\"{}\"", escaped(value))).collect();
        write!(out, "{{{}}}", pairs.join(","))
    }
}

/// A gauge's name, without `jetbench_` and ending in its base unit, and its line of help.
pub type Gauge = (&'static str, &'static str);

#[derive(Default)]
pub struct Gauges(BTreeMap<Gauge, BTreeMap<String, f64>>);

impl Gauges {
    /// What was not measured has no series. A series that is set twice keeps its first value.
    pub fn set(&mut self, gauge: Gauge, labels: &Labels, value: impl Into<Option<f64>>) {
        if let Some(value) = value.into().filter(|value| value.is_finite()) {
            self.0.entry(gauge).or_default().entry(labels.to_string()).or_insert(value);
        }
    }

    pub fn print(&self) -> io::Result<()> {
        let mut out = io::BufWriter::new(io::stdout());
        for ((name, help), series) in &self.0 {
            writeln!(out, "# HELP jetbench_{name} {help}\n# TYPE jetbench_{name} gauge")?;
            series.iter().try_for_each(|(labels, value)| writeln!(out, "jetbench_{name}{labels} {value}"))?;
        }
        out.flush()
    }
}
