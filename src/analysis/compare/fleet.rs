//! Names the boards of a fleet that stand out from their kind.

use std::collections::BTreeMap;

use serde::Serialize;

use super::judge::Judge;
use super::method::{FALSE_ALARM, METHOD, Method};
use super::peers::{FEWEST_BOARDS, Peers};
use super::side::{LoggedCase, Side};
use super::verdict::Verdict;
use crate::analysis::figures::count;
use crate::error::Exit;
use crate::record::{Status, word};

#[derive(Debug, Serialize)]
pub struct Fleet {
    pub exit_code: Exit,
    pub summary: String,
    pub method: &'static str,
    pub threshold: f64,
    pub kinds: Vec<Kind>,
    pub findings: Vec<Outlier>,
}

/// Boards of one model, device and power mode.
#[derive(Debug, Serialize)]
pub struct Kind {
    pub kind: String,
    pub boards: Vec<String>,
    /// False with too few boards, or no case that enough of them ran.
    pub compared: bool,
}

/// One way in which a board stands out.
#[derive(Debug, Serialize)]
pub struct Outlier {
    pub board: String,
    pub board_id: Option<String>,
    pub run: String,
    pub kind: String,
    pub case: Option<String>,
    #[serde(skip)]
    pub short_case: String,
    pub verdict: Verdict,
    /// The relative difference of its rate from the kind's median.
    pub change: Option<f64>,
    pub reason: Option<String>,
}

impl Fleet {
    pub fn of(boards: &[Side], threshold: f64) -> Self {
        let mut by_kind: BTreeMap<String, Vec<&Side>> = BTreeMap::new();
        boards.iter().for_each(|board| by_kind.entry(kind_of(board)).or_default().push(board));
        // Any board's false alarm fails the command, so the boards share the chance of one.
        let false_alarm = FALSE_ALARM / boards.len() as f64;
        let (mut kinds, mut findings) = (Vec::new(), Vec::new());
        for (kind, boards) in by_kind {
            let peers = Peers::by_case(&boards);
            for board in &boards {
                findings.extend(run_findings(board, &peers, boards.len()));
                findings.extend(case_findings(board, &peers, threshold, false_alarm));
            }
            let compared = peers.values().any(|peers| peers.centre.is_some());
            kinds.push(Kind {
                kind,
                boards: boards.iter().map(|board| board.board_name()).collect(),
                compared,
            });
        }
        let found = |verdicts: &[Verdict]| findings.iter().any(|finding| verdicts.contains(&finding.verdict));
        let compared: usize = kinds.iter().filter(|kind| kind.compared).map(|kind| kind.boards.len()).sum();
        let exit_code = if found(&[Verdict::Slower, Verdict::Broken]) {
            Exit::VERDICT
        } else if compared == 0 || found(&[Verdict::Unsure, Verdict::Missing]) {
            Exit::UNSURE
        } else {
            Exit::OK
        };
        Self { exit_code, summary: summary(&findings, compared), method: METHOD, threshold, kinds, findings }
    }
}

fn summary(findings: &[Outlier], compared: usize) -> String {
    let mut names: Vec<_> =
        findings.iter().map(|finding| (&finding.board_id, finding.board.as_str())).collect();
    names.dedup();
    let names: Vec<_> = names.into_iter().map(|(_, name)| name).collect();
    match (names.as_slice(), compared) {
        ([], 0) => format!("Can't tell: it takes {FEWEST_BOARDS} boards of a kind that ran the same cases."),
        ([], _) => format!("None of {} stands out from its kind.", count(compared as u64, "board")),
        ([name], _) => format!("1 board stands out: {name}."),
        (names, _) => format!("{} boards stand out: {}.", names.len(), names.join(", ")),
    }
}

pub fn kind_of(side: &Side) -> String {
    let board = &side.run.board;
    let device = side.run.device.as_ref().map(|device| &device.name);
    let parts = [board.model.as_ref().or(board.soc.as_ref()), device, board.power_mode.as_ref()];
    let known: Vec<_> = parts.into_iter().flatten().cloned().collect();
    if known.is_empty() { "unknown kind".into() } else { known.join(", ") }
}

impl Outlier {
    fn about(board: &Side, case: Option<&LoggedCase>, verdict: Verdict, reason: Option<String>) -> Self {
        Self {
            board: board.board_name(),
            board_id: board.run.board.id.clone(),
            run: board.run.stamp.run.clone(),
            kind: kind_of(board),
            case: case.map(|case| case.name.clone()),
            short_case: case.map(|case| case.short_name.clone()).unwrap_or_default(),
            verdict,
            change: None,
            reason,
        }
    }
}

fn run_findings(board: &Side, peers: &BTreeMap<&str, Peers>, boards: usize) -> Vec<Outlier> {
    let usual = peers.iter().filter(|(_, peers)| 2 * peers.ran > boards);
    let lacking = usual.filter(|(name, _)| board.case(name).is_none()).count() as u64;
    let findings = [
        (Verdict::Broken, board.failure().map(|why| format!("its run failed: {why}"))),
        (Verdict::Unsure, board.flaw().map(|flaw| format!("its run {flaw}"))),
        (
            Verdict::Missing,
            (lacking > 0).then(|| format!("lacks {} that most of its kind ran", count(lacking, "case"))),
        ),
    ];
    let found = findings.into_iter().filter(|(_, reason)| reason.is_some());
    found.map(|(verdict, reason)| Outlier::about(board, None, verdict, reason)).collect()
}

fn case_findings(
    board: &Side,
    peers: &BTreeMap<&str, Peers>,
    threshold: f64,
    false_alarm: f64,
) -> Vec<Outlier> {
    let contrasts: Vec<_> = board.cases.iter().map(|case| peers[case.name.as_str()].contrast(case)).collect();
    let testable: Vec<_> = contrasts.iter().flatten().copied().collect();
    let judge = Judge { method: Method::fit(&testable, false_alarm), threshold };
    let finding = |(case, contrast): (&LoggedCase, Option<_>)| {
        let peers = &peers[case.name.as_str()];
        let change = peers.shift(case).map(f64::exp_m1);
        let (verdict, reason) = match case.status {
            Status::Skipped if 2 * peers.skipped >= peers.ran => return None,
            status if status.is_unfinished() => (Verdict::Unsure, Some(word(status))),
            Status::Ok if case.verdict.is_off() => (Verdict::Unsure, Some(word(case.verdict))),
            Status::Ok if change.is_none() => {
                (Verdict::Unsure, peers.centre.map(|_| Some("it has no rate".into()))?)
            }
            Status::Ok => {
                let judged = judge.judge(&contrast?, change?, 0.0);
                let stands_out =
                    matches!(judged.verdict, Verdict::Slower | Verdict::Faster) || judged.doubt.is_some();
                stands_out.then(|| (judged.verdict, judged.reason.map(String::from)))?
            }
            status => (Verdict::Broken, Some(word(status))),
        };
        Some(Outlier { change, ..Outlier::about(board, Some(case), verdict, reason) })
    };
    board.cases.iter().zip(contrasts).filter_map(finding).collect()
}
