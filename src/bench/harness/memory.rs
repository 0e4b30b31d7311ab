//! Which kind of memory a benchmark's arrays get, and how large they may be.

use anyhow::{Result, bail};
use bytesize::ByteSize;

use super::{Setup, Skip};
use crate::gpu::{Placement, TimedGpu};
use crate::input::Size;
use crate::plan::Memory;
use crate::record::Note;

/// A tenth stays free.
fn usable(room: u64) -> u64 {
    room / 10 * 9
}

impl Setup<'_> {
    /// The kind of memory for the benchmark's arrays.
    pub fn placement(&mut self, gpu: &TimedGpu) -> Placement {
        self.place(gpu, self.asked_placement(gpu.facts.integrated))
    }

    /// The same for a benchmark of the caches, which by default avoids memory that bypasses them.
    pub fn cached_placement(&mut self, gpu: &TimedGpu) -> Placement {
        self.place(gpu, self.asked_placement(gpu.facts.integrated && gpu.facts.caches_managed_memory()))
    }

    pub fn asked_placement(&self, is_managed_by_default: bool) -> Placement {
        match self.work.memory.unwrap_or(Memory::Auto) {
            Memory::Auto if is_managed_by_default => Placement::Managed,
            Memory::Auto | Memory::Device => Placement::Device,
            Memory::Managed => Placement::Managed,
            Memory::Pinned => Placement::Pinned,
        }
    }

    /// Records the kind of memory in the result.
    pub fn place(&mut self, gpu: &TimedGpu, placement: Placement) -> Placement {
        self.param("memory", placement);
        if placement == Placement::Managed && !gpu.facts.caches_managed_memory() {
            self.note(Note::UncachedMemory);
        }
        placement
    }

    /// Returns whether it is.
    pub fn warn_if_cached(&mut self, gpu: &TimedGpu, placement: Placement, bytes: u64) -> bool {
        let is_cached = bytes <= gpu.facts.l2_bytes
            && (placement != Placement::Managed || gpu.facts.caches_managed_memory());
        if is_cached {
            self.note(Note::FitsInCache);
            self.outcome.limit = None;
        }
        is_cached
    }

    pub fn room_on_host(&self) -> u64 {
        self.conditions.available_bytes.unwrap_or(u64::MAX)
    }

    /// The bytes that arrays of one kind may take. On Tegra, whose driver understates them, it is `MemAvailable`.
    pub fn room(&self, gpu: &TimedGpu, placement: Placement) -> Result<u64> {
        Ok(match placement {
            _ if gpu.facts.integrated => self.room_on_host(),
            Placement::Pinned => self.room_on_host(),
            Placement::Device => gpu.free_bytes()?,
            Placement::Managed => gpu.free_bytes()?.min(self.room_on_host()),
        })
    }

    /// For work whose size is the user's to change.
    pub fn refuse_bytes_above(needed: u64, room: u64) -> Result<()> {
        if needed <= usable(room) {
            return Ok(());
        }
        let (needed, room) = (ByteSize(needed), ByteSize(room));
        bail!(Skip::TooLarge(format!(
            "it needs {needed}, and {room} are available, of which a tenth stays free: make it smaller, as with --size"
        )))
    }

    /// The elements in each array, from `--size`. See [`Self::fit`].
    pub fn fit_size(&mut self, default: u64, element_bytes: u64, arrays: u64, room: u64) -> Result<u64> {
        let size = self.work.size;
        let as_typed = |count: u64| match size {
            Some(Size::Bytes(_)) => Size::Bytes(count.saturating_mul(element_bytes)),
            _ => Size::Elements(count),
        };
        let asked = size.map(|size| size.elements(element_bytes));
        self.fit_as(("--size", &as_typed), asked, default, arrays * element_bytes, room)
    }

    /// A count of items of `bytes_each`. One that was asked for with `flag` must fit `room`, and the
    /// default is halved until it takes no more than half.
    pub fn fit(
        &mut self,
        flag: &str,
        asked: Option<u64>,
        default: u64,
        bytes_each: u64,
        room: u64,
    ) -> Result<u64> {
        self.fit_as((flag, &Size::Elements), asked, default, bytes_each, room)
    }

    /// The same, where `as_typed` turns a count into the value that the user would give the flag.
    pub fn fit_as(
        &mut self,
        (flag, as_typed): (&str, &dyn Fn(u64) -> Size),
        asked: Option<u64>,
        default: u64,
        bytes_each: u64,
        room: u64,
    ) -> Result<u64> {
        let count = asked.unwrap_or_else(|| {
            let mut halves = std::iter::successors(Some(default), |count| (*count > 1).then_some(count / 2));
            halves.find(|count| count.saturating_mul(bytes_each) <= room / 2).unwrap_or(1)
        });
        let fitting = usable(room) / bytes_each;
        if count > fitting {
            let needed = u128::from(count) * u128::from(bytes_each);
            let advice = match as_typed(fitting) {
                Size::Elements(0) | Size::Bytes(0) => "free some memory".into(),
                size => format!("{flag} {} fits", rounded_down(size)),
            };
            bail!(Skip::TooLarge(format!(
                "{flag} {} needs {needed} bytes ({}), and {room} bytes ({}) are available, \
                 of which a tenth stays free: {advice}",
                as_typed(count),
                ByteSize(u64::try_from(needed).unwrap_or(u64::MAX)),
                ByteSize(room),
            )));
        }
        if asked.is_none() && count < default {
            self.note(Note::Shrunk { flag: flag.into(), from: default, to: count });
        }
        Ok(count)
    }
}

/// Bytes become a whole number of the largest unit that leaves two digits.
fn rounded_down(size: Size) -> Size {
    let Size::Bytes(bytes) = size else { return size };
    let unit = [1 << 30, 1 << 20, 1 << 10].into_iter().find(|unit| bytes >= 10 * unit).unwrap_or(1);
    Size::Bytes(bytes / unit * unit)
}
