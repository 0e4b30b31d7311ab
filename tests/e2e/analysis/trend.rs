//! `trend` on histories written here, and on a virtual board's.

use std::fs;

use serde_json::{Value, json};

use super::{MARKUP, assert_has, log, machine_with, result, with, without_end};
use crate::support::{Machine, SMALL, assert_near};

const NIGHTS: i64 = 20;

/// What every line of a night's log has. The last night is today.
fn stamp(board: &str, night: i64) -> Value {
    let time = jiff::Timestamp::now() - jiff::SignedDuration::from_hours(24 * (NIGHTS - 1 - night));
    json!({
        "run": format!("{board}-{night}"), "run_seq": night + 1, "time": time.to_string(), "time_synced": true,
        "board": {"id": board, "hostname": board, "model": "Nano", "l4t": "32.7.4"},
    })
}

/// A steady case, and one that takes this long.
fn results(night: i64, seconds: f64) -> Vec<Value> {
    let noise = 1.0 + 0.001 * (night * 7 % 5) as f64;
    vec![result("steady", noise), result("triad", seconds * noise)]
}

fn night_log(board: &str, night: i64, seconds: f64) -> String {
    log(stamp(board, night), &results(night, seconds))
}

/// The files' names are in no useful order.
fn write(machine: &Machine, board: &str, nights: i64, log_of: impl Fn(i64) -> String) {
    fs::create_dir_all(machine.path("logs")).unwrap();
    for night in 0..nights {
        fs::write(machine.path(&format!("logs/{}-{board}.jsonl", night * 7 % 23)), log_of(night)).unwrap();
    }
}

fn history(log_of: impl Fn(i64) -> String) -> Machine {
    let machine = machine_with(&[]);
    write(&machine, "a", NIGHTS, log_of);
    machine
}

fn slow_on(is_slow: impl Fn(i64) -> bool) -> Machine {
    history(|night| night_log("a", night, if is_slow(night) { 1.25 } else { 1.0 }))
}

#[test]
fn a_step_names_its_first_run_and_what_changed_there() {
    let machine = history(|night| {
        let mut stamp = stamp("a", night);
        if night >= 12 {
            (stamp["board"]["l4t"], stamp["labels"]) = (json!("32.7.5"), json!({"image": MARKUP}));
        }
        log(stamp, &results(night, if night >= 12 { 1.25 } else { 1.0 }))
    });
    let table = machine.run("trend logs").expect(1).stdout;
    assert_has(
        &table,
        &["████████████▁▁▁▁▁▁▁▁", "-20.0%", "step from run a-12", "L4T 32.7.4 → 32.7.5", "Lasting fall"],
    );
    assert!(
        !table.contains('\u{1b}')
            && !machine.run("trend logs --format markdown").expect(1).stdout.contains("<b>")
    );
    let triad = &machine.results("trend logs", 1)[0]["cases"][1];
    assert_eq!(
        (&triad["findings"][0]["run"], &triad["findings"][0]["earlier_run"]),
        (&json!("a-12"), &json!("a-11"))
    );
    assert_near(&triad["rate"]["change"], -0.2, 0.01);
    assert_has(&machine.run("trend logs --format csv").expect(1).stdout, &["first_worse_run", ",step,a-12,"]);
    assert_has(
        &machine.run("trend logs --format junit").expect(1).stdout,
        &["<failure message=\"slower: step"],
    );
    let gauges = machine.run("trend logs --format prometheus").expect(1).stdout;
    assert_has(&gauges, &["verdict=\"slower\",virtual=\"false\"} 1", "jetbench_trend_rate_change_ratio{"]);
    let page = machine.run("report logs -o -").expect(0).stdout;
    assert_has(&page, &["id=\"trend\"", "Lasting fall:", "first worse run"]);

    machine.run("trend logs --threshold 25%").expect(0);
    assert_eq!(machine.results("trend logs --since 7.5d", 0)[0]["runs"], 8);
    machine.run("trend logs --since 60").expect(2).says(&["60d"]);
}

#[test]
fn only_a_fall_that_lasts_is_exit_1() {
    for (slow, code, words) in [
        (9..10, 0, "Bad run: rate -20"),
        (19..20, 0, "but its latest run was slow"),
        (8..14, 0, "Recovered step"),
        (18..20, 4, "its last two runs were slow"),
        (10..19, 4, "has been back for fewer than 3 runs"),
        (17..20, 1, "first worse in run a-17"),
    ] {
        assert_has(&slow_on(|night| slow.contains(&night)).run("trend logs").expect(code).stdout, &[words]);
    }
}

#[test]
fn a_gain_that_held_is_the_level_to_keep() {
    assert_has(&slow_on(|night| night < 10).run("trend logs").expect(0).stdout, &["Improvement: rate +25"]);
    slow_on(|night| !(6..10).contains(&night)).run("trend logs").expect(0);
    slow_on(|night| !(6..14).contains(&night)).run("trend logs").expect(1);
}

#[test]
fn heat_and_energy_are_followed_and_throttled_rates_count() {
    let clogging = |slows: f64| {
        history(|night| {
            let hot =
                json!({"thermal": {"max_c": 50 + night}, "power": {"mean_w": 5.0 + 0.05 * night as f64}});
            let mut results = results(night, if night > 15 { slows } else { 1.0 });
            results[1] = with(results[1].clone(), hot);
            results[1]["clock"]["verdict"] =
                json!(if night > 15 && slows > 1.0 { "throttled" } else { "held" });
            log(stamp("a", night), &results)
        })
    };
    let table = clogging(1.0).run("trend logs").expect(0).stdout;
    assert_has(&table, &["1 warmer", "Lasting drift: temperature +19.0°C", "Lasting drift: energy +1"]);
    assert_has(&clogging(1.1).run("trend logs").expect(1).stdout, &["first worse in run a-16"]);
}

#[test]
fn a_throttled_night_names_its_cause_and_is_no_improvement() {
    let machine = history(|night| {
        let mut results = results(night, if night > 15 { 2.0 } else { 1.0 });
        results[1]["thermal"] = json!({"max_c": if night > 15 { 50 } else { 60 }});
        if night > 15 {
            results[1]["clock"] = json!({"verdict": "throttled", "cause": "heat"});
        }
        log(stamp("a", night), &results)
    });
    let table = machine.run("trend logs").expect(1).stdout;
    assert!(table.contains("throttled by none → heat") && !table.contains("Improvement"), "{table}");
}

#[test]
fn two_host_names_with_one_serial_number_are_pointed_out() {
    let renamed = |night| {
        night_log("a", night, 1.0).replace("\"hostname\":\"a\"", &format!("\"hostname\":\"n{}\"", night % 2))
    };
    history(renamed).run("trend logs").expect(0).says(&["have one serial number"]);
}

#[test]
fn nothing_passes_on_a_latest_night_that_went_wrong() {
    let failing = |nights: std::ops::Range<i64>, fields: Value| {
        history(|night| {
            let mut results = results(night, 1.0);
            results[1] =
                with(results[1].clone(), if nights.contains(&night) { fields.clone() } else { json!({}) });
            log(stamp("a", night), &results)
        })
    };
    let wrong = || json!({"status": "wrong"});
    assert_has(&failing(5..6, wrong()).run("trend logs").expect(0).stdout, &["The run a-5", "failed"]);
    assert_has(&failing(19..20, wrong()).run("trend logs").expect(4).stdout, &["wrong in its latest run"]);
    failing(17..20, wrong()).run("trend logs").expect(1);
    failing(19..20, json!({"status": "skipped"})).run("trend logs").expect(4);
    failing(0..20, json!({"status": "skipped"})).run("trend logs").expect(0);
    failing(19..20, json!({"clock": {"verdict": "disturbed"}})).run("trend logs").expect(4);

    let machine = slow_on(|_| false);
    fs::write(machine.path("logs/cut.jsonl"), without_end(&night_log("a", NIGHTS, 1.0))).unwrap();
    assert_has(&machine.run("trend logs").expect(4).stdout, &["the latest run is incomplete"]);
    fs::write(machine.path("logs/cut.jsonl"), "").unwrap();
    assert_has(
        &machine.run("trend logs --format junit").expect(4).stdout,
        &["<error message=", "holds no run"],
    );
}

#[test]
fn too_few_runs_never_pass_and_copies_do_not_add_to_them() {
    let machine = machine_with(&[]);
    write(&machine, "a", 5, |night| night_log("a", night, 1.0));
    assert_has(&machine.run("trend logs logs").expect(4).stdout, &["it has 5 of the 6 rates"]);
    assert_has(&machine.run("trend logs --format junit").expect(4).stdout, &["errors=\"3\""]);
    machine.run("trend").expect(2).says(&["no runs are logged"]);
}

#[test]
fn runs_in_1970_and_after_a_reflash_keep_their_order() {
    let machine = history(|night| {
        let mut stamp =
            with(stamp("a", night), json!({"run_seq": if night < 14 { night + 1 } else { night - 13 }}));
        if [7, 8, 9, 16, 19].contains(&night) {
            stamp = with(
                stamp,
                json!({"time": format!("1970-01-01T00:00:{}Z", 50 - night), "time_synced": false}),
            );
        }
        log(stamp, &results(night, if night >= 8 { 1.25 } else { 1.0 }))
    });
    let table = machine.run("trend logs").expect(1).stdout;
    assert_has(&table, &["████████▁▁▁▁▁▁▁▁▁▁▁▁", "run a-8 (clock not set)", "last seen: 1 run after"]);
}

#[test]
fn results_alone_give_the_same_findings_in_any_order() {
    let machine = history(|night| night_log("a", night, if night >= 12 { 1.25 } else { 1.0 }));
    // More runs than are kept open at once, so that sorting the rows by case splits every run.
    for board in ["b", "c", "d", "e", "f", "g"] {
        write(&machine, board, NIGHTS, |night| night_log(board, night, 1.0));
    }
    let expected = machine.results("trend logs", 1);
    for format in ["json", "csv"] {
        let printed = machine.run(&format!("show logs --format {format}")).expect(0).stdout;
        let mut lines: Vec<&str> = printed.lines().collect();
        lines[1..].sort_by_key(|line| line.contains("triad"));
        fs::write(machine.path("results"), lines.join("\r\n")).unwrap();
        assert_eq!(machine.results("trend results", 1), expected, "{format}");
    }
}

#[test]
fn a_fleet_has_its_worst_first_and_names_a_silent_board() {
    let machine = machine_with(&[]);
    for (board, nights, seconds) in [("a", 20, 1.0), ("b", 20, 1.0), ("c", 20, 1.25), ("d", 15, 1.0)] {
        write(&machine, board, nights, |night| night_log(board, night, seconds));
    }
    let table = machine.run("trend logs --fleet").expect(4).stdout;
    assert_has(&table, &["d (d): it has not reported for 5 days", "steady, below its kind", "-20.0%"]);
    assert_eq!(machine.results("trend logs --since 2d", 4)[0]["verdict"], "silent");
    write(&machine, "e", NIGHTS, |night| night_log("e", night, if night > 9 { 1.1 } else { 1.0 }));
    let rows = machine.results("trend logs --fleet", 1);
    assert_eq!(rows.iter().map(|row| &row["board_id"]).take(3).collect::<Vec<_>>(), ["e", "d", "c"]);
    let page = machine.run("report logs -o -").expect(0).stdout;
    let fleet = page.split("id=\"fleet\"").nth(1).unwrap();
    assert!(["e (e)", "d (d)", "c (c)", "a (a)"].map(|board| fleet.find(board).unwrap()).is_sorted());
}

#[test]
fn a_board_follows_its_own_logs() {
    let board = Machine::board("nano-2gb");
    for _ in 0..2 {
        board.run(&format!("run reg {SMALL}")).expect(0);
    }
    let ran = board.run("trend").says(&["not measurements"]).expect(4);
    assert_has(&ran.stdout, &["2 runs", "temperature", "it has 2 of the 6 rates"]);
    assert_has(&board.run("trend --format junit").stdout, &["[virtual] trend"]);
}
