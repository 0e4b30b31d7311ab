//! `jetbench doctor` finds what is missing and names the fix, and its capture stands in for the board.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::pins::{hold, kills, let_go, on_disk, settings, shell};
use crate::support::{BOARDS, Machine, finish, wait_until};

/// Asserts that some finding of the check has that status, and all of `parts` in its detail or fix.
#[track_caller]
fn assert_finds(findings: &[Value], check: &str, status: &str, parts: &[&str]) {
    let fits = |finding: &Value| {
        let text = format!("{} {}", finding["detail"], finding["fix"]);
        finding["check"] == check
            && finding["status"] == status
            && parts.iter().all(|part| text.contains(part))
    };
    assert!(findings.iter().any(fits), "no {check} {status} {parts:?} in {findings:#?}");
}

fn all_text(folder: &Path) -> String {
    let read = |path: std::path::PathBuf| {
        assert!(!path.is_symlink(), "{path:?}");
        if path.is_dir() { all_text(&path) } else { fs::read_to_string(path).unwrap() }
    };
    fs::read_dir(folder).unwrap().map(|entry| read(entry.unwrap().path())).collect()
}

#[test]
fn every_healthy_board_passes_and_is_left_as_found() {
    for board in BOARDS {
        let machine = Machine::board(&format!("{board} --set memory.available_bytes=2e9"));
        let before = settings(&machine);
        let findings = machine.results("doctor", 0);
        assert_finds(&findings, "board", "ok", &["data for Jetson"]);
        let warnings = findings.iter().filter(|finding| finding["status"] == "warn").count();
        let lacks_total_power = ["nano-2gb", "agx-xavier", "agx-orin"].contains(&board);
        assert_eq!(warnings, usize::from(lacks_total_power), "{findings:#?}");
        assert_finds(&findings, "pin", "ok", &["GPU clock", "memory clock", "CPU clock"]);
        assert_finds(&findings, "kernel", "ok", &["virtual"]);
        assert_finds(&findings, "clock", "ok", &["held"]);
        assert_finds(&findings, "counters", "ok", &[]);
        assert_eq!(settings(&machine), before, "{board}");
        assert!(machine.log_lines().is_empty());
    }
}

#[test]
fn each_lack_is_named_with_its_fix() {
    for (trouble, code, check, status, part) in [
        ("--fault gpu-denied", 3, "access", "fail", "usermod -aG"),
        ("--fault no-jit", 3, "kernel", "fail", "nvidia-l4t-3d-core"),
        ("--fault broken-driver", 3, "kernel", "fail", "999"),
        ("--fault corrupt", 1, "kernel", "fail", "wrong"),
        ("--fault read-only", 0, "pin", "warn", "sudo"),
        ("--fault gpu-zone-dead", 0, "sensors", "warn", "GPU-therm"),
        ("--fault fail-write=3", 3, "pin", "fail", "as they were"),
        ("--fault busy-gpu", 0, "load", "warn", "busy"),
        ("--fault throttle", 0, "clock", "warn", "throttled"),
        ("--set memory.available_bytes=9000000", 3, "memory", "fail", "close other programs"),
        ("--set compatible=nvidia,tegra999", 0, "board", "warn", "/etc/jetbench/boards"),
        ("--set libraries=cuda-10.2", 0, "counters", "warn", "CUPTI"),
    ] {
        let findings = Machine::board(&format!("nano-2gb {trouble}")).results("doctor", code);
        assert_finds(&findings, check, status, &[part]);
        assert!(findings.iter().all(|finding| !finding["detail"].to_string().contains("jetbench doctor")));
    }
}

#[test]
fn a_trial_leaves_no_files_and_one_that_cannot_start_costs_no_other_finding() {
    let machine = Machine::board("nano-2gb");
    let scratch = machine.path("scratch");
    let doctor = || finish(machine.jetbench("doctor --format json").env("TMPDIR", &scratch));
    let findings = doctor().expect(3).json_lines();
    assert_finds(&findings, "kernel", "fail", &["scratch", "TMPDIR"]);
    assert_finds(&findings, "pin", "ok", &[]);
    fs::create_dir(&scratch).unwrap();
    doctor().expect(0);
    assert_eq!(fs::read_dir(&scratch).unwrap().count(), 0);
}

#[test]
fn a_users_board_file_is_named_whether_it_is_used_unused_or_wrong() {
    let machine = Machine::board("nano-2gb --fault gpu-denied");
    let slip =
        "compatible = 'p3448'\npublished = [{ bench = 'straem', rate = 1, unit = 'byte', source = 'x' }]";
    for (text, status, parts) in [
        ("compatible = 'p3448'", "ok", ["data for Mine", "/etc/jetbench/boards/mine.toml"]),
        ("compatible = 'p3484'", "skipped", ["is for this board", "p3448-0003"]),
        (slip, "warn", ["published", "did you mean 'stream'"]),
        ("compatible = p3448", "fail", ["mine.toml: line 2", "quotes"]),
    ] {
        fs::create_dir_all(on_disk(&machine, "/etc/jetbench/boards")).unwrap();
        fs::write(on_disk(&machine, "/etc/jetbench/boards/mine.toml"), format!("name = 'Mine'\n{text}"))
            .unwrap();
        assert_finds(&machine.results("doctor", 3), "board", status, &parts);
    }
}

#[test]
fn a_late_node_is_no_reason_to_hide_that_pins_take_root() {
    let machine = Machine::board("nano-2gb --fault late-node --fault read-only");
    assert_finds(&machine.results("doctor", 0), "pin", "warn", &["sudo"]);
}

#[test]
fn reading_the_clocks_needs_no_access_to_the_gpu() {
    let machine = Machine::board("xavier-nx --fault gpu-denied --fault read-only");
    assert_eq!(machine.results("clocks", 0)[0]["gpu"]["node"], "17000000.gv11b");
    let table = machine.run("doctor").expect(3).stdout;
    assert!(table.contains("usermod -aG") && table.contains("Not ready"), "{table}");
}

#[test]
fn earlier_pins_and_a_busy_board_are_reported() {
    let machine = Machine::board("nano-2gb");
    let before = settings(&machine);
    let child = hold(&machine, "");
    assert_finds(&machine.results("doctor", 0), "pin", "warn", &["busy", &child.id().to_string()]);
    let_go(child).expect(0);
    kills::kill_everything(&machine);
    assert_finds(&machine.results("doctor", 0), "left-over", "warn", &["died", "clocks restore"]);
    assert_eq!(settings(&machine), before);
    machine.run("clocks pin min").expect(0);
    assert_finds(&machine.results("doctor", 0), "left-over", "warn", &["by hand", "clocks restore"]);
}

#[test]
fn a_user_who_cannot_pin_is_told_that_the_service_can() {
    let machine = Machine::board("nano-2gb --fault read-only");
    let mut service = machine.jetbench("serve").spawn().unwrap();
    wait_until("the service listens", || machine.run("status").code == Some(0));
    let ran = machine.run("doctor --format json");
    service.kill().unwrap();
    service.wait().unwrap();
    assert_finds(&ran.expect(0).json_lines(), "pin", "ok", &["runs through the service are pinned"]);
}

#[test]
fn a_machine_without_a_gpu_is_ready_for_runs_on_the_cpu() {
    let machine = Machine::plain();
    assert_finds(&machine.results("doctor", 0), "kernel", "warn", &["CPU"]);
    let csv = machine.run("doctor --format csv").expect(0).stdout;
    assert!(csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).count() > 5);
}

#[test]
fn a_capture_opens_like_the_board_and_holds_no_serial_number() {
    for board in ["nano", "agx-orin", "thor"] {
        let machine = Machine::board(&format!("{board} --set serial_number=1429999999991 --fault no-device"));
        let shown = machine.results("clocks", 0);
        machine.run("doctor --capture captured").expect(3).says(&["saved"]);
        let captured = machine.path("captured");
        assert!(!all_text(&captured).contains("1429999999991"), "{board}");
        let elsewhere = Machine::plain();
        let opened = |args: &str| elsewhere.results(&format!("--sysroot {} {args}", captured.display()), 0);
        assert_eq!(opened("clocks"), shown, "{board}");
        let record = opened("exec -- true").remove(0);
        assert!(record["power"]["rails"].is_object() && record["thermal"]["gpu_c"].is_number(), "{record}");
        assert!(record["board"]["l4t"].is_string() && record["board"]["id"].is_null(), "{record}");
        assert_eq!(opened("clocks"), shown, "{board}");
    }
}

#[test]
fn a_capture_overwrites_nothing() {
    let machine = Machine::board("nano");
    shell(&machine, "mkdir ../mine && echo precious >../mine/file");
    machine.run("doctor --capture mine").expect(2).says(&["--capture", "not an empty folder"]);
    assert_eq!(all_text(&machine.path("mine")), "precious\n");
}
