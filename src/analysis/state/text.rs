//! A run's state in words.

use super::{RunState, Span};
use crate::analysis::figures;
use crate::record::{EndReason, Record, UserKernel, word};

impl RunState {
    /// Why the run stopped short, if it did.
    pub fn cut_short(&self) -> Option<String> {
        match &self.end {
            None => self.start.is_some().then(|| "it was cut off, or is still going".into()),
            Some(end) if end.reason == EndReason::Done => None,
            Some(end) => {
                let message = end.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default();
                Some(format!("it ended as {}{message}", word(end.reason)))
            }
        }
    }

    /// How it went, in a sentence or a few.
    pub fn outcome(&self) -> String {
        let failures: Vec<_> =
            self.failures.iter().map(|(status, count)| format!("{count} {}", word(status))).collect();
        let mut text = figures::count(self.results, "result");
        match failures.as_slice() {
            [] if self.results == 0 => {}
            [] => text += ", all ok",
            some => text += &format!(", {}", some.join(", ")),
        }
        text.extend(self.kernel_caveat().map(|caveat| format!("; {caveat}")));
        if self.not_held > 0 {
            text += &format!("; the clock was not held in {}", self.not_held);
        }
        let end = self.verdict();
        if let Some(soak) = end.soak.as_ref().filter(|_| self.start.is_some()) {
            text += &format!(". Soak of {}: {}", figures::duration(soak.elapsed_s), word(end.verdict));
            soak.failures
                .iter()
                .chain(&soak.unchecked)
                .for_each(|failure| text += &format!(". {}", failure.trim_end_matches('.')));
        }
        text += &self.cut_short().map(|why| format!(". Incomplete: {why}")).unwrap_or_default();
        text + "."
    }

    pub fn kernel_caveat(&self) -> Option<&'static str> {
        self.kernel.as_ref()?.caveat()
    }

    /// What throttled it, where the board showed a cause: `heat`.
    pub fn throttling(&self) -> Option<String> {
        self.throttle_causes.iter().cloned().reduce(|all, next| all + " and " + &next)
    }

    pub fn events_in_words(&self) -> Vec<String> {
        let unlisted = self.event_count - self.events.len() as u64;
        let rest =
            (unlisted > 0).then(|| format!("and {} in the log", figures::count(unlisted, "more event")));
        self.events.iter().cloned().chain(rest).collect()
    }

    pub fn caveat(&self) -> Option<&'static str> {
        figures::caveat(&self.board, self.device.as_ref())
    }

    /// What it ran under, by name. Null where the run doesn't say.
    pub fn conditions(&self) -> Vec<(String, Option<String>)> {
        let (board, device) = (&self.board, self.device.as_ref());
        let megahertz = |span: Span| span.in_words(|hz| figures::megahertz(hz as u64));
        let fixed = [
            ("host", board.hostname.clone()),
            ("board", board.model.clone()),
            ("board id", board.id.clone()),
            ("device", device.map(|device| device.name.clone())),
            ("program", self.build.clone()),
            ("L4T", board.l4t.clone()),
            ("kernel", board.kernel.clone()),
            ("driver", device.and_then(|device| device.driver.clone())),
            ("power mode", board.power_mode.clone()),
            ("GPU clock", megahertz(self.gpu_hz)),
            ("memory clock", megahertz(self.emc_hz)),
            ("CPU clock", megahertz(self.cpu_hz)),
            ("throttled by", self.throttling()),
            ("temperature", self.temperature_c.in_words(figures::celsius)),
            ("jetbench", Some(self.version.clone()).filter(|version| !version.is_empty())),
        ];
        let labels = self.labels.iter().map(|(key, value)| (format!("label {key}"), Some(value.clone())));
        let named = fixed.into_iter().chain(self.kernel.iter().flat_map(UserKernel::facts));
        named.map(|(name, value)| (name.to_owned(), value)).chain(labels).collect()
    }
}

/// What a kernel's result says of its program: `OpenMP 5.0 f64 size=1024`.
pub(super) fn build(record: &Record) -> Option<String> {
    let names =
        ["model", "version", "precision"].map(|name| Some(record.params.get(name)?.as_str()?.to_owned()));
    let size = record.params.get("size").and_then(|size| Some(format!("size={}", size.as_u64()?)));
    names.into_iter().chain([size]).flatten().reduce(|all, next| all + " " + &next)
}
