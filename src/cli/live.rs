//! Shows a run as it goes: data on stdout, progress and notes on stderr.

use std::io::{self, Write};

use super::Global;
use crate::run::{Observer, Update};

pub struct Live;

impl Live {
    pub fn new(_global: &Global) -> Self {
        Self
    }
}

impl Observer for Live {
    fn update(&mut self, update: &Update) -> io::Result<()> {
        writeln!(io::stdout(), "{}", serde_json::to_string(update)?)
    }
}
