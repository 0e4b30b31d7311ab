//! Makes and undoes changes. Each is in the journal before it is made, and stays there until it is undone.

use std::time::Duration;

use anyhow::{Result, anyhow};
use nix::errno::Errno;

use super::change::{Change, Standing, Write};
use super::journal::Journal;
use super::wait_for;
use crate::board::clocks::forced::Forced;
use crate::board::power_mode::PowerMode;
use crate::board::{Board, Domain, sysfs};

/// cpufreq takes new limits on a work queue, so its files may lag behind a write.
const READ_BACK: Duration = Duration::from_millis(200);
const UNDO_ATTEMPTS: usize = 3;

/// Puts a value in one of the board's files.
pub type Writer = Box<dyn Fn(&Write) -> Result<()> + Send + Sync>;

/// Whoever has one must hold the journal's lock.
pub struct Ledger {
    board: Board,
    journal: Journal,
    write: Writer,
}

pub fn sysfs_writer(board: &Board) -> Writer {
    let root = board.root.clone();
    Box::new(move |(file, value)| root.write(file, value))
}

impl Ledger {
    pub fn open(board: &Board, write: Writer) -> Result<Self> {
        Ok(Self { board: board.clone(), journal: Journal::read(board)?, write })
    }

    pub fn journal(&self) -> &Journal {
        &self.journal
    }

    /// Makes all of the changes, or else undoes everything that this run has done.
    pub fn make(&mut self, changes: Vec<Change>) -> Result<()> {
        self.try_making(changes).map_err(|error| match self.undo_run() {
            Ok(()) => anyhow!("{error:#}; the clocks are as they were"),
            Err(undoing) => anyhow!("{error:#}; {undoing:#}"),
        })
    }

    fn try_making(&mut self, changes: Vec<Change>) -> Result<()> {
        let places: Vec<_> =
            changes.into_iter().map(|change| enter(&mut self.journal.by_run, change)).collect();
        self.journal.save(&self.board)?;
        for &place in &places {
            self.journal.by_run[place].writes(&self.board)?.iter().try_for_each(&self.write)?;
        }
        for &place in &places {
            read_back(&self.board, &mut self.journal.by_run[place])?;
        }
        self.journal.save(&self.board)
    }

    pub fn undo_run(&mut self) -> Result<()> {
        self.undo(|journal| &mut journal.by_run)
    }

    pub fn undo_all(&mut self) -> Result<()> {
        self.undo_run()?;
        self.undo(|journal| &mut journal.by_hand)
    }

    /// One change that can't be undone doesn't hold up the others.
    fn undo(&mut self, layer: fn(&mut Journal) -> &mut Vec<Change>) -> Result<()> {
        let (mut failure, mut lagging) = (None, Vec::new());
        for change in std::mem::take(layer(&mut self.journal)).into_iter().rev() {
            let attempt = || self.undo_one(&change);
            match (1..UNDO_ATTEMPTS).fold(attempt(), |last, _| last.or_else(|_| attempt())) {
                Ok(writes) if change.domain() == Some(Domain::Cpu) => lagging.extend(writes),
                Ok(_) => {}
                Err(error) => {
                    failure = Some(error);
                    layer(&mut self.journal).insert(0, change);
                }
            }
        }
        // Whoever reads the limits next, to pin on top of them or to undo more, must find them in place.
        let shows = |(file, value): &Write| self.board.root.text(file).is_ok_and(|text| text == *value);
        wait_for(READ_BACK, || lagging.iter().all(shows));
        let saved = self.journal.save(&self.board);
        match failure {
            Some(error) => {
                Err(anyhow!("a clock is still pinned: {error:#}; try `sudo jetbench clocks restore`"))
            }
            None => saved,
        }
    }

    fn undo_one(&self, change: &Change) -> Result<Vec<Write>> {
        let writes = match change.undoing(&self.board) {
            Err(error) if has_gone(&error) => Vec::new(),
            writes => writes?,
        };
        writes.iter().try_for_each(&self.write)?;
        Ok(writes)
    }

    /// Makes the changes, to stay after this process has gone. Pinning twice keeps the first originals.
    pub fn make_by_hand(&mut self, changes: Vec<Change>) -> Result<()> {
        let replaced = |old: &Change| changes.iter().any(|new| new.has_same_target(old));
        let rebased = |old: &Change| if replaced(old) { old.rebased(&self.board) } else { Ok(old.clone()) };
        let mut by_hand = self.journal.by_hand.iter().map(rebased).collect::<Result<Vec<_>>>()?;
        self.make(changes)?;
        for mut change in self.journal.by_run.clone() {
            let made = change.pin_mut().cloned();
            let place = enter(&mut by_hand, change);
            if let (Some(pin), Some(made)) = (by_hand[place].pin_mut(), made) {
                pin.also = made.also;
            }
        }
        let journal = Journal { by_hand, by_run: Vec::new() };
        journal.save(&self.board)?;
        self.journal = journal;
        Ok(())
    }
}

/// A cluster of CPUs that went offline, or a driver that was unloaded, has no limits to put back.
pub fn has_gone(error: &anyhow::Error) -> bool {
    matches!(sysfs::errno(error), Some(Errno::EBUSY | Errno::ENOENT | Errno::ENODEV))
}

/// Adds a change to a list, and gives its place. One that follows another keeps that one's original.
fn enter(list: &mut Vec<Change>, mut change: Change) -> usize {
    let Some(place) = list.iter().position(|known| known.has_same_target(&change)) else {
        list.push(change);
        return list.len() - 1;
    };
    if let (Some(pin), Some(new)) = (list[place].pin_mut(), change.pin_mut()) {
        pin.also.push(std::mem::replace(&mut pin.hz, new.hz));
    }
    place
}

/// Learns what the files show for a pin, so that the kernel's idea of it isn't taken for another's write.
fn read_back(board: &Board, change: &mut Change) -> Result<()> {
    match change {
        Change::Limits { scaler, before, pin } => {
            pin.also.clear();
            let stands = |standing: Standing| standing.min_ours && standing.max_ours;
            if wait_for(READ_BACK, || Standing::of(board, scaler, pin).is_ok_and(stands)) {
                return Ok(());
            }
            let shown = scaler.limits(board)?;
            // A ceiling that didn't give way was never in the file: some driver holds it, as heat would.
            if shown.max == before.max && shown.max < pin.hz {
                let mode = PowerMode::read(board).unwrap_or_default();
                before.max = scaler.usual_limits(board, mode.as_ref(), &scaler.steps(board)?).max;
                pin.also.push(shown.max);
            }
        }
        Change::Rate { pin, .. } => {
            let Some(forced) = Forced::find(board)? else { return Ok(()) };
            let shown = || board.root.number::<u64>(forced.rate);
            wait_for(READ_BACK, || shown().is_ok_and(|hz| hz == pin.hz));
            pin.also = Vec::from_iter(Some(shown()?).filter(|&hz| hz != pin.hz));
        }
        Change::Switch { .. } => {}
    }
    Ok(())
}
