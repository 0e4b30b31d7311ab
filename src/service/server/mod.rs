//! `serve`: starts up, accepts connections, and stops cleanly. Nothing polls while it is idle.

mod access;
mod boot;
mod connection;
mod feed;
mod footprint;
mod journal;
mod ledger;
mod logs;
mod queue;
mod requests;
mod runner;
mod settings;
mod socket;
mod ticket;
mod watch;

use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use sd_notify::NotifyState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

use super::protocol::BootRun;
use crate::board::Board;
use crate::run::Site;
use access::Access;
use ledger::Ledger;
use queue::Queue;
use settings::Settings;
use socket::Socket;

/// How often a busy service looks whether it has fallen idle.
const SETTLING_TIME: Duration = Duration::from_secs(1);

/// What all of the service's threads share.
struct Service {
    settings: Settings,
    site: Site,
    board: Board,
    access: Access,
    queue: Queue,
    ledger: Ledger,
    boot_run: BootRun,
    connections: connection::Census,
}

/// Serves until a signal asks it to stop.
pub fn serve(socket_path: &Path, sysroot: &Path, state_dir: PathBuf) -> Result<()> {
    let stop_signals = stop_signals().context("cannot handle signals")?;
    let board = Board::open(sysroot)?;
    let settings = Settings::read(&board.path("/etc/jetbench/service.toml"))?;
    let access = Access::new(&settings)?;
    let socket = Socket::bind(socket_path, access.gid())?;
    let ledger = Ledger::open(&state_dir)?;
    let site = Site {
        sysroot: sysroot.to_owned(),
        state_dir,
        instruments: settings.instruments.clone(),
        worker_account: access.worker_account(),
    };
    let queue = Queue::default();
    let boot_run = boot::start_up(&board, &site.state_dir, &ledger, &queue);
    let connections = connection::Census::default();
    let service = Arc::new(Service { settings, site, board, access, queue, ledger, boot_run, connections });

    let runner = thread::spawn({
        let service = Arc::clone(&service);
        move || runner::work_through_queue(&service)
    });
    journal::info(format!("listening on {}", socket_path.display()));
    notify(NotifyState::Ready);
    let served = accept_until_stopped(&service, &socket, &stop_signals, &runner);

    notify(NotifyState::Stopping);
    service.queue.close();
    let _ = runner.join();
    drop(socket);
    service.connections.wait_until_none(Duration::from_secs(2));
    journal::info("stopped");
    served
}

/// A socket that becomes readable when the service should stop.
fn stop_signals() -> Result<UnixStream> {
    let (reader, writer) = UnixStream::pair()?;
    for signal in [SIGTERM, SIGINT, SIGHUP, SIGQUIT] {
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    Ok(reader)
}

fn accept_until_stopped(
    service: &Arc<Service>,
    socket: &Socket,
    stop_signals: &UnixStream,
    runner: &JoinHandle<()>,
) -> Result<()> {
    let ping_every = sd_notify::watchdog_enabled().map(|limit| limit / 2);
    let timeout = |time: Duration| time.try_into().unwrap_or(PollTimeout::MAX);
    let while_idle = ping_every.map_or(PollTimeout::NONE, timeout);
    let while_busy = timeout(ping_every.map_or(SETTLING_TIME, |time| time.min(SETTLING_TIME)));
    let mut is_idle = false;
    loop {
        let mut events =
            [stop_signals.as_fd(), socket.listener.as_fd()].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        if is_idle {
            footprint::shrink();
        }
        match poll(&mut events, if is_idle { while_idle } else { while_busy }) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error).context("cannot wait for clients"),
        }
        let [stop, client] = events.map(|event| event.any() == Some(true));
        if stop {
            return Ok(());
        }
        // Asking the queue takes its lock, so a service that is stuck there stops pinging.
        ensure!(
            !service.queue.is_closed() && !runner.is_finished(),
            "the queue is no longer being worked on"
        );
        is_idle = !client && service.connections.is_empty() && service.queue.tickets().is_empty();
        if ping_every.is_some() {
            notify(NotifyState::Watchdog);
        }
        if client
            && let Err(error) = socket.listener.accept().and_then(|(it, _)| connection::start(service, it))
        {
            journal::warn(format!("cannot take a connection: {error}"));
            // The cause is a lack of files or threads, which takes a moment to pass.
            thread::sleep(Duration::from_millis(100));
        }
    }
}

/// Without systemd there is no one to tell, and that is fine.
fn notify(state: NotifyState) {
    let _ = sd_notify::notify(&[state]);
}

/// A panic in one connection's thread must not take the others with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
