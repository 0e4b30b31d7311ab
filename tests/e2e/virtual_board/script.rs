//! `tests/virtual-board` itself: arguments, what passes through, and the board's life.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Stdio};

use nix::sys::signal::Signal;

use super::{bash, check};
use crate::support::{BOARDS, Machine, Ran, finish, repository, signal, wait_until};

fn virtual_board(args: &str) -> Command {
    let mut command = Command::new(repository("tests/virtual-board"));
    command.args(shlex::split(args).unwrap()).stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

#[test]
fn bad_usage_is_exit_2_and_runs_nothing() {
    for (args, cause) in [
        ("nanoo -- echo ran", "unknown board 'nanoo'"),
        ("nano --fault melt -- echo ran", "unknown fault 'melt'"),
        ("nano --fault throttle=half -- echo ran", "must be a number"),
        ("nano --set gpu.smz=2 -- echo ran", "unknown setting 'gpu.smz'"),
        ("nano --set nvpmodel.mode=9 -- echo ran", "no power mode 9"),
        ("nano --fault -- echo ran", "--fault needs a value"),
        ("nano", "must follow --"),
    ] {
        assert_eq!(finish(&mut virtual_board(args)).expect(2).says(&[cause]).stdout, "");
    }
}

#[test]
fn stdin_arguments_and_the_exit_code_pass_through() {
    let mut child = virtual_board(r#"nano -- sh -c 'cat; echo "$1"; exit 42' sh 'a  $b'"#).spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"in\n").unwrap();
    assert_eq!(Ran::from(child.wait_with_output().unwrap()).expect(42).stdout, "in\na  $b\n");
}

#[test]
fn a_signal_reaches_the_command_and_the_folder_goes() {
    for sent in [Signal::SIGTERM, Signal::SIGKILL] {
        let mut child = virtual_board("nano -- sh -c 'echo $JETBENCH_SYSROOT; read line'").spawn().unwrap();
        let root = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        assert!(Path::new(&root).join("sys").is_dir());
        let _open = child.stdin.take();
        signal(&child, sent);
        assert_eq!(child.wait().unwrap().signal(), Some(sent as i32));
        wait_until("the folder is gone", || !Path::new(&root).exists());
    }
}

#[test]
fn a_kept_board_keeps_its_clocks_until_it_reboots() {
    let machine = Machine::board("nano");
    let boot_id = machine.read("proc/sys/kernel/random/boot_id");
    bash(&machine, "nvpmodel -m 1; echo 307200000 >$G/min_freq; touch run/lock").expect(0);
    check(&machine, &[("limits; ls run", "307200 614400 307200 lock")]);
    assert_eq!(machine.read("proc/sys/kernel/random/boot_id"), boot_id);

    let again =
        |args: &str| finish(&mut virtual_board(&format!("{args} --root {:?} -- true", machine.sysroot())));
    again("tx2").expect(2).says(&["holds a nano"]);
    again("nano --reboot").expect(0);
    check(&machine, &[("limits; ls run", "76800 614400 76800")]);
    assert_ne!(machine.read("proc/sys/kernel/random/boot_id"), boot_id);
}

#[test]
fn each_board_has_its_own_identity() {
    let socs = ["210", "210", "186", "194", "194", "234", "234", "264"];
    let mut serials = std::collections::HashSet::new();
    for (board, soc) in BOARDS.iter().zip(socs) {
        let machine = Machine::board(board);
        assert!(machine.read("proc/device-tree/compatible").ends_with(&format!("\0nvidia,tegra{soc}\0")));
        assert!(machine.read("etc/nv_tegra_release").starts_with("# R3"));
        assert!(machine.read("proc/meminfo").contains("MemAvailable:      81920 kB"));
        assert!(serials.insert(machine.read("proc/device-tree/serial-number")));
    }
}

#[test]
fn an_edit_from_outside_is_a_write_or_else_stays() {
    let machine = Machine::board("nano");
    let file = |name: &str| machine.sysroot().join("sys/class/devfreq/57000000.gpu").join(name);
    fs::write(file("min_freq"), "460800000\n").unwrap();
    check(&machine, &[("limits", "460800 921600 460800")]);
    assert_eq!(fs::read_to_string(file("cur_freq")).unwrap(), "460800000\n");
    fs::write(file("max_freq"), "junk").unwrap();
    fs::write(file("cur_freq"), "").unwrap();
    check(&machine, &[("cat $G/max_freq", "junk"), ("cat $G/cur_freq", "")]);
}

#[test]
fn a_writer_that_is_killed_leaves_the_board_sound() {
    let machine = Machine::board("nano");
    let script = r#"for round in {1..30}; do
            { while :; do echo 921600000 >$G/min_freq; echo 76800000 >$G/min_freq; done; } &
            sleep 0.0$((round % 10))5; kill -9 $!; wait $!
        done 2>/dev/null
        put $G/min_freq 307200000; limits"#;
    assert_eq!(bash(&machine, script).expect(0).stdout, "ok\n307200 921600 307200\n");
}
