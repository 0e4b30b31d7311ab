//! Notes: why a figure is absent, doubtful or not the usual one. Each is worded here and nowhere else.

use serde::{Deserialize, Serialize};

use crate::text::si;

/// `Display` gives the finding alone, and [`Note::sentence`] adds the fix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(tag = "kind", content = "details", rename_all = "snake_case")]
pub enum Note {
    /// Why a result is not `ok`.
    #[error("{0}")]
    Cause(String),
    /// A remark by the half of `exec` that runs the user's program.
    #[error("{0}")]
    Program(String),
    #[error(
        "some runs wrote `begin` and others didn't, so power, heat and clock don't cover the same time as the samples"
    )]
    UnevenStretches,
    /// Lines or values of a program's that could not be read.
    #[error("ignored {first} ({count} ignored in all)")]
    Ignored { count: u64, first: String },
    #[error("a kernel has no power of its own: that of the whole program is in its result")]
    PowerOfWholeProgram,
    #[error("no share of the limit: a cache may have served arrays this small, or a rate this high")]
    MayBeCached,

    #[error("the {what} is not pinned: {cause}")]
    NotPinned { what: String, cause: String, fix: Option<String> },
    #[error("the {what} is pinned, but can't be read back: {cause}")]
    NotReadBack { what: String, cause: String },
    #[error("{flag} stops at {cap}, the cap of {capped_by}")]
    SweepCapped { flag: String, cap: String, capped_by: String },
    #[error(
        "the {what} is pinned at {step}, under {cap}, the cap of {capped_by}, because someone has set a lower \
         ceiling; {flag} max goes above that"
    )]
    UnderOwnersCeiling { what: String, step: String, cap: String, capped_by: String, flag: String },
    /// A mode, or a clock in one mode, that a sweep leaves out.
    #[error("skipped: {0}")]
    Skipped(String),
    /// The module has no board file.
    #[error("{0}")]
    UnknownModule(String),
    #[error("{0}, so the clocks' present ceilings stand in for the power mode's caps")]
    UnknownPowerMode(String),
    #[error("a run that died left the clocks pinned")]
    LeftOverPins,
    #[error("the board is still in the power mode of a run that died, or of an earlier boot")]
    LeftOverMode,
    #[error("{0}")]
    UnreadableJournal(String),
    /// Another program changed the power mode or the clock limits.
    #[error("{0}")]
    Disturbed(String),
    #[error("{} throttled, down to {:.1} MHz", crate::text::count(*rounds, "round"), lowest_hz / 1e6)]
    Throttled { rounds: u64, lowest_hz: f64 },
    #[error("another program was keeping the GPU {:.0}% busy, so rates may be low and power high", .0 * 100.0)]
    GpuBusy(f64),
    #[error("{0} showed no clock")]
    NoClockReading(String),
    #[error("this device's clock is not measured, and --freq doesn't pin it")]
    NoDeviceClock,

    #[error("no power figures: this machine has no power monitor")]
    NoPowerMonitor,
    #[error("no total power: no monitor sees the whole board's supply")]
    NoTotalPower,
    #[error("power is that of the GPU's card at PCI address {0}, not the whole machine's")]
    CardPower(String),
    #[error("power readings are missing for {rails}: {cause}")]
    MissingPower { rails: String, cause: String },
    #[error(
        "the load was too short for the power sensor, which needs {} without a break: power may read low",
        si(*needed_s, "s")
    )]
    TooShortForPower { needed_s: f64 },
    #[error("no idle power: the board's power did not come to rest before the run began")]
    NoIdlePower,
    #[error("no temperatures: this machine has no thermal zone")]
    NoThermalZone,
    #[error("temperatures are missing for {zones}: {cause}")]
    MissingTemperatures { zones: String, cause: String },
    #[error("the marker pin could not be set: {0}")]
    MarkerFailed(String),
    #[error("the GPU's ECC counted errors: {corrected} corrected, and {uncorrected} not")]
    EccErrors { corrected: u64, uncorrected: u64 },

    #[error("the {what} is timed until sysfs shows the new rate, which may not be when it runs at it: {why}")]
    SwitchBySysfs { what: String, why: String },

    #[error("no counters: {0}")]
    NoCounters(String),
    #[error("no count of {counter}: {cause}")]
    MissingCounter { counter: String, cause: String },
    #[error("no limit is known for this GPU in this type")]
    UnknownLimit,
    #[error("only {0} instructions reach this limit, and jetbench doesn't use them")]
    LimitOutOfReach(String),
    #[error("this is the GPU's dense rate, at this clock. NVIDIA advertises {0}")]
    Advertised(String),
    #[error("this case has no warp timers")]
    NoWarpTimers,
    #[error("{flag} shrunk from {from} to {to}, to fit the memory available")]
    Shrunk { flag: String, from: u64, to: u64 },
    #[error("the data fits in the L2 cache, so this is not the memory's bandwidth")]
    FitsInCache,
    #[error("managed memory is uncached on this GPU")]
    UncachedMemory,
    #[error("blocks of {used}, not {asked}: this kernel takes whole warps, up to {largest} threads")]
    WholeWarps { asked: u32, used: u32, largest: u32 },
    #[error("unchecked: nothing says that this kernel's output is right")]
    Unchecked,
    #[error("every launch was held to the first, which shows that the kernel repeats, not that it is right")]
    OnlyRepeatable,
    #[error("the check is weak: {0}")]
    WeakCheck(String),
    #[error(
        "buffers are refilled or checked between launches: the time leaves that out, but power and energy don't"
    )]
    WorkBetweenLaunches,
    #[error("one pass of this grid takes longer than --time: {ratio:.2} times as long")]
    LongerThanAsked { ratio: f64 },
}

impl Note {
    /// The word for it in a record's `note_kinds`.
    pub fn kind(&self) -> String {
        serde_json::json!(self)["kind"].as_str().unwrap_or_default().into()
    }

    pub fn fix(&self) -> Option<&str> {
        match self {
            Self::NotPinned { fix, .. } => fix.as_deref(),
            Self::GpuBusy(_) => Some("`sudo fuser -v /dev/nvmap` names it"),
            Self::UnknownModule(_) => Some("`jetbench doctor` says how to add a board file"),
            Self::UncachedMemory => Some("--memory device is cached"),
            Self::LeftOverPins | Self::LeftOverMode => Some("undo that with `sudo jetbench clocks restore`"),
            Self::NoPowerMonitor | Self::NoTotalPower => Some("--meter adds an external one"),
            _ => None,
        }
    }

    pub fn sentence(&self) -> String {
        self.fix().map_or_else(|| self.to_string(), |fix| format!("{self}; {fix}"))
    }
}
