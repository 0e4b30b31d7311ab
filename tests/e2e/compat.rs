//! The older programs' command lines give the lines and exit codes that their scripts read.

use serde_json::{Value, json};

use crate::support::{Machine, Ran, assert_near};

const MICRO: &str = "compat microkernel -bench=reg -grid=2 -blk=64";

fn board(faults: &str) -> Machine {
    Machine::board(&format!("nano-2gb {faults}"))
}

fn logged_results(machine: &Machine) -> Vec<Value> {
    machine.log_lines().into_iter().filter(|line| line["kind"] == "result").collect()
}

fn lines(ran: &Ran) -> Vec<&str> {
    ran.stdout.lines().collect()
}

fn figure(text: &str) -> Value {
    text.parse::<f64>().unwrap().into()
}

#[test]
fn microkernel_prints_its_three_lines_and_leaves_the_clocks_alone() {
    let machine = board("");
    let ran = machine.run(&format!("{MICRO} -nit=5 --time 0.25")).expect(0);
    let [frequency, elapsed, "Launch result: 1"] = lines(&ran)[..] else { panic!("{ran:?}") };
    assert_near(&figure(frequency.strip_prefix("GPU frequency: ").unwrap()), 921.6e6, 0.01);
    let milliseconds = elapsed.strip_prefix("Elapsed time= ").unwrap();
    assert_near(&figure(milliseconds), 250.0, 0.005);
    assert_eq!(milliseconds.split_once('.').unwrap().1.len(), 2);
    assert_eq!(machine.board_log("writes.log"), [""; 0]);
    let [result] = &logged_results(&machine)[..] else { panic!("one result") };
    assert_eq!((&result["bench"], &result["clock"]["verdict"]), (&json!("reg"), &json!("unpinned")));
}

#[test]
fn microkernel_counts_iterations_and_pins_when_told_to() {
    for name in ["shm", "glb"] {
        let machine = board("");
        machine
            .run(&format!("compat microkernel --bench {name} -grid 3 -blk 33 -nit=101 -freq=min"))
            .expect(0);
        let result = &logged_results(&machine)[0];
        assert_eq!(result["bench"], name);
        assert_eq!(result["metrics"]["iterations"], 3 * 33 * 101);
        assert_eq!(result["clock"]["requested_hz"], 76_800_000);
    }
}

#[test]
fn microkernel_tells_a_wrong_answer_a_crash_and_a_hang_apart() {
    let args = format!("{MICRO} -time=0.01");
    let wrong = board("--fault corrupt").run(&args).expect(1);
    assert!(wrong.stdout.ends_with("Launch result: 0\n") && !wrong.stdout.contains("Elapsed"), "{wrong:?}");
    for (fault, code) in [("crash", 2), ("segfault", 2), ("hang", 3)] {
        let args = if fault == "hang" { format!("{args} --hang-after 1s") } else { args.clone() };
        assert_eq!(board(&format!("--fault {fault}")).run(&args).expect(code).stdout, "", "{fault}");
    }
}

#[test]
fn help_takes_one_dash_too() {
    assert!(Machine::plain().run("compat microkernel -help").expect(0).stdout.contains("--nit"));
}

#[test]
fn stream_prints_columns_of_twelve() {
    let machine = board("");
    let ran = machine.run("compat stream -s 10000").expect(0);
    let (lines, results) = (lines(&ran), logged_results(&machine));
    assert_eq!(lines[0], "Function    MBytes/sec  Min (sec)   Max         Average     ");
    assert_eq!((lines.len(), results.len()), (6, 5));
    let kernels = [("Copy", 2.0), ("Mul", 2.0), ("Add", 3.0), ("Triad", 3.0), ("Dot", 2.0)];
    for ((line, result), (name, arrays)) in lines[1..].iter().zip(&results).zip(kernels) {
        let samples: Vec<f64> = serde_json::from_value(result["samples_s"].clone()).unwrap();
        let best = samples[1..].iter().copied().fold(f64::INFINITY, f64::min);
        let rate = arrays * 8.0 * 10_000.0 / best / 1e6;
        assert!(line.starts_with(&format!("{name:<12}{rate:<12.3}{best:<12.5}")), "{line}");
        assert_eq!((line.len(), samples.len()), (60, 10));
        assert_eq!(result["params"]["timing"], "host");
    }
}

#[test]
fn stream_prints_csv_and_nothing_else() {
    let ran = board("").run("compat stream --arraysize 1025 --numtimes 2 --float --csv --device 0").expect(0);
    let lines = lines(&ran);
    let header =
        "function,num_times,n_elements,sizeof,max_mbytes_per_sec,min_runtime,max_runtime,avg_runtime";
    assert_eq!((lines[0], lines.len()), (header, 6));
    let ["Triad", "2", "1025", "4", rate, min, max, mean] = lines[4].split(',').collect::<Vec<_>>()[..]
    else {
        panic!("{ran:?}")
    };
    assert_near(&figure(rate), 3.0 * 4.0 * 1025.0 / min.parse::<f64>().unwrap() / 1e6, 1e-9);
    assert_eq!((max, mean), (min, min));
}

#[test]
fn stream_lists_the_gpus_and_refuses_one_that_is_not_there() {
    let machine = board("");
    assert_eq!(
        machine.run("compat stream --list").expect(0).stdout,
        "Devices:\n0: NVIDIA Tegra X1 (virtual)\n"
    );
    assert_eq!(machine.run("compat stream --device 1").expect(3).says(&["no GPU 1"]).stdout, "");
}

#[test]
fn norm_prints_each_repeat() {
    let machine = board("");
    let ran = machine.run("compat norm -m 30 -n 200 -repeat 2 -v").expect(0).says(&["GPU norm B"]);
    assert_eq!(
        lines(&ran),
        ["m   30, n  200", "normA 6405.00, normB 6405.00", "normA 6405.00, normB 6405.00"]
    );
    assert_eq!(logged_results(&machine)[0]["params"]["precision"], "f32");
}

#[test]
fn with_no_gpu_the_cpu_does_the_work() {
    let machine = Machine::plain();
    let ran = machine.run("compat norm").expect(0).says(&["on the CPU"]);
    assert_eq!(ran.stdout, format!("m 1000, n 1000\n{}", "normA 1498500.00, normB 1498500.00\n".repeat(5)));
    assert_eq!(lines(&machine.run("compat stream -s 1000 -n 3").expect(0)).len(), 6);
    assert!(machine.run(&format!("{MICRO} -nit=10")).expect(0).stdout.starts_with("Elapsed time= "));
    machine.run("compat microkernel -bench=shm -grid=1 -blk=1 -nit=1").expect(3).says(&["GPU"]);
}

#[test]
fn a_wrong_answer_gives_no_figure() {
    let machine = board("--fault corrupt");
    for args in ["compat stream -s 1000 -n 2", "compat norm -m 10 -n 10"] {
        assert_eq!(lines(&machine.run(args).expect(1).says(&["wrong"])).len(), 1, "{args}");
    }
}

#[test]
fn another_format_prints_the_records() {
    let results = board("").results("compat norm -m 3 -n 3", 0);
    assert_eq!((results.len(), &results[0]["metrics"]["norm"]), (1, &json!(9.0)));
}

#[test]
fn what_the_originals_misread_is_refused() {
    let machine = Machine::plain();
    let flags = [
        ("microkernel -bench=reg -blk=1 -nit=1 -grid=", "--grid"),
        ("microkernel -bench=reg -grid=1 -nit=1 -blk=", "--blk"),
        ("microkernel -bench=reg -grid=1 -blk=1 -nit=", "--nit"),
        ("microkernel -bench=reg -grid=1 -blk=1 -time=", "--time"),
        ("stream -s ", "--arraysize"),
        ("stream -n ", "--numtimes"),
        ("norm -m ", "-m <M>"),
        ("norm -n ", "-n <N>"),
        ("norm -repeat ", "--repeat"),
    ];
    for (start, flag) in flags {
        for value in ["-5", "''", "0", "12abc", "20ms", "1_0", "nan"] {
            machine.run(&format!("compat {start}{value}")).expect(2).says(&[flag, "allowed"]);
        }
    }
    for (args, cause) in [
        ("stream -s 1e6", "digits"),
        ("stream -n 1", "from 2"),
        ("stream --device -1", "--device"),
        ("stream --freq all", "--freq"),
        ("microkernel -bench=regs -grid=1 -blk=1 -nit=1", "reg, shm, glb"),
        ("microkernel -bench=reg -grid=1 -blk=1025 -nit=1", "1024"),
        ("microkernel -bench=reg -grid=1 -blk=1", "--time"),
        ("microkernel -bench=reg -blk=1 -nit=1", "--grid"),
    ] {
        machine.run(&format!("compat {args}")).expect(2).says(&[cause]);
    }
    assert!(machine.log_lines().is_empty());
}
