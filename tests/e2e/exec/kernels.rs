//! `--parse babelstream`: a result for each kernel, and all that reads them.

use std::fs;

use serde_json::Value;

use super::with_script;
use crate::service::Service;
use crate::support::{Machine, assert_near, assert_noted};

/// Follows the print statements of version 5.0, with made-up numbers. Copy gains from the GPU's clock, Dot loses
/// by it, and Triad ignores it.
const PROGRAM: &str = r#"
    mhz=$((${JETBENCH_GPU_HZ:-921600000} / 1000000)) model=OpenMP precision=double megabytes=268.4 dot=9000
    echo $mhz >> seen; [ ! -e changes ] || . ./changes
    printf 'BabelStream\nVersion: 5.0\nImplementation: %s\nRunning kernels 100 times\n' "$model"
    printf 'Precision: %s\nArray size: %s MB (=0.3 GB)\n' $precision $megabytes
    echo 'Function    MBytes/sec  Min (sec)   Max         Average'
    echo "Copy        $((mhz * 20)).000   0.02900     0.04000     0.03000"
    echo "Triad       12800.000   0.06291     0.07000     0.06500"
    echo "Dot         $((dot - mhz)).000   0.06600     0.07000     0.06800"
"#;
const EXEC: &str = "exec --parse babelstream --name omp";

fn machine(board: &str) -> Machine {
    with_script(Machine::board(board), PROGRAM)
}

fn change(machine: &Machine, changes: &str) {
    fs::write(machine.path("changes"), changes).unwrap();
}

fn field<'a>(records: &'a [Value], name: &str) -> Vec<&'a str> {
    records.iter().map(|record| record[name].as_str().unwrap()).collect()
}

fn save(machine: &Machine, name: &str, command: &str, code: i32) {
    fs::write(machine.path(name), machine.run(&format!("--format json {command}")).expect(code).stdout)
        .unwrap();
}

#[test]
fn each_kernel_follows_the_whole_program_which_keeps_the_power() {
    let machine = machine("nano");
    let _service = Service::start(&machine);
    let results = machine.results(&format!("{EXEC} --emc 1600MHz --repeat 2 -- sh script"), 0);
    assert_eq!(
        field(&results, "bench"),
        ["exec", "babelstream.copy", "babelstream.triad", "babelstream.dot"]
    );
    let (whole, triad) = (&results[0], &results[2]);
    assert_eq!(whole["metrics"]["custom"]["copy_bytes_per_s"], 18.42e9);
    assert!(whole["power"]["mean_w"].is_f64() && results[1..].iter().all(|kernel| kernel["power"].is_null()));
    assert_noted(triad, &["no power of its own"]);
    for record in [whole, triad] {
        assert_near(&record["metrics"]["share_of_limit"], 0.5, 1e-9);
    }
    assert_eq!(
        (&triad["metrics"]["work"], triad["samples_s"].as_array().unwrap().len()),
        (&(24 << 25).into(), 2)
    );
    let params = ["model", "precision", "size", "statistic"].map(|name| triad["params"][name].to_string());
    assert_eq!(params, [r#""OpenMP""#, r#""f64""#, "33554432", r#""best""#]);
}

#[test]
fn a_rate_that_a_cache_may_have_served_gets_no_share() {
    let machine = machine("nano-2gb");
    for (changes, shares) in [("megabytes=8.0", [false; 3]), ("dot=30000", [true, true, false])] {
        change(&machine, changes);
        let results = machine.results(&format!("{EXEC} -- sh script"), 0);
        assert_eq!([1, 2, 3].map(|at| results[at]["metrics"]["share_of_limit"].is_f64()), shares);
        assert_noted(&results[3], &["a cache may have served"]);
    }
}

#[test]
fn a_failed_validation_leaves_no_kernel_a_rate_and_a_crash_leaves_no_kernel() {
    let machine = with_script(Machine::plain(), PROGRAM);
    change(&machine, "[ $(wc -l < seen) = 1 ] || echo 'Validation failed on sum. Error 3' >&2");
    let results = machine.results(&format!("{EXEC} --repeat 3 --require babelstream:rate>1 -- sh script"), 1);
    assert_eq!(field(&results, "status"), ["wrong"; 4]);
    assert!(results.iter().all(|result| result["metrics"]["work_per_s"].is_null()));
    assert_eq!(
        field(&machine.results(&format!("{EXEC} -- sh -c 'rm changes; sh script; exit 7'"), 7), "status"),
        ["crashed"]
    );
}

#[test]
fn a_limit_is_the_whole_programs_unless_it_names_a_kernel() {
    let machine = machine("nano-2gb");
    for (flags, code, words) in [
        ("--require rate>12GB/s,omp:rate>12GB/s,copy_bytes_per_s>18GB/s", 0, "babelstream.dot omp"),
        ("--require babelstream.copy:share>70%", 0, "babelstream.dot omp"),
        ("--require babelstream:rate>12GB/s", 1, "babelstream.dot omp"),
        ("--require babelstream:rate>12GB/s --name babelstream", 0, "babelstream.dot babelstream"),
        ("--require babelstream.copy:energy<1J", 3, "only the whole program has energy"),
        ("--require babelstream.nstream:rate>1", 3, "fits no result"),
    ] {
        let ran = machine.run(&format!("{EXEC} {flags} -- sh script")).expect(code);
        assert!((ran.stdout + &ran.stderr).contains(words), "{flags}");
    }
}

#[test]
fn compare_tests_each_kernel_and_takes_a_log_that_has_none() {
    let (machine, exec) = (machine("nano-2gb"), format!("{EXEC} --repeat 5 -- sh script"));
    save(&machine, "old.jsonl", &exec, 0);
    change(&machine, "dot=7000 model=Kokkos");
    save(&machine, "new.jsonl", &exec, 0);
    let table = machine.run("compare old.jsonl new.jsonl").expect(1).stdout;
    let slower: Vec<_> =
        table.lines().filter(|line| line.contains(" omp ") && line.contains("slower")).collect();
    assert!(
        slower.len() == 1 && slower[0].contains("babelstream.dot") && table.contains("Kokkos 5.0 f64"),
        "{table}"
    );

    let whole = fs::read_to_string(machine.path("old.jsonl")).unwrap().lines().next().unwrap().to_owned();
    fs::write(machine.path("whole.jsonl"), whole + "\n").unwrap();
    machine.run("compare whole.jsonl old.jsonl").expect(0);
    machine.run("compare old.jsonl whole.jsonl").expect(4);
}

/// Also forgets the clocks that the program has seen.
fn cut_log(machine: &Machine, results: usize) {
    machine.cut_log(results);
    fs::remove_file(machine.path("seen")).unwrap();
}

#[test]
fn a_resume_measures_a_point_again_only_if_it_lacks_a_kernel() {
    for (results, runs) in [(4, 1), (3, 2), (5, 1)] {
        let machine = machine("nano-2gb");
        let table = machine.run(&format!("{EXEC} --freq min,max -- sh script")).expect(0).stdout;
        assert!(table.contains("Sweep of babelstream.copy omp"), "{table}");
        cut_log(&machine, results);
        machine.run(&format!("{EXEC} --resume latest -- sh script")).expect(0);
        assert_eq!(fs::read_to_string(machine.path("seen")).unwrap().lines().count(), runs);
        assert!(machine.run("report -o -").expect(0).stdout.contains("8 results, all ok"));
    }
}

#[test]
fn tune_aims_for_one_kernel_within_a_limit_on_another() {
    let machine = machine("nano-2gb");
    let tune = "tune --parse babelstream --seed 1 --freq 384MHz..700MHz --emc max --cpu max \
        --maximize babelstream.dot:rate --require babelstream.copy:rate>10GB/s";
    for resume in ["", "--resume latest"] {
        machine.run(&format!("{tune} {resume} -- sh script")).expect(0);
        let end = machine.log_lines().pop().unwrap();
        assert_eq!(end["choice"]["gpu_hz"], 537_600_000, "{end}");
        assert_near(&end["tune"]["chosen"]["value"], 8463e6, 1e-9);
        cut_log(&machine, 10);
    }
}

#[test]
fn the_report_sets_the_models_beside_ours_and_says_what_else_differs() {
    let machine = machine("nano-2gb");
    let section = |runs: &str| {
        let page = machine.run(&format!("report {runs} -o -")).expect(0).stdout;
        page.split("<section").find(|part| part.contains(r#"id="models""#)).unwrap_or_default().to_owned()
    };
    save(&machine, "a.jsonl", &format!("{EXEC} --freq min,max -- sh script"), 0);
    change(&machine, "model='<b>Kokkos'");
    save(&machine, "b.jsonl", &format!("{EXEC} --freq min -- sh script"), 0);
    change(&machine, "precision=float; echo 'Validation failed on sum' >&2");
    save(&machine, "c.jsonl", &format!("{EXEC} -- sh script"), 1);
    save(&machine, "ours.jsonl", "run stream.triad --size 4096 --repeat 3", 0);

    assert_eq!(section("a.jsonl") + &section("ours.jsonl ours.jsonl"), "");
    let alike = section("a.jsonl b.jsonl");
    assert!(alike.contains("&lt;b&gt;Kokkos") && !alike.contains("differs"), "{alike}");
    assert_eq!(alike.matches("1.520 GB/s").count(), 2, "{alike}");
    let unlike = section("b.jsonl c.jsonl ours.jsonl");
    for words in [
        "precision differs",
        "size differs",
        "GPU clock differs",
        "statistic differs",
        "jetbench CUDA",
        "wrong",
    ] {
        assert!(unlike.contains(words), "{words}: {unlike}");
    }
    assert!(!unlike.contains("board differs"));
}
