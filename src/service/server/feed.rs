//! One job's latest news, for any number of watchers. Adding to it never waits for them: one that
//! falls behind, or comes late, reads the lines that it missed from the log.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::lock;
use crate::service::protocol::Outcome;

const KEPT_BYTES: usize = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The line of the log with this `seq`.
    Line(u64),
    /// For the client that runs an `exec`'s command, and no other.
    Cue,
    Other,
}

#[derive(Clone, Debug)]
pub struct Item {
    pub kind: Kind,
    /// How many lines the log had before it.
    pub lines_before: u64,
    /// The message, ready to send.
    pub text: Arc<str>,
}

pub enum Next {
    Item(Item),
    Ended(Outcome),
    WatcherLeft,
}

#[derive(Default)]
pub struct Feed {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    items: VecDeque<Item>,
    dropped: u64,
    bytes: usize,
    lines: u64,
    outcome: Option<Outcome>,
}

impl Feed {
    pub fn push(&self, kind: Kind, text: &str) {
        let mut state = lock(&self.state);
        let lines_before = if let Kind::Line(seq) = kind { seq } else { state.lines };
        state.lines = lines_before + u64::from(matches!(kind, Kind::Line(_)));
        // Room is made first, so that the newest item stays whatever its size.
        while state.bytes > KEPT_BYTES
            && let Some(oldest) = state.items.pop_front()
        {
            state.bytes -= oldest.text.len();
            state.dropped += 1;
        }
        state.bytes += text.len();
        state.items.push_back(Item { kind, lines_before, text: text.into() });
        self.changed.notify_all();
    }

    pub fn end(&self, outcome: Outcome) {
        lock(&self.state).outcome = Some(outcome);
        self.changed.notify_all();
    }

    /// Waits for the oldest item that is still kept from `cursor` on, and moves the cursor past it.
    pub fn next(&self, cursor: &mut u64, left: &AtomicBool) -> Next {
        let mut state = lock(&self.state);
        loop {
            *cursor = state.dropped.max(*cursor);
            if left.load(Ordering::Relaxed) {
                return Next::WatcherLeft;
            } else if let Some(item) = state.items.get((*cursor - state.dropped) as usize) {
                *cursor += 1;
                return Next::Item(item.clone());
            } else if let Some(outcome) = &state.outcome {
                return Next::Ended(outcome.clone());
            }
            state = self.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// Ends the wait of the watcher that `left` belongs to.
    pub fn leave(&self, left: &AtomicBool) {
        let _state = lock(&self.state);
        left.store(true, Ordering::Relaxed);
        self.changed.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_little_and_tells_a_late_watcher_what_it_missed() {
        let (feed, line) = (Feed::default(), "x".repeat(1000));
        for seq in 0..10_000 {
            feed.push(Kind::Line(seq), &line);
            feed.push(Kind::Other, "progress");
        }
        assert!(lock(&feed.state).bytes <= KEPT_BYTES + line.len());
        let Next::Item(first) = feed.next(&mut 0, &AtomicBool::new(false)) else { panic!("nothing kept") };
        assert!((9_700..9_800).contains(&first.lines_before), "{first:?}");
    }
}
