//! `exec` through the service, which holds the pin while the client runs the command.

use std::fs;

use nix::sys::signal::Signal;

use super::sweeps::cut_off_and_resume;
use super::{FAMILY, PINNED_RUN, UNPINNED, ended, nano_limits, start_family, survivors, with_script};
use crate::service::{Service, configure};
use crate::support::{Machine, assert_near, signal, wait_until};

#[test]
fn the_client_runs_the_command_and_the_service_samples_it_with_its_own_instruments() {
    let machine = Machine::board("nano-2gb --set power.constant_w=5,2,1 --set i2c.meters=ina226,1,0x44,0.01");
    configure(&machine, "service.toml", "meter = 'ina226@1:0x44,shunt=0.01'\nmarker_pin = 7\n");
    let _service = Service::start(&machine);
    let mut command = machine.jetbench("--format json exec --freq min,max --name infer -- sh -c");
    command.arg(r#"echo "$ONLY_IN_THE_CLIENT"; sleep 0.5; echo work 9 > "$JETBENCH_EVENTS""#);
    let ran = ended(command.env("ONLY_IN_THE_CLIENT", "mine").spawn().unwrap()).expect(0).says(&["mine"]);
    assert_eq!(ran.json_lines().len(), 2);
    for record in ran.json_lines() {
        assert_eq!((&record["clock"]["verdict"], &record["metrics"]["work"]), (&"set".into(), &9.into()));
        assert_near(&record["power"]["rails"]["meter"]["mean_w"], 5.0, 0.02);
    }
    let marker = fs::read_to_string(machine.sysroot().join(".virtual/gpio.log")).unwrap();
    assert_eq!(marker.lines().filter(|line| line.ends_with(" 1")).count(), 2, "{marker}");

    for flag in ["--marker-pin 12", "--meter ina219@1:0x41,shunt=0.01"] {
        machine.run(&format!("exec {flag} -- touch ran")).expect(2).says(&["service.toml"]);
    }
    assert!(!machine.path("ran").exists());
}

#[test]
fn however_it_is_ended_the_command_goes_and_the_clocks_come_back() {
    for how in ["interrupt", "kill", "cancel", "stop the service"] {
        let machine = with_script(Machine::board("nano"), FAMILY);
        let service = Service::start(&machine);
        let client = start_family(&machine, &mut machine.jetbench(PINNED_RUN));
        assert_eq!(nano_limits(&machine), ["307200000"; 2]);
        let mut code = Some(130);
        match how {
            "interrupt" => signal(&client, Signal::SIGINT),
            "cancel" => drop(machine.run("cancel").expect(0)),
            "kill" => {
                signal(&client, Signal::SIGKILL);
                code = None;
            }
            _ => {
                service.stop();
                code = Some(143);
            }
        }
        let ran = ended(client);
        assert_eq!(ran.code, code, "{how}: {ran:?}");
        wait_until("the run has ended", || machine.log_lines().last().unwrap()["kind"] == "end");
        assert_eq!(machine.log_lines()[1]["status"], "interrupted", "{how}");
        assert!(survivors(&machine).is_empty(), "{how}");
        assert_eq!(nano_limits(&machine), UNPINNED, "{how}");
    }
}

#[test]
fn the_limit_ends_a_wait_for_cooling_too() {
    let machine = Machine::board("nano");
    configure(&machine, "service.toml", "exec_limit = '1s'");
    let _service = Service::start(&machine);
    machine.run("exec --cool-to 20C --cool-timeout 1h -- touch ran").expect(3).says(&["exec_limit"]);
    assert!(!machine.path("ran").exists());
}

#[test]
fn a_sweep_that_was_cut_off_is_finished() {
    let machine = Machine::board("nano");
    let _service = Service::start(&machine);
    cut_off_and_resume(&machine);
}
