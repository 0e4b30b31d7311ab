//! `jetbench ssh-gate`: the forced command of a key that may trigger and read runs, and nothing else.

use std::ffi::OsStr;
use std::os::unix::process::CommandExt;

use anyhow::{Context, Result, bail, ensure};
use clap::Args as _;

use super::relay;
use crate::axes::Choices;
use crate::cli::command_line::{self, CommandLine};
use crate::cli::{Global, repeated_flags};
use crate::error::{Exit, bad_input};
use crate::plan::{ClockPlan, SoakPlan, TracePlan, WorkPlan};
use crate::record::RunId;
use crate::record::store::Store;

const TRIGGERS: [&str; 3] = ["run", "soak", "check"];
const OTHER_VERBS: [&str; 8] = ["status", "watch", "cancel", "runs", "show", "compare", "trend", "list"];
/// The flags that are allowed besides a plan's settings, which are safe because none names a file.
const FLAGS: [&str; 13] = [
    "format",
    "verbose",
    "label",
    "require",
    "detach",
    "wait",
    "plan",
    "resume",
    "threshold",
    "advice",
    "last",
    "since",
    "fleet",
];

/// Tells the command, since the gate doesn't see the keys of a plan.
const GATE_VARIABLE: &str = "JETBENCH_BEHIND_GATE";

pub fn is_behind_gate() -> bool {
    std::env::var_os(GATE_VARIABLE).is_some()
}

pub fn execute(global: &Global) -> Result<Exit> {
    // SAFETY: no other thread has started yet.
    unsafe { std::env::set_var(GATE_VARIABLE, "1") };
    let asked = std::env::var("SSH_ORIGINAL_COMMAND").unwrap_or_default();
    // Quotes are honoured as a shell would. Nothing is expanded, and no shell is started.
    let asked = shlex::split(&asked).ok_or_else(|| bad_input!("the command has an unclosed quote"))?;
    let args = match asked.split_first() {
        Some((program, args)) if program.rsplit('/').next() == Some("jetbench") => args,
        _ => bail!("this key has no shell. {}", what_is_allowed()),
    };
    if args == ["relay"] {
        return relay::serve(global, |words| permit(global, words));
    }
    if let Err(help) = command_line::parser().try_get_matches_from(args)
        && !help.use_stderr()
    {
        help.print()?;
        return Ok(Exit::OK);
    }
    let words = CommandLine::parse(args)?;
    permit(global, &words)?;
    repeated_flags::check(args);
    Err(relay::command(global, &words).exec()).context("cannot start jetbench")
}

fn what_is_allowed() -> String {
    format!("It may only run jetbench {}, {}", TRIGGERS.join(", "), OTHER_VERBS.join(", "))
}

fn permit(global: &Global, words: &CommandLine) -> Result<()> {
    let verb = words.verb();
    ensure!(
        TRIGGERS.contains(&verb) || OTHER_VERBS.contains(&verb),
        "this key may not use `{verb}`. {}",
        what_is_allowed()
    );
    let settings = [
        Choices::augment_args,
        ClockPlan::augment_args,
        WorkPlan::augment_args,
        SoakPlan::augment_args,
        TracePlan::augment_args,
    ]
    .iter()
    .fold(clap::Command::new(""), |command, add| add(command));
    for (name, value) in words.flags() {
        let is_setting = settings.get_arguments().any(|arg| arg.get_long() == Some(name));
        ensure!(is_setting || FLAGS.contains(&name), "this key may not use --{name}");
        match (name, value) {
            ("plan", Some(path)) => {
                ensure!(path == "-", "this key may name no path: send the plan with `--plan -`")
            }
            ("resume", Some(run)) => check_is_logged(global, run)?,
            _ => {}
        }
    }
    if ["show", "compare", "trend"].contains(&verb) {
        words.operands.iter().try_for_each(|run| check_is_logged(global, run))?;
    }
    Ok(())
}

/// Refuses a word that names no run, because the command would then try it as a path.
fn check_is_logged(global: &Global, run: &OsStr) -> Result<()> {
    let id: RunId =
        run.to_str().and_then(|run| run.parse().ok()).context("this key may name no path, only runs")?;
    Store::new(global.state_dir.as_deref()).find_logged(id.as_str()).map(drop)
}
