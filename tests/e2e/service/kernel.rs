//! A user's kernel through the service, `--host` and the gate.

use std::os::unix::process::CommandExt;

use nix::unistd::{Group, User, getuid};

use super::ssh::Desk;
use super::*;
use crate::kernel::{RUN, write};
use crate::support::{JETBENCH, finish, repository};

#[test]
fn the_service_opens_no_path_that_a_client_names() {
    let board = Machine::board("nano-2gb");
    write(&board, &[]);
    let _service = Service::start(&board);
    let exit =
        Wire::ask(&board, json!({"request": "submit", "plan": {"kernel": board.path("scale.toml")}})).exit();
    assert!(exit.to_string().contains("can send its files"), "{exit}");
    assert!(board.log_lines().is_empty());
}

#[test]
fn a_queued_kernel_needs_its_files_no_longer() {
    let board = Machine::board("nano-2gb");
    write(&board, &[("fill = \"index\"", "file = \"in.raw\"")]);
    // More than a request may hold.
    fs::write(board.path("in.raw"), [0x3f; 1_200_000]).unwrap();
    let _service = Service::start(&board);
    let hold = Wire::hold_queue(&board);
    let run = detach(&board, "run --kernel scale.toml --size 300000 --repeat 1");
    ["scale.toml", "scale.ptx", "in.raw"].iter().for_each(|name| fs::remove_file(board.path(name)).unwrap());
    drop(hold);
    assert_eq!(board.results(&format!("watch {run}"), 0)[0]["status"], "ok");
}

#[test]
fn the_files_travel_under_host_but_not_with_a_restricted_key() {
    let board = Machine::board("nano-2gb");
    let (desk, ci) = (Desk::new(&board, None), Desk::new(&board, Some("jetbench ssh-gate")));
    for machine in [&desk.0, &ci.0] {
        write(machine, &[]);
        fs::write(machine.path("plan.toml"), "kernel = 'scale.toml'\nrepeat = 1").unwrap();
    }
    for with_service in [false, true] {
        let _service = with_service.then(|| Service::start(&board));
        for command in [RUN, "run --plan plan.toml"] {
            let results = desk.run(&format!("{command} --format json")).expect(0).json_lines();
            assert_eq!(results[0]["bench"], "kernel.scale");
            ci.run(command).expect(3).says(&["may not use --kernel"]);
        }
    }
    // The gate doesn't see a plan's keys, and the board has such files too.
    write(&board, &[]);
    let mut gate = board.jetbench("ssh-gate");
    gate.env("SSH_ORIGINAL_COMMAND", "jetbench run --plan -")
        .stdin(File::open(ci.0.path("plan.toml")).unwrap());
    finish(&mut gate).expect(3).says(&["may not run a kernel"]);
}

/// Only root can act as another user, and that user must be able to reach the stand-ins.
#[test]
fn a_kernel_runs_as_whoever_asked_under_sudo_and_the_service() {
    let Some(asker) = User::from_name("nobody").unwrap().filter(|_| getuid().is_root()) else { return };
    let (uid, gid) = (asker.uid.as_raw(), asker.gid.as_raw());
    let mut can_reach = Command::new("test");
    can_reach.args(["-x", JETBENCH, "-a", "-r"]).arg(repository("tests/virtual-board")).uid(uid).gid(gid);
    if !can_reach.current_dir("/").status().unwrap().success() {
        return;
    }
    for with_service in [false, true] {
        let board = stuck_board();
        fs::set_permissions(board.path(""), fs::Permissions::from_mode(0o755)).unwrap();
        write(&board, &[]);
        let group = Group::from_gid(asker.gid).unwrap().unwrap().name;
        configure(&board, "service.toml", &format!("group = '{group}'\nuser = 'daemon'"));
        let service = with_service.then(|| Service::start(&board));
        let mut command = board.jetbench(&format!("{RUN} --hang-after 1h"));
        if with_service {
            command.uid(uid).gid(gid)
        } else {
            command.env("SUDO_UID", uid.to_string())
        };
        let client = command.spawn().unwrap();
        wait_for_hang(&board);
        let supervisor = service.as_ref().map_or(client.id(), |service| children(service.0.id())[0]);
        let is_worker =
            |pid: &u32| fs::read_to_string(format!("/proc/{pid}/cmdline")).unwrap().contains("worker");
        let worker = children(supervisor).into_iter().find(is_worker).unwrap();
        assert_eq!(process_field(worker, "Uid").unwrap(), [uid.to_string().as_str(); 4].join("\t"));
        signal(&client, Signal::SIGINT);
        ended(client).expect(130);
    }
}
