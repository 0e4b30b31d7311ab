//! A client's end of the socket.

use std::io::{self, BufReader, ErrorKind};
use std::net::Shutdown;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use nix::unistd::{Gid, Group, Uid, User};

use super::protocol::{self, FollowUp, Hello, Opening, Reply, Request, Status};
use crate::error::{Exit, bad_input};
use crate::process;
use crate::record::RunId;
use crate::run::Update;

const GREETING_TIME: Duration = Duration::from_secs(60);

pub struct Client {
    replies: BufReader<UnixStream>,
    uplink: Uplink,
    version: String,
}

/// Sends follow-ups, from any thread.
#[derive(Clone)]
pub struct Uplink(Arc<UnixStream>);

impl Uplink {
    pub fn send(&self, message: &FollowUp) -> io::Result<()> {
        process::send(&*self.0, message)
    }

    /// Says that nothing more will be sent. Replies still arrive.
    pub fn close(&self) {
        let _ = self.0.shutdown(Shutdown::Write);
    }
}

enum Message {
    Reply(Reply),
    Update(Update, String),
}

impl Client {
    /// `None` where no service is listening.
    pub fn connect(socket: &Path) -> Result<Option<Self>> {
        let stream = match UnixStream::connect(socket) {
            Ok(stream) => stream,
            Err(error) => {
                return match error.kind() {
                    ErrorKind::NotFound | ErrorKind::ConnectionRefused | ErrorKind::NotADirectory => Ok(None),
                    // A path too long for a socket's address can't have a service behind it.
                    ErrorKind::InvalidInput if !socket.exists() => Ok(None),
                    ErrorKind::PermissionDenied => Err(denied(socket)),
                    _ => Err(error).context(format!("cannot reach the service at {}", socket.display())),
                };
            }
        };
        let uplink = Uplink(Arc::new(stream.try_clone()?));
        let mut client = Self { replies: BufReader::new(stream), uplink, version: String::new() };
        client.uplink.0.set_read_timeout(Some(GREETING_TIME))?;
        let greeting = client.receive().with_context(|| format!("no greeting from {}", socket.display()))?;
        let Message::Reply(Reply::Hello(hello)) = greeting else {
            bail!("{} is not a jetbench service", socket.display())
        };
        hello.check("the service", "this client")?;
        client.uplink.0.set_read_timeout(None)?;
        client.version = hello.version;
        Ok(Some(client))
    }

    /// For the commands that mean nothing without a service.
    pub fn require(socket: &Path) -> Result<Self> {
        Self::connect(socket)?.with_context(|| {
            format!(
                "no service answers at {}: start it with `sudo systemctl start jetbench` or `jetbench serve`",
                socket.display()
            )
        })
    }

    /// The service's version, if it isn't ours.
    pub fn other_version(&self) -> Option<&str> {
        (self.version != Hello::ours().version).then_some(&self.version)
    }

    pub fn uplink(&self) -> Uplink {
        self.uplink.clone()
    }

    pub fn status(mut self) -> Result<Status> {
        match self.ask(Request::Status)? {
            Reply::Status(status) => Ok(status),
            _ => bail!("the service sent no status"),
        }
    }

    /// Asks for something about one run. Gives that run, and how many are ahead of it.
    pub fn begin(&mut self, request: Request) -> Result<(RunId, usize)> {
        match self.ask(request)? {
            Reply::Accepted { run, ahead } => Ok((run, ahead)),
            _ => bail!("the service named no run"),
        }
    }

    /// Hands on each update, with the text that it came as, and gives the exit code.
    pub fn follow(mut self, mut on_update: impl FnMut(&Update, &str) -> io::Result<()>) -> Result<Exit> {
        loop {
            match self.receive().context("lost the service; `jetbench watch` picks a run up again")? {
                Message::Update(update, text) => on_update(&update, &text)?,
                Message::Reply(Reply::Exit(outcome)) => return outcome.into_result(),
                Message::Reply(_) => {}
            }
        }
    }

    fn ask(&mut self, request: Request) -> Result<Reply> {
        let opening = Opening { hello: Hello::ours(), request };
        if protocol::encode(&opening)?.len() > protocol::MAX_REQUEST_BYTES {
            return Err(bad_input!("the plan is larger than the service's limit of 1 MiB"));
        }
        // A service that refuses us may have hung up already, and its reply says why.
        let _ = process::send(&*self.uplink.0, &opening);
        match self.receive().context("no reply from the service")? {
            Message::Reply(Reply::Exit(outcome)) => {
                let refusal = outcome.into_result().err().unwrap_or_else(|| anyhow!("the service hung up"));
                Err(match self.other_version() {
                    Some(version) => refusal.context(format!(
                        "the service is jetbench {version}, and this client {}",
                        Hello::ours().version
                    )),
                    None => refusal,
                })
            }
            Message::Reply(reply) => Ok(reply),
            Message::Update(..) => bail!("the service sent news of a run before naming it"),
        }
    }

    /// The next message that this version knows.
    fn receive(&mut self) -> Result<Message> {
        loop {
            let text = protocol::read_line(&mut self.replies, protocol::MAX_REPLY_BYTES)?
                .context("it closed the connection")?;
            if let Ok(reply) = serde_json::from_str(&text) {
                return Ok(Message::Reply(reply));
            } else if let Ok(update) = serde_json::from_str(&text) {
                return Ok(Message::Update(update, text));
            }
        }
    }
}

fn denied(socket: &Path) -> anyhow::Error {
    let shared_with = socket.metadata().ok().filter(|file| file.mode() & 0o060 != 0);
    let group = shared_with.and_then(|file| Group::from_gid(Gid::from_raw(file.gid())).ok().flatten());
    let user = User::from_uid(Uid::current()).ok().flatten().map(|user| user.name);
    anyhow!(how_to_join(user.as_deref(), group.as_ref().map_or("jetbench", |group| &group.name)))
        .context(format!("no permission to use {}", socket.display()))
}

pub(super) fn how_to_join(user: Option<&str>, group: &str) -> String {
    format!(
        "only root and group {group} may use the service: join with `sudo usermod -aG {group} {}`, \
         then log in again",
        user.unwrap_or("$USER")
    )
}
