//! What a kernel's outputs must hold, and whether that is enough to tell a wrong kernel from a right one.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::guarded::{GuardedBuffer, Part, find_wrong};
use crate::bench::harness::WrongValues;
use crate::plan::kernel::Element;
use crate::record::Note;

#[derive(Default)]
pub struct Expected {
    /// By the output's place among the arguments.
    pub values: BTreeMap<usize, Cow<'static, [u8]>>,
    pub relative: f64,
    pub absolute: f64,
}

impl Expected {
    #[inline]
    fn admits(&self, element: Element, actual: u64, due: u64) -> bool {
        let allowed = || self.absolute + self.relative * element.decode(due).abs();
        // NumPy's NaN has other bits than the GPU's.
        let is_computed_nan = |bits: u64| element.decode(bits).is_nan() && bits != element.all_ones();
        actual == due
            || (element.distance(actual, due) <= allowed() && allowed().is_finite())
            || (is_computed_nan(actual) && is_computed_nan(due))
    }

    /// Judges a piece of an output, from the element at `first` on.
    pub fn judge(
        &self,
        buffer: &GuardedBuffer,
        (first, bytes): (u64, &[u8]),
        was_repeated: bool,
        wrong: &mut WrongValues,
    ) {
        let (name, element) = (buffer.array.name, buffer.array.element);
        let Some(values) = self.values.get(&buffer.place) else { return };
        let judge = |index, actual| {
            Some(element.at(values, index as usize)).filter(|&due| !self.admits(element, actual, due))
        };
        let words = |index, actual, due| {
            let is_rounding =
                element.is_float() && element.distance(actual, due) < 1e-3 * element.decode(due).abs();
            let remark = match buffer.array.contents {
                None if actual == element.all_ones() => {
                    ", as if it was never written; if that is meant, give it a `fill`"
                }
                _ if was_repeated => {
                    ". One launch alone was right: if the kernel reads this buffer, its role is inout"
                }
                _ if is_rounding => "; if that is only rounding, raise `relative` or `absolute` in [check]",
                _ => "",
            };
            format!("{name}[{index}] is {}, not {}{remark}", element.in_words(actual), element.in_words(due))
        };
        find_wrong(element, first, bytes, wrong, judge, words);
    }

    /// Takes a piece of an output that was launched over zeros, where the expected one was over ones. Two kernels
    /// that both leave an element out would agree on it, and the one that does less would win.
    pub fn find_unwritten(
        &self,
        buffer: &GuardedBuffer,
        (first, bytes): (u64, &[u8]),
        wrong: &mut WrongValues,
    ) {
        let (name, element, values) = (buffer.array.name, buffer.array.element, &self.values[&buffer.place]);
        let is_blank = |index| {
            buffer.array.contents.is_none() && element.at(values, index as usize) == element.all_ones()
        };
        let judge = |index, actual| (actual == 0 && is_blank(index)).then_some(element.all_ones());
        let words = |index, _, _| {
            format!(
                "{name}[{index}] was never written: see to `threads`, `count` and `type`, or give it a `fill` if that is meant"
            )
        };
        find_wrong(element, first, bytes, wrong, judge, words);
    }

    fn of<'a>(&'a self, buffer: &'a GuardedBuffer) -> impl Iterator<Item = (u64, u64)> + 'a {
        let values = &self.values[&buffer.place];
        (0..buffer.array.count).map(move |index| (index, buffer.array.element.at(values, index as usize)))
    }

    /// Why the values that a launch left can't check anything.
    pub fn emptiness(&self, outputs: &[GuardedBuffer]) -> Option<String> {
        let is_untouched = |buffer: &GuardedBuffer| {
            self.of(buffer).all(|(index, value)| value == buffer.original_at(Part::Elements, index))
        };
        let is_nan = |buffer: &&GuardedBuffer| {
            self.of(buffer).all(|(_, value)| buffer.array.element.decode(value).is_nan())
        };
        let problem = match outputs.iter().find(is_nan) {
            _ if outputs.iter().all(is_untouched) => "it changed no output".into(),
            buffer => format!("all of '{}' is NaN", buffer?.array.name),
        };
        Some(problem + ", so there is nothing to check against")
    }

    /// Why they check less than it may seem.
    pub fn weakness(&self, buffer: &GuardedBuffer) -> Option<Note> {
        let (name, count, first) = (buffer.array.name, buffer.array.count, self.of(buffer).next()?.1);
        if count > 1 && self.of(buffer).all(|(_, value)| value == first) {
            return Some(Note::WeakCheck(format!(
                "all of '{name}' is {}",
                buffer.array.element.in_words(first)
            )));
        }
        buffer.array.contents?;
        let is_changed = |&(index, value): &(u64, u64)| value != buffer.original_at(Part::Elements, index);
        let changed = self.of(buffer).filter(is_changed).take(count as usize / 2).count() as u64;
        (changed < count / 2).then(|| {
            Note::WeakCheck(format!("a launch changes only {changed} of the {count} elements of '{name}'"))
        })
    }
}
