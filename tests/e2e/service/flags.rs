//! Flags and plans reach a run whole, by every route, and none is dropped in silence.

use super::ssh::Desk;
use super::*;
use crate::support::finish;

#[test]
fn an_overridden_value_is_named() {
    let board = Machine::plain();
    let desk = Desk::new(&board, None);
    assert!(!desk.run("--host ada@nano runs").expect(0).stderr.contains("--host"));

    let line = format!("run {QUICK} --repeat 2 --format json");
    for ran in [board.run(&line), desk.run(&line)] {
        let ran = ran.expect(0).says(&["--repeat is given more than once: '2' counts, and not '1'"]);
        assert_eq!(ran.stderr.matches("more than once").count(), 1);
        assert_eq!(ran.json_lines()[0]["samples_s"].as_array().unwrap().len(), 2);
    }
}

#[test]
fn an_execs_plan_file_counts_by_every_route_and_leaves_stdin_to_the_command() {
    let board = Machine::plain();
    let _service = Service::start(&board);
    let desk = Desk::new(&board, None);
    let plan = "name = 'infer'\nwarmup = 1\nrepeat = 2\nwork = 5\ntimeout = '1h'\n";
    fs::write(desk.0.path("plan.toml"), plan).unwrap();
    fs::write(board.path("input"), "frames\n").unwrap();
    let flags = format!("--plan {} --work 7 --format json", desk.0.path("plan.toml").display());
    for mut command in [
        board.jetbench(&format!("exec {flags} --no-service -- cat")),
        board.jetbench(&format!("exec {flags} -- cat")),
        desk.jetbench(&format!("exec {flags} -- cat")),
    ] {
        let ran = finish(command.stdin(File::open(board.path("input")).unwrap())).expect(0).says(&["frames"]);
        let result = &ran.json_lines()[0];
        assert!(result["case"].as_str().unwrap().starts_with("exec infer "), "{result}");
        assert_eq!(result["params"], json!({"command": "cat", "warmup": 1, "repeat": 2, "work": 7.0}));
    }
    let starts = lines_of_kind(&board, "start");
    assert_eq!(starts.iter().map(|start| &start["plan"]["timeout"]).collect::<Vec<_>>(), ["3600s"; 3]);
}

#[test]
fn a_plans_key_for_another_command_is_refused() {
    let machine = Machine::plain();
    for (plan, command, owner) in [
        ("warmup = 1", "run", "`jetbench exec`"),
        ("name = 'x'", "soak", "`jetbench exec`"),
        ("size = 1024", "exec", "`jetbench run`"),
        ("duration = 5", "exec", "`jetbench soak`"),
    ] {
        fs::write(machine.path("plan.toml"), plan).unwrap();
        let program = if command == "exec" { "-- true" } else { "" };
        machine.run(&format!("{command} --plan plan.toml {program}")).expect(2).says(&[owner]);
    }
    assert!(machine.log_lines().is_empty());
}
