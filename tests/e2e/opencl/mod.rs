//! `--device opencl` on a machine without it: what is refused, and what is said to be missing.

mod pocl;

use std::fs;

use serde_json::Value;

use crate::support::{Machine, finish};

/// The row of `doctor` or `list` whose `key` is `value`.
#[track_caller]
fn row(rows: Vec<Value>, key: &str, value: &str) -> Value {
    rows.into_iter().find(|row| row[key] == value).unwrap()
}

#[test]
fn without_opencl_each_command_says_what_is_missing() {
    let machine = Machine::plain();
    machine.run("run --device opencl").expect(3).says(&["OpenCL's loader", "pocl-opencl-icd"]);
    // This hides the PC's own loader, if it has one.
    fs::write(machine.path("libOpenCL.so.1"), "").unwrap();
    let run = |args| finish(machine.jetbench(args).env("LD_LIBRARY_PATH", machine.path("")));
    for args in ["run --device opencl", "soak --device opencl:1"] {
        run(args).expect(3).says(&["libOpenCL.so.1", "ocl-icd-libopencl1"]);
    }
    assert!(machine.log_lines().is_empty());
    run("list").expect(0).says(&["no opencl device", "libOpenCL.so.1"]);
    let finding = row(run("doctor --format json").expect(0).json_lines(), "check", "opencl");
    assert_eq!(finding["status"], "skipped");
    assert!(finding["detail"].to_string().contains("libOpenCL.so.1"), "{finding}");
}

#[test]
fn what_needs_cuda_is_refused_before_anything_is_pinned() {
    let machine = Machine::board("nano-2gb");
    for (args, parts) in [
        ("run stream fma --device opencl", ["fma.", "stream.triad"]),
        ("soak burn --device opencl", ["burn", "stream.nstream"]),
        ("run --device opencl --counters", ["--counters", "--device opencl"]),
        ("run --device opencl --warp-timers", ["--warp-timers", "--device opencl"]),
        ("run --device opencl --memory pinned", ["--memory", "--device opencl"]),
        ("run --device opencl --threads 2", ["--threads", "--device opencl"]),
        ("soak --device opencl --min-clock 300MHz", ["--min-clock", "--device opencl"]),
        ("list --counters --device opencl", ["counters", "--device opencl"]),
        ("run --device opencl:", ["--device", "opencl:N"]),
        ("run --device opencl:-1", ["--device", "opencl:N"]),
    ] {
        machine.run(args).expect(2).says(&parts);
    }
    assert!(machine.board_log("writes.log").is_empty() && machine.log_lines().is_empty());
}
