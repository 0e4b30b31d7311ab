//! A soak's verdict, as it reaches someone on another machine.

use super::ssh::Desk;
use super::*;

#[test]
fn a_soak_through_ssh_and_the_service_fails_at_the_desk() {
    let board = Machine::board("nano --fault corrupt=1");
    let _service = Service::start(&board);
    let desk = Desk::new(&board, None);
    fs::write(desk.0.path("plan.toml"), "bench = 'reg'\ntime = '2ms'\nduration = '0.5s'").unwrap();
    for command in ["soak --plan plan.toml", "watch"] {
        let ran = desk.run(command).expect(1).says(&["wrong after", "1 silently wrong round"]);
        assert!(ran.stdout.contains("The soak FAILED"), "{}", ran.stdout);
    }
    assert_eq!(desk.0.log_lines(), board.log_lines());
}

#[test]
fn a_soak_that_a_reboot_ends_keeps_the_voltage_that_led_to_it() {
    let board = Machine::board("nano --fault sag=4.4");
    let service = Service::start(&board);
    detach(&board, "soak reg --time 2ms --duration 1h --interval 0.2s");
    let volts = |result: &Value| result["power"]["min_input_v"].as_f64().unwrap();
    wait_until("the supply sags", || {
        lines_of_kind(&board, "result").iter().any(|result| volts(result) < 4.5)
    });
    boot::cut_power(&board, service, "second");

    let _service = Service::start(&board);
    assert!(board.run("watch").expect(1).stdout.contains("4.40 V"));
    let end = board.log_lines().pop().unwrap();
    assert_eq!((&end["reason"], &end["soak"]["failures"]), (&json!("reboot"), &json!(["1 reboot"])));
}

#[test]
fn a_soak_that_cannot_carry_on_after_a_reboot_is_ended_with_the_cause() {
    let board = Machine::board("nano");
    let service = Service::start(&board);
    detach(&board, "soak reg --time 2ms --duration 1h --interval 0.2s --on-reboot resume");
    wait_until("it is under load", || !lines_of_kind(&board, "result").is_empty());
    boot::cut_power(&board, service, "second");
    fs::write(board.sysroot().join(".virtual/faults/no-device"), "").unwrap();

    let _service = Service::start(&board);
    wait_until("the queue is empty", || queue_length(&board) == 0);
    let end = board.log_lines().pop().unwrap();
    assert_eq!((&end["verdict"], &end["soak"]["failures"]), (&json!("fail"), &json!(["1 reboot"])));
    assert!(end["message"].as_str().unwrap().starts_with("the soak could not carry on: "), "{end}");
}
