//! `--beside`, and a program on a trace's time line.

use serde_json::Value;

use super::*;
use crate::service::Service;
use crate::support::{assert_near, assert_noted};
use crate::trace::{marks, samples};

/// Reports a third of its rate, and thrice its latency, if it finds the GPU busy. It first outlasts `gpu.linger_s` of
/// earlier work, and looks several times, since the load rests for each check.
const SENSITIVE: &str = r#"
    exec > "$JETBENCH_EVENTS"
    rate=30 ms=10
    for _ in 1 2 3 4; do
        sleep 0.15
        if [ "$(cat "$JETBENCH_SYSROOT/sys/devices/gpu.0/load")" -gt 500 ]; then rate=10 ms=30; break; fi
    done
    echo "metric rate $rate"
    for _ in $(seq 100); do echo "latency 0.0$ms"; done
"#;

#[test]
fn the_program_is_measured_alone_and_under_load_at_each_point() {
    let machine = with_script(Machine::board("nano-2gb"), SENSITIVE);
    fs::write(machine.path("plan.toml"), "beside = 'reg'\nname = 'app'\ntrace = true").unwrap();
    for with_service in [false, true] {
        let _service = with_service.then(|| Service::start(&machine));
        let results = machine.results("exec --plan plan.toml --freq min,max -- sh script", 0);
        assert_eq!(results.len(), 4);
        for pair in results.chunks(2) {
            assert_eq!([&pair[0]["subject"], &pair[1]["subject"]], ["exec app", "exec app beside=reg"]);
            assert!(pair[0]["point"] == pair[1]["point"] && pair[0]["metrics"]["beside"].is_null());
            let beside = &pair[1]["metrics"]["beside"];
            ["slowdown", "p50_slowdown", "p99_slowdown"]
                .iter()
                .for_each(|it| assert_near(&beside[it], 3.0, 0.02));
            assert!(
                beside["rounds"].as_u64() >= Some(1)
                    && !pair[1]["note_kinds"].to_string().contains("gpu_busy")
            );
        }
    }
    assert_eq!(marks(&samples(&machine)).iter().filter(|mark| *mark == "beside: load reg").count(), 4);
    for command in ["show", "report -o -"] {
        assert!(
            machine.run(command).expect(0).stdout.contains("times as slow as alone: rate 3.00"),
            "{command}"
        );
    }
}

#[test]
fn a_wrong_answer_of_the_load_fails_the_board_and_gives_no_slowdown() {
    let script = r#"[ -e ran ] || exec touch ran
        touch "$JETBENCH_SYSROOT/.virtual/faults/corrupt"
        until [ -s "$JETBENCH_SYSROOT/.virtual/faults.log" ]; do sleep 0.05; done"#;
    let machine = with_script(Machine::board("nano-2gb"), script);
    let results = machine.results("exec --beside reg -- sh script", 1);
    assert_eq!(
        results.iter().map(|result| &result["status"]).collect::<Vec<_>>(),
        ["ok", "wrong", "skipped"]
    );
    assert_eq!((&results[1]["bench"], &results[2]["metrics"]["beside"]), (&"reg".into(), &Value::Null));
    assert_eq!(machine.log_lines().last().unwrap()["verdict"], "fail");
}

#[test]
fn a_resume_measures_the_program_alone_again_for_its_slowdown() {
    let script = "echo >> runs; [ $(wc -l < runs) != 2 ]";
    let machine = with_script(Machine::board("nano-2gb"), script);
    machine.run("exec --beside reg -- sh script").expect(1);
    machine.run("exec --beside glb --resume latest -- sh script").expect(2).says(&["'beside'"]);
    let results = machine.results("exec --beside reg --resume latest -- sh script", 0);
    assert!(results.len() == 3 && results[2]["metrics"]["beside"]["slowdown"].is_f64());
    assert_eq!(fs::read_to_string(machine.path("runs")).unwrap().len(), 4);
}

#[test]
fn a_load_that_cannot_run_is_no_pass() {
    let machine = Machine::plain();
    machine.run("exec --beside straem -- true").expect(2).says(&["--beside", "stream"]);
    machine.run("exec --beside switch -- true").expect(2).says(&["is no load"]);
    assert_noted(&machine.results("exec --beside fma.f32 -- true", 3)[1], &["did not keep going", "GPU"]);
}

#[test]
fn a_trace_has_the_programs_stretches_and_its_longest_latency() {
    let script =
        "exec > $JETBENCH_EVENTS; echo begin; echo latency 0.01; echo latency 0.5; sleep 1; echo end";
    let machine = with_script(Machine::board("nano-2gb"), script);
    machine.run("exec --trace 1h --warmup 1 --name app -- sh script").expect(0);
    let traced = samples(&machine);
    let run = ["command: run", "stretch: timed stretch", "stretch ends", "command ends", "case ends"];
    assert_eq!(marks(&traced), [&["case: exec app", "command: warm-up", "command ends"][..], &run].concat());
    let latencies = &traced.last().unwrap()["latencies"];
    assert!(latencies["count"] == 4 && latencies["max_s"] == 0.5, "{latencies}");
    assert_near(&latencies["mean_s"], 0.255, 1e-9);

    machine.run("exec --trace -- true").expect(0);
    assert!(marks(&samples(&machine)).ends_with(&run.map(String::from)));
}
