//! `jetbench clocks`, with `pin` and `restore`.

use super::*;
use crate::support::BOARDS;

#[test]
fn clocks_shows_each_clock_in_every_format() {
    let machine = Machine::board("nano --set nvpmodel.mode=1");
    let shown = clocks(&machine);
    let gpu = &shown["gpu"];
    assert_eq!((&gpu["node"], &gpu["governor"]), (&"57000000.gpu".into(), &"nvhost_podgov".into()));
    let figures = ["current_hz", "min_hz", "max_hz", "cap_hz"].map(|key| gpu[key].as_u64().unwrap());
    assert_eq!(figures, [76_800_000, 76_800_000, 614_400_000, 614_400_000]);
    assert_eq!(gpu["available_hz"].as_array().unwrap().len(), 12);
    assert_eq!(
        (&shown["cpu"]["max_hz"], &shown["emc"]["cap_hz"]),
        (&921_600_000.into(), &1_600_000_000.into())
    );
    assert!(machine.run("clocks").expect(0).stdout.contains("power mode: 5W"));
    for machine in [machine, Machine::plain()] {
        let csv = machine.run("clocks --format csv").expect(0).stdout;
        let rows: Vec<_> =
            csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect();
        assert_eq!(rows.iter().map(|row| &row[0]).collect::<Vec<_>>(), ["gpu", "emc", "cpu"]);
        assert!(writes(&machine).is_empty());
    }
}

#[test]
fn a_pin_outlives_its_command_on_every_board() {
    for board in BOARDS {
        let machine = Machine::board(board);
        let before = settings(&machine);
        machine.run("clocks pin max").expect(0);
        let shown = machine.results("clocks pin min --emc min", 0).remove(0);
        for (clock, wanted) in [("gpu", "/available_hz/0"), ("emc", "/available_hz/0"), ("cpu", "/cap_hz")] {
            assert_eq!(Some(&shown[clock]["current_hz"]), shown[clock].pointer(wanted), "{board} {clock}");
            assert_eq!(shown[clock]["pinned_by"], "hand", "{board} {clock}");
        }
        machine.run("clocks restore").expect(0);
        assert_eq!(settings(&machine), before, "{board}");
        machine.run("clocks restore").expect(0).says(&["no pin to undo"]);
    }
}

#[test]
fn a_run_and_a_dead_run_both_return_to_the_hand_made_pin() {
    let machine = Machine::board("nano-2gb");
    let before = settings(&machine);
    machine.run("clocks pin 153.6MHz --emc 408MHz --cpu keep").expect(0);
    let by_hand = settings(&machine);
    assert_eq!(machine.results(BRIEF_RUN, 0)[0]["clock"]["requested_hz"], 921_600_000);
    assert_eq!(settings(&machine), by_hand);
    kills::kill_everything(&machine);
    machine.run("clocks restore --left-over").expect(0);
    assert_eq!(settings(&machine), by_hand);
    assert_eq!(clocks(&machine)["emc"]["current_hz"], 408_000_000);
    machine.run("clocks restore").expect(0);
    assert_eq!(settings(&machine), before);
}

#[test]
fn a_power_mode_chosen_over_a_hand_made_pin_survives_the_next_pin() {
    let machine = Machine::board("nano");
    machine.run("clocks pin 307.2MHz").expect(0);
    shell(&machine, "nvpmodel -m 1");
    assert_eq!(machine.results(BRIEF_RUN, 0)[0]["board"]["gpu_max_hz"], 614_400_000);
    machine.run("clocks pin 460.8MHz").expect(0);
    machine.run("clocks restore").expect(0);
    assert_eq!(settings(&machine), settings(&Machine::board("nano --set nvpmodel.mode=1")));
}

#[test]
fn a_live_run_is_named_and_left_alone() {
    let machine = Machine::board("nano-2gb");
    let child = hold(&machine, "--freq 307.2MHz");
    let (pinned, pid) = (settings(&machine), format!("pid {}", child.id()));
    let others =
        [BRIEF_RUN, "exec --freq keep -- true", "clocks pin max", "clocks restore", "clocks restore --reset"];
    for other in others.map(|other| machine.jetbench(other).spawn().unwrap()) {
        let_go(other).expect(3).says(&["busy", &pid]);
    }
    machine.run("clocks restore --left-over").expect(0);
    let shown = clocks(&machine);
    assert!(
        shown["holder"].as_str().unwrap().contains(&pid) && shown["gpu"]["pinned_by"] == "run",
        "{shown}"
    );
    assert_eq!(settings(&machine), pinned);
    let_go(child).expect(0);
    assert_eq!(clocks(&machine)["holder"], Value::Null);
}

#[test]
fn commands_that_start_together_take_turns_or_are_refused() {
    let machine = Machine::board("nano-2gb");
    let before = settings(&machine);
    let commands = ["exec --freq min -- true", "clocks pin 307.2MHz", BRIEF_RUN, "clocks restore"];
    let started: Vec<_> =
        commands.repeat(3).iter().map(|args| machine.jetbench(args).spawn().unwrap()).collect();
    for ran in started.into_iter().map(let_go) {
        assert!(ran.code == Some(0) || (ran.code == Some(3) && ran.stderr.contains("busy")), "{ran:?}");
    }
    machine.run("clocks restore").expect(0);
    assert_eq!(settings(&machine), before);
}

#[test]
fn a_broken_board_file_does_not_prevent_a_restore() {
    let machine = Machine::board("nano");
    let before = settings(&machine);
    machine.run("clocks pin min").expect(0);
    shell(&machine, "mkdir -p etc/jetbench/boards && printf 'name = 1\\n= 2' >etc/jetbench/boards/mine.toml");
    machine.run(BRIEF_RUN).expect(2).says(&["mine.toml: line 2"]);
    machine.run("clocks restore").expect(0);
    assert_eq!(settings(&machine), before);
}
