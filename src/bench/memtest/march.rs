//! The test itself, on either device. A sample is one pass, which reads what the pass before it wrote.

use std::ops::Range;
use std::time::Instant;

use anyhow::{Result, ensure};

use super::pass::{Findings, PAGE_WORDS, Pass, TestedMemory, WORD_BYTES};
use super::pattern::{PASSES_IN_CYCLE, Pattern};
use crate::bench::harness::{Outcome, Sample, Workload, WrongValues};
use crate::gpu::TimedGpu;
use crate::record::{Mismatch, WrongWord};

/// One page in so many is written once.
const HELD_SHARE: u64 = 8;

pub struct March<M> {
    pub memory: M,
    gpu: Option<&'static TimedGpu>,
    /// The last words. After the first cycle they keep one pattern, which shows bits that fade.
    held: Range<u64>,
    held_since: Instant,
    passes: u64,
    /// What the other words hold.
    written: Pattern,
}

impl<M: TestedMemory> March<M> {
    /// The memory has at least two pages.
    pub fn new(memory: M, gpu: Option<&'static TimedGpu>, words: u64) -> Self {
        let held = words - (words / HELD_SHARE).next_multiple_of(PAGE_WORDS)..words;
        Self { memory, gpu, held, held_since: Instant::now(), passes: 0, written: Pattern::NONE }
    }

    /// Every word gets every pattern, however short the run or the soak.
    fn first_cycle(&mut self, wrong: &mut WrongValues) -> Result<()> {
        for _ in 0..PASSES_IN_CYCLE {
            self.advance(0..self.held.end, wrong)?;
        }
        let (words, next) = (self.held.clone(), Pattern::WRITTEN_ONCE);
        self.make(&Pass { words, expected: self.written, next, descends: false }, wrong)?;
        self.held_since = Instant::now();
        Ok(())
    }

    fn advance(&mut self, words: Range<u64>, wrong: &mut WrongValues) -> Result<Sample> {
        let (next, descends) = Pattern::of_pass(self.passes);
        let bytes_moved = 2 * (words.end - words.start) * WORD_BYTES;
        let (seconds, _) = self.make(&Pass { words, expected: self.written, next, descends }, wrong)?;
        (self.passes, self.written) = (self.passes + 1, next);
        Ok(Sample::new(seconds, bytes_moved as f64))
    }

    /// Returns the pass's seconds, and whether it was right. It leaves no wrong word, so one flip counts once.
    fn make(&mut self, pass: &Pass, wrong: &mut WrongValues) -> Result<(f64, bool)> {
        let (seconds, findings) = self.memory.make(pass)?;
        if findings.count == 0 {
            return Ok((seconds, true));
        }
        let listed = findings.listed();
        ensure!(
            listed.iter().all(|word| pass.words.contains(&word.index)),
            "the memory that lists the wrong words is itself wrong"
        );
        wrong.add(self.describe(pass, &findings)?);
        if pass.next == Pattern::NONE {
            self.write(pass.words.clone(), pass.expected)?;
        } else {
            let mut pages: Vec<u64> = listed.iter().map(|word| word.index / PAGE_WORDS).collect();
            pages.dedup();
            for page in pages {
                self.write(page * PAGE_WORDS..(page + 1) * PAGE_WORDS, pass.next)?;
            }
        }
        Ok((seconds, false))
    }

    fn write(&mut self, words: Range<u64>, next: Pattern) -> Result<()> {
        self.memory.make(&Pass { words, expected: Pattern::NONE, next, descends: false }).map(drop)
    }

    fn describe(&mut self, pass: &Pass, findings: &Findings) -> Result<WrongValues> {
        let listed = findings.listed();
        let again = self.memory.read_again(&listed.iter().map(|word| word.index).collect::<Vec<_>>())?;
        let hex = |bits: u64| format!("{bits:#x}");
        let first = listed.iter().zip(again).map(|(word, second)| Mismatch {
            index: word.index,
            expected_bits: hex(pass.expected.words::<1>(word.index)[0]),
            actual_bits: hex(word.found),
            memory: Some(WrongWord {
                address: hex(word.index * WORD_BYTES),
                pattern: pass.expected.name().into(),
                second_bits: hex(second),
                second_read_agrees: second == word.found,
            }),
        });
        Ok(WrongValues {
            count: findings.count,
            failed_bits: findings.failed_bits,
            first: first.collect(),
            first_in_words: None,
        })
    }

    fn read(&mut self, words: Range<u64>, expected: Pattern, wrong: &mut WrongValues) -> Result<bool> {
        Ok(self.make(&Pass { words, expected, next: Pattern::NONE, descends: false }, wrong)?.1)
    }
}

impl<M: TestedMemory> Workload for March<M> {
    fn sample(&mut self, count: usize, wrong: &mut WrongValues) -> Result<Vec<Sample>> {
        let gpu = self.gpu;
        let mut take = || {
            if self.passes == 0 {
                self.first_cycle(wrong)?;
            }
            (0..count).map(|_| self.advance(0..self.held.start, wrong)).collect()
        };
        match gpu {
            Some(gpu) => gpu.with_one_probe(take),
            None => take(),
        }
    }

    fn check(&mut self, wrong: &mut WrongValues) -> Result<()> {
        self.read(0..self.held.start, self.written, wrong)?;
        if !self.read(self.held.clone(), Pattern::WRITTEN_ONCE, wrong)? {
            self.held_since = Instant::now();
        }
        Ok(())
    }

    fn keeps_errors(&self) -> bool {
        true
    }

    fn report(&self, outcome: &mut Outcome) {
        let params = &mut outcome.params;
        params.insert("passes".into(), self.passes.into());
        params.insert("held_bytes".into(), ((self.held.end - self.held.start) * WORD_BYTES).into());
        params.insert("held_s".into(), self.held_since.elapsed().as_secs_f64().into());
    }
}
