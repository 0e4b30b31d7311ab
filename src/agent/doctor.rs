//! `jetbench doctor`: what works on this board, and how to fix the rest.

use std::path::Path;

use anyhow::Result;

use super::route;
use crate::board::{Board, Instruments};
use crate::cli::args::DoctorArgs;
use crate::cli::export::junit::{self, Outcome, Suite, Test};
use crate::cli::{Format, Global, export, print};
use crate::error::Exit;
use crate::record::word;
use crate::run::doctor::{self, Finding, Health, ServiceAnswer};
use crate::service::client::Client;

pub fn execute(global: &Global, args: DoctorArgs) -> Result<Exit> {
    if let Some(folder) = &args.capture {
        capture(global, folder)?;
    }
    let findings = examine(global, args.instruments)?;
    match global.format {
        Format::Json | Format::Perfetto | Format::Csv => print::rows(global.format, &findings)?,
        Format::Junit => junit::print(&[suite(&board_name(global)?, &findings)])?,
        format => {
            print_findings(format, &findings)?;
            print::line(format, "")?;
            print::line(format, &summary(&findings))?;
        }
    }
    Ok(doctor::exit(&findings))
}

pub fn examine(global: &Global, instruments: Instruments) -> Result<Vec<Finding>> {
    let service = match Client::connect(&route::socket(global)) {
        Ok(Some(_)) => ServiceAnswer::Answers,
        Ok(None) => ServiceAnswer::Absent,
        Err(error) => ServiceAnswer::Refuses(format!("{error:#}")),
    };
    doctor::examine(&route::environment(global, instruments)?, &service)
}

/// As a table, with each fix in a row of its own under its finding.
pub fn print_findings(format: Format, findings: &[Finding]) -> Result<()> {
    let rows = findings.iter().flat_map(|finding| {
        let fix = finding.fix.as_ref().map(|fix| vec![String::new(), "fix".into(), fix.clone()]);
        [vec![finding.check.into(), word(finding.status), finding.detail.clone()]].into_iter().chain(fix)
    });
    Ok(print::table(format, &["check", "status", "detail"], rows.collect())?)
}

pub fn board_name(global: &Global) -> Result<String> {
    Ok(export::board_name(&Board::without_family(&global.sysroot)?.info(), None))
}

/// A warning passes, as it does in the exit code.
pub fn suite(board: &str, findings: &[Finding]) -> Suite {
    let test = |finding: &Finding| {
        let outcome = if finding.status == Health::Skipped { Outcome::Skipped } else { finding.exit.into() };
        let fix = finding.fix.as_ref().map(|fix| format!("\nfix: {fix}")).unwrap_or_default();
        Test::new(finding.check, outcome, format!("{}: {}{fix}", word(finding.status), finding.detail))
    };
    let suite = Suite::new(format!("{board} doctor"), doctor::exit(findings), summary(findings));
    Suite { tests: findings.iter().map(test).collect(), ..suite }
}

fn summary(findings: &[Finding]) -> String {
    let checks = |status| {
        let mut checks: Vec<_> =
            findings.iter().filter(|finding| finding.status == status).map(|finding| finding.check).collect();
        checks.dedup();
        checks.join(", ")
    };
    match (checks(Health::Fail), checks(Health::Warn)) {
        (failed, _) if !failed.is_empty() => format!("Not ready for runs. See: {failed}."),
        (_, warned) if !warned.is_empty() => format!("Ready for runs, with warnings: {warned}."),
        _ => "Ready for runs.".into(),
    }
}

fn capture(global: &Global, folder: &Path) -> Result<()> {
    let captured = Board::without_family(&global.sysroot)?.capture(folder)?;
    let folder = folder.display();
    print::note(&format!(
        "saved {} files; open them with `jetbench --sysroot {folder} clocks`",
        captured.saved
    ));
    if let Some(first) = captured.unread.first() {
        let count = captured.unread.len();
        print::note(&format!("{count} could not be read, such as {}; root can read more", first.display()));
    }
    Ok(())
}
