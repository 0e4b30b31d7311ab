//! `--host`, from a machine with a state folder of its own to a board.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use super::*;
use crate::support::{JETBENCH, finish};

pub const AWKWARD: &str = "it's \"$(touch ran)\" `touch ran`; a\\b\n--host !x ü";

/// Someone's own computer, whose `ssh` leads to a board.
pub struct Desk(pub Machine);

impl Desk {
    pub fn new(board: &Machine, forced_command: Option<&str>) -> Self {
        Self::with_hosts(&[("*", login(board, forced_command))])
    }

    /// Each host's name or pattern, and the script that stands in for logging in to it.
    pub fn with_hosts(hosts: &[(&str, String)]) -> Self {
        let desk = Self(Machine::plain());
        let arms: String = hosts.iter().map(|(host, script)| format!("{host}) {script};;\n")).collect();
        desk.set_ssh(&format!(
            "options=$*; while [ \"$1\" != -- ]; do shift; done; host=$2; shift 2\ncase $host in\n{arms}esac"
        ));
        desk
    }

    fn set_ssh(&self, script: &str) {
        // Written by another process, so that no fork of ours can hold it open for writing.
        write_file(&self.0.path("bin/script"), &format!("#!/bin/sh\n{script}\n"), 0o644);
        finish(self.0.command("install").args(["bin/script", "bin/ssh"])).expect(0);
    }

    pub fn jetbench(&self, args: &str) -> Command {
        self.with_no_host(&format!("--host ada@nano {args}"))
    }

    /// In a process group of its own, which a signal to the group then reaches as Ctrl-C does.
    pub fn with_no_host(&self, args: &str) -> Command {
        let mut command = self.0.jetbench(args);
        let path = format!("{}:{}", self.0.path("bin").display(), std::env::var("PATH").unwrap());
        command.env("PATH", path).process_group(0);
        command
    }

    pub fn run(&self, args: &str) -> Ran {
        finish(&mut self.jetbench(args))
    }
}

/// Like sshd, the stand-in gives the command to a shell, or else to a forced command.
pub fn login(board: &Machine, forced_command: Option<&str>) -> String {
    let shell = board.command("sh");
    let quote = |word: &std::ffi::OsStr| shlex::try_quote(word.to_str().unwrap()).unwrap().into_owned();
    let variables =
        shell.get_envs().filter_map(|(name, value)| Some(format!("{}={}", quote(name), quote(value?))));
    let words: Vec<_> =
        variables.chain([shell.get_program()].into_iter().chain(shell.get_args()).map(quote)).collect();
    format!(
        "echo 'Welcome, says a login script'\n\
         cd {} && exec env PATH={}:\"$PATH\" SSH_ORIGINAL_COMMAND=\"$*\" {} -c \"{}\"",
        quote(board.path("").as_os_str()),
        quote(Path::new(JETBENCH).parent().unwrap().as_os_str()),
        words.join(" "),
        forced_command.unwrap_or("$*"),
    )
}

pub fn press_ctrl_c(child: &Child) {
    nix::sys::signal::killpg(nix::unistd::Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
}

#[test]
fn a_plan_and_awkward_labels_arrive_unchanged_and_the_log_comes_back() {
    let board = Machine::board("nano-2gb");
    let desk = Desk::new(&board, None);
    fs::write(desk.0.path("my plan.toml"), format!("{QUICK_PLAN}freq = 'min'\nlabels.from = 'file'"))
        .unwrap();
    for with_service in [false, true] {
        let _service = with_service.then(|| Service::start(&board));
        let mut command = desk.jetbench("run --plan 'my plan.toml' --freq 307.2MHz --format json --label");
        let results =
            finish(command.arg(format!("odd={AWKWARD}"))).expect(0).says(&["local copy"]).json_lines();
        assert_eq!(results[0]["labels"], json!({"from": "file", "odd": AWKWARD}));
        assert_eq!(results[0]["clock"]["requested_hz"], 307_200_000);
        let log = format!("runs/{}.jsonl", results[0]["run"].as_str().unwrap());
        assert_eq!(
            fs::read(desk.0.state_dir().join(&log)).unwrap(),
            fs::read(board.state_dir().join(&log)).unwrap()
        );
    }
    assert!(!board.path("ran").exists() && !desk.0.path("ran").exists());
    desk.run(&format!("run {QUICK} --freq 300MHz")).expect(2).says(&["307.2"]);
}

#[test]
fn exec_gets_its_arguments_and_stdin_and_gives_its_exit_code() {
    let board = Machine::plain();
    let desk = Desk::new(&board, None);
    let input: Vec<u8> = (0..3_000_000u32).map(|n| (n % 251) as u8).collect();
    fs::write(desk.0.path("input"), &input).unwrap();
    let mut command =
        desk.jetbench("exec -- sh -c 'cat >input; printf \"%s|\" \"$@\" >args; exit 42' sh '' --");
    finish(command.arg(AWKWARD).stdin(File::open(desk.0.path("input")).unwrap())).expect(42);
    assert_eq!(fs::read_to_string(board.path("args")).unwrap(), format!("|--|{AWKWARD}|"));
    assert!(fs::read(board.path("input")).unwrap() == input);
    assert_eq!(desk.0.log_lines(), board.log_lines());

    // Input that the command leaves unread must not keep Ctrl-C from it.
    let mut command = desk.jetbench("exec -- sh -c 'touch began; exec sleep 600'");
    let client = command.stdin(File::open("/dev/zero").unwrap()).spawn().unwrap();
    wait_until("the command runs", || board.path("began").exists());
    press_ctrl_c(&client);
    ended(client).expect(130);
}

#[test]
fn ctrl_c_cancels_the_run() {
    let board = stuck_board();
    let desk = Desk::new(&board, None);
    for with_service in [false, true] {
        let _service = with_service.then(|| Service::start(&board));
        let client = desk.jetbench(&format!("run {STUCK}")).spawn().unwrap();
        wait_for_pin(&board);
        press_ctrl_c(&client);
        ended(client).expect(130);
        assert_eq!(desk.0.log_lines().last().unwrap()["reason"], "cancelled");
        assert_eq!(board.read(MAX_FREQ), "921600000");
    }
}

#[test]
fn a_run_outlives_a_dropped_connection_and_watch_completes_the_copy() {
    let board = Machine::board("nano-2gb --fault hang");
    let _service = Service::start(&board);
    let desk = Desk::new(&board, None);
    let mut client = desk.jetbench("run stream --size 1024 --repeat 1 --hang-after 1h");
    let client =
        client.stderr(File::create(desk.0.path("stderr")).unwrap()).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the copy has begun", || !desk.0.log_lines().is_empty());
    wait_for_hang(&board);
    let ssh = children(client.id())[0];
    // Some shells start the relay as a child, and others become it.
    let is_relay =
        |pid: &u32| fs::read(format!("/proc/{pid}/cmdline")).is_ok_and(|it| it.ends_with(b"\0relay\0"));
    kill([ssh].into_iter().chain(children(ssh)).find(is_relay).unwrap(), Signal::SIGKILL);
    ended(client).expect(3);
    assert!(fs::read_to_string(desk.0.path("stderr")).unwrap().contains("--host ada@nano watch"));

    assert!(desk.run("status").expect(0).stdout.contains("1 running"));
    let watcher = desk.jetbench("watch").spawn().unwrap();
    desk.run("cancel").expect(0);
    ended(watcher).expect(130);
    assert_eq!(desk.0.log_lines(), board.log_lines());
}

#[test]
fn the_copy_follows_a_run_that_is_resumed_after_a_full_disk() {
    let board = Machine::board("nano-2gb");
    let desk = Desk::new(&board, None);
    let full_disk = board.sysroot().join(".virtual/faults/disk-full");
    fs::write(&full_disk, "5000").unwrap();
    desk.run("run stream --size 1024 --repeat 1").expect(3);
    assert!(desk.0.log_lines().len() > board.log_lines().len());
    fs::remove_file(full_disk).unwrap();
    desk.run("run --resume latest").expect(0);
    assert_eq!(desk.0.log_lines(), board.log_lines());
}

#[test]
fn ctrl_c_stops_the_local_half_of_an_analysis() {
    let board = Machine::plain();
    board.run(&format!("run {QUICK}")).expect(0);
    let desk = Desk::new(&board, None);
    let mut client = desk.jetbench("compare - latest").stdin(Stdio::piped()).spawn().unwrap();
    wait_until("the run is fetched", || !desk.0.log_lines().is_empty() && children(client.id()).is_empty());
    press_ctrl_c(&client);
    wait_until("it has stopped", || client.try_wait().unwrap().is_some());
    assert_eq!(client.wait().unwrap().signal(), Some(Signal::SIGINT as i32));
}

#[test]
fn the_other_commands_read_the_board_and_write_here() {
    let board = Machine::board("nano-2gb");
    let desk = Desk::new(&board, None);
    let old = board.run("run stream.copy --size 1024 --repeat 8 --format json").expect(0).stdout;
    board.run("run stream.copy --size 1024 --repeat 8").expect(0);
    for command in [
        "runs --format json",
        "list",
        "show --format csv",
        "show previous latest -v",
        "compare previous latest",
        "compare --baseline previous latest -- latest",
    ] {
        let (there, here) = (board.run(command), desk.run(command));
        assert_eq!((there.code, there.stdout), (here.code, here.stdout), "{command}: {}", here.stderr);
    }
    fs::write(desk.0.path("baseline.jsonl"), old).unwrap();
    assert!(desk.run("compare baseline.jsonl latest").stdout.contains("stream.copy"));
    desk.run("report latest -o report.html").expect(0);
    assert!(desk.0.path("report.html").exists() && !board.path("report.html").exists());
    desk.run("show nosuch").expect(2).says(&["on the board", "nosuch"]);

    desk.run("clocks pin 307.2MHz").expect(0);
    assert_eq!(desk.run("clocks --format json").expect(0).json_lines()[0]["gpu"]["max_hz"], 307_200_000);
    desk.run("clocks restore").expect(0);
    desk.run("serve").expect(2);
}

#[test]
fn what_goes_wrong_with_ssh_is_named() {
    let desk = Desk(Machine::plain());
    desk.set_ssh("touch called; echo 'ssh: no route to host' >&2; exit 255");
    for host in ["-oProxyCommand=x", "ada@-x", "'a b'", "'a$(b)'", "''"] {
        desk.run(&format!("--host={host} run")).expect(2).says(&["--host"]);
    }
    assert!(!desk.0.path("called").exists());
    desk.run("run").expect(3).says(&["no route to host", "ada@nano"]);
    desk.set_ssh("exit 127");
    desk.run("run").expect(3).says(&["no jetbench on its PATH"]);
    desk.set_ssh(r#"echo 'jetbench-relay {"protocol":2,"version":"9.0.0"}'"#);
    desk.run("run").expect(3).says(&["9.0.0", "same version"]);
}

#[test]
fn a_run_id_from_the_board_cannot_name_another_file() {
    let desk = Desk(Machine::plain());
    let frame = |tag: char, payload: &str| format!("{tag}\0\0\0{}{payload}", payload.len() as u8 as char);
    let frames = frame('L', r#"{"run":"../../escaped","seq":0}"#) + &frame('X', r#"{"exit_code":0}"#);
    fs::write(desk.0.path("answer"), format!("jetbench-relay {{\"protocol\":1}}\n{frames}")).unwrap();
    desk.set_ssh("cat answer");
    desk.run("run").expect(0).says(&["no local copy", "a run id is"]);
    assert!(!desk.0.path("escaped.jsonl").exists());
}
