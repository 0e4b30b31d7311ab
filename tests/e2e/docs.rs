//! The manual's commands run, its links lead somewhere, and its tables of flags are current.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::support::{JETBENCH, Machine, SMALL, finish, repository};

/// Commands with these words need a service, a compiler or minutes, and have tests of their own.
const RUN_ELSEWHERE: [&str; 8] =
    ["--kernel", "--host", "opencl", "opencl:1", "--detach", "watch", "check", "\"$before\""];

fn pages() -> Vec<(PathBuf, String)> {
    let folders = ["docs", "docs/reference", "docs/development"].map(repository);
    let docs = folders.iter().flat_map(|folder| fs::read_dir(folder).unwrap());
    let docs = docs.map(|entry| entry.unwrap().path());
    let pages = docs.filter(|path| path.extension().is_some_and(|ending| ending == "md"));
    let read = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
    pages.chain([repository("README.md")]).map(read).collect()
}

/// The arguments of each `jetbench` line in a page's `sh` blocks, without comments, pipes and redirections.
fn commands(page: &str) -> Vec<Vec<&str>> {
    let blocks = page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix("sh\n"));
    let arguments = |line| {
        let words: Vec<&str> =
            str::split_whitespace(line).take_while(|word| !word.starts_with(['#', '|', '>'])).collect();
        match &words[..] {
            ["jetbench", rest @ ..] | ["sudo", "jetbench", rest @ ..] | ["ssh", _, "jetbench", rest @ ..] => {
                Some(rest.to_vec())
            }
            _ => None,
        }
    };
    let runs_here = |words: &Vec<&str>| !words.iter().any(|word| RUN_ELSEWHERE.contains(word));
    blocks.flat_map(str::lines).filter_map(arguments).filter(runs_here).collect()
}

/// A flag that is given again overrides the first, which is still parsed.
fn shortened(words: &[&str]) -> String {
    let shortening = match words[0] {
        "run" if words.contains(&"--resume") => String::new(),
        "run" if words.contains(&"all") => format!("{SMALL} --freq min,max"),
        "run" => SMALL.into(),
        "soak" => "--duration 1s --size 64KiB --threads 1".into(),
        "tune" => {
            return format!("tune --budget 1 {}", words[1..].join(" "))
                .replace("-- ./infer", "-- sh -c './infer; sleep 1'");
        }
        _ => String::new(),
    };
    format!("{} {shortening}", words.join(" "))
}

/// A board with what the pages take for granted: a program of the reader's, and earlier runs.
fn readers_board() -> Machine {
    let board = Machine::board("nano --set i2c.meters=ina219,1,0x41,0.01");
    fs::write(board.path("infer"), "#!/bin/sh\nyes 'took 12.5 ms' | head -n 200\n").unwrap();
    fs::set_permissions(board.path("infer"), fs::Permissions::from_mode(0o755)).unwrap();
    for name in ["before.jsonl", "after.jsonl"] {
        let results = board.run(&format!("run reg {SMALL} --repeat 10 --format json")).expect(0).stdout;
        fs::write(board.path(name), results).unwrap();
    }
    for folder in ["logs", "before", "after", "fleet-logs"] {
        symlink(board.state_dir().join("runs"), board.path(folder)).unwrap();
    }
    board
}

fn run_commands(path: &Path, page: &str) {
    let board = readers_board();
    for words in commands(page) {
        let line = format!("exec \"$0\" {}", shortened(&words));
        let ran = finish(board.command("sh").args(["-c", &line, JETBENCH]));
        // Runs this short may differ, or be too few to tell.
        let allowed: &[i32] = if ["compare", "trend"].contains(&words[0]) { &[0, 1, 4] } else { &[0] };
        let code = ran.code.unwrap();
        assert!(allowed.contains(&code), "{}: {words:?}: exit {code}\n{}", path.display(), ran.stderr);
    }
}

#[test]
fn the_commands_run() {
    let pages = pages();
    let count: usize = pages.iter().map(|(_, page)| commands(page).len()).sum();
    assert!(count >= 30, "only {count} commands were found");
    // The boards wait for their sensors side by side.
    std::thread::scope(|scope| {
        for (path, page) in pages.iter().filter(|(_, page)| !commands(page).is_empty()) {
            scope.spawn(|| run_commands(path, page));
        }
    });
}

fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|&c| c.is_alphanumeric() || " -_".contains(c));
    kept.collect::<String>().trim().to_lowercase().replace(' ', "-")
}

#[test]
fn the_links_lead_somewhere() {
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, section) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            assert!(target.exists(), "{}: no {link}", path.display());
            if !section.is_empty() {
                let text = fs::read_to_string(target).unwrap();
                let is_there = text.lines().any(|line| line.starts_with('#') && anchor(line) == section);
                assert!(is_there, "{}: no {link}", path.display());
            }
        }
    }
}

#[test]
fn the_page_of_commands_is_current() {
    let generated = Machine::plain().run("manual --markdown").expect(0).stdout;
    let committed = fs::read_to_string(repository("docs/reference/commands.md")).unwrap();
    assert!(generated == committed, "run `cargo run -- manual --markdown > docs/reference/commands.md`");
    for public in ["## `clocks pin`", "| `--freq <CLOCK>` |", "JETBENCH_STATE_DIR", "[default: 2%]"] {
        assert!(generated.contains(public), "{public} is missing");
    }
    for hidden in ["`guardian`", "--trigger"] {
        assert!(!generated.contains(hidden), "{hidden} is shown");
    }
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = fs::read_to_string(repository("README.md")).unwrap();
    for (path, _) in pages().iter().filter(|(path, _)| !path.ends_with("README.md")) {
        let page = path.strip_prefix(repository("")).unwrap().display();
        assert!(readme.contains(&format!("]({page})")), "README.md does not link to {page}");
    }
}
