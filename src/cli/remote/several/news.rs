//! What several hosts say on stderr, each line under its host's name. A terminal keeps one line of progress for each.

use std::collections::HashMap;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use super::Hosts;
use crate::cli::print;
use crate::text::printable;

pub struct News<'a> {
    names: &'a [String],
    screen: MultiProgress,
    bars: HashMap<usize, ProgressBar>,
    /// By host.
    board_ids: HashMap<usize, String>,
}

impl<'a> News<'a> {
    pub fn new(hosts: &'a Hosts) -> Self {
        Self {
            names: &hosts.names,
            screen: MultiProgress::new(),
            bars: HashMap::new(),
            board_ids: HashMap::new(),
        }
    }

    pub fn begin(&mut self, host: usize) {
        // A lone host's ssh may prompt, which a bar would overwrite.
        if self.names.len() > 1 && !self.screen.is_hidden() {
            let style = ProgressStyle::with_template("{spinner} {prefix}: {elapsed} {wide_msg}");
            let bar = self.screen.add(ProgressBar::no_length().with_prefix(self.names[host].clone()));
            bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
            bar.enable_steady_tick(Duration::from_millis(250));
            self.bars.insert(host, bar);
        }
    }

    pub fn end(&mut self, host: usize) {
        self.bars.remove(&host).iter().for_each(ProgressBar::finish_and_clear);
    }

    /// Takes the bars off the screen while `write` prints.
    pub fn around<T>(&self, write: impl FnOnce() -> T) -> T {
        self.screen.suspend(write)
    }

    pub fn say(&self, host: usize, text: &str) {
        self.around(|| text.lines().for_each(|line| print::news(&format!("{}: {line}", self.names[host]))));
    }

    /// A board that has no terminal reports progress in lines such as `[3/18] stream.copy`.
    pub fn pass_on(&self, host: usize, text: &[u8]) {
        for line in String::from_utf8_lossy(text).split(['\n', '\r']).filter(|line| !line.is_empty()) {
            let steps = line.strip_prefix('[').and_then(|line| line.split_once("] ")?.0.split_once('/'));
            match self.bars.get(&host).zip(steps.filter(|(done, _)| done.parse::<u64>().is_ok())) {
                Some((bar, _)) => bar.set_message(printable(line)),
                None => self.say(host, &line.replace('\t', "    ")),
            }
        }
    }

    pub fn still_waiting_for(&self, hosts: impl Iterator<Item = usize>) {
        let names: Vec<_> = hosts.map(|host| self.names[host].as_str()).collect();
        if !names.is_empty() && self.bars.is_empty() {
            print::news(&format!("waiting for {}", names.join(", ")));
        }
    }

    /// Two names of one board would otherwise pass for two boards.
    pub fn found_board(&mut self, host: usize, id: &str) {
        if self.board_ids.contains_key(&host) {
            return;
        }
        if let Some((&other, _)) = self.board_ids.iter().find(|(_, known)| *known == id) {
            self.say(host, &format!("warning: this is the same board as {} (id {id})", self.names[other]));
        }
        self.board_ids.insert(host, id.into());
    }
}
