//! `jetbench check`: doctor, the suite and a short soak, summed up in one sentence.

mod check_run;

use anyhow::Result;
use serde::Serialize;

use super::{doctor, live};

use crate::analysis::health::peaks::{Peak, Peaks};
use crate::analysis::health::{CheckResults, HealthVerdict};

use crate::board::Board;
use crate::cli::args::CheckArgs;
use crate::cli::export::junit::{self, Suite};
use crate::cli::export::{ExportedRun, board_labels, run_metrics};
use crate::cli::{Format, Global, print};
use crate::error::{Exit, bad_input};
use crate::plan::{Plan, SoakPlan};
use crate::process::signals::{self, Listener};
use crate::record::{SoakSummary, Task};
use crate::run;
use crate::run::doctor::{Finding, Health};
use check_run::CheckRun;

/// Shown for every machine, whether or not anything is expected of it.
const ALWAYS_SHOWN: [&str; 2] = ["stream", "fma.f32"];

#[derive(Serialize)]
struct CheckOutput<'a> {
    #[serde(flatten)]
    verdict: &'a HealthVerdict,
    suite_run: Option<&'a str>,
    soak_run: Option<&'a str>,
    doctor: &'a [Finding],
    peaks: &'a [Peak],
    soak: Option<&'a SoakSummary>,
}

pub fn execute(global: &Global, args: CheckArgs) -> Result<Exit> {
    if args.route.detach {
        return Err(bad_input!("--detach: check has to stay for its verdict; `run` and `soak` can detach"));
    }
    let suite_plan = Plan { labels: args.labels.labels(), ..Plan::default() };
    run::check(Task::Run, &suite_plan)?;
    let soak = SoakPlan { duration: Some(args.duration), with_cpu: args.with_cpu, ..SoakPlan::default() };
    let soak_plan = Plan { soak, ..suite_plan.clone() };
    let format = global.format;
    let for_people = format.is_for_people();

    print::news("step 1 of 3: doctor");
    let listener = Listener::new(signals::stop_signals())?;
    let findings = doctor::examine(global, args.route.instruments.clone())?;
    drop(listener);
    if for_people {
        doctor::print_findings(format, &findings)?;
    }
    let mut exit = run::doctor::exit(&findings);
    let mut step = |news: &str, task, plan| {
        exit = exit.worse(signals::received().map_or(Exit::OK, |signal| Exit::signal(signal as i32)));
        if exit != Exit::OK {
            return CheckRun::default();
        }
        print::news(news);
        let run;
        (run, exit) = CheckRun::submit(global, &args.route, task, plan);
        run
    };
    let suite = step("step 2 of 3: the suite", Task::Run, suite_plan);
    let soak = step("step 3 of 3: the soak", Task::Soak, soak_plan);

    let mut peaks = Peaks::default();
    suite.log.results.iter().for_each(|record| peaks.add(record, &ALWAYS_SHOWN));
    let obstacle =
        findings.iter().find(|finding| finding.status == Health::Fail).map(|finding| finding.detail.clone());
    let results = CheckResults {
        trial_faults: findings
            .iter()
            .filter(|finding| finding.is_gpu_fault)
            .map(|finding| finding.detail.clone())
            .collect(),
        warnings: findings.iter().filter(|finding| finding.status == Health::Warn).count() as u64,
        peaks,
        obstacle: obstacle.or(suite.failure).or(soak.failure),
        suite: suite.log.state.clone(),
        soak: soak.log.state.clone(),
    };
    let logs = [suite.log, soak.log];
    let (verdict, soak) = (results.verdict(exit), results.soak.verdict().soak);
    let [suite_run, soak_run] =
        [&results.suite, &results.soak].map(|run| run.start.as_ref().map(|start| start.stamp.run.as_str()));
    let report = CheckOutput {
        verdict: &verdict,
        suite_run,
        soak_run,
        doctor: &findings,
        peaks: &results.peaks.0,
        soak: soak.as_ref(),
    };
    if for_people {
        print_report(format, &report, &results)?;
    } else if format.is_export() {
        export(global, &report, &logs)?;
    } else {
        print::rows(format, [report])?;
    }
    Ok(verdict.exit)
}

fn export(global: &Global, report: &CheckOutput, logs: &[ExportedRun]) -> Result<()> {
    let (begun, verdict) = (logs.iter().filter(|log| log.state.start.is_some()), report.verdict);
    print::news(&verdict.sentence);
    if global.format == Format::Junit {
        let board = doctor::board_name(global)?;
        let steps = [doctor::suite(&board, report.doctor)].into_iter().chain(begun.map(ExportedRun::suite));
        let whole = Suite::new(format!("{board} check"), verdict.exit, &verdict.sentence);
        return Ok(junit::print(&Vec::from_iter(steps.chain([whole])))?);
    }
    let (mut gauges, board) = (run_metrics(begun), Board::without_family(&global.sysroot)?.info());
    let gauge = ("check_healthy", "1 if check found the board healthy; 0 if not, or if it could not tell.");
    gauges.set(gauge, &board_labels(&board, None), f64::from(verdict.exit == Exit::OK));
    Ok(gauges.print()?)
}

fn print_report(format: Format, report: &CheckOutput, results: &CheckResults) -> Result<()> {
    let line = |text: &str| print::line(format, text);
    print::peaks::write(&mut std::io::stdout(), format, &results.peaks, true)?;
    if let Some(soak) = report.soak {
        live::soak_lines(soak).try_for_each(|text| line(&text))?;
    }
    line("")?;
    let runs: Vec<&str> = report.suite_run.into_iter().chain(report.soak_run).collect();
    if !runs.is_empty() {
        line(&format!("All results: jetbench show {}", runs.join(" ")))?;
    }

    Ok(results.suite.caveat().into_iter().chain([report.verdict.sentence.as_str()]).try_for_each(line)?)
}
