//! `jetbench clocks`: shows the clocks, and pins and restores them by hand.

use anyhow::{Result, anyhow};
use serde::Serialize;

use super::apply;
use crate::axes::persistent::{self, PersistentChoice};
use crate::axes::{CPU, Choices, EMC, GPU, PointGrid};
use crate::board::pins::{self, restore};
use crate::board::{Board, ClockStatus, Domain, sysfs};
use crate::cli::{Format, Global, print};
use crate::error::Exit;

use crate::cli::args::ClocksAction;
use crate::cli::args::ClocksArgs;
use crate::record::word;

#[derive(Serialize)]
struct Clocks {
    gpu: Option<ClockStatus>,
    emc: Option<ClockStatus>,
    cpu: Option<ClockStatus>,
    power_mode: Option<String>,
    /// The run that has the board.
    holder: Option<String>,
    /// What the service sets at each boot.
    persistent: Option<PersistentChoice>,
}

pub fn execute(global: &Global, args: ClocksArgs) -> Result<Exit> {
    let board = Board::without_family(&global.sysroot)?;
    match args.action {
        None => show(&board, global.format)?,
        Some(ClocksAction::Pin { freq, emc, cpu }) => {
            let choices = Choices::default().with(&GPU, Some(freq)).with(&EMC, emc).with(&CPU, cpu);
            let notes = PointGrid::pin_by_hand(&board, "`jetbench clocks pin`", &choices)?;
            notes.iter().for_each(|note| print::note(&note.sentence()));
            show(&board, global.format)?;
        }
        Some(ClocksAction::Apply { run, persist }) => {
            apply::execute(global, &board, &run, persist)?;
            show(&board, global.format)?;
        }
        Some(ClocksAction::Restore { left_over: true, .. }) => {
            if restore::left_over(&board, restore::PATIENCE)? {
                print::note("undid the pins of a run that died");
            }
        }
        Some(ClocksAction::Restore { reset, .. }) => {
            // First, so that nothing which stops the undo can leave the choice for the next boot.
            let ended = persistent::end(&board).map_err(|error| anyhow!(sysfs::with_fix(&error)))?;
            if ended {
                print::note("the service will no longer set a choice at boot");
            }
            if reset {
                restore::reset(&board)?;
            } else if !restore::everything(&board)? && !ended {
                print::note("jetbench has no pin to undo");
            }
            show(&board, global.format)?;
        }
    }
    Ok(Exit::OK)
}

fn show(board: &Board, format: Format) -> Result<()> {
    let [gpu, emc, cpu] = Domain::ALL.map(|domain| status(board, domain));
    let clocks = Clocks {
        gpu: gpu?,
        emc: emc?,
        cpu: cpu?,
        power_mode: board.info().power_mode,
        holder: pins::holder(board),
        persistent: persistent::status(board).unwrap_or_else(|error| {
            print::note(&format!(
                "{error:#}, so no choice is set at boot; `sudo jetbench clocks restore` removes it"
            ));
            None
        }),
    };
    board.power_mode_problem().iter().for_each(|problem| print::note(problem));
    match restore::is_left_over(board) {
        Ok(false) => {}
        Ok(true) => {
            // A plain restore would end a persistent choice too.
            let only = if clocks.persistent.is_some() { " --left-over" } else { "" };
            print::note(&format!(
                "a run that died, or an earlier boot, left its pins or its power mode behind: undo them with \
                 `sudo jetbench clocks restore{only}`"
            ));
        }
        Err(error) => print::note(&format!("{error:#}")),
    }
    match format {
        Format::Csv => print_csv(&clocks),
        Format::Table | Format::Markdown => print_table(format, &clocks),
        _ => Ok(print::rows(format, [clocks])?),
    }
}

fn status(board: &Board, domain: Domain) -> Result<Option<ClockStatus>> {
    let reason = match board.clock_status(domain) {
        Ok(None) => board.why_no_clock(domain),
        Err(error) if sysfs::is_denied(&error) => "only root may read it",
        found => return found,
    };
    print::note(&format!("the {domain} is not shown: {reason}"));
    Ok(None)
}

impl Clocks {
    fn each(&self) -> impl Iterator<Item = (Domain, Option<&ClockStatus>)> {
        Domain::ALL.into_iter().zip([&self.gpu, &self.emc, &self.cpu].map(Option::as_ref))
    }
}

/// A row for each clock, found or not, so that the columns are always the same.
fn print_csv(clocks: &Clocks) -> Result<()> {
    #[derive(Serialize)]
    struct Row<'a> {
        clock: Domain,
        #[serde(flatten)]
        status: ClockStatus,
        power_mode: &'a Option<String>,
        holder: &'a Option<String>,
        persistent_run: Option<&'a str>,
    }
    let rows = clocks.each().map(|(clock, status)| Row {
        clock,
        status: status.cloned().unwrap_or_default(),
        power_mode: &clocks.power_mode,
        holder: &clocks.holder,
        persistent_run: clocks.persistent.as_ref().map(|choice| choice.run.as_str()),
    });
    Ok(print::rows(Format::Csv, rows)?)
}

fn print_table(format: Format, clocks: &Clocks) -> Result<()> {
    let megahertz = |hz: u64| (hz as f64 / 1e6).to_string();
    let found: Vec<_> = clocks.each().filter_map(|(domain, status)| Some((word(domain), status?))).collect();
    let rows = found.iter().map(|(name, status)| {
        let [now, min, mut max, cap] = [status.current_hz, status.min_hz, status.max_hz, status.cap_hz]
            .map(|hz| hz.map(megahertz).unwrap_or_default());
        if status.thermal_cap {
            max.push_str(" (heat)");
        }
        let [governor, pinned_by] =
            [status.governor.as_deref(), status.pinned_by].map(|text| text.unwrap_or("-").into());
        vec![name.clone(), now, min, max, cap, pinned_by, governor, status.node.clone()]
    });
    let header = ["clock", "now MHz", "min MHz", "max MHz", "cap MHz", "pinned by", "governor", "node"];
    print::table(format, &header, rows.collect())?;
    print::line(format, "")?;
    for (name, status) in &found {
        let steps: Vec<_> = status.available_hz.iter().copied().map(megahertz).collect();
        print::line(format, &format!("{name} steps, MHz: {}", steps.join(" ")))?;
    }
    let persistent = &clocks.persistent.as_ref().map(PersistentChoice::in_words);
    for (what, value) in [
        ("power mode", &clocks.power_mode),
        ("held by", &clocks.holder),
        ("persists at each boot", persistent),
    ] {
        if let Some(value) = value {
            print::line(format, &format!("{what}: {value}"))?;
        }
    }
    Ok(())
}
