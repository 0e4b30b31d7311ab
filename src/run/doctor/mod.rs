//! Checks each thing that a run needs, and says how to get what is missing.

mod clocks;
mod machine;
mod trial;

use anyhow::Result;
use serde::Serialize;

use super::RunEnvironment;
use super::worker::backend_devices;
use crate::backend::BackendFacts;
use crate::board::Board;
use crate::error::Exit;
use crate::plan::BackendName;
use crate::record::Note;

/// What one check found.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Health,
    pub detail: String,
    pub fix: Option<String>,
    /// The exit code of a command that this finding stops.
    #[serde(skip)]
    pub exit: Exit,
    /// A kernel ran, and was wrong, crashed or hung.
    #[serde(skip)]
    pub is_gpu_fault: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// Runs work, but show less or can be trusted less.
    Warn,
    /// Runs don't work.
    Fail,
    Skipped,
}

/// How the service's socket answered.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ServiceAnswer {
    Absent,
    Answers,
    /// With the reason, and the fix.
    Refuses(String),
}

impl Finding {
    fn new(check: &'static str, status: Health, detail: impl Into<String>) -> Self {
        let exit = if status == Health::Fail { Exit::UNABLE } else { Exit::OK };
        Self { check, status, detail: detail.into(), fix: None, exit, is_gpu_fault: false }
    }

    fn of_note(check: &'static str, status: Health, note: &Note) -> Self {
        Self { fix: note.fix().map(String::from), ..Self::new(check, status, note.to_string()) }
    }

    fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: Some(fix.into()), ..self }
    }
}

/// All of the checks. They include a pin and a short kernel, where this user may and the board is free.
pub fn examine(environment: &RunEnvironment, service: &ServiceAnswer) -> Result<Vec<Finding>> {
    let (board, mut findings) = machine::identify(&environment.sysroot)?;
    let place_of_access = findings.len();
    findings.extend([machine::service(service), machine::logs(&environment.state_dir, service)]);
    findings.extend([machine::memory(&board), machine::load(&board), clocks::power_mode(&board)]);
    let card = super::card::pci_address(&board, None, environment, &super::StopFlag::default());
    findings.extend(machine::sensors(&board, &environment.instruments, card.as_deref()));
    findings.extend(machine::marker(&board, &environment.instruments));
    if board.is_jetson() {
        findings.push(clocks::earlier_pins(&board));
    }
    findings.extend(try_out(&board, environment, service));
    if let Some(kernel) = findings.iter_mut().find(|finding| finding.check == "kernel") {
        let access = machine::access(&board, service, kernel);
        findings.insert(place_of_access, access);
    }
    findings
        .extend(BackendName::ALL.into_iter().flat_map(|(backend, check)| backend_findings(backend, check)));
    Ok(findings)
}

/// Only `--device` needs a back end, so its lack is no warning.
fn backend_findings(backend: BackendName, check: &'static str) -> Vec<Finding> {
    let found = |(number, facts): (usize, &BackendFacts)| {
        Finding::new(check, Health::Ok, format!("{backend}:{number} is {}", facts.in_words()))
    };
    match backend_devices(backend) {
        Ok(devices) => devices.iter().enumerate().map(found).collect(),
        Err(error) => vec![Finding::new(
            check,
            Health::Skipped,
            format!("only --device {backend} needs it, and {error:#}"),
        )],
    }
}

fn try_out(board: &Board, environment: &RunEnvironment, service: &ServiceAnswer) -> Vec<Finding> {
    if let Some(holder) = crate::board::pins::holder(board) {
        let busy = Finding::new("pin", Health::Warn, format!("the board is busy: {holder} holds it"));
        let skipped = Finding::new("kernel", Health::Skipped, "the board is busy");
        return vec![busy.fix("run doctor again when that has ended"), skipped];
    }
    let (mut findings, top_hz) = clocks::try_pinning(board, environment, service);
    findings.extend(trial::try_kernels(environment, top_hz));
    findings
}

/// The code that speaks for all of the findings.
pub fn exit(findings: &[Finding]) -> Exit {
    findings.iter().fold(Exit::OK, |exit, finding| exit.worse(finding.exit))
}
