//! The commands that read logs: on logs written here, and on those of virtual boards.

mod baseline;
mod boards;
mod compare;
mod formats;
mod report;
mod show;
mod trend;
mod whole_runs;

use std::fs;

use serde_json::{Value, json};

use crate::support::Machine;

/// Text that is markup, a formula or an escape sequence to whatever takes it for more than text.
const MARKUP: &str = "=1+1 <b>|[x](y)\u{1b}[2J\"\n";

/// A held result that moved 1 GB in about `seconds`.
fn result(case: &str, seconds: f64) -> Value {
    json!({
        "kind": "result", "bench": case, "case": format!("{case} gpu=max emc=max cpu=max"), "status": "ok",
        "samples_s": ([1.0, 1.001, 0.999, 1.002, 0.998].map(|sample| sample * seconds)),
        "metrics": {"time_s": seconds, "work": 1e9, "work_unit": "byte", "work_per_s": 1e9 / seconds},
        "clock": {"requested_hz": 921_600_000, "measured_hz": 921_600_000, "verdict": "held"},
    })
}

fn with(mut line: Value, fields: Value) -> Value {
    line.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    line
}

/// The text of a whole log. Every line gets the fields of `common`.
fn log(common: Value, results: &[Value]) -> String {
    let end = json!({"kind": "end", "verdict": "pass", "reason": "done"});
    let lines = [json!({"kind": "start"})].into_iter().chain(results.iter().cloned()).chain([end]);
    let stamp = with(json!({"schema": 1, "run": "r", "run_seq": 1}), common);
    lines.map(|line| format!("{}\n", with(stamp.clone(), line))).collect()
}

/// A log as a power cut leaves it.
fn without_end(log: &str) -> &str {
    &log[..log.len() - 20]
}

fn machine_with(files: &[(&str, &str)]) -> Machine {
    let machine = Machine::plain();
    for (name, text) in files {
        fs::create_dir_all(machine.path(name).parent().unwrap()).unwrap();
        fs::write(machine.path(name), text).unwrap();
    }
    machine
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no {part:?} in:\n{text}");
    }
}
