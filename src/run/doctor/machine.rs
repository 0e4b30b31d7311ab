//! The checks that only look: what the machine is, who may use it, its memory, disk and sensors.

use std::path::Path;

use anyhow::Result;
use bytesize::ByteSize;
use nix::sys::statvfs::statvfs;
use nix::unistd::{self, AccessFlags};

use super::{Finding, Health, Service};
use crate::bench;
use crate::board::Board;
use crate::board::family::USER_FOLDER;
use crate::board::sensors::{Instruments, Sensors};
use crate::record::store;

/// Below this, not even shrunk cases are worth measuring.
const LEAST_MEMORY: ByteSize = ByteSize::mib(32);
/// `stream`'s three arrays take 768 MiB at their usual size.
const AMPLE_MEMORY: ByteSize = ByteSize::gib(1);
const LEAST_DISK: ByteSize = ByteSize::mib(4);

/// A mistake in a board file is a finding, so that the other checks still run.
pub fn identify(sysroot: &Path) -> Result<(Board, Vec<Finding>)> {
    let board = match Board::open(sysroot) {
        Ok(board) => board,
        Err(error) => {
            let finding = Finding::new("board", Health::Fail, format!("{error:#}"));
            return Ok((
                Board::without_family(sysroot)?,
                vec![finding.fix("correct that file, or remove it")],
            ));
        }
    };
    let info = board.info();
    let labelled = |label: &str, value: Option<String>| value.map(|value| format!("{label} {value}"));
    let facts = [info.model, info.soc, labelled("L4T", info.l4t), labelled("Linux", info.kernel)];
    let facts = facts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let finding = match board.family() {
        Some(family) => {
            let origin = family.file.as_ref().map(|file| format!(", from {file}")).unwrap_or_default();
            Finding::new("board", Health::Ok, format!("{facts}; data for {}{origin}", family.name))
        }
        None if board.is_jetson() => {
            let detail = format!("{facts}; no board file fits, so its peak rates and header are unknown");
            let names = board.compatible().join(" ");
            Finding::new("board", Health::Warn, detail).fix(format!("add one to {USER_FOLDER} for: {names}"))
        }
        None => Finding::new("board", Health::Ok, format!("not a Jetson; {facts}")),
    };
    let remarks = [unused_board_files(&board), unknown_published_bench(&board)];
    Ok((board, [finding].into_iter().chain(remarks.into_iter().flatten()).collect()))
}

fn unknown_published_bench(board: &Board) -> Option<Finding> {
    let names: Vec<_> = board.family()?.published.iter().map(|figure| figure.bench.clone()).collect();
    let error = bench::select(&names).err()?;
    Some(Finding::new("board", Health::Warn, format!("the board file's `published` has an {error}")))
}

/// A fleet may give every board every file, so this is no warning. But a slip in a name ends here too.
fn unused_board_files(board: &Board) -> Option<Finding> {
    let is_one_used = board.family().is_some_and(|family| family.file.is_some());
    (board.is_jetson() && !is_one_used && !board.dir(USER_FOLDER).entries("").is_empty()).then(|| {
        Finding::new("board", Health::Skipped, format!("no file in {USER_FOLDER} is for this board")).fix(
            format!(
                "if one should be, end its name in .toml, and make its `compatible` a part of: {}",
                board.compatible().join(" ")
            ),
        )
    })
}

pub fn access(board: &Board, service: &Service) -> Finding {
    let Some(problem) = board.gpu_access_problem() else {
        return if board.is_jetson() || board.has_nvidia_gpu() {
            Finding::new("access", Health::Ok, "no device node of the GPU is closed to you")
        } else {
            Finding::new("access", Health::Skipped, "this machine has no NVIDIA GPU")
        };
    };
    let (detail, fix) = problem.split_once(": ").unwrap_or_default();
    match service {
        Service::Answers => {
            Finding::new("access", Health::Warn, format!("{detail}; runs through the service can"))
        }
        _ => Finding::new("access", Health::Fail, detail),
    }
    .fix(fix)
}

pub fn service(service: &Service) -> Finding {
    match service {
        Service::Answers => Finding::new("service", Health::Ok, "it answers, so runs go through it"),
        Service::Absent => {
            Finding::new("service", Health::Skipped, "none answers, so runs do their own work")
        }
        Service::Refuses(reason) => Finding::new("service", Health::Fail, reason),
    }
}

pub fn logs(state_dir: &Path, service: &Service) -> Finding {
    if *service == Service::Answers {
        return Finding::new("logs", Health::Ok, "the service keeps them");
    }
    let runs = store::runs_dir(state_dir);
    let existing = runs.ancestors().find(|folder| folder.exists()).unwrap_or(Path::new("."));
    let free = unistd::access(&existing.join("."), AccessFlags::W_OK | AccessFlags::X_OK)
        .and_then(|()| statvfs(existing))
        .map(|disk| ByteSize(disk.blocks_available() * disk.fragment_size()));
    let failed = |detail| {
        Finding::new("logs", Health::Fail, detail).fix("put that right, or give another --state-dir")
    };
    match free {
        Ok(free) if free < LEAST_DISK => failed(format!("only {free} is free for {}", runs.display())),
        Ok(free) => Finding::new("logs", Health::Ok, format!("{}, with {free} free", runs.display())),
        Err(errno) => failed(format!("cannot write in {}: {}", existing.display(), errno.desc())),
    }
}

pub fn memory(board: &Board) -> Finding {
    let Some(available) = board.available_memory_bytes().map(ByteSize) else {
        return Finding::new("memory", Health::Skipped, "/proc/meminfo gives no MemAvailable");
    };
    let (status, verdict) = match available {
        _ if available < LEAST_MEMORY => (Health::Fail, "too little for a run"),
        _ if available < AMPLE_MEMORY => (Health::Warn, "so the largest cases will be made smaller"),
        _ => return Finding::new("memory", Health::Ok, format!("{available} available")),
    };
    Finding::new("memory", status, format!("only {available} available, {verdict}"))
        .fix("close other programs; `sudo systemctl isolate multi-user.target` stops the desktop")
}

pub fn load(board: &Board) -> Finding {
    match board.gpu_load() {
        None => Finding::new("load", Health::Skipped, "sysfs doesn't show this GPU's load"),
        Some(load) if load <= Board::IDLE_GPU_LOAD => Finding::new("load", Health::Ok, "the GPU is idle"),
        Some(load) => Finding::new("load", Health::Warn, format!("the GPU is {:.0}% busy", load * 100.0))
            .fix("stop what uses it, or the results will be low; `sudo fuser -v /dev/nvmap` names it"),
    }
}

pub fn sensors(board: &Board, instruments: &Instruments) -> Vec<Finding> {
    let mut sensors = match Sensors::open(board, instruments) {
        Ok(sensors) => sensors,
        Err(error) => return vec![Finding::new("sensors", Health::Fail, format!("{error:#}"))],
    };
    let power = sensors.settling().map(|_| "power is measured".to_owned());
    let heat = sensors.temperature_c().map(|celsius| format!("the hottest zone is at {celsius:.1} C"));
    let working: Vec<_> = power.into_iter().chain(heat).collect();
    let working = (!working.is_empty()).then(|| Finding::new("sensors", Health::Ok, working.join("; ")));
    sensors.begin();
    let knows_gpu_heat = sensors.end().thermal.is_some_and(|thermal| thermal.gpu_c.is_some());
    let lack = |note: String| {
        // A sound Orin has zones that can't be read while their engines are off.
        let is_harmless = !board.is_jetson() || (knows_gpu_heat && note.starts_with("temperatures"));
        Finding::new("sensors", if is_harmless { Health::Skipped } else { Health::Warn }, note)
    };
    working.into_iter().chain(sensors.notes().into_iter().map(lack)).collect()
}
