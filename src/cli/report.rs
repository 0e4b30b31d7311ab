//! `jetbench report`: runs as one HTML page.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::show::RunSelection;
use super::{Global, print};
use crate::analysis::report::Report;
use crate::error::{Exit, bad_input};
use crate::record::read::Reader;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub runs: RunSelection,
    /// The page to write, such as report.html; - is stdout
    #[arg(long, short, value_name = "FILE")]
    pub output: PathBuf,
}

pub fn execute(global: &Global, args: Args) -> Result<Exit> {
    let (files, output) = (args.runs.files(global)?, &args.output);
    if holds_records(output) {
        return Err(bad_input!(
            "-o {}: that file holds records, which the page would replace; name another",
            output.display()
        ));
    }
    let report = Report::read(&files)?;
    report.runs.damage.iter().for_each(|damage| print::note(damage));
    if report.runs.runs.is_empty() {
        return Err(bad_input!(
            "there is nothing to report: '{}' holds no records",
            args.runs.runs.join("', '")
        ));
    }
    if report.lacks_trends() {
        print::note("a pipe can't be read twice, so the page has no trends and no fleet: save it as a file");
    }
    let page = report.html()?;
    if output == Path::new("-") {
        io::stdout().write_all(page.as_bytes())?;
    } else {
        fs::write(output, page).with_context(|| format!("cannot write {}", output.display()))?;
        print::note(&format!("wrote {}", output.display()));
    }
    Ok(Exit::OK)
}

/// `report -o *.jsonl` is an easy slip.
fn holds_records(path: &Path) -> bool {
    path.is_file() && Reader::open(path).is_ok_and(|mut lines| matches!(lines.next(), Some(Ok(_))))
}
