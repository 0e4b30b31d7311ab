//! The commands of examples/ci work as they are written, with a key for CI.

use std::path::Path;

use super::junit::outcomes;
use super::*;
use crate::service::ssh::Desk;
use crate::support::{JETBENCH, finish, repository};

#[test]
fn the_examples_commands_leave_their_reports() {
    let board = Machine::board("nano-2gb --set noise=0");
    for example in ["github.yml", "gitlab.yml"] {
        let Desk(runner) = Desk::new(&board, Some("jetbench ssh-gate"));
        let text = fs::read_to_string(repository("examples/ci").join(example)).unwrap();
        let lines = text.lines().map(|line| line.trim_start_matches([' ', '-', '#']));
        let commands = lines.filter(|line| line.starts_with("jetbench ") || line.starts_with("mkdir "));
        let (ssh, jetbench) = (runner.path("bin"), Path::new(JETBENCH).parent().unwrap());
        let path = format!("{}:{}:{}", ssh.display(), jetbench.display(), std::env::var("PATH").unwrap());
        for command in commands {
            let mut shell = runner.command("sh");
            shell.env("PATH", &path).env("BOARD", "ci@nano").env("GITHUB_STEP_SUMMARY", "summary");
            let shortened = command.replace(" run ", " run reg --time 10ms --repeat 5 ");
            let ran = finish(shell.args(["-c", &shortened]));
            // Runs this short may be too few to tell.
            let allowed: &[i32] = if command.contains(" compare ") { &[0, 4] } else { &[0] };
            assert!(allowed.contains(&ran.code.unwrap()), "{example}: {command}: {ran:?}");
        }
        let report = |name| fs::read_to_string(runner.path("reports").join(name)).unwrap();
        assert_eq!(outcomes(&report("run.xml")), ["pass", "pass"]);
        assert_eq!(outcomes(&report("compare.xml")).len(), 2, "the case has its partner");
        assert!(report("report.html").contains("reg"));
    }
}
