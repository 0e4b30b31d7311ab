//! What the readers of known programs have in common.

use crate::run::exec::figure::ProgramFigure;

/// Reads one run's stdout. It has found what it came for once it gives a [`ProgramFigure::Rate`].
pub trait OutputReader: Send {
    /// In words, for when that is not found.
    fn looks_for(&self) -> &'static str;

    /// Takes the command's arguments, for what its output leaves out.
    fn note_arguments(&mut self, _arguments: &str) {}

    /// A later figure replaces an earlier one of its kind. The result only lets `?` skip a line.
    fn read(&mut self, line: &str, found: &mut Vec<ProgramFigure>) -> Option<()>;

    /// Whether a line of either stream says that the program's answers were wrong.
    fn is_failed_check(&self, _line: &str) -> bool {
        false
    }
}

/// The number, not negative, that comes right after `label`.
pub fn number_after(text: &str, label: &str) -> Option<f64> {
    number(text.split_once(label)?.1)
}

/// The number, not negative, that the text starts with.
pub fn number(text: &str) -> Option<f64> {
    text.split_whitespace().next()?.parse().ok().filter(|number| (0.0..1e30).contains(number))
}
