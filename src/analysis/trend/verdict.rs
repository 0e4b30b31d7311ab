//! What can be said of a case, or of a board, over time.

use serde::Serialize;

use crate::error::Exit;
use crate::record::spaced_words;

/// Ordered from the gravest to the mildest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It failed in each of the last three runs.
    Broken,
    Slower,
    /// The latest run failed, which may not last.
    Failed,
    /// The board stopped reporting.
    Silent,
    Unsure,
    /// Too few runs, or too much noise. A board has it only if all of its cases do.
    Unjudged,
    Warmer,
    MoreEnergy,
    Recovered,
    Faster,
    Steady,
    /// The board no longer runs the case.
    Stopped,
}

pub const VERDICTS: [Verdict; 12] = {
    use Verdict::*;
    [Broken, Slower, Failed, Silent, Unsure, Unjudged, Warmer, MoreEnergy, Recovered, Faster, Steady, Stopped]
};

impl Verdict {
    pub fn exit(self) -> Exit {
        match self {
            Self::Broken | Self::Slower => Exit::VERDICT,
            Self::Failed | Self::Silent | Self::Unsure | Self::Unjudged | Self::Stopped => Exit::UNSURE,
            Self::Warmer | Self::MoreEnergy | Self::Recovered | Self::Faster | Self::Steady => Exit::OK,
        }
    }

    /// Whether a case with this verdict has a say in its board's.
    pub fn counts(self) -> bool {
        !matches!(self, Self::Unjudged | Self::Stopped)
    }

    pub fn in_words(self) -> String {
        spaced_words(self)
    }
}
