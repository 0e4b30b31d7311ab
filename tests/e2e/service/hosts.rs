//! `--host` with several boards, of which some are slow, broken or gone.

use std::collections::BTreeSet;
use std::os::unix::process::ExitStatusExt;

use super::ssh::{AWKWARD, Desk, login, press_ctrl_c};
use super::*;
use crate::support::finish;

const BOTH: &str = "--host a --host b";
/// Greets as a board does, and then neither reads nor answers.
const FROZEN: &str = r#"echo 'jetbench-relay {"protocol":1}'; touch frozen; exec sleep 600"#;

fn nano(number: u32, more: &str) -> Machine {
    Machine::board(&format!("nano-2gb --set serial_number={number} --set hostname=nano-{number} {more}"))
}

/// The hosts `a`, `b` and so on are the boards. `a` also has another name, and three hosts are broken.
fn desk(boards: &[Machine]) -> Desk {
    let boards = ["a|alias", "b", "c"].into_iter().zip(boards.iter().map(|board| login(board, None)));
    let broken = [
        ("gone", "echo \"ssh: no route, with $options\" >&2; exit 255"),
        ("mute", "touch mute; exec sleep 600"),
        ("frozen", FROZEN),
    ];
    Desk::with_hosts(&Vec::from_iter(boards.chain(broken.map(|(host, script)| (host, script.into())))))
}

fn run(desk: &Desk, args: &str) -> Ran {
    finish(&mut desk.with_no_host(args))
}

/// Starts jetbench with its stdout in the file `stdout`.
fn start(desk: &Desk, args: &str) -> Child {
    desk.with_no_host(args).stdout(File::create(desk.0.path("stdout")).unwrap()).spawn().unwrap()
}

fn printed(desk: &Desk) -> String {
    fs::read_to_string(desk.0.path("stdout")).unwrap()
}

/// Fails on a row whose length is not the header's.
fn csv_column(text: &str, name: &str) -> Vec<String> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let column = reader.headers().unwrap().iter().position(|title| title == name).expect(name);
    reader.records().map(|row| row.unwrap()[column].into()).collect()
}

#[test]
fn each_board_gets_the_plan_and_each_result_names_its_host() {
    let boards = [nano(1, ""), nano(2, "")];
    let desk = desk(&boards);
    fs::write(desk.0.path("plan"), QUICK_PLAN).unwrap();
    let mut command = desk.with_no_host("--host a run --plan - --host b --host a --format json");
    let ran = finish(command.stdin(File::open(desk.0.path("plan")).unwrap()));
    let ran = ran.expect(0).says(&["a: [1/1]", "b: [1/1]", "a: Welcome", "a: done", "b: done"]);
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    let mut results = ran.json_lines();
    results.sort_by_key(|result| result["host"].to_string());
    assert_eq!(results.len(), 2);
    for ((mut result, host), board) in results.into_iter().zip(["a", "b"]).zip(&boards) {
        assert_eq!(result.as_object_mut().unwrap().remove("host").unwrap(), host);
        assert_eq!([result], *lines_of_kind(board, "result"));
        assert!(board.log_lines().iter().all(|line| desk.0.log_lines().contains(line)));
    }
    fs::write(desk.0.path("both.jsonl"), ran.stdout).unwrap();
    assert_eq!(desk.0.results("show both.jsonl", 0).len(), 2);

    let table = run(&desk, &format!("{BOTH} run {QUICK}")).expect(0).stdout;
    for (host, name) in [("== a: done\n", "nano-1"), ("== b: done\n", "nano-2")] {
        let block = table.split_once(host).expect(&table).1.split("\n== ").next().unwrap();
        assert!(block.contains(name) && block.contains("stream.copy"), "{table}");
    }
    run(&desk, "--host a --host alias show").expect(0).says(&["is the same board as"]);
    run(&desk, &format!("{BOTH} monitor --format perfetto")).expect(2).says(&["one --host"]);
}

#[test]
fn csv_has_one_header_for_boards_with_different_columns() {
    let boards = [Machine::board("nano"), Machine::plain()];
    let desk = desk(&boards);
    let line =
        format!("{BOTH} run {QUICK} --device cpu --format csv --label sum==1 --label minus=-1.50 --label");
    let ran = finish(desk.with_no_host(&line).arg(format!("odd={AWKWARD}"))).expect(0);
    assert_eq!(csv_column(&ran.stdout, "host"), ["a", "b"]);
    assert_eq!(csv_column(&ran.stdout, "labels.sum"), ["'=1"; 2]);
    let watts = csv_column(&ran.stdout, "power.rails.POM_5V_IN.mean_w");
    assert!(!watts[0].is_empty() && watts[1].is_empty(), "{watts:?}");
    fs::write(desk.0.path("both.csv"), ran.stdout).unwrap();
    let labels: Vec<_> = desk.0.results("show both.csv", 0).iter().map(|it| it["labels"].clone()).collect();
    assert_eq!(labels, vec![json!({"sum": "=1", "minus": "-1.50", "odd": AWKWARD}); 2]);
}

#[test]
fn the_exports_are_one_document_in_which_a_missing_board_is_no_pass() {
    let boards = [nano(1, ""), nano(2, "--fault corrupt")];
    let desk = desk(&boards);
    let line = format!("{BOTH} --host gone run {QUICK} --format");
    let ran = run(&desk, &format!("{line} junit")).expect(1);
    let xml =
        ran.says(&["gone: ssh: no route", "BatchMode=yes", "b (exit code 1), gone (exit code 3)"]).stdout;
    assert_eq!((xml.matches("<?xml").count(), xml.matches("<testsuites ").count()), (1, 1), "{xml}");
    for part in
        [r#"tests="5" failures="2" errors="1">"#, "name=\"a: nano-1", "name=\"b: nano-2", "name=\"gone: "]
    {
        assert!(xml.contains(part), "no {part} in {xml}");
    }
    let xml = run(&desk, "--host a --host gone show --format junit").expect(3).stdout;
    assert!(xml.matches("<?xml").count() == 1 && xml.contains("gone.jsonl holds no run"), "{xml}");

    let text = run(&desk, &format!("{line} prometheus")).expect(1).stdout;
    assert_eq!(text.lines().count(), BTreeSet::from_iter(text.lines()).len(), "{text}");
    let mut metrics: Vec<_> = text.lines().filter_map(|line| Some(line.split_once("{host=")?.0)).collect();
    metrics.dedup();
    assert_eq!(metrics.len(), text.matches("# TYPE").count(), "{text}");
    for part in ["run_info{host=\"a\",", "run_info{host=\"b\",", "host_exit_code{host=\"gone\"} 3"] {
        assert!(text.contains(part), "no {part} in {text}");
    }
}

#[test]
fn each_program_gets_all_of_stdin_and_the_worst_code_counts_in_any_order() {
    let boards = [Machine::plain(), Machine::plain()];
    let desk = desk(&boards);
    let input: Vec<u8> = (0..3_000_000u32).map(|n| (n % 251) as u8).collect();
    let mut command = desk.with_no_host(&format!("{BOTH} exec -- sh -c 'cat >input; echo read'"));
    let mut client = command.stdin(std::process::Stdio::piped()).spawn().unwrap();
    client.stdin.take().unwrap().write_all(&input).unwrap();
    let ran = ended(client).expect(0);
    assert!(ran.stdout.contains("a: read\n") && ran.stdout.contains("b: read\n"), "{}", ran.stdout);
    assert!(boards.iter().all(|board| fs::read(board.path("input")).unwrap() == input));

    for (codes, worst) in
        [([0, 4], 4), ([4, 2], 2), ([2, 3], 3), ([42, 3], 42), ([42, 1], 1), ([1, 137], 137)]
    {
        boards
            .iter()
            .zip(codes)
            .for_each(|(board, code)| fs::write(board.path("code"), code.to_string()).unwrap());
        run(&desk, &format!("{BOTH} exec -- sh -c 'exit $(cat code)'")).expect(worst);
    }
}

#[test]
fn hosts_that_hang_hold_up_no_other_and_never_pass() {
    let boards = [Machine::plain()];
    let desk = desk(&boards);
    let client = start(&desk, &format!("--host mute --host frozen --host a --host-timeout 1h run {QUICK}"));
    wait_until("a's table has come", || printed(&desk).contains("stream.copy"));
    signal(&client, Signal::SIGTERM);
    ended(client).expect(143).says(&["a: done", "mute (exit code 143), frozen (exit code 143)"]);

    let ran = run(&desk, "--host mute --host frozen --host-timeout 1s run --format markdown").expect(3);
    assert!(ran.stdout.contains("### mute: exit code 3: not done within"), "{}", ran.stdout);
    assert!(ran.stdout.contains("### frozen: exit code 3: not done within"), "{}", ran.stdout);
    run(&desk, "--host-timeout 1s runs").expect(2).says(&["--host"]);
}

#[test]
fn ctrl_c_cancels_every_run_and_a_second_one_stops_the_wait_for_a_frozen_host() {
    let boards = [nano(1, "--fault hang=always"), nano(2, "--fault hang=always")];
    let _service = Service::start(&boards[0]);
    let desk = desk(&boards);
    let mut command =
        desk.with_no_host(&format!("{BOTH} --host mute --host frozen --host-timeout 1h run {STUCK}"));
    let mut client = command.stderr(File::create(desk.0.path("stderr")).unwrap()).spawn().unwrap();
    boards.iter().for_each(wait_for_pin);
    wait_until("the others are connected", || desk.0.path("frozen").exists() && desk.0.path("mute").exists());
    press_ctrl_c(&client);
    for board in &boards {
        wait_until("the run is cancelled", || board.log_lines().last().unwrap()["reason"] == "cancelled");
        assert_eq!(board.read(MAX_FREQ), "921600000");
    }
    press_ctrl_c(&client);
    let status = client.wait().unwrap();
    assert!(status.code() == Some(130) || status.signal() == Some(Signal::SIGINT as i32), "{status}");
    let said = fs::read_to_string(desk.0.path("stderr")).unwrap();
    assert!(said.contains("frozen: exit code 130: stopped by SIGINT; its work may go on"), "{said}");
}

#[test]
fn show_compare_trend_and_report_take_each_boards_own_runs() {
    let boards = [nano(1, ""), nano(2, ""), nano(3, "")];
    let desk = desk(&boards);
    let all = "--host a --host b --host c";
    let measure =
        |hosts| run(&desk, &format!("{hosts} run stream.copy --size 1024 --repeat 8 --format json"));
    let old = measure(all).expect(0).json_lines();
    let new = measure(BOTH).expect(0).json_lines();
    let id = |runs: &[Value], host| runs.iter().find(|it| it["host"] == host).unwrap()["run"].clone();
    let shown = |args: &str, code, key: &str| -> Vec<Value> {
        let lines = run(&desk, &format!("--format json {args}")).expect(code).json_lines();
        lines.iter().map(|line| line[key].clone()).collect()
    };
    assert_eq!(shown(&format!("{all} show"), 0, "run"), [id(&new, "a"), id(&new, "b"), id(&old, "c")]);
    assert_eq!(shown(&format!("{all} show {}", id(&old, "b")), 0, "run"), [id(&old, "b")]);
    assert_eq!(shown("--host gone --host a show", 3, "run"), [id(&new, "a")]);
    run(&desk, &format!("{all} show nosuch")).expect(2).says(&["none of the hosts has a run 'nosuch'"]);

    // `c` has no earlier run, and must not be given another board's.
    let ran = run(&desk, &format!("{all} compare previous latest --threshold 90% --format json"));
    let ran = ran.expect(2).says(&["c: exit code 2", "no run 'previous'"]).json_lines();
    let pairs = ran
        .iter()
        .filter(|it| it["new_run"] != "")
        .map(|it| json!([it["old_run"], it["new_run"]]).to_string());
    let own = ["a", "b"].map(|host| json!([id(&old, host), id(&new, host)]).to_string());
    assert_eq!(BTreeSet::from_iter(pairs), BTreeSet::from(own));
    let fleet = run(&desk, &format!("{all} compare latest --threshold 90%")).stdout;
    assert!(fleet.contains("3 boards"), "{fleet}");

    let history =
        run(&desk, &format!("{all} --host gone trend --fleet --format json")).expect(3).json_lines();
    let mut runs: Vec<_> = history.iter().map(|board| board["runs"].as_u64().unwrap()).collect();
    runs.sort();
    assert_eq!(runs, [1, 2, 2]);
    assert_eq!(shown("--host b trend --fleet", 4, "runs"), [2]);

    run(&desk, &format!("{all} --host gone report -o all.html")).expect(3);
    let page = fs::read_to_string(desk.0.path("all.html")).unwrap();
    assert!(["nano-1", "nano-2", "nano-3", "gone.jsonl holds no run"].iter().all(|name| page.contains(name)));
}
