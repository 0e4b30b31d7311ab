//! What the two halves of `exec` say to each other. Through the service, these cross its socket.

use std::str::FromStr;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::error::bad_input;

pub const MAX_WARMUP: u64 = 100_000;
const MAX_NAME_BYTES: usize = 200;
const MAX_COMMAND_BYTES: usize = 1000;
/// A longer command line is cut to make a name.
const DEFAULT_NAME_BYTES: usize = 48;

/// From the recorder to the runner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cue {
    /// The clocks are set: run the command once.
    Run,
    /// End the command and its children, with this signal first.
    Stop { signal: i32 },
}

/// From the runner to the recorder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    /// The first report, and the only one that answers no cue.
    Request(Request),
    Started,
    /// The command wrote `begin`.
    Began,
    /// The command wrote `end`.
    Ended,
    Finished(Finish),
}

/// What is to be measured. Its texts are for the record alone: the recorder runs nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub name: String,
    pub command: String,
    pub warmup: u64,
    pub work: Option<Work>,
}

impl Request {
    pub fn new(name: Option<String>, command: &[String], warmup: u64, work: Option<Work>) -> Self {
        // Only a NUL can't be quoted, and no argument can hold one.
        let line = shlex::try_join(command.iter().map(String::as_str)).unwrap_or_default();
        let name = name.unwrap_or_else(|| shortened(&line, DEFAULT_NAME_BYTES));
        Self { name, command: shortened(&line, MAX_COMMAND_BYTES), warmup, work }
    }

    /// A record's `params`.
    pub fn params(&self, repeat: u64) -> Map<String, Value> {
        Map::from_iter([
            ("command".into(), self.command.as_str().into()),
            ("warmup".into(), self.warmup.into()),
            ("repeat".into(), repeat.into()),
            ("work".into(), self.work.map(|work| work.0).into()),
        ])
    }

    pub fn validate(&self) -> Result<()> {
        if self.name.trim().is_empty() || self.name.len() > MAX_NAME_BYTES {
            return Err(bad_input!("--name: a name has 1 to {MAX_NAME_BYTES} bytes, and is not all spaces"));
        }
        if self.command.len() > MAX_COMMAND_BYTES || self.warmup > MAX_WARMUP {
            return Err(bad_input!(
                "a request has at most {MAX_COMMAND_BYTES} bytes of command and {MAX_WARMUP} warm-up runs"
            ));
        }
        Ok(())
    }
}

/// A text that has to be cut ends in a hash of the whole, so that different commands stay different cases.
fn shortened(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.into();
    }
    let hash = Sha256::digest(text);
    let tail = format!("...{:08x}", u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]));
    let cut = (0..=max_bytes - tail.len()).rfind(|&at| text.is_char_boundary(at)).unwrap_or(0);
    format!("{}{tail}", &text[..cut])
}

/// An amount of work, in whatever the user counts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Work(pub f64);

impl Work {
    const ALLOWED: &str = "allowed: a number from 1e-9 to 1e30, such as 500 or 2.5e9";

    pub fn plus(self, more: Self) -> Self {
        Self((self.0 + more.0).min(1e30))
    }
}

impl TryFrom<f64> for Work {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        (1e-9..=1e30).contains(&amount).then_some(Self(amount)).ok_or(Self::ALLOWED)
    }
}

impl FromStr for Work {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.trim().replace('_', "").parse::<f64>().map_err(|_| Self::ALLOWED)?.try_into()
    }
}

/// One run of the command.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finish {
    pub ending: Ending,
    /// From start to exit, or the sum of its stretches from `begin` to `end`.
    pub time_ns: u64,
    /// The sum of its `work` lines.
    pub work: Option<Work>,
    pub notes: Vec<String>,
}

impl Finish {
    pub fn without_a_run(ending: Ending) -> Self {
        Self { ending, time_ns: 0, work: None, notes: Vec::new() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Exited {
        code: u8,
    },
    /// By a signal that didn't come through us.
    Killed {
        signal: i32,
    },
    TimedOut,
    /// We ended it, because of this signal.
    Stopped {
        signal: i32,
    },
    NotStarted {
        message: String,
    },
}

#[cfg(test)]
mod tests {
    use super::*;

    fn request(command: &[&str]) -> Request {
        Request::new(None, &command.iter().map(|&word| word.into()).collect::<Vec<_>>(), 0, None)
    }

    #[test]
    fn a_command_names_its_own_case() {
        assert_eq!(request(&["./infer", "a b"]).name, "./infer 'a b'");
        let long = "ü".repeat(5000);
        let (one, other) = (request(&["./infer", &long, "1"]), request(&["./infer", &long, "2"]));
        assert_ne!(one.name, other.name);
        assert!(one.name.starts_with("./infer") && one.name.len() <= DEFAULT_NAME_BYTES);
        one.validate().unwrap();
    }

    #[test]
    fn work_is_a_positive_number_however_it_arrives() {
        assert_eq!("2.5e9".parse(), Ok(Work(2.5e9)));
        for text in ["0", "-1", "nan", "inf", "1e99", "1,000", ""] {
            assert!(text.parse::<Work>().is_err(), "{text}");
            assert!(serde_json::from_str::<Work>(text).is_err(), "{text}");
        }
    }
}
