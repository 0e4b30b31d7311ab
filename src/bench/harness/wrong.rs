//! Finds and counts the wrong elements of an answer.

use std::fmt;

use anyhow::Result;
use bytemuck::Pod;
use rayon::prelude::*;

use crate::gpu::Buffer;
use crate::record::Mismatch;

const KEPT: usize = 16;
const ELEMENTS_PER_TASK: usize = 1 << 16;

/// The expected and the actual bits of a wrong value.
pub type WrongBits = (u64, u64);

/// The bits of a value of up to eight bytes.
#[inline]
pub fn bits_of<T: Pod>(value: T) -> u64 {
    let mut bytes = [0; 8];
    bytes[..size_of::<T>()].copy_from_slice(bytemuck::bytes_of(&value));
    u64::from_le_bytes(bytes)
}

/// Judges a value that must be right to the last bit.
#[inline]
pub fn unless_equal<T: Pod>(expected: T, actual: T) -> Option<WrongBits> {
    let (expected, actual) = (bits_of(expected), bits_of(actual));
    (expected != actual).then_some((expected, actual))
}

#[derive(Clone, Debug, Default)]
pub struct WrongValues {
    pub count: u64,
    /// The bits that were wrong in any word of a memory test.
    pub failed_bits: u64,
    /// The first few.
    pub first: Vec<Mismatch>,
    /// Said in place of the first one's bits.
    pub first_in_words: Option<String>,
}

impl WrongValues {
    #[inline]
    pub fn note(&mut self, index: u64, bits: Option<WrongBits>) {
        let Some((expected, actual)) = bits else { return };
        self.count += 1;
        if self.first.len() < KEPT {
            let (expected_bits, actual_bits) = (format!("{expected:#x}"), format!("{actual:#x}"));
            self.first.push(Mismatch { index, expected_bits, actual_bits, memory: None });
        }
    }

    /// Judges every element, in parallel. Their indices start at `first`.
    pub fn find<T: Sync>(
        &mut self,
        first: u64,
        elements: &[T],
        judge: impl Fn(u64, &T) -> Option<WrongBits> + Sync,
    ) {
        self.find_by_pieces(first, elements, 1, |first, elements, wrong| {
            for (index, element) in (first..).zip(elements) {
                wrong.note(index, judge(index, element));
            }
        });
    }

    /// Has `search` go through pieces of `items` in parallel, each with the index of its first element.
    /// What it finds is kept in their order.
    pub fn find_by_pieces<T: Sync>(
        &mut self,
        first: u64,
        items: &[T],
        items_per_element: usize,
        search: impl Fn(u64, &[T], &mut Self) + Sync,
    ) {
        let of_task = |(task, piece): (usize, &[T])| {
            let mut wrong = Self::default();
            search(first + (task * ELEMENTS_PER_TASK) as u64, piece, &mut wrong);
            wrong
        };
        let pieces = items.par_chunks(ELEMENTS_PER_TASK * items_per_element);
        let found: Vec<Self> = pieces.enumerate().map(of_task).collect();
        found.into_iter().for_each(|wrong| self.add(wrong));
    }

    pub fn find_in<T: Pod + Sync>(
        &mut self,
        buffer: &mut Buffer<T>,
        judge: impl Fn(u64, &T) -> Option<WrongBits> + Sync,
    ) -> Result<()> {
        buffer.read(|first, piece| self.find(first, piece, &judge))
    }

    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.failed_bits |= other.failed_bits;
        self.first_in_words = self.first_in_words.take().or(other.first_in_words);
        self.first.extend(other.first);
        self.first.truncate(KEPT);
    }

    pub fn positions(&self) -> Vec<u32> {
        (0..u64::BITS).filter(|bit| self.failed_bits >> bit & 1 == 1).collect()
    }
}

impl fmt::Display for WrongValues {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{} wrong {}", self.count, if self.count == 1 { "value" } else { "values" })?;
        let positions: Vec<String> = self.positions().iter().map(u32::to_string).collect();
        match positions.len() {
            0 => {}
            1 => write!(formatter, ", in bit {}", positions[0])?,
            2..=8 => write!(formatter, ", in bits {}", positions.join(", "))?,
            many => write!(formatter, ", in {many} of the 64 bits")?,
        }
        if let Some(words) = &self.first_in_words {
            return write!(formatter, "; {words}");
        }
        let Some(first @ Mismatch { index, expected_bits, actual_bits, .. }) = self.first.first() else {
            return Ok(());
        };
        match first.memory {
            Some(_) => write!(formatter, "; {first}"),
            None => write!(formatter, "; at index {index}, {actual_bits} in place of {expected_bits}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_wrong_element_is_counted_and_the_first_are_kept_in_order() {
        let mut elements: Vec<u64> = (100..300_100).collect();
        let places: Vec<usize> = (0..20).map(|step| 299_999 - step * 15_000).rev().collect();
        places.iter().for_each(|&index| elements[index] = 0);
        let mut wrong = WrongValues::default();
        wrong.find(100, &elements, |index, &element| unless_equal(index, element));
        assert_eq!(wrong.count, 20);
        let kept: Vec<_> = wrong.first.iter().map(|mismatch| mismatch.index as usize - 100).collect();
        assert_eq!(kept, places[..KEPT]);
    }
}
