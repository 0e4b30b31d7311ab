//! Who may use the socket. Only root can act as other users, so as anyone else the tests that need
//! them check what one user can; the decisions themselves also have unit tests.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;

use nix::unistd::{Group, User, getuid};

use super::*;
use crate::support::{JETBENCH, finish};

/// A copy of the program that any user can reach, run as one who has no account.
fn as_user(machine: &Machine, uid: u32, gid: u32, args: &str) -> Ran {
    let program = machine.path("jetbench");
    if !program.exists() {
        fs::set_permissions(machine.path(""), fs::Permissions::from_mode(0o755)).unwrap();
        finish(Command::new("install").arg(JETBENCH).arg(&program)).expect(0);
    }
    finish(machine.command(program.to_str().unwrap()).args(args.split(' ')).uid(uid).gid(gid))
}

#[test]
fn a_user_outside_the_group_is_refused_and_told_how_to_join() {
    let machine = Machine::plain();
    let _service = Service::start(&machine);
    let socket = machine.path("socket");
    assert_eq!(socket.metadata().unwrap().mode() & 0o007, 0);
    let set_mode = |mode| fs::set_permissions(&socket, fs::Permissions::from_mode(mode)).unwrap();
    if getuid().is_root() {
        as_user(&machine, 61_001, 61_001, "run").expect(3).says(&["sudo usermod -aG jetbench"]);
        set_mode(0o666);
        as_user(&machine, 61_001, 61_001, "run").expect(3).says(&["sudo usermod -aG jetbench"]);
    } else {
        set_mode(0);
        machine.run("run").expect(3).says(&["sudo usermod -aG jetbench"]);
    }
    assert!(machine.log_lines().is_empty());
}

#[test]
fn members_get_runs_with_unprivileged_workers_and_cancel_only_their_own() {
    let machine = Machine::plain();
    let worker = if getuid().is_root() { User::from_name("nobody") } else { User::from_uid(getuid()) };
    let Some(worker) = worker.unwrap() else { return };
    let group = Group::from_gid(worker.gid).unwrap().unwrap();
    configure(&machine, "service.toml", &format!("group = '{}'\nuser = '{}'", group.name, worker.name));
    let service = Service::start(&machine);
    let socket = machine.path("socket").metadata().unwrap();
    assert_eq!((socket.mode() & 0o777, socket.gid()), (0o660, group.gid.as_raw()));
    if !getuid().is_root() {
        return;
    }

    let member = |uid, args: &str| as_user(&machine, uid, group.gid.as_raw(), args);
    let id = member(61_001, "run reg --time 1h --threads 1 --detach").expect(0).stdout.trim().to_owned();
    let is_worker =
        |&pid: &u32| process_field(pid, "Uid").is_some_and(|it| it.starts_with(&worker.uid.to_string()));
    wait_until("a worker runs as its own user", || {
        children(service.0.id()).into_iter().flat_map(children).any(|pid| is_worker(&pid))
    });
    wait_until("the log has begun", || !machine.log_lines().is_empty());
    assert_eq!(machine.log_lines()[0]["origin"]["uid"], 61_001);
    assert_eq!(machine.state_dir().join("cuda-cache").metadata().unwrap().uid(), worker.uid.as_raw());

    member(61_002, &format!("cancel {id}")).expect(3).says(&["only they or root"]);
    member(61_002, "run --trigger timer").expect(3).says(&["only root"]);
    member(61_001, &format!("cancel {id}")).expect(0);
    member(61_002, &format!("run --resume {id}")).expect(3).says(&["only they or root"]);
}

#[test]
fn bad_settings_stop_the_service_before_it_listens() {
    let machine = Machine::plain();
    configure(&machine, "service.toml", "group = 'no-such-group'");
    machine.run("serve").expect(2).says(&["no group 'no-such-group'"]);
    if getuid().is_root() {
        write_file(&machine.sysroot().join("etc/jetbench/service.toml"), "", 0o666);
        machine.run("serve").expect(2).says(&["only root may be able to write"]);
    }
    assert!(!machine.path("socket").exists());
}
