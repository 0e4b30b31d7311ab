//! Follows one of the two runs of a check: it shows only the progress, and keeps the results for the verdict.

use std::io;

use crate::agent::live::LiveOutput;
use crate::agent::route;
use crate::cli::Global;
use crate::cli::args::RouteArgs;
use crate::cli::export::ExportedRun;
use crate::error::Exit;
use crate::plan::Plan;
use crate::record::{RunId, Task};
use crate::run::{Job, Observer, Update};

#[derive(Default)]
pub struct CheckRun {
    pub log: ExportedRun,
    /// Why it failed, or ended early.
    pub failure: Option<String>,
}

struct CheckObserver {
    run: CheckRun,
    live: LiveOutput,
}

impl CheckRun {
    pub fn submit(global: &Global, route: &RouteArgs, task: Task, plan: Plan) -> (Self, Exit) {
        let mut observer = CheckObserver { run: Self::default(), live: LiveOutput::without_results(global) };
        let ended = route::submit(global, route, Job::new(task, plan), &mut observer);
        let CheckObserver { run, mut live } = observer;
        live.clear_progress();
        match ended {
            Ok(exit) => (Self { failure: run.log.state.verdict().message, ..run }, exit),
            Err(error) => (Self { failure: Some(format!("{error:#}")), ..run }, Exit::of(&error)),
        }
    }
}

impl Observer for CheckObserver {
    fn accepted(&mut self, id: &RunId) {
        self.live.accepted(id);
    }

    fn update(&mut self, update: &Update) -> io::Result<()> {
        if let Update::Line(line) = update {
            self.run.log.add(line);
        }
        self.live.update(update)
    }
}
