//! What the command is given, and what comes back from it.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};

use nix::fcntl::{OFlag, open};
use nix::pty::{self, PtyMaster};
use nix::sys::stat::Mode;
use nix::unistd::{Uid, User, setsid};

use super::{FAMILY, UNPINNED, ended, nano_limits, survivors, with_script};
use crate::support::{Machine, finish, wait_until};

#[test]
fn arguments_arrive_untouched() {
    let machine = with_script(Machine::plain(), r#"printf '[%s]' "$@" > arguments"#);
    let mut command = machine.jetbench("exec -- sh script '' 'a b' '$(touch ran)' --format -- '*' 'x\ny'");
    finish(command.arg(OsStr::from_bytes(b"\xff"))).expect(0);
    assert_eq!(
        fs::read(machine.path("arguments")).unwrap(),
        b"[][a b][$(touch ran)][--format][--][*][x\ny][\xff]"
    );
}

#[test]
fn flags_after_the_programs_name_are_its_own() {
    assert!(
        Machine::plain()
            .run("exec echo --repeat 3 --help")
            .expect(0)
            .stdout
            .starts_with("--repeat 3 --help\n")
    );
}

#[test]
fn stdin_passes_through_and_stdout_makes_way_for_data() {
    for format in ["table", "json", "csv"] {
        let machine = Machine::plain();
        let mut child = machine
            .jetbench(&format!("--format {format} exec -- cat"))
            .stdin(Stdio::piped())
            .spawn()
            .unwrap();
        child.stdin.take().unwrap().write_all(b"from stdin\n").unwrap();
        let ran = ended(child).expect(0);
        let found = (ran.stdout.contains("from stdin"), ran.stderr.contains("from stdin"));
        assert_eq!(found, (format == "table", format != "table"), "{format}");
    }
}

#[test]
fn the_exit_code_passes_through_and_a_failure_has_no_rate() {
    let machine = Machine::plain();
    for (script, code) in
        [("exit 1", 1), ("exit 42", 42), ("exit 255", 255), ("kill -SEGV $$", 139), ("kill -40 $$", 168)]
    {
        let results =
            machine.results(&format!("exec --work 5 --repeat 3 -- sh -c 'echo >> runs; {script}'"), code);
        assert_eq!((results.len(), &results[0]["status"]), (1, &"crashed".into()));
        assert!(results[0]["metrics"]["work_per_s"].is_null());
        assert_eq!(machine.log_lines().last().unwrap()["exit_code"], code);
    }
    assert_eq!(fs::read_to_string(machine.path("runs")).unwrap().len(), 5);
}

#[test]
fn the_command_inherits_no_descriptor_or_blocked_signal_of_ours() {
    let machine = Machine::plain();
    for probe in ["ls /proc/self/fd", "grep -E ^Sig(Blk|Ign) /proc/self/status"] {
        let words: Vec<_> = probe.split(' ').collect();
        let alone = finish(machine.command(words[0]).args(&words[1..])).expect(0).stdout;
        let ran = finish(machine.jetbench("exec --name probe --").args(&words)).expect(0);
        let rest = ran.stdout.strip_prefix(&alone).unwrap_or_else(|| panic!("{alone} is not {}", ran.stdout));
        assert!(!rest.starts_with(|c: char| c.is_ascii_digit()), "{rest}");
    }
}

#[test]
fn bad_input_touches_nothing() {
    let machine = with_script(Machine::board("nano"), "touch ran");
    fs::write(machine.path("infer"), "").unwrap();
    for (args, complaint) in [
        ("-- no-such-program", "not on PATH"),
        ("-- infer", "./infer"),
        ("-- ./infer", "not an executable"),
        ("-- 'sh script'", "sh -c"),
        ("-- A=1 sh script", "env NAME=VALUE"),
        ("", "COMMAND"),
        ("--repeat 0 -- sh script", "--repeat"),
        ("--work -3 -- sh script", "--work"),
        ("--timeout 0 -- sh script", "--timeout"),
        ("--name '' -- sh script", "--name"),
        ("--freq 950MHz -- sh script", "921.6"),
    ] {
        machine.run(&format!("exec {args}")).expect(2).says(&[complaint]);
    }
    assert!(!machine.path("ran").exists() && machine.log_lines().is_empty());
    assert_eq!(nano_limits(&machine), UNPINNED);
}

#[test]
fn a_script_that_cannot_start_says_why_and_ends_the_sweep() {
    let machine = with_script(Machine::board("nano"), "#!/bin/sh\r\ntrue\r\n");
    fs::set_permissions(machine.path("script"), Permissions::from_mode(0o755)).unwrap();
    let results =
        machine.run("--format json exec --freq all -- ./script").expect(3).says(&["CRLF"]).json_lines();
    assert_eq!((results.len(), &results[0]["status"]), (1, &"skipped".into()));
}

#[test]
fn a_pin_that_cannot_be_written_runs_nothing() {
    let machine = Machine::board("nano --fault read-only");
    machine.run("exec --freq min -- touch ran").expect(3);
    assert!(!machine.path("ran").exists());
}

#[test]
fn under_sudo_the_command_runs_as_the_person_who_asked() {
    let machine = Machine::plain();
    fs::set_permissions(machine.path(""), Permissions::from_mode(0o755)).unwrap();
    let nobody = User::from_name("nobody").unwrap().unwrap();
    let script = r#"echo "$(id -u) $(id -G) $HOME"; echo work 7 > "$JETBENCH_EVENTS""#;
    let mut command = machine.jetbench("--format json exec --name who -- sh -c");
    let ran =
        finish(command.arg(script).env("SUDO_UID", nobody.uid.to_string()).env_remove("TMPDIR")).expect(0);
    assert_eq!(ran.json_lines()[0]["metrics"]["work"], 7);
    if Uid::current().is_root() {
        let groups = finish(machine.command("id").args(["-G", "nobody"])).stdout;
        ran.says(&[&format!("{} {} {}\n", nobody.uid, groups.trim(), nobody.dir.display())]);
    } else {
        // The variable means nothing without root.
        ran.says(&[
            &format!("{} ", Uid::current()),
            machine.path("").to_str().unwrap().trim_end_matches('/'),
        ]);
    }
}

/// Starts `jetbench` as the foreground job of a terminal, and returns that terminal's keyboard.
fn on_a_terminal(machine: &Machine, args: &str) -> (Child, PtyMaster) {
    // Not `openpty`, whose descriptors the children of other tests would inherit.
    let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_CLOEXEC;
    let keyboard = pty::posix_openpt(flags).unwrap();
    pty::grantpt(&keyboard).and_then(|()| pty::unlockpt(&keyboard)).unwrap();
    let mut command = machine.jetbench(args);
    command.stdin(open(pty::ptsname_r(&keyboard).unwrap().as_str(), flags, Mode::empty()).unwrap());
    // SAFETY: both calls are async-signal-safe, and the request takes its argument by value.
    unsafe {
        command.pre_exec(|| Ok(setsid().map(|_| nix::libc::ioctl(0, nix::libc::TIOCSCTTY, 0)).map(drop)?))
    };
    (command.spawn().unwrap(), keyboard)
}

#[test]
fn the_command_can_read_the_terminal() {
    let machine = Machine::plain();
    let (child, mut keyboard) =
        on_a_terminal(&machine, "exec --timeout 100s -- sh -c 'read word < /dev/tty; echo got $word'");
    keyboard.write_all(b"typed\n").unwrap();
    assert!(ended(child).expect(0).stdout.contains("got typed"));
}

#[test]
fn ctrl_c_reaches_the_command_once_and_ends_the_whole_sweep() {
    let script = format!("trap 'echo once >> interrupts' INT; {FAMILY} wait");
    let machine = with_script(Machine::board("nano"), &script);
    let (child, mut keyboard) = on_a_terminal(&machine, "--format json exec --freq all -- sh script");
    wait_until("the command runs", || machine.path("pids").exists());
    keyboard.write_all(b"\x03").unwrap();
    let results = ended(child).expect(130).json_lines();
    assert_eq!((results.len(), &results[0]["status"]), (1, &"interrupted".into()));
    assert_eq!(fs::read_to_string(machine.path("interrupts")).unwrap(), "once\n");
    assert!(survivors(&machine).is_empty());
    assert_eq!(nano_limits(&machine), UNPINNED);
}
