//! The readers, on samples that follow the print statements of each program's source. The numbers are made up.

mod babelstream;

use std::collections::BTreeMap;

use super::scanner::Scanner;
use crate::plan::ProgramPlan;
use crate::record::Latencies;
use crate::run::exec::figure::ProgramFigure;
use crate::run::exec_messages::{OwnKernel, OwnRate};

#[derive(Debug, Default, PartialEq)]
struct Found {
    rate: Option<OwnRate>,
    timed_s: f64,
    summary: Latencies,
    latencies_ns: Vec<u64>,
    metrics: BTreeMap<String, f64>,
    kernels: Vec<OwnKernel>,
    others: Vec<ProgramFigure>,
    missing: Option<String>,
}

impl Found {
    /// The rate, its work, and the time that was timed.
    #[track_caller]
    fn assert_rate(&self, expected: [f64; 3]) {
        let rate = self.rate.expect("no rate");
        let is_near = |(found, expected): (f64, f64)| (found / expected - 1.0).abs() < 1e-4;
        assert!([rate.per_s, rate.work, self.timed_s].into_iter().zip(expected).all(is_near), "{self:?}");
        assert_eq!(self.missing, None);
    }
}

/// Also checks that it makes no difference how the output is cut into reads.
fn scan(plan: &ProgramPlan, arguments: &str, output: &[u8]) -> Found {
    let [whole, in_pieces] = [output.len().max(1), 7].map(|size| {
        let (mut scanner, mut found) = (Scanner::of_stdout(plan).with_arguments(arguments), Found::default());
        for figure in output.chunks(size).chain([&b"\n"[..]]).flat_map(|bytes| scanner.feed(bytes)) {
            match figure {
                ProgramFigure::Rate(rate) => found.rate = Some(rate),
                ProgramFigure::Timed(timed_s) => found.timed_s = timed_s,
                ProgramFigure::Summary(summary) => found.summary = summary,
                ProgramFigure::Latency(ns) => found.latencies_ns.push(ns),
                ProgramFigure::Metric(name, value) => drop(found.metrics.insert(name, value)),
                ProgramFigure::Kernel(kernel) => found.kernels.push(*kernel),
                other => found.others.push(other),
            }
        }
        Found { missing: Scanner::missing(&[scanner]), ..found }
    });
    assert_eq!(whole, in_pieces);
    whole
}

fn parsed(program: &str, output: &str) -> Found {
    scan(&ProgramPlan { parse: program.parse().ok(), ..ProgramPlan::default() }, "", output.as_bytes())
}

fn captured(captures: &[&str], output: &[u8]) -> Found {
    let capture = captures.iter().map(|capture| capture.parse().unwrap()).collect();
    scan(&ProgramPlan { capture, ..ProgramPlan::default() }, "", output)
}

fn trtexec(lines: &str) -> Found {
    let stamped = lines.lines().map(|line| match line.trim().strip_prefix("[V] ") {
        Some(verbose) => format!("[03/01/2026-10:00:00] [V] {verbose}\n"),
        None => format!("[03/01/2026-10:00:00] [I] {}\n", line.trim()),
    });
    parsed("trtexec", &stamped.collect::<String>())
}

#[test]
fn trtexec_from_version_8() {
    for (percentiles, end_to_end, p90_s) in [
        (
            "percentile(99%) = 16 ms",
            "End-to-End Host Latency: min = 70 ms, max = 90 ms, median = 80 ms",
            None,
        ),
        ("percentile(90%) = 12 ms, percentile(95%) = 13 ms, percentile(99%) = 16 ms", "", Some(0.012)),
    ] {
        let found = trtexec(&format!(
            "Batch: Explicit
            Warmup completed 20 queries over 200 ms
            Timing trace has 300 queries over 3.2 s
            Average on 10 runs - GPU latency: 7 ms - Host latency: 8 ms (enqueue 1 ms)
            === Performance summary ===
            Throughput: 93.75 qps
            Latency: min = 7 ms, max = 2e+01 ms, mean = 10 ms, median = 8 ms, {percentiles}
            {end_to_end}
            Enqueue Time: min = 0.4 ms, max = 2 ms, mean = 0.6 ms, median = 0.5 ms, percentile(99%) = 1 ms
            H2D Latency: min = 0.1 ms, max = 1 ms, mean = 0.3 ms, median = 0.25 ms, percentile(99%) = 1 ms
            GPU Compute Time: min = 6 ms, max = 19 ms, mean = 9 ms, median = 7 ms, percentile(99%) = 15 ms
            D2H Latency: min = 0.1 ms, max = 1 ms, mean = 0.2 ms, median = 0.125 ms, percentile(99%) = 1 ms
            Total Host Walltime: 3.2 s
            Total GPU Compute Time: 2.7 s
            [V] Throughput: 5 is how this prose might start
            [V] Latency: the sum of three parts"
        ));
        found.assert_rate([93.75, 300.0, 3.2]);
        assert_eq!(found.summary.percentiles(), [Some(0.008), p90_s, Some(0.016), None]);
        assert_eq!(
            (found.summary.count, found.summary.mean_s, found.summary.max_s),
            (300, Some(0.01), Some(0.02))
        );
        assert_eq!(Vec::from_iter(found.metrics.into_values()), [0.000125, 0.0005, 0.007, 0.00025]);
    }
}

#[test]
fn trtexec_7_also_where_it_prints_no_throughput() {
    for (batch, queries, qps, expected) in
        [("4", 1200, 375, [375.0, 1200.0, 3.2]), ("Explicit", 0, 0, [93.75, 300.0, 3.2])]
    {
        let found = trtexec(&format!(
            "Batch: {batch}
            Timing trace has {queries} queries over 3.2 s
            Host Latency
            min: 7 ms (end to end 70 ms)
            max: 20 ms (end to end 90 ms)
            mean: 10 ms (end to end 80 ms)
            median: 8 ms (end to end 80 ms)
            percentile: 16 ms at 99% (end to end 88 ms at 99%)
            throughput: {qps} qps
            walltime: 3.2 s
            Enqueue Time
            median: 0.5 ms
            GPU Compute
            mean: 9 ms
            median: 7 ms
            percentile: 15 ms at 99%
            total compute time: 2.7 s"
        ));
        found.assert_rate(expected);
        assert_eq!(
            (found.summary.count, found.summary.p99_s, found.summary.max_s),
            (300, Some(0.016), Some(0.02))
        );
        assert_eq!(found.metrics["gpu_compute_s"], 0.007);
    }
}

#[test]
fn trtexec_5_and_6_give_a_mean_and_no_tail() {
    for mark in ["", "[I] "] {
        let line = |ms| {
            format!(
                "{mark}Average over 10 runs is 1 ms (host walltime is {ms} ms, 99% percentile time is 9).\n"
            )
        };
        let found = parsed("trtexec", &(line(4) + &line(6)));
        found.assert_rate([200.0, 20.0, 0.1]);
        assert_eq!((found.summary.count, found.summary.p99_s), (20, None));
    }
}

#[test]
fn llama_bench_in_each_format() {
    let tests = [(512, 0, 400), (0, 128, 16)];
    let each = |test: fn(u32, u32, u32) -> String| tests.map(|(prompt, new, rate)| test(prompt, new, rate));
    let md = "| model | size | params | backend | ngl | test | t/s |\n| --- | ---: | ---: | --- | --: | ---: | ---: |
| llama 1B Q4_0 | 727.75 MiB | 1.24 B | CUDA | 99 | pp512 | 400.00 ± 3.10 |
| llama 1B Q4_0 | 727.75 MiB | 1.24 B | CUDA | 99 | tg128 | 16.00 ± 0.02 |\n\nbuild: 0123abcd (5000)";
    let csv = each(|p, g, r| format!(r#""0123abcd","ARMv8, rev 1","{p}","{g}","0","9","{r}.000000","0.5""#));
    let csv =
        format!("build_commit,cpu_info,n_prompt,n_gen,n_depth,avg_ns,avg_ts,stddev_ts\n{}", csv.join("\n"));
    let sql = each(|p, g, r| {
        format!(
            "INSERT INTO llama_bench (build_commit, cpu_info, n_prompt, n_gen, avg_ts, stddev_ts) VALUES ('0123abcd', 'a', 'b', '{p}', '{g}', '{r}.0', '0.5');"
        )
    });
    let sql = format!(
        "CREATE TABLE IF NOT EXISTS llama_bench (\n  n_gen INTEGER,\n  avg_ts REAL\n);\n\n{}",
        sql.join("\n")
    );
    let members = each(|p, g, r| {
        format!(
            "\"cpu_info\": \"a}}\",\n\"n_prompt\": {p},\n\"n_gen\": {g},\n\"avg_ts\": {r}.0,\n\"samples_ns\": [ 1, 1, 1 ],\n\"samples_ts\": [ 1, 2, 3 ]"
        )
    });
    let json = format!("[\n  {{\n{}\n  }}\n]", members.join("\n  },\n  {\n"));
    let jsonl = members.map(|members| format!("{{{}}}\n", members.replace('\n', " "))).concat();
    let older = md.replace("pp512", "pp 512").replace("tg128", "tg 128");
    for (output, timed_s) in
        [(md, 8.0), (&older, 8.0), (&csv, 8.0), (&sql, 8.0), (&json, 24.0), (&jsonl, 24.0)]
    {
        let found = parsed("llama-bench", output);
        found.assert_rate([16.0, 128.0, timed_s]);
        assert_eq!(found.metrics, [("pp512".into(), 400.0), ("tg128".into(), 16.0)].into(), "{output}");
    }
}

#[test]
fn llama_bench_keeps_every_test_apart() {
    let rows = ["tg32", "tg32", "pp8+tg32 @ d256"].map(|test| format!("| m | {test} | 5.00 ± 0.10 |\n"));
    let names = Vec::from_iter(parsed("llama-bench", &rows.concat()).metrics.into_keys());
    assert_eq!(names, ["pp8+tg32@d256", "tg32", "tg32_2"]);
}

#[test]
fn a_reader_that_finds_nothing_says_what_it_looked_for() {
    for (program, wanted) in [("trtexec", "Throughput"), ("llama-bench", "t/s"), ("babelstream", "Triad")] {
        let found = parsed(program, "[I] Throughput: nan qps\n| a | tg1 | -1 ± 0 |\nTriad 1 2 3 4\n");
        assert!(found.rate.is_none() && found.missing.unwrap().contains(wanted), "{program}");
    }
}

#[test]
fn a_capture_takes_every_match_whatever_surrounds_it() {
    let output = b"\xff took 1.5 \xc2\xb5s, took 2 \xc2\xb5s\r\x1b[1mtook \x1b[32m3e3\x1b[0m \xc2\xb5s\r\nfps 29\nfps 30";
    let found = captured(&[r"latency_us=took (\S+) µs", r"fps=^fps (\d+)$"], output);
    assert_eq!((found.latencies_ns, found.metrics["fps"]), (vec![1500, 2000, 3_000_000], 30.0));
    assert_eq!((found.others, found.missing), (vec![], None));
}

#[test]
fn a_bad_value_or_an_endless_line_costs_nothing_else() {
    let output = [&b"t=-1\nt=nan\nt=\xff\nt=1,5\n"[..], &[b'x'; 200_000], b"\nt=2\n"].concat();
    let mut scanner = Scanner::of_stdout(&ProgramPlan {
        capture: [r"latency_s=t=(\S+)", "never=z(9)"].map(|capture| capture.parse().unwrap()).into(),
        ..ProgramPlan::default()
    });
    let found: Vec<_> = output.chunks(4096).flat_map(|bytes| scanner.feed(bytes)).collect();
    assert!(found[..5].iter().all(|figure| matches!(figure, ProgramFigure::Ignored(_))), "{found:?}");
    assert_eq!(found[5..], [ProgramFigure::Latency(2_000_000_000)]);
    assert_eq!(Scanner::missing(&[scanner]).unwrap(), "--capture 'never=z(9)' found no number in the output");
}
