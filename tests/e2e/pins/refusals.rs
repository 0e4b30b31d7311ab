//! Pins that can't be made: each is refused with its reason, and nothing is changed.

use std::fs;

use super::*;

#[track_caller]
fn assert_untouched(machine: &Machine) {
    assert_eq!(writes(machine), Vec::<Vec<String>>::new());
    assert!(machine.log_lines().iter().all(|line| line["kind"] != "result"));
}

#[test]
fn a_clock_that_the_tables_do_not_allow_is_bad_input() {
    let machine = Machine::board("nano --set nvpmodel.mode=1");
    for (args, parts) in [
        ("run --freq 500MHz", ["--freq", "not a step", "460.8MHz, 537.6MHz"]),
        ("run --freq min,921.6MHz", ["--freq", "614.4MHz", "power mode 5W"]),
        ("run --freq 700MHz..900MHz", ["--freq", "614.4MHz", "power mode 5W"]),
        ("run --freq 80MHz..90MHz", ["--freq", "no step", "76.8MHz"]),
        ("exec --emc 1GHz -- true", ["--emc", "not a step", "1600MHz"]),
        ("clocks pin max --cpu 1479MHz", ["--cpu", "921.6MHz", "power mode 5W"]),
        ("soak --freq 1GHz", ["--freq", "614.4MHz", "power mode 5W"]),
        ("clocks pin keep", ["pins nothing", "--emc", "--cpu"]),
        ("clocks pin all", ["one value", "max", "min"]),
    ] {
        machine.run(args).expect(2).says(&parts);
    }
    assert_untouched(&machine);
    assert!(!on_disk(&machine, "/run/jetbench").exists());
}

#[test]
fn a_value_between_steps_is_not_rounded_up() {
    let machine = Machine::board("nano");
    machine.run("clocks pin 900000000").expect(2).says(&["844.8MHz, 921.6MHz"]);
    // Another program's ceiling between steps is the cap, where there is no power mode to go by.
    shell(&machine, &format!("rm etc/nvpmodel.conf && echo 900000000 >.{NANO_GPU}/max_freq"));
    assert_eq!(machine.results("clocks pin max", 0)[0]["gpu"]["current_hz"], 844_800_000);
    machine.run("clocks restore").expect(0);
    assert_eq!(gpu_limits(&machine), [76_800_000, 900_000_000]);
}

#[test]
fn a_clock_that_cannot_be_pinned_does_not_hide_a_mistake_in_another() {
    for fault in ["late-node", "read-only"] {
        let machine = Machine::board(&format!("nano-2gb --fault {fault}"));
        machine.run("run --freq max --emc max --cpu 1GHz").expect(2).says(&["--cpu", "1036.8MHz"]);
        assert_untouched(&machine);
    }
}

#[test]
fn without_permission_a_default_is_kept_and_a_request_fails() {
    let machine = Machine::board("nano-2gb --fault read-only");
    for args in ["run reg --freq max", "exec --cpu min -- true", "run reg --emc max", "clocks pin min"] {
        machine.run(args).expect(3).says(&["cannot pin", "/sys/", "sudo"]);
    }
    assert_untouched(&machine);
    let ran = machine.run(&format!("--format json {BRIEF_RUN}")).expect(0).says(&["not pinned", "sudo"]);
    assert_eq!(ran.json_lines()[0]["clock"]["verdict"], "unpinned");
    assert_eq!(clocks(&machine)["gpu"]["max_hz"], 921_600_000);
}

#[test]
fn users_who_cannot_make_the_run_folder_pin_nothing_but_still_take_turns() {
    let machine = Machine::board("nano-2gb");
    fs::create_dir_all(on_disk(&machine, "/run")).unwrap();
    fs::write(on_disk(&machine, "/run/jetbench"), "in the way, even of root").unwrap();
    machine.run("exec --freq max -- true").expect(3).says(&["/run/jetbench"]);
    let child = hold(&machine, "");
    machine.run(BRIEF_RUN).expect(3).says(&["busy"]);
    assert_eq!(let_go(child).expect(0).json_lines()[0]["clock"]["verdict"], "unpinned");
    assert!(writes(&machine).is_empty());
}

#[test]
fn a_machine_without_devfreq_runs_unpinned_unless_a_pin_is_asked_for() {
    let machine = Machine::plain();
    machine.run("exec --freq max -- true").expect(3).says(&["--freq", "no devfreq node"]);
    let ran = machine.run("--format json exec -- true").expect(0).says(&["not pinned"]);
    assert_eq!(ran.json_lines()[0]["clock"]["verdict"], "unpinned");
}

#[test]
fn a_node_that_never_appears_is_never_logged_as_pinned() {
    let [asked, left_out] = [(); 2].map(|()| Machine::board("nano-2gb --fault no-node"));
    let refused = asked.jetbench("run reg --freq max").spawn().unwrap();
    let ran = left_out.run(&format!("--format json {BRIEF_RUN}")).expect(0).says(&["no node for the GPU"]);
    assert_eq!(ran.json_lines()[0]["clock"]["verdict"], "unpinned");
    let_go(refused).expect(3).says(&["no node for the GPU"]);
    assert_eq!(asked.read("/sys/devices/gpu.0/railgate_enable"), "1");
}

#[test]
fn an_empty_or_garbled_sysfs_file_is_named() {
    let (cpu, debug) = ("/sys/devices/system/cpu/cpufreq/policy0", "/sys/kernel/debug");
    let files = [
        (NANO_GPU, "available_frequencies"),
        (NANO_GPU, "min_freq"),
        (NANO_GPU, "max_freq"),
        ("/sys/devices/gpu.0", "railgate_enable"),
        (cpu, "scaling_max_freq"),
        (debug, "clk/override.emc/clk_state"),
        (debug, "clk/override.emc/clk_rate"),
        (debug, "tegra_bwmgr/emc_max_rate"),
        ("/sys/kernel/nvpmodel_emc_cap", "emc_iso_cap"),
    ];
    for (index, (folder, file)) in files.into_iter().enumerate() {
        let machine = Machine::board("nano-2gb");
        fs::write(on_disk(&machine, &format!("{folder}/{file}")), ["", "n/a\n"][index % 2]).unwrap();
        machine.run("run reg --freq max --emc max --cpu max").expect(3).says(&[file]);
        assert_untouched(&machine);
        machine.run("exec -- true").expect(0).says(&["not pinned", file]);
    }
    let machine = Machine::board("nano-2gb");
    fs::write(on_disk(&machine, &format!("{NANO_GPU}/cur_freq")), "n/a").unwrap();
    machine.run("clocks").expect(3).says(&["cur_freq"]);
    machine.run(BRIEF_RUN).expect(0).says(&["cur_freq"]);
}

#[test]
fn a_garbled_power_mode_is_named_and_the_present_ceiling_stands_in() {
    let machine = Machine::board("nano --set nvpmodel.mode=1");
    fs::write(on_disk(&machine, "/var/lib/nvpmodel/status"), "\0\0\0").unwrap();
    machine.run("clocks pin max").expect(0).says(&["/var/lib/nvpmodel/status"]);
    assert_eq!(gpu_limits(&machine), [614_400_000; 2]);
}

#[test]
fn a_damaged_journal_is_named_and_reset_gets_past_it() {
    let outside =
        r#"{"by_hand": [], "by_run": [{"kind": "switch", "file": "/etc/x", "before": "1", "ours": "0"}]}"#;
    for damage in ["", "{\"by_run\": [", "{}", outside] {
        let machine = Machine::board(&format!("orin-nano {NO_SENSOR}"));
        let before = clocks(&machine);
        machine.run("clocks pin min").expect(0);
        let pinned = settings(&machine);
        fs::write(journal(&machine), damage).unwrap();
        for args in [BRIEF_RUN, "clocks restore"] {
            machine.run(args).expect(3).says(&["journal.json", "--reset"]);
        }
        assert_eq!(settings(&machine), pinned);
        machine.run("clocks restore --reset").expect(0);
        assert_eq!(clocks(&machine), before);
    }
}
