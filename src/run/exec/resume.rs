//! What a resumed `exec` keeps from its log.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::{Map, Value};

use crate::error::bad_input;
use crate::record::{Line, Status};
use crate::run::Session;

/// The cases that are `ok` already.
pub fn take_in_earlier_results(
    session: &mut Session,
    cases: &[String],
    params: &Map<String, Value>,
) -> Result<HashSet<String>> {
    let earlier = std::mem::take(&mut session.earlier);
    let is_another = |line: &Line| match line {
        Line::Start(start) => start.cases != cases,
        Line::Result(record) => record.params != *params,
        _ => false,
    };
    if earlier.iter().any(is_another) {
        return Err(bad_input!(
            "--resume: run {0} had another command, --name, --warmup or --work, or the board had other clocks: \
             see `jetbench show -v {0}`",
            session.job.id
        ));
    }
    let mut finished = HashSet::new();
    for line in earlier {
        if let Line::Result(record) = &line
            && record.status == Status::Ok
        {
            session.judge_strictly(record);
            finished.insert(record.case.clone());
        }
    }
    Ok(finished)
}
