//! What a supervisor is given, and what it tells whoever is watching.

use std::io;
use std::path::PathBuf;
use std::sync::mpsc::Receiver;

use nix::unistd::{Uid, User};
use serde::{Deserialize, Serialize};

use super::exec_messages::{Instruction, ProgramReport};
use crate::board::Instruments;
use crate::input::Seconds;
use crate::plan::Plan;
use crate::plan::kernel::KernelFiles;
use crate::record::{Line, Origin, RunId, Task, Trigger};
use crate::run::account::Account;

/// One run to carry out.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Job {
    pub id: RunId,
    pub task: Task,
    pub plan: Plan,
    pub origin: Origin,
    /// Carry on in the log that `id` already has, with the plan that it holds.
    pub resume: bool,
    /// The files of the plan's kernel, which no log keeps.
    pub kernel: Option<KernelFiles>,
}

impl Job {
    /// A new run, for the person who started this process.
    pub fn new(task: Task, plan: Plan) -> Self {
        Self { id: RunId::new(), task, plan, origin: this_person(), resume: false, kernel: None }
    }
}

/// Where and with what a run happens. It comes from the owner of the process, never from a client.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RunEnvironment {
    pub sysroot: PathBuf,
    pub state_dir: PathBuf,
    pub instruments: Instruments,
    /// Whom the workers run as, if not as the supervisor.
    pub worker_account: Option<Account>,
    /// How long an `exec` may hold the board.
    pub exec_limit: Option<Seconds>,
}

/// News of a run in progress.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Update {
    /// A line of the log. One that the disk refused is sent all the same.
    Line(Line),
    /// `done` of `total` steps are behind, and `doing` has begun.
    Progress {
        done: u64,
        total: u64,
        doing: String,
    },
    Note(String),
    /// For the half of `exec` that runs the command.
    #[serde(rename = "cue")]
    Instruction(Instruction),
}

/// An error from an observer means that no one is listening, and ends the run.
pub trait Observer {
    /// The service has queued the run under this id.
    fn accepted(&mut self, _id: &RunId) {}

    fn update(&mut self, update: &Update) -> io::Result<()>;

    /// An observer that runs an `exec`'s command gives its reports here, once.
    fn take_program_reports(&mut self) -> Option<Receiver<ProgramReport>> {
        None
    }
}

/// The person who started this process, seen through sudo.
fn this_person() -> Origin {
    let through_sudo = std::env::var("SUDO_UID").ok().and_then(|uid| uid.parse().ok());
    let uid = through_sudo.filter(|_| Uid::current().is_root()).map_or_else(Uid::current, Uid::from_raw);
    let user = User::from_uid(uid).ok().flatten().map(|user| user.name);
    Origin { trigger: Trigger::Person, user, uid: Some(uid.as_raw()) }
}
