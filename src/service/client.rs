//! A client's end of the socket.

use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::unistd::{Gid, Group, Uid, User};

use super::messages::{MAX_REQUEST_BYTES, Reply, Request, ServiceStatus};
use crate::error::{Exit, bad_input};
use crate::plan::kernel::KernelFiles;
use crate::process::lines;
use crate::process::link::{Link, LinkSender};
use crate::protocol::{Hello, Opening, VERSION};
use crate::record::RunId;
use crate::run::Update;

const GREETING_TIME: Duration = Duration::from_secs(60);

pub struct Client {
    link: Link,
    /// To send after the request that announces them.
    pub kernel: Option<KernelFiles>,
    /// The service's.
    pub version: String,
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
        let mut client = Self { link: Link::new(stream), kernel: None, version: String::new() };
        ensure!(client.link.has_message(GREETING_TIME), "no greeting from {}", socket.display());
        let greeting = client.receive().with_context(|| format!("no greeting from {}", socket.display()))?;
        let Message::Reply(Reply::Hello(hello)) = greeting else {
            bail!("{} is not a jetbench service", socket.display())
        };
        hello.check("the service", "this client")?;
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

    /// Names both versions, if they differ.
    pub fn version_note(&self) -> Option<String> {
        let theirs = &self.version;
        (theirs != VERSION).then(|| format!("the service is jetbench {theirs}, and this client {VERSION}"))
    }

    /// For follow-ups, from any thread.
    pub fn sender(&self) -> LinkSender {
        self.link.sender().clone()
    }

    pub fn status(mut self) -> Result<ServiceStatus> {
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
                Message::Reply(Reply::Exit(last)) => return last.into_result(),
                Message::Reply(_) => {}
            }
        }
    }

    fn ask(&mut self, request: Request) -> Result<Reply> {
        let opening = lines::encode(&Opening { hello: Hello::ours(), request })?;
        if opening.len() > MAX_REQUEST_BYTES {
            return Err(bad_input!("the plan is larger than the service's limit of 1 MiB"));
        }
        // A service that refuses us may have hung up already, and its reply says why.
        let _ = self.link.sender().send_line(&opening);
        let _ = self.kernel.take().map(|files| self.link.send(&files));
        match self.receive().context("no reply from the service")? {
            Message::Reply(Reply::Exit(last)) => {
                let refusal = last.into_result().err().unwrap_or_else(|| anyhow!("the service hung up"));
                Err(self.version_note().into_iter().fold(refusal, anyhow::Error::context))
            }
            Message::Reply(reply) => Ok(reply),
            Message::Update(..) => bail!("the service sent an update of a run before naming it"),
        }
    }

    /// The next message that this version knows.
    fn receive(&mut self) -> Result<Message> {
        loop {
            let text = self.link.receive_line()?.context("it closed the connection")?;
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
