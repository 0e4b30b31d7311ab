//! Runs through the queue: their order, and each way in which one can end.

use std::process::Stdio;

use super::*;

#[test]
fn a_run_is_pinned_streamed_and_logged_by_the_service() {
    let machine = Machine::board("nano-2gb");
    let _service = Service::start(&machine);
    let ran =
        machine.run(&format!("run {QUICK} --freq 307.2MHz --format json --state-dir elsewhere")).expect(0);
    let results = ran.json_lines();
    assert_eq!(results, lines_of_kind(&machine, "result"));
    assert_eq!(results[0]["clock"]["verdict"], "held");
    assert!(
        ran.stderr.lines().next().unwrap().contains(results[0]["run"].as_str().unwrap()),
        "{}",
        ran.stderr
    );
    assert_eq!(lines_of_kind(&machine, "start")[0]["origin"]["uid"], nix::unistd::getuid().as_raw());
    assert_eq!(machine.read(MAX_FREQ), "921600000");
    assert!(!machine.path("elsewhere").exists());

    machine.run(&format!("run {QUICK} --freq 300MHz --detach")).expect(2).says(&["307.2"]);
    machine.run(&format!("run {QUICK} --marker-pin 7")).expect(2).says(&["service.toml"]);
}

#[test]
fn a_wrong_answer_is_the_exit_code_of_the_run_and_of_a_later_watch() {
    let machine = Machine::board("nano-2gb --fault corrupt");
    let service = Service::start(&machine);
    let results = machine.results(&format!("run {QUICK}"), 1);
    service.stop();
    let _service = Service::start(&machine);
    assert_eq!(machine.results("watch", 1), results);
}

#[test]
fn fifty_clients_at_once_are_served_in_order_and_no_record_is_lost() {
    let machine = Machine::plain();
    let _service = Service::start(&machine);
    let holder = Wire::hold_queue(&machine);
    let start = |n| machine.jetbench(&format!("run {QUICK} --threads 1 --format json --label n={n}")).spawn();
    let clients: Vec<_> = (0..50).map(|n| start(n).unwrap()).collect();
    wait_until("all are queued", || queue_length(&machine) == 51);
    let queued = status(&machine)["queue"].take();
    drop(holder);

    let printed: Vec<_> =
        clients.into_iter().flat_map(|client| ended(client).expect(0).json_lines()).collect();
    let logged = lines_of_kind(&machine, "result");
    assert_eq!((printed.len(), logged.len()), (50, 50));
    for (n, (printed, in_turn)) in printed.iter().zip(&logged).enumerate() {
        assert_eq!(printed["labels"]["n"], n.to_string());
        assert!(logged.contains(printed));
        assert_eq!(in_turn["run"], queued[n + 1]["run"]);
    }
}

#[test]
fn a_full_queue_says_so() {
    let machine = Machine::plain();
    let _service = Service::start(&machine);
    let _holder = Wire::hold_queue(&machine);
    let request = json!({"request": "submit", "plan": quick_settings(), "detach": true});
    for _ in 0..64 {
        assert_eq!(Wire::ask(&machine, request.clone()).exit()["exit_code"], 0);
    }
    machine.run(&format!("run {QUICK}")).expect(3).says(&["queue full"]);
}

#[test]
fn a_waiting_run_can_be_seen_cancelled_timed_out_and_watched() {
    let machine = Machine::plain();
    let _service = Service::start(&machine);
    let holder = Wire::hold_queue(&machine);
    let [kept, dropped] = [(); 2].map(|()| detach(&machine, &format!("run {QUICK}")));
    let table = machine.run("status").expect(0).stdout;
    assert!(table.contains("1 running, 2 waiting") && table.contains(&kept), "{table}");

    machine.run(&format!("cancel {}", &dropped[..22])).expect(0);
    machine.run(&format!("watch {dropped}")).expect(130);
    machine.run(&format!("cancel {dropped}")).expect(3).says(&["has ended"]);
    machine.run(&format!("run {QUICK} --wait 50ms")).expect(3).says(&["busy", "--wait 50ms"]);
    machine.run(&format!("run {QUICK} --wait 0")).expect(3).says(&["busy"]);

    let watcher = machine.jetbench(&format!("watch {kept} --format json")).spawn().unwrap();
    drop(holder);
    assert_eq!(ended(watcher).expect(0).json_lines(), lines_of_kind(&machine, "result"));
    assert_eq!(lines_of_kind(&machine, "result").len(), 1);
    machine.run(&format!("run {QUICK} --wait 0")).expect(0);
    machine.run("watch nosuch").expect(2).says(&["no run 'nosuch'"]);
}

#[test]
fn a_run_outlives_its_client_and_stops_for_cancel_or_ctrl_c() {
    let machine = stuck_board();
    let _service = Service::start(&machine);
    let client = machine.jetbench(&format!("run {STUCK}")).spawn().unwrap();
    wait_for_pin(&machine);
    signal(&client, Signal::SIGKILL);
    ended(client);
    assert_eq!(status(&machine)["queue"][0]["state"], "running");
    machine.run("cancel").expect(0);
    assert_eq!(machine.read(MAX_FREQ), "921600000");

    let client = machine.jetbench(&format!("run {STUCK}")).spawn().unwrap();
    wait_for_pin(&machine);
    signal(&client, Signal::SIGINT);
    ended(client).expect(130);
    assert_eq!(machine.read(MAX_FREQ), "921600000");
    let reasons: Vec<_> = lines_of_kind(&machine, "end").iter().map(|end| end["reason"].clone()).collect();
    assert_eq!(reasons, ["cancelled", "cancelled"]);
}

#[test]
fn the_clocks_come_back_however_the_service_ends() {
    let machine = stuck_board();
    for how in [Signal::SIGTERM, Signal::SIGKILL] {
        let mut service = Service::start(&machine);
        let running = machine.jetbench(&format!("run {STUCK}")).spawn().unwrap();
        wait_for_pin(&machine);
        let waiting = machine.jetbench(&format!("run {QUICK}")).spawn().unwrap();
        wait_until("it is queued", || queue_length(&machine) == 2);
        signal(&service.0, how);
        service.0.wait().unwrap();
        ended(running).expect(if how == Signal::SIGTERM { 143 } else { 3 });
        ended(waiting).expect(3).says(&["service"]);
        wait_until("the run has ended", || machine.log_lines().last().unwrap()["kind"] == "end");
        wait_until("the clock is back", || machine.read(MAX_FREQ) == "921600000");
    }
}

#[test]
fn a_killed_supervisor_costs_only_its_own_run() {
    let machine = stuck_board();
    let service = Service::start(&machine);
    let client = machine.jetbench(&format!("run {STUCK}")).spawn().unwrap();
    wait_for_pin(&machine);
    kill(children(service.0.id())[0], Signal::SIGKILL);
    ended(client).expect(3).says(&["supervisor"]);
    assert_eq!(lines_of_kind(&machine, "end")[0]["reason"], "error");
    machine.run(&format!("run {QUICK} --device cpu")).expect(0);
    assert_eq!(machine.read(MAX_FREQ), "921600000");
}

#[test]
fn a_cancelled_run_is_resumed_in_its_own_log_and_shown_whole() {
    for route in ["", "--no-service"] {
        let machine = Machine::board("nano-2gb");
        let fault = machine.sysroot().join(".virtual/faults/hang");
        write_file(&fault, "always", 0o644);
        let _service = Service::start(&machine);
        let id = detach(&machine, &format!("run {STUCK} --repeat 1"));
        wait_for_hang(&machine);
        machine.run("cancel").expect(0);
        fs::remove_file(fault).unwrap();
        let results = machine.results(&format!("run --resume {id} {route}"), 0);
        assert_eq!(results.iter().map(|it| &it["status"]).collect::<Vec<_>>(), ["interrupted", "ok"]);
        assert_eq!(results, lines_of_kind(&machine, "result"));
        assert!(machine.log_lines().iter().all(|line| line["run"] == id));
    }
}

#[test]
fn exec_holds_the_pin_while_its_client_lives_and_up_to_the_limit() {
    let machine = Machine::board("nano-2gb");
    let service = Service::start(&machine);
    let max_freq = machine.sysroot().join(&MAX_FREQ[1..]);
    let ran = machine.run(&format!("exec --freq 307.2MHz -- sh -c 'cat {}; exit 7'", max_freq.display()));
    assert!(ran.expect(7).stdout.contains("307200000"));

    let mut client = machine.jetbench("exec --freq 307.2MHz -- cat").stdin(Stdio::piped()).spawn().unwrap();
    wait_for_pin(&machine);
    client.kill().unwrap();
    client.wait().unwrap();
    wait_until("the queue is free", || queue_length(&machine) == 0);
    assert_eq!(machine.read(MAX_FREQ), "921600000");

    service.stop();
    configure(&machine, "service.toml", "exec_limit = '0.5s'");
    let _service = Service::start(&machine);
    machine.run("exec --freq 307.2MHz -- sleep 600").expect(3).says(&["limit"]);
    assert_eq!(machine.read(MAX_FREQ), "921600000");
}

#[test]
fn without_a_service_a_run_is_done_here_and_the_rest_says_what_is_missing() {
    let machine = Machine::plain();
    let mut service = Service::start(&machine);
    machine.run("serve").expect(3).says(&["already answers"]);
    service.0.kill().unwrap();
    service.0.wait().unwrap();
    machine.run(&format!("run {QUICK}")).expect(0);
    for command in ["status", "watch", "cancel", "run --detach"] {
        machine.run(command).expect(3).says(&["systemctl start jetbench"]);
    }
}

#[test]
fn ctrl_c_takes_a_waiting_exec_out_of_the_queue() {
    let machine = Machine::plain();
    let _service = Service::start(&machine);
    let _ahead = Wire::hold_queue(&machine);
    let client = machine.jetbench("exec -- touch ran").spawn().unwrap();
    wait_until("it is queued", || queue_length(&machine) == 2);
    signal(&client, Signal::SIGINT);
    wait_until("it has left", || queue_length(&machine) == 1);
    ended(client).expect(130);
    assert!(!machine.path("ran").exists());
}

#[test]
fn a_job_waits_for_a_run_that_was_made_without_the_service() {
    let machine = Machine::board("nano-2gb");
    let _service = Service::start(&machine);
    let holder =
        machine.jetbench("exec --no-service -- sh -c 'touch began; exec sleep 600'").spawn().unwrap();
    wait_until("it holds the board", || machine.path("began").exists());
    machine.run(&format!("run {QUICK} --wait 0.3s")).expect(3).says(&["the board is busy"]);

    let client = machine.jetbench(&format!("run {QUICK}")).spawn().unwrap();
    wait_until("it waits", || status(&machine)["queue"].to_string().contains("waiting for the board"));
    signal(&holder, Signal::SIGTERM);
    ended(holder).expect(143);
    ended(client).expect(0).says(&["waiting for the board"]);
}
