//! `serve`: starts up, accepts connections, and stops cleanly. Nothing polls while it is idle.

mod access;
mod board_settings;
mod boot;
mod connection;
mod dispatch;
mod follow;
mod logs;
mod open_connections;
mod queue;
mod queued_job;
mod requests;
mod saved_state;
mod settings;
mod socket;
mod syslog;
mod textfile;
mod update_buffer;

use std::io::{self, PipeReader, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use anyhow::{Result, ensure};
use sd_notify::NotifyState;

use super::messages::BootRun;
use crate::board::Board;
use crate::process::link::wait_for_input;
use crate::process::signals::{Listener, stop_signals};
use crate::run::RunEnvironment;
use access::Access;
use open_connections::OpenConnections;
use queue::Queue;
use saved_state::SavedState;
use settings::Settings;
use socket::Socket;

const MAX_FOLLOWERS: usize = 384;
const MAX_FOLLOWERS_PER_USER: usize = 128;
/// The surplus keeps room for `cancel` and `status` when no one else can follow a run.
const MAX_CONNECTIONS: usize = MAX_FOLLOWERS + 96;
const MAX_CONNECTIONS_PER_USER: usize = MAX_FOLLOWERS_PER_USER + 32;

/// What all of the service's threads share.
struct Service {
    settings: Settings,
    environment: RunEnvironment,
    board: Board,
    access: Access,
    queue: Queue,
    saved: SavedState,
    boot_run: BootRun,
    connections: Arc<OpenConnections>,
    /// The connections that follow a run, and so may stay open for days.
    followers: Arc<OpenConnections>,
}

/// Serves until a signal asks it to stop.
pub fn serve(socket_path: &Path, sysroot: &Path, state_dir: PathBuf) -> Result<()> {
    let mut signals = Listener::new(stop_signals())?;
    let board = Board::open(sysroot)?;
    let settings = Settings::read(&board.path("/etc/jetbench/service.toml"))?;
    let access = Access::new(&settings)?;
    let socket = Socket::bind(socket_path, access.gid())?;
    let (stop_pipe, mut on_signal) = io::pipe()?;
    signals.for_each(move |_| drop(on_signal.write_all(&[0])))?;
    let saved = SavedState::open(&state_dir)?;
    let environment = RunEnvironment {
        sysroot: sysroot.to_owned(),
        state_dir,
        instruments: settings.instruments.clone(),
        worker_account: access.worker_account(),
        exec_limit: Some(settings.exec_limit),
    };
    let queue = Queue::default();
    board_settings::start_up(&board);
    let boot_run = boot::start_up(&board, &environment.state_dir, &saved, &queue);
    let connections = OpenConnections::new(MAX_CONNECTIONS_PER_USER, MAX_CONNECTIONS);
    let followers = OpenConnections::new(MAX_FOLLOWERS_PER_USER, MAX_FOLLOWERS);
    let service = Arc::new(Service {
        settings,
        environment,
        board,
        access,
        queue,
        saved,
        boot_run,
        connections,
        followers,
    });

    let dispatcher = thread::spawn({
        let service = Arc::clone(&service);
        move || dispatch::work_through_queue(&service)
    });
    syslog::info(format!("listening on {}", socket_path.display()));
    notify(NotifyState::Ready);
    let served = accept_until_stopped(&service, &socket, &stop_pipe, &dispatcher);

    notify(NotifyState::Stopping);
    if served.is_ok() {
        board_settings::note_sound_boot(&service.board);
    }
    service.queue.close();
    let _ = dispatcher.join();
    drop(socket);
    service.connections.wait_until_none(Duration::from_secs(2));
    syslog::info("stopped");
    served
}

fn accept_until_stopped(
    service: &Arc<Service>,
    socket: &Socket,
    stop_pipe: &PipeReader,
    dispatcher: &JoinHandle<()>,
) -> Result<()> {
    let ping_every = sd_notify::watchdog_enabled().map(|limit| limit / 2);
    loop {
        let [stop, client] = wait_for_input([stop_pipe.as_fd(), socket.listener.as_fd()], ping_every);
        if stop {
            return Ok(());
        }
        // This takes the queue's lock, so a deadlock there stops the pings, and systemd restarts the service.
        ensure!(
            !service.queue.is_closed() && !dispatcher.is_finished(),
            "the queue is no longer being worked on"
        );
        if ping_every.is_some() {
            notify(NotifyState::Watchdog);
        }
        if client
            && let Err(error) = socket.listener.accept().and_then(|(it, _)| connection::start(service, it))
        {
            syslog::warn(format!("cannot take a connection: {error}"));
            // The cause is a lack of files or threads, which takes a moment to pass.
            thread::sleep(Duration::from_millis(100));
        }
    }
}

/// Does nothing outside systemd.
fn notify(state: NotifyState) {
    let _ = sd_notify::notify(&[state]);
}

/// A panic in one connection's thread must not take the others with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
