//! `--device opencl` on PoCL, a real driver for the CPU. `faults.cpp` makes it misbehave.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use serde_json::{Value, json};

use super::row;
use crate::support::{Machine, Ran, assert_noted, finish, repository};

/// The size leaves elements after the last whole tile.
const SMALL: &str = "--device opencl --size 50021 --repeat 3 --format json";

fn scratch(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

fn with_pocl(machine: Machine) -> Machine {
    fs::create_dir(machine.path("opencl-vendors")).unwrap();
    symlink("/etc/OpenCL/vendors/pocl.icd", machine.path("opencl-vendors/pocl.icd")).unwrap();
    machine
}

fn run(machine: &Machine, faults: &str, args: &str) -> Ran {
    static BUILT: OnceLock<()> = OnceLock::new();
    let (library, mut command) = (scratch("opencl-faults.so"), machine.jetbench(args));
    if !faults.is_empty() {
        BUILT.get_or_init(|| {
            let mut compiler = Command::new("g++");
            compiler.args(["-shared", "-fPIC", "-Wall", "-Werror", "-o"]).arg(&library);
            compiler.arg(repository("tests/e2e/opencl/faults.cpp"));
            finish(compiler.args(["-Wl,--no-as-needed", "-l:libOpenCL.so.1"])).expect(0);
        });
        command.env("OPENCL_DYLIB_PATH", library).env("OPENCL_FAULTS", faults);
    }
    // The tests share their compiled kernels.
    finish(command.env("POCL_CACHE_DIR", scratch("pocl")))
}

fn results(machine: &Machine, faults: &str, args: &str, code: i32) -> Vec<Value> {
    run(machine, faults, &format!("run {SMALL} {args}")).expect(code).json_lines()
}

fn statuses(records: &[Value]) -> Vec<&str> {
    records.iter().map(|record| record["status"].as_str().unwrap()).collect()
}

#[test]
#[ignore = "needs ocl-icd-libopencl1 and pocl-opencl-icd"]
fn every_case_is_right_and_a_flipped_bit_makes_each_wrong() {
    let machine = with_pocl(Machine::plain());
    let records = results(&machine, "", "stream stream.nstream", 0);
    assert_eq!(statuses(&records), ["ok"; 6]);
    for (record, arrays) in records.iter().zip([2.0, 2.0, 3.0, 3.0, 2.0, 4.0]) {
        assert_eq!(record["metrics"]["work"].as_f64(), Some(arrays * 50021.0 * 8.0));
        assert_eq!(record["samples_s"].as_array().unwrap().len(), 3);
    }
    let records = results(&machine, "corrupt", "stream stream.nstream", 1);
    assert_eq!(statuses(&records), ["wrong"; 6]);
    assert_noted(&records[0], &["2 wrong values", "at index 0"]);
    assert!(records.iter().all(|record| record["metrics"]["work_per_s"].is_null()));
}

#[test]
#[ignore = "needs ocl-icd-libopencl1 and pocl-opencl-icd"]
fn launches_that_do_nothing_abort_or_hang_give_no_figure() {
    let machine = with_pocl(Machine::plain());
    for bench in ["stream.dot", "stream.nstream"] {
        assert_eq!(statuses(&results(&machine, "idle", &format!("{bench} --timing host"), 1)), ["wrong"]);
    }
    assert_eq!(statuses(&results(&machine, "abort", "stream.copy stream.dot", 3)), ["crashed"; 2]);
    assert_eq!(statuses(&results(&machine, "hang", "stream.copy --hang-after 0.2s", 3)), ["hung"]);
}

#[test]
#[ignore = "needs ocl-icd-libopencl1 and pocl-opencl-icd"]
fn a_device_without_f64_skips_those_cases_and_sums_f32_exactly() {
    let machine = with_pocl(Machine::plain());
    let records = results(&machine, "no-f64", "", 0);
    assert_eq!(statuses(&records), ["skipped"; 5]);
    assert_noted(&records[0], &["no f64", "--precision f32"]);
    run(&machine, "no-f64", "soak --device opencl").expect(3).says(&["no f64"]);
    assert!(run(&machine, "no-f64", "list").expect(0).stdout.contains("without f64"));
    // Each of three work-items sums far past what a float holds.
    let args = "stream.triad stream.dot --precision f32 --grid 1 --block 3";
    assert_eq!(statuses(&results(&machine, "no-f64", args, 0)), ["ok"; 2]);
}

#[test]
#[ignore = "needs ocl-icd-libopencl1 and pocl-opencl-icd"]
fn work_is_fitted_to_the_device_or_refused() {
    let machine = with_pocl(Machine::plain());
    let shrunk = run(&machine, "small-arrays", "run stream.copy --device opencl --repeat 1 --format json");
    assert_eq!(shrunk.expect(0).json_lines()[0]["params"]["size"], 1 << 16);
    for (faults, flag, advice) in [
        ("small-arrays", "--size 2MiB", "fits"),
        ("small-groups", "--block 128", "smaller --block"),
        ("", "--grid 2000000000", "more work-groups"),
    ] {
        assert_noted(&results(&machine, faults, &format!("stream.copy {flag}"), 3)[0], &[advice]);
    }
}

#[test]
#[ignore = "needs ocl-icd-libopencl1 and pocl-opencl-icd"]
fn a_record_has_the_boards_clock_only_for_its_gpu_and_is_never_compared_with_cuda() {
    let machine = with_pocl(Machine::board("nano-2gb"));
    let on_cpu = results(&machine, "", "stream.triad", 0).remove(0);
    assert!(on_cpu["case"].as_str().unwrap().starts_with("stream.triad f64 size=50021 device=opencl gpu="));
    assert_eq!((&on_cpu["device"]["kind"], &on_cpu["clock"]["verdict"]), (&json!("cpu"), &json!("unpinned")));
    for path in ["/clock/measured_hz", "/clock/source", "/device/sms", "/metrics/share_of_limit"] {
        assert!(on_cpu.pointer(path).is_none_or(Value::is_null), "{path} in {on_cpu}");
    }
    let on_gpu = results(&machine, "as-gpu small-groups", "stream.triad stream.dot --freq 307.2MHz", 0);
    assert_eq!(statuses(&on_gpu), ["ok"; 2]);
    for record in on_gpu {
        let clock = &record["clock"];
        assert_eq!(record["params"]["block"], 64);
        assert_eq!([&clock["verdict"], &clock["source"]], ["set", "sysfs"]);
        assert_eq!(clock["measured_hz"], 307_200_000);
        assert!(record["metrics"]["share_of_limit"].is_null());
    }
    let on_cuda = machine.results("run stream.triad --size 50021 --repeat 3", 0).remove(0);
    let [old, new] = [&on_cuda, &on_cpu].map(|record| record["run"].as_str().unwrap());
    let compared = machine.run(&format!("compare {old} {new}")).expect(4);
    assert!(compared.stdout.contains("only in the new run"), "{compared:?}");
}

#[test]
#[ignore = "needs ocl-icd-libopencl1 and pocl-opencl-icd"]
fn a_soak_checks_its_rounds() {
    let machine = with_pocl(Machine::plain());
    let soak = "soak --device opencl --size 50021 --duration 0.3s --format json";
    let passed = run(&machine, "", soak).expect(0).says(&["no round counts as throttled"]).json_lines();
    assert!(passed[0]["case"].as_str().unwrap().starts_with("soak device=opencl"));
    assert_eq!(passed[0]["params"]["load"], json!(["stream.nstream f64 size=50021 device=opencl"]));
    // The output of the launch before must not pass for that of one that did nothing.
    let failed = run(&machine, "idle", &format!("{soak} stream.triad --timing host")).expect(1);
    assert_eq!(failed.json_lines()[0]["status"], "wrong");
}

#[test]
#[ignore = "needs ocl-icd-libopencl1 and pocl-opencl-icd"]
fn list_and_doctor_show_the_devices_and_outlive_a_broken_driver() {
    let machine = with_pocl(Machine::plain());
    let device = row(machine.results("list", 0), "name", "opencl:0");
    let about = device["about"].as_str().unwrap();
    assert!(about.contains("a CPU, through OpenCL (Portable Computing Language"), "{about}");
    let finding = row(machine.results("doctor", 0), "check", "opencl");
    assert_eq!([&finding["status"], &finding["detail"]], ["ok", &format!("opencl:0 is {about}")]);
    machine.run("run --device opencl:7").expect(2).says(&["no such device", "opencl:0"]);
    run(&machine, "crash-at-start", "list").expect(0).says(&["no opencl device", "SIGABRT"]);
    Machine::plain().run("run --device opencl").expect(3).says(&["finds no driver", "/etc/OpenCL/vendors"]);
}
