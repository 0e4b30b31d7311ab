//! `show` and `runs`.

use super::*;

#[test]
fn the_table_has_each_rate_beside_its_conditions() {
    let mut triad = result("stream.triad f64", 0.05);
    triad["metrics"]["share_of_limit"] = json!(0.781);
    let triad =
        with(triad, json!({"power": {"mean_w": 5.0}, "thermal": {"gpu_c": 41.5}, "params": {"block": 256}}));
    let mut latency =
        with(result("latency", 1.0), json!({"clock": {"verdict": "throttled", "cause": "heat"}}));
    latency["metrics"]["latency_s"] = json!(2.5e-7);
    let text = log(json!({"device": {"kind": "gpu", "name": "virtual Tegra"}}), &[triad, latency]);
    let machine = machine_with(&[("a.jsonl", &text)]);

    let table = machine.run("show a.jsonl").expect(0).stdout;
    let row = table.lines().find(|line| line.starts_with("stream.triad")).unwrap();
    assert_has(row, &["20.00 GB/s", "78.1%", "5.00 W", "41.5°C", "921.6 MHz held"]);
    assert!(row.chars().count() <= 100);
    assert_has(&table, &["not measurements", "250.0 ns", "throttled (heat)"]);
    assert!(!table.contains("block=256") && machine.run("show a.jsonl -v").stdout.contains("block=256"));
}

#[test]
fn long_names_leave_the_columns_in_line() {
    let results = ["a", &"b".repeat(40), &"c".repeat(90), "d"].map(|name| result(name, 1.0));
    let table = machine_with(&[("a.jsonl", &log(json!({}), &results))]).run("show a.jsonl").expect(0).stdout;
    let (mut heading, mut rows) = (None, 0);
    for line in table.lines() {
        heading = line.find(" verdict").or(heading);
        rows += usize::from(line.find(" held") == heading && heading.is_some());
    }
    assert_eq!(rows, 4, "{table}");
}

#[test]
fn output_is_the_same_in_any_locale_and_time_zone() {
    let common = json!({"time": "2026-12-25T23:59:00.000Z", "labels": {"by": "Zoë"}});
    let machine = machine_with(&[("state/runs/r.jsonl", &log(common, &[result("a", 0.0123)]))]);
    for command in ["show -v", "show --format csv", "runs --format csv", "compare r r", "report -o -"] {
        let printed = [("C", "UTC"), ("de_DE.UTF-8", "<+14>-14"), ("tr_TR.ISO-8859-9", "America/St_Johns")]
            .map(|(locale, zone)| {
                crate::support::finish(machine.jetbench(command).env("LC_ALL", locale).env("TZ", zone))
                    .expect(0)
                    .stdout
            });
        assert!(printed.iter().all(|text| *text == printed[0]), "{command}");
    }
}

#[test]
fn json_and_csv_keep_unknown_fields_and_read_back_as_runs() {
    let later = with(result("a", 1.0), json!({"later": {"field": 7}, "power": null}));
    let powered = with(result("b", 2.0), json!({"power": {"mean_w": 5.0}}));
    let machine =
        machine_with(&[("a.jsonl", &log(json!({"labels": {"x.y": MARKUP, "n": "12"}}), &[later, powered]))]);
    for format in ["json", "csv"] {
        fs::write(
            machine.path("copy"),
            machine.run(&format!("show a.jsonl --format {format}")).expect(0).stdout,
        )
        .unwrap();
        let results = machine.results("show ./copy", 0);
        assert_eq!((results.len(), &results[0]["later"]["field"]), (2, &json!(7)));
        assert_eq!(results[1]["labels"], json!({"x.y": MARKUP, "n": "12"}));
        assert_has(&machine.run("compare a.jsonl copy").expect(0).stdout, &["2 same"]);
    }
}

#[test]
fn users_text_stays_text_in_every_format() {
    let common = json!({"labels": {MARKUP: MARKUP}, "board": {"hostname": MARKUP}});
    let machine = machine_with(&[("state/runs/r.jsonl", &log(common, &[result(MARKUP, 1.0)]))]);
    for command in ["show -v", "runs", "compare r r"] {
        let table = machine.run(command).expect(0).stdout;
        assert!(table.contains("<b>") && !table.contains('\u{1b}'), "{table}");
        let markdown = machine.run(&format!("{command} --format markdown")).expect(0).stdout;
        assert!(markdown.contains(r"&lt;b&gt;\|\[x\]") && !markdown.contains("<b>"), "{markdown}");
        let sheet = machine.run(&format!("{command} --format csv")).expect(0).stdout;
        // The reader refuses rows of unequal width.
        let rows: Vec<_> = csv::Reader::from_reader(sheet.as_bytes()).records().map(Result::unwrap).collect();
        assert!(
            rows[0].iter().any(|cell| cell.starts_with("'="))
                && !rows[0].iter().any(|cell| cell.starts_with('='))
        );
    }
}

#[test]
fn damage_is_reported_and_a_newer_schema_refused() {
    let text = log(json!({}), &[result("a", 1.0), result("b", 1.0)]);
    let (damaged, newer) =
        (text.replacen("\"samples_s\"", "###", 1), text.replace("\"schema\":1", "\"schema\":2"));
    let machine = machine_with(&[("damaged.jsonl", &damaged), ("newer.jsonl", &newer)]);
    let ran = machine.run("show damaged.jsonl --format json").expect(0).says(&["damaged.jsonl: line 2 "]);
    assert_eq!(ran.json_lines().len(), 1);
    for command in ["show", "compare damaged.jsonl", "report -o page.html"] {
        machine.run(&format!("{command} newer.jsonl")).expect(2).says(&["schema 2", "upgrade"]);
    }
    machine.run("show").expect(2).says(&["no run 'latest'"]);
    machine.run("show absent.jsonl").expect(2).says(&["absent.jsonl"]);
}

#[test]
fn runs_are_listed_by_their_counter_and_say_how_they_ended() {
    let first = log(json!({"run": "2026-a"}), &[result("a", 1.0)]);
    let second = log(json!({"run": "1970-b", "run_seq": 2}), &[result("b", 1.0)]);
    let machine = machine_with(&[
        ("state/runs/1970-b.jsonl", without_end(&second)),
        ("state/runs/2026-a.jsonl", &first),
    ]);
    let listed: Vec<_> = machine
        .results("runs", 0)
        .iter()
        .map(|run| json!([run["run"], run["state"], run["verdict"]]))
        .collect();
    assert_eq!(listed, [json!(["2026-a", "ended", "pass"]), json!(["1970-b", "incomplete", null])]);
    assert_eq!(machine.results("runs --last 1", 0).len(), 1);
    assert_eq!(
        machine.run("show --format json").says(&["1970-b is incomplete"]).json_lines()[0]["bench"],
        "b"
    );
    assert_eq!(machine.results("show 20 latest", 0).len(), 2);
}
