//! A command line as the parser understood it, so that it can be checked, changed and written out again.

use std::ffi::{OsStr, OsString};

use anyhow::Result;
use clap::parser::ValueSource;
use clap::{Arg, ArgAction, ArgMatches};

use super::definition::definition;
use crate::error::bad_input;

/// Parses the words that follow `jetbench`.
pub fn parser() -> clap::Command {
    definition().no_binary_name(true).bin_name("jetbench")
}

/// A command line in which `compat`'s long flags, such as `-grid=4`, have the two dashes that the parser needs.
pub fn with_two_dashes(words: impl IntoIterator<Item = impl Into<OsString>>) -> Vec<OsString> {
    let mut words: Vec<OsString> = words.into_iter().map(Into::into).collect();
    if !words.iter().any(|word| word == "compat") {
        return words;
    }
    let commands = definition();
    let verb = words.iter().enumerate().find_map(|(at, word)| Some((at, commands.find_subcommand(word)?)));
    let Some((at, compat)) = verb.filter(|(_, verb)| verb.get_name() == "compat") else { return words };
    let flags = compat.get_subcommands().flat_map(clap::Command::get_arguments);
    let names: Vec<&str> = flags.filter_map(clap::Arg::get_long).chain(["help"]).collect();
    for word in &mut words[at..] {
        let Some(flag) = word.to_str().and_then(|word| word.strip_prefix('-')) else { continue };
        if names.contains(&flag.split_once('=').map_or(flag, |(name, _)| name)) {
            *word = format!("--{flag}").into();
        }
    }
    words
}

#[derive(Debug, Default)]
pub struct CommandLine {
    /// The command, and any below it: `clocks`, `pin`.
    verbs: Vec<String>,
    flags: Vec<Flag>,
    /// The arguments that are no flags.
    pub operands: Vec<OsString>,
}

#[derive(Debug)]
struct Flag {
    /// How many verbs come before it.
    depth: usize,
    /// Without its hyphens.
    name: String,
    value: Option<OsString>,
}

impl CommandLine {
    pub fn parse(args: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> Result<Self> {
        let mut command = &parser();
        let matches = command.clone().try_get_matches_from(with_two_dashes(args)).map_err(|error| {
            bad_input!("{}", error.render().to_string().trim_start_matches("error: ").trim_end())
        })?;
        let (mut words, mut matches) = (Self::default(), &matches);
        loop {
            let typed =
                |arg: &&Arg| matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
            command.get_arguments().filter(typed).for_each(|arg| words.add(arg, matches));
            let Some((verb, below)) = matches.subcommand() else { return Ok(words) };
            words.verbs.push(verb.into());
            command = command.find_subcommand(verb).ok_or_else(|| bad_input!("unknown command '{verb}'"))?;
            matches = below;
        }
    }

    fn add(&mut self, arg: &Arg, matches: &ArgMatches) {
        let id = arg.get_id().as_str();
        let occurrences = matches.get_raw_occurrences(id).into_iter().flatten();
        let Some(name) = arg.get_long().map(String::from).or(arg.get_short().map(String::from)) else {
            return self.operands.extend(occurrences.flatten().map(OsString::from));
        };
        let separator = arg.get_value_delimiter().unwrap_or(',').to_string();
        let join = |values: Vec<&OsStr>| (!values.is_empty()).then(|| values.join(OsStr::new(&separator)));
        let values = match arg.get_action() {
            ArgAction::Count => vec![None; matches.get_count(id).into()],
            // Each word of such a flag is a value of its own, which no separator could join.
            ArgAction::Append if arg.get_num_args() == Some((1..).into()) => {
                occurrences.flatten().map(|value| Some(value.into())).collect()
            }
            action if action.takes_values() => occurrences.map(|values| join(values.collect())).collect(),
            _ => vec![None],
        };
        let depth = self.verbs.len();
        self.flags.extend(values.into_iter().map(|value| Flag { depth, name: name.clone(), value }));
    }

    pub fn verb(&self) -> &str {
        self.verbs.first().map_or("", String::as_str)
    }

    pub fn flags(&self) -> impl Iterator<Item = (&str, Option<&OsStr>)> {
        self.flags.iter().map(|flag| (flag.name.as_str(), flag.value.as_deref()))
    }

    /// The operands, and the values of this flag.
    pub fn operands_and_values_mut(&mut self, name: &str) -> impl Iterator<Item = &mut OsString> {
        let flags = self.flags.iter_mut().filter(move |flag| flag.name == name);
        self.operands.iter_mut().chain(flags.filter_map(|flag| flag.value.as_mut()))
    }

    pub fn values_mut(&mut self, name: &str) -> impl Iterator<Item = &mut OsString> {
        self.flags.iter_mut().filter(move |flag| flag.name == name).filter_map(|flag| flag.value.as_mut())
    }

    /// Gives the command this flag, in place of any that was typed.
    pub fn set(&mut self, name: &str, value: Option<OsString>) {
        self.remove(name);
        self.flags.push(Flag { depth: self.verbs.len(), name: name.into(), value });
    }

    pub fn remove(&mut self, name: &str) {
        self.flags.retain(|flag| flag.name != name);
    }

    /// Spelled so that no value can be taken for a flag.
    pub fn to_args(&self) -> Vec<OsString> {
        let mut args = Vec::new();
        for depth in 0..=self.verbs.len() {
            for Flag { name, value, .. } in self.flags.iter().filter(|flag| flag.depth == depth) {
                let mut word = OsString::from(format!("{}{name}", if name.len() == 1 { "-" } else { "--" }));
                word.extend(value.iter().flat_map(|value| [OsStr::new("="), value]));
                args.push(word);
            }
            args.extend(self.verbs.get(depth).map(OsString::from));
        }
        if !self.operands.is_empty() {
            args.push("--".into());
            args.extend(self.operands.iter().cloned());
        }
        args
    }
}

#[cfg(test)]
mod tests {
    use clap::FromArgMatches;

    use super::*;
    use crate::cli::Cli;

    fn meaning(args: Vec<OsString>) -> String {
        let matches = parser().try_get_matches_from(args).unwrap();
        format!("{:?}", Cli::from_arg_matches(&matches).unwrap())
    }

    #[test]
    fn a_command_line_means_the_same_when_written_out_again() {
        for line in [
            "-v run stream reg -v --label 'a=--host b' --label c= --strict --format json --counters",
            "run --counters warps,instructions --label --plan=x --freq min --freq max norm",
            "watch latest",
            "compare --baseline previous a,b.jsonl -- latest",
            "compat norm -m 5 --repeat 2 -v",
        ] {
            let args: Vec<OsString> = shlex::split(line).unwrap().into_iter().map(Into::into).collect();
            assert_eq!(meaning(CommandLine::parse(&args).unwrap().to_args()), meaning(args), "{line}");
        }
    }

    #[test]
    fn only_the_long_flags_of_compat_gain_a_dash() {
        for (typed, parsed) in [
            (
                "-v compat microkernel -bench=reg -grid 1 --blk=2 -help",
                "-v compat microkernel --bench=reg --grid 1 --blk=2 --help",
            ),
            ("compat norm -m 5 -n -1 -repeat 2 -vv", "compat norm -m 5 -n -1 --repeat 2 -vv"),
            ("exec -- ./theirs compat -bench=reg", "exec -- ./theirs compat -bench=reg"),
        ] {
            assert_eq!(with_two_dashes(typed.split(' ')), parsed.split(' ').collect::<Vec<_>>());
        }
    }
}
