//! Others who set the limits too: nvpmodel, other programs, and heat.

use nix::sys::signal::Signal;

use super::*;
use crate::support::{BOARDS, assert_near, signal};

/// Holds the virtual board's lock meanwhile. A process that stopped with it would keep all others waiting.
fn suspend(machine: &Machine, child: &std::process::Child) {
    let lock = std::fs::File::open(machine.sysroot().join(".virtual/lock")).unwrap();
    lock.lock().unwrap();
    signal(child, Signal::SIGSTOP);
    let threads = || std::fs::read_dir(format!("/proc/{}/task", child.id())).unwrap().flatten();
    let is_stopped = |stat: String| stat.contains(") T ");
    wait_until("it has stopped", || {
        threads().all(|it| std::fs::read_to_string(it.path().join("stat")).is_ok_and(is_stopped))
    });
    lock.unlock().unwrap();
}

#[test]
fn a_power_mode_change_in_mid_run_is_kept_and_ends_the_run() {
    for (board, mode, freq) in
        [("nano-2gb", 1, "768MHz,max"), ("orin-nano", 0, "612MHz,max"), ("xavier-nx", 3, "min,max")]
    {
        let machine = Machine::board(&format!("{board} {NO_SENSOR} --set pace=1"));
        let child = start_run(&machine, &format!("--time 2s --freq {freq}"));
        // However slow the machine, the case can't be judged before the change.
        suspend(&machine, &child);
        shell(&machine, &format!("nvpmodel -m {mode}"));
        signal(&child, Signal::SIGCONT);
        let records = let_go(child).json_lines();
        assert_eq!(records.len(), 1, "{board}");
        assert_eq!(records[0]["clock"]["verdict"], "disturbed", "{board}");
        assert_eq!(records[0]["clock"]["cause"], "power_mode_changed", "{board}");
        assert_eq!(machine.log_lines().last().unwrap()["reason"], "disturbed", "{board}");
        let unpinned = Machine::board(board);
        shell(&unpinned, &format!("nvpmodel -m {mode}"));
        assert_eq!(settings(&machine), settings(&unpinned), "{board}");
    }
}

#[test]
fn every_board_ends_up_as_the_new_power_mode_alone_would_leave_it() {
    for (board, mode) in BOARDS.into_iter().zip([1, 1, 1, 3, 1, 2, 1, 0]) {
        let (machine, unpinned) = (Machine::board(&format!("{board} {NO_SENSOR}")), Machine::board(board));
        let child = hold(&machine, "--freq min");
        [&machine, &unpinned].into_iter().for_each(|machine| shell(machine, &format!("nvpmodel -m {mode}")));
        assert_eq!(let_go(child).json_lines()[0]["clock"]["cause"], "power_mode_changed", "{board}");
        assert_eq!(settings(&machine), settings(&unpinned), "{board}");
        assert_eq!(clocks(&machine)["emc"]["cap_hz"], clocks(&unpinned)["emc"]["cap_hz"], "{board}");
    }
}

#[test]
fn a_new_cap_that_equals_our_pin_is_kept_too() {
    let machine = Machine::board("nano-2gb");
    let child = hold(&machine, "--freq 614.4MHz");
    shell(&machine, "nvpmodel -m 1");
    assert_eq!(let_go(child).json_lines()[0]["clock"]["cause"], "power_mode_changed");
    assert_eq!(gpu_limits(&machine), [76_800_000, 614_400_000]);
}

#[test]
fn another_programs_limit_stays_and_ours_goes() {
    for (board, node, pin, theirs, lowest) in [
        ("nano", NANO_GPU, "307.2MHz", 768_000_000, 76_800_000),
        ("agx-orin", ORIN_GPU, "max", 612_000_000, 306_000_000),
    ] {
        let machine = Machine::board(&format!("{board} {NO_SENSOR}"));
        let child = hold(&machine, &format!("--freq {pin}"));
        shell(&machine, &format!("echo {theirs} >.{node}/max_freq"));
        let clock = &let_go(child).json_lines()[0]["clock"];
        assert_eq!(
            (&clock["verdict"], &clock["cause"]),
            (&"disturbed".into(), &"limits_changed".into()),
            "{board}"
        );
        assert_eq!(gpu_limits(&machine), [lowest, theirs], "{board}");
    }
}

#[test]
fn a_thermal_cap_throttles_and_is_not_made_permanent() {
    for board in ["nano", "xavier-nx", "orin-nano"] {
        let machine = Machine::board(&format!("{board} {NO_SENSOR}"));
        let before = settings(&machine);
        set_fault(&machine, "thermal-cap", Some(""));
        let clock = &machine.results(BRIEF_RUN, 0)[0]["clock"];
        assert_eq!((&clock["verdict"], &clock["cause"]), (&"throttled".into(), &"heat".into()), "{board}");
        set_fault(&machine, "thermal-cap", None);
        assert_eq!(settings(&machine), before, "{board}");
    }
}

#[test]
fn heat_that_comes_in_mid_run_is_not_taken_for_another_program() {
    let machine = Machine::board(&format!("orin-nano {NO_SENSOR}"));
    let before = settings(&machine);
    let child = hold(&machine, "--freq 816MHz");
    set_fault(&machine, "thermal-cap", Some("408000000"));
    assert_eq!(clocks(&machine)["gpu"]["thermal_cap"], true);
    assert_ne!(let_go(child).expect(0).json_lines()[0]["clock"]["verdict"], "disturbed");
    set_fault(&machine, "thermal-cap", None);
    assert_eq!(settings(&machine), before);
}

#[test]
fn a_board_under_jetson_clocks_goes_back_to_that() {
    let machine = Machine::board("nano-2gb");
    let emc = "sys/kernel/debug/clk/override.emc";
    shell(
        &machine,
        &format!("echo 921600000 >.{NANO_GPU}/min_freq && echo 0 >.{NANO_GPU}/device/railgate_enable"),
    );
    shell(&machine, &format!("echo 1600000000 >{emc}/clk_update_rate && echo 1 >{emc}/clk_state"));
    let before = settings(&machine);
    assert_eq!(clocks(&machine)["gpu"]["pinned_by"], "other");
    machine.run(&format!("{BRIEF_RUN} --freq min --emc min")).expect(0);
    assert_eq!(settings(&machine), before);
    assert_eq!(clocks(&machine)["emc"]["current_hz"], 1_600_000_000);
    // The override counts its ones, so a second one from us would outlast this zero.
    shell(&machine, &format!("echo 0 >{emc}/clk_state"));
    assert_eq!(machine.read(&format!("{emc}/clk_state")), "0");
}

#[test]
fn a_power_mode_that_failed_to_apply_shows_in_the_record_and_still_caps_the_pin() {
    let machine = Machine::board("nano-2gb");
    fs::write(on_disk(&machine, "/var/lib/nvpmodel/status"), "pmode:0001").unwrap();
    let before = settings(&machine);
    let record = machine.results(BRIEF_RUN, 0).remove(0);
    assert_eq!((&record["board"]["power_mode"], &record["device"]["sms"]), (&"5W".into(), &1.into()));
    assert_eq!(record["board"]["gpu_max_hz"], 921_600_000);
    assert_eq!(record["clock"]["requested_hz"], 614_400_000);
    assert_eq!(settings(&machine), before);
    let findings = machine.run("doctor").expect(0).stdout;
    assert!(findings.contains("614.4MHz, but its limit is 921.6MHz"), "{findings}");
}

#[test]
fn a_slowdown_that_sysfs_hides_is_throttled_and_keeps_its_samples() {
    let machine = Machine::board("nano-2gb --fault throttle=0.55");
    let record = machine.results("run reg --time 2ms --repeat 3 --strict", 1).remove(0);
    assert_eq!((&record["status"], &record["clock"]["verdict"]), (&"ok".into(), &"throttled".into()));
    assert_near(&record["clock"]["measured_hz"], 0.55 * 921.6e6, 0.01);
    assert_eq!(record["samples_s"].as_array().unwrap().len(), 3);
}
