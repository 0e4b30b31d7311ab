//! Which series there are, on stdout and in the service's textfile.

use std::os::unix::fs::{PermissionsExt, symlink};

use super::*;
use crate::service::{Service, configure};

/// The values of the series of that name whose line has all of these parts.
fn values(text: &str, name: &str, parts: &[&str]) -> Vec<f64> {
    let named = text.lines().filter(|line| line.starts_with(&format!("jetbench_{name}{{")));
    let found = named.filter(|line| parts.iter().all(|part| line.contains(part)));
    found.map(|line| line.rsplit_once("} ").unwrap().1.parse().unwrap()).collect()
}

fn switch_on(machine: &Machine, fault: &str) {
    fs::write(machine.sysroot().join(".virtual/faults").join(fault), "").unwrap();
}

#[test]
fn the_figures_are_the_records_own_and_a_newer_failure_takes_their_place() {
    let machine = Machine::board("nano");
    let live = machine.run(&format!("run {QUICK} --format prometheus")).expect(0).stdout;
    let record = machine.results("show", 0).remove(0);
    let rate = record["metrics"]["work_per_s"].as_f64().unwrap();
    assert_eq!(values(&live, "case_work_per_second", &["unit=\"byte\"", "virtual=\"true\""]), [rate]);
    assert_eq!(values(&live, "case_requested_clock_hertz", &["clock=\"gpu\""]), [921.6e6]);
    assert!(record["power"]["mean_w"].is_number() && !live.contains("watts"), "too short for the sensor");

    switch_on(&machine, "corrupt");
    machine.run(&format!("run {QUICK}")).expect(1);
    for runs in ["previous latest", "latest previous"] {
        let both = machine.run(&format!("show {runs} --format prometheus")).expect(0).says(&["1 older run"]);
        assert_eq!(values(&both.stdout, "run_verdict", &["\"fail\""]), [1.0]);
        assert_eq!(values(&both.stdout, "case_info", &[]).len(), 1);
        assert!(!both.stdout.contains("work_per_second"), "{}", both.stdout);
    }
}

#[test]
fn the_textfile_has_the_newest_run_of_each_task_also_after_a_restart() {
    let machine = Machine::board("nano-2gb");
    let file = machine.path("collected/jetbench.prom");
    let read = || fs::read_to_string(&file).unwrap();
    configure(&machine, "service.toml", &format!("textfile = {file:?}"));
    // A cloned card has another board's logs.
    let original = Machine::board("nano-2gb --set serial_number=7");
    original.run(&format!("run {QUICK} --state-dir {}", machine.state_dir().display())).expect(0);
    let service = Service::start(&machine);
    wait_until("there is a file", || file.exists());
    assert_eq!(read(), "");

    fs::write(machine.path("other"), "untouched").unwrap();
    symlink(machine.path("other"), machine.path("collected/jetbench.prom.new")).unwrap();
    machine.run("run reg --time 10ms --repeat 1").expect(0);
    machine.run("exec -- true").expect(0);
    switch_on(&machine, "corrupt");
    machine.run(&format!("run {QUICK}")).expect(1);
    let before = read();
    assert_eq!(values(&before, "run_verdict", &["\"pass\"", "task=\"run\""]), [0.0]);
    assert_eq!(values(&before, "run_verdict", &["\"pass\"", "task=\"exec\""]), [1.0]);
    assert!(!before.contains("bench=\"reg\""), "{before}");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o644);
    assert_eq!(fs::read_dir(machine.path("collected")).unwrap().count(), 1);
    assert_eq!(fs::read_to_string(machine.path("other")).unwrap(), "untouched");

    service.stop();
    fs::remove_file(&file).unwrap();
    let _service = Service::start(&machine);
    wait_until("the file is back", || file.exists());
    assert_eq!(read(), before);
}

#[test]
fn a_textfile_that_cannot_be_written_stops_no_run() {
    let machine = Machine::plain();
    fs::write(machine.path("file"), "").unwrap();
    configure(&machine, "service.toml", &format!("textfile = {:?}", machine.path("file/jetbench.prom")));
    let _service = Service::start(&machine);
    machine.run(&format!("run {QUICK}")).expect(0);
    let journal = fs::read_to_string(machine.path("journal")).unwrap();
    assert!(journal.contains("textfile: cannot write"), "{journal}");
}
