//! Keeps the idle service small. Most of what it has resident is code that ran once, and code near that.

use nix::libc;

unsafe extern "C" {
    /// The linker's marks around the program's code, and whatever read-only data comes before it.
    static __executable_start: u8;
    static etext: u8;
}

/// A multiple of every page size that Linux has on our processors.
const LARGEST_PAGE: usize = 64 << 10;

/// Unmaps the program's code. What runs next is mapped again, from the page cache or the file.
pub fn shrink() {
    let start = &raw const __executable_start;
    let length = ((&raw const etext).addr() - start.addr()) / LARGEST_PAGE * LARGEST_PAGE;
    // SAFETY: these pages are never written, so the file holds the same bytes. The length is rounded down,
    // which keeps it short of the relocated data that follows.
    unsafe { libc::madvise(start.cast_mut().cast(), length, libc::MADV_DONTNEED) };
}
