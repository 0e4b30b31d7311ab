//! A flag that takes one value may be given again, and the last one counts. That is never silent.

use std::collections::BTreeMap;
use std::ffi::OsString;

use clap::parser::ValueSource;
use clap::{Arg, ArgAction, Command};

use super::{command_line, print};

/// Warns of each value that a later one overrides. `args` are the words after `jetbench`.
pub fn check(args: impl IntoIterator<Item = impl Into<OsString>>) {
    for (flag, values) in typed_values(command_line::with_two_dashes(args)) {
        let Some(last) = values.last() else { continue };
        let Some(other) = values.iter().find(|&value| value != last) else { continue };
        if flag != "--host" {
            print::note(&format!(
                "warning: {flag} is given more than once: '{last}' counts, and not '{other}'"
            ));
        }
    }
}

/// For `--host`, of which each value counts. The parser would drop those before the verb if one followed it.
pub fn values_of(flag: &str, args: impl IntoIterator<Item = impl Into<OsString>>) -> Vec<String> {
    typed_values(command_line::with_two_dashes(args)).remove(flag).unwrap_or_default()
}

/// Every value that was typed for each flag that keeps only one.
fn typed_values(args: Vec<OsString>) -> BTreeMap<String, Vec<String>> {
    let (parser, mut typed) = (command_line::parser(), BTreeMap::<_, Vec<_>>::new());
    let globals: Vec<Arg> = parser.get_arguments().filter(|arg| arg.is_global_set()).cloned().collect();
    let parser = with_own_globals(parser, &globals);
    let matches = keeping_all_values(parser.clone()).try_get_matches_from(args).ok();
    let mut level = matches.as_ref().map(|matches| (&parser, matches));
    while let Some((command, matches)) = level {
        for arg in command.get_arguments().filter(|arg| keeps_one_value(arg)) {
            let id = arg.get_id().as_str();
            if matches.value_source(id) == Some(ValueSource::CommandLine) {
                let long = arg.get_long().map(|long| format!("--{long}"));
                let flag = long.or(arg.get_short().map(|short| format!("-{short}"))).unwrap_or_default();
                let values = matches.get_raw(id).into_iter().flatten();
                typed.entry(flag).or_default().extend(values.map(|value| value.display().to_string()));
            }
        }
        level = matches.subcommand().and_then(|(verb, below)| Some((command.find_subcommand(verb)?, below)));
    }
    typed
}

fn keeps_one_value(arg: &Arg) -> bool {
    matches!(arg.get_action(), ArgAction::Set) && !arg.is_positional()
}

/// Gives each command its own copy of the global flags. Otherwise one after the verb hides one before it.
fn with_own_globals(command: Command, globals: &[Arg]) -> Command {
    let lacks = |arg: &&Arg| command.get_arguments().all(|own| own.get_id() != arg.get_id());
    let lacking: Vec<Arg> = globals.iter().filter(lacks).cloned().collect();
    let command = command.args(lacking).mut_args(|arg| arg.global(false));
    command.mut_subcommands(|below| with_own_globals(below, globals))
}

fn keeping_all_values(command: Command) -> Command {
    let append = |arg: Arg| if keeps_one_value(&arg) { arg.action(ArgAction::Append) } else { arg };
    command.mut_args(append).mut_subcommands(keeping_all_values)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repeated(line: &str) -> Vec<String> {
        let typed = typed_values(command_line::with_two_dashes(line.split(' ')));
        assert!(!typed.is_empty(), "{line} was not parsed");
        let several = typed.into_iter().filter(|(_, values)| values.len() > 1);
        several.map(|(flag, values)| format!("{flag} {}", values.join(" "))).collect()
    }

    #[test]
    fn a_repeat_is_found_wherever_it_stands() {
        for line in ["--host a --host b runs", "--host a runs --host=b", "clocks --host a restore --host b"] {
            assert_eq!(repeated(line), ["--host a b"]);
        }
        assert_eq!(repeated("run --freq min reg --freq max"), ["--freq min max"]);
        assert_eq!(repeated("soak --pulse 2s --pulse"), ["--pulse 2s 0.5s"]);
        assert_eq!(repeated("compat norm -m 5 -m 6 -repeat 1 -repeat 2"), ["--repeat 1 2", "-m 5 6"]);
    }

    #[test]
    fn lists_and_a_programs_own_flags_are_no_repeats() {
        assert!(repeated("run --freq max --label a=1 --label b=2 reg shm -v -v").is_empty());
        assert!(repeated("exec --host a ./infer --host b --host c").is_empty());
    }
}
