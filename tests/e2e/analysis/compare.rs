//! `compare`, of two runs and of folders.

use super::*;

#[test]
fn a_regression_is_named_with_what_changed() {
    let on =
        |l4t: &str, seconds| log(json!({"board": {"l4t": l4t}}), &[result("a", seconds), result("b", 1.0)]);
    let machine = machine_with(&[("old", &on("32.7.1", 1.0)), ("new", &on("32.7.4", 1.25))]);
    let table = machine.run("compare old new").expect(1).stdout;
    assert_has(&table, &["-20.0%", "L4T", "32.7.1", "32.7.4", "t-test", "Regression: 1 slower, 1 same."]);
    let data = machine.results("compare old new", 1).remove(0);
    assert_eq!(data["differences"], json!([{"what": "L4T", "old": "32.7.1", "new": "32.7.4"}]));
    assert_eq!(data["cases"][0]["verdict"], "slower");
    assert!(machine.run("compare old new --format markdown").expect(1).stdout.starts_with("Regression"));
    machine.run("compare old new --threshold 25%").expect(0);
    assert_has(&machine.run("compare new old").expect(0).stdout, &["1 faster"]);
}

#[test]
fn the_cases_of_a_sweep_are_listed_by_benchmark_and_clock() {
    let at = |(name, hz): (&str, u64)| {
        with(result(name, 1.0), json!({"case": format!("{name} gpu={hz}"), "clock": {"requested_hz": hz}}))
    };
    let machine =
        machine_with(&[("a", &log(json!({}), &[("y", 20), ("x", 20), ("y", 3), ("x", 3)].map(at)))]);
    let cases = machine.results("compare a a", 0).remove(0)["cases"].take();
    let names: Vec<_> = cases.as_array().unwrap().iter().map(|pair| &pair["case"]).collect();
    assert_eq!(names, ["y gpu=3", "y gpu=20", "x gpu=3", "x gpu=20"]);
}

#[test]
fn a_run_that_is_not_whole_never_passes() {
    let whole = log(json!({}), &[result("a", 1.0)]);
    let damaged = format!("###\n{whole}");
    let machine = machine_with(&[
        ("whole", &whole),
        ("cut", without_end(&whole)),
        ("damaged", &damaged),
        ("empty", ""),
    ]);
    machine.run("compare whole whole").expect(0);
    for (runs, said) in [
        ("whole cut", "incomplete"),
        ("whole damaged", "damaged"),
        ("whole empty", "lacks 1 case"),
        ("empty empty", "No case"),
    ] {
        assert_has(&machine.run(&format!("compare {runs}")).expect(4).stdout, &[said]);
    }
    machine.run("compare whole").expect(2).says(&["two runs"]);
}

/// Cloned cards: one host name, and an id each.
fn board(id: &str, model: &str, run_seq: u64, seconds: f64) -> String {
    let board = json!({"id": id, "hostname": "nano", "model": model});
    log(
        json!({"run": format!("{id}-{run_seq}"), "run_seq": run_seq, "board": board}),
        &[result("a", seconds)],
    )
}

#[test]
fn a_folder_names_the_board_that_stands_out_from_its_kind() {
    let machine = machine_with(&[
        ("fleet/one/runs/1.jsonl", &board("one", "Nano", 1, 3.0)),
        ("fleet/one/runs/2.jsonl", &board("one", "Nano", 2, 1.0)),
        ("fleet/two.jsonl", &board("two", "Nano", 1, 1.005)),
        ("fleet/three.jsonl", &board("three", "Nano", 1, 0.995)),
        ("fleet/slow.jsonl", &board("slow", "Nano", 1, 1.3)),
        ("fleet/orin.jsonl", &board("orin", "Orin", 1, 0.1)),
        ("fleet/inventory.csv", "host,rack\nnano,4\n"),
    ]);
    let table = machine.run("compare fleet").expect(1).stdout;
    assert_has(&table, &["1 board stands out: nano (slow).", "Orin: 1 board, too few to compare"]);
    fs::remove_file(machine.path("fleet/slow.jsonl")).unwrap();
    assert_eq!(machine.results("compare fleet", 0)[0]["findings"], json!([]));
}

#[test]
fn two_folders_are_compared_board_by_board() {
    let machine = machine_with(&[
        ("old/a.jsonl", &board("a", "Nano", 1, 1.0)),
        ("old/b.jsonl", &board("b", "Nano", 1, 2.0)),
        ("old/c.jsonl", &board("c", "Nano", 1, 1.0)),
        ("new/a.jsonl", &board("a", "Nano", 2, 1.5)),
        ("new/b.jsonl", &board("b", "Nano", 2, 2.0)),
    ]);
    let codes: Vec<_> =
        machine.results("compare old new", 1).iter().map(|board| board["exit_code"].clone()).collect();
    assert_eq!(codes, [1, 0, 4]);
}

#[test]
fn a_run_after_a_reflash_is_the_newest_though_its_number_is_lower() {
    let dated = |run: &str, run_seq: u64, day: u32, seconds| {
        let time = format!("2026-12-{day:02}T03:00:00Z");
        let stamp =
            json!({"run": run, "run_seq": run_seq, "time": time, "time_synced": true, "board": {"id": "a"}});
        log(stamp, &[result("a", seconds)])
    };
    let machine = machine_with(&[
        ("old", &dated("first", 7, 1, 1.0)),
        ("new/1.jsonl", &dated("reflashed", 1, 9, 1.5)),
        ("new/2.jsonl", &dated("before", 8, 2, 1.0)),
    ]);
    assert_eq!(machine.results("compare old new", 1)[0]["new_run"], "reflashed");
    assert_eq!(machine.results("compare --baseline new -- old", 0)[0]["old_run"], "reflashed");
    assert!(machine.run("show new --format prometheus").expect(0).stdout.contains("run=\"reflashed\""));
}

#[test]
fn the_sentence_that_is_read_first_speaks_for_every_board() {
    let machine = machine_with(&[
        ("old/a.jsonl", &board("a", "Nano", 1, 1.0)),
        ("old/b.jsonl", &board("b", "Nano", 1, 1.0)),
        ("new/a.jsonl", &board("a", "Nano", 2, 1.5)),
        ("new/b.jsonl", &board("b", "Nano", 2, 1.0)),
    ]);
    let (table, markdown) =
        (machine.run("compare old new").expect(1), machine.run("compare old new --format markdown"));
    for line in [table.stdout.lines().last(), markdown.stdout.trim_start().lines().next()] {
        assert_has(line.unwrap(), &["All 2 boards: regressed: ", "; no regression: "]);
    }
}

#[test]
fn a_folder_with_no_readable_new_run_never_passes() {
    let (first, second) = (board("a", "Nano", 1, 1.0), board("a", "Nano", 2, 2.0));
    let machine = machine_with(&[
        ("old/1.jsonl", &first),
        ("stale/1.jsonl", &first),
        ("stale/2.jsonl", "\0\0\0\0"),
        ("newer/1.jsonl", &first),
        ("newer/2.json", &second.replace("\"schema\":1", "\"schema\":2")),
    ]);
    let ran = machine.run("compare old stale").expect(4).says(&["2.jsonl holds no run"]);
    assert_has(&ran.stdout, &["the same one in both folders"]);
    machine.run("compare old newer").expect(2).says(&["2.json", "schema 2"]);
}

/// As `ssh board jetbench run >new/d.jsonl` leaves it when that board is down.
#[test]
fn a_board_that_left_an_empty_log_keeps_its_fleet_from_passing() {
    let like = |id| board(id, "Nano", 2, 1.0);
    let machine = machine_with(&[
        ("baseline", &board("a", "Nano", 1, 1.0)),
        ("new/a.jsonl", &like("a")),
        ("new/b.jsonl", &like("b")),
        ("new/c.jsonl", &like("c")),
        ("new/d.jsonl", ""),
    ]);
    for runs in ["new", "baseline new"] {
        let table = machine.run(&format!("compare {runs}")).expect(4).stdout;
        assert_has(&table, &["new/d.jsonl", "run is missing from its log"]);
    }
    fs::remove_file(machine.path("new/d.jsonl")).unwrap();
    machine.run("compare new").expect(0);
    machine.run("compare baseline new").expect(0);
}

#[test]
fn cases_that_differ_only_in_their_pin_are_named_in_full() {
    let kept = with(result("a", 1.0), json!({"case": "a gpu=keep emc=max cpu=max"}));
    let machine =
        machine_with(&[("old", &log(json!({}), &[kept])), ("new", &log(json!({}), &[result("a", 1.0)]))]);
    assert_has(&machine.run("compare old new").expect(4).stdout, &["a gpu=keep", "a gpu=max"]);
}
