//! The boot run, power cuts, and pruning.

use super::*;

fn set_boot_id(machine: &Machine, id: &str) {
    write_file(&machine.sysroot().join("proc/sys/kernel/random/boot_id"), id, 0o644);
}

/// Stops the service and its run where they stand, so that nothing gets to tidy up.
pub fn cut_power(machine: &Machine, mut service: Service, next_boot: &str) {
    let supervisor = children(service.0.id())[0];
    [service.0.id(), supervisor].into_iter().for_each(|pid| kill(pid, Signal::SIGSTOP));
    for pid in children(supervisor).into_iter().chain([supervisor, service.0.id()]) {
        kill(pid, Signal::SIGKILL);
    }
    service.0.wait().unwrap();
    wait_until("it is dead", || {
        process_field(supervisor, "State").is_none_or(|state| state.starts_with('Z'))
    });
    set_boot_id(machine, next_boot);
}

#[test]
fn the_boot_plan_runs_once_in_each_boot() {
    let machine = Machine::plain();
    configure(&machine, "boot.toml", QUICK_PLAN);
    for (boot, runs) in [("first", 1), ("first", 1), ("second", 2)] {
        set_boot_id(&machine, boot);
        let _service = Service::start(&machine);
        assert_eq!(machine.results("watch", 0)[0]["boot_id"], boot);
        let starts = lines_of_kind(&machine, "start");
        assert_eq!((starts.len(), &starts[runs - 1]["origin"]["trigger"]), (runs, &json!("boot")));
        assert_eq!(status(&machine)["boot_run"]["run"], starts[runs - 1]["run"]);
    }
}

#[test]
fn a_bad_boot_plan_is_reported_and_the_service_serves() {
    let machine = Machine::plain();
    configure(&machine, "boot.toml", "\nfrequency = 'max'");
    let _service = Service::start(&machine);
    assert!(machine.run("status").expect(0).stdout.contains("line 2: unknown key 'frequency'"));
    machine.run(&format!("run {QUICK}")).expect(0);
}

#[test]
fn the_boot_run_waits_for_an_idle_gpu_but_not_for_ever() {
    let machine = Machine::board("nano-2gb");
    write_file(&machine.sysroot().join("sys/class/devfreq/57000000.gpu/device/load"), "900\n", 0o444);
    configure(&machine, "boot.toml", QUICK_PLAN);
    configure(&machine, "service.toml", "boot_wait = '1s'");
    let _service = Service::start(&machine);
    machine.run("watch").expect(0);
    let journal = journal(&machine);
    assert!(
        journal.split_once("did not fall idle").is_some_and(|(_, later)| later.contains("started")),
        "{journal}"
    );
}

#[test]
fn a_restart_before_the_boot_run_begins_does_not_lose_it() {
    let machine = Machine::board("nano-2gb");
    write_file(&machine.sysroot().join("sys/class/devfreq/57000000.gpu/device/load"), "900\n", 0o444);
    configure(&machine, "boot.toml", QUICK_PLAN);
    Service::start(&machine).stop();
    assert!(machine.log_lines().is_empty());

    configure(&machine, "service.toml", "boot_wait = '0.1s'");
    let _service = Service::start(&machine);
    machine.run("watch").expect(0);
    assert_eq!(status(&machine)["boot_run"]["run"], lines_of_kind(&machine, "start")[0]["run"]);
}

#[test]
fn a_boot_run_that_was_cut_off_holds_back_the_next_one_only() {
    let machine = Machine::plain();
    configure(&machine, "boot.toml", "benchmarks = ['reg']\ntime = '1h'\nthreads = 1");
    set_boot_id(&machine, "first");
    let service = Service::start(&machine);
    wait_until("it has begun", || !machine.log_lines().is_empty());
    cut_power(&machine, service, "second");
    configure(&machine, "boot.toml", QUICK_PLAN);

    for _restart in 0..2 {
        let _service = Service::start(&machine);
        let end = machine.log_lines().pop().unwrap();
        assert_eq!([&end["reason"], &end["verdict"], &end["boot_id"]], ["reboot", "incomplete", "second"]);
        assert_eq!((queue_length(&machine), lines_of_kind(&machine, "start").len()), (0, 1));
        assert!(machine.run("status").expect(0).stdout.contains("held back"));
    }
    set_boot_id(&machine, "third");
    let _service = Service::start(&machine);
    assert_eq!(machine.results("watch", 0)[0]["boot_id"], "third");
}

#[test]
fn a_soak_carries_on_after_reboots_up_to_its_limit() {
    let machine = Machine::plain();
    let wait_for_load = |boot: &str| {
        wait_until("it is under load", || {
            lines_of_kind(&machine, "result").iter().any(|it| it["boot_id"] == boot)
        });
    };
    set_boot_id(&machine, "first");
    let service = Service::start(&machine);
    let soak = "soak stream --size 1024 --threads 1 --duration 1h --interval 0.2s";
    let id = detach(&machine, &format!("{soak} --on-reboot resume --max-reboots 2"));
    wait_for_load("first");
    cut_power(&machine, service, "second");

    let service = Service::start(&machine);
    wait_for_load("second");
    service.stop();
    set_boot_id(&machine, "third");

    let service = Service::start(&machine);
    wait_for_load("third");
    cut_power(&machine, service, "fourth");

    let _service = Service::start(&machine);
    machine.run("watch").expect(1);
    let lines = machine.log_lines();
    assert!(lines.iter().enumerate().all(|(seq, line)| line["run"] == id && line["seq"] == seq));
    assert_eq!(lines.iter().filter(|line| line["event"] == "reboot").count(), 3);
    assert_eq!([&lines.last().unwrap()["reason"], &lines.last().unwrap()["verdict"]], ["reboot", "fail"]);
}

#[test]
fn timer_runs_are_pruned_oldest_first_and_a_persons_never() {
    let machine = Machine::plain();
    let run = |trigger: &str| machine.results(&format!("run {QUICK} {trigger}"), 0)[0]["run"].take();
    let service = Service::start(&machine);
    let (persons, oldest) = (run(""), run("--trigger timer"));
    service.stop();
    let log =
        File::open(machine.state_dir().join(format!("runs/{}.jsonl", oldest.as_str().unwrap()))).unwrap();
    // The wall clock must not decide.
    log.set_modified(std::time::SystemTime::now() + std::time::Duration::from_secs(86_400)).unwrap();
    configure(&machine, "service.toml", &format!("size_cap = '{}B'", log.metadata().unwrap().len() * 5 / 2));

    let _service = Service::start(&machine);
    let newer = [run("--trigger timer"), run("--trigger timer")];
    let left: Vec<_> = lines_of_kind(&machine, "start").iter().map(|start| start["run"].clone()).collect();
    assert_eq!(left, [&[persons][..], &newer].concat());
}
