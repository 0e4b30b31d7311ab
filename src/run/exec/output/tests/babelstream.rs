//! BabelStream's layouts, from version 3.4 to its development branch.

use super::{Found, parsed, scan};
use crate::plan::{KnownProgram, ProgramPlan};
use crate::run::exec_messages::Statistic;

const TABLE: &str =
    "Function    MBytes/sec  Min (sec)   Max         Average\nTriad 15000.000 0.05369 0.06 0.055";

fn with_arguments(arguments: &str, output: &str) -> Found {
    let plan = ProgramPlan { parse: Some(KnownProgram::BabelStream), ..ProgramPlan::default() };
    scan(&plan, arguments, output.as_bytes())
}

#[test]
fn as_a_table_or_csv_in_any_unit() {
    let table = |unit| {
        format!(
            "BabelStream\nRunning kernels 100 times\nInit: 0.5 s (=1600.0 MBytes/sec)
Function    {unit}  Min (sec)   Max         Average
Copy        20000.000   0.02000     0.04000     0.03000
Triad       15000.000   0.04000     0.06000     0.05000
Dot         10000.000   0.01000     0.03000     0.02000"
        )
    };
    let csv = |unit| {
        format!(
            "function,num_times,n_elements,sizeof,{unit},min_runtime,max_runtime,avg_runtime
Copy,100,1000,8,20000,0.02,0.04,0.03\nTriad,100,1000,8,15000,0.04,0.06,0.05\nDot,100,1000,8,1e+04,0.01,0.03,0.02"
        )
    };
    for (output, unit) in [
        (table("MBytes/sec"), 1e6),
        (table("MiBytes/sec"), 1048576.0),
        (table("GB/s"), 1e9),
        (csv("max_mbytes_per_sec"), 1e6),
        (csv("max_MiB_per_sec"), 1048576.0),
    ] {
        let found = parsed("babelstream", &output);
        found.assert_rate([15000.0 * unit, 600.0 * unit, 10.0]);
        assert_eq!((found.metrics.len(), found.metrics["dot_bytes_per_s"]), (3, 1e4 * unit));
    }
    let triad_only = "Running triad 100 times\n-----\nRuntime (seconds): 4.00000\nBandwidth (GB/s):  15.000";
    parsed("babelstream", triad_only).assert_rate([15e9, 60e9, 4.0]);
}

#[test]
fn a_rounded_size_is_exact_only_where_the_arguments_agree_with_it() {
    for (arguments, array, size, is_rounded) in [
        ("", "268.4 MB (=0.3 GB)", 1 << 25, false),
        ("", "256.0 MiB (=0.2 GiB)", 1 << 25, false),
        ("-n 5 -s 9 --arraysize 1000001", "8.0 MB (=0.0 GB)", 1_000_001, false),
        ("-s 1000001", "8000.0 KB (=8.0 MB)", 1_000_001, false),
        ("-s 5", "8.0 MB (=0.0 GB)", 1_000_000, true),
        ("", "8.0 MB (=0.0 GB)", 1_000_000, true),
    ] {
        let kernel = &with_arguments(arguments, &format!("Precision: double\nArray size: {array}\n{TABLE}"))
            .kernels[0];
        assert_eq!(
            (kernel.setup.size, kernel.setup.size_is_rounded),
            (Some(size), is_rounded),
            "{arguments} {array}"
        );
        assert_eq!(kernel.rate.work, 24.0 * size as f64);
    }
    let tiny = parsed("babelstream", &format!("Precision: float\nArray size: 0.0 MB (=0.0 GB)\n{TABLE}"));
    assert_eq!((tiny.kernels[0].setup.size, tiny.kernels[0].rate.per_s), (None, 15e9));
}

#[test]
fn the_model_and_device_are_taken_from_whichever_line_has_them() {
    for (lines, model, device) in [
        ("Implementation: SYCL2020 USM\nUsing SYCL device Orin", Some("SYCL2020 USM"), Some("Orin")),
        ("Using OpenCL device Orin\r\nDriver: 3.1", Some("OpenCL"), Some("Orin")),
        ("CUDA Device 0: \"Orin\" 8 SMs(8,7) Memory: 1 MHz", Some("CUDA"), Some("Orin")),
        ("Using CUDA device: (device name unavailable)\nThrust backend: OMP", Some("Thrust (OMP)"), None),
        ("Using TBB partitioner: auto_partitioner", None, None),
    ] {
        let setup = parsed("babelstream", &format!("{lines}\n{TABLE}")).kernels.remove(0).setup;
        assert_eq!((setup.model.as_deref(), setup.device.as_deref()), (model, device));
    }
}

#[test]
fn repetitions_that_were_timed_together_give_a_mean() {
    let csv =
        |row| format!("function,num_times,n_elements,sizeof,max_GB_per_sec,min_runtime,max,avg\nTriad,{row}");
    for (output, statistic) in [
        (format!("Running  Classic kernels 9 times in  Classic order \n{TABLE}"), Statistic::Best),
        (format!("Running  Classic kernels 9 times in  Isolated order \n{TABLE}"), Statistic::Mean),
        (csv("9,1000,4,15,8e-07,9e-07,8.5e-07"), Statistic::Best),
        (csv("9,1000,4,15,8e-07,8e-07,8e-07"), Statistic::Mean),
        (csv("9,1000,4,15,7.2e-06"), Statistic::Mean),
        ("Runtime (seconds): 4.00000\nBandwidth (GB/s):  15.000".into(), Statistic::Mean),
    ] {
        let kernel = &parsed("babelstream", &output).kernels[0];
        assert_eq!((kernel.setup.statistic, kernel.rate.per_s), (statistic, 15e9), "{output}");
    }
}

#[test]
fn a_rate_with_fewer_digits_than_its_time_follows_from_the_time() {
    let output =
        "Number of elements: 33554432\nPrecision: double\nFunction TB/s\nTriad 0.015 0.05200 0.06 0.055";
    assert_eq!(parsed("babelstream", output).kernels[0].rate.per_s, f64::from(24 << 25) / 0.052);
}

#[test]
fn nstream_alone_prints_no_repetitions_so_the_arguments_give_them() {
    let found =
        with_arguments("--nstream-only -n 20", "Function MBytes/sec\nNstream 15000.000 0.04 0.06 0.05");
    found.assert_rate([15e9, 6e8, 1.0]);
}
