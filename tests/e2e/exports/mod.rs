//! `--format junit` and `prometheus`, the service's textfile, and the examples for CI.
//! `tests/exports/run` gives the same output to the real readers.

mod examples;
mod junit;
mod prometheus;

use std::fs;

use crate::support::{Machine, Ran, wait_until};

const QUICK: &str = "stream.copy --size 1024 --repeat 1";

#[test]
fn a_command_with_nothing_for_the_format_refuses_it_before_it_does_anything() {
    let machine = Machine::plain();
    let neither =
        ["runs", "list", "status", "cancel", "clocks", "monitor", "report -o page", "compat stream"];
    for command in neither.into_iter().chain(["run --detach", "show --advice", "show --trace"]) {
        for format in ["junit", "prometheus"] {
            let ran =
                machine.run(&format!("--format {format} {command}")).expect(2).says(&[format, "is for"]);
            assert_eq!(ran.stdout, "", "{command}");
        }
    }
    for command in ["doctor", "compare a b"] {
        machine.run(&format!("{command} --format prometheus")).expect(2).says(&["is for results"]);
    }
    assert!(machine.log_lines().is_empty());
}
