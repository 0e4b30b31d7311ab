//! Variants as an axis: the best at each clock, limits, faults and resuming.

use std::collections::BTreeSet;

use super::{RUN, board, write};
use crate::support::{Machine, json};

const BLOCKS: (&str, &str) = ("block = 64", "block = [32, 64]");
/// More threads than elements, which only cost time.
const WASTE: [(&str, &str); 2] =
    [("threads = \"size\"", "threads = \"size * SPARE\""), ("[check]", "[values]\nSPARE = [4, 1]\n[check]")];

#[test]
fn one_command_finds_the_best_variant_at_each_clock() {
    let board = Machine::board("nano");
    write(&board, &WASTE);
    let shown = board.run(&format!("{RUN} --freq 307.2MHz,614.4MHz")).expect(0).stdout;
    for clock in ["307.2", "614.4"] {
        assert!(shown.contains(&format!("{clock} MHz: fastest SPARE=1; most efficient SPARE=1")), "{shown}");
    }
    let advice = json(&board.run("show --advice --format json").expect(0).stdout);
    assert_eq!(advice["points"].as_array().unwrap().len(), 4);
    assert_eq!(
        (&advice["fastest"]["variant"], &advice["fastest"]["gpu_hz"]),
        (&"SPARE=1".into(), &614_400_000.into())
    );
    assert_eq!(advice["best_variants"][0]["gpu_hz"], 307_200_000);
    assert!(board.run("report -o -").expect(0).stdout.contains("variant SPARE=4"));
}

#[test]
fn limits_pass_if_one_variant_and_all_that_ran_beside_it_meet_them() {
    let board = board(&WASTE);
    let results = board.results(&format!("{RUN} stream.copy --size 1000"), 0);
    let rates: Vec<f64> = results.iter().map(|it| it["metrics"]["work_per_s"].as_f64().unwrap()).collect();
    let gate = |limits: String, code| drop(board.run(&format!("show --require '{limits}'")).expect(code));
    let between = (rates[1] + rates[2]) / 2.0;
    gate(format!("kernel.scale:rate>{between}B/s,stream:rate>1B/s"), 0);
    gate(format!("kernel.scale:rate>{between}B/s,stream:rate>1TB/s"), 1);
    gate("kernel:rate>1TB/s,stream:rate>1B/s".into(), 1);
}

#[test]
fn a_fault_or_a_hang_costs_one_variant_and_the_clock_is_restored() {
    for (spec, fault, status) in
        [("nano-2gb", "value = 13", "crashed"), ("nano-2gb --fault hang=3", "value = 0", "hung")]
    {
        let board = Machine::board(spec);
        write(&board, &[BLOCKS, ("value = 0", fault)]);
        let ceiling = || board.read("/sys/class/devfreq/57000000.gpu/max_freq");
        let before = ceiling();
        let results = board.results(&format!("{RUN} --freq 307.2MHz --hang-after 2s"), 3);
        assert_eq!([&results[0]["status"], &results[1]["status"]], [status, "ok"]);
        assert_eq!(ceiling(), before);
    }
}

#[test]
fn a_resume_needs_the_same_kernel() {
    let board = board(&[BLOCKS]);
    board.run(RUN).expect(0);
    board.cut_log(1);
    board.run("run --resume latest").expect(2).says(&["add --kernel scale.toml"]);
    write(&board, &[BLOCKS, ("fill = \"index\"", "fill = 1")]);
    board.run("run --resume latest --kernel scale.toml").expect(2).says(&["has changed"]);
    write(&board, &[BLOCKS]);
    let results = board.results("run --resume latest --kernel scale.toml", 0);
    assert_eq!(results.iter().map(|it| it["case"].to_string()).collect::<BTreeSet<_>>().len(), 2);
    assert_eq!(results.len(), 2);
}
