//! Hardware counters through both of CUPTI's interfaces, and NVTX ranges, against stand-ins.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Machine, SMALL, assert_noted, finish};

const STANDARD: [&str; 5] = ["instructions", "cycles", "issued", "l2_read_misses", "warps"];
/// `square` has 64,000 threads.
const SQUARE_WARPS: u64 = 2000;
/// Four units of the stand-ins' made-up counter, each past 32 bits.
const LARGE: u64 = 4 * 5_000_000_001;

fn counted(machine: &Machine, args: &str) -> Value {
    let record = machine.results(&format!("run {args} --repeat 1"), 0).remove(0);
    assert_eq!(record["status"], "ok");
    record
}

fn square(board: &str, names: &str) -> Value {
    counted(&Machine::board(board), &format!("square --counters {names}"))
}

/// A file of the stand-ins' build, whose folder is on a board's library path.
fn stand_in(machine: &Machine, name: &str) -> PathBuf {
    let library_path = finish(machine.command("printenv").arg("LD_LIBRARY_PATH")).expect(0).stdout;
    let mut paths = library_path.trim_end().split(':').map(|folder| Path::new(folder).join(name));
    paths.find(|path| path.exists()).unwrap()
}

#[test]
fn the_standard_counters_agree_over_all_units_and_passes() {
    for board in ["nano-2gb", "xavier-nx", "agx-orin", "thor"] {
        let counters = &square(board, "")["metrics"]["counters"];
        assert!(STANDARD.iter().all(|name| counters[name].is_u64()), "{board}: {counters}");
        assert_eq!(counters["warps"], SQUARE_WARPS, "{board}");
        // The virtual GPU replays nothing, though its Event API issues half of all instructions in pairs.
        assert_eq!(counters["issued"], counters["instructions"], "{board}");
        assert!(counters["instructions"].as_u64() > Some(SQUARE_WARPS), "{board}: {counters}");
    }
}

#[test]
fn units_without_counters_are_made_up_for() {
    // The stand-in's L2 has counters on half of its slices, and a copy misses each sector of both arrays.
    let record = counted(&Machine::board("nano-2gb"), "stream.copy --size 131072 --counters l2_read_misses");
    assert_eq!(record["metrics"]["counters"], json!({"l2_read_misses": 2 * 131_072 * 8 / 32}));
}

#[test]
fn native_events_keep_all_their_bits() {
    let record = square("nano-2gb", "virtual_large,virtual_overflow,warps_launched");
    let expected = json!({"virtual_large": LARGE, "virtual_overflow": null, "warps_launched": SQUARE_WARPS});
    assert_eq!(record["metrics"]["counters"], expected);
    assert_noted(&record, &["virtual_overflow", "overflowed"]);
}

#[test]
fn native_metrics_take_any_suffix() {
    let record =
        square("agx-orin", "virtual__large.sum,virtual__large.avg,virtual__eighth.pct,virtual__overflow.sum");
    let expected = json!({
        "virtual__large.sum": LARGE,
        "virtual__large.avg": LARGE / 4,
        "virtual__eighth.pct": 12.5,
        "virtual__overflow.sum": null,
    });
    assert_eq!(record["metrics"]["counters"], expected);
}

#[test]
fn each_case_of_a_run_gets_counts_of_its_own() {
    for board in ["nano-2gb", "agx-orin"] {
        let cases = "reg stream.dot norm square fma.f32 launch";
        let records =
            Machine::board(board).results(&format!("run {cases} {SMALL} --counters=warps,cycles"), 0);
        assert_eq!(records.len(), 7);
        for record in records {
            assert!(record["metrics"]["counters"]["warps"].as_u64() > Some(0), "{board}: {record}");
        }
    }
}

#[test]
fn the_list_has_our_names_and_then_the_gpus() {
    for (board, native) in [("nano", "inst_issued2"), ("thor", "smsp__inst_issued.sum")] {
        let rows = Machine::board(board).results("list --counters", 0);
        let names: Vec<_> = rows.iter().map(|row| row["name"].as_str().unwrap()).collect();
        assert_eq!(names[..5], STANDARD);
        assert!(names.contains(&native) && rows[2]["description"].as_str().unwrap().contains(native));
    }
}

#[test]
fn an_unknown_counter_is_bad_input() {
    for (board, typed, nearest) in [
        ("nano", "instrucions", "'instructions'"),
        ("nano", "inst_execute", "'inst_executed'"),
        ("agx-orin", "smsp__inst_executed", "'smsp__inst_executed.sum'"),
        ("agx-orin", "smsp__warps_lunched.sum", "'smsp__warps_launched.sum'"),
    ] {
        let machine = Machine::board(board);
        machine.run(&format!("run square --counters {typed}")).expect(2).says(&[
            "--counters",
            typed,
            nearest,
        ]);
        assert!(machine.log_lines().is_empty(), "{typed} left a log");
    }
}

#[test]
fn without_a_usable_cupti_the_benchmark_runs_and_a_note_gives_the_fix() {
    for (board, note) in [
        ("nano-2gb --set libraries=cuda-10.2", &["not installed", "cuda-cupti-10-2"][..]),
        ("nano-2gb --fault counters-denied", &["cuptiEventGroupSetsCreate", "(35)", "sudo"]),
        ("thor --fault counters-denied", &["cuptiProfilerGetCounterAvailability", "(35)", "sudo"]),
    ] {
        let record = square(board, "warps");
        assert_eq!(record["metrics"]["counters"], json!({"warps": null}));
        assert_noted(&record, note);
    }
}

/// Runs `square --counters warps` with one of the stand-ins installed by pip in the user's home.
fn with_cupti_from_pip(board: &str, library: &str) -> Value {
    let machine = Machine::board(board);
    let folder = machine.path(".local/lib/python3.6/site-packages/nvidia/cuda_cupti/lib");
    fs::create_dir_all(&folder).unwrap();
    fs::copy(stand_in(&machine, library), folder.join(library.rsplit('/').next().unwrap())).unwrap();
    counted(&machine, "square --counters warps")
}

#[test]
fn cupti_is_found_off_the_library_path() {
    let record = with_cupti_from_pip("nano-2gb --set libraries=cuda-10.2", "cupti-event/libcupti.so.10.2");
    assert_eq!(record["metrics"]["counters"]["warps"], SQUARE_WARPS);
}

#[test]
fn a_cupti_that_is_too_old_is_named() {
    // An Orin on JetPack 5.
    let board = "agx-orin --set libraries=cuda-new --set cuda.driver_version=11040";
    assert_noted(&with_cupti_from_pip(board, "cupti-event/libcupti.so.11.4"), &["11.4 is too old", "12.6"]);
}

#[test]
fn a_tool_sees_a_range_for_each_case_and_phase() {
    let machine = Machine::board("nano-2gb");
    let mut run = machine.jetbench(&format!("run norm {SMALL} --format json"));
    run.env("NVTX_INJECTION64_PATH", stand_in(&machine, "libnvtx-tool.so"))
        .env("NVTX_LOG", machine.path("nvtx"));
    let records = finish(&mut run).expect(0).json_lines();

    let log = fs::read_to_string(machine.path("nvtx")).unwrap();
    let names = |verb| {
        let mut names: Vec<_> = log.lines().filter_map(|line| line.strip_prefix(verb)).collect();
        names.sort_unstable();
        names
    };
    assert_eq!(names("start "), names("end "));
    let phases = records.iter().filter_map(|record| record["metrics"]["phases"].as_array()).flatten();
    let expected: Vec<_> =
        records.iter().map(|record| &record["bench"]).chain(phases.map(|phase| &phase["name"])).collect();
    assert!(expected.len() > records.len());
    for name in expected.iter().map(|name| name.as_str().unwrap()) {
        assert!(names("start ").iter().any(|range| range.starts_with(name)), "no {name} in:\n{log}");
    }
}

#[test]
fn a_tool_that_cannot_be_opened_costs_nothing() {
    let machine = Machine::board("nano-2gb");
    finish(machine.jetbench("run square --repeat 1").env("NVTX_INJECTION64_PATH", machine.path("none.so")))
        .expect(0);
}
