//! `compat norm`: the pipeline's two norms, once for each repeat.

use std::io::{self, Write};

use anyhow::Result;

use super::Engine;
use super::spelling::digits;
use crate::analysis::figures;
use crate::cli::{Global, print};
use crate::error::Exit;
use crate::plan::{Extent, Precision, Repeat, WorkPlan};
use crate::record::{Phase, Record};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Rows
    #[arg(short, default_value = "1000", value_parser = digits::<Extent>)]
    m: Extent,
    /// Columns
    #[arg(short, default_value = "1000", value_parser = digits::<Extent>)]
    n: Extent,
    /// Passes of the pipeline
    #[arg(long, value_name = "R", default_value = "5", value_parser = digits::<Repeat>)]
    repeat: Repeat,
    #[command(flatten)]
    engine: Engine,
}

pub fn execute(global: &Global, args: Args) -> Result<Exit> {
    let work = WorkPlan {
        rows: Some(args.m),
        cols: Some(args.n),
        precision: Some(Precision::F32),
        repeat: Some(args.repeat),
        ..WorkPlan::default()
    };
    let finished = args.engine.run(global, "norm.pipeline", work, |out, results| {
        writeln!(out, "m {:4}, n {:4}", args.m.0, args.n.0)?;
        results.iter().try_for_each(|result| write_norms(out, result))
    })?;
    let phases = finished.results.iter().flat_map(|result| &result.metrics.phases);
    for Phase { name, start_s, end_s, .. } in phases.filter(|_| global.verbose > 0) {
        print::news(&format!("{name}: {} to {}", figures::seconds(*start_s), figures::seconds(*end_s)));
    }
    Ok(finished.exit)
}

/// A and B have the same entries. A result has a norm only if both were right in every pass.
fn write_norms(out: &mut dyn Write, result: &Record) -> io::Result<()> {
    let Some(norm) = result.metrics.norm else { return Ok(()) };
    result.samples_s.iter().try_for_each(|_| writeln!(out, "normA {norm:.2}, normB {norm:.2}"))
}
