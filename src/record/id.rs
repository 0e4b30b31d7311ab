//! The name of a run, checked so that it can be a file's name.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RunId(String);

impl RunId {
    /// The time is there for people. The random part keeps ids apart on a board that boots into 1970.
    pub fn new() -> Self {
        Self(format!("{}-{:08x}", jiff::Timestamp::now().strftime("%Y%m%dT%H%M%SZ"), fastrand::u32(..)))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for RunId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
        if plain && (1..=64).contains(&text.len()) && !text.starts_with('-') {
            Ok(Self(text))
        } else {
            Err("a run id is 1 to 64 letters, digits and hyphens, such as 20261225T104712Z-3f9a61c2".into())
        }
    }
}

impl FromStr for RunId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.to_owned().try_into()
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_cannot_name_another_file() {
        for text in ["", "../x", "a/b", "-rf", "a.jsonl", "a\n", &"a".repeat(65)] {
            assert!(text.parse::<RunId>().is_err(), "{text}");
        }
        let fresh = RunId::new();
        assert_eq!(fresh.as_str().parse(), Ok(fresh));
    }
}
