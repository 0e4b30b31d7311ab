//! What a kernel is held to, and what its record says.

use std::fs;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{CHECK, PTX, RUN, board, floats, npy, write};
use crate::support::{Machine, assert_near, assert_noted};

const FIRST_LAUNCH: (&str, &str) = (CHECK, "against = \"first-launch\"");

#[test]
fn a_kernel_is_a_benchmark_with_a_clock_a_rate_a_limit_and_a_place_on_the_roofline() {
    let board = board(&[]);
    let [result] = &board.results(&format!("{RUN} --size 160KB --freq 307.2MHz"), 0)[..] else { panic!() };
    assert!(result["case"].as_str().unwrap().starts_with("kernel.scale size=160000B gpu=307.2MHz"));
    assert_eq!(
        (&result["clock"]["verdict"], &result["params"]["memory"]),
        (&json!("held"), &json!("managed"))
    );
    assert_eq!(result["kernel"]["check"], "reference");
    assert_eq!(result["kernel"]["source_sha256"], format!("{:x}", Sha256::digest(PTX)));
    let (metrics, seconds) = (&result["metrics"], result["metrics"]["time_s"].as_f64().unwrap());
    assert_near(&metrics["work_per_s"], 320_000.0 / seconds, 1e-9);
    assert_near(&metrics["operations_per_s"], 40_000.0 / seconds, 1e-9);
    // A Nano has 128 lanes, and a bus of 25.6 GB/s.
    assert_near(&metrics["roof"]["operations_per_s"], 2.0 * 128.0 * 307.2e6, 0.01);
    assert_near(&metrics["limit_per_s"], 25.6e9, 0.01);
    assert!(metrics["expected"].is_null());
    let page = board.run("report -o -").expect(0).stdout;
    assert!(page.contains("Roofline") && page.contains("checked only as its file says"));
}

#[test]
fn data_in_the_cache_is_not_held_to_the_memorys_limit() {
    let in_bytes = &board(&[]).results(RUN, 0)[0]["metrics"];
    assert!(in_bytes["limit_per_s"].is_null() && in_bytes["roof"].is_object(), "{in_bytes}");
    let in_operations = &board(&[("block = 64", "block = 64\nrate = \"operations\"")]).results(RUN, 0)[0];
    assert_eq!(in_operations["metrics"]["work_unit"], "flop");
    assert_near(&in_operations["metrics"]["limit_per_s"], 2.0 * 128.0 * 921.6e6, 0.01);
}

#[test]
fn each_kind_of_mistake_is_wrong_and_is_named() {
    let board = board(&[]);
    for (fault, words) in [
        ("1", "past the end of 'out', at [1000]"),
        ("2", "4 bytes before the start of 'out'"),
        ("4", "it changed in[1], an input"),
        ("6", "out[0] is NaN, not 0.0, as if it was never written"),
    ] {
        write(&board, &[("value = 0", &format!("value = {fault}"))]);
        let result = &board.results(RUN, 1)[0];
        assert!(result["status"] == "wrong" && result["metrics"]["work_per_s"].is_null(), "{result}");
        assert_noted(result, &[words]);
    }
    write(&board, &[("value = 0", "value = 6"), FIRST_LAUNCH]);
    assert_noted(&board.results(RUN, 1)[0], &["in the first launch, it changed no output"]);
}

#[test]
fn doing_less_never_passes_for_being_right() {
    let half = ("threads = \"size\"", "threads = 256");
    let board = board(&[half]);
    assert_noted(
        &board.results(RUN, 1)[0],
        &["744 wrong values; in the reference kernel, out[256] was never written"],
    );
    let soaked = board.results("soak --kernel scale.toml --duration 0.5s", 1);
    assert_eq!(soaked[0]["metrics"]["rounds"]["right"], 0);
    write(&board, &[half, ("role = \"out\"", "role = \"out\", fill = -1")]);
    assert_noted(&board.results(RUN, 0)[0], &["weak: a launch changes only 256 of the 1000"]);
    write(&board, &[("role = \"out\"", "role = \"out\", fill = -1")]);
    assert_noted(&board.results(&format!("{RUN} --grid 1"), 1)[0], &["out[64] is -1.0, not 128.0"]);
}

#[test]
fn a_check_that_any_kernel_would_pass_is_refused_or_noted() {
    let board = board(&[("fill = \"index\"", "file = \"in.raw\"")]);
    fs::write(board.path("in.raw"), floats([f32::NAN; 1000].into_iter())).unwrap();
    assert_noted(&board.results(RUN, 1)[0], &["all of 'out' is NaN"]);
    write(&board, &[("fill = \"index\"", "fill = 0")]);
    assert_noted(&board.results(RUN, 0)[0], &["weak: all of 'out' is 0.0"]);
    write(&board, &[("\"plain\"", "\"_Z5scalePfS_jj\"")]);
    assert_noted(&board.results(RUN, 0)[0], &["weak: the reference is this very kernel"]);
    write(&board, &[FIRST_LAUNCH]);
    board.run("soak --kernel scale.toml --duration 0.5s").expect(0).says(&["only shown to repeat"]);
    assert!(board.run("show").expect(0).stdout.contains("only shown to repeat"));
}

#[test]
fn declaring_more_work_is_not_faster() {
    let board = board(&[]);
    board.run(RUN).expect(0);
    write(&board, &[("8 * size", "80 * size")]);
    board.run(RUN).expect(0);
    let said = board.run("compare previous latest").expect(4).stdout;
    assert!(said.contains("declared 8000") && !said.contains("faster"), "{said}");
}

#[test]
fn a_buffer_that_accumulates_is_refilled_if_it_is_inout() {
    let adds = ("value = 0", "value = 5");
    let board =
        board(&[adds, ("fill = \"index\"", "fill = 3"), ("role = \"out\"", "role = \"out\", fill = 3")]);
    assert_noted(&board.results(RUN, 1)[0], &["One launch alone was right", "inout"]);
    for role in ["role = \"inout\", fill = \"index\"", "role = \"out\", fill = \"index\""] {
        write(&board, &[adds, ("role = \"out\"", role)]);
        let refilled = &board.results(RUN, 0)[0];
        assert_noted(refilled, &["refilled or checked between launches"]);
        assert_eq!(refilled["samples_s"].as_array().unwrap().len(), 3);
    }
}

#[test]
fn expected_values_come_from_raw_or_npy_files_within_a_tolerance() {
    let from_files = [
        ("role = \"out\"", "role = \"out\", expect = \"out.npy\""),
        ("fill = \"index\"", "file = \"in.raw\""),
    ];
    let board = board(&[]);
    fs::write(board.path("in.raw"), floats((0..1000).map(|at| at as f32 - 7.0))).unwrap();
    let doubled = floats((0..1000).map(|at| 2.0 * (at as f32 - 7.0) + if at == 57 { 0.5 } else { 0.0 }));
    fs::write(board.path("out.npy"), npy("<f4", "False", "10, 100", &doubled)).unwrap();
    for (tolerance, code) in
        [("", 1), ("relative = 0.004", 1), ("relative = 0.006", 0), ("absolute = 0.5", 0)]
    {
        write(&board, &[from_files[0], from_files[1], (CHECK, &format!("against = \"file\"\n{tolerance}"))]);
        let result = &board.results(RUN, code)[0];
        assert_eq!(result["kernel"]["check"], "file");
        assert_eq!(
            result["notes"].to_string().contains("1 wrong value; out[57] is 100.0, not 100.5"),
            code == 1
        );
    }
}

#[test]
fn one_bad_launch_among_many_is_found_against_the_first_and_in_a_soak() {
    // The set-up has three launches, and the slowest soak two more.
    for (change, command) in [(FIRST_LAUNCH, "run --repeat 20"), (("size", "size"), "soak --duration 1s")] {
        let board = Machine::board("nano-2gb --fault corrupt=5");
        write(&board, &[change]);
        let results = board.results(&format!("{command} --kernel scale.toml"), 1);
        assert_noted(&results[0], &["1 wrong value; out[0]"]);
        assert!(results[0]["metrics"]["rounds"]["wrong"].as_u64().is_none_or(|rounds| rounds == 1));
        assert!(results[0]["kernel"]["source_sha256"].is_string());
        super::board(&[change]).run(&format!("{command} --kernel scale.toml")).expect(0);
    }
}

#[test]
fn a_kernel_with_no_check_runs_only_on_request_and_is_marked_everywhere() {
    let board = board(&[(CHECK, ""), ("[check]", "")]);
    board.run(RUN).expect(2).says(&["scale.toml", "no [check]", "--unchecked"]);
    board.run("soak --kernel scale.toml --unchecked").expect(2).says(&["needs a [check]"]);
    for _ in 0..2 {
        assert_eq!(board.results(&format!("{RUN} --unchecked"), 0)[0]["kernel"]["check"], "unchecked");
    }
    for command in [
        "show",
        "show --format csv",
        "show --format prometheus",
        "show --format junit",
        "compare previous latest",
        "report -o -",
    ] {
        assert!(board.run(command).stdout.contains("kernel.scale unchecked"), "{command}");
    }
    assert!(board.run("report -o -").stdout.contains("but the kernel's output is unchecked"));
    write(&board, &[(CHECK, ""), ("[check]", ""), ("value = 0", "value = 1")]);
    assert_noted(&board.results(&format!("{RUN} --unchecked"), 1)[0], &["past the end"]);
}

#[test]
fn compare_names_a_change_of_source_and_reads_a_csv() {
    let board = board(&[]);
    fs::write(board.path("old.csv"), board.run(&format!("{RUN} --format csv")).expect(0).stdout).unwrap();
    board.run(RUN).expect(0);
    assert!(!board.run("compare old.csv latest").stdout.contains("your kernel"));
    fs::write(board.path("scale.ptx"), format!("{PTX}// edited")).unwrap();
    board.run(RUN).expect(0);
    let said = board.run("compare old.csv latest").stdout;
    let old_hash = format!("{:x}", Sha256::digest(PTX));
    assert!(said.contains("your kernel's source") && said.contains(&old_hash[..12]), "{said}");
    assert!(!said.contains("file and data"), "{said}");
}

#[test]
fn counters_are_of_one_launch() {
    let result = &board(&[]).results(&format!("{RUN} --counters warps"), 0)[0];
    assert_eq!(result["metrics"]["counters"]["warps"], 32);
}
