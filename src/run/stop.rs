//! What ends a run early.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use nix::libc;
use nix::sys::signal::Signal;

use crate::error::Exit;
use crate::record::EndReason;

/// An error that ends a run for a reason of its own, and with a code of its own.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Halt {
    pub reason: EndReason,
    pub exit: Exit,
    pub message: String,
}

/// Whether a signal has asked us to stop. Ordinary code looks, and so the clean-up runs as usual.
#[derive(Clone, Default)]
pub struct Stop(Arc<AtomicUsize>);

impl Stop {
    pub fn on_signals() -> Result<Self> {
        let stop = Self::default();
        let hang_up = (!is_ignored(Signal::SIGHUP)).then_some(Signal::SIGHUP);
        for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGQUIT].into_iter().chain(hang_up) {
            signal_hook::flag::register_usize(signal as i32, stop.0.clone(), signal as usize)?;
        }
        Ok(stop)
    }

    /// Stops the workers from another thread, as a signal would.
    pub fn now(&self) {
        let _ = self.0.compare_exchange(0, Signal::SIGTERM as usize, Ordering::Relaxed, Ordering::Relaxed);
    }

    pub fn signal(&self) -> Option<Signal> {
        Signal::try_from(self.0.load(Ordering::Relaxed) as i32).ok()
    }

    /// A [`Halt`] once a signal has come.
    pub fn check(&self) -> Result<()> {
        let Some(signal) = self.signal() else { return Ok(()) };
        bail!(Halt {
            reason: EndReason::Cancelled,
            exit: Exit::signal(signal as i32),
            message: format!("stopped by {signal}")
        })
    }

    pub fn sleep(&self, time: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = time.checked_sub(start.elapsed()) {
            self.check()?;
            std::thread::sleep(left.min(Duration::from_millis(50)));
        }
        Ok(())
    }
}

/// Whether we were started with the signal ignored, as by `nohup`.
pub fn is_ignored(signal: Signal) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action the call only fills that in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal as i32, std::ptr::null(), &mut action) == 0
            && action.sa_sigaction == libc::SIG_IGN
    }
}
