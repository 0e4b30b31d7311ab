//! Several of a kernel's buffers in one allocation, with a guard zone on both sides of each.

use std::ops::Range;

use anyhow::Result;
use rayon::prelude::*;

use crate::bench::harness::{WrongValues, scramble};
use crate::gpu::{Buffer, Placement, TimedGpu};
use crate::plan::kernel::{Array, Contents, Element, Role};

/// Wide enough for a row of an image.
const GUARD_BYTES: u64 = 64 << 10;
/// Buffers start at multiples of this, so no element lies across two of the pieces that a [`Buffer`] is read in.
const ALIGNMENT: u64 = 4096;
const ELEMENTS_PER_TASK: usize = 1 << 16;
/// NaN in every float, so that an element that is never written is wrong.
const BLANK: u8 = 0xff;
const BYTE: Element = Element { kind: 'u', bytes: 1 };

pub struct GuardedBuffers {
    gpu: &'static TimedGpu,
    pub memory: Buffer<u8>,
    pub buffers: Vec<GuardedBuffer>,
}

pub struct GuardedBuffer {
    /// Its place among the kernel's arguments.
    pub place: usize,
    pub array: Array<'static>,
    pub start: u64,
    /// A copy of its first contents, if the kernel overwrites them.
    original: Option<Buffer<u8>>,
}

/// A buffer or one of its guard zones.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Before,
    Elements,
    After,
}

impl GuardedBuffer {
    fn range(&self, part: Part) -> Range<u64> {
        let end = self.start + self.array.bytes();
        match part {
            Part::Before => self.start - GUARD_BYTES..self.start,
            Part::Elements => self.start..end,
            Part::After => end..(end + GUARD_BYTES).next_multiple_of(ALIGNMENT),
        }
    }

    fn element(&self, part: Part) -> Element {
        if part == Part::Elements { self.array.element } else { BYTE }
    }

    /// What a part holds before any launch. No two guard zones are alike, so that a copy of one to another shows.
    #[inline]
    pub fn original_at(&self, part: Part, index: u64) -> u64 {
        match (part, &self.array.contents) {
            (Part::Elements, Some(contents)) => contents.at(self.array.element, index),
            (Part::Elements, None) => self.array.element.all_ones(),
            _ => {
                u64::from(
                    scramble(
                        index + (2 * self.place as u64 + u64::from(part == Part::After)) * 2 * GUARD_BYTES,
                    ) >> 24,
                ) % 254
                    + 1
            }
        }
    }

    /// Sets the elements of a part, from the one at `first` on.
    fn fill(&self, part: Part, first: u64, bytes: &mut [u8]) {
        let size = self.element(part).bytes;
        bytes.par_chunks_mut(ELEMENTS_PER_TASK * size).enumerate().for_each(|(task, bytes)| {
            for (index, element) in (first + (task * ELEMENTS_PER_TASK) as u64..).zip(bytes.chunks_mut(size))
            {
                element.copy_from_slice(&self.original_at(part, index).to_le_bytes()[..size]);
            }
        });
    }

    /// The kernel may read what an earlier launch left there. An output that starts with data is taken for one, as in a sort.
    pub fn is_refilled(&self) -> bool {
        self.original.is_some()
            && (self.array.role != Role::Out || !matches!(self.array.contents, Some(Contents::Constant(_))))
    }
}

/// Where a piece of the allocation holds some of a part: the index of the first element there, and its bytes in the piece.
fn overlaps(
    buffers: &[GuardedBuffer],
    first: u64,
    bytes: usize,
) -> impl Iterator<Item = (&GuardedBuffer, Part, u64, Range<usize>)> {
    let parts = buffers
        .iter()
        .flat_map(|buffer| [Part::Before, Part::Elements, Part::After].map(|part| (buffer, part)));
    parts.filter_map(move |(buffer, part)| {
        let range = buffer.range(part);
        let (start, end) = (range.start.max(first), range.end.min(first + bytes as u64));
        let index = (start - range.start) / buffer.element(part).bytes as u64;
        (start < end).then(|| (buffer, part, index, (start - first) as usize..(end - first) as usize))
    })
}

impl GuardedBuffers {
    /// At most what [`Self::new`] allocates for an array.
    pub fn bytes_for(array: &Array) -> u64 {
        array.bytes() * (1 + u64::from(Self::keeps_original(array))) + 2 * GUARD_BYTES + ALIGNMENT
    }

    fn keeps_original(array: &Array) -> bool {
        array.role != Role::In && array.contents.is_some()
    }

    pub fn new(
        gpu: &'static TimedGpu,
        placement: Placement,
        arrays: Vec<(usize, Array<'static>)>,
    ) -> Result<Self> {
        let (mut buffers, mut end) = (Vec::new(), 0);
        for (place, array) in arrays {
            let mut buffer = GuardedBuffer { place, array, start: end + GUARD_BYTES, original: None };
            if Self::keeps_original(&array) {
                let mut original = Buffer::new(gpu, Placement::Device, array.bytes())?;
                original.write(|first, piece| {
                    buffer.fill(Part::Elements, first / array.element.bytes as u64, piece)
                })?;
                buffer.original = Some(original);
            }
            end = buffer.range(Part::After).end;
            buffers.push(buffer);
        }
        let mut guarded = Self { gpu, memory: Buffer::new(gpu, placement, end)?, buffers };
        guarded.fill().map(|()| guarded)
    }

    /// Puts everything as it was at first, the guard zones too.
    pub fn fill(&mut self) -> Result<()> {
        self.memory.write(|first, piece| {
            for (buffer, part, index, bytes) in overlaps(&self.buffers, first, piece.len()) {
                buffer.fill(part, index, &mut piece[bytes]);
            }
        })
    }

    /// Queues that for the elements of some of the buffers that are written.
    pub fn restore(&self, is_wanted: fn(&GuardedBuffer) -> bool) -> Result<()> {
        let mut written =
            self.buffers.iter().filter(|buffer| buffer.array.role != Role::In && is_wanted(buffer));
        written.try_for_each(|buffer| match &buffer.original {
            Some(original) => self.memory.copy_from(&self.gpu.stream, buffer.start, original),
            None => self.memory.set_range(&self.gpu.stream, buffer.range(Part::Elements), BLANK),
        })
    }

    /// Queues zeros for the buffers that otherwise start blank.
    pub fn zero_blanks(&self) -> Result<()> {
        let mut blank = self.buffers.iter().filter(|buffer| buffer.array.contents.is_none());
        blank.try_for_each(|buffer| self.memory.set_range(&self.gpu.stream, buffer.range(Part::Elements), 0))
    }

    /// Finds writes to the guard zones and to the inputs. `output` is given each piece of the outputs, with
    /// its buffer and the index of its first element.
    pub fn inspect(
        &mut self,
        wrong: &mut WrongValues,
        mut output: impl FnMut(&GuardedBuffer, (u64, &[u8]), &mut WrongValues),
    ) -> Result<()> {
        // A stray write is named first, since it may be the cause of the rest.
        let mut in_outputs = WrongValues::default();
        self.memory.read(|first, piece| {
            for (buffer, part, index, bytes) in overlaps(&self.buffers, first, piece.len()) {
                let (name, bytes) = (buffer.array.name, &piece[bytes]);
                let words = |index: u64, _, _| match part {
                    Part::Before => format!(
                        "it wrote {} before the start of '{name}'",
                        crate::text::count(GUARD_BYTES - index, "byte")
                    ),
                    Part::After => format!(
                        "it wrote past the end of '{name}', at [{}]",
                        buffer.array.count + index / buffer.array.element.bytes as u64
                    ),
                    Part::Elements => format!(
                        "it changed {name}[{index}], an input; a buffer that is written needs a `role`"
                    ),
                };
                match (part, buffer.array.role) {
                    (Part::Elements, Role::Scratch) => {}
                    (Part::Elements, Role::Out | Role::InOut) => {
                        output(buffer, (index, bytes), &mut in_outputs)
                    }
                    _ => {
                        let differs = |index, actual| {
                            Some(buffer.original_at(part, index)).filter(|&due| due != actual)
                        };
                        find_wrong(buffer.element(part), index, bytes, wrong, differs, words);
                    }
                }
            }
        })?;
        wrong.add(in_outputs);
        Ok(())
    }
}

/// `judge` takes an index and a value, and gives the right value for a wrong one. `words` takes all three.
pub fn find_wrong(
    element: Element,
    first: u64,
    bytes: &[u8],
    wrong: &mut WrongValues,
    judge: impl Fn(u64, u64) -> Option<u64> + Sync,
    words: impl Fn(u64, u64, u64) -> String + Sync,
) {
    wrong.find_by_pieces(first, bytes, element.bytes, |first, bytes, wrong| {
        for at in 0..bytes.len() / element.bytes {
            let (index, actual) = (first + at as u64, element.at(bytes, at));
            let Some(due) = judge(index, actual) else { continue };
            wrong.first_in_words.get_or_insert_with(|| words(index, actual, due));
            wrong.note(index, Some((due, actual)));
        }
    });
}
