//! What crosses the socket: one JSON object a line, in both directions.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::error::Exit;
use crate::input::Seconds;
use crate::process::link::LinkSender;
use crate::protocol::{ExitMessage, Hello};
use crate::record::{Origin, RunId, Task, Trigger};

pub const MAX_REQUEST_BYTES: usize = 1 << 20;
/// For each message that follows a request.
pub const MAX_FOLLOW_UP_BYTES: usize = 64 << 10;

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "request", rename_all = "snake_case")]
pub enum Request {
    Submit(Submission),
    Status,
    Watch {
        run: Option<RunId>,
    },
    Cancel {
        run: Option<RunId>,
    },
    #[serde(other)]
    Unknown,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Submission {
    pub task: Task,
    /// The keys of a plan file.
    pub plan: Map<String, Value>,
    /// Carry this run on, with the task and plan that its log holds.
    pub resume: Option<RunId>,
    pub trigger: Trigger,
    /// End the exchange as soon as the run is queued.
    pub detach: bool,
    /// The longest time in the queue.
    pub wait: Option<Seconds>,
    /// The next line holds the files of the plan's kernel.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub kernel_follows: bool,
}

/// What a client may send while it follows a run of its own.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FollowUp {
    Cancel {
        /// For an `exec`: the signal that its client got. Left out: SIGINT.
        #[serde(skip_serializing_if = "Option::is_none")]
        signal: Option<i32>,
    },
    /// A report on an `exec`'s command, for the supervisor.
    Report(Value),
}

/// The service's own replies. Between them come the run's [`crate::run::Update`]s.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    Hello(Hello),
    /// Names the run that the request is about.
    Accepted {
        run: RunId,
        ahead: usize,
    },
    Status(ServiceStatus),
    /// Always the last.
    Exit(ExitMessage),
}

impl Reply {
    /// Sends the exit, if the client still listens, and hangs up.
    pub fn send_last(client: &LinkSender, exit: ExitMessage) {
        let _ = client.send(&Self::Exit(exit));
        client.hang_up();
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ServiceStatus {
    pub version: String,
    pub boot_run: BootRun,
    /// The running job, then the waiting ones in their order.
    pub queue: Vec<JobStatus>,
    /// The last jobs that ended, the newest last.
    pub recent: Vec<JobStatus>,
}

/// What became of this boot's run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BootRun {
    /// `none`, `started`, `held_back` or `failed`.
    pub state: String,
    pub run: Option<RunId>,
    pub message: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JobStatus {
    pub run: RunId,
    /// `queued`, `running` or `ended`.
    pub state: String,
    pub task: Task,
    pub origin: Origin,
    /// How long it has been in this state.
    pub for_s: u64,
    pub doing: Option<String>,
    pub exit_code: Option<Exit>,
    pub error: Option<String>,
}
