//! Finds and counts the wrong elements of an answer.

use std::fmt;

use anyhow::Result;
use bytemuck::Pod;
use rayon::prelude::*;

use crate::gpu::Buffer;
use crate::record::Mismatch;

const KEPT: usize = 16;
const ELEMENTS_PER_TASK: usize = 1 << 16;

#[derive(Debug, Default)]
pub struct Faults {
    pub count: u64,
    /// The first few.
    pub first: Vec<Mismatch>,
}

impl Faults {
    /// Judges every element. For a wrong one, `judge` gives the expected and the actual bits.
    pub fn among<T: Sync>(
        first: u64,
        elements: &[T],
        judge: impl Fn(u64, &T) -> Option<(u64, u64)> + Sync,
    ) -> Self {
        let of_task = |(task, elements): (usize, &[T])| {
            let mut faults = Self::default();
            for (index, element) in (first + (task * ELEMENTS_PER_TASK) as u64..).zip(elements) {
                faults.note(index, judge(index, element));
            }
            faults
        };
        elements.par_chunks(ELEMENTS_PER_TASK).enumerate().map(of_task).reduce(Self::default, Self::and)
    }

    pub fn in_buffer<T: Pod + Sync>(
        buffer: &mut Buffer<T>,
        judge: impl Fn(u64, &T) -> Option<(u64, u64)> + Sync,
    ) -> Result<Self> {
        let mut faults = Self::default();
        buffer.read(|first, piece| faults.add(Self::among(first, piece, &judge)))?;
        Ok(faults)
    }

    /// The judgement of an answer that must be right to the last bit.
    pub fn unless_equal(expected: u64, actual: u64) -> Option<(u64, u64)> {
        (expected != actual).then_some((expected, actual))
    }

    #[inline]
    pub fn note(&mut self, index: u64, judgement: Option<(u64, u64)>) {
        let Some((expected, actual)) = judgement else { return };
        self.count += 1;
        if self.first.len() < KEPT {
            self.first.push(Mismatch {
                index,
                expected_bits: format!("{expected:#x}"),
                actual_bits: format!("{actual:#x}"),
            });
        }
    }

    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.first.extend(other.first);
        self.first.truncate(KEPT);
    }

    /// These, or else what `check` finds. The first wrong launch stands, so a lasting fault counts once.
    pub fn or_else(self, check: impl FnOnce() -> Result<Self>) -> Result<Self> {
        if self.count > 0 { Ok(self) } else { check() }
    }

    pub fn and(mut self, other: Self) -> Self {
        self.add(other);
        self
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} wrong {}", self.count, if self.count == 1 { "value" } else { "values" })?;
        let Some(Mismatch { index, expected_bits, actual_bits }) = self.first.first() else { return Ok(()) };
        write!(formatter, "; at index {index}, {actual_bits} in place of {expected_bits}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_wrong_element_is_counted_and_the_first_are_kept_in_order() {
        let mut elements: Vec<u64> = (100..300_100).collect();
        let wrong: Vec<usize> = (0..20).map(|step| 299_999 - step * 15_000).rev().collect();
        wrong.iter().for_each(|&index| elements[index] = 0);
        let faults = Faults::among(100, &elements, |index, &element| Faults::unless_equal(index, element));
        assert_eq!(faults.count, 20);
        let kept: Vec<_> = faults.first.iter().map(|mismatch| mismatch.index as usize - 100).collect();
        assert_eq!(kept, wrong[..KEPT]);
    }
}
