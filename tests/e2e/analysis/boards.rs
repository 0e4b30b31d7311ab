//! From a run on a virtual board to the answer.

use super::*;

/// The virtual Nano's power curve puts the least energy for compute-bound work at these clocks.
#[test]
fn the_sweep_names_the_clock_that_is_known_to_be_best() {
    let nano = Machine::board("nano");
    let table = nano.run("run fma.f32 --freq all").expect(0).stdout;
    let efficient =
        table.lines().find(|line| line.trim_start().starts_with("most efficient  ")).expect(&table);
    assert_has(efficient, &["614.4 MHz"]);

    let advice = nano.results("show --advice", 0).remove(0);
    assert_eq!(advice["points"].as_array().unwrap().len(), 12);
    assert_eq!(advice["fastest"]["gpu_hz"], 921_600_000);
    assert_eq!(advice["most_efficient"]["gpu_hz"], 614_400_000);
    assert_eq!(advice["most_efficient_above_idle"]["gpu_hz"], 460_800_000);
    crate::support::assert_near(&advice["follows"]["gpu"], 1.0, 0.05);
}

#[test]
fn compare_tells_a_like_run_from_a_throttled_and_a_wrong_one() {
    let save = |board: &str, code| {
        Machine::board(board).run("run reg stream.triad --format json").expect(code).stdout
    };
    let machine = machine_with(&[
        ("old", &save("nano", 0)),
        ("like", &save("nano", 0)),
        ("throttled", &save("nano --fault throttle", 0)),
        ("wrong", &save("nano --fault corrupt", 1)),
    ]);
    assert_has(&machine.run("compare old like").expect(0).stdout, &["2 same"]);
    assert_has(&machine.run("compare old throttled").expect(4).stdout, &["unsure: throttled"]);
    assert_has(&machine.run("compare old wrong").expect(1).stdout, &["newly wrong"]);
}
